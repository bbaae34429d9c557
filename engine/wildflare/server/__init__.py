"""The HTTP server: an ASGI app that guards OpenAI's routes and checks text on request."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wildflare.server.settings import Key, Settings

if TYPE_CHECKING:
    from starlette.types import ASGIApp

__all__ = ["Key", "Settings", "create_app"]


def create_app(settings: Settings) -> ASGIApp:
    """Load the policies and their models, and give an app for any ASGI server that runs lifespans."""
    # `wildflare --help` reads the settings, and needs none of this.
    from wildflare.server.app import assemble

    return assemble(settings)
