"""API keys come from the environment, so that a policy or a command line holds only a variable's name."""

from __future__ import annotations

import os

from wildflare.errors import WildflareError


def key_in(variable: str, error: type[WildflareError]) -> str:
    """A key that is fit for a header. Raises `error`, which never quotes the value."""
    if not (key := os.environ.get(variable, "").strip()):
        raise error(f"the environment variable {variable} is not set: put the API key in it")
    if not (key.isascii() and key.isprintable()):
        raise error(f"the environment variable {variable} holds characters that no API key has")
    return key
