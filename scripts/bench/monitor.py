"""Counts a job's messages with Open MPI's own monitor, as a check on kerndeck's cost models."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from measure import Split, Step, run_deck


class Traffic(NamedTuple):
    """The most of each that a rank receives."""

    words: int
    messages: int
    collective_messages: int


def monitored(steps: Sequence[Step], ranks: int, folder: Path) -> Traffic:
    """The monitor's E lines are the program's own messages, and its I lines are collectives'."""
    settings = {"pml": "ob1,monitoring", "pml_monitoring_enable": "2",
                "pml_monitoring_enable_output": "3", "pml_monitoring_filename": str(folder / "monitor")}
    options = [word for name, value in settings.items() for word in ("--mca", name, value)]
    run_deck(steps, Split(ranks, 1), folder, options=options).close()
    words: Counter[str] = Counter()
    messages: dict[str, Counter[str]] = {"E": Counter(), "I": Counter()}
    for path in list(folder.glob("monitor.*.prof")):
        for line in path.read_text().splitlines():
            if line.startswith(("E\t", "I\t")):
                kind, _sender, receiver, size, _, count, *_ = line.split()
                messages[kind][receiver] += int(count)
                words[receiver] += int(size) // 8 if kind == "E" else 0
        path.unlink()
    return Traffic(*(max(counts.values()) for counts in (words, messages["E"], messages["I"])))
