"""JSON responses, and errors in the form that OpenAI's clients read."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from traceback import format_tb
from typing import Any

from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.responses import Response

from wildflare.errors import InputError, WildflareError
from wildflare.wire import ReplyError

_log = logging.getLogger("wildflare")


class ApiError(WildflareError):
    """Ends a request with an error status."""

    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, headers

    def body(self) -> dict[str, Any]:
        kind = "invalid_request_error" if self.status < 500 else "server_error"
        return {"error": {"message": str(self), "type": kind, "param": None, "code": self.code}}

    def response(self) -> Response:
        return json_response(self.body(), self.status, self.headers)


def as_api_error(error: Exception) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, InputError):
        return ApiError(400, "invalid_request", str(error))
    if isinstance(error, ReplyError):
        return ApiError(502, "upstream_unreadable", str(error))
    if isinstance(error, HTTPException):
        code = str(error.detail).lower().replace(" ", "_")
        return ApiError(error.status_code, code, error.detail, error.headers)
    # The error's own message is left out, since it could quote the text being checked.
    _log.error("%s in a request:\n%s", type(error).__name__, "".join(format_tb(error.__traceback__)))
    return ApiError(500, "internal_error", "the server failed; its log says where")


def json_response(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(value, fallback=str), status, headers, "application/json")
