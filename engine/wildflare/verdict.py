"""What a check gives back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from wildflare.plugin.values import Message, Passage

if TYPE_CHECKING:
    from wildflare.pipeline.vault import Vault

type Action = Literal["allow", "modify", "block"]
type Status = Literal["pass", "flagged", "skipped", "error"]

ACTIONS: tuple[Action, ...] = ("allow", "modify", "block")
"""From the weakest to the strongest."""


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that a rule flagged."""

    rule: str
    label: str
    score: float
    start: int | None
    """Counts characters of the text that the caller passed. None in repaired text."""
    end: int | None
    reason: str
    path: str | None = None
    """For messages and passages, a JSON Pointer to the string that the offsets count in."""
    evidence: str | None = None
    """The text of a passage that a claim was held against, redacted as an answer would be."""

    def to_dict(self) -> dict[str, Any]:
        return _without_none(asdict(self), "path", "evidence")


@dataclass(frozen=True, slots=True)
class Repair:
    """A run of sentences that a repairer changed."""

    rule: str
    start: int
    """Counts characters of the text that the caller passed."""
    end: int
    before: str | None
    """None where it could be unfit to show: a rule that does not judge by evidence flagged it."""
    after: str
    """Empty if it was dropped. Here and in `before`, a masked value stays a placeholder."""
    reasons: list[str]
    """Those of the findings on it. Empty if it only had to fit another change."""
    path: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return _without_none(asdict(self), "path")


@dataclass(slots=True)
class RuleResult:
    """How one rule fared."""

    id: str
    status: Status = "skipped"
    score: float | None = None
    """The highest score that it saw, even when it passed."""
    ms: float = 0.0
    error: str | None = None
    """The cause, when the status is `error`."""
    reason: str | None = None
    """Why it was skipped, where the policy does not make that plain."""
    scores: dict[str, float] = field(default_factory=dict, repr=False)
    """A detector's highest score for each label that it reported. `to_dict` leaves it out."""

    def to_dict(self) -> dict[str, Any]:
        shown = {"id": self.id, "status": self.status, "score": self.score, "ms": round(self.ms, 3)}
        return _without_none(shown | {"error": self.error, "reason": self.reason}, "error", "reason")


@dataclass(frozen=True, slots=True)
class Verdict:
    """The outcome of one stage."""

    action: Action
    text: str
    """What to pass on; after a block, the rule's message."""
    findings: list[Finding]
    rules: list[RuleResult]
    messages: list[Message] | None = None
    """What to forward, when messages were checked."""
    vault: Vault | None = field(default=None, repr=False, compare=False)
    """An input's masked values. They appear in no `repr` or `to_dict`."""
    repairs: list[Repair] = field(default_factory=list)
    """What was changed in an answer that is released, and why."""

    @property
    def blocked(self) -> bool:
        return self.action == "block"

    @property
    def failures(self) -> list[str]:
        """A sentence for each rule that failed."""
        return [f"rule '{rule.id}' failed: {rule.error}" for rule in self.rules if rule.error]

    def to_dict(self) -> dict[str, Any]:
        shown = {
            "action": self.action,
            "text": self.text,
            "findings": [finding.to_dict() for finding in self.findings],
            "rules": [rule.to_dict() for rule in self.rules],
            "repairs": [repair.to_dict() for repair in self.repairs] or None,
            "messages": self.messages,
        }
        return _without_none(shown, "repairs", "messages")


@dataclass(frozen=True, slots=True)
class Result:
    """The outcome of the whole pipeline. A stage that was not reached is None."""

    action: Action
    text: str
    input: Verdict
    passages: list[Passage] = field(default_factory=list)
    grounding: Verdict | None = None
    output: Verdict | None = None

    @property
    def blocked(self) -> bool:
        return self.action == "block"

    def to_dict(self) -> dict[str, Any]:
        return {
            "action": self.action,
            "text": self.text,
            "input": self.input.to_dict(),
            "passages": [passage.to_dict() for passage in self.passages],
            "grounding": self.grounding and self.grounding.to_dict(),
            "output": self.output and self.output.to_dict(),
        }


def strongest_action(verdicts: Iterable[Verdict]) -> Action:
    actions = {verdict.action for verdict in verdicts}
    return "block" if "block" in actions else "modify" if "modify" in actions else "allow"


def joined_spans(findings: Iterable[Finding]) -> Iterator[tuple[int, int, list[str]]]:
    """The start, end and labels of each stretch that was flagged, in order. Those that overlap are joined."""
    spans = sorted((f.start, f.end, f.label) for f in findings if f.start is not None and f.end is not None)
    first = last = 0
    labels: dict[str, None] = {}
    for start, end, label in spans:
        if start >= last:
            if last > first:
                yield first, last, [*labels]
            first, labels = start, {}
        last = max(last, end)
        labels[label] = None
    if last > first:
        yield first, last, [*labels]


def _without_none(shown: dict[str, Any], *optional: str) -> dict[str, Any]:
    return {key: value for key, value in shown.items() if value is not None or key not in optional}
