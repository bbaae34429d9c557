"""`/v1/responses`, streamed.

Text and reasoning flow as the rules allow, and a call waits until its item is done. An event that repeats
text is written afresh from the checked text, and one of an unknown type is withheld.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from wildflare.pipeline.check import REFUSAL, TOO_LONG
from wildflare.wire import items
from wildflare.wire.exchange import Exchange
from wildflare.wire.responses_events import TEXT_KINDS, TextKind, Writer
from wildflare.wire.responses_output import FILTERED, BlockedError, Judge
from wildflare.wire.shapes import Json, ReplyError, as_object, as_objects
from wildflare.wire.stream import EventStream, Lane

_OPENINGS = ("response.created", "response.queued", "response.in_progress")
_CLOSINGS = ("response.completed", "response.incomplete", "response.failed")
_PROGRESS = (".in_progress", ".searching", ".interpreting", ".generating", ".completed", ".failed")
_DELTAS = {f"{kind.events}.delta": kind for kind in TEXT_KINDS}
_PARTS_ADDED = {f"{kind.part_events}.added" for kind in TEXT_KINDS}
_PARTS_DONE = {f"{kind.part_events}.done" for kind in TEXT_KINDS}
_EVENT_FIELDS = frozenset(
    {"type", "sequence_number", "item_id", "output_index", "content_index", "summary_index"}
    | {"response", "item", "part", "delta", "logprobs"}
)


@dataclass(slots=True)
class _Part:
    kind: TextKind
    address: Json
    lane: Lane
    closed: bool = False


@dataclass(slots=True, eq=False)
class _Item:
    address: Json | None = None
    """How events name it, once the client knows of it."""
    known_as: Json = field(default_factory=dict)
    parts: dict[tuple[str, int], _Part] = field(default_factory=dict)
    done: bool = False


class ResponsesStream(EventStream):
    def __init__(self, exchange: Exchange, *, has_media: bool) -> None:
        super().__init__(exchange, has_media=has_media)
        self._judge = Judge(exchange)
        self._writer = Writer()
        self._response: Json = {}
        self._by_id: dict[str, _Item] = {}
        self._by_index: dict[str, _Item] = {}
        self._open: dict[_Item, None] = {}
        self._size = 0
        self._refusal: str | None = None
        self._closed = False

    @staticmethod
    def refusal(response: Json, text: str) -> list[Json]:
        writer, message = Writer(), items.own_message(text)
        writer.write("response.created", {"response": response | {"status": "in_progress", "output": []}})
        writer.own_message(message)
        writer.write("response.incomplete", {"response": response | {"output": [message]} | FILTERED})
        return writer.taken()

    def _take(self, event: Json) -> list[Json]:
        kind = str(event.get("type"))
        if kind == "error" or event.get("error"):
            self.over = self.failed = True
            inner = {"error": self._exchange.error(event["error"])} if "error" in event else {}
            self._writer.write("error", event, inner)
            return self._writer.taken()
        try:
            if kind in _CLOSINGS:
                self._close(event, kind)
            elif self._refusal is None:  # After a block, it reads on only for the usage.
                self._advance(event, kind)
        except BlockedError as block:
            self._refusal, self._untouched = str(block), False
        if self._refusal and (kind in _CLOSINGS or self._size > self._limit):
            self._refuse(self._refusal)
        return self._writer.taken()

    def _rest(self, done: bool) -> list[Json] | None:
        return [] if self._closed else None

    def _error(self, error: Json) -> Json:
        # The SDK raises only if there is an `error` field, which the format itself lacks.
        self._writer.write("error", error, {"error": error | {"type": "server_error"}})
        return self._writer.taken()[-1]

    def _advance(self, event: Json, kind: str) -> None:
        if kind in _DELTAS:
            self._delta(event, _DELTAS[kind])
        elif kind in _OPENINGS:
            self._response = as_object(event.get("response"), "a `response`")
            self._writer.write(
                kind, self._extra(event), {"response": self._judge.response(self._response, [])}
            )
        elif kind == "response.output_item.added":
            self._added(event, as_object(event.get("item"), "an `item`"))
        elif kind == "response.output_item.done":
            item = as_object(event.get("item"), "an `item`")
            self._finish(self._state(item, event.get("output_index")), item, self._extra(event))
        elif (state := self._open_item(event)) and state.address:
            self._within(state, state.address, event, kind)

    def _within(self, state: _Item, address: Json, event: Json, kind: str) -> None:
        if kind in _PARTS_ADDED or kind in _PARTS_DONE:
            part = as_object(event.get("part"), "a `part`")
            found = (text_kind := _kind_of(part)) and self._part(state, text_kind, event)
            if found and kind in _PARTS_DONE:
                part = self._judge.part(part, items.kind_of(state.known_as))
                self._close_part(found, part, self._extra(event))
        elif kind.endswith(_PROGRESS):
            self._writer.write(kind, address)
        elif kind.endswith(".partial_image") and self._exchange.output.stage.limits.unreadable == "allow":
            self._writer.write(kind, event, address)

    def _added(self, event: Json, item: Json) -> None:
        self._settle("reasoning")
        state = self._state(item, event.get("output_index", len(self._by_index)))
        lists = items.PART_LISTS.get(items.kind_of(item), ())
        rest = {key: value for key, value in item.items() if key not in lists}
        if not state.address and (lists or _is_hosted(item)):
            blank: Json = {key: [] for key in lists if key in item}
            state.known_as = self._judge.item(rest) | blank
            state.address = self._writer.announce(state.known_as, self._extra(event))

    def _delta(self, event: Json, kind: TextKind) -> None:
        if not isinstance(piece := event.get("delta"), str):
            raise ReplyError("a `delta` is not text")
        state = self._open_item(event)
        if not (state and (part := self._part(state, kind, event))) or part.closed:
            return
        self._size += len(piece)
        if self._size > self._limit:
            self._exchange.overrule(TOO_LONG)
            raise BlockedError(TOO_LONG)
        self._extras.latest = [piece] if piece else self._extras.latest
        self._writer.text(kind, part.address, part.lane.feed(piece), self._extra(event))

    def _finish(self, state: _Item, item: Json, extra: Json) -> Json:
        """Check an item, and write whatever of it the client has not had."""
        self._settle("reasoning", but=state)
        item = self._judge.item(item)
        if state.done:
            return item
        if not state.address:
            state.known_as, state.address = item, self._writer.announce(item, {})
        for key in items.PART_LISTS.get(items.kind_of(item), ()):
            for index, part in enumerate(item.get(key) or ()):
                if (kind := _kind_of(part)) and (found := self._part(state, kind, {f"{key}_index": index})):
                    self._close_part(found, part, {})
        self._writer.arguments(item, state.address)
        self._writer.close_item(item, state.address, extra)
        state.done = True
        del self._open[state]
        return item

    def _close(self, event: Json, kind: str) -> None:
        self._response = as_object(event.get("response"), "a `response`")
        if self._refusal:
            return
        listed = self._response.get("output")
        states = [(self._state(item, i), item) for i, item in enumerate(as_objects(listed or [], "output"))]
        is_sound = kind != "response.failed"
        output = [self._finish(state, item, {}) for state, item in states if is_sound or state.done]
        if is_sound:
            self._settle("reasoning", "text", "refusal")
            for warning in self._judge.warnings(output):
                self._writer.own_message(warning)
                output.append(warning)
        response = self._judge.response(self._response, output if listed else listed)
        self._writer.write(kind, self._extra(event), {"response": response})
        self.over = self._closed = True

    def _refuse(self, text: str) -> None:
        for state in self._open:
            if state.address:
                shown: Json = {part.kind.list_key: [] for part in state.parts.values()}
                for part in state.parts.values():
                    shown[part.kind.list_key].append(part.kind.holding(part.lane.shown))
                self._writer.close_item(state.known_as | shown | {"status": "incomplete"}, state.address, {})
        self._writer.own_message(message := items.own_message(text))
        self._writer.write("response.incomplete", {"response": self._judge.filtered(self._response, message)})
        self.over = self._closed = True

    def _settle(self, *sources: str, but: _Item | None = None) -> None:
        """Show the last words of texts that the server has left, without saying that they are done."""
        for state in self._open:
            for part in () if state is but else state.parts.values():
                if part.kind.source in sources and not part.closed:
                    self._show(part, self._judge.text(part.lane.text, part.kind.source))

    def _close_part(self, part: _Part, checked: Json, extra: Json) -> None:
        if not part.closed:
            self._show(part, checked[part.kind.key])
            self._writer.close_part(part.kind, part.address, checked, extra)
            part.closed = True

    def _show(self, part: _Part, text: str) -> None:
        if (rest := part.lane.rest(text)) is None:
            self._exchange.overrule(REFUSAL)
            raise BlockedError(REFUSAL)
        self._writer.text(part.kind, part.address, rest, {})

    def _part(self, state: _Item, kind: TextKind, event: Json) -> _Part | None:
        """The part that an event is about, which is opened if it is new. None if it has no place there."""
        belongs_to = "reasoning" if kind.source == "reasoning" else "message"
        index = event.get(name := f"{kind.list_key}_index", 0)
        if not (state.address and items.kind_of(state.known_as) == belongs_to and isinstance(index, int)):
            return None
        if (key := (kind.list_key, index)) not in state.parts:
            lane = Lane(self._exchange.output, None if kind.source == "refusal" else kind.source)
            state.parts[key] = _Part(kind, state.address | {name: index}, lane)
            self._writer.open_part(
                kind, state.parts[key].address, self._extra(event) if "part" in event else {}
            )
        return state.parts[key] if state.parts[key].kind is kind else None

    def _state(self, item: Json, index: Any) -> _Item:
        """Some servers leave out an item's index, and some give it a new id in each event."""
        name = item.get("id") or item.get("call_id")
        state = self._by_id.get(str(name)) or self._by_index.get(str(index))
        if state is None:
            self._open[state := _Item()] = None
            if index is not None:
                self._by_index[str(index)] = state
        if name:
            self._by_id[str(name)] = state
        return state

    def _open_item(self, event: Json) -> _Item | None:
        name, index = event.get("item_id"), event.get("output_index")
        state = self._by_id.get(str(name)) or self._by_index.get(str(index))
        return None if state is None or state.done else state

    def _extra(self, event: Json) -> Json:
        """What passes of an event's unknown fields."""
        unknown = {key: event[key] for key in event.keys() - _EVENT_FIELDS}
        return self._extras.of(unknown, {"obfuscation"}, str(event.get("type")))


def _is_hosted(item: Json) -> bool:
    """Whether it is the work of one of the server's own tools, whose progress can be shown."""
    return items.kind_of(item) not in items.ARGUMENTS and not items.is_request_to_client(item)


def _kind_of(part: Json) -> TextKind | None:
    return next((kind for kind in TEXT_KINDS if kind.part == part.get("type") and items.text_key(part)), None)
