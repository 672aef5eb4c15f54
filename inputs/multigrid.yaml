# One line solves each system; the log says by what, and why. The last step chooses by hand.
output: outputs/multigrid.h5
variables: {n: 300}
steps:
  - {name: rock, op: poisson, grid: [$n, $n], contrast: 1000}
  - {name: wells, op: random, shape: [$n, $n, 4]}
  - {name: pressure, op: solve, matrix: rock, rhs: wells}   # four right-hand sides at once
  - {name: wind, op: poisson, grid: [$n, $n], convection: 0.2}
  - {name: smoke, op: solve, matrix: wind, rhs: "wells[:, :, 0]"}
  - {name: again, op: solve, matrix: wind, rhs: "wells[:, :, 0]", method: gmres, preconditioner: amg,
     expect: max(abs(result - smoke)) < 1e-4}
