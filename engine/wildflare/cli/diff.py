"""Compare what two policies mean, and call each change stricter, weaker or unknown."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from wildflare import Guard, Verdict
from wildflare.cli._arguments import add_json, add_plugins, add_rows, print_json, ready, rows_of
from wildflare.cli._display import count, say
from wildflare.errors import InputError
from wildflare.plugin.registry import Registry
from wildflare.progress import track
from wildflare.review.diff import Change, diff, verdict_effect
from wildflare.review.differences import Effect

_STYLES = {"stricter": "green", "weaker": "bold red", "unknown": "yellow"}
_FAILING = {None: (), "weaker": ("weaker", "unknown"), "any": tuple(_STYLES)}
_MAX_SHOWN = 20


class RowChange(NamedTuple):
    """It quotes no text, because a CI log is read by more people than the data is."""

    effect: Effect
    place: str
    detail: str
    """The two actions with the rules behind them, or why the row could not be compared."""
    old: str | None = None
    new: str | None = None


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a policy file or a preset")
    parser.add_argument("new", metavar="NEW", help="another")
    about = "exit with 1 on a change that is weaker or unknown, or on any change"
    parser.add_argument("--fail-on", choices=["weaker", "any"], help=about)
    parser.add_argument(
        "--data", metavar="FILE", help="also list the texts in this file whose verdict changes"
    )
    add_plugins(parser)
    add_json(parser)
    add_rows(parser)


def run(args: Namespace) -> int:
    if args.output and not args.data:
        raise InputError("--output checks the texts of a file as answers; add --data")
    registry = Registry(args.plugin)
    old, new = (Guard.load(name, plugins=registry) for name in (args.old, args.new))
    changes = diff(old.policy, new.policy)
    rows, changed_rows = 0, []
    for row in _compare_rows(args, old, new) if args.data else ():
        rows += 1
        changed_rows += [row] if row else []
    effects = {change.effect for change in changes} | {row.effect for row in changed_rows}
    failed = not effects.isdisjoint(_FAILING[args.fail_on])
    if args.json:
        data = {"rows": rows, "verdicts": [row._asdict() for row in changed_rows]} if args.data else {}
        print_json({"failed": failed, "changes": [change._asdict() for change in changes], **data})
    else:
        _show_changes(changes)
        if args.data:
            _show_rows(changed_rows, rows)
    return int(failed)


def _compare_rows(args: Namespace, old: Guard, new: Guard) -> Iterator[RowChange | None]:
    rows = rows_of(args, args.data)
    guards = [ready(guard, "output" if args.output else "input") for guard in (old, new)]
    for row in track(rows, "Comparing"):
        try:
            before, after = (row.check(guard) for guard in guards)
        except InputError as error:
            yield RowChange("unknown", row.place, f"cannot be checked: {error}")
            continue
        if failures := before.failures + after.failures:
            yield RowChange("unknown", row.place, failures[0])
        elif effect := verdict_effect(before, after):
            detail = f"{_described(before)} -> {_described(after)}"
            yield RowChange(effect, row.place, detail, before.action, after.action)
        else:
            yield None


def _described(verdict: Verdict) -> str:
    rules = ", ".join(rule.id for rule in verdict.rules if rule.status == "flagged")
    return verdict.action + (f" ({rules})" if rules else "")


def _show_changes(changes: list[Change]) -> None:
    width = max((len(change.rule or "") for change in changes), default=0)
    for effect, rule, key, detail in changes:
        subject = f"{rule or '':{width}}  " if width else ""
        say((f"{effect:8}", _STYLES[effect]), "  ", (subject, "bold"), f"{key}: " if key else "", detail)
    say(
        (f"{count(len(changes), 'change')}: {_tally(changes)}" if changes else "no change in meaning", "bold")
    )


def _show_rows(changed: list[RowChange], rows: int) -> None:
    say()
    for row in sorted(changed, key=lambda row: row.effect, reverse=True)[:_MAX_SHOWN]:
        say((f"{row.effect:8}", _STYLES[row.effect]), f"  {row.place}: {row.detail}")
    if len(changed) > _MAX_SHOWN:
        say((f"and {len(changed) - _MAX_SHOWN:,} more; --json lists them all", "dim"))
    tally = f": {_tally(changed)}" if changed else ""
    say((f"{len(changed):,} of {count(rows, 'verdict')} changed{tally}", "bold"))


def _tally(changes: list[Change] | list[RowChange]) -> str:
    totals = Counter(change.effect for change in changes)
    return ", ".join(f"{totals[effect]:,} {effect}" for effect in sorted(totals))
