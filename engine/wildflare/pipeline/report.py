"""Runs rules for one request, and records how each fared: its time, status, findings and errors."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping
from time import perf_counter
from typing import Any

from wildflare.errors import WildflareError
from wildflare.pipeline.calls import ContractError
from wildflare.pipeline.piece import Flag, Piece, pointer
from wildflare.pipeline.threads import OverdueError, within
from wildflare.policy.rule import Rule
from wildflare.verdict import Finding, Repair, RuleResult

_log = logging.getLogger("wildflare")


class Report:
    __slots__ = ("_unloaded", "findings", "repairs", "results")

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.results = {rule: RuleResult(rule.id) for rule in rules}
        self.findings: list[Finding] = []
        self.repairs: list[Repair] = []
        self._unloaded: tuple[Rule, ...] = ()

    def attempt[T](self, rule: Rule, call: Callable[..., T], *args: Any) -> T | None:
        """The result of `call(rule, *args)`, or None if it fails or runs out of the rule's time."""
        result = self.results[rule]
        if rule in self._unloaded:
            return None
        try:
            rule.load()
        except Exception as error:
            self._unloaded += (rule,)
            _fail(result, _cause(error))
            return None
        started = perf_counter()
        try:
            if rule.timeout is None:
                value = call(rule, *args)
            else:
                value = within(rule.timeout - result.ms / 1000, rule.overdue, lambda: call(rule, *args))
        except OverdueError as error:
            _fail(result, str(error) or f"timed out after {rule.timeout:g} seconds")
            return None
        except BaseException as error:
            # Each library in Rust has its own class for a panic, and none is an Exception.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            # A rule that masks or redacts has seen the values, and its error might quote one.
            may_quote = rule.edits and not isinstance(error, ContractError)
            _fail(result, type(error).__name__ if may_quote else _cause(error))
            return None
        finally:
            result.ms += (perf_counter() - started) * 1000
        self.ran(rule)
        return value

    def ran(self, rule: Rule) -> None:
        if (result := self.results[rule]).status == "skipped":
            result.status = "pass"

    def skipped(self, rule: Rule, reason: str) -> None:
        self.results[rule].reason = reason

    def score(self, rule: Rule, score: float) -> None:
        result = self.results[rule]
        if result.score is None or score > result.score:
            result.score = score

    def scores(self, rule: Rule, by_label: Mapping[str, float]) -> None:
        highest = self.results[rule].scores
        for label, score in by_label.items():
            highest[label] = max(score, highest.get(label, 0.0))
        self.score(rule, max(by_label.values()) if by_label else 0.0)

    def flagged(self, rule: Rule) -> None:
        if self.results[rule].status != "error":
            self.results[rule].status = "flagged"

    def found(self, flag: Flag, piece: Piece) -> None:
        rule, match = flag.rule, flag.match
        self.flagged(rule)
        self.scores(rule, {match.label: float(match.score)})
        start, end = (None, None) if piece.rewritten else piece.traced.source(flag.start, flag.end)
        reason = str(match.reason)
        if rule.edits and (value := piece.value(flag.start, flag.end)):
            reason = reason.replace(value, "…")
        path, evidence = pointer(piece.path), match.evidence or None
        self.findings.append(
            Finding(rule.id, match.label, float(match.score), start, end, reason, path, evidence)
        )


def _cause(error: BaseException) -> str:
    return str(error) if isinstance(error, WildflareError) else f"{type(error).__name__}: {error}"


def _fail(result: RuleResult, cause: str) -> None:
    if result.status != "error":
        result.status, result.error = "error", cause
        _log.warning("rule '%s' failed: %s", result.id, cause)
