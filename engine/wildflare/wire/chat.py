"""`/v1/chat/completions`: the request, and a whole reply."""

from __future__ import annotations

from secrets import token_hex
from time import time
from typing import Any

from wildflare.errors import InputError
from wildflare.pipeline import messages as chat
from wildflare.plugin.values import Message
from wildflare.wire.chat_choices import CHOICE_FIELDS, COMPLETION_FIELDS, ECHOES, FILTERED, judge
from wildflare.wire.chat_stream import ChatStream
from wildflare.wire.exchange import Exchange
from wildflare.wire.projection import settings
from wildflare.wire.shapes import Json, as_object, as_objects
from wildflare.wire.stream import changes_nothing

_SETTINGS = ("tools", "functions", "response_format", "prediction")
_NO_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


class ChatExchange(Exchange):
    named_events = False
    read_fields = frozenset({"messages", "stream", "background", *_SETTINGS})

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        has_audio = self.streamed and self.request.get("audio")
        if has_audio and not self.blocked and not changes_nothing(self.output, has_media=True):
            raise InputError("streamed audio cannot be checked before it is heard; ask without `stream`")

    def refusal(self) -> Json:
        message = {"role": "assistant", "content": self.message}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": FILTERED}
        return self._head("chat.completion") | {"choices": [choice], "usage": dict(_NO_USAGE)}

    def refusal_events(self) -> list[Json]:
        head = self._head("chat.completion.chunk")
        steps = [({"role": "assistant", "content": self.message}, None), ({}, FILTERED)]
        events = [head | {"choices": [{"index": 0, "delta": d, "finish_reason": end}]} for d, end in steps]
        options = self.request.get("stream_options")
        if isinstance(options, dict) and options.get("include_usage"):
            events.append(head | {"choices": [], "usage": dict(_NO_USAGE)})
        return events

    def reply(self, body: Any) -> Json:
        if as_object(body, "it").get("error") and not body.get("choices"):
            return {"error": self.error(body["error"])}
        withheld: list[str] = []
        choices = [self._choice(choice, withheld) for choice in as_objects(body.get("choices"), "choices")]
        return self.screened(body, COMPLETION_FIELDS, withheld) | {"choices": choices}

    def stream(self) -> ChatStream:
        return ChatStream(self)

    def _choice(self, choice: Json, withheld: list[str]) -> Json:
        original = as_object(choice.get("message"), "a choice's `message`")
        action, message = judge(self, original)
        if action != "allow":
            kept = {slot.text for slot in chat.strings(message)}
            withheld += (slot.text for slot in chat.strings(original) if slot.text and slot.text not in kept)
            choice = choice | {key: None for key in ECHOES if key in choice} | {"message": message}
        if action == "block":
            choice["finish_reason"] = FILTERED
        return self.screened(choice, CHOICE_FIELDS | {"message"}, withheld)

    def _head(self, kind: str) -> Json:
        model = self.request.get("model", "")
        return {"id": f"chatcmpl-{token_hex(12)}", "object": kind, "created": int(time()), "model": model}

    def _read(self) -> list[Message]:
        messages = self.request.get("messages")
        if not (messages and isinstance(messages, list)):
            raise InputError("`messages` must be a list of at least one message")
        self._settings = settings([self.request[key] for key in _SETTINGS if key in self.request])
        return messages + [projection.message() for projection in self._settings]

    def _write(self, messages: list[Message]) -> None:
        count = len(self.request["messages"])
        self.request["messages"] = messages[:count]
        for projection, message in zip(self._settings, messages[count:], strict=True):
            projection.write(message)
