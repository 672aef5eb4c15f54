# All-pairs shortest paths by 2.5D Floyd-Warshall, on a grid of q x q x c ranks. An absent edge is inf.
#   mpirun -np 8 kerndeck run inputs/sketch_paths.yaml c=2
variables: {n: 400, c: 1, panel: 128}
output: outputs/sketch_paths.h5
steps:
  - {name: noise, op: random, shape: [$n, $n]}
  - name: lengths
    op: compute
    formula: where(arange(n)[:, None] == arange(n), 0, where(noise > 0.9, 100 * (1.01 - noise), inf))
    save: false
  - name: distances
    op: sketch
    grid: {i: sqrt(ranks / c), j: sqrt(ranks / c), k: c}
    program: |
      D = split(lengths, i, j)
      for K in range(size(i)):
          for first in range(0, take(D, i, K).shape[0], panel):
              # The pivots' rows and columns, as all layers together have them.
              rows = take(reduce(D[first:first + panel], k, min), i, K)
              columns = take(reduce(D[:, first:first + panel], k, min), j, K)
              P = take(rows[:, first:first + panel], j, K)
              for m in range(P.shape[0]):
                  P = minimum(P, P[:, m, None] + P[m])
              # Each layer takes a slice of the pivots. Only row K computes B.
              A = take(split(columns, None, k), j, K)
              B = take(min(split(P, k)[:, :, None] + rows[None], axis=1), i, K)
              D = minimum(D, min(A[:, :, None] + B[None], axis=1))
      join(reduce(D, k, min), i, j)
    expect: min(diag(result)) >= 0  # or else a cycle has a negative length
