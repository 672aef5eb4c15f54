"""The operation `write`, and vectors and matrices of either kind."""

import os
import xml.etree.ElementTree as ElementTree

import h5py
import netCDF4
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from driver import EVERYWHERE, on, second_differences, step
from sample_files import write_netcdf

X = np.random.default_rng(1).normal(size=(7, 5)) * 10.0 ** np.arange(-10, 15, 5)
A = sp.random(9, 6, 0.3, "csr", random_state=1)
LOADERS = {"npy": np.load, "npz": lambda path: np.load(path)["arr_0"],
           "csv": lambda path: np.loadtxt(path, delimiter=","),
           "mtx": lambda path: scipy.io.mmread(str(path))}


def write(name, file, **keys):
    return step(name, "write", file=file, **keys)


@EVERYWHERE
def test_arrays_reach_other_programs_and_come_back(job, build, ranks):
    arrays = {"reals": X, "single": np.float32(X), "whole": np.int64([[2**53 + 1, 7], [-3, 0]]),
              "vector": np.array([3.0, 1, 2]), "gaps": np.array([1, -9, np.inf])}
    steps = [job.array(name, x, **({"_FillValue": -9.0} if name == "gaps" else {})) for name,
             x in arrays.items()]
    files = {f"{name}_{form}": f"new/{name}.{form}" for name in arrays for form in LOADERS}
    job.run(steps + [write(name, file, value=name[:-4]) for name, file in files.items()],
            build=build, ranks=ranks)
    assert sorted(os.listdir(job.folder / "new")) == sorted(file[4:] for file in files.values())
    back = job.read_all({name: {"file": file} for name, file in files.items()})
    for name, file in files.items():
        wanted = np.where(arrays[name[:-4]] == -9, np.nan, arrays[name[:-4]])
        np.testing.assert_array_equal(LOADERS[name[-3:]](job.folder / file).reshape(wanted.shape),
                                      wanted)
        np.testing.assert_array_equal(back[name][()].reshape(wanted.shape), wanted)
    assert np.array_equal(back["whole_csv"], arrays["whole"]) and back["vector_csv"].dtype == "f8"


@EVERYWHERE
def test_matrices(job, build, ranks):
    values = {"A": "A", "none": "A - A", "pattern": "s"}
    job.run([job.matrix("A", A), step("P", "poisson", grid=[5]),
             step("s", "symbolic", matrix="P", pattern=True, ordering="natural"),
             *(write(f"{name}_{form}", f"w{name}.{form}", value=value)
               for name, value in values.items() for form in ("npz", "mtx"))], build=build, ranks=ranks)
    for name, wanted in (("A", A), ("none", 0 * A), ("pattern", second_differences(5) != 0)):
        for found in (sp.load_npz(job.folder / f"w{name}.npz"),
                      scipy.io.mmread(str(job.folder / f"w{name}.mtx"))):
            assert np.array_equal(found.toarray(), wanted.toarray())


@on(("cpu", 1), ("cpu", 3))
def test_values_of_many_pieces_in_any_layout(job, build, ranks):
    out = job.run([step("a", "random", shape=[610, 9]), step("b", "random", shape=[9, 503], seed=2),
                   step("c", "matmul", a="a", b="b"), step("P", "poisson", grid=[150, 150]),
                   *(write(form, f"c.{form}", value="c") for form in LOADERS),
                   write("w", "P.mtx", value="P")],
                  ranks=ranks)
    for form, load in LOADERS.items():
        assert np.array_equal(load(job.folder / f"c.{form}"), out["c/result"])
        assert out[form].attrs["bytes"] == (job.folder / f"c.{form}").stat().st_size
    assert (scipy.io.mmread(str(job.folder / "P.mtx")) != second_differences(150, 150)).nnz == 0


