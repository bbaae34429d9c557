"""Finds what loads, yet cannot be what its author meant. This needs no model and no network."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from wildflare.models import models_home
from wildflare.pipeline.release import gatekeepers
from wildflare.pipeline.stage import Limits, Stage
from wildflare.plugin import Context
from wildflare.policy import Policy, Rule
from wildflare.policy.inheritance import is_preset
from wildflare.policy.nodes import Node
from wildflare.review.files import PolicyFile
from wildflare.review.remarks import Remark
from wildflare.review.strictness import covers


def lint(file: PolicyFile) -> Iterator[Remark]:
    if (policy := file.policy) is None:
        return
    active = policy.active_rules
    for rule in active:
        node = file.written.rules[rule.id].node
        yield from _hidden(rule, active, file)
        # A preset's rule may wait for a retriever, or outlive the rule that it fixes.
        if not (is_preset(node.at(rule.kind).file) or file.is_part):
            yield from _unfed(rule, active, node)
        yield from _missing_model(rule.plugin.options, node.at("with"))
    root = file.written.files[-1]
    yield from _missing_model(policy.llm, file.written.settings.get("llm", root))
    yield from _idle_mode(root, file)
    if not (active or file.is_part):
        message = "every rule is disabled, so this policy checks nothing"
        yield Remark(root.problem(message), "dead-rule", "warning")
    yield from _held_streams(policy, file)


def _hidden(rule: Rule, active: list[Rule], file: PolicyFile) -> Iterator[Remark]:
    """Rules that mask or redact run first, and the other detectors see only what they leave."""
    if rule.kind != "detect" or rule.edits:
        return
    if editor := next((other for other in active if other.edits and covers(other, rule)), None):
        message = (
            f"'{rule.id}' can never fire, because '{editor.id}' {editor.action}s the same text first; "
            f"change or disable '{editor.id}', or remove this rule"
        )
        yield Remark(file.place_of(rule.id).problem(message), "dead-rule")


def _unfed(rule: Rule, active: list[Rule], node: Node) -> Iterator[Remark]:
    """A rule that works on what another one finds."""
    if rule.kind == "repair":
        fixed = [other for other in active if other.id in rule.fixes and "text" in other.reads]
        if not fixed:
            cause = "no rule that it fixes is switched on and reads 'text'; change that, or disable this one"
            yield Remark(node.at("fixes").problem(f"'{rule.id}' can never fire: {cause}"), "dead-rule")
        elif not any(other.enforced for other in fixed):
            message = f"'{rule.id}' cannot fire while the rules that it fixes only audit"
            yield Remark(node.at("fixes").problem(message), "dead-rule", "warning")
    elif rule.stage == "grounding" and not any(other.kind == "retrieve" for other in active):
        # Only a warning, since a policy that extends this one may bring the retriever.
        cause = "it checks passages, and no rule retrieves any; add one, or move this rule to another stage"
        yield Remark(node.problem(f"'{rule.id}' can never fire: {cause}"), "dead-rule", "warning")


def _missing_model(options: object, node: Node) -> Iterator[Remark]:
    """Only a warning, since models are often kept out of the checkout that is validated."""
    model = getattr(options, "model", None)
    if isinstance(model, str) and not getattr(options, "base_url", None):
        folder = Path(model)
        if folder.is_absolute() and not folder.exists() and folder.parent != models_home():
            message = f"cannot find {folder}; a path is relative to the file that names it"
            yield Remark(node.at("model").problem(message), "missing-model", "warning")
    if "model" in node.at("llm").fields and "llm" in node.fields:
        yield from _missing_model(getattr(options, "llm", None), node.at("llm"))


def _idle_mode(root: Node, file: PolicyFile) -> Iterator[Remark]:
    mode = root.fields.get("mode")
    if mode and not any(rule.node.fields.get("mode") is mode for rule in file.written.rules.values()):
        message = f"'mode: {mode.text}' changes no rule; to change an inherited one, give it a mode by its id"
        yield Remark(mode.problem(message), "no-effect", "warning")


def _held_streams(policy: Policy, file: PolicyFile) -> Iterator[Remark]:
    limits = Limits(policy.max_characters, policy.unreadable)
    stage = Stage((rule for rule in policy.rules if rule.stage == "output"), limits)
    for rule in gatekeepers(stage, Context("output", passages=())):
        if rule.plugin.holdback is None:
            message = f"'{rule.id}' holds the whole reply, so a stream shows nothing until it ends"
            yield Remark(file.place_of(rule.id).problem(message), "held-stream", "note")
