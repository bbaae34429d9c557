"""A chat reply's choices: their fields, how one is judged, and how one's deltas add up."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import Any

from wildflare.pipeline.messages import MAX_DEPTH
from wildflare.plugin.values import Message
from wildflare.verdict import Action
from wildflare.wire.exchange import Exchange, checked
from wildflare.wire.shapes import Json, ReplyError

FILTERED = "content_filter"
ECHOES = ("logprobs", "token_ids")
"""A choice's fields that spell out its text again."""
CHOICE_FIELDS = frozenset({"index", "finish_reason", *ECHOES})
COMPLETION_FIELDS = frozenset(
    {"id", "object", "created", "model", "choices", "usage"}
    | {"system_fingerprint", "service_tier", "obfuscation", "moderation"}
)
# Some servers repeat these on every piece.
_WHOLE = frozenset({"id", "type", "role", "format"})


def judge(exchange: Exchange, message: Message) -> tuple[Action, Message]:
    """What is done about a choice's message, and what the client gets."""
    message = message | {"role": "assistant"}
    audio = message.get("audio")
    spoken = audio.get("transcript") if isinstance(audio, dict) else None
    verdict = exchange.check(message | {"transcript": spoken} if spoken else message)
    result = checked(verdict)
    if spoken and verdict.action == "modify":
        del result["audio"]
        transcript = result.pop("transcript")
        if not message.get("content"):
            result["content"] = "\n\n".join(filter(None, [str(transcript), result.get("content")]))
    return verdict.action, result


def joined(pieces: Iterable[Any], key: str = "", depth: int = 0) -> Any:
    """The value that a field's pieces add up to."""
    if depth > MAX_DEPTH:
        raise ReplyError(f"a delta is nested over {MAX_DEPTH} deep")
    pieces = [piece for piece in pieces if piece is not None]
    kinds = set(map(type, pieces))
    if kinds == {str}:
        repeated = key in _WHOLE or (key == "name" and len(set(filter(None, pieces))) == 1)
        return next(filter(None, pieces), "") if repeated else "".join(pieces)
    if kinds == {dict}:
        fields: dict[str, list[Any]] = {}
        for name, value in chain.from_iterable(piece.items() for piece in pieces):
            fields.setdefault(name, []).append(value)
        return {name: joined(values, name, depth + 1) for name, values in fields.items()}
    if kinds == {list}:
        groups = _grouped(chain.from_iterable(pieces), are_calls=key == "tool_calls")
        return [joined(group, depth=depth + 1) if group[1:] else group[0] for group in groups]
    return pieces[-1] if pieces else None


def _grouped(entries: Iterable[Any], *, are_calls: bool) -> list[list[Any]]:
    """Entries with one `index` are pieces of one thing. Some servers tell calls apart by `id` alone."""
    groups: list[list[Any]] = []
    latest: dict[str, list[Json]] = {}
    for entry in entries:
        if not (isinstance(entry, dict) and (are_calls or "index" in entry)):
            groups.append([entry])
            continue
        group = latest.get(index := repr(entry.get("index")))
        if group is None or any(_differ(group[0].get(key), entry.get(key)) for key in ("id", "type")):
            groups.append(group := [])
            latest[index] = group
        group.append(entry)
    return groups


def _differ(first: Any, second: Any) -> bool:
    return bool(first and second and first != second)
