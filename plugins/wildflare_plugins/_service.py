"""Calling a service that a policy names. No error quotes the key, the request or the reply."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from wildflare.errors import RuleError

if TYPE_CHECKING:
    import httpx

_LARGEST_REPLY = 8 << 20
_MOST_CONNECTIONS = 100


def _is_a_service(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write a whole address, such as http://localhost:8000")
    if "@" in parts.netloc:
        raise ValueError("a policy holds no secrets: use `api_key_env`")
    return url


ServiceUrl = Annotated[str, AfterValidator(_is_a_service)]
Variable = Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")]


class ServiceError(RuleError):
    """A service gave no usable reply."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Reply(NamedTuple):
    status: int
    content_type: str
    body: bytes


class Service:
    """Made in `load`, and used on the engine's event loop alone."""

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        from asyncio import Semaphore

        import httpx

        self._url = url
        self._name = urlsplit(url)._replace(query="", fragment="").geturl()
        # A compressed reply could grow past any limit at once.
        headers = headers | {"Accept-Encoding": "identity", "User-Agent": "wildflare"}
        self._open = partial(
            httpx.AsyncClient, headers=headers, timeout=None, verify=httpx.create_ssl_context()
        )
        # Each call has a client to itself, since one client's pool takes quadratic time with many at once.
        self._idle = [self._open()]
        self._turns = Semaphore(_MOST_CONNECTIONS)

    async def call(self, method: str, **request: Any) -> Reply:
        """A successful reply. The caller limits the time."""
        async with self._turns:
            client = self._idle.pop() if self._idle else self._open()
            try:
                return await self._exchange(client, method, request)
            finally:
                self._idle.append(client)

    async def _exchange(self, client: httpx.AsyncClient, method: str, request: dict[str, Any]) -> Reply:
        import httpx

        body = bytearray()
        try:
            async with client.stream(method, self._url, **request) as response:
                if not response.is_success:
                    advice = ", and redirects are not followed" if response.is_redirect else ""
                    status = response.status_code
                    raise ServiceError(f"{self._name} answered {status}{advice}", status)
                async for chunk in response.aiter_raw():
                    body += chunk
                    if len(body) > _LARGEST_REPLY:
                        raise ServiceError(f"the reply from {self._name} is over {_LARGEST_REPLY >> 20} MB")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ServiceError(f"cannot reach {self._name} ({type(error).__name__})") from None
        return Reply(response.status_code, response.headers.get("content-type", ""), bytes(body))
