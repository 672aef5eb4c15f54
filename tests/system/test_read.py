import gzip

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from driver import EVERYWHERE, csr, on, step

HEAD = "%%MatrixMarket matrix coordinate real general\n"
LINES = "2 3 3\n1 1 0.5\n2 3 -12\n1 2 100\n"
MATRIX = [[0.5, 100, 0], [0, 0, -12]]


@on(("cpu", 1), ("cpu", 4))
def test_text_as_people_save_it(job, build, ranks):
    plain = HEAD + LINES
    forms = [
        "\ufeff" + plain.replace("\n", "\r\n"),
        plain.replace("\n", "\r"),
        plain.upper().rstrip(),
        "\n" + HEAD + "% für\n\n" + LINES.replace("\n", " \t\n\n% note\n  ").replace(" ", "  "),
        HEAD + "2 3 3\n1.0 1.0 +5.D-1\n2 3 -.12d2 % last\n01 2 1E+002\n",
        HEAD + "2 3 5\n2 3 -6\n1 2 100\n1 1 .25\n2 3 -6\n1 1 .25\n",
        plain.replace(" real", ""),
        gzip.compress(plain.encode()),
    ]
    files = {f"f{i}": {"file": job.write(f"é {i}.txt", form).name} for i, form in enumerate(forms)}
    for group in job.read_all(files, build=build, ranks=ranks).values():
        assert csr(group).toarray().tolist() == MATRIX and len(group["data"]) == 3
    assert job.errors.count("neither real, integer nor pattern") == 1


@EVERYWHERE
def test_every_form_that_scipy_writes(job, build, ranks):
    random = np.random.default_rng(5)
    square = sp.random(23, 23, 0.2, random_state=1).toarray()
    square *= 10.0 ** random.integers(-40, 40, square.shape)
    matrices = {"general": square[:, :9], "symmetric": square + square.T,
                "skew-symmetric": square - square.T}
    wanted = {}
    for symmetry, values in matrices.items():
        for form, stored in (("array", values), ("sparse", sp.coo_matrix(values))):
            name = f"{form}_{symmetry[:4]}"
            scipy.io.mmwrite(str(job.folder / name), stored, symmetry=symmetry, precision=17)
            wanted[name] = values
    scipy.io.mmwrite(str(job.folder / "pattern"), sp.coo_matrix(square), field="pattern")
    wanted["pattern"] = square != 0
    got = job.read_all({name: {"file": f"{name}.mtx"} for name in wanted}, build=build, ranks=ranks)
    for name, values in wanted.items():
        assert np.array_equal(got[name][()] if "array" in name else csr(got[name]).toarray(), values)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_file_of_many_windows_and_batches(job, ranks):
    random = np.random.default_rng(6)
    count, n = 600_000, 5000
    rows, columns = random.integers(n, size=(2, count))
    values = random.integers(-9, 10, count)
    body = "".join(map("{} {} {}\r\n".format, *(x.tolist() for x in (rows + 1, columns + 1, values))))
    job.write("a.mtx", f"{HEAD}{n} {n} {count}\n{body}")
    got = csr(job.read_all({"a": {"file": "a.mtx"}}, ranks=ranks)["a"])
    want = sp.csr_matrix((values, (rows, columns)), (n, n))
    assert all(np.array_equal(getattr(got, part), getattr(want, part))
               for part in ("indptr", "indices", "data"))


