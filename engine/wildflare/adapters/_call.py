"""One HTTP call of a guarded `openai` client, as steps that the sync and async transports share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import httpx2
from pydantic_core import from_json, to_json

from wildflare.errors import InputError
from wildflare.guard import Guard, Where
from wildflare.verdict import Verdict
from wildflare.wire import ChatExchange, Exchange, ReplyError, ResponsesExchange
from wildflare.wire.transcoder import Transcoder, refusal_bytes, reply_bytes

_FORMATS: dict[str, type[Exchange]] = {"/chat/completions": ChatExchange, "/responses": ResponsesExchange}
_EVENTS = "text/event-stream"
# They describe bytes that have been decoded or replaced.
_STALE_HEADERS = ("content-length", "content-encoding", "transfer-encoding")


class Settings(NamedTuple):
    base_path: str
    guard: Guard
    where: Where
    on_verdict: Callable[[Verdict], object] | None


class Call:
    def __init__(self, settings: Settings, request: httpx2.Request) -> None:
        self._settings, self._request = settings, request
        path = request.url.path if request.method == "POST" else ""
        self._format = next((kind for ending, kind in _FORMATS.items() if path.endswith(ending)), None)
        self.is_guarded = self._format is not None
        self.ended = False
        self._reported = 0

    def begin(self) -> httpx2.Request | httpx2.Response:
        """The request to send, or else the answer that takes its place."""
        request = self._request
        if self._format is None:
            steps = request.url.path.removeprefix(self._settings.base_path).strip("/").split("/")
            if request.method == "GET" and steps[0] == "models" and ".." not in steps:
                return request
            return _error(400, f"Wildflare cannot guard {request.method} {request.url.path}")
        try:
            exchange = self._format(self._settings.guard, _parsed(request.content), self._settings.where)
        except InputError as error:
            return _error(400, str(error))
        self._exchange = exchange
        self._report()
        if not exchange.blocked:
            body, headers = to_json(exchange.request), _fresh(request.headers)
            return httpx2.Request(
                "POST", request.url, headers=headers, content=body, extensions=request.extensions
            )
        kind = _EVENTS if exchange.streamed else "application/json"
        return httpx2.Response(200, headers={"content-type": kind}, content=refusal_bytes(exchange))

    def streams(self, reply: httpx2.Response) -> bool:
        """Whether a reply is to be `feed`'s, and not `whole`'s."""
        is_events = reply.is_success and reply.headers.get("content-type", "").startswith(_EVENTS)
        if not (self.is_guarded and self._exchange.streamed and is_events):
            return False
        self._transcoder = Transcoder(self._exchange)
        return True

    def feed(self, chunk: bytes) -> bytes:
        shown = self._transcoder.feed(chunk)
        self.ended = self._transcoder.ended
        self._report()
        return shown

    def whole(self, reply: httpx2.Response) -> httpx2.Response:
        if not (self.is_guarded and reply.is_success):
            body = self._exchange.failure(reply.content) if self.is_guarded else reply.content
            return self.answer(reply, httpx2.ByteStream(body))
        try:
            if self._exchange.streamed:
                raise ReplyError("it is not an event stream")
            checked = reply_bytes(self._exchange, reply.content)
        except ReplyError as error:
            return _error(502, str(error))
        self._report()
        return self.answer(reply, httpx2.ByteStream(checked))

    def answer(self, reply: httpx2.Response, body: httpx2.SyncByteStream) -> httpx2.Response:
        return httpx2.Response(reply.status_code, headers=_fresh(reply.headers), stream=body)

    def _report(self) -> None:
        if report := self._settings.on_verdict:
            verdicts = self._exchange.verdicts
            for verdict in verdicts[self._reported :]:
                report(verdict)
            self._reported = len(verdicts)


def _parsed(body: bytes) -> Any:
    """None for what is not JSON, which an exchange then refuses."""
    try:
        return from_json(body)
    except ValueError:
        return None


def _fresh(headers: httpx2.Headers) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in headers.raw if name.decode().lower() not in _STALE_HEADERS]


def _error(status: int, message: str) -> httpx2.Response:
    kind = "invalid_request_error" if status == 400 else "server_error"
    return httpx2.Response(status, json={"error": {"message": message, "type": kind}})
