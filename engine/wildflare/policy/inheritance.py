"""Merges a policy with the presets and files that it extends."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from os.path import expanduser
from pathlib import Path
from typing import NamedTuple

import wildflare_presets
from wildflare.errors import DataError, PolicyError, Problem, did_you_mean
from wildflare.plugin.registry import KINDS
from wildflare.plugin.values import STAGES, StageName
from wildflare.policy.nodes import Node, read_yaml

MAX_FILES = 64
PRESETS_FOLDER = Path(wildflare_presets.__file__).parent.resolve()
PRESETS = {file.stem: file for file in sorted(PRESETS_FOLDER.glob("*.yaml"))}


class RuleNode(NamedTuple):
    stage: StageName
    node: Node


@dataclass
class Merged:
    """What a policy and its ancestors say, not yet validated."""

    files: list[Node] = field(default_factory=list)
    """Ancestors first."""
    settings: dict[str, Node] = field(default_factory=dict)
    rules: dict[str, RuleNode] = field(default_factory=dict)
    tests: list[Node] = field(default_factory=list)
    complete: bool = True
    """False if an ancestor could not be read, so that a rule may only seem to lack something."""


def locate(name: str, folder: Path = Path()) -> Path:
    """The file of a preset, or of a path relative to `folder`."""
    file = PRESETS.get(name) or folder / expanduser(name)
    if file.is_file():
        return file
    if file.is_dir():
        raise DataError(f"'{name}' is a folder; name a policy file")
    nearby = (str(Path(name).with_name(other.name)) for other in file.parent.glob("*.y*ml"))
    raise DataError(f"no preset or file is called '{name}'; {did_you_mean(name, [*PRESETS, *nearby])}")


def is_preset(file: Path) -> bool:
    return PRESETS.get(file.stem) == file


def parents_of(root: Node) -> list[Node]:
    extends = root.at("extends")
    return [name for name in extends.items or [extends] if name.text and name is not root]


def merge(file: Path, problems: list[Problem], content: Node | None = None) -> Merged:
    """`content`, if given, stands for what the file holds."""
    merged = Merged()
    for root in _lineage(file, content, (), set(), merged, problems):
        merged.files.append(root)
        merged.tests += root.at("tests").items
        for key in root.fields.keys() & {"llm", "unreadable", "max_characters"}:
            merged.settings[key] = override(merged.settings.get(key), root.fields[key])
        _merge_rules(root, merged, problems)
    return merged


def _lineage(
    file: Path,
    root: Node | None,
    heirs: tuple[Path, ...],
    seen: set[Path],
    merged: Merged,
    problems: list[Problem],
) -> Iterator[Node]:
    """Each ancestor once, before the files that extend it."""
    heirs += (_identity(file),)
    seen.add(heirs[-1])
    try:
        root = root or (_read_preset(file) if is_preset(file) else read_yaml(file, problems))
        if not root.fields:
            raise PolicyError([root.problem("this is not a policy; start it with 'version: 1'")])
    except PolicyError as error:
        problems += error.problems
        merged.complete = False
        return
    for name in parents_of(root):
        try:
            parent = locate(name.text, file.parent)
            if _identity(parent) in heirs:
                raise DataError(f"extending '{name.text}' leads back to this file; break the circle")
            if _identity(parent) in seen:
                continue
            if len(seen) >= MAX_FILES:
                raise DataError(f"a policy is made of at most {MAX_FILES} files; join some")
            yield from _lineage(parent, None, heirs, seen, merged, problems)
        except (DataError, OSError) as error:
            problems.append(name.problem(str(error)))
            merged.complete = False
    yield root


def _identity(file: Path) -> Path:
    return file if is_preset(file) else file.resolve()


@cache
def _read_preset(file: Path) -> Node:
    return read_yaml(file, [])


def _merge_rules(root: Node, merged: Merged, problems: list[Problem]) -> None:
    own: dict[str, Node] = {}
    written = [(stage, node) for stage in STAGES for node in root.at(stage).items if node.fields]
    for stage, node in written:
        id_node = node.at("id")
        # A rule with no usable id is kept under its place, so that validation still sees it.
        place = str(node.problem(""))
        rule_id = id_node.text or place
        if (first := own.setdefault(rule_id, node)) is not node:
            problems.append(id_node.problem(f"id '{rule_id}' is used on line {first.line}; rename one"))
            rule_id = place
        inherited = merged.rules.get(rule_id)
        if inherited is None:
            file_mode = {"mode": root.fields["mode"]} if "mode" in root.fields else {}
            merged.rules[rule_id] = RuleNode(stage, node.holding(file_mode | node.fields))
        elif conflict := _conflict(inherited, stage, node):
            problems.append(conflict)
        else:
            rule = override(_with_threshold_map(inherited.node), _with_threshold_map(node))
            merged.rules[rule_id] = RuleNode(stage, rule)


def _conflict(inherited: RuleNode, stage: StageName, node: Node) -> Problem | None:
    rule_id = node.at("id")
    if stage != inherited.stage:
        return rule_id.problem(f"'{rule_id.text}' is an inherited {inherited.stage} rule; move or rename it")
    for kind in KINDS.keys() & node.fields.keys():
        if node.at(kind).text != inherited.node.at(kind).text:
            return node.at(kind).problem(
                f"'{rule_id.text}' is inherited, and its plugin cannot change; "
                "give it 'mode: disabled' and add a rule with a new id"
            )
    return None


def _with_threshold_map(rule: Node) -> Node:
    """A bare threshold sets only `default`, so it must merge as a map."""
    threshold = rule.fields.get("threshold")
    if threshold is None or not isinstance(threshold.value, float | int):
        return rule
    return rule.holding(rule.fields | {"threshold": threshold.holding({"default": threshold})})


def override(old: Node | None, new: Node) -> Node:
    """Maps merge; anything else is replaced."""
    if old is None or not (old.fields and isinstance(new.value, dict)):
        return new
    changed = {key: override(old.fields.get(key), value) for key, value in new.fields.items()}
    return new.holding(old.fields | changed)
