"""Carries one event stream from the upstream to the client, through its guard."""

from __future__ import annotations

from asyncio import timeout
from contextlib import suppress
from time import monotonic

import aiohttp
from starlette.requests import ClientDisconnect
from starlette.types import Send

from wildflare.pipeline.stage import SHORT_TEXT
from wildflare.pipeline.threads import offload
from wildflare.server.call import Call
from wildflare.server.upstream import Reply, failure, returned
from wildflare.wire import Exchange
from wildflare.wire.transcoder import Transcoder

KEEP_ALIVE_SECONDS = 10
LINGER_SECONDS = 0.05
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
        self._transcoder = Transcoder(exchange)
        self._bytes_seen = request_bytes
        self._send = send

    async def run(self, reply: Reply) -> None:
        headers = [*returned(reply.raw_headers), _UNBUFFERED]
        await self._send({"type": "http.response.start", "status": reply.status, "headers": headers})
        transcoder, last_sent = self._transcoder, monotonic()
        while not transcoder.ended:
            chunk = await self._next(reply)
            size = len(chunk or b"")
            quick = is_quick(self._call, size, self._bytes_seen)
            events = transcoder.feed(chunk) if quick else await offload(transcoder.feed, chunk)
            self._bytes_seen += size
            if transcoder.ended and not transcoder.failed:
                await _let_end(reply)
            # While text is held back, a load balancer must not take the client's connection for idle.
            if events or monotonic() - last_sent > KEEP_ALIVE_SECONDS:
                await self._write(events or _KEEP_ALIVE)
                last_sent = monotonic()
        if transcoder.failed:
            self._call.error = self._call.error or "upstream_broken"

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


async def _let_end(reply: Reply) -> None:
    """A reply's end comes just after its last event. Waiting for it saves the next call a TLS handshake."""
    if not reply.content.is_eof():
        with suppress(TimeoutError, aiohttp.ClientError):
            async with timeout(LINGER_SECONDS):
                await reply.content.wait_eof()
