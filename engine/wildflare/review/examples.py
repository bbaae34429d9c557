"""Runs the tests that live in a policy."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from time import perf_counter
from typing import NamedTuple

from wildflare import Guard, RuleResult, Verdict
from wildflare.errors import InputError
from wildflare.policy.syntax import Example, Expectation
from wildflare.review.files import PolicyFile
from wildflare.review.remarks import Remark


class Mismatch(NamedTuple):
    key: str
    expected: str
    actual: str

    def __str__(self) -> str:
        return f"{self.key}: expected {self.expected}, got {self.actual}"


@dataclass(slots=True)
class Outcome:
    mismatches: list[Mismatch]
    verdict: Verdict | None = None
    rules: list[RuleResult] = field(default_factory=list)
    """Those of the input too, for a test that has both an input and an output."""
    seconds: float = 0.0


def run_example(guard: Guard, example: Example) -> Outcome:
    started = perf_counter()
    try:
        checked = None if example.input is None else guard.check_input(example.input)
        if checked and (example.output is None or checked.blocked):
            verdict = checked
        else:
            verdict = guard.check_output(
                example.output, question=example.question, context=example.context, input=checked
            )
    except InputError as error:
        return Outcome([Mismatch("messages", "OpenAI's chat form", str(error))])
    rules = (checked.rules if checked and checked is not verdict else []) + verdict.rules
    mismatches = list(_mismatches(example.expect, verdict, rules))
    if verdict is checked and example.output is not None:
        mismatches.insert(0, Mismatch("input", "to pass", "block, so the output was never checked"))
    return Outcome(mismatches, verdict, rules, perf_counter() - started)


def untested(file: PolicyFile, outcomes: Iterable[Outcome]) -> Iterator[Remark]:
    """The rules that no test triggers. A test retrieves nothing, so those of grounding are left out."""
    triggered = {rule.id for outcome in outcomes for rule in outcome.rules if rule.status == "flagged"}
    for rule in file.policy.active_rules if file.policy else ():
        if rule.id not in triggered and rule.stage != "grounding":
            message = f"no test triggers '{rule.id}'; add one that expects 'rules: [{rule.id}]'"
            yield Remark(file.place_of(rule.id).problem(message), "untested-rule", "warning")


def _mismatches(expected: Expectation, verdict: Verdict, rules: list[RuleResult]) -> Iterator[Mismatch]:
    # A rule that breaks also blocks, which must not count as the block that a test expects.
    yield from (Mismatch(rule.id, "no error", rule.error) for rule in rules if rule.error)
    if expected.action and expected.action != verdict.action:
        yield Mismatch("action", expected.action, verdict.action)
    flagged = [rule.id for rule in rules if rule.status == "flagged"]
    if expected.rules is not None and (
        set(expected.rules) - set(flagged) or (flagged and not expected.rules)
    ):
        yield Mismatch("rules", _names(expected.rules), _names(flagged))
    for text in _each(expected.contains):
        if text not in verdict.text:
            yield Mismatch("contains", repr(text), repr(verdict.text))
    for text in _each(expected.excludes):
        if text in verdict.text:
            yield Mismatch("excludes", f"no {text!r}", repr(verdict.text))


def _names(rules: list[str]) -> str:
    return ", ".join(rules) or "no rule"


def _each(texts: str | list[str] | None) -> list[str]:
    return [texts] if isinstance(texts, str) else texts or []
