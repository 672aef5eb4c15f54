# Gray and Scott's reaction and diffusion, which grows spots from a disturbed square.
#   kerndeck run inputs/gray_scott.yaml n=512 pattern.times=20000
variables: {n: 128, feed: 0.035, kill: 0.065}
output: outputs/gray_scott.h5
steps:
  - {name: noise, op: random, shape: [$n, $n]}
  - name: seed
    op: compute
    formula: |
      near = abs(arange(n) - n / 2) < n / 12
      (near[:, None] & near) * (1 + noise / 10)
    save: false
  - name: pattern
    op: stencil
    start: {v: seed / 4, u: 1 - seed / 2}
    update: |
      reaction = u * v * v
      u = u + 0.16 * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u) - reaction + feed * (1 - u)
      v = v + 0.08 * (v[-1, 0] + v[1, 0] + v[0, -1] + v[0, 1] - 4 * v) + reaction - (feed + kill) * v
    times: 5000
    boundary: periodic
