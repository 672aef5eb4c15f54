"""Decks as people write them, rightly and wrongly."""

import h5py
import pytest
from driver import text

DECK = """\
output: out.h5
steps:
  - name: K
    op: poisson
    grid: [6, 5]
  - name: x
    op: ifcg
    matrix: K
    tolerance: 1e-6
    max_iterations: 2000
"""

SPELLINGS = {
    "windows": "\ufeff" + DECK.replace("\n", "\r\n"),
    "carriage returns": DECK.replace("\n", "\r"),
    "letter case": DECK.replace("op: ifcg", "Op: IFCG").replace("steps", "STEPS"),
    "fortran": DECK.replace("1e-6", "1.0D-6").replace("2000", "2e3"),
    "grouped digits, quotes": DECK.replace("2000", "2_000").replace("1e-6", "'.000001'"),
    "markers and comments": "---\n# Wärme\n" + DECK.replace("\n", "  \n\n") + "...\n",
    "merge": DECK.replace("- name: x", "- &solve\n    name: y") + "  - {<<: *solve, name: x}\n",
}


@pytest.mark.parametrize("form", SPELLINGS)
def test_spelling_does_not_change_the_job(job, form):
    job.write("deck.yaml", SPELLINGS[form])
    job.call("run", "deck.yaml")
    with h5py.File(job.output) as out:
        keys = out["x/parameters"].attrs
        assert (keys["tolerance"], keys["max_iterations"]) == (1e-6, 2000)
        assert out["x/result"].shape == (6, 5) and text(out["x"].attrs["op"]) == "ifcg"


def changed(old, new):
    assert old in DECK
    return DECK.replace(old, new)


MISTAKES = {
    "empty": ("# nothing\n", "deck.yaml: the deck is empty"),
    "no output": (changed("output: out.h5\n", ""), "'output' is missing"),
    "no steps": ("output: out.h5\nsteps: []\n", ":2:1: the list of 'steps' is missing or empty"),
    "steps without dashes": ("output: o.h5\nsteps:\n  name: A\n", ":2:1: 'steps' must be a list"),
    "top key": (DECK + "devise: cpu\n", ":11:1: unknown key 'devise' (did you mean 'device'?)"),
    "step key": (changed("matrix", "matirx"), ":8:5: step 'x': unknown key 'matirx' (did you mean"),
    "op": (changed("poisson", "poison"), ":4:5: step 'K': unknown op 'poison' (did you mean"),
    "choice": (DECK + "    variant: gmres\n", ":11:5: step 'x': variant must be one of ifcg1,"),
    "twice": (DECK + "    Tolerance: 1\n", ":11:5: the key 'Tolerance' is given twice"),
    "name twice": (changed("name: x", "name: K"), ":6:5: the name 'K' is used twice"),
    "name": (changed("name: x", "name: a/b"), ":6:5: the name 'a/b' must be"),
    "later step": (changed("matrix: K", "matrix: x"), ":8:5: step 'x': matrix names 'x', which"),
    "value name": (changed("matrix: K", "matrix: K.lu"), "step 'K' has no value 'lu'"),
    "kind": (DECK + "    rhs: K\n", "rhs must be a dense value or a vector, but 'K' is sparse 30 x 30"),
    "comma": (changed("1e-6", "0,5"), ":9:5: step 'x': tolerance must be a number above 0"),
    "comma in braces": (DECK + "  - {name: r, op: random, shape: 3, smoothness: 0,5}\n", "comma"),
    "no space": (DECK + "  - {name: r, op: random, shape=3}\n", "with a space"),
    "fraction": (changed("2000", "2.5"), ":10:5: step 'x': max_iterations must be a whole number"),
    "not a number": (changed("1e-6", "nan"), ":9:5"),
    "no value": (changed(" 1e-6", ""), ":9:5: step 'x': tolerance is empty"),
    "zero size": (changed("[6, 5]", "[6, 0]"), ":5:5: step 'K': grid must be a list of 1 to 3"),
    "four axes": (changed("[6, 5]", "[2, 2, 2, 2]"), "not 4"),
    "overflowing grid": (changed("[6, 5]", "[1e15, 1e15]"), "memory"),
    "tab": (changed("    grid", "\tgrid"), ":5:1: a tab indents"),
    "open bracket": (changed("[6, 5]", "[6, 5"), "starts on line 5"),
    "variable": (changed("out.h5", "${HOME}/out.h5"), "there is no variable 'HOME'"),
    "latin-1": ((DECK + "# Wärme\n").encode("latin-1"), "save the text as UTF-8"),
    "utf-16": (DECK.encode("utf-16"), "save the text as UTF-8"),
    "two documents": (DECK + "---\n" + DECK, ":12:1: a second YAML document"),
    "deep": ("steps: " + "[" * 500_000, "deeper than the limit of 16"),
    "anchors": ("steps: [" + "".join(f"&a{i} x," for i in range(50_000)) + "]", "limit of 1000"),
    "merges itself": ("output: o.h5\nsteps: [&a {<<: *a}]", "merges nest deeper"),
    "large": (DECK + "#" * 2**20, "larger than the limit of 1 MB"),
    "folder as output": (changed("out.h5", "."), "is a folder"),
    "deck as output": (changed("out.h5", "new//./../deck.yaml"), "an input of this job"),
    "file as folder": (changed("out.h5", "deck.yaml/a/b.h5"), "deck.yaml is not a folder"),
    "tilde": (changed("out.h5", "~/out.h5"), "only a shell expands"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_mistake_is_placed_and_named(job, mistake):
    deck, message = MISTAKES[mistake]
    job.write("deck.yaml", deck)
    job.call("run", "deck.yaml", code=2)
    assert message in job.errors and job.errors.count("\n") == 1
    assert job.files() == ["deck.yaml"]


def test_overrides_set_replace_and_unset_keys(job):
    job.write("deck.yaml", DECK)
    job.call("run", "deck.yaml", "K.grid=[3, 4, 5]", "x.variant=cg", "x.tolerance=null",
             "K.save=true", "output=a b/é.h5", "--resume")
    with h5py.File(job.folder / "a b/é.h5") as out:
        keys = out["x/parameters"].attrs
        assert (text(keys["variant"]), keys["tolerance"]) == ("cg", 1e-8)
        assert list(out["K/result"].attrs["grid"]) == [3, 4, 5]
        assert "'K.grid=[3, 4, 5]' x.variant=cg" in text(out.attrs["command"])


@pytest.mark.parametrize("words,message", [
    (["run", "deck.yaml", "y.fuse=2"], "override 'y.fuse=2': there is no step 'y'"),
    (["check", "deck.yaml", "x.fuse=0"], "override 'x.fuse=0': step 'x': fuse must be"),
    (["run", "deck.yaml", "K.grid=[3,", "4]"], "'4]' is not an override"),
    (["run", "deck.yaml", "--force"], "unknown option '--force'"),
    (["run", "gone.yaml"], "gone.yaml: the deck cannot be read"),
    (["run"], "needs a deck"),
    (["rnu"], "did you mean 'run'?"),
    (["help", "invert"], "unknown op 'invert'"),
    ([], "usage"),
])
def test_wrong_command_line(job, words, message):
    job.write("deck.yaml", DECK)
    job.call(*words, code=2)
    assert message in job.errors
