"""LiteLLM's generic guardrail endpoint.

LiteLLM applies edits to a request's texts. It drops edits to a streamed response, and its call does not say
whether a response is streamed, so there `modify` blocks.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, Literal

from starlette.requests import Request
from starlette.responses import Response

from wildflare import Verdict
from wildflare.pipeline import messages as chat
from wildflare.pipeline.check import REFUSAL
from wildflare.pipeline.piece import pointer
from wildflare.plugin.values import Message
from wildflare.server.bodies import json_body
from wildflare.server.call import Call, call_of
from wildflare.server.forms import MAX_TEXTS, OpenForm
from wildflare.server.replies import ApiError, json_response


class Asked(OpenForm):
    input_type: Literal["request", "response"]
    texts: list[str] | None = None
    structured_messages: list[dict[str, Any]] | None = None
    """The conversation that `texts`, `images` and `tool_calls` were taken from, where there is one."""
    images: list[str] | None = None
    tool_calls: list[dict[str, Any]] | None = None


class _BlockedError(Exception):
    """Its message is for LiteLLM's caller."""


async def answer(request: Request) -> Response:
    call, asked = call_of(request), Asked.of(await json_body(request))
    try:
        texts = await (_request if asked.input_type == "request" else _response)(call, asked)
    except _BlockedError as block:
        return json_response({"action": "BLOCKED", "blocked_reason": str(block)})
    if texts == (asked.texts or []):
        return json_response({"action": "NONE"})
    return json_response({"action": "GUARDRAIL_INTERVENED", "texts": texts})


async def _request(call: Call, asked: Asked) -> list[str]:
    """The texts to send on. They have no roles, so each is matched with its place in the conversation."""
    texts = asked.texts or []
    messages = asked.structured_messages or [*_attachments(asked, "user")]
    becomes: dict[str, deque[str]] = defaultdict(deque)
    if messages:
        for old, new in _text_edits(messages, await _check(call, "input", messages)):
            becomes[old].append(new)
    placed = [becomes[text].popleft() if becomes[text] else None for text in texts]
    if any(new != old for old, unplaced in becomes.items() for new in unplaced):
        raise _BlockedError(REFUSAL)
    _check_count(placed.count(None))
    return [
        (await _check(call, "input", text)).text if new is None else new
        for text, new in zip(texts, placed, strict=True)
    ]


async def _response(call: Call, asked: Asked) -> list[str]:
    texts = asked.texts or []
    _check_count(len(texts))
    for part in [*texts, *_attachments(asked, "assistant")]:
        if (await _check(call, "output", part)).action == "modify":
            raise _BlockedError(REFUSAL)
    return texts


async def _check(call: Call, stage: Literal["input", "output"], what: Any) -> Verdict:
    verdict = await (call.guard.acheck_input(what) if stage == "input" else call.guard.acheck_output(what))
    call.record(stage, verdict)
    if verdict.blocked:
        raise _BlockedError(verdict.text)
    return verdict


def _attachments(asked: Asked, role: str) -> Iterator[Message]:
    if asked.images:
        yield {"role": role, "content": [{"type": "image_url"} for _ in asked.images]}
    if asked.tool_calls:
        yield {"role": "assistant", "tool_calls": asked.tool_calls}


def _text_edits(messages: list[Message], verdict: Verdict) -> Iterator[tuple[str, str]]:
    """What each text becomes. A change to anything else blocks, since `texts` cannot carry it."""
    flagged = {finding.path for finding in verdict.findings}
    failed = any(rule.status == "error" for rule in verdict.rules)
    for index, (before, after) in enumerate(zip(messages, verdict.messages or [], strict=True)):
        is_withheld = after.get("content") == chat.WITHHELD != before.get("content")
        edited = {slot.path: slot.text for slot in chat.slots(after)}
        for slot in chat.slots(before):
            if slot.text is not None and chat.is_content(slot.path):
                yield slot.text, chat.WITHHELD if is_withheld else edited[slot.path] or ""
            elif slot.path not in edited or edited[slot.path] != slot.text:
                # The rest of a withheld message, such as its name, may stay if it passed.
                is_innocent = is_withheld and not failed and pointer((index, *slot.path)) not in flagged
                if not is_innocent:
                    raise _BlockedError(REFUSAL)


def _check_count(texts: int) -> None:
    if texts > MAX_TEXTS:
        raise ApiError(400, "invalid_request", f"send at most {MAX_TEXTS:,} separate texts")
