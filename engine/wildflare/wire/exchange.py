"""What the two formats share: a request goes through input and grounding, and its reply through output."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic_core import from_json, to_json

from wildflare.errors import InputError
from wildflare.pipeline import messages as chat
from wildflare.pipeline.turn import Turn
from wildflare.pipeline.vault import Vault
from wildflare.plugin.values import Message
from wildflare.verdict import Action, Verdict, strongest_action
from wildflare.wire.shapes import Json, ReplyError

if TYPE_CHECKING:
    from wildflare.guard import Guard
    from wildflare.wire.stream import EventStream

_ERROR_FIELDS = frozenset({"message", "type", "param", "code"})
_REMEMBERED_FIELDS = 256
# A shorter text could be within another string by chance.
_DISTINCTIVE = 20


class Exchange(ABC):
    """One request and its reply. Making one checks the request, and may edit the body that it is given."""

    named_events: ClassVar[bool]
    """Whether its stream has `event:` lines. One without them ends in `[DONE]`."""
    read_fields: ClassVar[frozenset[str]]

    def __init__(self, guard: Guard, body: Any, where: Mapping[str, Any] | None = None) -> None:
        self.request: Json = self._valid(body)
        """What to send upstream, unless it is `blocked`."""
        self.streamed = bool(body.get("stream"))
        self.outputs: list[Verdict] = []
        self._fields: dict[str, Json] = {}
        messages = self._read()
        turn = self._turn = Turn(guard.stages, messages, where, self._vault())
        self.input, self.grounding, self.blocked = turn.input, turn.grounding, turn.blocked
        if not self.blocked:
            self.output = turn.output()
            if self.output.context.passages is not None:
                self._write(turn.prompt())
            elif self.input.action == "modify":
                self._write(self.input.messages or [])

    @property
    def verdicts(self) -> list[Verdict]:
        return self._turn.verdicts + self.outputs

    @property
    def action(self) -> Action:
        """The strongest action taken so far."""
        return strongest_action(self.verdicts)

    @property
    def message(self) -> str:
        """What the client is told when the request is `blocked`."""
        return (self.grounding or self.input).text

    @abstractmethod
    def refusal(self) -> Json:
        """The reply to a request that is `blocked`."""

    @abstractmethod
    def refusal_events(self) -> list[Json]:
        """The `refusal`, as a stream."""

    @abstractmethod
    def reply(self, body: Any) -> Json:
        """What the client may see of a whole reply."""

    @abstractmethod
    def stream(self) -> EventStream:
        """What the client may see of a streamed reply."""

    @abstractmethod
    def _read(self) -> list[Message]:
        """The request's text, as chat messages."""

    @abstractmethod
    def _write(self, messages: list[Message]) -> None:
        """Put back into the request what has become of those messages."""

    def _vault(self) -> Vault:
        return Vault()

    def check(self, message: Message) -> Verdict:
        self.outputs.append(verdict := self._verdict(message))
        return verdict

    def overrule(self, message: str) -> None:
        """Record a block that no rule asked for."""
        self.outputs.append(Verdict("block", message, [], []))

    def error(self, error: Any) -> Any:
        """What the client may see of the server's error. Some put the model's answer in a field of it."""
        return self.screened(error, _ERROR_FIELDS) if isinstance(error, dict) else error

    def failure(self, body: bytes) -> bytes:
        """What the client may see of a reply with an error's status: as a rule, the very same bytes."""
        try:
            reply = from_json(body)
            error = reply["error"]
        except (ValueError, LookupError, TypeError):
            return body
        try:
            shown = self.error(error)
        except ReplyError:
            shown = {key: value for key, value in error.items() if key in _ERROR_FIELDS}
        return body if shown == error else to_json(reply | {"error": shown})

    def screened(self, fields: Json, known: Set[str], withheld: Iterable[str] = ()) -> Json:
        """An object whose unknown fields have passed the rules. One that fails is dropped.

        So is one that repeats any of the `withheld` texts.
        """
        if fields.keys() <= known:
            return fields
        withheld = [text for text in withheld if text]
        kept = {}
        for key, value in fields.items():
            texts = [] if key in known else [slot.text for slot in chat.strings(value) if slot.text]
            is_echo = any(_repeats(text, original) for text in texts for original in withheld)
            if not texts:
                kept[key] = value
            elif not is_echo and (passed := self._screened_field(value)):
                kept[key] = passed["field"]
        return kept

    def _screened_field(self, value: Any) -> Json:
        # A stream may repeat a field on each of its events.
        if (key := repr(value)) not in self._fields:
            if len(self._fields) >= _REMEMBERED_FIELDS:
                self._fields.clear()
            verdict = self._verdict({"role": "assistant", "field": value})
            if verdict.action != "allow":
                self.outputs.append(replace(verdict, action="modify"))
            self._fields[key] = {} if verdict.blocked else checked(verdict)
        return self._fields[key]

    def _verdict(self, message: Message) -> Verdict:
        try:
            return self.output.check(message)
        except InputError as error:
            raise ReplyError(str(error)) from None

    def _valid(self, body: Any) -> Json:
        if not isinstance(body, dict):
            raise InputError("the request must be a JSON object")
        if not isinstance(body.get("stream"), bool | None):
            raise InputError("`stream` must be true or false")
        if body.get("background"):
            raise InputError("`background` is refused, because the reply would be fetched unchecked")
        for key in body.keys() - self.read_fields:
            # Servers written in Go take `Messages` for `messages`.
            if key.casefold() in self.read_fields:
                raise InputError(f"`{key}` must be written `{key.casefold()}`")
        return body


def checked(verdict: Verdict) -> Message:
    """The message of an output's verdict."""
    assert verdict.messages
    return verdict.messages[0]


def _repeats(text: str, original: str) -> bool:
    return text == original or (len(original) >= _DISTINCTIVE and original in text)
