# Solves a system from Matrix Market files: here, a chain of six springs held at one end.
# For your own:  kerndeck run inputs/solve.yaml A.file=stiffness.mtx b.file=loads.mtx
output: outputs/solve.h5
steps:
  - {name: A, op: read, file: inputs/data/springs.mtx}
  - {name: b, op: read, file: inputs/data/springs_load.mtx}
  - name: x
    op: solve               # it chooses; or set `method` and `preconditioner`
    matrix: A
    rhs: b                  # or `manufactured`, for A times a vector of ones
    tolerance: 1e-10
