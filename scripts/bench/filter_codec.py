"""filter_codec.py FIELD.npy TOLERANCE CODEC: compresses a field as one HDF5 chunk in memory, and
prints the bytes, and the seconds to compress and to decompress. It runs in the peers' own Python."""

import io
import sys
import time

import h5py
import hdf5plugin
import numpy as np


def main() -> None:
    field, tolerance = np.load(sys.argv[1]), float(sys.argv[2])
    codec = {"SZ3": hdf5plugin.SZ3, "SPERR": hdf5plugin.Sperr}[sys.argv[3]](absolute=tolerance)
    with h5py.File(io.BytesIO(), "w", rdcc_nbytes=0) as file:
        start = time.perf_counter()
        stored = file.create_dataset("field", data=field, chunks=field.shape, **codec)
        file.flush()
        compressed = time.perf_counter()
        stored[()]
        print(stored.id.get_storage_size(), compressed - start, time.perf_counter() - compressed)


if __name__ == "__main__":
    main()