@EVERYWHERE
def test_netcdf_shares_dimensions_and_keeps_labels(job, build, ranks):
    sea = np.float32([[1, 2, -999], [4, 5, 6]])
    write_netcdf(job.folder / "in.nc", {
        "x": (["x"], np.array([0.5, 1, 4]), {"units": "m"}),
        "T": (["t", "x"], sea, {"_FillValue": -999, "units": "K", "valid_max": np.float32(6)})})
    job.run([step("T", "read", file="in.nc"), step("x", "read", file="in.nc", dataset="x"),
             job.array("u", np.eye(2)),
             step("w", "decompose", field="u"), job.array("low", [1.0, 1, 1], valid_min=1.0),
             step("d", "decompose", field="low"),
             write("all", "all.nc",
                   values={"SST": "T", "sst": "T - 1", "part": "T[:, 1:]", "u": "u", "t": "u[0]",
                           "coefficients": "d"}),
             write("one", "one.nc", value="T"), write("listed", "listed.nc", values=["T", "u", "x"])],
            build=build, ranks=ranks)
    assert "'coefficients' has values outside its valid range" in job.errors
    with netCDF4.Dataset(job.folder / "all.nc") as file:
        assert {name: one.dimensions for name, one in file.variables.items()} == {
            "SST": ("t_2", "x"), "sst": ("t_2", "x"), "part": ("t_2", "x_2"), "x": ("x",),
            "x_2": ("x_2",),
            "u": ("axis_0", "axis_1"), "t": ("axis_0",), "coefficients": ("axis_0_2",)}
        assert file["sst"][:].tolist() == [[0, 1, None],
                                           [3, 4, 5]] and file["x_2"][:].tolist() == [1, 4]
        assert (file["SST"].units, file["SST"].valid_max, file["x"].units) == ("K", 6, "m")
        assert file["coefficients"][:].count() == 3
    for name, variables in (("one.nc", {"T", "x"}), ("listed.nc", {"T", "x", "u"})):
        with netCDF4.Dataset(job.folder / name) as file:
            assert set(file.variables) == variables


CUBE = np.array([[x, y, z] for z in (0.0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))])


@EVERYWHERE
def test_meshes(job, build, ranks):
    meshes = {"Triangle": ("p[:4, :2]", [[0, 1, 2], [0, 2, 3]]),
              "Quadrilateral": ("p[:4]", [[0, 1, 2, 3]]),
              "Tetrahedron": ("p", [[0, 1, 3, 4], [1, 2, 3, 6]]), "Hexahedron": ("p", [list(range(8))])}
    steps = [job.array("p", CUBE)]
    for name, (points, cells) in meshes.items():
        steps += [job.array(f"c{name}", np.float64(cells)),
                  write(name, f"{name} & co.xdmf", points=points, cells=f"c{name}",
                        values={'<"T">': f"{points}[:, 0]", "u": f"reshape({points}, (-1,))",
                                "part": f"c{name}[:, 0]"})]
    job.run(steps, build=build, ranks=ranks)
    for name, (points, cells) in meshes.items():
        grid = ElementTree.parse(job.folder / f"{name} & co.xdmf").find("Domain/Grid")
        found = {}
        for element in grid:
            file, path = element[0].text.split(":")
            with h5py.File(job.folder / file) as arrays:
                found[element.get("Name", element.tag),
                      element.get("Center")] = arrays[path][()].tolist()
                assert element[0].get("Dimensions") == " ".join(map(str, arrays[path].shape))
        xyz = eval(points, {"p": CUBE})
        assert grid.find("Topology").get("TopologyType") == name and found == {
            ("Topology", None): cells, ("Geometry", None): xyz.tolist(), ("u", "Node"): xyz.tolist(),
            ('<"T">', "Node"): xyz[:, 0].tolist(), ("part", "Cell"): [row[0] for row in cells]}


MESH = {"file": "m.xdmf", "points": "ones((3, 2))", "cells": "reshape(arange(3), (1, 3))"}


