"""The `topics` detector."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import batched
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import Field

from wildflare.models import DEFAULT_EMBEDDER
from wildflare.plugin import (
    Context,
    Detector,
    Device,
    Match,
    ModelName,
    PluginOptions,
    by_sentence,
    sentences,
)

if TYPE_CHECKING:
    from wildflare_plugins.detectors._topic_space import Likeness

Examples = Annotated[tuple[Annotated[str, Field(pattern=r"\w")], ...], Field(min_length=1)]

OFF_TOPIC = "off_topic"
# A long sentence is read in parts, so that its end is not drowned by the rest.
_LONGEST_SENTENCE = 500
_PASSAGE = 400
_FEWEST_BYTES = 12
_SENTENCES_AT_ONCE = 256


class _Sentence(NamedTuple):
    start: int
    end: int
    likeness: Likeness


class Topics(Detector):
    """Flags text that is like the examples of a denied topic, or unlike those of every allowed one."""

    name = "topics"
    reads = ("user", "text")
    inert = ("allow", "deny")

    class Options(PluginOptions):
        allow: dict[str, Examples] = Field(default_factory=dict)
        """Example sentences for each topic that belongs. Text on none of them is `off_topic`."""
        deny: dict[str, Examples] = Field(default_factory=dict)
        """Example sentences for each topic to flag. Its name is the label."""
        model: ModelName = DEFAULT_EMBEDDER
        """The embedder: a hub name or a folder. The default reads English."""
        device: Device = "auto"
        """Where the model runs."""

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        if not (options.allow or options.deny):
            raise ValueError("there are no topics; give some examples under 'allow' or 'deny'")
        if clashes := options.deny.keys() & {*options.allow, OFF_TOPIC, "default"}:
            raise ValueError(f"the name '{min(clashes)}' is taken; rename that denied topic")
        self.threshold = dict.fromkeys(options.deny, 0.5) | ({OFF_TOPIC: 0.8} if options.allow else {})
        self.labels = tuple(self.threshold)
        # A sentence that strays is excused by its neighbours, so `allow` needs them too.
        self.holdback = None if options.allow else by_sentence

    def load(self) -> None:
        from wildflare.models.embedder import Embedder
        from wildflare_plugins.detectors._topic_space import TopicSpace

        options = self.options
        self._space = TopicSpace(Embedder(options.model, options.device), options.allow, options.deny)

    def detect(self, text: str, context: Context) -> Iterator[Match]:
        if context.aside:
            return
        read = list(self._read(text))
        for start, end, likeness in read:
            for topic, score in likeness.denied.items():
                if score > max(likeness.allowed, likeness.small_talk):
                    yield Match(topic, score, start, end, f"it is like the examples of '{topic}'")
        if self.options.allow:
            for passage in _passages([sentence for sentence in read if _has_a_subject(sentence, text)]):
                score = 1 - max(sentence.likeness.allowed for sentence in passage)
                yield Match(OFF_TOPIC, score, passage[0].start, passage[-1].end, "it is on no allowed topic")

    def _read(self, text: str) -> Iterator[_Sentence]:
        spans = (
            (start, min(start + _LONGEST_SENTENCE, last))
            for first, last in sentences(text)
            for start in range(first, last, _LONGEST_SENTENCE)
        )
        for batch in batched(spans, _SENTENCES_AT_ONCE):
            found = self._space.compare([text[start:end] for start, end in batch])
            yield from (_Sentence(*span, likeness) for span, likeness in zip(batch, found, strict=True))


def _has_a_subject(sentence: _Sentence, text: str) -> bool:
    """A greeting, an order number or "the blue one" is on no topic, and off none."""
    letters = "".join(filter(str.isalpha, text[sentence.start : sentence.end]))
    return len(letters.encode()) >= _FEWEST_BYTES and not sentence.likeness.is_small_talk


def _passages(read: list[_Sentence]) -> list[list[_Sentence]]:
    """Runs of sentences. A short last one joins the run before it."""
    passages: list[list[_Sentence]] = []
    for sentence in read:
        is_full = passages and sentence.start - passages[-1][0].start >= _PASSAGE
        if not passages or (is_full and read[-1].end - sentence.start >= _PASSAGE // 2):
            passages.append([])
        passages[-1].append(sentence)
    return passages
