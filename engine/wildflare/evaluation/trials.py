"""Runs a policy on one labelled row, and keeps what the measures need."""

from __future__ import annotations

import math
from collections.abc import Mapping
from time import perf_counter
from typing import NamedTuple
from zlib import crc32

from wildflare.bulk.rows import Row
from wildflare.errors import InputError
from wildflare.evaluation.marking import Run, marked
from wildflare.guard import Guard
from wildflare.pipeline import messages as chat
from wildflare.pipeline.piece import pointer
from wildflare.policy import Rule
from wildflare.verdict import RuleResult, Verdict

_SURE = 1e-9
_RUN_CHARACTERS = 240
_RUNS = 5


class Trial(NamedTuple):
    place: str
    problem: str = ""
    """Why it counts in no figure."""
    expected: frozenset[str] = frozenset()
    """The rules that should flag it."""
    results: Mapping[str, RuleResult] = {}
    caught: bool = False
    """Whether it was blocked, or an enforced detector flagged it."""
    ms: float = 0.0
    excerpt: tuple[Run, ...] = ()
    """Kept only if something was wrong."""
    digest: int = 0
    """Of the text, so that its copies can be kept together."""

    def flagged(self, rule: Rule) -> bool:
        return self.results[rule.id].status == "flagged"

    def concerns(self, *rules: Rule) -> bool:
        """A row that only other rules should flag is neither a miss nor a false alarm for these."""
        return not self.expected or any(rule.id in self.expected for rule in rules)

    def margins(self, rule: Rule) -> dict[str, float]:
        """How far each label's score is over its threshold, in log-odds. From 0 up, the rule flags it."""
        scores = self.results[rule.id].scores.items()
        return {label: log_odds(at) - log_odds(rule.threshold(label) or 0) for label, at in scores if at > 0}

    def margin(self, *rules: Rule) -> float:
        return max((margin for rule in rules for margin in self.margins(rule).values()), default=-math.inf)


def try_row(guard: Guard, row: Row) -> Trial:
    started = perf_counter()
    try:
        verdict = row.check(guard)
    except InputError as error:
        return Trial(row.place, str(error))
    ms = (perf_counter() - started) * 1000
    if problem := "; ".join(verdict.failures):
        return Trial(row.place, problem)
    flagged = {result.id for result in verdict.rules if result.status == "flagged"}
    detectors = [rule for rule in guard.policy.rules if rule.kind == "detect" and rule.id in flagged]
    caught = verdict.blocked or any(rule.enforced for rule in detectors)
    is_wrong = not any(rule.id in row.label for rule in detectors) if row.label else caught or bool(detectors)
    excerpt = _excerpt(guard, row, verdict) if is_wrong else ()
    digest = crc32(str(row.text).encode(errors="replace"))
    return Trial(row.place, "", row.label, {r.id: r for r in verdict.rules}, caught, ms, excerpt, digest)


def log_odds(score: float) -> float:
    score = min(max(score, _SURE), 1 - _SURE)
    return math.log(score / (1 - score))


def _excerpt(guard: Guard, row: Row, verdict: Verdict) -> tuple[Run, ...]:
    strings = {pointer(slot.path): slot.text or "" for slot in chat.strings(row.text)}
    runs = marked(strings, _telling_path(row, verdict, strings), verdict, guard.policy.rules, _RUN_CHARACTERS)
    return (*runs[:_RUNS], Run(" …")) if runs[_RUNS:] else tuple(runs)


def _telling_path(row: Row, verdict: Verdict, strings: Mapping[str | None, str]) -> str | None:
    """Among messages, that of a string which was flagged, or else of the newest question."""
    newest = chat.newest_question(row.text) if isinstance(row.text, list) else None
    start = "" if newest is None else f"/{newest}"
    paths = (*(finding.path for finding in verdict.findings), f"{start}/content", f"{start}/content/0/text")
    return next((path for path in paths if path in strings), None)
