"""Checks a row, and writes its verdict as JSON Lines or CSV."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from io import StringIO
from typing import Any, Literal, NamedTuple

from wildflare.bulk.rows import Row
from wildflare.errors import InputError
from wildflare.guard import Guard
from wildflare.verdict import Verdict

BAD_ROW = "error"
"""The action of a row that could not be checked."""

_OWN_COLUMNS = ("action", "rules", "labels", "text", "error")
# A spreadsheet would run such a cell as a formula.
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@－＝＋＠]")


class Scanned(NamedTuple):
    place: str
    action: str
    flagged: list[str]
    """The ids of the rules that flagged it."""
    labels: list[str]
    error: str
    """What was wrong with the row, or with a rule."""
    written: str = ""


@dataclass(frozen=True, slots=True)
class Scanner:
    """Checks a row, and writes it in a format."""

    format: Literal["jsonl", "csv"] | None
    kept: Sequence[str]
    scored: Sequence[str]
    """The rules whose scores a table shows."""

    def header(self) -> str:
        if self.format != "csv":
            return ""
        own = [*_OWN_COLUMNS, *(f"{rule} score" for rule in self.scored)]
        kept = (f"original {name}" if name in ("line", *own) else name for name in self.kept)
        return "\N{BYTE ORDER MARK}" + _csv_line(["line", *kept, *own])  # Excel needs it to read UTF-8.

    def __call__(self, guard: Guard, row: Row) -> Scanned:
        try:
            verdict = row.check(guard)
        except InputError as error:
            return self._finished(row, None, Scanned(row.place, BAD_ROW, [], [], str(error)))
        flagged = list({finding.rule: None for finding in verdict.findings})
        labels = list({finding.label: None for finding in verdict.findings})
        scanned = Scanned(row.place, verdict.action, flagged, labels, "; ".join(verdict.failures))
        return self._finished(row, verdict, scanned)

    def _finished(self, row: Row, verdict: Verdict | None, scanned: Scanned) -> Scanned:
        return scanned._replace(written=self._written(row, verdict, scanned)) if self.format else scanned

    def _written(self, row: Row, verdict: Verdict | None, scanned: Scanned) -> str:
        line = row.place if row.place.startswith("sheet") else row.line
        if self.format == "jsonl":
            outcome = verdict.to_dict() if verdict else {"action": BAD_ROW, "error": scanned.error}
            return json.dumps({"line": line} | ({"fields": row.kept} if row.kept else {}) | outcome) + "\n"
        scores = {rule.id: rule.score for rule in verdict.rules} if verdict else {}
        found = (", ".join(scanned.flagged), ", ".join(scanned.labels))
        own = (scanned.action, *found, verdict and verdict.text, scanned.error)
        return _csv_line([line, *row.kept.values(), *own, *map(scores.get, self.scored)])


def _csv_line(values: Iterable[Any]) -> str:
    line = StringIO()
    csv.writer(line, quoting=csv.QUOTE_STRINGS).writerow(map(_cell, values))
    return line.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
