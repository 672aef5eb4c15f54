# The heat equation on the unit square by backward Euler: (I + dt A / h^2) x = u + dt f.
# It ends once nothing changes any more. ParaView opens outputs/march.xdmf as a time series.
#   kerndeck run inputs/march.yaml n=256
variables: {n: 96, dt: 2e-3}
output: outputs/march.h5
steps:
  - {name: A, op: poisson, grid: [$n, $n]}
  - {name: K, op: compute, formula: eye(n * n) + dt * (n + 1) ** 2 * A, save: false}
  - name: f
    op: compute
    formula: |
      s = linspace(0, 1, n + 2)[1:-1]
      100 * exp(-80 * ((s[:, None] - 0.3) ** 2 + (s - 0.6) ** 2))

  - name: march
    op: loop
    times: 1000
    start: {u: "zeros((n, n))"}
    steps:
      - {name: x, op: ifcg, matrix: K, rhs: u + dt * f, guess: u, save: true}
      - {name: change, op: compute, formula: norm(x - u) / norm(x)}
    next: {u: x}
    until: change < 1e-5
    save_every: 20

  - name: steady
    op: ifcg
    matrix: (n + 1) ** 2 * A
    rhs: f
    expect: max(abs(result - march.u)) < 1e-3 * max(result)
