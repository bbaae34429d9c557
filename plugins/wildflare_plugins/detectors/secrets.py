"""The `secrets` detector."""

from __future__ import annotations

from functools import cache

from wildflare.plugin import Context, Detector, Match, PluginOptions
from wildflare_plugins.detectors._patterns.finder import Finder
from wildflare_plugins.detectors._patterns.holdback import by_word_outside


class Secrets(Detector):
    """Finds API keys, tokens, private keys and passwords."""

    name = "secrets"
    quick = True
    labels = ("api_key", "jwt", "private_key", "password", "secret")
    self_contained = True

    def __init__(self, options: PluginOptions) -> None:
        super().__init__(options)
        self._finders = _finders()
        self.holdback = by_word_outside(*(finder.held for finder in self._finders))

    def detect(self, text: str, context: Context) -> list[Match]:
        # Where two finders report one value, the earlier has the more exact label.
        found: dict[tuple[int | None, int | None], Match] = {}
        for finder in self._finders:
            for match in finder.find(text):
                found.setdefault((match.start, match.end), match)
        return list(found.values())


@cache
def _finders() -> tuple[Finder, ...]:
    from wildflare_plugins.detectors._patterns import commands, credentials, private_keys, tokens

    return (
        *(tokens.ApiKeys(), tokens.WebTokens(), private_keys.PrivateKeys()),
        *(credentials.UrlPasswords(), commands.CommandPasswords(), credentials.Assignments()),
    )
