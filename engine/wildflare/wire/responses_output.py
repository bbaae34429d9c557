"""A Responses reply's items, through the output stage.

Each part of a message is checked alone, and so is each other item: that is how a stream finishes them.
"""

from __future__ import annotations

from collections.abc import Set
from typing import Any

from wildflare.plugin.values import Message
from wildflare.wire import items
from wildflare.wire.exchange import Exchange, checked
from wildflare.wire.projection import UNREADABLE_PART
from wildflare.wire.shapes import Json, as_objects

FILTERED = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
_PART_FIELDS = frozenset({"type", "logprobs"})
# What describes the response, or repeats the request as it was forwarded.
_RESPONSE_FIELDS = frozenset(
    {"id", "object", "created_at", "completed_at", "model", "status", "error", "incomplete_details", "usage"}
    | {"output", "instructions", "prompt", "tools", "tool_choice", "text", "reasoning", "metadata", "user"}
    | {"conversation", "previous_response_id", "truncation", "service_tier", "safety_identifier", "billing"}
    | {"prompt_cache_key", "prompt_cache_retention", "prompt_cache_options", "prompt_cache_diagnostics"}
    | {"moderation", "access_programs", "image", "input_transformations"}
)


class BlockedError(Exception):
    """Carries a block's message up from the item on which it fell."""


class Judge:
    """Checks each thing once, however many of a stream's events repeat it."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._results: dict[str, Message] = {}
        self._withheld: list[str] = []
        self._warnings: dict[str, None] = {}

    def response(self, response: Json, output: list[Json] | None) -> Json:
        """The response, with these checked items for its own."""
        fields = {key: value for key, value in response.items() if key != "output_text"}
        fields = self._exchange.screened(fields, _RESPONSE_FIELDS, self._withheld)
        if "output_text" in response:  # Some servers send the sum that the SDK works out.
            fields["output_text"] = "".join(_texts(output or []))
        return fields | {"output": output}

    def filtered(self, response: Json, message: Json) -> Json:
        return self.response(response, [message]) | FILTERED

    def warnings(self, output: list[Json]) -> list[Json]:
        """A message for warnings on what has no text to carry them, such as a call."""
        said = _texts(output)
        unsaid = [warning for warning in self._warnings if not any(warning in text for text in said)]
        return [items.own_message("\n\n".join(unsaid))] if unsaid else []

    def item(self, item: Json) -> Json:
        kind = items.kind_of(item)
        done: Json = {}
        if kind in items.PART_LISTS:
            for key in filter(item.get, items.PART_LISTS[kind]):
                done[key] = [self.part(part, kind) for part in as_objects(item[key], key)]
        elif key := items.ARGUMENTS.get(kind, ""):
            done[key] = self._arguments(item.get("name"), item.get(key, ""), key)
        elif items.is_request_to_client(item):
            given = {key: value for key, value in item.items() if key not in items.STRUCTURE}
            done |= self._arguments(kind.removesuffix("_call"), given, "arguments")
            return {key: item[key] for key in item if key in items.STRUCTURE} | done
        elif picture := items.picture_key(item):
            self._check({"content": [UNREADABLE_PART]})
            done[picture] = item[picture]
        return self.fields(item, items.STRUCTURE | done.keys()) | done

    def part(self, part: Json, kind: str) -> Json:
        key = items.text_key(part)
        if key is None:
            self._check({"content": [UNREADABLE_PART]})
            return part
        text = self.text(part[key], "reasoning" if kind == "reasoning" else key)
        echoes: Json = {
            name: [] for name in ("annotations", "logprobs") if name in part and text != part[key]
        }
        passed = self.fields(part | echoes, _PART_FIELDS | {key}) | {key: text}
        return {"annotations": []} | passed if "annotations" in part else passed

    def text(self, text: str, source: str) -> str:
        """`source` is `text`, `refusal` or `reasoning`."""
        if not text.strip():  # Some servers send a blank message beside a call.
            return text
        key = "content" if source == "text" else source
        result: str = self._check({key: text})[key]
        return result

    def fields(self, fields: Json, known: Set[str]) -> Json:
        return self._exchange.screened(fields, known, self._withheld)

    def _arguments(self, tool: Any, arguments: Any, key: str) -> Any:
        body = "custom" if key == "input" else "function"
        message = self._check({"tool_calls": [{body: {"name": tool, key: arguments}}]})
        return message["tool_calls"][0][body][key]

    def _check(self, fields: Json) -> Message:
        if (key := repr(fields)) not in self._results:
            verdict = self._exchange.check({"role": "assistant"} | fields)
            if verdict.action != "allow":
                self._withheld += (text for text in fields.values() if isinstance(text, str))
            if verdict.blocked:
                raise BlockedError(verdict.text)
            self._results[key] = checked(verdict)
            if verdict.text and "content" not in fields:
                self._warnings[verdict.text] = None
        return self._results[key]


def _texts(output: list[Json]) -> list[str]:
    messages = (item for item in output if items.kind_of(item) == "message")
    parts = (part for item in messages for part in item.get("content") or ())
    return [part["text"] for part in parts if items.text_key(part) == "text"]
