"""`/v1/responses`: the request, and a whole reply."""

from __future__ import annotations

import re
from secrets import randbelow, token_hex
from time import time
from typing import Any

from wildflare.errors import InputError
from wildflare.pipeline.vault import Vault
from wildflare.plugin.values import Message
from wildflare.wire import items
from wildflare.wire.exchange import Exchange, Json, as_object, as_objects
from wildflare.wire.responses_input import Reading, pictures
from wildflare.wire.responses_output import FILTERED, BlockedError, Judge
from wildflare.wire.responses_stream import ResponsesStream
from wildflare.wire.settings import Settings

_STORED_FIELDS = ("previous_response_id", "conversation", "prompt")
_STORED_ITEMS = ("item_reference", "compaction")
_REFUSAL_ID = re.compile(rf"resp_{items.OURS}_[0-9a-f]+(?:_(.+))?")
_NO_USAGE = {
    "input_tokens": 0,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 0,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 0,
}


class ResponsesExchange(Exchange):
    named_events = True
    read_fields = frozenset(
        {"input", "instructions", "tools", "text", "stream", "background", *_STORED_FIELDS}
    )

    def refusal(self) -> Json:
        return self._head() | {"output": [items.own_message(self.message)]} | FILTERED

    def refusal_events(self) -> list[Json]:
        return ResponsesStream.refusal(self._head(), self.message)

    def reply(self, body: Any) -> Json:
        if as_object(body, "it").get("error") and "output" not in body:
            return {"error": body["error"]}
        judge = Judge(self)
        try:
            output = [judge.item(item) for item in as_objects(body.get("output"), "output")]
        except BlockedError as block:
            return judge.filtered(body, items.own_message(str(block)))
        return judge.response(body, output + judge.warnings(output))

    def stream(self) -> ResponsesStream:
        draws = any(tool.get("type") == "image_generation" for tool in self._tools())
        return ResponsesStream(self, has_media=draws)

    def _head(self) -> Json:
        """The model server never saw a refused turn, so its id leads back to the turn before it."""
        previous = self.request.get("previous_response_id")
        name = f"resp_{items.OURS}_{token_hex(12)}" + (f"_{previous}" if previous else "")
        return {
            "id": name,
            "object": "response",
            "created_at": int(time()),
            "model": self.request.get("model", ""),
            "error": None,
            "tools": [],
            "tool_choice": "auto",
            "parallel_tool_calls": True,
            "usage": _NO_USAGE,
        }

    def _vault(self) -> Vault:
        """Stored history may hold any earlier placeholder, so new ones start from a random number."""
        kinds = map(items.kind_of, self._items)
        if any(map(self.request.get, _STORED_FIELDS)) or any(kind in _STORED_ITEMS for kind in kinds):
            return Vault(10**8 + randbelow(9 * 10**8))
        return Vault()

    def _read(self) -> list[Message]:
        self._forget_refusals()
        request = self.request
        prompt = request.get("prompt")
        variables = (prompt.get("variables") if isinstance(prompt, dict) else None) or {}
        if not isinstance(variables, dict):
            raise InputError("`prompt.variables` must be an object")
        # A field that holds what a message would is read as one.
        self._stand_ins: list[tuple[Json, str, Json]] = []
        self._items = self._stand_in(request, "instructions", "system")
        for name in variables:
            self._items += self._stand_in(variables, name, "user")
        self._items += self._stand_in(request, "input", "user")
        self._readings = [Reading(item) for item in self._items]
        # A hosted tool's settings are addresses and keys for the model server, and must stay as they are.
        described = [
            tool for tool in self._tools() if tool.get("type") in ("function", "custom", "namespace")
        ]
        self._settings = Settings([described, request.get("text")])
        messages = [reading.message() for reading in self._readings] + pictures(self._items)
        return (messages or [{"role": "system"}]) + self._settings.messages()

    def _write(self, messages: list[Message]) -> None:
        for reading, message in zip(self._readings, self._settings.write(messages), strict=False):
            reading.write(message)
        for container, key, item in self._stand_ins:
            is_part = isinstance(item["content"], list)
            container[key] = item["content"][0] if is_part else item["content"]

    def _stand_in(self, container: Json, key: str, role: str) -> list[Json]:
        value = container.get(key)
        if value is None:
            return []
        if container is self.request and not isinstance(value, str):
            if isinstance(value, list) and all(isinstance(item, dict) for item in value):
                return list(value)
            raise InputError(f"`{key}` must be text or a list of items")
        item = {"role": role, "content": value if isinstance(value, str) else [value]}
        self._stand_ins.append((container, key, item))
        return [item]

    def _tools(self) -> list[Json]:
        tools = self.request.get("tools")
        return [tool for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []

    def _forget_refusals(self) -> None:
        """Take out the ids that were made here, which the model server would reject."""
        request = self.request
        if refusal := _REFUSAL_ID.fullmatch(str(request.get("previous_response_id"))):
            del request["previous_response_id"]
            if refusal[1]:
                request["previous_response_id"] = refusal[1]
        if isinstance(found := request.get("input"), list):
            request["input"] = [kept for item in found for kept in _without_own_id(item)]


def _without_own_id(item: Any) -> list[Any]:
    if not (isinstance(item, dict) and str(item.get("id")).startswith(f"msg_{items.OURS}_")):
        return [item]
    return [{key: item[key] for key in item if key not in ("id", "status")}] if "content" in item else []
