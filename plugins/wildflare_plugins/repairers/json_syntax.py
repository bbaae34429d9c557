"""The `json` repairer."""

from __future__ import annotations

from collections.abc import Sequence

from wildflare.plugin import Context, Match, Repairer


class JsonSyntax(Repairer):
    """Mends an answer's JSON as `fix-json` does, but before a rule such as `json-schema` blocks it."""

    name = "json"
    self_contained = True

    def load(self) -> None:
        from wildflare_plugins._json_repair import repaired

        self._repaired = repaired

    def repair(self, text: str, matches: Sequence[Match], context: Context) -> str | None:
        return None if context.partial else self._repaired(text)
