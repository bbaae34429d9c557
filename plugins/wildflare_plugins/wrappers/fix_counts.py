"""The `fix-counts` wrapper."""

from __future__ import annotations

from wildflare.plugin import Context, Traced, Wrapper


class FixCounts(Wrapper):
    """Corrects an answer's count of a word, of the letters in a word, or of the items in its own list.

    It reads English, and changes nothing when it is unsure what is counted.
    """

    name = "fix-counts"
    stages = ("output",)
    own_words = True
    self_contained = True

    def load(self) -> None:
        from wildflare_plugins.wrappers._figures.counts import count_corrections
        from wildflare_plugins.wrappers._figures.lists import list_corrections

        self._counts, self._lists = count_corrections, list_corrections

    def wrap(self, text: str, context: Context) -> str:
        text = Traced(text).edit(self._lists(text)).text
        return Traced(text).edit(sorted(self._counts(text, context))).text
