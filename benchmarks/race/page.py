"""Figures as Markdown and plots, and their places in the page."""

from __future__ import annotations

import platform
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def megabytes(size: float) -> str:
    return f"{size:,.0f} MB"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def provenance() -> str:
    cpu = dict(re.findall(r"(?m)^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text()))
    name = cpu.get("model name", platform.machine())
    if "cpu family" in cpu:  # A virtual machine's name leaves out the generation.
        vnni = "with" if "vnni" in cpu["flags"] else "no"
        name += f" (family {cpu['cpu family']}, model {cpu['model']}, {vnni} VNNI)"
    return f"Measured on {date.today()}, on {name}, with Python {platform.python_version()}."


def fill(page: Path, part: str, figures: str) -> None:
    """Replace what stands between a part's two markers."""
    opening, closing = f"<!-- {part} -->", f"<!-- /{part} -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(opening)
    _, found, after = rest.partition(closing)
    if not found:
        sys.exit(f"{page} lacks the markers {opening} and {closing}")
    page.write_text(f"{before}{opening}\n{figures}\n{closing}{after}", encoding="utf-8")


@contextmanager
def plot(file: Path, labels: Sequence[str], scale: str) -> Iterator[Any]:
    """Axes with a row for each label, on a logarithmic scale."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.2 + 0.27 * len(labels)), layout="constrained")
    axes = figure.subplots()
    axes.set(xscale="log", xlabel=scale, ylim=(len(labels) - 0.5, -0.5), axisbelow=True)
    axes.set_yticks(range(len(labels)), [label.replace("`", "") for label in labels])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    yield axes
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(file, dpi=110)
