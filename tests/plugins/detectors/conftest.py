from itertools import pairwise

import pytest

from wildflare.plugin import Context, by_word


class Probe:
    """A detector, and the questions that its tests ask of it."""

    def __init__(self, plugin, **options):
        self.detector = plugin(plugin.Options(**options))
        self.detector.load()

    def matches(self, text):
        return list(self.detector.detect(text, Context("output")))

    def found(self, text):
        return [text[match.start : match.end] for match in sorted(self.matches(text), key=lambda m: m.start)]

    def labelled(self, text):
        return [(match.label, text[match.start : match.end]) for match in self.matches(text)]

    def cuts(self, text):
        return list(self.detector.holdback(text)) if self.detector.holdback else []

    def pieces(self, text):
        return [text[start:end] for start, end in pairwise([0, *self.cuts(text), len(text)]) if start < end]

    def assert_keeps_its_promise(self, text, *, within_words=False):
        """No later text takes a cut back, and the two sides of each can be checked apart."""
        cuts = self.cuts(text)
        assert within_words or set(cuts) <= set(by_word(text))
        for length in range(len(text)):
            early = self.cuts(text[:length])
            assert early == cuts[: len(early)]
        for cut in cuts:
            after = [m._replace(start=m.start + cut, end=m.end + cut) for m in self.matches(text[cut:])]
            assert sorted(self.matches(text[:cut]) + after) == sorted(self.matches(text))
            assert [cut + later for later in self.cuts(text[cut:])] == [c for c in cuts if c > cut]


@pytest.fixture(scope="session")
def probe():
    """probe(plugin, **options) makes a detector to question."""
    return Probe
