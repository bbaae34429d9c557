"""Decides how much of a streamed answer is safe to show so far.

The reply is cut where every rule agrees that it may be, and each part goes through the output stage.
Parts only decide what is shown early: the verdict always comes from checking the whole reply.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from wildflare.errors import InputError
from wildflare.pipeline.check import REFUSAL
from wildflare.pipeline.output import Output
from wildflare.pipeline.stage import Stage, applies
from wildflare.plugin.values import Context
from wildflare.policy.rule import Rule
from wildflare.text.edits import Traced
from wildflare.text.folding import folded, smuggled
from wildflare.text.json_text import opens_structure
from wildflare.verdict import Finding, Verdict

# Past this size, held text is searched for a cut only once it has grown by an eighth, to stay linear.
_ALWAYS_SEARCHED = 512


def gatekeepers(stage: Stage, context: Context) -> list[Rule]:
    """The rules that could stop or change a reply's text, so that it must wait for them."""
    detectors = [rule for rule in stage.editors + stage.detectors if rule.enforced and applies(rule, context)]
    flaggable = {rule.id for rule in detectors}
    repairers = [rule for rule in stage.repairers if rule.enforced and rule.fixes & flaggable]
    fixed = {rule_id for rule in repairers for rule_id in rule.fixes}
    needed = [rule for rule in detectors if rule.action != "warn" or rule.blocks_on_error or rule.id in fixed]
    return needed + repairers + [rule for rule in stage.wrappers if rule.enforced]


class Release:
    """The state of one stream. It does no I/O, so the sync and async streams share it."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._stage = output.stage.only(gatekeepers(output.stage, output.context))
        self._chunks: list[str] = []
        self._size = 0
        self._around = sum(map(len, output.context.background))
        self._held: list[str] = []
        self._held_size = self._next_search = 0
        self._shown: list[str] = []
        self._space = ""
        self._may_be_json: bool | None = None
        self._flowing = output.refused is None

    @property
    def overflowed(self) -> bool:
        return self._size > self._stage.limits.max_characters

    def is_quick(self, chunk: object = "") -> bool:
        """Whether the next step is too brief to be worth taking off an event loop."""
        return isinstance(chunk, str) and self._output.stage.is_quick(self._around + self._size + len(chunk))

    def feed(self, chunk: object) -> str:
        """Take a chunk, and give the text that has become safe to show."""
        if not isinstance(chunk, str):
            raise InputError(f"a stream's chunks must be text, not {type(chunk).__name__}")
        if not chunk:
            return ""
        self._chunks.append(chunk)
        self._size += len(chunk)
        if not self._flowing or self.overflowed:
            return ""
        self._held.append(chunk)
        self._held_size += len(chunk)
        if self._held_size < self._next_search:
            return ""
        held = "".join(self._held)
        cut = self._last_cut(held)
        self._held, self._held_size = [held[cut:]], len(held) - cut
        self._next_search = self._held_size * 9 // 8 if self._held_size > _ALWAYS_SEARCHED else 0
        return self._show(held[:cut]) if cut else ""

    def finish(self) -> tuple[str, Verdict]:
        """The rest of the text, and the verdict on the whole."""
        verdict = self._output.check("".join(self._chunks))
        shown = "".join(self._shown)
        if verdict.blocked:
            return "", verdict
        if verdict.text.startswith(shown):
            return verdict.text[len(shown) :], verdict
        reason = "the reply's parts and its whole gave different text: a plugin holds back too little"
        finding = Finding("stream", "holdback", 1.0, None, None, reason)
        findings = [*verdict.findings, finding]
        return "", replace(verdict, action="block", text=REFUSAL, findings=findings, repairs=[])

    def _last_cut(self, held: str) -> int:
        written = Traced(held)
        try:
            # Hidden characters are read as one text, wherever in the reply they stand.
            self._flowing = not smuggled(written) and all(map(_has_holdback, self._stage.rules))
            if not self._flowing:
                return 0
            plain = folded(written)
            choices = [_cuts(rule, written, plain) for rule in self._stage.rules]
        except Exception:
            self._flowing = False  # The check of the whole reply reports what is wrong.
            return 0
        if self._output.vault:
            choices.append(set(self._output.vault.cuts(held)))
        return max(set.intersection(*choices), default=0) if choices else len(held)

    def _show(self, part: str) -> str:
        text = self._output.check_part(self._stage, part)
        if self._may_be_json is None and part.strip():
            self._may_be_json = opens_structure(part)
        # Only the whole reply can tell whether it is JSON, in which escapes are read and edits are escaped.
        if text is None or (self._may_be_json and (text != part or "\\" in part)):
            self._flowing = False
            return ""
        if self._stage.repairers:
            text = self._without_loose_space(text)
        self._shown += filter(None, [text])
        return text

    def _without_loose_space(self, text: str) -> str:
        """A repaired text is stripped, so space waits until there is something after it."""
        if not text.strip():
            self._space += text
            return ""
        body = text.rstrip()
        ready, self._space = self._space + body, text[len(body) :]
        return ready if self._shown or self._chunks[0][0].isspace() else ready.lstrip()


def _has_holdback(rule: Rule) -> bool:
    rule.load()
    return rule.plugin.holdback is not None


def _cuts(rule: Rule, written: Traced, plain: Traced) -> set[int]:
    view = plain if rule.kind == "detect" and not rule.plugin.raw else written
    cuts: Iterable[int] = rule.plugin.holdback(view.text)
    places = {cut: view.source(0, cut)[1] for cut in cuts if 0 < cut <= len(view.text)}
    # Within what one character folds to, such as a ligature, there is nowhere to cut.
    return {at for cut, at in places.items() if view is written or at <= view.source(cut, cut + 1)[0]}
