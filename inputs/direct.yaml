# Factor a convection problem once, and solve it for several loads and in a loop of time steps.
# On your own matrix: see `kerndeck help solve`, or modules/solve/DIRECT.md.
output: outputs/direct.h5
variables: {n: 20, dt: 0.5}
steps:
  - {name: A, op: poisson, grid: [$n, $n, $n], convection: 2}
  - {name: F, op: factor, matrix: A}
  - {name: loads, op: random, shape: [$n, $n, $n, 4]}
  - {name: u, op: solve, factors: F, rhs: loads, expect: backward_error < 1e-14}
  - name: march                     # backward Euler; its matrix is factored in the first pass only
    op: loop
    times: 20
    start: {v: "u[:, :, :, 0]"}
    steps:
      - {name: x, op: solve, matrix: eye(n ** 3) + dt * A, rhs: v, method: direct}
    next: {v: x}
