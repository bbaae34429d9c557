"""Searching a text for many words and phrases at once, whatever their case and spacing."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from unicodedata import category

from wildflare.plugin import by_word
from wildflare_plugins._scripts import HANGUL, UNSPACED
from wildflare_plugins.detectors._patterns.holdback import Span

# The automaton lists a whole search's hits at once, so it gets a long text in windows.
_WINDOW = 1 << 16


class Phrases:
    """Finds whole words and phrases in one pass, however many there are."""

    def __init__(self, phrases: Iterable[str], *, case_sensitive: bool) -> None:
        self._case_sensitive = case_sensitive
        keys = {self._plain(phrase).strip() for phrase in phrases}
        self._whole = _Automaton(keys)
        self._openings = _Automaton({key[:cut] for key in keys for cut in by_word(key)})
        self._long_run = re.compile(rf"(?<!\S)\S{{{self._whole.longest + 2},}}").finditer
        self._unspaced = re.compile(f"[{UNSPACED}]").match
        self._particle = re.compile(f"[{HANGUL}]").match

    def find(self, text: str) -> list[Span]:
        """Where each phrase stands. Spans may overlap."""
        plain = self._plain(text)
        spans = [
            (start, end)
            for start, end in self._whole.find(plain)
            if self._is_edge(plain, start) and (self._is_edge(plain, end) or self._particle(plain, end))
        ]
        return self._trace(spans, text)

    def find_openings(self, text: str) -> list[Span]:
        """Where the first words of a phrase stand, with the space after them."""
        plain = self._plain(text)
        spans = [span for span in self._openings.find(plain) if self._is_edge(plain, span[0])]
        return self._trace(spans, text)

    def cuts_within_words(self, text: str) -> Iterator[int]:
        """Where a long run of text may be cut: no phrase touches the place, whatever comes next.

        Even a phrase within a longer word counts, since a cut beside it would make it a whole one.
        """
        runs = list(self._long_run(text))
        if runs:
            spans = self._trace(list(self._whole.find(self._plain(text))), text)
            touched = {at for start, end in spans for at in range(start, end + 1)}
            # The last character may yet take an accent, so it settles nothing.
            places = (at for run in runs for at in range(run.start() + 1, run.end() - self._whole.longest))
            yield from (at for at in places if at not in touched and category(text[at])[0] != "M")

    def _plain(self, text: str) -> str:
        """`text` with one kind of apostrophe, one space for any white space, and by default no case."""
        text = text.replace("’", "'")
        if not self._case_sensitive:
            text = text.replace("İ", "i").casefold()
        return text if text.isprintable() and "  " not in text else re.sub(r"\s{2,}|[^\S ]", " ", text)

    def _is_edge(self, text: str, at: int) -> bool:
        """Whether a word can begin or end at this offset."""
        if at in (0, len(text)) or not _is_in_word(text[at - 1]):
            return True
        if text[at].isalnum():
            return bool(self._unspaced(text, at - 1) or self._unspaced(text, at))
        return not _is_in_word(text[at])

    def _trace(self, spans: list[Span], text: str) -> list[Span]:
        """Turn spans of the plain form into spans of `text`."""
        if not spans:
            return spans
        growing = "" if text.isascii() else "".join(c for c in set(text) if len(self._plain(c)) > 1)
        # Each piece that changes length is followed by a place where the two texts are in step again.
        in_plain, in_text = [0], [0]
        for piece in re.finditer("|".join([r"\s{2,}", *sorted(growing)]), text):
            in_plain.append(in_plain[-1] + piece.start() - in_text[-1] + len(self._plain(piece[0])))
            in_text.append(piece.end())

        def trace(at: int) -> int:
            step = bisect_right(in_plain, at) - 1
            return in_text[step] + at - in_plain[step]

        return [(trace(start), trace(end)) for start, end in spans]


def _is_in_word(character: str) -> bool:
    return character.isalnum() or category(character)[0] == "M"


class _Automaton:
    def __init__(self, keys: set[str]) -> None:
        from ahocorasick_rs import AhoCorasick

        self._search = AhoCorasick(keys, store_patterns=False).find_matches_as_indexes
        self.longest = max(map(len, keys), default=0)

    def find(self, text: str) -> Iterator[Span]:
        for offset in range(0, len(text), _WINDOW):
            for _, start, end in self._search(text[offset : offset + _WINDOW + self.longest], True):
                if start < _WINDOW:
                    yield offset + start, offset + end
