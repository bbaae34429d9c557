"""A LangChain message as the rules read it, and the copy that has their edits."""

from __future__ import annotations

import json
from copy import deepcopy
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from wildflare.pipeline.messages import ROLES, WITHHELD
from wildflare.plugin.values import Message
from wildflare.wire.projection import Projection, is_withheld, places, places_at

_ROLES = {"human": "user", "ai": "assistant"}
_FIELDS = ("content", "additional_kwargs", "tool_calls", "invalid_tool_calls")
_OPAQUE = frozenset(
    {"type", "id", "call_id", "tool_use_id", "tool_call_id", "file_id", "name", "status"}
    | {"signature", "encrypted_content", "encrypted_index", "__openai_role__"}
)
_REASONING = ("reasoning", "reasoning_content", "thinking")
_MEDIA = ("image", "image_url", "image_generation_call", "audio", "video", "file", "media")
# Other forms of a message's calls or text, which would go stale with an edit.
_COPIES = ("tool_calls", "function_call", "parsed")


class Draft:
    def __init__(self, message: BaseMessage) -> None:
        self._message = message
        self._fields = deepcopy({name: getattr(message, name) for name in _FIELDS if hasattr(message, name)})
        role = "assistant" if isinstance(message, AIMessage) else getattr(message, "role", message.type)
        self._projection = Projection(role if role in ROLES else _ROLES.get(role, "user"))
        calls = [*self._fields.get("tool_calls", ()), *self._fields.get("invalid_tool_calls", ())]
        self._calls = {call["id"]: call for call in calls if call.get("id")}
        self._projection.calls = [(call["name"], (call, "args")) for call in calls]
        self._read_content(self._fields["content"])
        extras = self._fields["additional_kwargs"]
        for key in extras:
            if key == "audio":
                self._projection.unreadable = True
            elif key not in _OPAQUE and not (key == "parsed" or (calls and key in _COPIES)):
                found = self._projection.reasoning if key in _REASONING else self._projection.others
                found += places_at(extras, key, _OPAQUE)

    def as_chat(self) -> Message:
        return self._projection.message()

    def edited(self, checked: Message) -> BaseMessage:
        """The message, with what has become of `as_chat()`."""
        if checked == self.as_chat():
            return self._message
        fields = self._fields
        self._projection.write(checked)
        extras = {key: value for key, value in fields["additional_kwargs"].items() if key not in _COPIES}
        if is_withheld(checked):
            fields["content"], extras = WITHHELD, {}
        elif isinstance(fields["content"], list):
            if isinstance(checked["content"], str) and not self._projection.said:  # a warning on a call
                fields["content"].append({"type": "text", "text": checked["content"]})
            for block in fields["content"]:
                self._refresh(block)
        metadata = {key: value for key, value in self._message.response_metadata.items() if key != "logprobs"}
        return self._message.model_copy(
            update=fields | {"additional_kwargs": extras, "response_metadata": metadata}
        )

    def _read_content(self, content: str | list[Any]) -> None:
        projection = self._projection
        if isinstance(content, str):
            projection.said.append((self._fields, "content"))
            return
        for index, block in enumerate(content):
            if isinstance(block, str):
                projection.said.append((content, index))
            elif block.get("type") in ("text", "text-plain") and isinstance(block.get("text"), str):
                projection.said.append((block, "text"))
                projection.others += (place for place in places(block, _OPAQUE) if place != (block, "text"))
            elif projection.role != "assistant" or block.get("type") in _MEDIA:
                projection.unreadable = True
            elif block.get("type") in _REASONING:
                projection.reasoning += places(block, _OPAQUE)
            elif not (self._call_of(block) or block.get("type") == "redacted_thinking"):
                projection.others += places(block, _OPAQUE)

    def _call_of(self, block: dict[str, Any]) -> Any:
        """Some providers repeat each call as a block of the content."""
        return self._calls.get(block.get("call_id") or block.get("id"))

    def _refresh(self, block: Any) -> None:
        if not isinstance(block, dict):
            return
        if block.get("annotations"):
            block["annotations"] = []
        if call := self._call_of(block):
            for key in block.keys() & {"input", "args", "arguments", "partial_json"}:
                is_encoded = isinstance(block[key], str) and not isinstance(call["args"], str)
                block[key] = json.dumps(call["args"]) if is_encoded else call["args"]
