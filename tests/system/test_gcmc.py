import re

import kerndeck
import numpy as np
import pytest
from driver import ROOT, SANITIZED, on, step
from kerndeck.report import write_report
from scipy.integrate import quad
from stopping import stop_the_step

FACTS = ("mean_n", "error_n", "mean_energy", "error_energy", "energy")


def gcmc(name="f", **keys):
    return step(name, "gcmc",
                **{"box": 6.5, "temperature": 1.5, "ln_activity": -1, "moves": 2000, **keys})


def energy_of(x, box, cutoff):
    gaps = (x[:, None] - x + box / 2) % box - box / 2
    squares = (gaps**2).sum(2)[np.triu_indices(len(x), 1)]
    sixth = squares[squares < cutoff**2]**-3
    return 4 * (sixth**2 - sixth).sum() + 8 * np.pi / 3 / box**3 * (cutoff**-9 / 3 -
                                                                    cutoff**-3) * len(x)**2


def assert_same_bits(one, other):
    assert all(np.array_equal(one[name], other[name]) for name in ("result", "histogram", "history"))
    assert [one.attrs[name] for name in FACTS] == [other.attrs[name] for name in FACTS]


@on(("cpu", 1), ("cpu", 3), ("emulated", 1), ("emulated", 2))
@pytest.mark.parametrize("box,cutoff", [(5, 2.5), (8.6, 2.1)])
def test_every_search_walks_the_same_chain_and_carries_the_true_energy(job, build, ranks, box, cutoff):
    keys = {"box": box, "cutoff": cutoff, "chains": 2, "moves": 1000, "equilibrate": 100}
    ways = ["auto", "cells", "microcells"]
    alone = job.run([gcmc(**keys, search="all-pairs")], threads=1)["f"]
    out = job.run([gcmc(way, **keys, search=way) for way in ways], build=build, ranks=ranks)
    for way in ways:
        assert_same_bits(out[way], alone)
    x = alone["result"][()]
    assert alone.attrs["energy"] == pytest.approx(energy_of(x, box, cutoff), rel=1e-9)
    assert len(x) == alone["history"][-1] > 40 and 0 <= x.min() and x.max() < box
    assert np.sum(alone["histogram"]) == 2000 and alone["histogram"][-1] > 0


def test_a_thin_gas_has_the_exact_odds_of_none_one_and_two_particles(job):
    box, cutoff, temperature, activity = 4, 2, 0.8, 1 / 64
    out = job.run([gcmc(box=box, cutoff=cutoff, temperature=temperature, ln_activity=np.log(activity),
                        moves=300_000)])["f"]
    mayer = quad(lambda r: 4 * np.pi * r * r * np.expm1(-4 * (r**-12 - r**-6) / temperature), 0,
                 cutoff)[0]
    tail = 8 * np.pi / 3 / box**3 * (cutoff**-9 / 3 - cutoff**-3) / temperature
    visits = out["histogram"][()]
    assert np.allclose(visits[1:3] / visits[0],
                       [np.exp(-tail), (1 + mayer / box**3) / 2 * np.exp(-4 * tail)], rtol=0.02)
    assert out.attrs["mean_n"] == pytest.approx(np.average(np.arange(len(visits)), weights=visits))


def test_errors_are_those_of_independent_runs(job):
    for chains in (1, 4):
        inner = [gcmc(ln_activity=-4, moves=20_000 // chains, equilibrate=500, chains=chains,
                      seed="$pass")]
        table = job.run([step("l", "loop", times=30, steps=inner)])["l/table"]
        assert 0.6 < np.std(table["f.mean_n"]) / np.sqrt(np.mean(table["f.error_n"][()]**2)) < 1.6
        assert not job.errors


def test_chains_in_different_phases_draw_a_warning(job):
    job.run([gcmc(box=6, temperature=0.9, ln_activity=-3.3, moves=60_000, equilibrate=150_000,
                  chains=8)])
    assert "different phases" in job.errors


@on(("cpu", 5), ("emulated", 1))
def test_a_start_is_wrapped_and_an_empty_box_is_one_missing_row(job, build, ranks):
    x = np.random.default_rng(0).uniform(0, 0.2, (64, 3)) + 1.5 * np.argwhere(np.ones((4, 4, 4)))
    out = job.run([job.array("x", x + [-6.5, 0, 13]), gcmc(start="x", moves=1, search="microcells"),
                   gcmc("empty", ln_activity=-50, moves=20),
                   gcmc("again", ln_activity=-50, moves=20, start="empty")], build=build, ranks=ranks)
    found = out["f/result"][()]
    assert np.isclose(found[:, None], x, atol=1e-8).all(2).sum() >= 63
    assert out["f"].attrs["energy"] == pytest.approx(energy_of(found, 6.5, 3), rel=1e-9)
    assert list(out["again/histogram"]) == [80] and "history" not in out["empty"]
    assert out["empty/result"].shape == (1, 3) and np.isnan(out["empty/result"]).all()


@pytest.mark.parametrize("keys,words", [
    ({"box": 5.9}, "at least twice the cutoff"), ({"temperature": 0}, "temperature must be"),
    ({"start": "[[1, 2, 3], [4, 4, 4], [4, 4, 4]]"}, "particle 1 of start overlaps"),
    ({"start": "[[0.1, 2, 3], [6.4, 2, 3]]"}, "particle 0 of start overlaps"),
    ({"start": "ones((3, 2))"}, "N x 3"), ({"start": "[[1, 2, nan]]"}, "not finite")])
def test_a_mistake_is_named(job, keys, words):
    job.run([gcmc(chains=1, **keys)], code=2, ranks=2)
    assert job.errors.count(words) == 1


@on(("cpu", 2), ("emulated", 2))
def test_a_stopped_chain_goes_on_to_the_same_bits_on_other_ranks(job, build, ranks):
    steps = [gcmc(chains=2, moves=200_000 if SANITIZED else 2_000_000, equilibrate=500, search="cells")]
    whole = job.run(steps)["f"]
    job.output.unlink()
    stop_the_step(job, build=build, ranks=ranks)
    stop_the_step(job, build=build, ranks=1)
    out = job.run(steps, "--resume", ranks=3)["f"]
    assert out.attrs["resumed_from"] > 500
    assert_same_bits(out, whole)


@pytest.mark.parametrize("ranks,rank,stride", [(1, 0, 1), (2, 0, 5), (2, 1, 7)])
def test_each_allocation_of_gcmc_may_fail(job, ranks, rank, stride):
    job.write_deck([gcmc(start="[[1, 2, 3]]", ln_activity=2, chains=2, moves=1000, search="cells")],
                   **({"checkpoint_every": 0} if rank else {}))
    job.call("deck.yaml", rank, stride * (11 if SANITIZED else 1), program="failing-allocations",
             ranks=ranks, threads=1)
    assert int(re.search(r"(\d+) runs", job.errors)[1]) > 3


def test_the_isotherm_rises_and_the_report_draws_it(job, executable):
    job.call("run", ROOT / "inputs/isotherm.yaml", "output=out.h5", "moves=30000", "middle.moves=9000")
    with kerndeck.Output(job.output) as out:
        assert (np.diff(out.table("isotherm")["fluid.mean_n"]) > 0).all()
    write_report([job.output], job.folder / "page.html")
    page = (job.folder / "page.html").read_text()
    assert "Particles: middle" in page and "fluid.mean_n, fluid.mean_energy" in page
