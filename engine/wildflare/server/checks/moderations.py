"""`POST /v1/moderations`: the input stage, in the form that OpenAI's clients read."""

from __future__ import annotations

from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from wildflare import Verdict
from wildflare.pipeline.input import Question
from wildflare.policy import Policy
from wildflare.server.bodies import json_body
from wildflare.server.call import call_of
from wildflare.server.forms import MAX_TEXTS
from wildflare.server.replies import ApiError, json_response

# The broadest of OpenAI's categories within each label. No label tells the finer ones apart.
_CATEGORIES = {"toxicity": "harassment", "harmful_request": "illicit"}


async def answer(request: Request) -> Response:
    call, body = call_of(request), await json_body(request)
    policy, results = call.guard.policy, []
    for question in _questions(body.get("input")):
        verdict = await call.guard.acheck_input(question)
        call.record("input", verdict)
        results.append(_result(policy, verdict))
    return json_response({"id": f"modr-{call.id}", "model": f"wildflare/{policy.name}", "results": results})


def _questions(given: Any) -> list[Question]:
    """Each text has a result of its own, while parts make one message."""
    if isinstance(given, str):
        return [given]
    if isinstance(given, list) and 0 < len(given) <= MAX_TEXTS:
        if all(isinstance(item, str) for item in given):
            return given
        if all(isinstance(item, dict) for item in given):
            return [[{"role": "user", "content": given}]]
    raise ApiError(400, "invalid_request", f"'input' must be text, or 1 to {MAX_TEXTS:,} texts or parts")


def _result(policy: Policy, verdict: Verdict) -> dict[str, Any]:
    rules = {rule.id: rule for rule in policy.rules}
    scores: dict[str, float] = {}
    for result in verdict.rules:
        rule = rules[result.id]
        if rule.kind == "detect" and rule.enforced and result.status in ("pass", "flagged"):
            for label in rule.plugin.labels:
                if rule.threshold(label) is not None:
                    scores[label] = max(scores.get(label, 0.0), result.scores.get(label, 0.0))
    found = set()
    for finding in verdict.findings:
        if finding.rule not in rules or rules[finding.rule].enforced:
            found.add(finding.label)
            scores.setdefault(finding.label, finding.score)
    for label, category in _CATEGORIES.items():
        if label in scores and category not in scores:
            scores[category] = scores[label]
            found |= {category} if label in found else set()
    return {
        # This form cannot carry an edit, so what would be masked or redacted is flagged.
        "flagged": verdict.blocked or bool(found),
        "categories": {label: label in found for label in scores},
        "category_scores": scores,
        "category_applied_input_types": {
            label: ["image" if label == "unreadable" else "text"] for label in scores
        },
    }
