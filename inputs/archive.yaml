# Copy a whole netCDF or HDF5 file into a small one that loses nothing but precision.
# The same as a command: kerndeck archive inputs/data/basin.nc outputs/basin_small.nc relative_error=1e-3
output: outputs/archive.h5
steps:
  - {name: small, op: archive, file: inputs/data/basin.nc, to: outputs/basin_small.nc, relative_error: 1e-3}
