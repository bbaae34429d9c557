"""The `keywords` detector."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator, FilePath

from wildflare.plugin import Context, Detector, Holdback, Match, PluginOptions, by_word, fold
from wildflare_plugins._list_file import entries
from wildflare_plugins.detectors._patterns.holdback import outside
from wildflare_plugins.detectors._patterns.phrases import Phrases


def _visible(word: str) -> str:
    if not fold(word).strip():
        raise ValueError("a word cannot be blank; remove it")
    return word


class Keywords(Detector):
    """Finds listed words and phrases, as whole words, in any script."""

    name = "keywords"
    quick = True
    labels = ("keyword",)
    inert = ("words", "case_sensitive")
    self_contained = True

    class Options(PluginOptions):
        words: tuple[Annotated[str, AfterValidator(_visible)], ...] = ()
        """The words and phrases to find."""
        file: FilePath | None = None
        """A text file of more, one on each line. `# ` starts a comment."""
        case_sensitive: bool = False
        """Whether upper and lower case must match too."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        words = [fold(word) for word in options.words]
        if options.file:
            words += (word for _, word in entries(options.file))
        if not words:
            raise ValueError("there is nothing to find; list some words under 'words', or in a 'file'")
        self._phrases = Phrases(words, case_sensitive=options.case_sensitive)
        self.stricter_with = {"words": "more", "file": "more", "case_sensitive": "less"}
        self.holdback = outside(Holdback(self._cuts), self._phrases.find_openings)

    def _cuts(self, text: str) -> list[int]:
        return sorted([*by_word(text), *self._phrases.cuts_within_words(text)])

    def detect(self, text: str, context: Context) -> list[Match]:
        # The reason leaves the word out, since a rule may be masking it.
        return [Match("keyword", 1.0, *span, "a listed word") for span in self._phrases.find(text)]
