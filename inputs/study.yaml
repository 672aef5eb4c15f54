# A parameter study: the iterations of each preconditioner as the contrast of the material grows.
#   kerndeck run inputs/study.yaml
#   kerndeck show outputs/study.h5     # prints the table
#   scripts/report outputs/study.h5    # plots it
variables: {n: 24}
output: outputs/study.h5
steps:
  - name: study
    op: loop
    over:
      contrast: [1, 100, 1e4, 1e6]
      pc: [jacobi, chebyshev, block-jacobi]
    steps:
      - {name: A, op: poisson, grid: [$n, $n, $n], contrast: $contrast}
      - {name: x, op: ifcg, matrix: A, preconditioner: $pc}
