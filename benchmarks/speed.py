"""Measures speed on one core, and writes the tables and plots of docs/performance.md."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from time import monotonic

from race import beside, page, plugins, presets

HERE = Path(__file__).resolve().parent
CORES = os.sched_getaffinity(0) if sys.platform == "linux" else set()


def proxy(options: argparse.Namespace) -> str:
    os.sched_setaffinity(0, CORES)  # The clients need a core of their own.
    command = [sys.executable, HERE / "proxy.py", "--peers", options.peers]
    return subprocess.check_output(command, text=True).strip()


PARTS: dict[str, Callable[[argparse.Namespace], str]] = {
    "peers": lambda options: beside.measure(options.peers, options.share, options.page),
    "proxy": proxy,
    "plugins": lambda options: plugins.through_each_interface(options.only, options.page),
    "repetition": lambda options: plugins.on_repetition(options.only, options.size),
    "growth": lambda _: presets.growth(),
    "ways": lambda _: presets.ways(),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", choices=list(PARTS), help="what to measure (default: all)")
    add("--peers", type=Path, default=HERE.parent / ".tools/peers", help="where to install them")
    add("--print", action="store_true", help="print the tables, and leave the page alone")
    add("--only", nargs="+", default=[], metavar="PLUGIN", help="time only these plugins; implies --print")
    add("--quick", action="store_true", help="give the peers a sixth of the texts; implies --print")
    add("--size", type=int, default=50_000, help="characters of repetition (default: %(default)s)")
    options = parser.parse_args()
    if not CORES:
        parser.error("this needs Linux, to pin processes to a core and read their peak memory")
    options.share = 6 if options.quick else 1
    is_whole = not (options.print or options.only or options.quick)
    options.page = HERE.parent / "docs/performance.md" if is_whole else None
    for part in options.parts or PARTS:
        started = monotonic()
        # Every process inherits this, so no library can take a second core.
        os.sched_setaffinity(0, {max(CORES)})
        figures = f"{PARTS[part](options)}\n\n{page.provenance()}"
        print(figures, end="\n\n", flush=True)
        if options.page:
            page.fill(options.page, part, figures)
        print(f"Measured {part} in {monotonic() - started:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
