# Softened gravity among all pairs of bodies, by the 1.5D algorithm with c layers, where c^2 divides the ranks.
#   mpirun -np 8 kerndeck run inputs/sketch_forces.yaml c=2
variables: {n: 3000, c: 1, softening: 0.01}
output: outputs/sketch_forces.h5
steps:
  - {name: x, op: random, shape: [$n, 3]}
  - name: forces
    op: sketch
    grid: {p: ranks / c, layer: c}
    program: |
      mine = split(x, p)
      others = shift(mine, p, layer)
      F = zeros(mine.shape)
      for t in range(size(p) // c):
          d = others[None, :, :] - mine[:, None, :]
          F += sum(d * (sum(d * d, axis=2, keepdims=True) + softening) ** -1.5, axis=1)
          others = shift(others, p, c)
      join(reduce(F, layer), p)
    expect: norm(sum(result, axis=0)) < 1e-9 * norm(result)  # Newton's third law
