"""Nearby words, which say what a value is when its shape does not."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from wildflare_plugins.detectors._patterns.holdback import Span

DASH = r"[-\u2010-\u2015\u2212]"
REACH = 32

# A word may be part of a name, as in phone_number or homePhone.
_WORD_START = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
# A form may put the value on the line after its label.
_BETWEEN = r"(?:[^\d\n]|(?<=[:?])\n)"
_TO_LAST_DIGIT = re.compile(r"(?s).*\d")
_REFERENCES = (
    *("id", "invoice", "isbn", "item", "model", "order", "part", "patent", "ref", "serial", "sku"),
    *("ticket", "tracking", "transaction", "upc", "case number", "confirmation number", "reference number"),
)


class Cue:
    """Words that count within `reach` characters before a value, with no digit or new line between.

    `link` is a pattern for all that stands between the word and the value.
    """

    def __init__(self, words: Collection[str], link: str = "(?s:.*)", reach: int = REACH) -> None:
        word = rf"{_WORD_START}(?i:{'|'.join(map(re.escape, words))})s?(?![a-z])"
        self._before = re.compile(rf"{word}(?={_BETWEEN}{{0,{reach}}}+\Z)(?i:{link})\Z")
        self._window = max(map(len, words)) + 1 + reach
        self._has_no_digits = not any(map(_TO_LAST_DIGIT.match, words))
        openings = {re.escape(word[: gap.end()]) for word in words for gap in re.finditer(" ", word)}
        unfinished = "".join(
            f"|{_WORD_START}(?i:{opening})" for opening in sorted(openings, key=len, reverse=True)
        )
        # Looking ahead lets one word stand within another's reach.
        self._held = re.compile(rf"(?=({word}{_BETWEEN}{{0,{reach}}}{unfinished}))")

    def before(self, text: str, start: int) -> bool:
        earliest = max(start - self._window, 0)
        # The search is slow, and in a table of numbers it has hardly anywhere to look.
        if self._has_no_digits and (numbers := _TO_LAST_DIGIT.match(text, earliest, start)):
            earliest = numbers.end()
        return bool(self._before.search(text, earliest, start))

    def held(self, text: str) -> Iterator[Span]:
        return (found.span(1) for found in self._held.finditer(text))


def reference_cue() -> Cue:
    """What marks a number as a thing's, and no person's: "order no.", "ISBN"."""
    return Cue(_REFERENCES, r"[\W_]*+(?:(?:number|no|id|code|is)[\W_]*+)*+", reach=14)
