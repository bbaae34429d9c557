"""Builds each rule with its plugin, and checks what a schema cannot: that its keys make sense together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from wildflare.errors import PluginError, Problem, WildflareError, closest, did_you_mean
from wildflare.llm.options import LLMOptions
from wildflare.plugin import Detector, Plugin
from wildflare.plugin.registry import KINDS, Entry, Registry
from wildflare.plugin.values import StageName
from wildflare.policy.inheritance import Merged, RuleNode, override
from wildflare.policy.nodes import Node
from wildflare.policy.rule import Rule
from wildflare.policy.syntax import LLM_HINTS, RULE_KEYS, DetectKeys, RepairKeys, RetrieveKeys, RuleKeys
from wildflare.policy.validation import build

DEFAULT_TIMEOUT = 30.0
READABLE = {
    "input": ("user", "tool", "system", "assistant"),
    "grounding": ("passage", "field"),
    "output": ("text", "tool_calls", "reasoning"),
}


def build_rules(merged: Merged, registry: Registry, problems: list[Problem]) -> list[Rule]:
    """Every rule that can be built. The mistakes in them all are added to `problems`."""
    built = (_RuleBuilder(written, merged, problems).build(registry) for written in merged.rules.values())
    return [rule for rule in built if rule]


class _RuleBuilder:
    def __init__(self, written: RuleNode, merged: Merged, problems: list[Problem]) -> None:
        self._stage, self._node = written
        self._merged = merged
        self._problems = problems

    def build(self, registry: Registry) -> Rule | None:
        kind = self._kind()
        if kind is None:
            return None
        entry = self._entry(kind, registry)
        keys = build(RULE_KEYS[kind], self._node, self._problems, _misplaced_keys(kind, entry))
        plugin = entry and self._plugin(entry)
        if keys is None:
            return None
        particular = self._particulars(keys, plugin or (entry and entry.cls))
        if not (entry and plugin):
            return None
        waits = plugin.remote or not entry.built_in
        return Rule(
            id=keys.id,
            stage=self._stage,
            kind=kind,
            plugin=plugin,
            built_in=entry.built_in,
            mode=keys.mode,
            on_error=keys.on_error,
            timeout=keys.timeout if "timeout" in keys.model_fields_set or not waits else DEFAULT_TIMEOUT,
            message=getattr(keys, "message", None),
            **particular,
        )

    def _note(self, message: str, *path: str | int) -> None:
        self._problems.append(self._node.at(*path).problem(message))

    def _kind(self) -> str | None:
        kinds = [key for key in self._node.fields if key in KINDS]
        if len(kinds) == 1:
            return kinds[0]
        if kinds:
            self._note(f"a rule has one plugin; move '{kinds[1]}' to a rule of its own", kinds[1])
        elif self._merged.complete:
            self._problems += self._why_no_plugin()
        return None

    def _why_no_plugin(self) -> Iterator[Problem]:
        known = {
            field.alias or name for keys in RULE_KEYS.values() for name, field in keys.model_fields.items()
        }
        unknown = self._node.fields.keys() - known
        for key in unknown:
            yield self._node.at(key).key_problem(f"unknown key '{key}'; {did_you_mean(key, known)}")
        if any(closest(key, known) in KINDS for key in unknown):
            return
        rule_id = self._node.at("id")
        others = [name for name, other in self._merged.rules.items() if other.node.file != self._node.file]
        inherit = f". To change an inherited rule, {did_you_mean(rule_id.text, others)}" if others else ""
        yield rule_id.problem(f"this rule has no plugin; add detect, retrieve, repair or wrap{inherit}")

    def _entry(self, kind: str, registry: Registry) -> Entry | None:
        name = self._node.at(kind).text
        try:
            entry = registry.named(name, kind) if name else None
        except PluginError as error:
            self._note(str(error), kind)
            return None
        if entry and self._stage not in entry.cls.stages:
            self._note(
                f"'{name}' cannot run in {self._stage}; move it to {' or '.join(entry.cls.stages)}", kind
            )
        return entry

    def _plugin(self, entry: Entry) -> Plugin | None:
        written = self._node.fields.get("with") or self._node.holding({})
        if not isinstance(written.value, dict):
            return None
        rule_keys = RULE_KEYS[entry.kind].model_fields.keys() - {"options"}
        before = len(self._problems)
        hints = LLM_HINTS | dict.fromkeys(rule_keys, "it belongs to the rule, so move it out of 'with'")
        options = build(entry.cls.Options, self._with_llm(written, entry), self._problems, hints)
        if options is None or len(self._problems) > before:
            return None
        try:
            return entry.cls(options)
        except (ValueError, WildflareError) as error:
            self._problems.append(written.key_problem(str(error)))
        except Exception as error:
            self._note(f"'{entry.name}' failed to start: {type(error).__name__}: {error}", entry.kind)
        return None

    def _with_llm(self, written: Node, entry: Entry) -> Node:
        """The policy's model serves a rule that needs one, and one whose `llm` names no model of its own."""
        field = entry.cls.Options.model_fields.get("llm")
        shared, own = self._merged.settings.get("llm"), written.fields.get("llm")
        if not (field and shared and shared.fields and field.annotation in (LLMOptions, LLMOptions | None)):
            return written
        if own is None:
            return written.holding(written.fields | {"llm": shared}) if field.is_required() else written
        if own.fields.keys() & {"base_url", "model"}:
            return written
        return written.holding(written.fields | {"llm": override(shared, own)})

    def _particulars(self, keys: RuleKeys, plugin: Any) -> dict[str, Any]:
        """The fields of one kind of rule. `plugin` is only a class, or None, if it could not be built."""
        match keys:
            case DetectKeys():
                self._check_action(keys, plugin)
                return {
                    "action": keys.action,
                    "reads": frozenset(self._reads(keys, plugin)),
                    "thresholds": self._thresholds(keys, self._labels(plugin)),
                }
            case RetrieveKeys():
                return {"thresholds": self._thresholds(keys, ())}
            case RepairKeys():
                self._check_fixes(keys)
                return {"fixes": frozenset(keys.fixes)}
        return {}

    def _labels(self, plugin: Any) -> tuple[str, ...] | None:
        """None when they are unknown, because they may depend on options that were wrong."""
        if not isinstance(plugin, Detector):
            return None
        if isinstance(plugin.labels, str) or not plugin.labels:
            self._note(f"{type(plugin).__name__} must declare `labels`, as a list of names", "detect")
            return None
        return tuple(plugin.labels)

    def _thresholds(
        self, keys: DetectKeys | RetrieveKeys, labels: tuple[str, ...] | None
    ) -> Mapping[str, float | None]:
        written = keys.threshold
        thresholds = written if isinstance(written, dict) else {"default": written}
        if labels is None:
            return thresholds
        known = [*labels, "default"]
        for label in thresholds.keys() - known:
            unknown = f"unknown label '{label}'; {did_you_mean(label, known)}"
            self._problems.append(self._node.at("threshold", label).key_problem(unknown))
        if labels and all(thresholds.get(label, thresholds.get("default", 0)) is None for label in labels):
            self._note("this switches every label off; to do that, write 'mode: disabled'", "threshold")
        return thresholds

    def _check_action(self, keys: DetectKeys, plugin: Any) -> None:
        if plugin and plugin.verbatim and keys.action in ("mask", "redact"):
            self._note("this rule judges form, so an edit would let the fault through; use 'block'", "action")
        elif keys.action == "mask" and self._stage == "output":
            self._note("nothing would restore a mask on output; use 'redact'", "action")
        if keys.action == "warn" and self._stage != "output":
            self._note("only an answer can carry a warning; to report alone, use 'mode: audit'", "action")

    def _reads(self, keys: DetectKeys, plugin: Any) -> tuple[str, ...]:
        readable = ("text",) if plugin and plugin.needs_evidence else READABLE[self._stage]
        for index, part in enumerate(keys.reads):
            if part not in readable:
                fix = "remove 'reads'" if self._stage == "grounding" else did_you_mean(part, readable)
                self._note(f"this rule cannot read '{part}'; {fix}", "reads", index)
        if keys.action == "mask":
            return readable
        preferred = tuple(part for part in readable if plugin and part in plugin.reads)
        return tuple(keys.reads) or preferred or _default_reads(self._stage, keys.action) or readable

    def _check_fixes(self, keys: RepairKeys) -> None:
        fixable = {
            rule_id: node
            for rule_id, (stage, node) in self._merged.rules.items()
            if stage == "output" and not node.fields.keys() & {"repair", "wrap"}
        }
        for index, rule_id in enumerate(keys.fixes):
            if rule_id not in fixable and self._merged.complete:
                self._note(
                    f"'{rule_id}' is no output detector; {did_you_mean(rule_id, fixable)}", "fixes", index
                )
            elif (
                rule_id in fixable
                and fixable[rule_id].at("action").text == "redact"
                and keys.mode != "disabled"
            ):
                clash = f"redacting leaves nothing for '{keys.id}' to fix; disable that rule, or block"
                self._problems.append(fixable[rule_id].at("action").problem(clash))


def _default_reads(stage: StageName, action: str) -> tuple[str, ...]:
    if stage == "grounding" and action == "block":
        return ("passage",)  # A passage's fields never reach the LLM.
    return ("user", "tool") if stage == "input" else ()


def _misplaced_keys(kind: str, entry: Entry | None) -> dict[str, str]:
    options = entry.cls.Options.model_fields if entry else {}
    hint = "it is an option of the plugin, so move it under 'with'"
    return _keys_of_other_kinds(kind) | dict.fromkeys(options, hint)


@cache
def _keys_of_other_kinds(kind: str) -> dict[str, str]:
    return {
        key: f"a '{kind}' rule does not take it" for keys in RULE_KEYS.values() for key in keys.model_fields
    } | {"options": "did you mean 'with'?"}
