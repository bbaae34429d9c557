"""A guarded reply as bytes: the model server's go in, and the client's come out."""

from __future__ import annotations

from pydantic_core import from_json, to_json

from wildflare.errors import LLMError
from wildflare.wire import sse
from wildflare.wire.exchange import Exchange
from wildflare.wire.shapes import ReplyError


class Transcoder:
    def __init__(self, exchange: Exchange) -> None:
        self.ended = False
        self._named = exchange.named_events
        self._stream = exchange.stream()
        self._reader = sse.EventReader()

    @property
    def failed(self) -> bool:
        return self._stream.failed

    def feed(self, chunk: bytes | None) -> bytes:
        """What the client may have now. A chunk is empty at the end, and None if the connection broke."""
        if chunk is None:
            return self._end(done=False)
        try:
            payloads = self._reader.feed(chunk) if chunk else self._reader.finish()
        except LLMError:
            return self._end(done=False)
        shown: list[bytes] = []
        for payload in payloads:
            if payload.strip() == sse.DONE:
                return b"".join([*shown, self._end(done=True)])
            try:
                event = from_json(payload)
            except ValueError:
                return b"".join([*shown, self._end(done=False)])
            shown.append(sse.encode(self._stream.feed(event), named=self._named))
            if self._stream.over:
                return b"".join([*shown, self._end(done=False)])
        return b"".join(shown if chunk else [*shown, self._end(done=False)])

    def _end(self, *, done: bool) -> bytes:
        self.ended = True
        last = sse.encode(self._stream.finish(done), named=self._named)
        return last if self._named or self.failed else last + sse.END


def reply_bytes(exchange: Exchange, body: bytes) -> bytes:
    """What the client may see of a whole reply."""
    try:
        reply = from_json(body)
    except ValueError:
        raise ReplyError("it is not JSON") from None
    return to_json(exchange.reply(reply))


def refusal_bytes(exchange: Exchange) -> bytes:
    """The whole reply, or the whole stream, for a request that is blocked."""
    if not exchange.streamed:
        return to_json(exchange.refusal())
    events = sse.encode(exchange.refusal_events(), named=exchange.named_events)
    return events if exchange.named_events else events + sse.END
