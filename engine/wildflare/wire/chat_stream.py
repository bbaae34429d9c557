"""`/v1/chat/completions`, streamed.

Text and reasoning flow as the rules allow. All else in a choice, its tool calls above all, waits until the
choice ends and its whole message has been checked.
"""

from __future__ import annotations

from wildflare.pipeline import messages as chat
from wildflare.pipeline.check import REFUSAL, TOO_LONG
from wildflare.wire.chat_choices import CHOICE_FIELDS, COMPLETION_FIELDS, ECHOES, FILTERED, joined, judge
from wildflare.wire.exchange import Exchange, checked
from wildflare.wire.shapes import Json, ReplyError, as_object, as_objects
from wildflare.wire.stream import EventStream, Lane

MAX_CHOICES = 128
_SOURCES = {"reasoning": "reasoning", "reasoning_content": "reasoning", "content": "text"}
_FIELDS = CHOICE_FIELDS | {"delta"}


class ChatStream(EventStream):
    def __init__(self, exchange: Exchange) -> None:
        super().__init__(exchange, has_media=False)
        self._choices: dict[int, _Choice] = {}
        self._head: Json = {}

    def _take(self, event: Json) -> list[Json]:
        if event.get("error"):
            self.over = self.failed = True
            return [{"error": self._exchange.error(event["error"])}]
        if "choices" not in event and not event.get("usage"):
            return []
        entries = as_objects(event.get("choices") or [], "choices")
        self._extras.latest = [text for entry in entries for text in _texts(entry)] or self._extras.latest
        early: list[Json] = []
        last: list[Json] = []
        for entry in entries:
            self._advance(entry, early, last)
        event = self._head = self._extras.of(event, COMPLETION_FIELDS)
        if early and last:
            return [self._chunk(early), event | {"choices": last}]
        has_news = not entries or event.get("usage") or not event.keys() <= COMPLETION_FIELDS
        return [event | {"choices": early or last}] if early or last or has_news else []

    def _advance(self, entry: Json, early: list[Json], last: list[Json]) -> None:
        choice = self._choice(entry.get("index", 0))
        if choice.ended:
            return
        reason = entry.get("finish_reason")
        delta = choice.feed(entry)
        overflowed = choice.size > self._limit
        entry = entry | {key: None for key in ECHOES if key in entry}
        if not (reason or overflowed):
            entry = self._extras.of(entry, _FIELDS, choice.index)
            if delta or not entry.keys() <= _FIELDS:
                early.append(entry | {"delta": delta})
            return
        rest, filtered = choice.end(delta, overflowed=overflowed)
        if all(other.unchanged for other in self._choices.values()):
            self._extras.latest = []
        entry = self._extras.of(entry, _FIELDS, choice.index)
        if any(rest.values()):
            early.append({"index": choice.index, "finish_reason": None} | rest)
        last.append(entry | {"delta": {}, "finish_reason": FILTERED if filtered else reason})
        self._untouched &= not filtered
        self.over = overflowed and all(other.ended for other in self._choices.values())

    def _rest(self, done: bool) -> list[Json] | None:
        unended = [choice for choice in self._choices.values() if not choice.ended]
        if not done:
            return None if unended or not self._choices else []
        entries = []
        for choice in unended:
            rest, filtered = choice.end({})
            entries.append({"index": choice.index, "finish_reason": FILTERED if filtered else None} | rest)
        return [self._chunk(entries)] if entries else []

    def _error(self, error: Json) -> Json:
        return {"error": error | {"type": "server_error"}}

    def _choice(self, index: object) -> _Choice:
        if not (isinstance(index, int) and 0 <= index < MAX_CHOICES):
            raise ReplyError(f"a choice's `index` is not a number below {MAX_CHOICES}")
        if index not in self._choices:
            self._choices[index] = _Choice(self._exchange, index)
        return self._choices[index]

    def _chunk(self, entries: list[Json]) -> Json:
        """One more chunk. Usage stays on the server's own, so that it is counted once."""
        return self._head | ({"usage": None} if "usage" in self._head else {}) | {"choices": entries}


