# Non-negative matrix factorization under the Kullback-Leibler divergence, for counts.
# X / (U @ V) is evaluated only at the entries of X.
#   kerndeck run inputs/gnmf_kl.yaml
variables: {rows: 3000, columns: 1000, k: 8}
output: outputs/gnmf_kl.h5
steps:
  # Counts of words, with k groups of documents that each favour their own.
  - {name: noise, op: random, shape: [$rows, $columns]}
  - name: X
    op: compute
    save: false
    formula: |
      alike = arange(rows)[:, None] % k == arange(columns) % k
      sparse(where(noise > 0.99 - 0.6 * alike, 1 + 4 * alike, 0))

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
          P = U * ((X / (U @ V + 1e-12)) @ V.T) / sum(V, axis=1)
          Q = V * (P.T @ (X / (P @ V + 1e-12))) / sum(P, axis=0)[:, None]
          # The divergence. Under the mask X, not even dense(X) is formed.
          sum(X * (log(dense(X) / (P @ Q + 1e-12)) - 1)) + sum(P, axis=0) @ sum(Q, axis=1)
    next: {U: new.P, V: new.Q}
