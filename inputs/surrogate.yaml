# A study solves for 81 pairs of parameters, and a network learns to give their answer at once.
output: outputs/surrogate.h5
steps:
  - {name: A, op: poisson, grid: [12, 12]}
  - name: study
    op: loop
    over: {shift: [0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1], tilt: [-1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1]}
    start: {rows: "zeros((81, 3))"}
    steps:
      - {name: u, op: solve, matrix: A + shift * eye(144), rhs: "exp(tilt * linspace(-1, 1, 144))"}
    next: {rows: "rows + (arange(81) == pass)[:, None] * [shift, tilt, log(max(u))]"}
  - {name: net, op: mlp, features: "study.rows[:, :2]", labels: "study.rows[:, 2]", hidden: [32, 32], epochs: 400, batch: 16,
     rate: 0.02, decay: 0, weight_bytes: adaptive, interval: 200}
  - {name: guess, op: predict, model: net.model, features: "[[0.3, 0.6]]"}
  - {name: u, op: solve, matrix: A + 0.3 * eye(144), rhs: "exp(0.6 * linspace(-1, 1, 144))"}
  - {name: error, op: compute, formula: "abs(guess[0, 0] - log(max(u)))", expect: value < 0.1}
