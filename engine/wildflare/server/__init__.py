"""The HTTP server: an ASGI app that guards OpenAI's routes and checks text on request."""

from wildflare.server.app import create_app
from wildflare.server.settings import Key, Settings

__all__ = ["Key", "Settings", "create_app"]
