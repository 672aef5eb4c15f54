# Every module, with answers that can be checked. scripts/selftest runs it on the CPU and on a GPU.
output: outputs/selftest.h5
steps:
  - {name: A, op: poisson, grid: [100, 100, 100], contrast: 100}
  - {name: u, op: ifcg, matrix: A, tolerance: 1e-10}
  - {name: cycled, op: ifcg, matrix: A, preconditioner: amg, save: false, expect: iterations <= 15}
  - {name: mesh, op: poisson, grid: [500, 500]}
  - {name: lu, op: symbolic, matrix: mesh, ordering: amd, method: gsofa}
  - {name: flow, op: poisson, grid: [40, 40, 40], convection: 1}
  - {name: least, op: solve, matrix: flow, method: gmres, preconditioner: block-jacobi, save: false}
  - {name: stable, op: solve, matrix: flow, method: bicgstab, preconditioner: amg, save: false}
  - {name: F, op: factor, matrix: flow}
  - {name: x, op: solve, factors: F, expect: max(abs(result - 1)) < 1e-12}

  # `first` pays for loading the vendor's library and for sending X to the device.
  - {name: X, op: random, shape: [3072, 3072]}
  - {name: first, op: matmul, a: X, b: X, save: false}
  - {name: product, op: matmul, a: X, b: X, kernel: portable}
  - {name: vendor, op: matmul, a: X, b: X, save: false}
  - {name: same, op: compare, reference: vendor, value: product, max_relative_error: 1e-12}

  - {name: field, op: random, shape: [193, 193, 193], smoothness: 3}
  - {name: coefficients, op: decompose, field: field}
  - {name: packed, op: compress, field: field, relative_error: 1e-4}
  - {name: back, op: retrieve, source: packed}
  - {name: loss, op: compare, reference: field, value: back, max_relative_error: 1e-4}
  - {name: layers, op: refactor, field: field, relative_error: 1e-4}
  - {name: rough, op: retrieve, source: layers, relative_error: 1e-2, save: false}
  - {name: rough_loss, op: compare, reference: field, value: rough, max_relative_error: 1e-2}
