"""The `regex` detector."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, TypeAdapter

from wildflare.plugin import Context, Detector, Match, PluginOptions
from wildflare_plugins.detectors._patterns.pattern import Pattern, between_matches
from wildflare_plugins.detectors._patterns.re2_syntax import check

_Source = Annotated[str, AfterValidator(check)]


def _check_each(patterns: object) -> object:
    """Checking the form that was given, and not the union, makes an error point at its pattern."""
    return _adapter(isinstance(patterns, dict)).validate_python(patterns)


@cache
def _adapter(is_map: bool) -> TypeAdapter[object]:
    return TypeAdapter(dict[str, _Source] if is_map else list[_Source])


class Regex(Detector):
    """Finds matches of regular expressions, in time that grows in step with the text."""

    name = "regex"
    quick = True
    inert = ("patterns",)
    self_contained = True

    class Options(PluginOptions):
        patterns: Annotated[list[str] | dict[str, str], BeforeValidator(_check_each)]
        """Patterns in RE2's syntax: a list, whose label is `pattern`, or a map from label to pattern."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.stricter_with = {"patterns": "more"}
        if not options.patterns:
            raise ValueError("there is nothing to find; list at least one pattern")
        if isinstance(options.patterns, dict):
            named = [(label, f"'{label}'", source) for label, source in options.patterns.items()]
        else:
            named = [("pattern", str(number), source) for number, source in enumerate(options.patterns, 1)]
        # A pattern may spell out the very value that it hides, so a reason gives only its name.
        self._patterns = [
            (label, f"matches pattern {name}", Pattern(source)) for label, name, source in named
        ]
        self.labels = tuple(dict.fromkeys(label for label, _, _ in named))
        self.holdback = between_matches([pattern for _, _, pattern in self._patterns])

    def detect(self, text: str, context: Context) -> Iterator[Match]:
        data = text.encode()
        for label, reason, pattern in self._patterns:
            for start, end in pattern.find(data):
                yield Match(label, 1.0, start, end, reason)
