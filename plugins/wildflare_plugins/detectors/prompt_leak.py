"""The `prompt-leak` detector."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Annotated

from pydantic import Field, FilePath

from wildflare.plugin import Context, Detector, Match, PluginOptions, by_sentence, fold, sentences
from wildflare.records import read_text
from wildflare_plugins._scripts import UNSPACED

type Words = tuple[str, ...]

# Apostrophes are left out, as models swap straight ones for curly.
_WORD = rf"(?=\w)[{UNSPACED}]|[^\W_{UNSPACED}]+"
# How a sentence starts when it is addressed to the model, and so has no place in an answer.
_ORDER = (
    r"(?:\d+ )?(?:you (?:are|re|must|should|will)|your (?:name|job|role|task|goal)|act as|never|always"
    r"|do not|don t|under no|(?:only )?(?:answer|respond|reply|refuse)"
    r"|(?:if|when) (?:asked|the user|a user))\b"
)
_SHORTEST_ORDER = 6
_ORDER_WORDS = 8


class PromptLeak(Detector):
    """Finds sentences that repeat the system prompt word for word."""

    name = "prompt-leak"
    quick = True
    labels = ("prompt_leak",)
    stages = ("output",)
    holdback = by_sentence
    inert = ("prompt", "words", "allow")
    self_contained = True

    class Options(PluginOptions):
        prompt: str = ""
        """A prompt to protect, besides the conversation's system messages."""
        file: FilePath | None = None
        """A text file that holds one."""
        words: Annotated[int, Field(ge=4, le=64)] = 16
        """How many words in a row make a leak. An instruction to the model needs only its first eight."""
        allow: tuple[str, ...] = ()
        """Parts of the prompt that are meant to be said, such as a greeting."""

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.stricter_with = {"words": "less", "allow": "less"}
        self._own = (options.prompt, read_text(options.file) if options.file else "")
        # A stream asks about the same prompts at each sentence.
        self._protected = lru_cache(maxsize=8)(self._runs_to_protect)

    def detect(self, text: str, context: Context) -> Iterator[Match]:
        if not (protected := self._protected(tuple(context.instructions))):
            return
        for start, end in sentences(text):
            words = _words(text[start:end])
            if any(not runs.isdisjoint(_runs(words, length)) for length, runs in protected.items()):
                yield Match("prompt_leak", 1.0, start, end, "it repeats the system prompt")

    def _runs_to_protect(self, instructions: tuple[str, ...]) -> dict[int, set[int]]:
        """The hash of each run of words that gives a prompt away, by its length."""
        protected: dict[int, set[int]] = {}
        for prompt in map(fold, filter(None, (*self._own, *instructions))):
            protected.setdefault(self.options.words, set()).update(_runs(_words(prompt), self.options.words))
            for start, end in sentences(prompt):
                opening = _words(prompt[start:end])[:_ORDER_WORDS]
                if len(opening) >= _SHORTEST_ORDER and re.match(_ORDER, " ".join(opening)):
                    protected.setdefault(len(opening), set()).add(hash(opening))
        for allowed in self.options.allow:
            for length, runs in protected.items():
                runs.difference_update(_runs(_words(fold(allowed)), length))
        return protected


def _words(text: str) -> Words:
    return tuple(re.findall(_WORD, text.casefold()))


def _runs(words: Words, length: int) -> Iterable[int]:
    return (hash(words[start : start + length]) for start in range(len(words) - length + 1))
