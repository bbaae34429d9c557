"""The `json-schema` detector."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pydantic import Field, FilePath

from wildflare.plugin import Context, Detector, Match, PluginOptions
from wildflare_plugins.detectors._schemas import Schema, parse, read_data


class JsonSchema(Detector):
    """Flags an answer that is not JSON, or does not fit a JSON Schema."""

    name = "json-schema"
    labels = ("not_json", "mismatch")
    stages = ("input", "output")
    reads = ("user", "text")
    verbatim = True
    inert = ("schema",)
    self_contained = True

    class Options(PluginOptions):
        inline: dict[str, Any] | None = Field(None, alias="schema")
        """The schema. With neither this nor `file`, any JSON passes."""
        file: FilePath | None = None
        """A JSON file that holds the schema."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        if options.file and options.inline is not None:
            raise ValueError("give either 'schema' or 'file'")
        self._schema = Schema(read_data(options.file) if options.file else options.inline or {})

    def detect(self, text: str, context: Context) -> Iterator[Match]:
        if context.aside:
            return
        try:
            value = parse(text)
        except ValueError as error:
            yield Match("not_json", reason=f"it is not valid JSON: {error}")
        else:
            if fault := self._schema.fault(value):
                yield Match("mismatch", reason=fault)
