# Steady heat conduction in a block of mixed material, with smooth random sources.
output: outputs/heat.h5
steps:
  - {name: A, op: poisson, grid: [64, 64, 64], contrast: 100}
  - {name: heat, op: random, shape: [64, 64, 64], smoothness: 2}
  - name: u
    op: ifcg
    matrix: A
    rhs: heat
    tolerance: 1e-8
  # A second opinion: classic CG with another preconditioner must find the same temperatures.
  - {name: again, op: ifcg, matrix: A, rhs: heat, variant: cg, preconditioner: block-jacobi, save: false}
  - {name: agree, op: compare, reference: u, value: again, max_relative_error: 1e-6}
