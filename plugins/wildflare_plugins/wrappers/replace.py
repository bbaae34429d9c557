"""The `replace` wrapper."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pydantic import Field

from wildflare.plugin import Context, Edit, PluginOptions, Traced, Wrapper, fold, folded
from wildflare_plugins.detectors._patterns.holdback import Span, by_word_outside
from wildflare_plugins.detectors._patterns.phrases import Phrases
from wildflare_plugins.wrappers._marks import MARK

# A link or an e-mail address would break, and a placeholder would not be restored.
_KEPT = rf"{MARK}|(?:://|\bwww\.)[!-~]*+|(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]++(?:@|(?<=\.com|\.org|\.net)/)[!-~]++"


class Replace(Wrapper):
    """Replaces whole words and phrases. Links, e-mail addresses and placeholders are left alone."""

    name = "replace"
    quick = True
    own_words = True
    inert = ("words", "case_sensitive")
    self_contained = True

    class Options(PluginOptions):
        words: dict[str, str] = Field(min_length=1)
        """Each word or phrase, and what to put in its place."""
        case_sensitive: bool = False
        """Whether case must match. If not, a replacement takes on the capitals that the text added."""

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._entries: dict[str, tuple[str, str]] = {}
        for old, new in options.words.items():
            if not (key := self._key(fold(old))):
                raise ValueError("a word cannot be blank; remove it")
            if key in self._entries:
                raise ValueError(f"'{old}' is listed twice; remove one, or set 'case_sensitive'")
            self._entries[key] = old, new
        self._phrases = Phrases(map(fold, options.words), case_sensitive=options.case_sensitive)
        self.holdback = by_word_outside(self._openings)

    def wrap(self, text: str, context: Context) -> str:
        return Traced(text).edit(self._edits(folded(Traced(text)))).text

    def _edits(self, plain: Traced) -> Iterator[Edit]:
        """The first and longest match wins, and a replacement is not searched again."""
        if not (spans := self._phrases.find(plain.text)):
            return
        kept = (found.span() for found in re.finditer(_KEPT, plain.text))
        done = replaced = 0
        next_kept = next(kept, None)
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            while next_kept and next_kept[1] <= start:
                next_kept = next(kept, None)
            written = plain.text[start:end]
            entry, source = self._entries.get(self._key(written)), plain.source(start, end)
            if entry and start >= done and source[0] >= replaced and not (next_kept and next_kept[0] < end):
                done, replaced = end, source[1]
                yield Edit(*source, _in_case_of(written, *entry))

    def _openings(self, text: str) -> Iterator[Span]:
        plain = folded(Traced(text))
        return (plain.source(*span) for span in self._phrases.find_openings(plain.text))

    def _key(self, phrase: str) -> str:
        phrase = " ".join(phrase.replace("’", "'").split())
        return phrase if self.options.case_sensitive else phrase.replace("İ", "i").casefold()


def _in_case_of(written: str, old: str, new: str) -> str:
    """A replacement with capitals of its own, such as iPhone, keeps its spelling."""
    if not (old.islower() and new.partition(" ")[0].islower()):
        return new
    if written.isupper() and len(written) > 1:
        return new.upper()
    return new[0].upper() + new[1:] if written[0].isupper() else new
