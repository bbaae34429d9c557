"""Check every row of a log or a data set."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from time import perf_counter
from typing import Literal

from wildflare.bulk.results import BAD_ROW, Scanned, Scanner
from wildflare.cli._arguments import add_policy, add_rows, add_workers, rows_of, workers_of, writable
from wildflare.cli._display import STYLES, count, counted, note, say, what_is_read
from wildflare.cluster.scanning import map_on_ray
from wildflare.errors import InputError
from wildflare.files import replacing
from wildflare.verdict import ACTIONS

_FORMATS: dict[str, Literal["jsonl", "csv"]] = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="JSON Lines, a table, or a .txt or .log of lines")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write every verdict to a .csv or .jsonl")
    parser.add_argument(
        "--keep", action="append", default=[], metavar="NAME", help="copy a column there; may be repeated"
    )
    add_workers(parser)
    parser.add_argument(
        "--ray", action="store_true", help="check on the Ray cluster at RAY_ADDRESS, else on a local one"
    )
    add_policy(parser)
    add_rows(parser)


def run(args: Namespace) -> int:
    started, format_ = perf_counter(), _format(args)
    open_rows = partial(rows_of, args, args.file, keep=args.keep)
    workers, rows = workers_of(args), open_rows()
    note(what_is_read(rows))
    scanner = Scanner(format_, rows.kept, [rule.id for rule in workers.rules if rule.kind == "detect"])
    results = map_on_ray(workers, scanner, open_rows) if args.ray else workers.map(scanner, rows)
    first = list(islice(results, 1))  # If a model is missing, earlier results are not overwritten.
    actions, rules, failed = Counter[str](), Counter[str](), 0
    with _writer(args) as write:
        write(scanner.header())
        for result in counted(chain(first, results), rows.estimate):
            write(result.written)
            actions[result.action] += 1
            if result.flagged:
                rules.update(result.flagged)
            if result.error:
                failed += 1
                note(f"{rows.path}, {result.place}: {result.error}", "red")
            elif result.flagged and not format_:
                _show(result)
    tally = ", ".join(f"{actions[name]:,} {name}" for name in (*ACTIONS, BAD_ROW))
    note(f"{count(actions.total(), 'row')} in {perf_counter() - started:.1f} s: {tally}", "bold")
    for rule, flagged in rules.most_common():
        note(f"  {rule} flagged {flagged:,}")
    return int(bool(failed or actions["block"]))


def _format(args: Namespace) -> Literal["jsonl", "csv"] | None:
    if args.save is None:
        return "jsonl" if args.json else None
    if args.json:
        raise InputError("--json prints the verdicts, and --save writes them; choose one")
    if args.save.suffix.lower() not in _FORMATS:
        raise InputError("--save writes a .csv or a .jsonl file; end its name in one of those")
    return _FORMATS[writable(args.save, args.file).suffix.lower()]


@contextmanager
def _writer(args: Namespace) -> Iterator[Callable[[str], object]]:
    if args.save is None:
        yield lambda text: sys.stdout.write(text)  # A progress bar may replace the stream.
        return
    with (
        replacing(args.save) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file.write


def _show(result: Scanned) -> None:
    found = f"  {', '.join(result.flagged)}  "
    say(f"{result.place}  ", (result.action, STYLES[result.action]), found, (", ".join(result.labels), "dim"))
