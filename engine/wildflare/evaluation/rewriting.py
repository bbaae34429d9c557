"""Writes thresholds into a policy file. Only their own characters change, so comments and layout stay."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import yaml

from wildflare.errors import DataError, PolicyError
from wildflare.evaluation.tuning import Thresholds
from wildflare.files import replacing
from wildflare.policy import Rule, load_policy

type Node = Any
"""One of PyYAML's, which knows where it starts and ends."""

_MARK = "\N{BYTE ORDER MARK}"


def write_thresholds(file: Path, thresholds: Thresholds, plugins: Iterable[object] = ()) -> None:
    """The file is replaced in one step, and only if the new text means what it should."""
    plugins = list(plugins)
    cure = f"cannot write the thresholds into {file} without changing something else; copy them in by hand"
    wanted = {rule.id: dict(rule.thresholds) for rule in load_policy(file, plugins).rules}
    try:
        original = file.read_bytes().decode()
    except UnicodeDecodeError:
        raise DataError(f"cannot write the thresholds into {file}: save it as UTF-8") from None
    text = original.removeprefix(_MARK)
    # The draft stands beside the policy, whose paths are relative to its folder.
    with NamedTemporaryFile(dir=file.parent, prefix=".", suffix=".draft", delete_on_close=False) as draft:
        try:
            for rule, values in thresholds.items():
                wanted[rule.id] |= (changes := keys_for(rule, values))
                for label, value in changes.items():
                    text = _Document(text).with_threshold(rule, label, value)
            draft.write((_MARK * original.startswith(_MARK) + text).encode())
            draft.close()
            meant = {rule.id: dict(rule.thresholds) for rule in load_policy(draft.name, plugins).rules}
        except (PolicyError, yaml.YAMLError):
            raise DataError(cure) from None
        if meant != wanted:
            raise DataError(cure)
        with replacing(file) as final:
            shutil.copyfile(draft.name, final)


def keys_for(rule: Rule, values: Mapping[str, float]) -> dict[str, float]:
    """What to put under `threshold`. Labels that no policy names share `default` where they agree."""
    named = {label: value for label, value in values.items() if label in rule.thresholds}
    others = {value for label, value in values.items() if label not in named}
    can_share = len(others) == 1 and rule.thresholds.get("default", 0) is not None
    return {"default": others.pop()} | named if can_share else dict(values)


def written(keys: Mapping[str, float]) -> str:
    """A threshold in YAML."""
    if keys.keys() == {"default"}:
        return _number(keys["default"])
    return "{" + ", ".join(f"{_name(label)}: {_number(value)}" for label, value in keys.items()) + "}"


class _Document:
    def __init__(self, text: str) -> None:
        self._text = text
        self._root: Node = yaml.compose(text, yaml.SafeLoader)
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def with_threshold(self, rule: Rule, label: str, value: float) -> str:
        threshold = written({label: value})
        rules = _field(self._root, rule.stage)
        items = rules.value if isinstance(rules, yaml.SequenceNode) else []
        own = next((item for item in items if getattr(_field(item, "id"), "value", None) == rule.id), None)
        if own is None:
            return self._with_override(rule, rules, threshold)
        old = _field(own, "threshold")
        if old is None:
            return self._with_field(own, f"threshold: {threshold}")
        if isinstance(old, yaml.ScalarNode):
            both = f"{{default: {old.value}, {threshold[1:]}"
            return self._replacing(old, threshold if label == "default" else both)
        if entry := _field(old, label):
            return self._replacing(entry, _number(value))
        return self._with_field(old, f"{_name(label)}: {_number(value)}")

    def _with_override(self, rule: Rule, rules: Node, threshold: str) -> str:
        """An inherited rule is changed by one with its id."""
        fields = [f"id: {_name(rule.id)}", f"threshold: {threshold}"]
        inline = f"{{{', '.join(fields)}}}"
        if rules is None:
            if self._root.flow_style:
                return self._with_field(self._root, f"{rule.stage}: [{inline}]")
            lines = ["", f"{rule.stage}:", f"  - {fields[0]}", f"    {fields[1]}"]
            return self._below(self._root, lines, self._root.value[0][0].start_mark.column)
        if isinstance(rules, yaml.ScalarNode):
            return self._replacing(rules, f" [{inline}]")
        if rules.flow_style:
            return self._appended(rules, rules.value, inline)
        line = self._text[: rules.value[0].start_mark.index].rpartition("-")[0].rpartition("\n")[2]
        return self._below(rules, [f"- {fields[0]}", f"  {fields[1]}"], len(line))

    def _with_field(self, mapping: Node, field: str) -> str:
        if mapping.flow_style:
            return self._appended(mapping, [value for _, value in mapping.value], field)
        return self._below(mapping, [field], mapping.value[0][0].start_mark.column)

    def _appended(self, flow: Node, items: list[Node], item: str) -> str:
        at = max([flow.start_mark.index + 1, *(other.end_mark.index for other in items)])
        return self._text[:at] + ", " * bool(items) + item + self._text[at:]

    def _below(self, block: Node, lines: list[str], indent: int) -> str:
        """After the last line that a block fills, and so before any comment on what follows."""
        at = len(self._text[: _end(block)].rstrip())
        at += len(re.split("\r?\n", self._text[at:], maxsplit=1)[0])
        added = "".join(self._newline + (" " * indent + line).rstrip() for line in lines)
        return self._text[:at] + added + self._text[at:]

    def _replacing(self, node: Node, new: str) -> str:
        start, end = node.start_mark.index, node.end_mark.index
        anchor = re.sub(r"\S*$", "", self._text[start:end])
        return self._text[:start] + anchor + new + self._text[end:]


def _field(mapping: Node, name: str) -> Node:
    pairs = mapping.value if isinstance(mapping, yaml.MappingNode) else ()
    return next((value for key, value in pairs if key.value == name), None)


def _end(node: Node) -> int:
    """Where its last value ends. A block's own end lies past the comments below it."""
    if isinstance(node, yaml.ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    return max(map(_end, node.value[-1] if isinstance(node, yaml.MappingNode) else node.value))


def _name(name: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z][\w-]*", name) and name.lower() not in ("null", "true", "false")
    return name if is_plain else json.dumps(name, ensure_ascii=False)


def _number(value: float) -> str:
    return format(Decimal(repr(value)), "f")
