"""What every request goes through: access, the limit on open requests, errors, and being observed."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from random import getrandbits
from time import perf_counter
from traceback import format_tb

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wildflare.errors import InputError
from wildflare.server.access import Access
from wildflare.server.call import Call
from wildflare.server.policies import LivePolicy
from wildflare.server.replies import ApiError
from wildflare.server.settings import Settings

CLIENT_LEFT = 499
_log = logging.getLogger("wildflare")

type Observer = Callable[[Call, str, float], None]
"""Told of each finished call, with its route and its seconds."""


class Gate:
    def __init__(
        self,
        app: ASGIApp,
        settings: Settings,
        access: Access,
        policies: Mapping[str, LivePolicy],
        open_paths: Collection[str],
        observers: Sequence[Observer],
    ) -> None:
        self._app = app
        self._settings = settings
        self._access = access
        self._policies = policies
        self._open_paths = open_paths
        self._observers = observers
        self.open_requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        call = scope["wildflare"] = Call(self._settings, f"{getrandbits(96):024x}")
        if scope["path"].removeprefix(scope.get("root_path", "")) in self._open_paths:
            return await self._answer(call, scope, receive, send, self._app)
        started = perf_counter()
        self.open_requests += 1
        try:
            await self._answer(call, scope, receive, send, self._guarded)
        finally:
            self.open_requests -= 1
            # A path that matches no route is the client's own text, which belongs in no metric.
            route = getattr(scope.get("route"), "path", "other")
            call.status = call.status or CLIENT_LEFT
            for observe in self._observers:
                observe(call, route, perf_counter() - started)

    async def _guarded(self, scope: Scope, receive: Receive, send: Send) -> None:
        call: Call = scope["wildflare"]
        peer = scope.get("client")
        key = self._access.admit(dict(scope["headers"]), peer[0] if peer else None)
        call.key = key.variable if key else None
        call.guard = self._policies[(key and key.policy) or self._settings.policy].guard
        if self.open_requests > self._settings.max_requests and scope["path"] != "/metrics":
            raise ApiError(503, "overloaded", "too many requests are open; try again", {"retry-after": "1"})
        await self._app(scope, receive, send)

    async def _answer(self, call: Call, scope: Scope, receive: Receive, send: Send, app: ASGIApp) -> None:
        def marked(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                call.status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-wildflare-id", call.id.encode())]
            return send(message)

        try:
            await app(scope, receive, marked)
        except ClientDisconnect:
            call.error = "client_left"
        except Exception as error:
            refusal = as_api_error(error)
            call.error = refusal.code
            if not call.status:
                await refusal.response()(scope, receive, marked)


def as_api_error(error: Exception) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, InputError):
        return ApiError(400, "invalid_request", str(error))
    if isinstance(error, HTTPException):
        code = str(error.detail).lower().replace(" ", "_")
        return ApiError(error.status_code, code, error.detail, error.headers)
    # The error's own message is left out, since it could quote the text being checked.
    _log.error("%s in a request:\n%s", type(error).__name__, "".join(format_tb(error.__traceback__)))
    return ApiError(500, "internal_error", "the server failed; its log says where")
