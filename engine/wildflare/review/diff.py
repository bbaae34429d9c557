"""Tells how two policies differ in meaning, once inheritance and defaults are resolved."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from wildflare.policy import Policy, Rule
from wildflare.review.differences import (
    Difference,
    Effect,
    Homes,
    arrow,
    effect_of,
    set_difference,
    value_differences,
)
from wildflare.review.strictness import option_differences, threshold_differences
from wildflare.verdict import ACTIONS, Verdict

# Each from the weakest to the strictest.
_SCALES = {
    "mode": ("disabled", "audit", "enforce"),
    "action": ("warn", "mask", "redact", "block"),
    "on_error": ("allow", "block"),
    "unreadable": ("allow", "block"),
}


class Change(NamedTuple):
    effect: Effect
    rule: str | None
    """None for a key at the top of the policy."""
    key: str
    detail: str


def diff(old: Policy, new: Policy) -> list[Change]:
    return list(_Comparison(old, new).changes())


def verdict_effect(old: Verdict, new: Verdict) -> Effect | None:
    """How the outcome for one text has changed, if it has."""
    if old.action != new.action:
        return effect_of(ACTIONS.index(new.action) > ACTIONS.index(old.action))
    return None if old.blocked or old.text == new.text else "unknown"


class _Comparison:
    def __init__(self, old: Policy, new: Policy) -> None:
        self._old, self._new = old, new
        self._homes: Homes = (old.written.files[-1].file.parent, new.written.files[-1].file.parent)
        self._new_ids: dict[str, str] = {}

    def changes(self) -> Iterator[Change]:
        old, new = self._old, self._new
        settings = [
            *_on_scale("unreadable", old, new),
            *value_differences(("llm",), old.llm, new.llm, self._homes),
        ]
        if old.max_characters != new.max_characters:
            effect = effect_of(new.max_characters < old.max_characters)
            settings.append(
                Difference(effect, ("max_characters",), arrow(old.max_characters, new.max_characters))
            )
        yield from _changes(None, settings)

        earlier = self._pair_up()
        for rule in old.rules:
            if rule not in earlier.values() and rule.mode != "disabled":
                effect = "weaker" if rule.kind == "detect" else "unknown"
                yield Change(effect, rule.id, "", f"removed: {_summary(rule)}")
        for rule in new.rules:
            if rule in earlier:
                yield from _changes(rule.id, list(self._differences(earlier[rule], rule)))
            elif rule.mode != "disabled":
                yield Change(self._effect_of_adding(rule), rule.id, "", f"added: {_summary(rule)}")
        yield from _reordered(old, earlier)

    def _pair_up(self) -> dict[Rule, Rule]:
        """Each new rule's earlier self: the one with its id, or else an equal one that was renamed."""
        unpaired = {rule.id: rule for rule in self._old.rules}
        earlier = {rule: unpaired.pop(rule.id) for rule in self._new.rules if rule.id in unpaired}
        for rule in sorted(self._new.rules, key=lambda rule: bool(rule.fixes)):
            twins = (
                o for o in unpaired.values() if _same_plugin(o, rule) and not any(self._differences(o, rule))
            )
            if rule not in earlier and (twin := next(twins, None)):
                earlier[rule] = unpaired.pop(twin.id)
                self._new_ids[twin.id] = rule.id
        return {rule: earlier[rule] for rule in self._new.rules if rule in earlier}

    def _differences(self, old: Rule, new: Rule) -> Iterator[Difference]:
        if not _same_plugin(old, new) and "disabled" not in (old.mode, new.mode):
            yield Difference("unknown", (), f"replaced: {_summary(old)} -> {_summary(new)}")
            return
        for difference in _on_scale("mode", old, new):
            effect = self._effect_of_adding(new) if difference.effect == "stricter" else "weaker"
            yield difference._replace(effect=effect if old.kind == new.kind == "detect" else "unknown")
        if "disabled" in (old.mode, new.mode):
            return
        yield from _on_scale("on_error", old, new)
        if old.timeout != new.timeout:
            shorter = (new.timeout or math.inf) < (old.timeout or math.inf)
            effect = effect_of(shorter == (new.on_error == "block"))
            yield Difference(effect, ("timeout",), arrow(old.timeout, new.timeout))
        if old.message != new.message:
            yield Difference("unknown", ("message",), arrow(old.message, new.message))
        if new.kind == "detect":
            found = [*_on_scale("action", old, new), *threshold_differences(old, new)]
            found += filter(None, [set_difference(("reads",), old.reads, new.reads)])
            found += option_differences(old, new, self._homes)
            hides = self._hides_from_a_block(new)
            yield from (
                d._replace(effect="unknown") if hides and d.effect == "stricter" else d for d in found
            )
            return
        if new.kind == "retrieve" and old.threshold() != new.threshold():
            yield Difference("unknown", ("threshold",), arrow(old.threshold(), new.threshold()))
        if fixes := set_difference(("fixes",), (self._new_ids.get(id, id) for id in old.fixes), new.fixes):
            yield fixes._replace(effect="unknown")
        yield from value_differences(("with",), old.plugin.options, new.plugin.options, self._homes)

    def _effect_of_adding(self, rule: Rule) -> Effect:
        """A retriever, a repairer or a wrapper changes answers, in no one direction."""
        return "stricter" if rule.kind == "detect" and not self._hides_from_a_block(rule) else "unknown"

    def _hides_from_a_block(self, rule: Rule) -> bool:
        """What a rule masks or redacts is then not seen by one that would block it."""
        return rule.edits and any(
            other.enforced and other.action == "block" and _same_plugin(other, rule)
            for other in self._new.rules
        )


def _changes(rule_id: str | None, differences: Sequence[Difference]) -> Iterator[Change]:
    return (Change(effect, rule_id, ".".join(key), detail) for effect, key, detail in differences)


def _on_scale(key: str, old: object, new: object) -> Iterator[Difference]:
    before, after, scale = getattr(old, key), getattr(new, key), _SCALES[key]
    if before != after:
        yield Difference(effect_of(scale.index(after) > scale.index(before)), (key,), arrow(before, after))


def _same_plugin(old: Rule, new: Rule) -> bool:
    return (old.stage, type(old.plugin)) == (new.stage, type(new.plugin))


def _summary(rule: Rule) -> str:
    does = "audit" if rule.mode == "audit" else rule.action
    return f"{rule.kind} {rule.plugin.name} on {rule.stage}" + (f", to {does}" if does else "")


def _reordered(old: Policy, earlier: Mapping[Rule, Rule]) -> Iterator[Change]:
    """Repairers and wrappers each work on what the one before has left."""
    for stage, kind in (("input", "wrap"), ("output", "repair"), ("output", "wrap")):
        now = [rule for rule in earlier if (rule.stage, rule.kind) == (stage, kind) and rule.enforced]
        then = sorted(now, key=lambda rule: old.rules.index(earlier[rule]))
        if now != then:
            before, after = (", ".join(rule.id for rule in rules) for rules in (then, now))
            yield Change("unknown", None, stage, f"the order changes: {before} -> {after}")
