"""Text that reaches the model from outside the conversation, such as a tool's description."""

from __future__ import annotations

from typing import Any

from wildflare.plugin.values import Message
from wildflare.wire.exchange import places

_STRUCTURE = frozenset({"type", "name", "$ref", "$schema"})


class Settings:
    """Is read as one more system message, so that a masked value cannot leave by this way."""

    def __init__(self, values: list[Any]) -> None:
        self._places = list(places([value for value in values if isinstance(value, dict | list)], _STRUCTURE))

    def messages(self) -> list[Message]:
        texts = [container[key] for container, key in self._places]
        return [{"role": "system", "settings": texts}] if texts else []

    def write(self, messages: list[Message]) -> list[Message]:
        """Apply the last message's edits if it is this one's, and give the others."""
        if not self._places:
            return messages
        for (container, key), text in zip(self._places, messages[-1]["settings"], strict=True):
            container[key] = text
        return messages[:-1]
