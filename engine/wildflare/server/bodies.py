"""Reads a request's JSON, within the limits on size, nesting and time."""

from __future__ import annotations

from asyncio import timeout
from codecs import BOM_UTF8
from typing import Any

from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request

from wildflare.server.call import call_of
from wildflare.server.replies import ApiError

MAX_DEPTH = 64


async def json_body(request: Request) -> dict[str, Any]:
    """The request's body, which must be a JSON object."""
    return parsed(await read_body(request))


def parsed(data: bytes) -> dict[str, Any]:
    try:
        body = from_json(data.removeprefix(BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise _too_deep() from None
        raise ApiError(400, "invalid_json", f"the body is not JSON in UTF-8: {error}") from None
    if not isinstance(body, dict):
        raise ApiError(400, "invalid_json", "the body must be a JSON object")
    if data.count(b"{") + data.count(b"[") > MAX_DEPTH and _depth(body) > MAX_DEPTH:
        raise _too_deep()
    return body


async def read_body(request: Request) -> bytes:
    call = call_of(request)
    limit, seconds = call.settings.max_body_bytes, call.settings.client_timeout
    declared = call.headers.get(b"content-length", b"")
    _check_size(int(declared) if declared.isdigit() else 0, limit)
    data = bytearray()
    try:
        async with timeout(seconds):
            while (message := await request.receive())["type"] == "http.request":
                data += message.get("body", b"")
                _check_size(len(data), limit)
                if not message.get("more_body"):
                    return bytes(data)
    except TimeoutError:
        complaint = f"the body did not arrive within {seconds:g} seconds"
        raise ApiError(408, "body_timeout", complaint, {"connection": "close"}) from None
    raise ClientDisconnect


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise ApiError(413, "body_too_large", f"the body is over this server's limit of {limit:,} bytes")


def _too_deep() -> ApiError:
    return ApiError(400, "nested_too_deep", f"the body is nested over {MAX_DEPTH} deep")


def _depth(body: dict[str, Any]) -> int:
    level: list[Any] = [body]
    depth = 0
    while level:
        depth += 1
        level = [
            item
            for parent in level
            for item in (parent.values() if type(parent) is dict else parent)
            if type(item) is dict or type(item) is list
        ]
    return depth
