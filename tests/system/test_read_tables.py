"""Tables and edge lists, as spreadsheets and scripts save them."""

import csv
import gzip
import io

import kerndeck
import numpy as np
import pytest
from driver import EVERYWHERE, csr, on, step
from sample_files import masked

RANKS = on(("cpu", 1), ("cpu", 4))
TABLE = [[1.5, -2, 30], [0.25, 5, 6e-7], [7, 8, 9]]
ROWS = "1.5,-2,30\n0.25,5,6e-7\n7,8,9\n"
PLAIN = "a,b,c\n" + ROWS
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
NAMED = {
    "plain": PLAIN, "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"), "mac": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace(",", "\t"), "bars": PLAIN.replace(",", " | "),
    "padded": PLAIN.replace(",", " ,\t"),
    "aligned": "  " + PLAIN.replace(",", " \t ").replace("\n", "  # note\n "), "german": GERMAN,
    "german_tabs": GERMAN.replace(";", "\t"), "german_spaces": GERMAN.replace(";", " "),
    "quoted": '"' + PLAIN.replace(",", '","').replace("\n", '"\n"') + '","",""\n',
    "titles": "Run 7, March\nRate:,100\n\n" + PLAIN,
    "padded_title": "Messreihe 7;;\n;;\n" + GERMAN + ";;\n",
    "units": PLAIN.replace("c\n", "c\nm,s,kg\n"), "hint": "sep=;\n" + GERMAN,
    "comments": "# made by\n% a script\n" + PLAIN.replace("\n7", "\n#7,7,7\n\n7") + "\x1a",
    "savetxt": "# a b c\n" + ROWS.replace(",", " "), "trailing": PLAIN.replace("\n", ",,\n"),
    "long_name": '"a","b\nin metres, or ""feet""", C\n' + ROWS,
    "gzipped": gzip.compress(PLAIN.encode()),
    "spellings": "a,b,c\n+1.50,-2.,3E+01\n.25,05,6d-7\n7,8.0,9\n",
    "latin": "a,µ,c\n".encode("latin1") + ROWS.encode(),
}


def read_texts(job, texts, keys=None, **how):
    return job.read_all({name: {"file": job.write(name, text).name, **(keys or {})}
                         for name, text in texts.items()}, **how)


@RANKS
def test_tables_as_people_save_them(job, build, ranks):
    for name, found in read_texts(job, {**NAMED, "bare": ROWS}, ranks=ranks).items():
        assert found[()].tolist() == TABLE, name
    assert not job.errors
    for name, found in read_texts(job, NAMED, {"columns": ["c", "a"]}, ranks=ranks).items():
        assert found[()].tolist() == np.array(TABLE)[:, [2, 0]].tolist(), name


@RANKS
def test_types_gaps_and_shapes(job, build, ranks):
    nan, large = np.nan, 2**62 + 1
    cases = {"whole": (f"1,2\n{large},-4\n", [[1, 2], [large, -4]]), "column": ("x\n1\n2\n", [1, 2]),
             "late_real": ("1 2\n" * 300 + "3 4.0\n", [[1.0, 2]] * 300 + [[3, 4]]),
             "gaps": ("a,b\n,1\nNA,#N/A\n#N/A,nan\n3,\n", [[nan, 1], [nan, nan], [nan, nan], [3, nan]]),
             "tab_gaps": ("\t7\t1\n3\t\t4.5\n5\t6\t\n", [[nan, 7, 1], [3, nan, 4.5], [5, 6, nan]]),
             "row": ("1.5 2\n", [[1.5, 2]]),
             "series": ('x\n1\n""\n', [1, nan]), "vast": (f"1\n{2**64}\n", [1, 2.0**64])}
    got = read_texts(job, {name: text for name, (text, _) in cases.items()}, ranks=ranks)
    for name, (_, wanted) in cases.items():
        assert got[name].dtype == np.array(wanted).dtype, name
        np.testing.assert_array_equal(got[name], wanted, name)


