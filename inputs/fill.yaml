# How large would the LU factors of a matrix be? Compare orderings, and keep the pattern of the best.
# On your own matrix: kerndeck run inputs/fill.yaml A.file=mine.rua
output: outputs/fill.h5
steps:
  - {name: A, op: read, file: inputs/data/springs.mtx}
  - {name: as_given, op: symbolic, matrix: A, ordering: natural}
  - {name: minimum_degree, op: symbolic, matrix: A, ordering: amd}
  - {name: dissected, op: symbolic, matrix: A, ordering: metis, pattern: true}
