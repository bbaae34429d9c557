"""A text with its findings marked, for people. What a rule masks or redacts stays hidden."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from wildflare.policy import Rule
from wildflare.verdict import Verdict, joined_spans

_WITHHELD = "(not shown, as it could not be checked for values to hide)"


class Run(NamedTuple):
    text: str
    marked: bool = False


def marked(
    strings: Mapping[str | None, str], path: str | None, verdict: Verdict, rules: Iterable[Rule], longest: int
) -> list[Run]:
    """One of the strings that were checked, in runs. A run of over `longest` characters loses its middle."""
    hiding = {rule.id for rule in rules if rule.action in ("mask", "redact")}
    statuses = {result.status for result in verdict.rules if result.id in hiding}
    if "error" in statuses or (verdict.blocked and statuses == {"skipped"}):
        return [Run(_WITHHELD)]
    private = [finding for finding in verdict.findings if finding.rule in hiding]
    values = {strings.get(f.path, "")[f.start : f.end] for f in private if f.start is not None}
    hidden = ((start, end) for start, end, _ in joined_spans(f for f in private if f.path == path))
    text = _hidden(strings.get(path, ""), hidden, values - {""})
    runs: list[Run] = []
    at = 0
    for start, end, _ in joined_spans(finding for finding in verdict.findings if finding.path == path):
        runs += (Run(text[at:start]), Run(text[start:end], marked=True))
        at = end
    return [Run(_shortened(run.text, longest), run.marked) for run in (*runs, Run(text[at:])) if run.text]


def _hidden(text: str, spans: Iterable[tuple[int, int]], values: set[str]) -> str:
    """With dots in place of each span, and of its value wherever else that stands. No offset moves."""
    if not values:
        return text
    copies = re.finditer("|".join(map(re.escape, sorted(values, key=len, reverse=True))), text)
    characters = list(text)
    for start, end in (*spans, *(copy.span() for copy in copies)):
        characters[start:end] = "•" * len(text[start:end])
    return "".join(characters)


def _shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest // 2]} … {text[-longest // 2 :]}"