@pytest.mark.parametrize("text,keys,wanted,warning", [
    ("0,1,2\n" + ROWS, {}, TABLE, "line 1 is taken as the header"),
    ("0,1,2\n" + ROWS, {"header": False}, [[0, 1, 2], *TABLE], ""),
    ("0,1,2\n3,4,5\n", {}, [[0, 1, 2], [3, 4, 5]], "line 1 is taken as a row"),
    ("5,1,2\n" + ROWS, {"header": True}, TABLE, ""),
    ("nm,400,500\n" + ROWS, {"columns": 500}, [30, 6e-7, 9], "line 1 is taken as the header"),
    (",a\n0,1.5\n", {}, [[0, 1.5]], "first column has no name"),
    ('"a" "b"\n"1" 1.5 2\n', {"columns": "a..b"}, [[1.5, 2]], "one name short"),
    ("a,b\n1,5,2,5\n", {}, [[1, 5, 2, 5]], "line 1 has no name for each of the 4 columns"),
    ("a\tb\n1,234\t5\n", {}, [[1.234, 5]], "not as one between thousands"),
    ("Wert\n1,5\n2,25\n", {"separator": "semicolon"}, [1.5, 2.25], ""),
    ("site,n\nnorth,2\nTotal,2\n", {"columns": "n"}, [2, 2], "t:3: this total is read as a row"),
    ("land,2000,2005,2010\nA,1.5,2,3\n", {"columns": 1}, [1.5], "line 1 is taken as the header"),
    (",400,410\n0,0.1,0.2\n", {"columns": 410}, [0.2], "line 1 is taken as the header"),
    ("x,400,410\nA,0.1,0.2\n", {"columns": 1}, [400, 0.1], "line 1 is taken as a row"),
    ("id,c\nA,n.d.\nB,0.5\n", {"columns": "c"}, [0.5], "lines 1 to 2 are taken as the header"),
    ("id,a,b,c\nA,-,-,7\nB,1,2,3\nC,4,5,6\n", {"columns": "c"}, [7, 3, 6], ""),
    ("t,T,n\ns,,\n1,2,3\n", {"columns": "T"}, [2], ""),
    ("tint,v\nred,2\n#00ff00,3\n", {"columns": "v"}, [2], "t:3: this line is taken as a comment"),
    ("x\r\n1.5\r\n\r\n2\r\n", {}, [1.5, 2], "t:4: the empty line above"),
    ("date,v\n5 Jan 2020,3\n6 Jan 2020,4\n", {"columns": "v"}, [3, 4], ""),
    ("lot 1 row 4 x\t5\nlot 2 row 5 x\t6\n", {"columns": 1}, [5, 6], ""),
    ("chr,n\n1,5\n2,6\nX,8\n", {"columns": "chr", "as_text": True}, [0, 1, 2], ""),
    ("Zeit;x\n02.02.2020;1\n01.02.2020;2\n", {"columns": 0}, [1, 0], "a code for each text"),
    ("2,1\n3,4.5", {}, [[2, 1], [3, 4.5]], "no line end follows its last number"),
    ('when,x,note\n2020-01-01 12:00,1.5,"a, b"\n2020-01-02 12:00,2,5" pipe\n', {"columns": "X"},
     [1.5, 2], ""),
])
def test_what_is_guessed_is_told(job, text, keys, wanted, warning):
    assert read_texts(job, {"t": text}, keys)["t"][()].tolist() == wanted
    assert warning in job.errors and job.errors.count("warning") == bool(warning)


@pytest.mark.parametrize("text,keys,message", [
    (PLAIN + "1,2\n", {}, "t:5: the row has 2 cells, but the others have 3"),
    (PLAIN + "1,2,3,4\n", {}, "t:5: the row has 4 cells"),
    ("3 4\n" + ROWS.replace(",", " "), {}, "t:1: the row has 2 cells"),
    ("1,x,3\n" + ROWS, {}, "t:1: 'x' in column 1 is no number"),
    ("about 1\t2.5\n3\t4\n", {}, "no number; if this line is the header, set 'header: true'"),
    ("id,c\nA,<0.1\nB,0.5\nC,0.7\n", {"columns": "c"}, "t:2: '<0.1' in column 'c' is no number"),
    ("# time (s) x y\n3 2 1\n", {"columns": "x"}, "there is no column 'x'"),
    (PLAIN + PLAIN, {}, "t:5: 'a' in column 'a' is no number"),
    (PLAIN + "#DIV/0!,1,2\n", {}, "t:5: '#DIV/0!'"),
    (PLAIN + "Total,1,2\n", {"columns": 0}, "t:5: 'Total'"),
    (GERMAN + "1.234,5;1;2\n", {}, "t:5: '1.234,5' in column 'a' is no number; save it without marks"),
    (GERMAN + "1;1.000;2\n", {}, "t:5: here the decimal mark is a point, and on line 2 a comma"),
    (PLAIN + '"1,5",1,2\n', {}, "t:5: '1,5' in column 'a' is no number; a decimal comma"),
    ("Wert\n1,5\n2,25\n", {}, "t:2: this may be two columns, or one with a decimal comma"),
    (PLAIN + '"1,2,3\n', {}, "t:5: a quote is opened and never closed"),
    ("x,name\n1,al\n", {}, "column 'name' holds text, which can be read only alone; set 'columns'"),
    (PLAIN, {"columns": "d"}, "there is no column 'd' among its 3"),
    (PLAIN, {"columns": 3}, "no column '3'"),
    (PLAIN, {"columns": "c..a"}, "run backwards"), (PLAIN, {"columns": ["a", 0]}, "column 'a' twice"),
    ("a,a\n1,2\n", {"columns": "a"}, "both column 0 and column 1"),
    (PLAIN, {"columns": []}, "columns must be"),
    ("a,b\n", {"format": "table", "columns": "a"}, "no rows"), (PLAIN.encode("utf-16"), {}, "UTF-16"),
    ("1 2 3 4\n", {"format": "edges"}, "not 4"), ("1 2.5\n", {"format": "edges"}, "whole number"),
    ("1 al\n2 bo\n", {"format": "edges"}, "column 1 holds text"),
])
def test_unclear_tables_are_refused(job, text, keys, message):
    assert message in job.refusal(job.write("t", text).name, **keys)


