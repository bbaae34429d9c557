"""Loads a changed copy of a policy that can reach nothing which the original does not.

Nothing here knows which options are files, hosts, models or variables. Each is taken to be one, unless its
plugin declares it inert, and a rule must have all such options exactly as one rule of the original has them.
That is settled on the YAML alone, before a path is looked at, a package imported or a plugin made.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from wildflare.errors import PluginError, PolicyError, Problem, did_you_mean
from wildflare.plugin import Plugin
from wildflare.plugin.registry import KINDS, Registry
from wildflare.policy.inheritance import PRESETS, Merged, merge, parents_of
from wildflare.policy.loader import Policy, build_policy
from wildflare.policy.nodes import Node, parse_yaml

TRIAL_FILE = "<trial>"
_WHY = "a trial names no new file, host, model or environment variable"


class _Precedent(NamedTuple):
    """A rule of the original."""

    plugin: str
    reach: dict[str, Any]
    is_disabled: bool


def load_trial(text: str, original: Policy) -> Policy:
    """`text` takes the place of the original's own file. Raises `PolicyError`."""
    problems: list[Problem] = []
    own = original.written.files[-1]
    root = parse_yaml(text.encode(), own.file.with_name(TRIAL_FILE), problems)
    parents = {*PRESETS, *(name.text for name in parents_of(own))}
    _refuse(
        name.problem(
            f"a trial extends presets and what the served policy does; {did_you_mean(name.text, parents)}"
        )
        for name in parents_of(root)
        if name.text not in parents
    )
    merged = merge(root.file, problems, root)
    registry = Registry(_unpackaged_plugins(original))
    _refuse(_overreach(merged, original, registry))
    if policy := build_policy(merged, registry, problems):
        return policy
    raise PolicyError(problems)


def _refuse(problems: Iterator[Problem]) -> None:
    if found := list(problems):
        raise PolicyError(found)


def _unpackaged_plugins(policy: Policy) -> Iterator[type[Plugin]]:
    for rule in policy.rules:
        if not rule.built_in and "/" not in policy.written.rules[rule.id].node.at(rule.kind).text:
            yield type(rule.plugin)


def _overreach(trial: Merged, original: Policy, registry: Registry) -> Iterator[Problem]:
    llm = trial.settings.get("llm")
    if llm and llm.value and _meaning(llm) != _meaning(original.written.settings.get("llm")):
        yield llm.key_problem(f"{_WHY}, so 'llm' must be as it is served, or left out")
    precedents = []
    for rule in original.rules:
        node = original.written.rules[rule.id].node
        reach = _reach(node, type(rule.plugin))
        precedents.append(_Precedent(node.at(rule.kind).text, reach, rule.mode == "disabled"))
    for _, node in trial.rules.values():
        for kind in KINDS.keys() & node.fields.keys():
            name = node.fields[kind]
            alike = [precedent for precedent in precedents if precedent.plugin == name.text]
            if "/" in name.text and not alike:
                yield name.problem("a trial can use only those outside plugins that the served policy does")
                continue
            try:
                plugin = registry.named(name.text, kind).cls
            except PluginError as error:
                yield name.problem(str(error))
            else:
                yield from _rule_overreach(node, name, plugin, alike)


def _rule_overreach(
    rule: Node, name: Node, plugin: type[Plugin], alike: list[_Precedent]
) -> Iterator[Problem]:
    is_disabled = rule.at("mode").text == "disabled"
    allowed = [precedent.reach for precedent in alike if is_disabled or not precedent.is_disabled]
    if vars(plugin).get("self_contained"):
        allowed.append({})
    reach = _reach(rule, plugin)
    if reach in allowed:
        return
    if not allowed:
        yield name.problem(f"{_WHY}, so it can use '{name.text}' only if a served rule does")
        return
    differences = ([key for key in reach | served if reach.get(key) != served.get(key)] for served in allowed)
    known = {field.alias or key for key, field in plugin.Options.model_fields.items()}
    for key in min(differences, key=len):
        if key not in reach:
            yield name.problem(f"{_WHY}, so '{key}' must stay as it is served")
        elif key in known:
            yield rule.at("with", key).key_problem(f"{_WHY}, so it cannot set '{key}' to this")
        else:
            yield rule.at("with", key).key_problem(f"unknown option '{key}'; {did_you_mean(key, known)}")


def _reach(rule: Node, plugin: type[Plugin]) -> dict[str, Any]:
    """The options that might lead somewhere."""
    options = rule.fields["with"].fields if "with" in rule.fields else {}
    return {key: _meaning(node) for key, node in options.items() if not plugin.is_inert(key, node.plain())}


def _meaning(node: Node | None) -> Any:
    """A value as it is written, with the folder in which a path would start."""
    if node is None:
        return None
    if isinstance(node.value, dict):
        return {key: _meaning(value) for key, value in node.value.items()}
    if isinstance(node.value, list):
        return [_meaning(item) for item in node.value]
    return node.text, node.value, node.file.parent
