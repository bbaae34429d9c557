"""The model's server: connections to it, and which headers cross in each direction."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from urllib.request import getproxies, proxy_bypass

import aiohttp
from starlette.types import Scope
from yarl import URL

from wildflare.errors import InputError
from wildflare.keys import key_in
from wildflare.server.access import is_loopback
from wildflare.server.replies import ApiError
from wildflare.server.settings import UPSTREAM_KEY_VARIABLE, Settings
from wildflare.wire import ReplyError

MAX_REPLY_BYTES = 50_000_000
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 4  # Many servers close an idle connection after five, which would race with a new request.

# These describe one connection, or bytes that are written anew.
_OF_ONE_HOP = {
    *(b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade"),
    *(b"content-length", b"content-encoding", b"content-digest", b"content-md5"),
}
_NOT_SENT = _OF_ONE_HOP | {
    *(b"host", b"accept-encoding", b"content-type", b"expect", b"http2-settings"),
    *(b"cookie", b"origin", b"referer", b"proxy-authorization"),
}
_CREDENTIALS = {b"authorization", b"x-api-key", b"api-key"}
_NOT_RETURNED = _OF_ONE_HOP | {b"date", b"server", b"etag", b"set-cookie", b"alt-svc", b"proxy-authenticate"}

type Reply = aiohttp.ClientResponse
type RawHeaders = list[tuple[bytes, bytes]]


class Upstream:
    def __init__(self, url: str, settings: Settings, clients_have_keys: bool) -> None:
        self._base = _base_url(url)
        self._prefix = str(self._base.with_query(None)).rstrip("/")
        self._timeout = aiohttp.ClientTimeout(
            sock_connect=_CONNECT_SECONDS, sock_read=settings.upstream_timeout
        )
        self._own_headers = [("Content-Type", "application/json")]
        has_own_key = UPSTREAM_KEY_VARIABLE in os.environ
        if has_own_key:
            key = key_in(UPSTREAM_KEY_VARIABLE, InputError)
            self._own_headers.append(("Authorization", f"Bearer {key}"))
        self._not_sent = _NOT_SENT | _CREDENTIALS if has_own_key or clients_have_keys else _NOT_SENT

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),  # One client's cookie must not go with the next one's call.
            timeout=self._timeout,
            proxy=_proxy_for(self._base),
        ) as self._session:
            yield

    async def send(self, scope: Scope, path: str, body: bytes | None = None) -> Reply:
        """Pass the client's call on to this path. The caller must release the reply, with `async with`."""
        query = "&".join(filter(None, [self._base.raw_query_string, scope["query_string"].decode("latin-1")]))
        headers = [
            (name.decode("latin-1"), value.decode(errors="replace"))
            for name, value in scope["headers"]
            if name not in self._not_sent
        ]
        reply = await self._session.request(
            "GET" if body is None else "POST",
            URL(f"{self._prefix}{path}?{query}", encoded=True),
            data=body,
            headers=headers + self._own_headers,
            allow_redirects=False,
        )
        if 300 <= reply.status < 400:  # A client that followed it would reach the model unguarded.
            reply.close()
            message = "the upstream answered with a redirect; give --upstream the final URL"
            raise ApiError(502, "upstream_redirect", message)
        return reply


async def read(reply: Reply) -> bytes:
    chunks, size = [], 0
    while chunk := await reply.content.readany():
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_REPLY_BYTES:
            raise ReplyError(f"it is over {MAX_REPLY_BYTES:,} bytes")
    return b"".join(chunks)


def returned(headers: Iterable[tuple[bytes, bytes]]) -> RawHeaders:
    """Those of the upstream's headers that the client gets."""
    return [
        (name, value)
        for written, value in headers
        if (name := written.lower()) not in _NOT_RETURNED and not name.startswith(b"access-control-")
    ]


def failure(error: aiohttp.ClientError) -> ApiError:
    """aiohttp's own message is left out: it names the upstream, and may quote its bytes."""
    if isinstance(error, TimeoutError):
        return ApiError(504, "upstream_timeout", "the upstream did not answer in time")
    if isinstance(error, aiohttp.ClientSSLError):
        return ApiError(502, "upstream_unreachable", "the upstream's TLS or certificate was not accepted")
    if isinstance(error, aiohttp.ClientConnectorError):
        return ApiError(502, "upstream_unreachable", "the upstream cannot be reached")
    return ApiError(502, "upstream_broken", "the upstream broke off its reply")


def _base_url(written: str) -> URL:
    try:
        url = URL(written)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError("the upstream must be a base URL, such as http://localhost:8080/v1")
    if url.user or url.password:
        raise InputError(
            f"leave credentials out of the upstream's URL; put its key in {UPSTREAM_KEY_VARIABLE}"
        )
    return url.with_path("/v1", keep_query=True) if url.path == "/" else url.with_fragment(None)


def _proxy_for(url: URL) -> str | None:
    """Looked up once, where aiohttp would read the environment for every request."""
    host = url.host or ""
    return None if is_loopback(host) or proxy_bypass(host) else getproxies().get(url.scheme)
