# Store a field once, then read less of it for a looser error, a coarser grid or a region.
# On your own field: kerndeck run inputs/refactor.yaml field.file=ocean.nc field.dataset=TEMP part.region=null
output: outputs/refactor.h5
steps:
  - {name: field, op: read, file: inputs/data/basin.nc}
  - {name: stored, op: refactor, field: field, relative_error: 1e-6}
  - {name: rough, op: retrieve, source: stored, relative_error: 1e-2}
  - {name: fine, op: retrieve, source: stored, relative_error: 1e-4}
  - {name: overview, op: retrieve, source: stored, coarsen: 2}
  - {name: part, op: retrieve, source: stored, region: [[10, 30], [20, 60]]}
  - {name: rough_loss, op: compare, reference: field, value: rough, max_relative_error: 1e-2}
  - {name: fine_loss, op: compare, reference: field, value: fine, max_relative_error: 1e-4}