@pytest.mark.parametrize("keys,message", [
    ({"file": "u.txt", "value": "u"}, "one of .npy, .npz, .mtx, .csv, .nc, .xdmf"),
    ({"file": "u.npy"}, "'value' is missing"), ({"file": "u.npy", "value": "eye(2)"}, "dense(eye(2))"),
    ({"file": "u.csv", "value": "ones((2, 2, 2))"}, "at most 2 axes"),
    ({"file": "u.csv", "values": {"u": "u"}}, "holds one value"),
    ({"file": "u.nc", "values": {"a/b": "u"}}, "cannot name a variable"),
    ({"file": "u.nc", "values": {"a": "v"}}, "values.a names 'v', which is no earlier step"),
    ({"file": "./in.npy", "value": "u"}, "would overwrite an input"),
    ({"file": "link.npy", "value": "u"}, "would overwrite an input"),
    ({"file": "new/../result.nc", "value": "u"}, "the job's own output"),
    ({"file": "in.npy/u.npy", "value": "u"}, "not a folder"),
    ({"file": "m.xdmf", "value": "u"}, "needs the keys 'points' and 'cells'"),
    ({**MESH, "value": "u"}, "suits neither the 3 points nor the 1 cells"),
    ({**MESH, "cells": MESH["cells"] + " + 1"}, "write cells - 1"),
    ({**MESH, "cells": MESH["cells"] + " / 2"}, "no whole number"),
    ({**MESH, "points": "ones((2, 4))"}, "n x 2 or n x 3"), ({**MESH, "file": "a:b.xdmf"}, "colon"),
])
def test_refusals_leave_no_file(job, keys, message):
    np.save(job.folder / "in.npy", X)
    (job.folder / "link.npy").symlink_to("in.npy")
    job.run([step("u", "read", file="in.npy"), step("w", "write", **keys)], "output=result.nc", code=2)
    assert message in job.errors and np.array_equal(np.load(job.folder / "in.npy"), X)
    assert {name for name in os.listdir(job.folder)
            if "result.nc." not in name} == {"deck.yaml", "in.npy", "link.npy"}


def test_a_loop_writes_a_file_a_pass_but_not_over_an_input(job):
    np.save(job.folder / "u3.npy", X)
    steps = [step("u", "read", file="u3.npy"),
             step("l", "loop", times=3, steps=[write("w", "u$pass.npy", value="u * pass")])]
    job.run(steps, ranks=2)
    assert all(np.array_equal(np.load(job.folder / f"u{i}.npy"), i * X) for i in range(3))
    job.run(steps, "l.times=4", ranks=2, code=2)
    assert "would overwrite an input" in job.errors and np.array_equal(np.load(job.folder / "u3.npy"),
                                                                       X)


@pytest.mark.parametrize("form", ["npy", "npz", "csv", "nc"])
def test_a_write_that_fails_leaves_the_old_file(job, form):
    job.write(f"u.{form}", "old")
    job.run([step("u", "random", shape=[4000, 1000]), write("w", f"u.{form}", value="u")], code=1,
            wrapper=["prlimit", "--fsize=20000000"])
    assert f"u.{form}: " in job.errors and "File too large" in job.errors
    assert [path.read_text() for path in job.folder.glob(f"*u.{form}*")] == ["old"]


@EVERYWHERE
def test_vectors_and_matrices_may_be_dense_or_sparse(job, build, ranks):
    matrix, b = second_differences(3, 4).toarray(), np.arange(12) % 3
    x = np.linalg.solve(matrix, b)
    out = job.run([job.array("K", np.int64(matrix)), job.matrix("column", b[:, None]),
                   job.matrix("row", b[None]),
                   job.array("x", x),
                   step("u", "ifcg", matrix="K", rhs="column", guess="row", tolerance=1e-12),
                   step("v", "ifcg", matrix="sparse(K)", rhs="row", tolerance=1e-12),
                   step("c", "compare", reference="x", value="u", max_absolute_error=1e-9),
                   step("d", "compare", reference="row", value="column", max_absolute_error=0),
                   step("s", "symbolic", matrix="K"), step("t", "symbolic", matrix="sparse(K)")],
                  build=build, ranks=ranks)
    assert np.allclose(out["v/result"], x[None]) and out["s"].attrs["nnz_l"] == out["t"].attrs["nnz_l"]
    assert not (job.folder / "out.xdmf").exists()


def test_a_right_hand_side_with_the_grids_sizes_in_another_order_draws_a_warning(job):
    steps = [step("A", "poisson", grid=[3, 4]), step("b", "random", shape=[4, 3]),
             step("u", "ifcg", matrix="A", rhs="b")]
    job.run(steps)
    assert job.errors.count("may need transposing") == 1
    job.run(steps, "b.shape=[2, 6]")
    assert not job.errors
