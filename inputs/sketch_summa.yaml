# SUMMA on a square grid of ranks: each block column of a and block row of b is broadcast in turn.
#   mpirun -np 4 kerndeck run inputs/sketch_summa.yaml
variables: {n: 500}
output: outputs/sketch_summa.h5
steps:
  - {name: a, op: random, shape: [$n, $n], seed: 1}
  - {name: b, op: random, shape: [$n, $n], seed: 2}
  - name: product
    op: sketch
    grid: {i: sqrt(ranks), j: sqrt(ranks)}
    program: |
      A = split(a, i, j)
      B = split(b, i, j)
      C = take(A, j, 0) @ take(B, i, 0)
      for t in range(1, size(j)):
          C += take(A, j, t) @ take(B, i, t)
      join(C, i, j)
    expect: norm(result @ b[0] - a @ (b @ b[0])) < 1e-10 * norm(result)
