"""Guards an `openai` client from beneath, at its HTTP transport, where every one of its methods ends up."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import httpx
import httpx2
from openai import AsyncOpenAI, OpenAI

from wildflare.adapters._call import Call, Settings
from wildflare.errors import InputError
from wildflare.guard import Guard, Where
from wildflare.pipeline.threads import offload
from wildflare.verdict import Verdict

# WebSockets do not use the transport. With this address, opening one fails before anything is sent.
_NO_WEBSOCKETS = "refused://wildflare-cannot-guard-websockets"


def guarded[Client: (OpenAI, AsyncOpenAI)](
    client: Client,
    guard: Guard,
    *,
    where: Where = None,
    on_verdict: Callable[[Verdict], object] | None = None,
) -> Client:
    """A copy of `client` whose chat completions and responses pass through `guard`.

    It can also list models. Every other call raises, as it could not be checked.
    """
    if not isinstance(client, OpenAI | AsyncOpenAI):
        raise InputError(f"`client` must be an OpenAI or AsyncOpenAI, not {type(client).__name__}")
    inner: Any = client._client
    settings = Settings(client.base_url.path, guard, where, on_verdict)
    defaults: dict[str, Any] = {
        "headers": inner.headers.raw,
        "params": str(inner.params),
        "cookies": inner.cookies.jar,
    }
    outer: Any = (
        httpx2.Client(transport=_Transport(inner, settings), **defaults)
        if isinstance(client, OpenAI)
        else httpx2.AsyncClient(transport=_AsyncTransport(inner, settings), **defaults)
    )
    copy: Any = type(client).copy
    result = copy(client, http_client=outer, websocket_base_url=_NO_WEBSOCKETS)

    def with_options(**options: Any) -> Any:
        plain = copy(result, **options | {"http_client": options.get("http_client") or inner})
        return guarded(plain, guard, where=where, on_verdict=on_verdict)

    result.copy = result.with_options = with_options
    return result  # type: ignore[no-any-return]


def _for(client: object, request: httpx2.Request) -> Any:
    """The SDK also accepts a client from `httpx`, which needs a request of its own class."""
    if not isinstance(client, httpx.Client | httpx.AsyncClient):
        return request
    fields: dict[str, Any] = {"headers": request.headers.raw, "extensions": request.extensions}
    return httpx.Request(request.method, str(request.url), content=request.read(), **fields)


class _Transport(httpx2.BaseTransport):
    def __init__(self, inner: httpx2.Client, settings: Settings) -> None:
        self._inner, self._settings = inner, settings

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        call = Call(self._settings, request)
        if call.is_guarded:
            request.read()
        if isinstance(outcome := call.begin(), httpx2.Response):
            return outcome
        reply = self._inner.send(_for(self._inner, outcome), stream=True)
        if call.streams(reply):
            return call.answer(reply, _Events(call, reply))
        try:
            reply.read()
        finally:
            reply.close()
        return call.whole(reply)

    def close(self) -> None:
        self._inner.close()


class _AsyncTransport(httpx2.AsyncBaseTransport):
    def __init__(self, inner: httpx2.AsyncClient, settings: Settings) -> None:
        self._inner, self._settings = inner, settings

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        call = Call(self._settings, request)
        if call.is_guarded:
            await request.aread()
        if isinstance(outcome := await offload(call.begin), httpx2.Response):
            return outcome
        reply = await self._inner.send(_for(self._inner, outcome), stream=True)
        if call.streams(reply):
            return call.answer(reply, _Events(call, reply))
        try:
            await reply.aread()
        finally:
            await reply.aclose()
        return await offload(call.whole, reply)

    async def aclose(self) -> None:
        await self._inner.aclose()


class _Events(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """A connection that breaks raises as it would have, and what was held back is lost."""

    def __init__(self, call: Call, reply: httpx2.Response) -> None:
        self._call, self._reply = call, reply

    def __iter__(self) -> Iterator[bytes]:
        chunks = self._reply.iter_bytes()
        while not self._call.ended:
            yield self._call.feed(next(chunks, b""))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = self._reply.aiter_bytes()
        while not self._call.ended:
            yield await offload(self._call.feed, await anext(chunks, b""))

    def close(self) -> None:
        self._reply.close()

    async def aclose(self) -> None:
        await self._reply.aclose()
