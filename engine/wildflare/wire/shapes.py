"""Parsed JSON, and the error for a reply that lacks the shape of its format."""

from __future__ import annotations

from typing import Any

from wildflare.errors import LLMError

type Json = dict[str, Any]


class ReplyError(LLMError):
    """The model server's reply is not in the format that was asked for."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"the model server's reply cannot be checked: {fault}")


def as_object(value: Any, name: str) -> Json:
    if not isinstance(value, dict):
        raise ReplyError(f"{name} is not an object")
    return value


def as_objects(value: Any, name: str) -> list[Json]:
    if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise ReplyError(f"`{name}` is not a list of objects")
    return value
