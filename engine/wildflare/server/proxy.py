"""The routes that stand between a client and the model. `wildflare.wire` guards; this moves the bytes."""

from __future__ import annotations

from collections.abc import Callable
from urllib.parse import quote

import aiohttp
from pydantic_core import to_json
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from wildflare.pipeline.threads import offload
from wildflare.server.bodies import parsed, read_body
from wildflare.server.call import Call, call_of
from wildflare.server.departure import unless_client_leaves
from wildflare.server.relay import Relay, is_quick
from wildflare.server.replies import ApiError
from wildflare.server.upstream import RawHeaders, Reply, Upstream, failure, read, returned
from wildflare.wire import ChatExchange, Exchange, ReplyError, ResponsesExchange
from wildflare.wire.transcoder import refusal_bytes, reply_bytes

_JSON = (b"content-type", b"application/json")
_EVENTS = (b"content-type", b"text/event-stream; charset=utf-8")

type Whole = tuple[int, RawHeaders, bytes]
"""A response's status, headers and body."""


def routes(upstream: Upstream) -> list[Route]:
    return [
        Route(
            "/v1/chat/completions", _Guarded(upstream, "/chat/completions", ChatExchange), methods=["POST"]
        ),
        Route("/v1/responses", _Guarded(upstream, "/responses", ResponsesExchange), methods=["POST"]),
        Route("/v1/models", _Models(upstream), methods=["GET"]),
        Route("/v1/models/{model:path}", _Models(upstream), methods=["GET"]),
    ]


class _Guarded:
    def __init__(self, upstream: Upstream, path: str, kind: Callable[..., Exchange]) -> None:
        self._upstream, self._path, self._kind = upstream, path, kind

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        data = await read_body(request)
        whole = await unless_client_leaves(receive, self._converse(call_of(request), data, scope, send))
        await (_send_whole(send, *whole) if whole else send({"type": "http.response.body"}))

    async def _converse(self, call: Call, data: bytes, scope: Scope, send: Send) -> Whole | None:
        """The response, or None once all but the end of a stream has been sent."""
        stages = call.guard.stages
        quick = stages.input.is_quick(len(data)) and stages.grounding.is_quick(len(data))
        exchange = self._begin(call, data) if quick else await offload(self._begin, call, data)
        try:
            if exchange.blocked:
                return _refusal(exchange)
            async with await self._upstream.send(scope, self._path, to_json(exchange.request)) as reply:
                if reply.status >= 400:
                    status, headers, body = await _as_it_came(reply)
                    return status, headers, await offload(exchange.failure, body)
                if exchange.streamed != (reply.content_type == "text/event-stream"):
                    raise ReplyError(f"it is {'not ' * exchange.streamed}an event stream")
                if exchange.streamed:
                    await Relay(call, exchange, len(data), send).run(reply)
                    return None
                answer = await read(reply)
            quick = is_quick(call, len(answer), len(data))
            checked = reply_bytes(exchange, answer) if quick else await offload(reply_bytes, exchange, answer)
            return reply.status, [*returned(reply.raw_headers), _action(exchange)], checked
        except aiohttp.ClientError as error:
            raise failure(error) from None
        finally:
            _record(call, exchange)

    def _begin(self, call: Call, data: bytes) -> Exchange:
        return self._kind(call.guard, parsed(data))


class _Models:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await _send_whole(send, *await unless_client_leaves(receive, self._fetch(scope)))

    async def _fetch(self, scope: Scope) -> Whole:
        model = scope["path_params"].get("model")
        if model and ".." in model:  # It could lead to a route that gives unchecked text.
            raise ApiError(404, "model_not_found", "no model has that name")
        path = f"/models/{quote(model, safe='/:')}" if model else "/models"
        try:
            async with await self._upstream.send(scope, path) as reply:
                return await _as_it_came(reply)
        except aiohttp.ClientError as error:
            raise failure(error) from None


def _refusal(exchange: Exchange) -> Whole:
    return 200, [_EVENTS if exchange.streamed else _JSON, _action(exchange)], refusal_bytes(exchange)


def _action(exchange: Exchange) -> tuple[bytes, bytes]:
    return b"x-wildflare-action", exchange.action.encode()


def _record(call: Call, exchange: Exchange) -> None:
    call.record("input", exchange.input)
    if exchange.grounding and exchange.grounding.rules:
        call.record("grounding", exchange.grounding)
    for verdict in exchange.outputs:
        call.record("output", verdict)


async def _as_it_came(reply: Reply) -> Whole:
    return reply.status, returned(reply.raw_headers), await read(reply)


async def _send_whole(send: Send, status: int, headers: RawHeaders, body: bytes) -> None:
    headers.append((b"content-length", b"%d" % len(body)))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
