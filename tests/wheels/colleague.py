"""colleague.py FOLDER: with only the installed package, opens a release's files and writes its own."""

import sys
from pathlib import Path

import h5py
import kerndeck
import netCDF4
import numpy as np
import xarray

stored = Path(sys.argv[1])
assert "site-packages" in str(kerndeck.plugin.PLUGIN)

small, plain = (xarray.open_dataset(stored / name) for name in ("archive.nc", "restored.nc"))
assert len(small.data_vars) > 3
xarray.testing.assert_identical(small, plain)

with h5py.File(stored / "filtered.h5") as old:
    assert len(old["stored"]) > 8
    for name, dataset in old["stored"].items():
        assert dataset[()].tobytes() == old["decoded"][name][()].tobytes(), name

field = np.sin(np.arange(60000, dtype="f4").reshape(20, 50, 60) / 40)
with h5py.File("new.h5", "w", rdcc_nbytes=0) as file:
    written = file.create_dataset("u", field.shape, "f4", chunks=(8, 32, 32),
                                  **kerndeck.Filter(absolute_error=1e-3))
    for time, values in enumerate(field):
        written[time] = values
    assert written.id.get_storage_size() < field.nbytes / 4
with netCDF4.Dataset("new.h5") as file:
    assert 5e-4 < np.abs(file["u"][...] - field).max() <= 1e-3
print(f"the filter works under h5py's HDF5 {h5py.version.hdf5_version} "
      f"and netCDF4's {netCDF4.__hdf5libversion__}")
