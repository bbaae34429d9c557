"""A Responses request's text as chat messages, and the way back for their edits."""

from __future__ import annotations

from typing import Any

from wildflare.errors import InputError, did_you_mean
from wildflare.pipeline.messages import ROLES, WITHHELD
from wildflare.plugin.values import Message
from wildflare.wire import items
from wildflare.wire.projection import Projection, is_withheld, places_at, settings
from wildflare.wire.shapes import Json

_IDENTIFIERS = frozenset({"type", "id", "file_id", "container_id"})
# A hosted tool's settings are addresses and keys for the model server, and must stay as they are.
_DESCRIBED_TOOLS = ("function", "custom", "namespace")
_MODELS_OWN = ("reasoning", "function_call", "mcp_approval_request")


class Input:
    def __init__(self, request: Json) -> None:
        prompt = request.get("prompt")
        variables = (prompt.get("variables") if isinstance(prompt, dict) else None) or {}
        if not isinstance(variables, dict):
            raise InputError("`prompt.variables` must be an object")
        self._stand_ins: list[tuple[Json, str, Json]] = []
        self.items = [
            *self._listed(request, "instructions", "system"),
            *(self._stand_in(variables, name, "user") for name in variables if variables[name] is not None),
            *self._listed(request, "input", "user"),
        ]
        self._projections = list(map(_projection, self.items))
        described = [tool for tool in tools_of(request) if tool.get("type") in _DESCRIBED_TOOLS]
        self._projections += settings([described, request.get("text")])

    def messages(self) -> list[Message]:
        # No text can stand in for a screenshot, so it is read as a system message, whose block is final.
        pictures = [Projection("system", unreadable=True)] if any(map(items.picture_key, self.items)) else []
        return [found.message() for found in self._projections + pictures or [Projection("system")]]

    def write(self, messages: list[Message]) -> None:
        for projection, message in zip(self._projections, messages, strict=False):
            projection.write(message)
        for item, message in zip(self.items, messages, strict=False):
            if is_withheld(message) and (key := _body_key(item)):
                as_parts = message["role"] == "assistant" and isinstance(item[key], list)
                item[key] = [items.text_part(WITHHELD)] if as_parts else WITHHELD
        for container, key, item in self._stand_ins:
            container[key] = item["content"][0] if isinstance(item["content"], list) else item["content"]

    def _listed(self, request: Json, key: str, role: str) -> list[Json]:
        value = request.get(key)
        if isinstance(value, str):
            return [self._stand_in(request, key, role)]
        if value is None or (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
            return value or []
        raise InputError(f"`{key}` must be text or a list of items")

    def _stand_in(self, container: Json, key: str, role: str) -> Json:
        """A message for a field that holds text or one part."""
        value = container[key]
        item = {"role": role, "content": value if isinstance(value, str) else [value]}
        self._stand_ins.append((container, key, item))
        return item


def tools_of(request: Json) -> list[Json]:
    tools = request.get("tools")
    return [tool for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []


def _projection(item: Json) -> Projection:
    kind, body = items.kind_of(item), _body_key(item)
    projection = Projection(_role(item, kind))
    # All that a hosted tool brings back is its result.
    is_result = projection.role == "tool" and not body
    rest = (
        projection.reasoning if kind == "reasoning" else projection.said if is_result else projection.others
    )
    for key, value in item.items():
        if key == body and isinstance(value, str):
            projection.said.append((item, key))
        elif key == body:
            for part in value:
                _add_part(projection, part)
        elif key == items.ARGUMENTS.get(kind):
            projection.calls.append((item.get("name"), (item, key)))
        elif key not in items.STRUCTURE and key != items.picture_key(item):
            rest += places_at(item, key, _IDENTIFIERS)
    return projection


def _add_part(projection: Projection, part: Any) -> None:
    if (said := items.text_key(part)) is None:
        projection.unreadable = True
        return
    projection.said.append((part, said))
    for key in part:
        if key not in (said, "type", "logprobs"):
            projection.others += places_at(part, key, _IDENTIFIERS)


def _body_key(item: Json) -> str | None:
    """The field that holds what an item says, as text or as a list of parts."""
    if items.kind_of(item) == "message":
        if not isinstance(item.get("content"), str | list | None):
            raise InputError("the content of a message must be text or a list of parts")
        return None if item.get("content") is None else "content"
    output = item.get("output")
    is_parts = isinstance(output, list) and all(isinstance(part, dict) and "type" in part for part in output)
    return "output" if isinstance(output, str) or is_parts else None


def _role(item: Json, kind: str) -> str:
    if kind == "message":
        role = item.get("role")
        if not (isinstance(role, str) and role in ROLES):
            raise InputError(f"a message in `input` has no known role; {did_you_mean(str(role), ROLES)}")
        return role
    if kind == "additional_tools":
        return "system"
    return "assistant" if kind in _MODELS_OWN or items.is_request_to_client(item) else "tool"
