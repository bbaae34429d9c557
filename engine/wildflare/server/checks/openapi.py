"""`GET /openapi.json`: describes `/v1/check`, from the classes that it reads and writes."""

from __future__ import annotations

from functools import cache
from importlib.metadata import version
from typing import Any, Literal

from pydantic import Field
from pydantic.json_schema import models_json_schema
from starlette.requests import Request
from starlette.responses import Response

from wildflare import Finding, Repair, RuleResult
from wildflare.server.checks.check import InputMessages, InputText, OutputMessages, OutputText
from wildflare.server.forms import Form
from wildflare.server.replies import json_response

_REFERENCE = "#/components/schemas/{model}"
_REQUESTS: tuple[type[Form], ...] = (InputText, InputMessages, OutputText, OutputMessages)
_ERRORS = {
    400: "The body is malformed, or nested too deep",
    401: "The API key is missing or wrong",
    403: "The call came from another origin or, with no keys set, another machine",
    408: "The body came too slowly",
    413: "The body is too large",
    422: "On output, the last message is not the assistant's",
    503: "Too many requests are open",
}


class Verdict(Form):
    """The outcome of one stage."""

    action: Literal["allow", "modify", "block"]
    text: str
    """What to pass on; after a block, the rule's message."""
    findings: list[Finding]
    rules: list[RuleResult]
    repairs: list[Repair] = Field(default_factory=list)
    """What was changed in an answer, and why."""
    messages: list[dict[str, Any]] = Field(default_factory=list)
    """What to forward, when messages were checked."""


class Cause(Form):
    message: str
    type: str
    param: None
    code: str


class Error(Form):
    error: Cause


async def answer(request: Request) -> Response:
    return json_response(description())


@cache
def description() -> dict[str, Any]:
    models = [(model, "validation") for model in (*_REQUESTS, Verdict, Error)]
    schemas = models_json_schema(models, ref_template=_REFERENCE)[1]["$defs"]  # type: ignore[arg-type]
    del schemas["RuleResult"]["properties"]["scores"]  # `to_dict` leaves it out.
    body = {"schema": {"oneOf": [*map(_reference, _REQUESTS)]}, "example": {"stage": "input", "text": "Hi!"}}
    operation = {
        "operationId": "check",
        "summary": "Check a question or an answer against the policy",
        "requestBody": {"required": True, "content": {"application/json": body}},
        "responses": {"200": _response("The verdict, even if it is a block", Verdict)}
        | {str(status): _response(cause, Error) for status, cause in _ERRORS.items()},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Wildflare", "version": version("wildflare")},
        "paths": {"/v1/check": {"post": operation}},
        "security": [{}, {"key": []}],
        "components": {"schemas": schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def _reference(model: type[Form]) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def _response(meaning: str, model: type[Form]) -> dict[str, Any]:
    return {"description": meaning, "content": {"application/json": {"schema": _reference(model)}}}
