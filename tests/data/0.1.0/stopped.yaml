output: heat_0.1
checkpoint_every: 0
steps:
  - {name: f, op: random, shape: [36, 36], smoothness: 2}
  - {name: z, op: refactor, field: f, relative_error: 0.01, save: false}
  - {name: b, op: matmul, a: f, b: f}
  - {name: A, op: poisson, grid: [36, 36], contrast: 100}
  - {name: u, op: ifcg, matrix: A, rhs: b, fuse: 1, tolerance: 1e-10}
  - {name: back, op: retrieve, source: z}
