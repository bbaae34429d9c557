"""The `tools` detector."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import Field, FilePath

from wildflare.plugin import Context, Detector, Match, PluginOptions
from wildflare_plugins.detectors._schemas import Schema, parse, read_data

_SCHEMA_KEYS = ("parameters", "inputSchema", "input_schema")


class Tools(Detector):
    """Flags a call to a tool that is not allowed, or whose arguments do not fit its JSON Schema."""

    name = "tools"
    labels = ("forbidden_tool", "bad_arguments")
    stages = ("output",)
    reads = ("tool_calls",)
    verbatim = True
    inert = ("allow", "deny", "schemas")
    self_contained = True

    class Options(PluginOptions):
        allow: tuple[str, ...] | None = None
        """The tools that may be called; `*` stands for any text. By default, those that have a schema."""
        deny: tuple[str, ...] = ()
        """Tools that may never be called. With no other option, the rest may."""
        schemas: dict[str, dict[str, Any]] = Field(default_factory=dict)
        """A JSON Schema for the arguments of each tool, by name."""
        file: FilePath | None = None
        """A JSON file of more, as tool definitions in OpenAI's, Anthropic's or MCP's form."""

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.stricter_with = {"deny": "more"} if options.allow is None else {"deny": "more", "allow": "less"}
        self._schemas: dict[str, list[Schema]] = {}
        for tool, schema in (*(_definitions(options.file) if options.file else ()), *options.schemas.items()):
            try:
                self._schemas.setdefault(tool, []).extend([Schema(schema)] if schema else [])
            except ValueError as error:
                raise ValueError(f"tool '{tool}': {error}") from None
        if options.allow is None and not (self._schemas or options.deny):
            raise ValueError("no tool is named; list some under 'allow', or write 'allow: []' to allow none")
        for tool in options.schemas:
            if "*" in tool:
                raise ValueError(f"a schema is for one tool, so '{tool}' cannot hold a *")
            if not self._permits(tool):
                raise ValueError(f"'{tool}' has a schema but may not be called; check its name and 'allow'")

    def detect(self, text: str, context: Context) -> Iterator[Match]:
        if (tool := context.tool) is None:
            return
        # The model wrote the name, so only what looks like one is repeated.
        named = f"'{tool}'" if re.fullmatch(r"[\w.-]{1,64}", tool) else "this tool"
        if not self._permits(tool):
            yield Match("forbidden_tool", reason=f"{named} may not be called")
        elif fault := self._fault(tool, text):
            yield Match("bad_arguments", reason=f"in the arguments of {named}, {fault}")

    def _permits(self, tool: str) -> bool:
        allow, deny = self.options.allow, self.options.deny
        if not tool or any(fnmatchcase(tool.strip().lower(), pattern.lower()) for pattern in deny):
            return False
        if allow is None:
            return tool in self._schemas or not self._schemas
        return any(fnmatchcase(tool, pattern) for pattern in allow)

    def _fault(self, tool: str, arguments: str) -> str | None:
        if not (schemas := self._schemas.get(tool)):
            return None
        try:
            value = parse(arguments.strip() or "{}")
        except ValueError as error:
            return f"the JSON is not valid: {error}"
        # `properties` and `required` say nothing of a list or a string.
        if not isinstance(value, dict):
            return "the top level is not an object"
        return next(filter(None, (schema.fault(value) for schema in schemas)), None)


def _definitions(path: Path) -> Iterator[tuple[str, Any]]:
    """Each tool's name and schema."""
    data = read_data(path)
    tools = data.get("tools") if isinstance(data, dict) else data
    if not (isinstance(tools, list) and tools):
        raise ValueError(f"{path} must hold a list of tools, alone or under 'tools'")
    for number, entry in enumerate(tools, 1):
        tool = (entry.get("function") or entry.get("custom") or entry) if isinstance(entry, dict) else None
        if not (isinstance(tool, dict) and isinstance(tool.get("name"), str)):
            raise ValueError(f"{path}: tool {number} has no 'name'")
        yield tool["name"], next((tool[key] for key in _SCHEMA_KEYS if key in tool), None)
