"""A Responses request's items as chat messages, and the way back for their edits."""

from __future__ import annotations

from typing import Any

from wildflare.errors import InputError, did_you_mean
from wildflare.pipeline.messages import ROLES, WITHHELD
from wildflare.plugin.values import Message
from wildflare.wire import items
from wildflare.wire.exchange import Json, Place, places

_WITHIN_PARTS = frozenset({"type", "id", "file_id", "container_id"})
_UNREADABLE = {"type": "unreadable"}


class Reading:
    """One item, and the message as which the rules read it."""

    def __init__(self, item: Json) -> None:
        self._item = item
        self._kind = items.kind_of(item)
        self._role = _role(item, self._kind)
        self._body = self._body_key()
        self._said: list[Place] = []
        self._unreadable = False
        arguments = items.ARGUMENTS.get(self._kind)
        self._arguments = arguments if isinstance(item.get(arguments or ""), str) else None
        self._others: list[Place] = []
        for key in item:
            if key == self._body:
                self._read_body(key)
            elif key not in items.STRUCTURE and key not in (self._arguments, items.picture_key(item)):
                # All that a hosted tool brings back is its result.
                is_result = self._role == "tool" and not self._body
                (self._said if is_result else self._others).extend(_places_at(item, key))

    def message(self) -> Message:
        content = [{"type": "text", "text": container[key]} for container, key in self._said]
        message = {"role": self._role, "content": [*content, _UNREADABLE] if self._unreadable else content}
        if self._others:
            texts = [container[key] for container, key in self._others]
            message |= {self._others_key: texts}
        if self._arguments:
            function = {"name": self._item.get("name"), "arguments": self._item[self._arguments]}
            message |= {"tool_calls": [{"function": function}]}
        return message

    def write(self, message: Message) -> None:
        if self._arguments:
            self._item[self._arguments] = message["tool_calls"][0]["function"]["arguments"]
        if message["content"] == WITHHELD:
            self._withhold()
            return
        texts = [part["text"] for part in message["content"] if "text" in part]
        if len(texts) > len(self._said):  # Passages have been put before the question.
            texts[:2] = ["".join(texts[:2])]
        for (container, key), text in [
            *zip(self._said, texts, strict=False),
            *zip(self._others, message.get(self._others_key, ()), strict=True),
        ]:
            if container[key] != text:
                container[key] = text
                if key == "text":
                    container.pop("logprobs", None)

    @property
    def _others_key(self) -> str:
        return "reasoning" if self._kind == "reasoning" else "others"

    def _body_key(self) -> str | None:
        """The field that holds what the item says, as text or as a list of parts."""
        if self._kind == "message":
            if not isinstance(self._item.get("content"), str | list | None):
                raise InputError("the content of a message must be text or a list of parts")
            return "content"
        output = self._item.get("output")
        is_parts = isinstance(output, list) and all(isinstance(p, dict) and "type" in p for p in output)
        return "output" if isinstance(output, str) or is_parts else None

    def _read_body(self, key: str) -> None:
        body = self._item[key]
        if isinstance(body, str):
            self._said.append((self._item, key))
            return
        for part in body or ():
            if said := items.text_key(part):
                self._said.append((part, said))
                for other in part:
                    if other not in (said, "type", "logprobs"):
                        self._others += _places_at(part, other)
            else:
                self._unreadable = True

    def _withhold(self) -> None:
        for container, key in self._said + self._others:
            container[key] = WITHHELD
        if self._body:
            as_parts = self._role == "assistant" and isinstance(self._item[self._body], list)
            self._item[self._body] = [items.text_part(WITHHELD)] if as_parts else WITHHELD


def pictures(found: list[Json]) -> list[Message]:
    """No text can stand in for a screenshot, so it is read as a system message, whose block is final."""
    return [{"role": "system", "content": [_UNREADABLE]}] if any(map(items.picture_key, found)) else []


def _role(item: Json, kind: str) -> str:
    if kind == "message":
        role = item.get("role")
        if not (isinstance(role, str) and role in ROLES):
            raise InputError(f"a message in `input` has no known role; {did_you_mean(str(role), ROLES)}")
        return role
    if kind == "additional_tools":
        return "system"
    is_models = kind in ("reasoning", "mcp_approval_request") or items.is_request_to_client(item)
    return "assistant" if is_models else "tool"


def _places_at(container: Any, key: str) -> list[Place]:
    value = container[key]
    if isinstance(value, dict | list):
        return list(places(value, _WITHIN_PARTS))
    return [(container, key)] if isinstance(value, str) else []