SYMMETRIC = HEAD.replace("general", "symmetric")
BROKEN = {
    "empty": ("\n\n", "a.mtx: the file is empty"),
    "no banner": (LINES, "a.mtx:1: a Matrix Market file starts with a banner"),
    "banner": (HEAD.replace("general", "upper") + LINES, "a.mtx:1: the Matrix Market banner has 'up"),
    "complex": (HEAD.replace("real", "complex") + LINES, "a.mtx:1: complex"),
    "utf-16": ((HEAD + LINES).encode("utf-16"), "UTF-16"),
    "no sizes": (HEAD + "% only\n", "ends before the line of sizes"),
    "two sizes": (HEAD + "2 3\n", "a.mtx:2: the line ends before the number of entries"),
    "short": (HEAD + LINES[:-8], "a.mtx:2: 3 entries are declared, but the file holds 2"),
    "long": (HEAD + LINES + "2 2 1\n", "holds 4"),
    "zero": (HEAD + LINES.replace("2 3 -", "2 0 -"), "a.mtx:4: the column is 0"),
    "outside": ((HEAD + LINES.replace("1 2 1", "3 2 1")).replace("\n", "\r\n"), "a.mtx:5: the row"),
    "wraps": (HEAD + LINES.replace("1 2 1", "18446744073709551617 2 1"), "a.mtx:5"),
    "comma": (HEAD + LINES.replace("0.5", "0,5"), "a.mtx:3: '0,5' cannot be read"),
    "overflow": (HEAD + LINES.replace("100", "1e400"), "a.mtx:5: '1e400'"),
    "no value": (HEAD + LINES.replace(" -12", ""), "a.mtx:4: the line ends before"),
    "extra word": (HEAD + LINES.replace("-12", "-12 0"), "a.mtx:4: '0' is one word more"),
    "mirror": (SYMMETRIC + "9 9 3\n9 1 1\n3 2 1\n1 9 1\n", "a.mtx:5: entry (1, 9) is the mirror"),
    "not square": (SYMMETRIC + LINES, "must be square"),
    "endless line": (HEAD + "2 3 3\n" + "1" * 3_000_000, "longer than the limit"),
    "cut gzip": (gzip.compress((HEAD + LINES).encode())[:-12], "gzip"),
    "short array": ("%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n", "holds 3"),
}


@pytest.mark.parametrize("form", BROKEN)
def test_broken_text_is_refused_with_its_line(job, form):
    contents, message = BROKEN[form]
    job.write("a.mtx", contents)
    ranks = 3 if form in ("outside", "mirror", "long", "short array") else 1
    assert job.refusal("a.mtx", ranks).count(message) == 1


@EVERYWHERE
def test_hdf5_datasets(job, build, ranks):
    values = np.arange(210).reshape(2, 3, 5, 7)
    with h5py.File(job.folder / "in.h5", "w") as file:
        file.create_dataset("single", data=values.astype(">f4"), compression="gzip")
        file["deep/er/integers"] = values.astype("u1")
        file["scalar"] = 2.5
        file.create_dataset("matlab", data=values.T / 2).attrs["MATLAB_class"] = "double"
        file.create_dataset("packed", data=values.astype("i2")).attrs.update(
            scale_factor=0.25, add_offset=-1.0, _FillValue=7, missing_value=8)
    files = {name.split("/")[-1]: {"file": "in.h5", "dataset": name}
             for name in ("single", "/deep/er/integers", "scalar", "matlab", "packed")}
    files["marked"] = {**files["single"], "fill_value": 3}
    got = job.read_all(files, build=build, ranks=ranks)
    assert (got["single"].dtype, got["integers"].dtype) == (np.float32, np.int64)
    assert np.array_equal(got["single"], values) and np.array_equal(got["integers"], values)
    assert got["scalar"][()].tolist() == [2.5] and np.array_equal(got["matlab"], values / 2)
    fill = got["packed"].attrs["_FillValue"]
    assert np.array_equal(got["packed"], np.where(np.isin(values, [7, 8]), fill, values / 4 - 1))
    assert (got["packed"][()] == fill).sum() == 2 and got["marked"].attrs["_FillValue"] == 3


def test_awkward_marks_of_missing_elements(job):
    netcdf, most = -9223372036854775806, 2**63 - 1
    steps = [job.array("a", [1, netcdf], _FillValue=netcdf), job.array("b", [1, most], _FillValue=most),
             job.array("c", [1.0, 2, 3], missing_value=[2, 3]),
             {**job.array("d", np.int16([1, -7]), scale_factor=0.5), "fill_value": -7},
             job.array("e", np.int16([1, 2]), missing_value=1e20)]
    out = job.run([{**one, "save": True} for one in steps])
    for name in "abcd":
        values = out[name]["result"]
        assert (values[()] == values.attrs["_FillValue"]).tolist() == [0] + [1] * (len(values) - 1)
    assert "_FillValue" not in out["e/result"].attrs


