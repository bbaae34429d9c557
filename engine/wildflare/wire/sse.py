"""Server-sent events as bytes: reading their data, and writing it."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import to_json

from wildflare.errors import LLMError

DONE = b"[DONE]"
END = b"data: [DONE]\n\n"
MAX_EVENT_BYTES = 50_000_000


class EventReader:
    """Gives the same events however the bytes are cut, in time that grows in step with them."""

    def __init__(self, limit: int = MAX_EVENT_BYTES) -> None:
        self._limit = limit
        self._line = bytearray()
        self._data = bytearray()
        self._after_return = False
        self._at_start = True

    def feed(self, chunk: bytes) -> list[bytes]:
        """The data of each event that these bytes complete. Names, comments and empty events are dropped."""
        if not chunk:
            return []
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        *lines, rest = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        if lines:
            lines[0] = (bytes(self._line) + lines[0]).removeprefix(BOM_UTF8 if self._at_start else b"")
            self._line.clear()
            self._at_start = False
        self._line += rest
        events = []
        for line in lines:
            self._check_size(len(line))
            field, _, value = line.partition(b":")
            if field == b"data":
                self._data += value.removeprefix(b" ") + b"\n"
            elif not line:
                if self._data.strip():
                    events.append(bytes(self._data[:-1]))
                self._data.clear()
        self._check_size(len(self._line))
        return events

    def finish(self) -> list[bytes]:
        """The last event, from a server that closed without a blank line after it."""
        return self.feed(b"\n\n")

    def _check_size(self, line: int) -> None:
        if len(self._data) + line > self._limit:
            raise LLMError(f"the model's server sent an event of over {self._limit:,} bytes")


def encode(events: Iterable[Mapping[str, Any]], *, named: bool = False) -> bytes:
    """`named` puts each event's `type` on an `event:` line."""
    return b"".join(
        [b"%bdata: %b\n\n" % (_name(event) if named else b"", to_json(event)) for event in events]
    )


def _name(event: Mapping[str, Any]) -> bytes:
    name = event.get("type")
    return b"event: %b\n" % name.encode() if isinstance(name, str) and name.isprintable() else b""
