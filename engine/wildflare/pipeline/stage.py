"""A stage's rules, sorted once into the steps in which they run."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from wildflare.pipeline.passes import Passes
from wildflare.plugin.values import STAGES, Context
from wildflare.policy import Policy, Rule

SHORT_TEXT = 8192
"""Characters that quick rules get through sooner than Python would switch away from their thread."""


@dataclass(frozen=True, slots=True)
class Limits:
    """What the policy refuses before any rule runs."""

    max_characters: int
    unreadable: str


class Stage:
    def __init__(self, rules: Iterable[Rule], limits: Limits) -> None:
        self.rules = list(rules)
        self.limits = limits
        self.passes = Passes()
        active = [rule for rule in self.rules if rule.mode != "disabled"]
        self.editors = [rule for rule in active if rule.edits]
        # A remote one edits in a round of its own, once what the others found is hidden.
        self.edit_rounds = [[rule for rule in self.editors if not rule.plugin.remote]]
        self.edit_rounds += ([rule] for rule in self.editors if rule.plugin.remote)
        # A block that cannot be repaired is the one whose message counts, so those rules go first.
        fixed = {rule_id for rule in active for rule_id in rule.fixes}
        detectors = (rule for rule in active if rule.kind == "detect" and not rule.edits)
        self.detectors = sorted(detectors, key=lambda rule: rule.id in fixed)
        self.retrievers = [rule for rule in active if rule.kind == "retrieve"]
        self.repairers = [rule for rule in active if rule.kind == "repair"]
        self.wrappers = [rule for rule in active if rule.kind == "wrap"]

    def is_quick(self, characters: int) -> bool:
        """Whether checking that much text is too brief to be worth taking off an event loop."""
        return characters <= SHORT_TEXT and all(
            rule.mode == "disabled" or (rule.plugin.quick and rule.timeout is None and rule.loaded)
            for rule in self.rules
        )

    def only(self, rules: Iterable[Rule]) -> Stage:
        return Stage(rules, self.limits)


class Stages:
    def __init__(self, policy: Policy) -> None:
        limits = Limits(policy.max_characters, policy.unreadable)
        self.input, self.grounding, self.output = (
            Stage((rule for rule in policy.rules if rule.stage == name), limits) for name in STAGES
        )
        self.hiding = Stage(self.input.editors, replace(limits, unreadable="allow"))
        """The input rules that mask and redact, for a question that is only background to another call."""


def applies(detector: Rule, context: Context) -> bool:
    """Whether a detector has anything to say about text in this context."""
    return context.source in detector.reads and not lacks_evidence(detector, context)


def lacks_evidence(detector: Rule, context: Context) -> bool:
    needs = detector.plugin.needs_evidence and detector.plugin.skips_without_evidence
    return needs and context.passages is None and not context.background


def size_of(value: object) -> int:
    """The characters in plain data, counted only until they are past `SHORT_TEXT`, as all else is."""
    size, pending = 0, [value]
    while pending and size <= SHORT_TEXT:
        match value := pending.pop():
            case str():
                size += len(value)
            case dict() | list() | tuple() if len(value) <= SHORT_TEXT:
                size += len(value)
                pending += value.values() if isinstance(value, dict) else value
            case None | int() | float():
                pass
            case _:
                return SHORT_TEXT + 1
    return size
