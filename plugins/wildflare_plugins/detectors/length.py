"""The `length` detector."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import FilePath, PositiveInt

from wildflare.plugin import Context, Detector, Match, PluginOptions, sentences
from wildflare_plugins._scripts import UNSPACED

_UNITS = {
    "words": rf"(?=\w)[{UNSPACED}]|[^\W{UNSPACED}](?:[^\s{UNSPACED}\u2014]*)",
    "lines": r"\S[^\r\n]*",
}


class Length(Detector):
    """Flags text that is too long or too short. The span is the excess, so `redact` cuts it off."""

    name = "length"
    labels = ("too_long", "too_short")
    reads = ("user", "text")
    raw = True
    inert = ("max", "min", "unit")
    self_contained = True

    class Options(PluginOptions):
        max: PositiveInt | None = None
        """The most that passes."""
        min: PositiveInt | None = None
        """The least that passes. Space around the text does not count towards it."""
        unit: Literal["characters", "words", "sentences", "lines", "tokens"] = "characters"
        """What is counted. In a script without spaces each letter is a word, and blank lines are none."""
        tokenizer: FilePath | None = None
        """For `tokens`, your model's tokenizer.json."""

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.quick = not options.tokenizer
        self.stricter_with = {"max": "less", "min": "more"}
        if not (options.max or options.min):
            raise ValueError("there is no limit; give 'max', 'min' or both")
        if options.max and options.min and options.min > options.max:
            raise ValueError("'min' is above 'max', so nothing could pass")
        if (options.unit == "tokens") != bool(options.tokenizer):
            raise ValueError("'unit: tokens' and 'tokenizer' go together; give both or neither")

    def load(self) -> None:
        if self.options.tokenizer:
            from wildflare.models.tokenizer import Tokenizer

            self._tokenizer = Tokenizer(self.options.tokenizer)

    def detect(self, text: str, context: Context) -> Iterator[Match]:
        if context.aside:
            return
        most, least, unit = self.options.max, self.options.min, self.options.unit
        starts = self._starts(text)
        if most and len(starts) > most:
            reason = f"its length in {unit} is {len(starts):,}, and the most allowed is {most:,}"
            yield Match("too_long", 1.0, starts[most], len(text), reason)
        count = len(text.strip() if unit == "characters" else starts)
        if least and count < least:
            yield Match("too_short", reason=f"its length in {unit} is {count:,}, and the least is {least:,}")

    def _starts(self, text: str) -> Sequence[int]:
        """Where each unit starts."""
        match self.options.unit:
            case "characters":
                return range(len(text))
            case "sentences":
                return [start for start, _ in sentences(text)]
            case "tokens":
                from wildflare.models.windows import tokens

                return [start for _, start, _ in tokens(self._tokenizer, text)]
            case unit:
                return [found.start() for found in re.finditer(_UNITS[unit], text)]
