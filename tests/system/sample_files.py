"""Writes the files that other programs leave, where Python has no writer for them."""

import io
import struct
import tarfile
import zlib

import h5py
import netCDF4
import numpy as np
import scipy.io


def petsc_bytes(*objects, integer=">i4", scalar=">f8"):
    def words(*numbers):
        return np.hstack(numbers).astype(integer).tobytes()

    def one(x):
        if hasattr(x, "indptr"):
            return (words(1211216, x.shape, x.nnz, np.diff(x.indptr), x.indices)
                    + x.data.astype(scalar).tobytes())
        if x.dtype.kind == "i":
            return words(1211218, len(x), x)
        head = words(1211216, x.shape, -1) if x.ndim == 2 else words(1211214, len(x))
        return head + x.astype(scalar).tobytes()

    return b"".join(map(one, objects))


def market_text(matrix):
    text = io.BytesIO()
    scipy.io.mmwrite(text, matrix, precision=17)
    return text.getvalue()


def tar_bytes(members, mode="w:gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, contents in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(contents)
            archive.addfile(entry, io.BytesIO(contents))
    return packed.getvalue()


def saved(save, *what, **options):
    """The bytes that a function such as np.save writes."""
    file = io.BytesIO()
    save(file, *what, **options)
    return file.getvalue()


def matlab_element(kind, data, order="<"):
    return struct.pack(order + "2I", kind, len(data)) + data + bytes(-len(data) % 8)


def matlab_bytes(name, flags, shape, *contents, order="<", compress=False):
    """One variable; each of its contents is an element's type and an array."""
    parts = [(6, np.uint32([flags, 0])), *([(5, np.int32(shape))] if shape else []),
             (1, np.frombuffer(name.encode(), "u1")), *contents]
    variable = matlab_element(14, b"".join(
        matlab_element(kind, data.astype(data.dtype.newbyteorder(order)).tobytes(), order)
        for kind, data in parts), order)
    if compress:
        variable = struct.pack(order + "2I", 15, len(zlib.compress(variable))) + zlib.compress(variable)
    return b"MATLAB 5.0 MAT-file".ljust(124) + struct.pack(order + "2H", 0x100, 0x4D49) + variable


def octave_variable(parent, name, kind, value=None):
    group = parent.create_group(name)
    group.attrs["OCTAVE_NEW_FORMAT"] = np.uint8(1)
    group["type"] = np.bytes_(kind)
    if value is None:
        return group.create_group("value")
    group["value"] = value
    return group


def write_netcdf(path, variables, form="NETCDF4", unlimited=None):
    """{name: (dimensions, stored numbers, attributes)}; a _FillValue of False is no-fill mode."""
    with netCDF4.Dataset(path, "w", format=form) as file:
        for name, (axes, data, attributes) in variables.items():
            for axis, size in zip(axes, data.shape):
                if axis not in file.dimensions:
                    file.createDimension(axis, None if axis == unlimited else size)
            about = dict(attributes)
            variable = file.createVariable(name, data.dtype, axes,
                                           fill_value=about.pop("_FillValue", None))
            variable.set_auto_maskandscale(False)
            variable.setncatts(about)
            variable[...] = data


def masked(dataset):
    fill = dataset.attrs.get("_FillValue")
    values = dataset[()]
    return np.ma.array(values, mask=np.isnan(values) if fill != fill else values == fill)


def unfilled_dataset(file, name, shape, chunks):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    if chunks:
        creation.set_chunk(chunks)
    creation.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    return h5py.Dataset(h5py.h5d.create(file.id, name.encode(), h5py.h5t.IEEE_F64LE,
                                        h5py.h5s.create_simple(shape), creation))
