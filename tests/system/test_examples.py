import h5py
import kerndeck
import numpy as np
import pytest
import scipy.ndimage
import scipy.special
from driver import ROOT, second_differences, text
from kerndeck.report import write_report


@pytest.mark.parametrize("deck", sorted((ROOT / "inputs").glob("*.yaml")), ids=lambda path: path.stem)
def test_example_runs(job, deck):
    (job.folder / "inputs").symlink_to(ROOT / "inputs")
    job.call("run", f"inputs/{deck.name}", ranks=4 if deck.stem.startswith("sketch") else 2)
    with h5py.File(job.folder / "outputs" / f"{deck.stem}.h5") as out:
        assert text(out.attrs["status"]) == "complete"


def example(job, name, *overrides):
    job.call("run", ROOT / f"inputs/{name}.yaml", "output=out.h5", *overrides, ranks=2)
    return kerndeck.Output(job.output)


@pytest.mark.parametrize("name,loss", [
    ("gnmf", lambda x, fit: np.linalg.norm(x - fit) / np.linalg.norm(x)),
    ("gnmf_kl", lambda x, fit: scipy.special.kl_div(x, fit).sum()),
])
def test_a_factorization_reports_its_true_loss_which_falls(job, name, loss):
    with example(job, name, "rows=300", "columns=200", "X.save=true") as out:
        losses = out.table("fit")["new.value"]
        assert losses[-1] == pytest.approx(loss(out["X"].toarray(), out["fit.U"] @ out["fit.V"]))
    assert (np.diff(losses) < 0).all() and losses[-1] < 0.9 * losses[0]


def test_the_march_ends_at_the_steady_state(job):
    with example(job, "march", "n=24") as out:
        assert 20 < out.steps["march"].attributes["passes"] < 1000
        assert np.allclose(25**2 * second_differences(24, 24) @ out["march"].ravel(), out["f"].ravel(),
                           atol=0.01)


def test_the_study_shows_that_contrast_costs_iterations(job):
    with example(job, "study", "n=12") as out:
        iterations = out.table("study")["x.iterations"].reshape(4, 3)
    assert (iterations[-1] > iterations[0]).all() and (iterations[:, 1] < iterations[:, 0]).all()


def test_the_exchange_mends_the_broken_probe(job):
    (job.folder / "inputs").symlink_to(ROOT / "inputs")
    with example(job, "exchange"):
        written = np.loadtxt(job.folder / "outputs/exchange/T.csv", delimiter=",")
    assert written[4].tolist() == pytest.approx([0.5, 0.4, np.delete(written[:, 2], 4).mean()])


def test_gray_scott_grows_spots(job):
    with example(job, "gray_scott") as out:
        assert scipy.ndimage.label(out["pattern.v"] > 0.2)[1] > 4


def test_kmeans_ends_at_the_means_of_its_clusters(job):
    with example(job, "kmeans", "X.save=true") as out:
        x, centres, inertia = out["X"], out["centres"], out.table("centres")["inertia.value"]
    nearest = np.linalg.norm(x[:, None] - centres, axis=2).argmin(axis=1)
    assert np.allclose([x[nearest == k].mean(axis=0) for k in range(6)], centres)
    assert len(inertia) > 3 and (np.diff(inertia) <= 0).all()


def test_the_fluid_conserves_its_energy(job):
    with example(job, "lennard_jones") as out:
        table = out.table("run")
    assert np.ptp(table["energy.value"]) < 1e-3 * np.ptp(table["kinetic.value"])


@pytest.mark.parametrize("name,titles", [("pagerank", ["Vertices: rank"]),
                                         ("words", ["Words: text", "By key: spectrum"])])
def test_the_report_draws_the_patterns(job, executable, name, titles):
    (job.folder / "inputs").symlink_to(ROOT / "inputs")
    example(job, name)
    write_report([job.output], job.folder / "page.html")
    assert all(title in (job.folder / "page.html").read_text() for title in titles)
