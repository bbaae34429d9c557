"""What the two formats' streams share: how one ends, and how a text within it is held back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Set
from copy import copy
from typing import Any

from wildflare.pipeline.messages import strings
from wildflare.pipeline.output import Output
from wildflare.pipeline.release import Release
from wildflare.wire.exchange import Exchange
from wildflare.wire.shapes import Json, ReplyError, as_object

MAX_EVENTS = 1_000_000
BROKEN = "the model server's stream ended before its reply did"


class EventStream(ABC):
    """Turns the model server's events into the client's. `feed` it until it is `over`, then `finish`."""

    def __init__(self, exchange: Exchange, *, has_media: bool) -> None:
        self.over = False
        self.failed = False
        """Whether it has ended in an error event."""
        self._exchange = exchange
        self._extras = Extras(exchange)
        self._count = 0
        self._limit = exchange.output.stage.limits.max_characters
        self._untouched = changes_nothing(exchange.output, has_media=has_media)

    def feed(self, event: Any) -> list[Json]:
        if self.over:
            return []
        self._count += 1
        try:
            if self._count > MAX_EVENTS:
                raise ReplyError(f"it has over {MAX_EVENTS:,} events")
            events = self._take(as_object(event, "an event"))
        except ReplyError as error:
            return self._fail(str(error))
        return [event] if self._untouched else events

    def finish(self, done: bool) -> list[Json]:
        """The last events. `done` says whether the server marked the end; if not, held text is dropped."""
        if self.failed:
            return []
        self.over = True
        try:
            events = self._rest(done)
        except ReplyError as error:
            return self._fail(str(error))
        if events is None:
            return self._fail(BROKEN)
        return [] if self._untouched else events

    def _fail(self, message: str) -> list[Json]:
        self.over = self.failed = True
        return [self._error({"message": message, "param": None, "code": "upstream_error"})]

    @abstractmethod
    def _take(self, event: Json) -> list[Json]: ...

    @abstractmethod
    def _rest(self, done: bool) -> list[Json] | None:
        """None if the reply is incomplete."""

    @abstractmethod
    def _error(self, error: Json) -> Json: ...


class Lane:
    """One text that arrives in pieces. `source` is `text`, `reasoning`, or None to hold all of it."""

    __slots__ = ("_pieces", "_release", "_shown", "size")

    def __init__(self, output: Output, source: str | None) -> None:
        self._release = source and Release(output if source == "text" else _for_reasoning(output))
        self._pieces: list[str] = []
        self._shown: list[str] = []
        self.size = 0

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    @property
    def shown(self) -> str:
        return "".join(self._shown)

    def hold(self) -> None:
        """Show no more until the whole text has been checked."""
        self._release = None

    def feed(self, piece: str) -> str:
        """The text that has become safe to show."""
        self._pieces.append(piece)
        self.size += len(piece)
        if safe := self._release.feed(piece) if self._release else "":
            self._shown.append(safe)
        return safe

    def rest(self, checked: str) -> str | None:
        """What is still to show of the checked text; None if that does not begin with what was shown."""
        self.hold()
        shown = self.shown
        if not checked.startswith(shown):
            return None
        self._shown = [checked]
        return checked[len(shown) :]


class Extras:
    """The unknown fields of a stream's events, which could carry a text in pieces or run ahead of it.

    One passes while its text is what it first was, unless that ended as the reply then did.
    """

    def __init__(self, exchange: Exchange) -> None:
        self.latest: list[str] = []
        """The newest pieces of the reply, while it may hold something that the client must not see."""
        self._exchange = exchange
        self._first: dict[tuple[object, str], list[str] | None] = {}

    def of(self, fields: Json, known: Set[str], scope: object = None) -> Json:
        if fields.keys() <= known:
            return fields
        steady = {
            key: value
            for key, value in fields.items()
            if key in known or self._is_steady((scope, key), value)
        }
        return self._exchange.screened(steady, known)

    def _is_steady(self, name: tuple[object, str], value: Any) -> bool:
        texts = [slot.text for slot in strings(value) if slot.text]
        if texts and name not in self._first:
            is_echo = any(text.endswith(piece) for text in texts for piece in self.latest)
            self._first[name] = None if is_echo else texts
        return not texts or self._first[name] == texts


def changes_nothing(output: Output, *, has_media: bool) -> bool:
    """Whether a reply can go to the client as it comes, with rules at most reporting on it."""
    refuses_media = has_media and output.stage.limits.unreadable == "block"
    return not (output.vault or refuses_media or any(rule.enforced for rule in output.stage.rules))


def _for_reasoning(output: Output) -> Output:
    """Reasoning is detected and edited, but neither held against evidence nor repaired or wrapped."""
    reasoning = copy(output)
    reasoning.stage = output.stage.only(rule for rule in output.stage.rules if rule.kind == "detect")
    reasoning.context = output.context._replace(source="reasoning", passages=None, background=())
    return reasoning
