"""Chat messages in OpenAI's form: finds every string that a rule should read, and writes edits back."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from wildflare.errors import InputError, did_you_mean
from wildflare.pipeline.piece import Path, pointer
from wildflare.plugin.values import Message

MAX_DEPTH = 32
MAX_SLOTS = 100_000
WITHHELD = "[This content was withheld by a guardrail.]"
ROLES = {
    "user": "user",
    "assistant": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
}
_CALLS = ("tool_calls", "function_call")
_CALL_BODIES = ("function", "custom")
_ARGUMENTS = ("arguments", "input")
_REASONING = ("reasoning", "reasoning_content")
# The keys that give a message its structure. Every other is read, known or not, so that a new field
# cannot carry text past the rules.
_IDENTIFIERS = frozenset({"role", "type", "id", "tool_call_id"})
_CALL_IDENTIFIERS = _IDENTIFIERS | {"name"}


class Slot(NamedTuple):
    """A place in a message."""

    path: Path
    text: str | None
    """None where there is content that no rule can read."""
    kind: str = "text"
    """Or `tool_calls`, or `reasoning`."""
    tool: str | None = None
    """For a call's arguments, the name of its tool."""

    def is_aside(self) -> bool:
        return self.tool is None and self.kind != "reasoning" and not is_content(self.path)


def as_message(value: Any, path: Path = ()) -> Message:
    """A copy of a message, from a mapping or an SDK's object, that is safe to edit."""
    message = copied(value, path)
    where = f"message {pointer(path)}" if path else "the message"
    if not isinstance(message, dict):
        raise InputError(f"{where} must have a role and content, but it is {type(value).__name__}")
    role = message.get("role")
    if not (isinstance(role, str) and role in ROLES):
        raise InputError(f"{where} has no known role; {did_you_mean(str(role), ROLES)}")
    if not isinstance(message.get("content"), str | list | None):
        raise InputError(f"the content of {where} must be text or a list of parts")
    return message


def slots(message: Message) -> Iterator[Slot]:
    for key, value in message.items():
        if key == "content" and isinstance(value, list):
            for index, part in enumerate(value):
                if _text_of_part(part) is None:
                    yield Slot((key, index), None)
                else:
                    yield from strings({k: v for k, v in part.items() if k != "type"}, (key, index))
        elif key == "audio" and value is not None:
            yield Slot((key,), None)
        elif key in _CALLS:
            yield from _calls(value, (key,))
        elif key not in _identifiers(message):
            yield from strings(value, (key,), "reasoning" if key in _REASONING else "text")


def bounded[T](slots: Iterable[T]) -> list[T]:
    """Each string costs time and memory however short it is, so a limit on characters is not enough."""
    if len(listed := list(islice(slots, MAX_SLOTS + 1))) > MAX_SLOTS:
        raise InputError(f"the messages hold over {MAX_SLOTS:,} strings and parts")
    return listed


def is_content(path: Path) -> bool:
    """Whether a path within a message leads to what the message says."""
    return path == ("content",) or (
        len(path) == 3 and path[0] == "content" and path[2] in ("text", "refusal")
    )


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(filter(None, map(_text_of_part, content)))


def put(container: Any, path: Path, text: str) -> None:
    for step in path[:-1]:
        container = container[step]
    is_decoded = path[-1] in _ARGUMENTS and not isinstance(container.get(path[-1]), str | None)
    container[path[-1]] = json.loads(text) if is_decoded else text


def withheld(message: Message) -> Message:
    """A message that says nothing, and keeps what ties tool calls to their results."""
    kept = {key: value for key, value in message.items() if key in _identifiers(message) or key in _CALLS}
    for slot in list(slots(kept)):
        if slot.text != "":
            put(kept, slot.path, "{}")
    return kept | {"content": WITHHELD}


def newest_question(messages: Sequence[Message]) -> int | None:
    """The index of the last user message."""
    return next((i for i in reversed(range(len(messages))) if messages[i]["role"] == "user"), None)


def _text_of_part(part: Any) -> str | None:
    if isinstance(part, dict) and part.get("type") in ("text", "refusal"):
        text = part.get(part["type"])
        return text if isinstance(text, str) else None
    return None


def _identifiers(message: Message) -> frozenset[str]:
    return _CALL_IDENTIFIERS if ROLES[message["role"]] == "tool" else _IDENTIFIERS


def _calls(value: Any, path: Path) -> Iterator[Slot]:
    """Each call has a slot that names its tool, even if it has no arguments, so that none goes unjudged."""
    if isinstance(value, list):
        for index, call in enumerate(value):
            yield from _calls(call, (*path, index))
    elif value:
        nested = [key for key in _CALL_BODIES if isinstance(value, dict) and value.get(key)]
        tools = dict(_named_arguments(value[key], (*path, key)) for key in nested)
        tools = tools or dict([_named_arguments(value, path)])
        for slot in _arguments(value, path):
            yield slot._replace(tool=tools.pop(slot.path, None))
        yield from (Slot(place, "", "tool_calls", tool) for place, tool in tools.items())


def _named_arguments(call: Any, path: Path) -> tuple[Path, str]:
    """Where a call's arguments belong, and its tool. A call of unknown form names none."""
    if not isinstance(call, dict):
        return path, ""
    key = "input" if "input" in call and "arguments" not in call else "arguments"
    name = call.get("name")
    return (*path, key), name if isinstance(name, str) else ""


def _arguments(value: Any, path: Path) -> Iterator[Slot]:
    if not isinstance(value, str | None) and path[-1] in _ARGUMENTS:
        # Some servers decode them. As JSON again, their keys and numbers are read too.
        yield Slot(path, json.dumps(value, ensure_ascii=False, default=str), "tool_calls")
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in _CALL_IDENTIFIERS:
                yield from _arguments(item, (*path, key))
    else:
        yield from strings(value, path, "tool_calls")


def strings(value: Any, path: Path = (), kind: str = "text") -> Iterator[Slot]:
    """Every string within a value."""
    if isinstance(value, str):
        yield Slot(path, value, kind)
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings(item, (*path, key), kind)
    elif not isinstance(value, bool | int | float | None):
        yield Slot(path, None)


def copied(value: Any, path: Path = ()) -> Any:
    """A deep copy in plain dicts and lists."""
    if isinstance(value, str):
        return value
    if len(path) > MAX_DEPTH:
        raise InputError(f"a message is nested over {MAX_DEPTH} deep")
    if hasattr(value, "model_dump"):
        value = value.model_dump(exclude_none=True)
    if isinstance(value, Mapping):
        return {key: copied(item, (*path, key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [copied(item, (*path, index)) for index, item in enumerate(value)]
    return value
