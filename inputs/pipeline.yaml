# All four modules in one job. To see the results: scripts/report outputs/pipeline.h5
output: outputs/pipeline.h5
steps:
  # Steady heat flow through a block of uneven conductivity, from smooth random sources.
  - {name: A, op: poisson, grid: [64, 64, 64], contrast: 100}
  - {name: heat, op: random, shape: [64, 64, 64], smoothness: 2}
  - {name: u, op: ifcg, matrix: A, rhs: heat, tolerance: 1e-8}

  # What would a direct solver have needed? For a plate, keep the pattern of its factors too.
  - {name: direct, op: symbolic, matrix: A, ordering: metis}
  - {name: plate, op: poisson, grid: [100, 100]}
  - {name: factors, op: symbolic, matrix: plate, pattern: true}

  # How alike are the solution's 64 slices?
  - {name: slices, op: reshape, array: u, shape: [64, 4096], save: false}
  - {name: gram, op: matmul, a: slices, b: slices, transpose_b: true}

  # Store the solution within a bound, and check it; then once more, for any error down to 1e-6.
  - {name: packed, op: compress, field: u, relative_error: 1e-4}
  - {name: back, op: retrieve, source: packed}
  - {name: loss, op: compare, reference: u, value: back, max_relative_error: 1e-4}
  - {name: layers, op: refactor, field: u, relative_error: 1e-6}
