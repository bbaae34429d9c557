"""YAML, read into values that know their file, line and column.

The tree is built from PyYAML's events, not by its loader, which keeps the last of two equal keys,
reads `no` as false and expands aliases without limit.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from wildflare.errors import PolicyError, Problem

MAX_FILE_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_ALIAS_CHARACTERS = 1_000_000
_CHARACTERS_PER_VALUE = 10  # What a value weighs besides its text, so that empty ones count too.

_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")
_SYNTAX_FIXES = {
    "cannot start any token": "indent with spaces, and quote text that starts with a symbol",
    "nesting depth": f"values may not be nested over {MAX_DEPTH} deep",
    "tab character": "indent with spaces",
    "escape": "use single quotes around text with backslashes",
    "mapping values": "check the indentation, and quote text that holds ': '",
}


@dataclass(slots=True)
class Node:
    """A scalar, a list of nodes or a map of them."""

    value: Any
    file: Path
    line: int
    column: int
    text: str = ""
    """A scalar as it was written."""
    key: Node | None = field(default=None, repr=False)
    """The key that it stands under, in a map."""

    @property
    def fields(self) -> dict[str, Node]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> list[Node]:
        return self.value if isinstance(self.value, list) else []

    def holding(self, value: Any) -> Node:
        return Node(value, self.file, self.line, self.column, self.text, self.key)

    def plain(self) -> Any:
        """Its value, with no nodes inside."""
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        return [node.plain() for node in self.value] if isinstance(self.value, list) else self.value

    def at(self, *path: str | int) -> Node:
        """The deepest node on a path. Steps that name nothing are passed over."""
        node = self
        for step in path:
            if step in node.fields or step in range(len(node.items)):
                node = node.value[step]
        return node

    def problem(self, message: str) -> Problem:
        return Problem(str(self.file), self.line, self.column, message)

    def key_problem(self, message: str) -> Problem:
        return (self.key or self).problem(message)


def read_yaml(file: Path, problems: list[Problem]) -> Node:
    """Read a file, noting its lesser mistakes in `problems`. Raises `PolicyError` if it cannot go on."""
    with file.open("rb") as stream:
        return parse_yaml(stream.read(MAX_FILE_BYTES + 1), file, problems)


def parse_yaml(data: bytes, file: Path, problems: list[Problem]) -> Node:
    """As `read_yaml`, for a file that holds `data`."""
    start = Node(None, file, 1, 1)
    if len(data) > MAX_FILE_BYTES:
        raise _fatal(start, f"the file is over {MAX_FILE_BYTES:,} bytes; move long lists to their own files")
    try:
        documents = _Builder(file, yaml.parse(data, yaml.CSafeLoader), problems).documents()
    except yaml.reader.ReaderError as error:
        place = replace(start, line=data.count(b"\n", 0, error.position) + 1)
        raise _fatal(place, f"{error.reason}; save the file as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        cause = str(error.problem)
        fixes = (fix for sign, fix in _SYNTAX_FIXES.items() if sign in cause)
        fix = next(fixes, "check the indentation, brackets and quotes up to here")
        if "\N{NO-BREAK SPACE}".encode() in data:
            fix += ", and replace the file's no-break spaces"
        raise _fatal(_node_at(file, error.problem_mark), f"invalid YAML: {cause}; {fix}") from None
    problems += (extra.problem("a policy is one YAML document; remove the '---'") for extra in documents[1:])
    return documents[0] if documents else start


def _fatal(node: Node, message: str) -> PolicyError:
    return PolicyError([node.problem(message)])


def _node_at(file: Path, mark: Any) -> Node:
    return Node(None, file, mark.line + 1, mark.column + 1)


def _scalar(text: str) -> Any:
    if (lower := text.lower()) in _CONSTANTS:
        return _CONSTANTS[lower]
    if text[0].isalpha():
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else text


class _Builder:
    def __init__(self, file: Path, events: Iterable[Any], problems: list[Problem]) -> None:
        self._file = file
        self._events = iter(events)
        self._problems = problems
        self._anchors: dict[str, Node] = {}
        self._alias_allowance = MAX_ALIAS_CHARACTERS

    def documents(self) -> list[Node]:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        roots = [self._node(next(self._events), 0) for _ in starts]
        return [root for root in roots if root.value is not None]

    def _node(self, event: Any, depth: int) -> Node:
        node = _node_at(self._file, event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _fatal(node, f"unknown alias '*{event.anchor}'; define it above, or quote the text")
            self._charge(node, self._anchors[str(event.anchor)], depth)
            return replace(self._anchors[str(event.anchor)])
        _check_depth(node, depth)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            self._problems.append(
                node.problem("a policy holds no YAML tags; quote text that starts with '!'")
            )
        if isinstance(event, yaml.ScalarEvent):
            if "\0" in event.value:
                raise _fatal(node, "text cannot hold a null character; remove it")
            node.text = event.value
            node.value = event.value if event.style or event.tag else _scalar(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            node.value = list(self._children(depth))
        else:
            node.value = self._map(self._children(depth))
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._node(event, depth + 1)

    def _map(self, children: Iterator[Node]) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key, value in zip(children, children, strict=True):
            value.key = key
            if not key.text:
                self._problems.append(
                    key.problem("a key must be plain text; quote text that holds '{' or ':'")
                )
            elif key.text == "<<" and all(source.fields for source in value.items or [value]):
                for source in value.items or [value]:
                    merged = source.fields | merged
            elif (first := own.setdefault(key.text, value)) is not value:
                line = (first.key or first).line
                self._problems.append(key.problem(f"'{key.text}' repeats line {line}; keep one of the two"))
        return merged | own

    def _charge(self, alias: Node, node: Node, depth: int) -> None:
        _check_depth(alias, depth)
        self._alias_allowance -= _CHARACTERS_PER_VALUE + len(node.text) + sum(map(len, node.fields))
        if self._alias_allowance < 0:
            raise _fatal(alias, f"aliases expand to over {MAX_ALIAS_CHARACTERS:,} characters; use fewer")
        for child in node.items or node.fields.values():
            self._charge(alias, child, depth + 1)


def _check_depth(node: Node, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise _fatal(node, f"values are nested over {MAX_DEPTH} deep; flatten them")
