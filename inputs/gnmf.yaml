# Gaussian non-negative matrix factorization, X ~ U V, by multiplicative updates. U V is never formed.
#   kerndeck run inputs/gnmf.yaml
variables: {rows: 3000, columns: 1000, k: 8}
output: outputs/gnmf.h5
steps:
  # Sparse ratings, with k groups of users who each like their own items.
  - {name: noise, op: random, shape: [$rows, $columns]}
  - name: X
    op: compute
    save: false
    formula: |
      alike = arange(rows)[:, None] % k == arange(columns) % k
      sparse(where(noise > 0.99 - 0.6 * alike, 1 + 4 * alike, 0))
  - {name: total, op: compute, formula: sum(X * X)}

  - {name: U0, op: random, shape: [$rows, $k], seed: 1}
  - {name: V0, op: random, shape: [$k, $columns], seed: 2}
  - name: fit
    op: loop
    times: 60
    start: {U: abs(U0), V: abs(V0)}
    steps:
      - name: new
        op: compute
        keep: [P, Q]
        formula: |
          Q = V * (U.T @ X) / (U.T @ U @ V + 1e-12)
          XQ = X @ Q.T
          G = Q @ Q.T
          P = U * XQ / (U @ G + 1e-12)
          sqrt(1 - (2 * sum(P * XQ) - sum((P.T @ P) * G)) / total)   # |X - P Q| / |X|
    next: {U: new.P, V: new.Q}
