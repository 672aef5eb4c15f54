"""Adding a module as the manual says, the codec as a library, and the check of the layers."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from driver import ROOT, SANITIZED, step, text

pytestmark = pytest.mark.skipif(SANITIZED, reason="these start from the cpu build")

BASIN = ROOT / "inputs/data/basin.nc"


def output_of(*command, folder=ROOT):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    return subprocess.run(command, cwd=folder, env=environment, text=True, check=True,
                          stdout=subprocess.PIPE).stdout


def compiler():
    return shlex.split(output_of("make", "-s", "TARGET=cpu", "flags"))


def copy_of_project(folder):
    for name in ("app", "modules", "scripts", "build/cpu"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy2(ROOT / "Makefile", folder)
    return folder


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """An executable with the manual's examples and the sample module."""
    project = copy_of_project(tmp_path_factory.mktemp("project"))
    module = project / "modules/negate"
    module.mkdir()
    page = (ROOT / "modules/README.md").read_text()
    for i, code in enumerate(re.findall(r"```c\n(.*?)```", page, re.S)):
        (module / f"example{i}.c").write_text(code)
    shutil.copy(ROOT / "tests/modules/sample.c", module)
    listing = project / "app/operations.c"
    added = "X(negate) X(energy) X(fit) X(use)"
    listing.write_text(listing.read_text().replace("X(read)", f"X(read) {added}"))
    output_of("make", "TARGET=cpu", folder=project)
    return project / "build/cpu/kerndeck"


def test_a_build_without_the_optional_libraries_names_what_it_lacks(job):
    project = copy_of_project(job.folder / "project")
    for name in ("archive", "h5_storage"):
        (project / f"build/cpu/modules/io/{name}.o").unlink()
    # The other objects do not depend on those libraries, so they are kept.
    output_of("make", "TARGET=cpu", "ARCHIVE_LIBS=", "LZF_LIBS=", "-o", "build/cpu/commands",
              folder=project)
    program = project / "build/cpu/kerndeck"
    assert not re.search("libarchive|liblzf", output_of("ldd", program))
    np.savez(job.folder / "a.npz", np.ones(3))
    with h5py.File(job.folder / "a.h5", "w") as file:
        file.create_dataset("a", data=np.ones(99), compression="lzf")
    for one, library in ((step("a", "read", file="a.npz"), "libarchive"),
                         (step("a", "write", file="b.npz", value="eye(2)"), "libarchive"),
                         (step("a", "read", file="a.h5"), "liblzf")):
        job.run([one], program=program, code=2)
        assert library in job.errors


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_manuals_module_keeps_missing_cells_and_axes(job, extended, ranks):
    out = job.run([step("sea", "read", file=str(BASIN), save=True), step("n", "negate", array="sea")],
                  program=extended, ranks=ranks)
    sea, negative = out["sea/result"], out["n/result"]
    fill = sea.attrs["_FillValue"]
    assert (sea[()] == fill).any() and negative.attrs["_FillValue"] == fill
    assert np.array_equal(negative, np.where(sea[()] == fill, fill, -sea[()]))
    for own, given in zip(negative.dims, sea.dims, strict=True):
        assert own.keys() == given.keys() and np.array_equal(own[0], given[0])


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_manuals_tile_kernel_sums_squares(job, extended, ranks):
    out = job.run([step("x", "random", shape=[130, 171], save=True), step("e", "energy", array="x")],
                  program=extended, ranks=ranks)
    assert out["e"].attrs["energy"] == pytest.approx((out["x/result"][()] ** 2).sum(), rel=1e-13)


def test_a_record_of_any_type_is_stored_and_read(job, extended):
    out = job.run([step("f", "fit", **{"as": "mine"})], program=extended, ranks=3)
    assert text(out["f/mine"].attrs["kind"]) == "model"
    assert np.array_equal(out["f/mine/weights"], np.arange(35.0).reshape(5, 7))
    assert list(out["f/timers"].attrs) == ["fit", "last_rank"]
    least, _, greatest = out["f/timers"].attrs["last_rank"]
    assert least == 0 < greatest

    job.output.rename(job.folder / "model.h5")
    read = step("m", "read", file="model.h5", save=True)
    out = job.run([read, step("u", "use", model="m")], program=extended, ranks=2)
    assert out["u"].attrs["sum"] == sum(range(3, 23)) and out["m/result/weights"].shape == (5, 7)
    job.run([read, step("r", "retrieve", source="m")], code=2)
    assert "source must be a hierarchy value, but 'm' is model" in job.errors
    job.run([step("f", "fit", **{"as": "mine"}), step("u", "use", model="f.mien")],
            program=extended, code=2)
    assert "did you mean 'mine'" in job.errors


def test_a_users_group_with_a_kind_is_no_record(job):
    with h5py.File(job.folder / "own.h5", "w") as file:
        file["run/x"] = [1.0, 2.0]
        file["run"].attrs.update(kind="model", format="v2")
    assert list(job.run([step("x", "read", file="own.h5", save=True)])["x/result"]) == [1, 2]


def test_a_full_table_works_and_a_fuller_one_does_not_compile(job, extended):
    job.call("help", "use", program=extended)
    assert job.log.count("a whole number") == 47
    too_many = ["-DONE_KEY_TOO_MANY", "-fsyntax-only", "tests/modules/sample.c"]
    done = subprocess.run([*compiler(), *too_many], cwd=ROOT, text=True, capture_output=True)
    assert done.returncode and "excess elements" in done.stderr


def test_the_codec_is_a_library_by_itself(tmp_path):
    library = ROOT / "build/cpu/libkerndeck-codec.so"
    needed = re.findall(r"\(NEEDED\).*\[lib(\w+)\.so", output_of("readelf", "-d", library))
    assert set(needed) == {"c", "m", "z", "zstd", "omp"}
    output_of(*compiler(), "tests/modules/codec_user.c", library, "-lm", "-o", tmp_path / "user")
    size, error = output_of(tmp_path / "user").split()
    assert int(size) < 60 * 90 and 0 < float(error) <= 1e-3


@pytest.mark.parametrize("path,line,complaint", [
    ("modules/lib/core/text.c", '#include "ranks/comm.h"', "core may not use ranks"),
    ("modules/ifcg/ifcg.c", '#include "matmul/plan.h"', "ifcg may not use matmul"),
    ("modules/lib/core/text.c", '#include "core/memory.h"', "need each other"),
    ("modules/lib/codec/bits.c", "#include <mpi.h>", "MPI"),
    ("modules/arrays/random.c", "#include <hdf5.h>", "HDF5"),
    ("modules/lib/codec/bits.c", "#if LANES_ARE_THREADS", "the target"),
    ("modules/lib/new/thing.c", "", "has no layer"),
])
def test_the_lint_holds_the_layers(tmp_path, path, line, complaint):
    for name in ("app", "modules"):
        shutil.copytree(ROOT / name, tmp_path / name)
    (tmp_path / "build").symlink_to(ROOT / "build")
    (tmp_path / path).parent.mkdir(exist_ok=True)
    with open(tmp_path / path, "a") as source:
        print(line, file=source)
    done = subprocess.run([sys.executable, "-B", ROOT / "scripts/layers.py"], cwd=tmp_path, text=True,
                          capture_output=True)
    assert done.returncode == 1 and complaint in done.stderr