@pytest.mark.parametrize("attributes,message", [
    ({"scale_factor": "0.5"}, "scale_factor cannot be read"),
    ({"MATLAB_class": "datetime"}, "a MATLAB datetime"),
    ({"MATLAB_class": "char"}, "text"),
])
def test_attributes_that_change_the_meaning_are_not_passed_over(job, attributes, message):
    assert message in job.refusal(job.array("a", np.int8([-56]), **attributes)["file"])


def store_sparse(file, name, matrix):
    group = file.create_group(name)
    group.attrs.update({"encoding-type": f"{matrix.format}_matrix", "shape": matrix.shape})
    group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
    return group


def test_sparse_groups_and_an_earlier_output(job):
    a = sp.random(11, 4, 0.4, "csc", random_state=2)
    job.run([step("A", "poisson", grid=[3, 4], save=True)])
    job.output.rename(job.folder / "earlier.h5")
    with h5py.File(job.folder / "in.h5", "w") as file:
        store_sparse(file, "csc", a)
        store_sparse(file, "csr", a.tocsr())
        file.create_group("matlab").attrs["MATLAB_sparse"] = np.uint64(11)
        file["matlab"].update(data=a.data, ir=a.indices, jc=a.indptr)
    files = {name: {"file": "in.h5", "dataset": name} for name in ("csc", "csr", "matlab")}
    got = job.read_all({**files, "earlier": {"file": "earlier.h5"}}, ranks=5)
    assert all(np.array_equal(csr(got[name]).toarray(), a.toarray()) for name in files)
    assert list(got["earlier"].attrs["grid"]) == [3, 4]


@pytest.mark.parametrize("dataset,message", [
    (None, "set 'dataset' to one of /complex, /empty, /falling, /five, /huge, /stray, /words"),
    ("wrods", "there is no dataset 'wrods'"),
    ("words", "text"), ("complex", "complex"), ("empty", "empty"), ("five", "5 axes"),
    ("huge", "too large for int64"), ("stray", "indices[1] is 3"), ("falling", "indptr[2] is 0"),
])
def test_unusable_hdf5_is_refused(job, dataset, message):
    with h5py.File(job.folder / "in.h5", "w") as file:
        file.update(words=[b"a"], complex=[1j], empty=np.ones((2, 0)), five=np.ones((2,) * 5),
                    huge=np.array([2**63], "u8"))
        store_sparse(file, "stray", sp.eye(3, format="csr"))["indices"][1] = 3
        store_sparse(file, "falling", sp.eye(3, format="csr"))["indptr"][2] = 0
    assert message in job.refusal("in.h5", dataset=dataset)


def test_truncated_hdf5_is_refused(job):
    job.array("a", np.ones(9999))
    job.write("a.h5", (job.folder / "a.h5").read_bytes()[:5000])
    assert "a.h5: cannot open it: truncated" in job.refusal("a.h5")


@pytest.mark.parametrize("dtype,read_as", [("float32", "f4"), ("float64", "f8"), ("int16", "i8"),
                                           ("uint8", "i8")])
def test_raw_binary(job, dtype, read_as):
    values = np.arange(-9, 51).astype(dtype).reshape(3, 4, 5)
    values.tofile(job.folder / "a.raw")
    source = step("a", "read", file="a.raw", shape=[3, 4, 5], dtype=dtype, save=True)
    found = job.run([source], ranks=4)["a/result"][()]
    assert found.dtype == read_as and np.array_equal(found, values)
    job.run([source], "a.shape=[3, 4]", code=2)
    assert f"has {values.nbytes} bytes" in job.errors and f"needs {values.nbytes // 5}" in job.errors
    job.run([source], "a.dtype=null", code=2)
    assert "both shape and dtype" in job.errors


