# Molecular dynamics of a Lennard-Jones fluid by velocity Verlet, in reduced units. The force is shifted
# to 0 at the cutoff, so the total energy is conserved. Pairs are found every 10 steps, with a skin.
variables: {m: 8, side: 8.8, cutoff: 2.5, dt: 0.002}
output: outputs/lennard_jones.h5
steps:
  - name: lattice
    op: compute
    formula: (arange(m ** 3)[:, None] // [m * m, m, 1] % m + 0.5) * side / m
    save: false
  - {name: kick, op: random, shape: [3], seed: 1}
  - name: v0
    op: compute
    formula: v = 1.5 * sin(1000 * (kick + 2) * arange(m ** 3)[:, None] ** 1.5); v - mean(v, axis=0)
    save: false

  - name: run
    op: loop
    times: 20
    start: {x: lattice, v: v0}
    steps:
      - {name: pairs, op: neighbors, positions: x, cutoff: 2.8, box: side}
      # A drift, a kick and a drift: y is where the forces are taken.
      - name: leaps
        op: loop
        times: 10
        start: {y: x + dt / 2 * v, speed: v}
        steps:
          - name: lj
            op: edges
            graph: pairs
            formula: |
              d = y[i] - y[j]
              d = d - side * round(d / side)
              r = norm(d)
              s = (r * r) ** -3
              c = cutoff ** -6.0
              rest = 24 * (2 * c * c - c) / cutoff
              f = where(r < cutoff, 24 * (2 * s * s - s) / r - rest, 0) / r * d
              force[i] += f
              force[j] -= f
        next: {y: y + dt * (speed + dt * lj.force), speed: speed + dt * lj.force}
      - {name: after, op: compute, formula: leaps.y - dt / 2 * leaps.speed}
      - name: potential
        op: edges
        graph: pairs
        formula: |
          d = after[i] - after[j]
          r = norm(d - side * round(d / side))
          s = (r * r) ** -3
          c = cutoff ** -6.0
          e += where(r < cutoff, 4 * (s * s - s - c * c + c) + 24 * (2 * c * c - c) * (r / cutoff - 1), 0)
      - {name: kinetic, op: compute, formula: sum(leaps.speed ** 2) / 2}
      - {name: energy, op: compute, formula: potential + kinetic}
    next: {x: after, v: leaps.speed}
