"""Guards OpenAI's wire formats: parsed requests, replies and events go in and come out, with no I/O.

Every step is synchronous, so the proxy and the client wrappers share them.
"""

from wildflare.wire.chat import ChatExchange
from wildflare.wire.exchange import Exchange
from wildflare.wire.responses import ResponsesExchange
from wildflare.wire.shapes import ReplyError
from wildflare.wire.stream import EventStream

__all__ = ["ChatExchange", "EventStream", "Exchange", "ReplyError", "ResponsesExchange"]