@pytest.mark.parametrize("ranks", [1, 3])
def test_vectors_and_symmetric_files_with_both_triangles(job, ranks):
    both = "3 3 5\n1 1 2\n3 1 -4\n1 3 {}\n2 3 5\n3 2 {}\n"
    texts = {"equal": SYMMETRIC + both.format(-4, 5),
             "skew": SYMMETRIC.replace("symm", "skew-symm") + both.format(4, -5).replace("1 1 2",
                                                                                         "1 1 0"),
             "listed": "%%MatrixMarket vector array real general\n3\n1\n0\n2.5\n",
             "entries": "%%MatrixMarket vector coordinate real general\n3 2\n3 2.5\n1 1\n"}
    got = job.read_all({name: {"file": job.write(name, text).name} for name, text in texts.items()},
                       ranks=ranks)
    assert csr(got["equal"]).toarray().tolist() == [[2, 0, -4], [0, 0, 5], [-4, 5, 0]]
    assert csr(got["skew"]).toarray().tolist() == [[0, 0, 4], [0, 0, 5], [-4, -5, 0]]
    assert got["listed"][()].tolist() == csr(got["entries"]).toarray()[:, 0].tolist() == [1, 0, 2.5]
    job.write("unequal", SYMMETRIC + both.format(-4, 6))
    assert "mirror" in job.refusal("unequal", ranks)


def test_axis_names_coordinates_and_attributes_pass_through(job):
    source = job.array("a", np.ones((2, 3, 4), "i2"), scale_factor=0.5, valid_max=9, units="m/s",
                       levels=[1.5, 2])
    with h5py.File(job.folder / "a.h5", "a") as file:
        file["result"] = np.array([2**60 + 1, 2**60 + 2])
        file["result"].make_scale()
        file["member"] = np.zeros(3)
        file["member"].make_scale("This is a netCDF dimension but not a netCDF variable.         3")
        for axis, name in enumerate(("result", "member")):
            file["values"].dims[axis].attach_scale(file[name])
    found = job.run([{**source, "save": True}], ranks=2)["a/result"]
    assert set(found.attrs) == {"units", "levels", "DIMENSION_LIST", "_FillValue"}
    assert [axis[0].name for axis in found.dims] == ["/a/result_", "/a/member", "/a/axis_2"]
    assert list(found.dims[0][0]) == [2**60 + 1, 2**60 + 2]
    assert found.dims[1][0].id.get_storage_size() == 0


def test_netcdf_default_fill_and_renamed_variable(job):
    with h5py.File(job.folder / "a.nc", "w") as file:
        file.create_dataset("w", (3,), "f4").make_scale(
            "This is a netCDF dimension but not a netCDF variable.         3")
        file.create_dataset("_nc4_non_coord_w", (2, 3), "f8", fillvalue=9.969209968386869e36)[0] = 5
    found = job.run([step("a", "read", file="a.nc", dataset="w", save=True)])["a/result"]
    assert found[()].tolist() == [[5] * 3, [found.attrs["_FillValue"]] * 3]


COORDINATE = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1.5e+10\n"
BOEING = "title\n 4 1 1 1\nRUA 2 2 2 0\n(3I2) (2I2) (2E8.1)\n 1 2 3\n 1 2\n 1.5E+10 "


@pytest.mark.parametrize("contents,is_warned", [
    (COORDINATE + "2 2 2.5e+1", True), (COORDINATE + "2.0 2 2.5", True),
    (COORDINATE + "2 2 2.5\r", False), (COORDINATE + "2 2 2.5 ", False),
    (COORDINATE + "2 2 2.5\n% end", False),
    ("%%MatrixMarket matrix coordinate pattern general\n20 20 1\n20 2", True),
    ("%%MatrixMarket matrix array real general\n1 2\n10\n2", True),
    (BOEING + "2.5E+1", True), (BOEING + "2.5E+10", False), (BOEING + "2.5E+1\n", False)])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_may_be_cut_in_its_last_number_draws_a_warning(job, contents, is_warned, pack):
    job.write("m.txt", pack(contents.encode()))
    job.run([step("A", "read", file="m.txt")], ranks=2 if pack is bytes else 1)
    assert job.errors.count("m.txt: no line end follows its last number") == is_warned
