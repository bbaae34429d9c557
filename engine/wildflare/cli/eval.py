"""Measure a policy on labelled data: precision, recall, false alarms and latency."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from wildflare.cli._arguments import print_json, workers_of, writable
from wildflare.cli._display import count, note, say, show_table, with_marks
from wildflare.cli._measuring import QUALITY_HEADINGS, add_data, fraction, quality_cells, run_trials
from wildflare.evaluation.marking import Run
from wildflare.evaluation.statistics import milliseconds, percent
from wildflare.evaluation.summary import Figures, Mistake, Summary, summarise
from wildflare.files import replacing

_WORST_ON_TERMINAL = 5
_WORST = 25


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page with curves")
    about = (
        f"how many mistakes of each sort to list (default: {_WORST_ON_TERMINAL}; {_WORST} in HTML and JSON)"
    )
    parser.add_argument("--worst", type=int, metavar="N", help=about)
    parser.add_argument("--min-recall", type=fraction, metavar="RATE", help="fail below this, such as 90%%")
    parser.add_argument("--max-false-alarms", type=fraction, metavar="RATE", help="fail above this")
    add_data(parser)


def run(args: Namespace) -> int:
    report, workers = args.report and writable(args.report, args.data), workers_of(args)
    trials = run_trials(args, workers)
    listed, shown = (_WORST, _WORST_ON_TERMINAL) if args.worst is None else (args.worst, args.worst)
    summary = summarise(workers.guard.policy.name, workers.rules, trials, listed)
    if args.json:
        print_json(summary.to_dict())
    else:
        _show(summary, shown)
    if report:
        from wildflare.evaluation.report import render

        with replacing(report) as draft:
            draft.write_text(render(summary, Path(args.data).name), encoding="utf-8", errors="replace")
        note(f"wrote {report}")
    failures = list(_failures(summary, args))
    for failure in failures:
        note(failure, "bold red")
    return int(bool(failures or summary.left_out))


def _failures(summary: Summary, args: Namespace) -> Iterator[str]:
    """A limit that the data cannot test is not met."""
    assert summary.policy.quality
    _, recall, alarms = (share.value for share in summary.policy.quality)
    if (least := args.min_recall) is not None and (recall is None or recall < least):
        yield f"recall is {_shown(recall)}; it must reach {percent(least)}"
    if (most := args.max_false_alarms) is not None and (alarms is None or alarms > most):
        yield f"false alarms are {_shown(alarms)}; the limit is {percent(most)}"


def _shown(rate: float | None) -> str:
    return "unknown" if rate is None else percent(rate)


def _show(summary: Summary, worst: int) -> None:
    rows = f"{count(summary.harmful, 'row')} to flag and {summary.harmless:,} harmless"
    say(rows, ("; 95% intervals in brackets\n", "dim"))
    rules = [_cells(rule.name, rule) for rule in summary.rules]
    show_table(
        ("rule", *QUALITY_HEADINGS, "median ms", "p95 ms"), *rules, _cells("whole policy", summary.policy)
    )
    for rule in summary.rules:
        if rule.remark:
            say((f"{rule.name}: {rule.remark}", "yellow"))
    _show_mistakes("Worst false alarms", summary.false_alarms[:worst])
    _show_mistakes("Worst misses", summary.misses[:worst])


def _cells(name: str, figures: Figures) -> list[str]:
    times = ["-", "-"]
    if figures.latency:
        median, low, high, p95 = map(milliseconds, figures.latency)
        times = [f"{median} ({low}-{high})", p95]
    return [name, *quality_cells(figures.quality), *times]


def _show_mistakes(title: str, mistakes: list[Mistake]) -> None:
    if mistakes:
        say("\n", (title, "bold"))
    for mistake in mistakes:
        say(f"  {mistake.place}  ", (mistake.cause, "dim"))
        say("    ", *with_marks(Run(run.text.replace("\n", " "), run.marked) for run in mistake.excerpt))
