"""Keeps one request's masked values, hides them wherever they recur, and restores them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from wildflare.pipeline.piece import Piece
from wildflare.text.boundaries import by_word
from wildflare.text.edits import Edit, Span, Spans
from wildflare.text.folding import fold
from wildflare.text.links import is_link, link_spans

REDACTED = "[REDACTED]"
_PLACEHOLDER = re.compile(r"<\w+>")
_MARK = re.compile(rf"{_PLACEHOLDER.pattern}|{re.escape(REDACTED)}")
_JOINED = re.compile(r"[A-Za-z0-9]{2}")
_AROUND = 64


class Origin(NamedTuple):
    """A value with the text around it, which a rule may need in order to know it for what it is."""

    text: str
    start: int
    end: int


class Vault:
    __slots__ = ("_counts", "_finder", "_first", "_placeholders", "_private", "_taken", "_unread", "_values")

    def __init__(self, first: int = 1) -> None:
        self._first = first
        self._values: dict[str, str] = {}
        self._placeholders: dict[str, str] = {}
        self._private: dict[str, Origin] = {}
        self._counts: dict[str, int] = {}
        self._taken: set[str] = set()
        self._unread: list[str] = []
        self._finder: _Finder | None = None

    def __bool__(self) -> bool:
        return bool(self._values)

    def reserve(self, texts: Iterable[str]) -> None:
        """Never hand out a placeholder that one of these texts already holds."""
        self._unread += texts

    def mask(self, piece: Piece, start: int, end: int, label: str) -> str:
        """The placeholder for a span. They are numbered in order, so a resent chat gets the same ones."""
        value = piece.value(start, end)
        if value not in self._placeholders:
            placeholder = self._next_placeholder(re.sub(r"[\W_]+", "_", fold(label).upper()))
            self._placeholders[value] = placeholder
            self._values[placeholder] = value
            before, after = piece.value(max(start - _AROUND, 0), start), piece.value(end, end + _AROUND)
            self._private[placeholder] = Origin(before + value + after, len(before), len(before + value))
            self._finder = None
        return self._met(self._placeholders[value], piece)

    def private_in(self, text: str) -> Iterator[tuple[Span, Origin]]:
        """The placeholders in a text whose values the user never wrote."""
        found = _PLACEHOLDER.finditer(text) if self._private else ()
        return ((mark.span(), self._private[mark[0]]) for mark in found if mark[0] in self._private)

    def marks(self, text: str) -> Spans:
        """Where the engine's own placeholders and redactions stand."""
        found = _MARK.finditer(text)
        return Spans(mark.span() for mark in found if mark[0] == REDACTED or mark[0] in self._values)

    def hide(self, piece: Piece) -> None:
        """Mask known values that no rule found here: a password needs its context only once."""
        if self._values:
            view = piece.views()[0]
            marks = self.marks(view.text)
            found = (edit for edit in self._find().edits(view.text) if not marks.cover(edit.start, edit.end))
            piece.edit(Edit(*view.source(start, end), self._met(mark, piece)) for start, end, mark in found)

    def restore(self, piece: Piece) -> None:
        """Put the values back, but never into a URL."""
        if self._values:
            piece.edit(self._restorations(piece))

    def cuts(self, text: str) -> Iterator[int]:
        """Where a stream may be cut: not within a placeholder, a link or a known value."""
        links, joints = Spans(link_spans(text)), self._find().joints
        for cut in by_word(text):
            if not links.cover(cut - 1, cut) and fold(text[max(cut - 2, 0) : cut]) not in joints:
                yield cut

    def _restorations(self, piece: Piece) -> Iterator[Edit]:
        for offset, view in piece.values():
            marks = [mark for mark in _PLACEHOLDER.finditer(view.text) if mark[0] in self._values]
            if not marks or (piece.is_json and is_link(view.text)):
                continue
            links = Spans(link_spans(view.text))
            for mark in marks:
                if not links.cover(mark.start(), mark.start() + 1):
                    start, end = view.source(*mark.span())
                    value = self._values[mark[0]]
                    for escape in piece.escapes:
                        value = escape(value)
                    yield Edit(offset + start, offset + end, value)

    def _met(self, placeholder: str, piece: Piece) -> str:
        if piece.context.source == "user":
            self._private.pop(placeholder, None)
        return placeholder

    def _next_placeholder(self, name: str) -> str:
        while self._unread:
            self._taken.update(_PLACEHOLDER.findall(self._unread.pop()))
        while True:
            self._counts[name] = self._counts.get(name, self._first - 1) + 1
            if (placeholder := f"<{name}_{self._counts[name]}>") not in self._taken:
                return placeholder

    def _find(self) -> _Finder:
        self._finder = self._finder or _Finder(self._placeholders)
        return self._finder


class _Finder:
    """Finds any number of values in one pass."""

    def __init__(self, placeholders: dict[str, str]) -> None:
        from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

        by_value = {plain: mark for value, mark in placeholders.items() if (plain := fold(value).strip())}
        self._by_value = by_value
        self._placeholders = list(by_value.values())
        self._search: Callable[[str], list[tuple[int, int, int]]] = AhoCorasick(
            by_value, MatchKind.LeftmostLongest, implementation=Implementation.ContiguousNFA
        ).find_matches_as_indexes
        self.joints = {value[cut - 2 : cut] for value in by_value for cut in by_word(value)}
        """The two characters before each break within a value, such as a card's spaces."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Finder, (self._by_value,)  # So that a verdict can go to another process.

    def edits(self, text: str) -> Iterator[Edit]:
        for index, start, end in self._search(text):
            if not _within_word(text, (start, end)):
                yield Edit(start, end, self._placeholders[index])


def _within_word(text: str, span: Span) -> bool:
    return any(edge and _JOINED.match(text, edge - 1) for edge in span)
