# A Lennard-Jones fluid above its critical temperature: the particles in a box, against the activity.
variables: {moves: 100000}
output: outputs/isotherm.h5
steps:
  - name: isotherm
    op: loop
    over: {ln_z: [-3.5, -3, -2.6, -2.4, -2.2, -2, -1.6]}
    steps:
      - {name: fluid, op: gcmc, box: 7, temperature: 1.5, ln_activity: $ln_z, moves: $moves, equilibrate: $moves}
  - {name: middle, op: gcmc, box: 7, temperature: 1.5, ln_activity: -2.4, moves: 500000}
