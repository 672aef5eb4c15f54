"""mapreduce and words."""

import collections
import gzip
import re

import kerndeck
import numpy as np
import pytest
from driver import EVERYWHERE, csr, on, step

FOLDS = {"sum": np.add, "min": np.minimum, "max": np.maximum, "mean": np.add}


def grouped(keys, values, how):
    order = np.argsort(keys, kind="stable")
    distinct, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    found = FOLDS[how].reduceat(values[order], starts)
    return distinct, counts, (found.T / counts).T if how == "mean" else found


@EVERYWHERE
def test_random_reductions_agree_with_numpy(job, build, ranks):
    random, steps, cases = np.random.default_rng([ranks, len(build)]), [], []
    for k in range(32 if build == "cpu" else 8):
        shape = [[1], [3], [40, 7], [2, 30, 50],
                 [90_000 if build == "cpu" else 3000]][random.integers(5)]
        pool = [np.arange(5) - 2, np.arange(70_000), random.integers(-2**63, 2**63 - 1, 20_000),
                np.array([-2**63, 2**63 - 1, 0])][k // 4 % 4]
        keys, how, width = random.choice(pool, shape), list(FOLDS)[k % 4], [[], [1], [3],
                                                                            [9]][random.integers(4)]
        values = (99 * random.normal(size=shape + width)).astype(random.choice(["f4", "f8", "i8"]))
        kept = (random.random(shape) < 0.7) | (k % 3 > 0)
        kept.flat[0] = True
        steps += [job.array(f"k{k}", keys), job.array(f"v{k}", values), job.array(f"w{k}", kept * 1.0),
                  step(f"r{k}", "mapreduce", key=f"k{k}", value=f"v{k}"
                       if k % 2 else f"-(-v{k})", reduce=how,
                       **({} if k % 3 else {"where": f"w{k}"}))]
        cases.append((values.dtype if how != "mean" or values.dtype != "i8" else "f8",
                      *grouped(keys[kept], values[kept].astype("f8"), how)))
    out = job.run(steps, build=build, ranks=ranks)
    for k, (dtype, keys, counts, results) in enumerate(cases):
        found = out[f"r{k}"]
        assert np.array_equal(found["keys"], keys) and np.array_equal(found["counts"], counts), k
        assert found["result"].dtype == dtype and found["result"].shape == results.shape, k
        assert np.allclose(found["result"], results, rtol=1e-6, atol=1e-8), k


@on(("cpu", 1), ("cpu", 3), ("emulated", 2))
def test_groups_may_be_empty_and_missing_items_are_left_out(job, build, ranks):
    x = np.array([[1, 2], [-9, 4], [5, 6], [7, np.nan], [9, 10]])
    steps = [job.array("x", x, _FillValue=-9.0),
             job.array("k", np.array([0, 0, 0, 3, -1]), _FillValue=-1),
             *(step(how + "s", "mapreduce", key="k", value="x", reduce=how, groups=5) for how in FOLDS),
             step("wide", "mapreduce", key="arange(3000) * 1000", value="arange(3000)",
                  groups=3_000_000)]
    out = job.run(steps, build=build, ranks=ranks)
    assert list(out["sums/keys"]) == [0, 1, 2, 3, 4] and list(out["sums/counts"]) == [2, 0, 0, 1, 0]
    for how, first in {"sum": [6, 8], "min": [1, 2], "max": [5, 6], "mean": [3, 4]}.items():
        empty = [0 if how == "sum" else np.nan] * 2
        assert np.array_equal(out[f"{how}s/result"], [first, empty, empty, [7, np.nan], empty], True)
    assert np.array_equal(out["wide/result"][::1000], np.arange(3000))


def test_a_table_too_large_to_copy_is_filled_by_sorting(job):
    keys = "arange(300000) * 7919 % 200003 * 11"
    out = job.run([step("r", "mapreduce", key=keys, value="arange(300000) / 7", groups=2_300_000)],
                  threads=9)
    expected = np.bincount(np.arange(300000) * 7919 % 200003 * 11, np.arange(300000) / 7, 2_300_000)
    assert np.array_equal(out["r/result"], expected)


@pytest.mark.parametrize("keys,code,words", [
    ({"key": "x"}, 2, "key must be int64"),
    ({"value": "x[:4]"}, 2, "the key's shape, 5 x 3, or one more"),
    ({"where": "x.T > 0"}, 2, "where must have the key's shape"), ({"key": "eye(3)"}, 2, "no sparse"),
    ({"groups": 3}, 1, "is not among the groups 0 to 2"), ({"where": "x > 2"}, 1, "no item is left"),
])
def test_a_mistake_is_named(job, keys, code, words):
    job.run([step("x", "random", shape=[5, 3]),
             step("r", "mapreduce", **{"key": "int64(9 * x)", **keys})],
            code=code, ranks=2)
    assert job.errors.count(words) == 1


def documents_of(text):
    letters = "[a-z\x80-\x9f\xc0-\u1fff\u2070-\U0010ffff]+"
    return [re.findall(letters, line.encode().lower().decode())
            for line in re.split("[\r\n]", text) if line.strip()]


def random_text(random, pieces):
    signs = [" ", " ", " ", ", ", "\n", "\r\n", "\r", "\n \t\n", "—", "’", "\xa0", "\n\xa0\n", "\n42\n",
             "¿", "_"]
    stems = ["a", "The", "THE", "é", "Straße", "Â", "â", "日本語", "⁰", "sixteenletterword", "x" * 15,
             "y" * 700]
    words = ["".join(random.choice(stems, random.integers(1, 4))) for _ in range(400)]
    chosen = zip(random.zipf(1.3, pieces) % len(words), random.choice(signs, pieces))
    return "".join(words[word] + sign for word, sign in chosen)


def check_words(found, documents, is_wanted=lambda word, count: True):
    counter = collections.Counter(word.encode() for words in documents for word in words)
    ranked = sorted(((word, n) for word, n in counter.items() if is_wanted(word, n)),
                    key=lambda pair: (-pair[1], pair[0]))
    assert list(zip(found["vocabulary"][()], found["counts"][()])) == ranked
    matrix, vocabulary = csr(found["result"]), [word.decode() for word, _ in ranked]
    assert matrix.has_canonical_format and matrix.shape == (len(documents), len(ranked))
    for row, words in zip(matrix.tolil(), documents):
        counted = {word: n for word, n in collections.Counter(words).items() if word in vocabulary}
        assert {vocabulary[j]: n for j, n in zip(row.rows[0], row.data[0])} == counted


@on(("cpu", 1), ("cpu", 5), ("emulated", 2))
def test_words_are_counted_however_the_text_was_saved(job, build, ranks):
    text = random_text(np.random.default_rng(ranks), 4000 if build == "cpu" else 400).rstrip() + " end"
    long_line = re.sub("[\r\n]", " ", text)
    job.write("marked.txt", "\ufeff" + text)
    job.write("packed.gz", gzip.compress(text.encode()))
    job.write("line.txt", long_line)
    job.write("stop.txt", "THE\r\na, unheard\n")
    out = job.run([step("marked", "words", file="marked.txt"),
                   step("packed", "words", file="packed.gz"),
                   step("line", "words", file="line.txt"),
                   step("few", "words", file="marked.txt", min_count=3, ignore="stop.txt")],
                  build=build, ranks=ranks)
    for name in ("marked", "packed"):
        check_words(out[name], documents_of(text))
    check_words(out["line"], documents_of(long_line))
    check_words(out["few"], documents_of(text), lambda word, n: n >= 3 and word not in (b"the", b"a"))


def test_a_vocabulary_is_shown_loaded_and_outlasts_a_resume(job, executable):
    job.write("t.txt", "b a é\nb")
    steps = [step("w", "words", file="t.txt"),
             step("n", "compute", formula="sum(w)", expect="value < 0")]
    job.run(steps, "checkpoint_every=0", code=1)
    assert job.run(steps, "n.expect=null", "--resume", ranks=2)["n"].attrs["value"] == 4
    job.call("show", "out.h5")
    assert "/w/vocabulary: 3 texts" in job.log
    with kerndeck.Output(job.output) as out:
        assert list(out["w.vocabulary"]) == ["b", "a", "é"]


@pytest.mark.parametrize("contents,words", [
    ("two words".encode("utf-16"), "may be UTF-16"), (b"a " * 999 + b"\0", "may be UTF-16"),
    (b"", "t.txt"), (b"1 2 3", "has no words"), (b"a" * 5000, "longer than the limit of 4096"),
    (b"a" * 200_000, "longer than the limit of 4096"),
    (gzip.compress(b"some words " * 999)[:-9], "t.txt"),
], ids=range(7))
def test_what_is_no_text_of_words_is_refused(job, contents, words):
    job.write("t.txt", contents)
    job.run([step("w", "words", file="t.txt")], code=2, ranks=2)
    assert words in job.errors
