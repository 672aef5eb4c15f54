"""filter_codec.py FIELD.npy TOLERANCE SIDE REPEATS CODEC...: writes a field through HDF5 filters in
memory and reads it, in turns. Prints each one's bytes and median seconds each way, a line a codec. A
side of 0 makes one chunk of it. This runs in the peers' own Python."""

import io
import struct
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np
from numpy.typing import NDArray

KERNDECK_FILTER, WITHOUT_ZEROS = 54093, 2


def keywords_of(codec: str, tolerance: float) -> Mapping[str, object]:
    """The peers keep no zeros, so kerndeck is not asked to either."""
    if codec == "kerndeck":
        words = WITHOUT_ZEROS, *struct.unpack("<2I", struct.pack("<d", tolerance))
        return {"compression": KERNDECK_FILTER, "compression_opts": words}
    return dict({"SZ3": hdf5plugin.SZ3, "SPERR": hdf5plugin.Sperr}[codec](absolute=tolerance))


def round_trip(field: NDArray[Any], tolerance: float, side: int, codec: str) -> list[float]:
    chunks = tuple(min(side or size, size) for size in field.shape)
    with h5py.File(io.BytesIO(), "w", rdcc_nbytes=0) as file:
        start = time.perf_counter()
        stored = file.create_dataset("field", data=field, chunks=chunks,
                                     **keywords_of(codec, tolerance))
        file.flush()
        written = time.perf_counter()
        back = stored[()]
        figures = [stored.id.get_storage_size(), written - start, time.perf_counter() - written]
    if codec == "kerndeck" and np.abs(back.astype("f8") - field).max() > tolerance:
        raise SystemExit("kerndeck's filter has broken its bound")
    return figures


def main() -> None:
    h5py.h5pl.prepend(bytes(Path(__file__).resolve().parents[2] / "build/cpu/plugins"))
    path, tolerance, side, repeats, *codecs = sys.argv[1:]
    field = np.load(path)
    rounds = [[round_trip(field, float(tolerance), int(side), codec) for codec in codecs]
              for _ in range(int(repeats))]
    for figures in np.median(rounds, axis=0):
        print(*figures)


if __name__ == "__main__":
    main()
