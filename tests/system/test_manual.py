"""Runs the manual's decks and commands as they are printed."""

import os
import re
import shlex
import subprocess
import sys

from driver import ROOT, step


def follow(job, page):
    """Returns how many commands it has run. A deck's name is in the sentence before it."""
    (job.folder / "inputs").symlink_to(ROOT / "inputs")
    count = 0
    for prose, language, block in re.findall(r"(.*?)```(\w+)\n(.*?)```", page.read_text(), re.S):
        if language == "yaml":
            job.write(re.findall(r"as `(\w+\.yaml)`", prose)[-1], block)
        if language == "python":
            exec(block, {})
        for line in block.splitlines() * (language == "sh"):
            program, *words = shlex.split(line, comments=True)
            if program.endswith("report"):
                subprocess.run([ROOT / "scripts/report", *words], check=True,
                               env=os.environ | {"PYTHON": sys.executable})
            else:
                job.call(*words, code=int((re.findall(r"exits with (\d+)", line) or [0])[0]))
            count += 1
    return count


def test_the_readmes_deck_runs_as_printed(job, executable):
    assert follow(job, ROOT / "README.md") == 3 and (job.folder / "outputs/mine.html").exists()


def test_the_tutorial_runs_as_printed(job, executable):
    assert follow(job, ROOT / "inputs/TUTORIAL.md") == 10
    assert "stretch.value" in (job.folder / "outputs/bedded.html").read_text()


def test_the_reference_is_that_of_the_tables(executable):
    printed = subprocess.run([ROOT / "scripts/reference"], capture_output=True, text=True, check=True)
    assert printed.stdout == (ROOT / "app/KEYS.md").read_text(), "run scripts/reference >app/KEYS.md"


def test_the_readme_lists_every_operation():
    operations = re.findall(r"^## (\w+)", (ROOT / "app/KEYS.md").read_text(), re.M)
    assert len(operations) > 30 and not [op for op in operations
                                         if f"`{op}`" not in (ROOT / "README.md").read_text()]


def test_a_quiet_run_tells_only_of_trouble(job):
    inner = [step("a", "compute", formula="1")]
    job.run([step("l", "loop", times=2, steps=inner), step("b", "compute", formula="2")], "--quiet")
    assert not job.log and not job.errors
    job.run([step("b", "compute", formula="2", expect="value < 1")], "--quiet", code=1)
    assert not job.log and "expected value < 1" in job.errors
