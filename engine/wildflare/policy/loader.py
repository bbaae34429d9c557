"""Loads a policy, or reports every mistake in it. This needs no model and no network."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike, fspath

from wildflare.errors import PolicyError, Problem, did_you_mean
from wildflare.llm.options import LLMOptions
from wildflare.plugin.registry import Registry
from wildflare.policy.inheritance import Merged, is_preset, locate, merge
from wildflare.policy.nodes import Node
from wildflare.policy.rule import Rule
from wildflare.policy.rule_builder import build_rules
from wildflare.policy.syntax import LLM_HINTS, Example, FileKeys
from wildflare.policy.validation import build

POLICY_FILE = "wildflare.yaml"
"""What a folder's own policy is called."""


@dataclass(frozen=True, slots=True)
class Policy:
    name: str
    rules: list[Rule]
    llm: LLMOptions | None
    unreadable: str
    max_characters: int
    tests: list[Example]
    written: Merged = field(repr=False)
    """Where in its files each part stands."""

    @property
    def active_rules(self) -> list[Rule]:
        """Those that are enforced or audited, and so will run."""
        return [rule for rule in self.rules if rule.mode != "disabled"]


def load_policy(source: str | PathLike[str], plugins: Iterable[object] = ()) -> Policy:
    """Load a preset by name, or a file. Raises `PolicyError`, which lists every mistake."""
    problems: list[Problem] = []
    merged = merge(locate(fspath(source)), problems)
    registry = plugins if isinstance(plugins, Registry) else Registry(plugins)
    if policy := build_policy(merged, registry, problems):
        return policy
    raise PolicyError(problems)


def build_policy(merged: Merged, registry: Registry, problems: list[Problem]) -> Policy | None:
    """The policy, unless `problems` holds any once this has added its own."""
    for root in merged.files:
        if not is_preset(root.file):
            build(FileKeys, root, problems)
    rules = build_rules(merged, registry, problems)
    llm = _build_llm(merged.settings.get("llm"), problems)
    tests = [_build_test(node, merged, problems) for node in merged.tests if isinstance(node.value, dict)]
    if merged.complete and not (problems or rules):
        problems.append(merged.files[-1].problem("this policy has no rules; add one, or 'extends: default'"))
    if problems:
        return None
    root = merged.files[-1]
    own = {key: root.fields[key] for key in root.fields.keys() & {"version", "name"}}
    keys = build(FileKeys, root.holding(own | merged.settings), problems)
    assert keys, "each of these keys was valid in its own file"
    return Policy(
        name=keys.name or root.file.stem,
        rules=rules,
        llm=llm,
        unreadable=keys.unreadable,
        max_characters=keys.max_characters,
        tests=[test for test in tests if test],
        written=merged,
    )


def _build_llm(node: Node | None, problems: list[Problem]) -> LLMOptions | None:
    if node is None or not isinstance(node.value, dict):
        return None
    return build(LLMOptions, node, problems, LLM_HINTS)


def _build_test(node: Node, merged: Merged, problems: list[Problem]) -> Example | None:
    before = len(problems)
    test = build(Example, node, problems)
    if test and len(problems) == before:
        problems += _test_mistakes(test, node)
    expected = node.at("expect").fields
    for name in expected["rules"].items if "rules" in expected else ():
        if merged.complete and name.text not in merged.rules:
            problems.append(
                name.problem(f"unknown rule '{name.text}'; {did_you_mean(name.text, merged.rules)}")
            )
    return test


def _test_mistakes(test: Example, node: Node) -> Iterator[Problem]:
    if test.input is None and test.output is None:
        yield node.problem("this test checks nothing; add 'input' or 'output'")
    elif test.output is None:
        for key in node.fields.keys() & {"question", "context"}:
            yield node.at(key).key_problem(f"'{key}' goes with an answer; add 'output' or remove it")
    elif test.input is not None and test.question is not None:
        yield node.at("question").key_problem("'input' is the question already; remove one of them")
    expect = test.expect
    if not (expect.action or expect.contains or expect.excludes) and expect.rules is None:
        yield node.at("expect").key_problem("this test expects nothing; add an action, rules or contains")
