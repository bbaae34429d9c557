"""The `cite` wrapper."""

from __future__ import annotations

import re
from functools import cache

from wildflare.plugin import Context, Edit, Passage, PluginOptions, Traced, Wrapper, by_word, sentences
from wildflare_plugins.wrappers._marks import as_markdown


class Cite(Wrapper):
    """Lists, below an answer, the passages that support it. A passage that supports no claim is left out."""

    name = "cite"
    stages = ("output",)
    inert = ("heading", "fields", "quote", "inline")
    self_contained = True

    class Options(PluginOptions):
        heading: str = "Sources:"
        """The line above the list."""
        fields: tuple[str, ...] = ("url",)
        """The fields to show for each passage that has them."""
        quote: bool = False
        """Whether to quote the supporting sentence. A passage with no title and no such field always is."""
        inline: bool = False
        """Whether to put a number such as [1] on each supported sentence. A stream is then held whole."""

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.holdback = None if options.inline else by_word

    def load(self) -> None:
        from wildflare_plugins.wrappers._support import Support

        self._support = Support

    def wrap(self, text: str, context: Context) -> str:
        if context.partial or not context.passages:  # The list follows a stream's last part.
            return text
        passages, support = context.passages, self._support(context.passages)
        sources_of = cache(support.sources)
        labels: dict[int, str] = {}
        numbers: dict[str, int] = {}  # The parts of one document may share a label.
        marks: list[Edit] = []
        in_code = False
        for start, end in sentences(text):
            sentence = text[start:end]
            in_code ^= sentence.count("```") % 2 == 1
            if in_code or not (sources := sources_of(sentence)):
                continue
            for at, quote in sources:
                if at not in labels:
                    labels[at] = self._label(passages[at], quote)
                    numbers.setdefault(labels[at], len(numbers) + 1)
            cited = "".join(f"[{n}]" for n in sorted({numbers[labels[at]] for at, _ in sources}))
            place = start + len(sentence.rstrip(".!;:| "))
            marks.append(Edit(place, place, f" {cited}"))
        if not numbers:
            return text
        if self.options.inline:
            text = Traced(text).edit(marks).text
        gap = "\n" * (2 - text[-2:].count("\n") if text.endswith("\n") else 2)
        lines = [self.options.heading, *(f"{number}. {label}" for label, number in numbers.items())]
        return text + gap + "\n".join(filter(None, lines))

    def _label(self, passage: Passage, quote: str) -> str:
        values = (passage.fields.get(name) for name in self.options.fields)
        parts = [part for part in (passage.title, *(str(v) for v in values if v is not None)) if part.strip()]
        if self.options.quote or not parts:
            parts.append(f"“{quote}”")
        return as_markdown(re.sub(r"\s+", " ", " — ".join(parts)).strip())
