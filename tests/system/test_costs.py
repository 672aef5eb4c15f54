"""What the methods promise beyond their answers, counted and not timed."""

import re
import subprocess

import numpy as np
import pytest
from driver import step


@pytest.mark.parametrize("preconditioner", ["jacobi", "chebyshev"])
@pytest.mark.parametrize("variant,hidden,exposed", [("ifcg1", 1, 0), ("ifcg2", 2, 0), ("cg", 0, 2)])
def test_an_iteration_has_its_variants_reductions(job, variant, hidden, exposed, preconditioner):
    mpi = subprocess.check_output(["pkg-config", "--cflags", "--libs", "ompi-c"], text=True).split()
    counter = job.library("counting_reductions", *mpi)
    counts = []
    for iterations in (25, 45):  # the history grows equally often in both, which costs a reduction
        job.run([step("A", "poisson", grid=[200, 200]),
                 step("x", "ifcg", matrix="A", variant=variant, preconditioner=preconditioner,
                      max_iterations=iterations, fuse=50, allow_unconverged=True)],
                ranks=2, wrapper=counter)
        counts.append([*map(int, re.search(r"(\d+) hidden, (\d+) exposed", job.log).groups())])
    assert list(np.diff(counts, axis=0)[0]) == [20 * hidden, 20 * exposed]


@pytest.mark.parametrize("method,blocking,products",
                         [("ifcg", 0, 1), ("gmres", 2, 1), ("bicgstab", 2, 2)])
def test_several_loads_share_each_reduction_and_message(job, method, blocking, products):
    mpi = subprocess.check_output(["pkg-config", "--cflags", "--libs", "ompi-c"], text=True).split()
    counter = job.library("counting_reductions", *mpi)
    counts = []
    for iterations in (12, 16):
        job.run([step("A", "poisson", grid=[100, 100]), step("b", "random", shape=[100, 100, 6]),
                 step("x", "solve", matrix="A", rhs="b", method=method, preconditioner="jacobi",
                      max_iterations=iterations, allow_unconverged=True)], ranks=2, wrapper=counter)
        counts.append([*map(int, re.search(r"(\d+) exposed; (\d+) sends", job.log).groups())])
    assert list(np.diff(counts, axis=0)[0]) == [4 * blocking, 4 * products]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_long_chain_holds_only_the_values_that_are_still_needed(job, ranks):
    chain = [step("v0", "random", shape=[1 << 20])]
    chain += [step(f"v{i + 1}", "reshape", array=f"v{i}", shape=[1 << i % 8, 1 << 20 - i % 8],
                   save=False) for i in range(40)]
    chain += [step("end", "reshape", array="v40", shape=[1 << 20], save=False),
              step("same", "compare", reference="v0", value="end", max_absolute_error=0)]
    job.run(chain, "memory=40MiB", ranks=ranks)
    job.run(chain, "memory=20MiB", ranks=ranks, code=1)
    assert "out of memory" in job.errors
