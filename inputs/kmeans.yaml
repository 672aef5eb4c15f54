# Lloyd's k-means on points around k sites. The table has the inertia, which can only fall.
variables: {n: 20000, k: 6}
output: outputs/kmeans.h5
steps:
  - {name: sites, op: random, shape: [$k, 3], seed: 1}
  - {name: noise, op: random, shape: [$n, 3], seed: 2}
  - {name: X, op: compute, formula: "sites[arange(n) % k] + 0.4 * noise", save: false}
  - name: centres
    op: loop
    times: 100
    start: {C: "X[: k * k : k]"}
    steps:
      - {name: nearest, op: compute, formula: "argmin(sum(C * C, axis=1) - X @ (2 * C).T, axis=1)"}
      - {name: means, op: mapreduce, key: nearest, value: X, reduce: mean, groups: $k}
      - {name: inertia, op: compute, formula: "sum((X - C[nearest]) ** 2)"}
      - {name: moved, op: compute, formula: "where(isnan(means), C, means)"}  # an empty cluster stays
    until: norm(moved - C) < 1e-9
    next: {C: moved}
