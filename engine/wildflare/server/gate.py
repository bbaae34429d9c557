"""What every request goes through: access, the limit on open requests, errors, and being observed."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext
from random import getrandbits
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.routing import Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wildflare.server.access import Access
from wildflare.server.call import Call, OpenRoute
from wildflare.server.capacity import Capacity
from wildflare.server.policies import LivePolicy
from wildflare.server.replies import as_api_error
from wildflare.server.settings import Settings

CLIENT_LEFT = 499
METRICS_PATH = "/metrics"

type Observer = Callable[[Call], None]
"""Told of each finished call."""


class Gate:
    def __init__(
        self,
        router: Router,
        settings: Settings,
        access: Access,
        policies: Mapping[str, LivePolicy],
        capacity: Capacity,
        observers: Sequence[Observer],
    ) -> None:
        self._router = router
        self._open_paths = {route.path for route in router.routes if isinstance(route, OpenRoute)}
        self._settings = settings
        self._access = access
        self._policies = policies
        self._capacity = capacity
        self._observers = observers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._router(scope, receive, send)
        call = scope["wildflare"] = Call(self._settings, f"{getrandbits(96):024x}", dict(scope["headers"]))
        scope.setdefault("app", self)  # With one, Starlette raises its errors in place of sending plain text.
        if _path(scope) in self._open_paths:
            return await self._answer(call, scope, receive, send, self._router)
        started = perf_counter()
        try:
            await self._answer(call, scope, receive, send, self._guarded)
        finally:
            call.route = getattr(scope.get("route"), "path", call.route)
            call.status = call.status or CLIENT_LEFT
            call.seconds = perf_counter() - started
            for observe in self._observers:
                observe(call)

    async def _guarded(self, scope: Scope, receive: Receive, send: Send) -> None:
        call: Call = scope["wildflare"]
        peer = scope.get("client")
        key = self._access.admit(call.headers, peer[0] if peer else None)
        call.key = key.variable if key else None
        call.guard = self._policies[(key and key.policy) or self._settings.policy].guard
        # A full server is when its metrics are most wanted.
        with nullcontext() if _path(scope) == METRICS_PATH else self._capacity:
            await self._router(scope, receive, send)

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


def _path(scope: Scope) -> str:
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))
