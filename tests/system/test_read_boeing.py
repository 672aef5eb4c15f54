"""Harwell-Boeing and Rutherford-Boeing files."""

import gzip

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from driver import csr, step

LOWER = np.array([[25.0, 0, 0], [0, 0, 0], [-1.5, 300, 7]])
INDICES = "1345\n1333\n"


def boeing(body, kind="RUA", formats="(4I1)(4I1)(4E9.2)", title="A title", right_sides=0):
    return (f"{title}\n{3:14}{1:14}{1:14}{1:14}{right_sides:14}\n{kind:14}{3:14}{3:14}{4:14}{0:14}\n"
            f"{formats}\n{body}")


VALUES = " 2.50E+01-1.50E+00 3.00E+02 7.00E+00\n"
FORMS = {
    "touching": (boeing(INDICES + VALUES), LOWER),
    "symmetric": (boeing(INDICES + VALUES, "rsa", title=""), LOWER + np.tril(LOWER, -1).T),
    "skew": (boeing(INDICES + "0 -1.5 300. 0\n", "RZA"), np.tril(LOWER, -1) - np.tril(LOWER, -1).T),
    "pattern": (boeing(INDICES, "PUA", "(4I1)   (4I1)"), LOWER != 0),
    "integer": (boeing(INDICES + " 25 -1300  7\n", "IRA", "(4I1)(4I1)(4I3)"), np.trunc(LOWER)),
    "exponents": (boeing(INDICES + "2.50D 01-.15+001\n 3.0d+02 7.00Q00\n", formats="(4I1)(4I1)(2D8.2)"),
                  LOWER),
    "scale": (boeing(INDICES + " 250.0 -1500 3.E+2  70.0\n", formats="(4i1) (4i1) (1P, 4(1X,F5.2))"),
              LOWER),
    "short lines": (boeing("  1  3\n\n  4  5\n  1  3  3   \n  3\n" + VALUES,
                           formats="(26I3)(26I3)(1P4ES9.2E2)"), LOWER),
    "right sides": (boeing("F      1      0\n" + INDICES + VALUES * 2, right_sides=1), LOWER),
    "own columns": (boeing(INDICES + "25.0000000 -1.50000000\n300 7\n", formats="(4I1)(4I1)(2F6.2)"),
                    LOWER),
    "windows": ("\ufeff" + boeing(INDICES + VALUES).replace("\n", "\r\n").rstrip(), LOWER),
    "gzipped": (gzip.compress(boeing(INDICES + VALUES).encode()), LOWER),
}


@pytest.mark.parametrize("ranks", [1, 4])
def test_forms(job, ranks):
    files = [job.write(f"{name}.rb", form[0]).name for name, form in FORMS.items()]
    wide = sp.random(40, 130, 0.1, "csc", random_state=0, data_rvs=lambda n: np.arange(n) / 7 - 30)
    square = sp.vstack([wide, sp.csc_matrix((90, 130))], "csc")
    scipy.io.hb_write(str(job.folder / "scipy.rua"), square)
    files.append("scipy.rua")
    steps = [step(f"a{i}", "read", file=file, save=True) for i, file in enumerate(files)]
    out = job.run(steps, ranks=ranks)
    for i, want in enumerate([*(form[1] for form in FORMS.values()), square.toarray()]):
        assert np.array_equal(csr(out[f"a{i}/result"]).toarray(), want), i


@pytest.mark.parametrize("contents,message", [
    (boeing(INDICES, "CUA"), "a.rb:3: complex"),
    (boeing(INDICES, "RSE"), "a.rb:3: elemental"),
    (boeing(INDICES + VALUES, formats="(4I1)(4A1)(4E9.2)"), "a.rb:4: the format of the row indices"),
    (boeing("0234\n1333\n" + VALUES), "a.rb:5: column pointer 1 is 0"),
    (boeing("1435\n1333\n" + VALUES), "a.rb:5: column pointer 3 is 3"),
    (boeing("1344\n1333\n" + VALUES), "a.rb:5: column pointer 4 is 4"),
    (boeing("1345\n1343\n" + VALUES), "a.rb:6: the row is 4"),
    (boeing(INDICES + VALUES.replace("3.00", "3,00")), "a.rb:7: '3,00E+02' cannot be read"),
    (boeing(INDICES + " " * 9 + VALUES[9:].replace("-", " ")), "a.rb:7: '' cannot be read"),
    (boeing(INDICES + VALUES[:18]), "a.rb:7: the file ends within the values"),
    (boeing("1345\n1331\n" + VALUES, "RSA"), "together with its mirror"),
])
def test_broken_file_is_refused(job, contents, message):
    job.write("a.rb", contents)
    job.run([step("a", "read", file="a.rb")], code=2)
    assert message in job.errors
