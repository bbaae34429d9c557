"""A verdict, in the form that the page draws. Texts are cut here, as JavaScript counts offsets otherwise."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from wildflare import Finding, Passage, RuleResult, Verdict
from wildflare.policy import Policy, Rule
from wildflare.verdict import joined_spans

_MOST_FINDINGS = 50
# Comparing takes quadratic time at worst.
_MOST_WORDS_TO_COMPARE = 2000
_WORD = re.compile(r"<[A-Z_]+\d+>|\[REDACTED\]|\w+(?:[-.,'@:/]{1,3}\w+)*|\W")


def stage_view(
    policy: Policy, verdict: Verdict, text: str | None, passages: Sequence[Passage] | None
) -> dict[str, Any]:
    rules = {rule.id: rule for rule in policy.rules}
    shown = {
        "action": verdict.action,
        "ms": sum(result.ms for result in verdict.rules),
        "rules": [_rule_view(rules[result.id], result) for result in verdict.rules],
        "findings": [finding.to_dict() for finding in verdict.findings[:_MOST_FINDINGS]],
        "more_findings": len(verdict.findings[_MOST_FINDINGS:]),
        "passages": None if passages is None else [passage.to_dict() for passage in passages],
    }
    if text is not None:
        shown["runs"] = [*_runs(text, verdict.findings)]
        shown["diff"] = [*_diff(text, verdict.text)] if verdict.action == "modify" else None
    return shown


def _rule_view(rule: Rule, result: RuleResult) -> dict[str, Any]:
    scores = []
    if result.score is not None and rule.kind == "retrieve":
        scores = [{"label": "best passage", "score": result.score, "threshold": rule.threshold()}]
    elif result.score is not None:
        scores = [
            {"label": label, "score": result.scores[label], "threshold": rule.threshold(label)}
            for label in rule.plugin.labels
            if label in result.scores
        ]
    does = {"kind": rule.kind, "plugin": rule.plugin.name, "action": rule.action, "mode": rule.mode}
    return result.to_dict() | does | {"scores": scores}


def _runs(text: str, findings: Sequence[Finding]) -> Iterator[dict[str, Any]]:
    """The whole text in order, each run with its labels."""
    at = 0
    for start, end, labels in joined_spans(findings):
        if start > at:
            yield {"text": text[at:start], "labels": []}
        yield {"text": text[start:end], "labels": labels}
        at = end
    if at < len(text):
        yield {"text": text[at:], "labels": []}


def _diff(before: str, after: str) -> Iterator[dict[str, str]]:
    old, new = _WORD.findall(before), _WORD.findall(after)
    if max(len(old), len(new)) > _MOST_WORDS_TO_COMPARE:
        old, new = (_in_pieces(text) for text in (before, after))
    # Spaces alone must not count as common ground, or two sentences would be shown shuffled together.
    for change, i, j, k, m in SequenceMatcher(str.isspace, old, new, autojunk=len(new) > 500).get_opcodes():
        if change == "equal":
            yield {"same": "".join(old[i:j])}
        else:
            yield {"old": "".join(old[i:j]), "new": "".join(new[k:m])}


def _in_pieces(text: str) -> list[str]:
    """Sentences, unless there are too many of those as well."""
    sentences = re.split(r"(?<=[.!?\n])", text)
    return sentences if len(sentences) <= _MOST_WORDS_TO_COMPARE else [text]