@pytest.mark.parametrize("ranks,spans_lines", [(1, False), (3, False), (3, True)])
def test_a_table_too_long_for_the_plan(job, ranks, spans_lines):
    random = np.random.default_rng(4)
    numbers = random.normal(size=(200_000, 2))
    words = random.choice(["oak", 'a "fir"', "elm,\n1,2,x" if spans_lines else "elm, old"],
                          len(numbers))
    text = io.StringIO()
    csv.writer(text).writerows([("x", "y", "tree"), *zip(*numbers.T.tolist(), words)])
    job.write("t.csv", text.getvalue())
    job.write("t.gz", gzip.compress(text.getvalue().encode(), 1))
    out = job.run([step("a", "read", file="t.csv", columns="x..y", save=True),
                   step("b", "read", file="t.gz", columns=1, save=True),
                   step("tree", "read", file="t.csv", columns="tree"),
                   step("oaks", "compute", formula="sum(tree == 'oak')")], ranks=ranks)
    assert np.array_equal(out["a/result"], numbers) and np.array_equal(out["b/result"], numbers[:, 1])
    assert out["oaks"].attrs["value"] == (words == "oak").sum()
    job.call("check", "deck.yaml")
    assert "sized when it is made" in job.log
    job.write("t.csv", text.getvalue() + "1,one,oak\r\n")
    line = text.getvalue().count("\n") + 1
    assert f"t.csv:{line}: 'one'" in job.refusal("t.csv", ranks, columns="x..y")


@EVERYWHERE
def test_a_text_column_gives_codes_that_formulas_compare(job, build, ranks):
    job.write("t.csv", 'n,kind\n1,test\n2,"é, ""x"""\n3,\n4, train\n5,test\n')
    job.write("words.csv", "dog\ncat\ndog\n")
    out = job.run([step("kind", "read", file="t.csv", columns="kind", save=True),
                   step("words", "read", file="words.csv", save=True),
                   step("n", "compute",
                        formula="100 * sum(kind == 'test') + 10 * sum('train' != kind[1:])"
                                " + sum(kind == 'tset')")], build=build, ranks=ranks)
    assert masked(out["kind/result"]).tolist() == [0, 2, None, 1, 0] and out["n"].attrs["value"] == 220
    assert "did you mean 'test'" in job.errors and out["words/result"][()].tolist() == [1, 0, 1]
    with kerndeck.Output(job.output) as stored:
        assert stored.categories("kind") == ["test", "train", 'é, "x"']
    job.output.rename(job.folder / "earlier.h5")
    again = job.run([step("kind", "read", file="earlier.h5", dataset="kind/result"),
                     step("rest", "compute", formula="kind[1:]"),
                     step("n", "compute", formula="sum(kind == 'test') + sum(rest == 'test')")])
    assert again["n"].attrs["value"] == 3


def test_joined_tables_with_other_headers_draw_a_warning(job):
    job.write("1.csv", "a,b\n1,10\n")
    job.write("2.csv", "b,a\n30,3\n")
    got = job.read_all({"by_place": {"file": "?.csv"},
                        "by_name": {"file": "?.csv", "columns": ["b", "a"]}})
    assert got["by_name"][()].tolist() == [[10, 1], [30, 3]] and job.errors.count("by position") == 1
    assert list(got["by_name"].attrs["column_names"]) == ["b", "a"]


@EVERYWHERE
def test_edge_lists(job, build, ranks):
    large = 2**60 + 1
    texts = {"snap": f"# From\tTo\n7\t{large}\n-3\t7\n7\t7\n-3\t7\n",
             "weights": f"from,to,weight\r\n7,{large},0.5\r\n-3,7,4\r\n7,7\r\n-3,7,2\r\n7,7,9\r\n",
             "reals": "7.0e0 9.0e0 0.5\n-3.0e0 7.0e0 4\n7 7\n"}
    out = job.run([step(name, "read", file=job.write(name, text).name, format="edges", save=True)
                   for name, text in texts.items()], build=build, ranks=ranks)
    assert out["snap/ids"][()].tolist() == out["weights/ids"][()].tolist() == [-3, 7, large]
    assert csr(out["snap/result"]).toarray().tolist() == [[0, 1, 0], [0, 1, 1], [0, 0, 0]]
    for name in ("weights", "reals"):
        assert csr(out[name]["result"]).toarray().tolist() == [[0, 4, 0], [0, 1, 0.5], [0, 0, 0]]


@RANKS
def test_the_first_of_repeated_edges_counts_in_a_long_list(job, build, ranks):
    random = np.random.default_rng(5)
    ends = random.integers(300, size=(600_000, 2)) * 1009
    job.write("g", "".join(f"{u} {v} {i} 0\n" for i, (u, v) in enumerate(ends.tolist(), 1)))
    wanted = np.zeros((300, 300))
    pairs, first = np.unique(ends // 1009, axis=0, return_index=True)
    wanted[tuple(pairs.T)] = first + 1
    found = job.read_all({"g": {"file": "g", "format": "edges", "columns": "0..2"}}, ranks=ranks)["g"]
    assert np.array_equal(csr(found).toarray(), wanted)
