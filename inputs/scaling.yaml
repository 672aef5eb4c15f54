# One solve, for a scaling study. This runs it on each count of ranks and each size, and plots it:
#   scripts/scaling inputs/scaling.yaml --ranks 1 2 4 --case 'A.grid=[64,64,64]' --case 'A.grid=[96,96,96]'
output: outputs/scaling.h5
steps:
  - {name: A, op: poisson, grid: [48, 48, 48], contrast: 100}
  - {name: u, op: ifcg, matrix: A, save: false}
