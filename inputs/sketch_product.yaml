# The 2.5D matrix product, on a grid of q x q x c ranks, where c divides q.
#   mpirun -np 8 kerndeck run inputs/sketch_product.yaml c=2
#   kerndeck check inputs/sketch_product.yaml n=65536 c=4 --ranks 4096
variables: {n: 500, c: 1}
output: outputs/sketch_product.h5
steps:
  - {name: a, op: random, shape: [$n, $n], seed: 1}
  - {name: b, op: random, shape: [$n, $n], seed: 2}
  - name: product
    op: sketch
    grid: {i: sqrt(ranks / c), j: sqrt(ranks / c), k: c}
    program: |
      s = size(i) // c
      A = shift(split(a, i, j), j, i + k * s)
      B = shift(split(b, i, j), i, j + k * s)
      C = A @ B
      for t in range(s - 1):
          A = shift(A, j, 1)
          B = shift(B, i, 1)
          C += A @ B
      join(reduce(C, k), i, j)
    expect: norm(result @ b[0] - a @ (b @ b[0])) < 1e-10 * norm(result)
