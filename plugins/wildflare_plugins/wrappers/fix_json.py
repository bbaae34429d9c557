"""The `fix-json` wrapper."""

from __future__ import annotations

from wildflare.plugin import Context, Wrapper


class FixJson(Wrapper):
    """Makes an answer valid JSON: drops the prose and code fence around it, and mends its syntax.

    An answer that holds no JSON, or several values, is left as it is.
    """

    name = "fix-json"
    stages = ("output",)
    # It lacks `own_words`, since resolving an escape can spell a word that no rule has seen.
    self_contained = True

    def load(self) -> None:
        from wildflare_plugins._json_repair import repaired

        self._repaired = repaired

    def wrap(self, text: str, context: Context) -> str:
        return self._repaired(text)
