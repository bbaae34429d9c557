"""`/v1/responses`: the request, and a whole reply."""

from __future__ import annotations

import re
from secrets import randbelow, token_hex
from time import time
from typing import Any

from wildflare.pipeline.vault import Vault
from wildflare.plugin.values import Message
from wildflare.wire import items
from wildflare.wire.exchange import Exchange
from wildflare.wire.responses_input import Input, tools_of
from wildflare.wire.responses_output import FILTERED, BlockedError, Judge
from wildflare.wire.responses_stream import ResponsesStream
from wildflare.wire.shapes import Json, as_object, as_objects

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
            return {"error": self.error(body["error"])}
        judge = Judge(self)
        try:
            output = [judge.item(item) for item in as_objects(body.get("output"), "output")]
        except BlockedError as block:
            return judge.filtered(body, items.own_message(str(block)))
        return judge.response(body, output + judge.warnings(output))

    def stream(self) -> ResponsesStream:
        draws = any(tool.get("type") == "image_generation" for tool in tools_of(self.request))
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
        kinds = map(items.kind_of, self._input.items)
        if any(map(self.request.get, _STORED_FIELDS)) or any(kind in _STORED_ITEMS for kind in kinds):
            return Vault(10**8 + randbelow(9 * 10**8))
        return Vault()

    def _read(self) -> list[Message]:
        self._forget_refusals()
        self._input = Input(self.request)
        return self._input.messages()

    def _write(self, messages: list[Message]) -> None:
        self._input.write(messages)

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
