# Compress a field within a bound, get it back, and check the bound.
# On your own field: kerndeck run inputs/compress.yaml field.file=ocean.nc field.dataset=TEMP
output: outputs/compress.h5
steps:
  - {name: field, op: read, file: inputs/data/basin.nc}
  - {name: packed, op: compress, field: field, relative_error: 1e-3}
  - {name: back, op: retrieve, source: packed}
  - {name: loss, op: compare, reference: field, value: back}
