"""One line of JSON for each request. It says what was decided, and holds none of the text."""

from __future__ import annotations

import logging
import sys
from datetime import UTC, datetime
from logging.handlers import WatchedFileHandler
from typing import Any

from pydantic_core import to_json

from wildflare import Finding, Verdict
from wildflare.server.call import Call

MAX_FINDINGS = 100


class AuditLog:
    def __init__(self, target: str) -> None:
        """`-` is standard output. A file is appended to, and opened again once it has been rotated."""
        self._handler = (
            logging.StreamHandler(sys.stdout)
            if target == "-"
            else WatchedFileHandler(target, encoding="utf-8")
        )

    def observe(self, call: Call) -> None:
        entry = {
            "time": datetime.now(UTC),
            "id": call.id,
            "key": call.key,
            "policy": call.policy,
            "route": call.route,
            "status": call.status,
            "error": call.error,
            "ms": round(call.seconds * 1000, 3),
            "checks": [_check(stage, verdict) for stage, verdict in call.verdicts],
        }
        self._handler.handle(logging.makeLogRecord({"msg": to_json(entry).decode()}))

    def close(self) -> None:
        self._handler.close()


def _check(stage: str, verdict: Verdict) -> dict[str, Any]:
    """Reasons, evidence and errors are left out, as any of them can quote the text."""
    return {
        "stage": stage,
        "action": verdict.action,
        "rules": {rule.id: rule.status for rule in verdict.rules},
        "findings": [_finding(finding) for finding in verdict.findings[:MAX_FINDINGS]],
    }


def _finding(finding: Finding) -> dict[str, Any]:
    # Past the message's index, a path is made of the client's own keys.
    first = (finding.path or "/").split("/")[1]
    return {
        "rule": finding.rule,
        "label": finding.label,
        "score": finding.score,
        "message": int(first) if first.isascii() and first.isdecimal() and len(first) < 7 else None,
        "start": finding.start,
        "end": finding.end,
    }
