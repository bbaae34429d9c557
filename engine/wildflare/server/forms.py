"""Typed request bodies, and a 400 that says what is wrong with one."""

from __future__ import annotations

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from wildflare.errors import did_you_mean
from wildflare.server.replies import ApiError

MAX_TEXTS = 2048
"""In one request. It is as many as OpenAI embeds at once."""


class Form(BaseModel):
    """A misspelt key is refused, since the check would go ahead without it."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True, use_attribute_docstrings=True)

    @classmethod
    def of(cls, body: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(body)
        except ValidationError as failure:
            errors = failure.errors(include_input=False, include_url=False)
        # Of a union's choices, the one that got furthest is the one that was meant.
        error = max(errors, key=lambda error: (error["type"] == "extra_forbidden", len(error["loc"])))
        # Pydantic names each choice by its type, which would mean nothing to the caller.
        steps = [str(step) for step in error["loc"] if step != "str" and "[" not in str(step)]
        place, fault = ".".join(steps)[:100], error["msg"]
        if error["type"] == "extra_forbidden":
            fault = f"this key does not belong here; {did_you_mean(place, cls.model_fields)}"
        raise ApiError(400, "invalid_request", f"'{place}': {fault[0].lower()}{fault[1:]}")


class OpenForm(Form):
    """Somebody else's format, which may gain keys."""

    model_config = ConfigDict(extra="ignore")
