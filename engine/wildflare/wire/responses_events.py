"""Writes the events of a Responses stream, in the order and with the numbers that clients rely on."""

from __future__ import annotations

from itertools import count
from typing import NamedTuple

from wildflare.wire import items
from wildflare.wire.shapes import Json

_ARGUMENT_EVENTS = {
    "function_call": ("response.function_call_arguments", "arguments"),
    "custom_tool_call": ("response.custom_tool_call_input", "input"),
    "mcp_call": ("response.mcp_call_arguments", "arguments"),
    "code_interpreter_call": ("response.code_interpreter_call_code", "code"),
}


class TextKind(NamedTuple):
    """One of the kinds of text that arrive in pieces."""

    part: str
    """The type of the part that holds it."""
    events: str
    """The type of its events, less `.delta` or `.done`."""
    source: str
    list_key: str = "content"

    @property
    def key(self) -> str:
        return "refusal" if self.source == "refusal" else "text"

    @property
    def part_events(self) -> str:
        return "response.reasoning_summary_part" if self.list_key == "summary" else "response.content_part"

    def holding(self, text: str) -> Json:
        return items.text_part(text) if self.source == "text" else {"type": self.part, self.key: text}


TEXT_KINDS = (
    TextKind("output_text", "response.output_text", "text"),
    TextKind("refusal", "response.refusal", "refusal"),
    TextKind("reasoning_text", "response.reasoning_text", "reasoning"),
    TextKind("summary_text", "response.reasoning_summary_text", "reasoning", "summary"),
)


class Writer:
    """Events are held back, dropped and added, so it numbers them and their items afresh."""

    def __init__(self) -> None:
        self._events: list[Json] = []
        self._sequence = count()
        self._indexes = count()

    def taken(self) -> list[Json]:
        events, self._events = self._events, []
        return events

    def write(self, kind: str, *fields: Json) -> None:
        event = {"type": kind}
        for more in fields:
            event |= more
        self._events.append(event | {"type": kind, "sequence_number": next(self._sequence)})

    def announce(self, item: Json, extra: Json) -> Json:
        """Add an item without its text, and give the fields by which later events name it."""
        kind = items.kind_of(item)
        blank: Json = {key: [] for key in items.PART_LISTS.get(kind, ()) if item.get(key) is not None}
        if kind in _ARGUMENT_EVENTS:
            blank[_ARGUMENT_EVENTS[kind][1]] = ""
        if item.get("status") == "completed":
            blank["status"] = "in_progress"
        index = {"output_index": next(self._indexes)}
        self.write("response.output_item.added", extra, index, {"item": item | blank})
        return {"item_id": item.get("id", "")} | index

    def arguments(self, item: Json, address: Json) -> None:
        name, key = _ARGUMENT_EVENTS.get(items.kind_of(item), ("", ""))
        if name and isinstance(item.get(key), str):
            self.write(f"{name}.delta", address, {"delta": item[key]})
            tool = {"name": item["name"]} if "name" in item else {}
            self.write(f"{name}.done", address, tool, {key: item[key]})

    def open_part(self, kind: TextKind, address: Json, extra: Json) -> None:
        self.write(f"{kind.part_events}.added", extra, address, {"part": kind.holding("")})

    def text(self, kind: TextKind, address: Json, text: str, extra: Json) -> None:
        if text:
            logprobs: Json = {"logprobs": []} if kind.source == "text" else {}
            self.write(f"{kind.events}.delta", extra, address, {"delta": text}, logprobs)

    def close_part(self, kind: TextKind, address: Json, part: Json, extra: Json) -> None:
        annotations = part.get("annotations")
        for index, annotation in enumerate(annotations if isinstance(annotations, list) else ()):
            noted = {"annotation_index": index, "annotation": annotation}
            self.write("response.output_text.annotation.added", address, noted)
        logprobs = {"logprobs": part.get("logprobs") or []} if kind.source == "text" else {}
        self.write(f"{kind.events}.done", address, {kind.key: part[kind.key]}, logprobs)
        self.write(f"{kind.part_events}.done", extra, address, {"part": part})

    def close_item(self, item: Json, address: Json, extra: Json) -> None:
        self.write(
            "response.output_item.done", extra, {"output_index": address["output_index"], "item": item}
        )

    def own_message(self, message: Json) -> None:
        address = self.announce(message, {})
        kind, [part], within = TEXT_KINDS[0], message["content"], address | {"content_index": 0}
        self.open_part(kind, within, {})
        self.text(kind, within, part["text"], {})
        self.close_part(kind, within, part, {})
        self.close_item(message, address, {})
