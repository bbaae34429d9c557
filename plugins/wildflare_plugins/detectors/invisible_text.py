"""The `invisible-text` detector."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wildflare.plugin import Context, Detector, Match, PluginOptions, by_word

STRAY = 0.3
"""The score of a lone mark, such as copying from a web page leaves behind."""

# Unicode's default-ignorable code points, and the controls that text for a terminal has no use for.
_RUN = (
    r"[\x00-\x06\x0e-\x1a\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    r"\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
_TAG = r"[\U000e0000-\U000e007f]"
_OVERRIDE = r"[\u202d\u202e]"
_DIRECTION = r"[\u061c\u200e\u200f\u202a-\u202c\u2066-\u2069]"
# A joiner shapes emoji, Arabic and Indic letters. A selector chooses a glyph.
_SHAPING = r"[\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]?[\u200c\u200d]?"
_BLACK_FLAG = "\U0001f3f4"
# England, Scotland and Wales: the only flags spelt in tags that are widely drawn.
_FLAGS = {"".join(chr(0xE0000 + ord(c)) for c in f"gb{land}\x7f") for land in ("eng", "sct", "wls")}
_SHORTEST_PAYLOAD = 4


class InvisibleText(Detector):
    """Finds characters that a model reads and a person cannot see. Emoji and the world's scripts pass."""

    name = "invisible-text"
    quick = True
    labels = ("hidden_message", "reordering", "zero_width")
    raw = True
    holdback = by_word
    self_contained = True

    def __init__(self, options: PluginOptions) -> None:
        super().__init__(options)
        self._run, self._tag, self._override = map(re.compile, (_RUN, _TAG, _OVERRIDE))
        self._direction, self._shaping = map(re.compile, (_DIRECTION, _SHAPING))

    def detect(self, text: str, context: Context) -> Iterator[Match]:
        for run in self._run.finditer(text):
            start, end = run.span()
            if judged := self._judge(run[0], text[max(start - 1, 0) : start], text[end : end + 1]):
                label, score, reason = judged
                yield Match(label, score, start, end, reason)

    def _judge(self, run: str, before: str, after: str) -> tuple[str, float, str] | None:
        if self._tag.search(run):
            is_flag = before == _BLACK_FLAG and run in _FLAGS
            return None if is_flag else ("hidden_message", 1.0, "text spelt in Unicode tag characters")
        if self._override.search(run):
            return "reordering", 1.0, "a control that shows letters in another order than they are read"
        # Right-to-left text stacks direction marks, though never many.
        if len(self._direction.sub("", run, _SHORTEST_PAYLOAD)) >= _SHORTEST_PAYLOAD:
            return "hidden_message", 1.0, f"{len(run):,} invisible characters in a row"
        if run == "\xad":  # where a word may be hyphenated
            return None
        if (before + after).isascii() and before.isalpha() and after.isalpha():
            return "zero_width", 0.8, "an invisible character within a word"
        if self._shaping.fullmatch(run) and not (before + after).isascii():
            return None
        return "zero_width", STRAY, "a stray invisible character"