class _Choice:
    __slots__ = ("_echoes", "_exchange", "_held", "_lanes", "ended", "index", "size", "unchanged")

    def __init__(self, exchange: Exchange, index: int) -> None:
        self.index = index
        self.size = 0
        self.ended = self.unchanged = False
        self._exchange = exchange
        self._lanes: dict[str, Lane] = {}
        self._held: list[Json] = []
        self._echoes: list[Json] = []

    def feed(self, entry: Json) -> Json:
        """The part of a delta, and of those before it, that can be sent now."""
        if echoes := {key: entry[key] for key in ECHOES if entry.get(key)}:
            self._echoes.append(echoes)
        delta = as_object(entry.get("delta") or {}, "a `delta`")
        safe: Json = {"role": "assistant"} if delta.get("role") else {}
        held = {}
        for key, value in delta.items():
            if key in _SOURCES and isinstance(value, str):
                self.size += len(value)
                if key not in self._lanes and (value or key == "content"):
                    self._lanes[key] = Lane(self._exchange.output, _SOURCES[key])
                if safe.get("role") and not value:
                    safe[key] = ""
            elif value is not None and key != "role":
                held[key] = True if key == "audio" else value
        if held:
            self._held.append(held)
            self.size += sum(len(slot.text or "") for slot in chat.slots(held | {"role": "assistant"}))
        for key in _SOURCES:
            if (piece := delta.get(key)) and isinstance(piece, str):
                lane = self._lanes[key]
                if key == "content" and not lane.size:
                    self._end_reasoning(safe)
                _add(safe, key, lane.feed(piece))
        return safe

    def end(self, delta: Json, *, overflowed: bool = False) -> tuple[Json, bool]:
        """The fields of its last entry, which begins with `delta`, and whether the choice is blocked."""
        self.ended = True
        held = joined(self._held) or {}
        if held.keys() & self._lanes.keys():
            raise ReplyError("a delta's field is now text and now not")
        action, message = judge(self._exchange, held | {key: lane.text for key, lane in self._lanes.items()})
        shown = "content" in self._lanes and self._lanes["content"].shown
        refusal = message["content"] if action == "block" else None
        rests = {} if refusal else {key: lane.rest(message[key]) for key, lane in self._lanes.items()}
        if not refusal and (overflowed or None in rests.values()):
            self._exchange.overrule(refusal := TOO_LONG if overflowed else REFUSAL)
        if refusal:
            _add(delta, "content", f"\n\n{refusal}" if shown else refusal)
            return {"delta": delta}, True
        for key, rest in rests.items():
            _add(delta, key, rest)
        self.unchanged = action == "allow"
        delta |= {key: message[key] for key in message if key not in (*rests, "role", "audio")}
        if calls := delta.get("tool_calls"):
            delta["tool_calls"] = [c | {"index": i} for i, c in enumerate(as_objects(calls, "tool_calls"))]
        return {"delta": delta} | ((joined(self._echoes) or {}) if self.unchanged else {}), False

    def _end_reasoning(self, safe: Json) -> None:
        """The answer begins, so the reasoning's last words go first; if they may not, nor does the answer."""
        lanes = {key: lane for key, lane in self._lanes.items() if key != "content"}
        if not lanes:
            return
        for key, lane in lanes.items():
            verdict = self._exchange.output.check({"role": "assistant", key: lane.text})
            rest = None if verdict.blocked else lane.rest(checked(verdict)[key])
            _add(safe, key, rest)
            if rest is None:
                self._lanes["content"].hold()


def _texts(entry: Json) -> list[str]:
    return [slot.text for slot in chat.strings(entry.get("delta")) if slot.text and slot.path != ("role",)]


def _add(delta: Json, key: str, text: str | None) -> None:
    if text:
        delta[key] = delta.get(key, "") + text
