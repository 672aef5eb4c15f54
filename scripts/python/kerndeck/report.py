"""Turns one or more outputs or partial files into a self-contained HTML page."""

import argparse
import base64
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from html import escape
from pathlib import Path

from .drawing import Runs
from .executable import KerndeckError
from .figures import all_figures
from .output import Array, Output, text_of

MOST_ROWS = 200
PROVENANCE = ["status", "started", "version", "build", "device", "ranks", "threads", "command"]
UNLISTED = ("signature", "error", "save", "first_part", "flops_by_order")
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 64em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse } th, td { text-align: left; vertical-align: top; padding: .2em .7em }
tr { border-bottom: 1px solid #ddd } td:last-child { overflow-wrap: anywhere } img { max-width: 100% }
pre { background: #f5f5f5; padding: 1em; overflow-x: auto }
.failed { background: #fde3e0; padding: .6em }
"""


def table(rows: Iterable[Sequence[object]]) -> str:
    """The first row is the heading."""
    return "<table>" + "".join(
        "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in row) + "</tr>\n"
        for tag, row in ((("td" if i else "th"), row) for i, row in enumerate(rows))) + "</table>"


def listed(facts: Mapping[str, object]) -> str:
    return ", ".join(f"{name}: {value:.4g}" if isinstance(value, float) else f"{name}: {value}"
                     for name, value in facts.items() if name not in UNLISTED)


def summary(runs: Runs) -> Iterator[str]:
    for run, output in runs.items():
        for step in output.steps.values():
            if "error" in step.attributes:
                yield f"<p class=failed>{escape(run)}: {escape(step.attributes['error'])}</p>"
    yield table([["run", *PROVENANCE], *(
        [run, *(output.attributes.get(name, "") for name in PROVENANCE)]
        for run, output in runs.items())])
    if len(runs) > 1:
        names = dict.fromkeys(name for output in runs.values() for name in output.steps)
        yield "<h2>Seconds</h2>" + table([["run", *names], *(
            [run, *(f"{output.steps[name].seconds:.3f}" if name in output.steps else ""
                    for name in names)] for run, output in runs.items())])


def rows_of(columns: Mapping[str, Array]) -> Iterator[list[object]]:
    """A long table gives evenly spaced rows, and its last."""
    count = len(next(iter(columns.values()), ()))
    yield ["pass", *columns]
    for row in sorted({*range(0, count, count // MOST_ROWS + 1), *range(count)[-1:]}):
        yield [row, *(f"{column[row]:.6g}" if column.dtype.kind == "f" else column[row]
                      for column in columns.values())]


def details(runs: Runs) -> Iterator[str]:
    for run, output in runs.items():
        rows = [[step.name, step.op, f"{step.seconds:.3f}", listed(step.parameters),
                 listed(step.attributes)] for step in output.steps.values()]
        yield f"<h2>Steps of {escape(run)}</h2>"
        yield table([["step", "op", "seconds", "given", "found"], *rows])
        for step in output.steps.values():
            if step.op == "loop":
                yield f"<details><summary>The table of {escape(step.name)}</summary>"
                yield table(rows_of(output.table(step.name))) + "</details>"
        deck = escape(output.attributes["deck"])
        yield f"<details><summary>The deck</summary><pre>{deck}</pre></details>"


def pictures(runs: Runs, folder: Path | None) -> Iterator[str]:
    for number, (title, figure) in enumerate(all_figures(runs), 1):
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=110)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            words = "-".join(re.findall(r"\w+", title.lower()))[:100]
            (folder / f"{number:02}-{words}.png").write_bytes(png.getvalue())
        data = base64.b64encode(png.getvalue()).decode()
        yield f'<h2>{escape(title)}</h2><img alt="{escape(title)}" src="data:image/png;base64,{data}">'


def write_report(files: Sequence[Path], page: Path, png_folder: Path | None = None) -> None:
    paths = [file.absolute() for file in files]
    if page.exists() and any(path.exists() and page.samefile(path) for path in paths):
        raise KerndeckError(f"{page}: the page would overwrite an output")
    common = os.path.commonpath([path.parent for path in paths])
    with ExitStack() as stack:
        runs = {text_of(str(path.relative_to(common))): stack.enter_context(Output(path))
                for path in paths}
        title = escape(", ".join(runs))
        body = "\n".join([*summary(runs), *pictures(runs, png_folder), *details(runs)])
    page.write_text(f"<!doctype html>\n<html lang=en><meta charset=utf-8><title>{title}</title>"
                    f"<style>{STYLE}</style>\n<h1>{title}</h1>\n{body}\n</html>\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser("kerndeck-report", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="with several, the runs are compared")
    parser.add_argument("-o", "--output", type=Path, help="the page; by default NAME.html")
    parser.add_argument("--png", type=Path, metavar="FOLDER", help="also save each figure there")
    arguments = parser.parse_args()
    page = arguments.output or arguments.files[0].with_suffix(".html")
    try:
        write_report(arguments.files, page, arguments.png)
    except (KerndeckError, OSError) as error:
        sys.exit(str(error))
    print(f"wrote {text_of(str(page))}")


if __name__ == "__main__":
    main()
