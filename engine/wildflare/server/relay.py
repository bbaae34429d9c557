"""Carries one event stream from the upstream to the client, through its guard."""

from __future__ import annotations

from asyncio import timeout
from time import monotonic

import aiohttp
from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import Send

from wildflare.errors import LLMError
from wildflare.pipeline.stage import SHORT_TEXT
from wildflare.pipeline.threads import offload
from wildflare.server.call import Call
from wildflare.server.upstream import Reply, failure, returned
from wildflare.wire import Exchange, sse

KEEP_ALIVE_SECONDS = 10
_KEEP_ALIVE = b": checking\n\n"
_UNBUFFERED = (b"x-accel-buffering", b"no")  # for nginx
# A stream's last bytes set off a check of the whole reply, and its bytes are mostly not text.
_SHORT_EXCHANGE = 32 * SHORT_TEXT


def is_quick(call: Call, new_bytes: int, earlier_bytes: int) -> bool:
    """Whether this much more of a reply can be checked on the event loop."""
    return earlier_bytes <= _SHORT_EXCHANGE and call.guard.stages.output.is_quick(new_bytes)


class Relay:
    def __init__(self, call: Call, exchange: Exchange, request_bytes: int, send: Send) -> None:
        self._call = call
        self._named = exchange.named_events
        self._stream = exchange.stream()
        self._reader = sse.EventReader()
        self._bytes_seen = request_bytes
        self._send = send
        self._ended = False

    async def run(self, reply: Reply) -> None:
        headers = [*returned(reply.raw_headers), _UNBUFFERED]
        await self._send({"type": "http.response.start", "status": reply.status, "headers": headers})
        last_sent = monotonic()
        while not self._ended:
            chunk = await self._next(reply)
            size = len(chunk or b"")
            quick = is_quick(self._call, size, self._bytes_seen)
            events = self._guard(chunk) if quick else await offload(self._guard, chunk)
            self._bytes_seen += size
            # While text is held back, a load balancer must not take the client's connection for idle.
            if events or monotonic() - last_sent > KEEP_ALIVE_SECONDS:
                await self._write(events or _KEEP_ALIVE)
                last_sent = monotonic()

    async def _next(self, reply: Reply) -> bytes | None:
        """Empty at the end, and None if the upstream stalled or broke."""
        try:
            return await reply.content.readany()
        except aiohttp.ClientError as error:
            self._call.error = failure(error).code
            return None

    async def _write(self, events: bytes) -> None:
        try:
            async with timeout(self._call.settings.client_timeout):
                await self._send({"type": "http.response.body", "body": events, "more_body": True})
        except TimeoutError:
            raise ClientDisconnect from None

    def _guard(self, chunk: bytes | None) -> bytes:
        """What the client may have, now that these bytes have come."""
        if chunk is None:
            return self._end(done=False)
        try:
            payloads = self._reader.feed(chunk) if chunk else self._reader.finish()
        except LLMError:
            return self._end(done=False)
        shown = b""
        for payload in payloads:
            if payload.strip() == sse.DONE:
                return shown + self._end(done=True)
            try:
                event = from_json(payload)
            except ValueError:
                return shown + self._end(done=False)
            shown += sse.encode(self._stream.feed(event), named=self._named)
            if self._stream.over:
                return shown + self._end(done=False)
        return shown if chunk else shown + self._end(done=False)

    def _end(self, *, done: bool) -> bytes:
        self._ended = True
        last = sse.encode(self._stream.finish(done), named=self._named)
        if self._stream.failed:
            self._call.error = self._call.error or "upstream_broken"
            return last
        return last if self._named else last + sse.END
