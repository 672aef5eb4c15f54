"""Finds and runs the executable."""

import os
import shutil
import subprocess
from collections.abc import Sequence


class KerndeckError(Exception):
    """A file or a job is not as it should be; the text says how."""


def find_executable() -> str:
    found = shutil.which(os.environ.get("KERNDECK", "kerndeck"))
    if not found:
        raise KerndeckError("this needs the executable: put kerndeck on the PATH, or set KERNDECK")
    return found


def run_deck(deck: str, overrides: Sequence[str] = (), launcher: Sequence[str] = ()) -> None:
    done = subprocess.run([*launcher, find_executable(), "run", deck, *overrides], text=True,
                          errors="replace", capture_output=True, check=False)
    if done.returncode:
        raise KerndeckError(done.stderr.strip())
