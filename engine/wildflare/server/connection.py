"""uvicorn's HTTP protocol, with the limits on a request's head that it lacks."""

from __future__ import annotations

import re
from asyncio import TimerHandle, Transport

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 65_536
HEAD_SECONDS = 30
_TOO_LARGE = b"HTTP/1.1 431 Request Header Fields Too Large\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
# Java's client offers HTTP/2 with every request, and httptools drops the body of a request that does.
_H2C_OFFER = re.compile(rb"\A((?:[^\r]++\r\n)+?)(?i:upgrade): h2c\r\n")


class Connection(HttpToolsProtocol):
    _room: int | None = MAX_HEAD_BYTES
    """What the head being read may still take. None within a body."""
    _deadline: TimerHandle | None = None

    def connection_made(self, transport: Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_clock()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        if (room := self._room) is None:
            return super().data_received(data)
        self._room = max(0, room - len(data))
        super().data_received(_H2C_OFFER.sub(rb"\1", data[:room]))
        if self.transport.is_closing():
            return None
        if self._room == 0:
            self.transport.write(_TOO_LARGE)
            self.transport.close()
        elif len(data) > room:
            self.data_received(data[room:])
        elif self._room not in (None, MAX_HEAD_BYTES):
            self._start_clock()
        return None

    def on_headers_complete(self) -> None:
        self._room = None
        self._stop_clock()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._room = MAX_HEAD_BYTES
        super().on_message_complete()

    def _start_clock(self) -> None:
        self._deadline = self._deadline or self.loop.call_later(HEAD_SECONDS, self._give_up)

    def _stop_clock(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _give_up(self) -> None:
        self._deadline = None
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
