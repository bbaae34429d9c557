"""Shows the rules, as one chat message, strings that stand anywhere, and puts their edits back."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from typing import Any

from wildflare.pipeline.messages import WITHHELD
from wildflare.plugin.values import Message

type Place = tuple[Any, str | int]
"""Where a value stands: its container, and its key there."""

UNREADABLE_PART = {"type": "unreadable"}
_SCHEMA_STRUCTURE = frozenset({"type", "name", "$ref", "$schema"})


@dataclass(slots=True)
class Projection:
    role: str
    said: list[Place] = field(default_factory=list)
    reasoning: list[Place] = field(default_factory=list)
    others: list[Place] = field(default_factory=list)
    calls: list[tuple[Any, Place]] = field(default_factory=list)
    """Each call's tool, and its arguments."""
    unreadable: bool = False

    def message(self) -> Message:
        content = [{"type": "text", "text": text} for text in _values(self.said)]
        calls = [{"function": {"name": tool, "arguments": call[key]}} for tool, (call, key) in self.calls]
        return {
            "role": self.role,
            "content": [*content, UNREADABLE_PART] if self.unreadable else content,
            "reasoning": _values(self.reasoning),
            "others": _values(self.others),
            "tool_calls": calls,
        }

    def write(self, message: Message) -> None:
        """Put back what has become of `message()`."""
        for (_, (call, key)), checked in zip(self.calls, message["tool_calls"], strict=True):
            call[key] = checked["function"]["arguments"]
        if is_withheld(message):
            for container, key in self.said + self.reasoning + self.others:
                container[key] = WITHHELD
            return
        content = message["content"]
        said = [content] if isinstance(content, str) else [part["text"] for part in content if "text" in part]
        if len(said) > len(self.said):  # Passages have been put before the question.
            said[:2] = ["".join(said[:2])]
        for (container, key), text in [
            *zip(self.said, said, strict=False),
            *zip(self.reasoning + self.others, message["reasoning"] + message["others"], strict=True),
        ]:
            if container[key] != text:
                container[key] = text
                if key == "text":
                    container.pop("logprobs", None)


def settings(values: list[Any]) -> list[Projection]:
    """Text that reaches the model from outside the conversation, such as a tool's description.

    It is read as one more system message, so that a masked value cannot leave by this way.
    """
    found = list(places([value for value in values if isinstance(value, dict | list)], _SCHEMA_STRUCTURE))
    return [Projection("system", others=found)] if found else []


def is_withheld(message: Message) -> bool:
    return message.get("content") == WITHHELD


def places(container: Any, skipped: Set[str]) -> Iterator[Place]:
    """Where each string stands within a dict or a list, but for those directly under a `skipped` key."""
    pending = [container]
    while pending:
        container = pending.pop()
        for key, value in container.items() if isinstance(container, dict) else enumerate(container):
            if isinstance(value, dict | list):
                pending.append(value)
            elif value and isinstance(value, str) and key not in skipped:
                yield container, key


def places_at(container: Any, key: str, skipped: Set[str]) -> list[Place]:
    """Where each string stands within one field."""
    value = container[key]
    if isinstance(value, dict | list):
        return list(places(value, skipped))
    return [(container, key)] if isinstance(value, str) else []


def _values(found: list[Place]) -> list[Any]:
    return [container[key] for container, key in found]
