# From a spreadsheet to other programs: mend a broken probe's reading, and hand on the results.
output: outputs/exchange.h5
steps:
  - {name: xy, op: read, file: &table inputs/data/probes.csv, columns: x..y}
  - {name: measured, op: read, file: *table, columns: temperature}
  - {name: state, op: read, file: *table, columns: state}
  - name: T
    op: compute
    formula: |
      good = state == 'good'
      where(good, measured, sum(good * measured) / sum(good))
  - {name: for_numpy, op: write, value: T, file: outputs/exchange/T.npy}
  - {name: for_excel, op: write, value: "concatenate((xy, T[:, None]), axis=1)", file: outputs/exchange/T.csv}
  - {name: for_xarray, op: write, values: {T: T, change: T - measured}, file: outputs/exchange/T.nc}
  - name: for_paraview
    op: write
    file: outputs/exchange/plate.xdmf
    points: xy
    cells: [[0, 1, 4, 3], [1, 2, 5, 4]]
    value: T
