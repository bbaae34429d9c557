"""The steps of a stage: edit, detect, repair, wrap. Every interface comes through here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cache
from typing import Any

from wildflare.pipeline import calls
from wildflare.pipeline.changes import Version, repairs
from wildflare.pipeline.piece import Flag, Path, Piece, pointer
from wildflare.pipeline.report import Report
from wildflare.pipeline.stage import Stage, applies, lacks_evidence
from wildflare.pipeline.vault import REDACTED, Origin, Vault
from wildflare.plugin.values import Context, Message
from wildflare.policy.rule import Rule
from wildflare.text.edits import Edit, Traced
from wildflare.text.json_text import is_json
from wildflare.verdict import Action, Finding, Verdict

REFUSAL = "Sorry, I can't help with that."
TOO_LONG = "Sorry, that is too long to check."
UNREADABLE = "Sorry, I can't check that kind of content."


class Check:
    """One stage's work on one request."""

    __slots__ = ("report", "stage", "vault")

    def __init__(self, stage: Stage, vault: Vault) -> None:
        self.stage = stage
        self.vault = vault
        self.report = Report(stage.rules)

    def too_long(self, characters: int) -> bool:
        limit = self.stage.limits.max_characters
        if characters > limit:
            reason = f"the text is over the policy's limit of {limit:,} characters"
            self.report.findings.append(Finding("max_characters", "too_long", 1.0, None, None, reason))
        return characters > limit

    def unreadable(self, paths: list[Path]) -> list[Path]:
        """Those of these places that the policy refuses because no rule can read them."""
        if self.stage.limits.unreadable == "allow":
            return []
        reason = "no rule can read this content; 'unreadable: allow' lets it through"
        self.report.findings += (
            Finding("unreadable", "unreadable", 1.0, None, None, reason, pointer(path)) for path in paths
        )
        return paths

    def screen(self, pieces: Sequence[Piece], detectors: Iterable[Rule]) -> None:
        """Mask and redact, then run `detectors` on what is left."""
        for editors in self.stage.edit_rounds:
            if editors:
                for piece in pieces:
                    piece.edit(self._edits(editors, piece))
            if self.vault:
                for piece in pieces:
                    self.vault.hide(piece)
        for rule in detectors:
            for piece in pieces:
                # After a failure, the text may still hold values that should have been hidden.
                if not (piece.failed and piece.failed.edits):
                    flags = self._detect(rule, piece)
                    if flags and rule.enforced:
                        piece.flags += flags

    def repair(self, piece: Piece) -> None:
        """Let each repairer try in turn, and check what it makes by every rule."""
        if not (piece.flags and self.stage.repairers):
            return
        draft, versions = copy(piece), []
        for position, rule in enumerate(self.stage.repairers):
            remaining = self.stage.repairers[position:]
            for _ in range(rule.plugin.attempts):
                if not self._try_repair(rule, piece, remaining):
                    break
                versions.append(Version(rule.id, piece.text))
        if versions and not piece.blocker:
            self.report.repairs += repairs(draft, versions, self.report.findings)

    def _try_repair(self, rule: Rule, piece: Piece, remaining: Sequence[Rule]) -> bool:
        """Whether the piece has a new text. Only a part of a stream may be repaired to nothing."""
        flags = [flag for flag in piece.flags if flag.rule.id in rule.fixes]
        if not flags or not _can_be_saved(piece, remaining):
            return False
        text = self._rewrite(rule, piece, [f.match._replace(start=f.start, end=f.end) for f in flags])
        if text is not None and not piece.context.partial:
            text = (text.rstrip() if piece.original[:1].isspace() else text.strip()) or None
        if text is None:
            return False
        trial = copy(piece)
        trial.rewrite(text)
        trial.flags = []
        self.screen([trial], self.stage.detectors)
        # A repair that brings in what nothing can fix is set aside, so that the next repairer has its turn.
        if not trial.failed and not _can_be_saved(trial, remaining):
            return False
        piece.become(trial)
        return True

    def wrap(self, piece: Piece) -> None:
        for rule in self.stage.wrappers:
            if piece.blocker or (text := self._rewrite(rule, piece)) is None:
                continue
            piece.rewrite(text)
            if rule.plugin.escape:
                piece.escapes += (rule.plugin.escape,)
            if rule.plugin.holdback is None:  # JSON that it made must survive redacting and restoring.
                piece.is_json = is_json(text)
            if not rule.plugin.own_words:
                self.screen([piece], filter(_guards_wrapped_text, self.stage.detectors))

    def verdict(
        self, action: Action, text: str, messages: list[Message] | None = None, vault: Vault | None = None
    ) -> Verdict:
        report = self.report
        made = [] if action == "block" else report.repairs
        return Verdict(action, text, report.findings, [*report.results.values()], messages, vault, made)

    def _edits(self, editors: Iterable[Rule], piece: Piece) -> Iterator[Edit]:
        flags = [flag for rule in editors if piece.failed is None for flag in self._detect(rule, piece)]
        for rule, match, start, end in _settled(flags):
            masks = rule.action == "mask"
            yield Edit(start, end, self.vault.mask(piece, start, end, match.label) if masks else REDACTED)

    def _detect(self, rule: Rule, piece: Piece) -> list[Flag]:
        if not applies(rule, piece.context):
            if lacks_evidence(rule, piece.context):
                self.report.skipped(rule, "no evidence was given, and no retriever ran")
            return []
        outcome = self._ask(rule, piece)
        if outcome is None:
            return []
        scores, flags = outcome
        if flags and not rule.plugin.verbatim:
            marks = self.vault.marks(piece.text)
            if not (flags := [flag for flag in flags if not marks.cover(flag.start, flag.end)]):
                scores = {}
        if self.vault and _looks_behind_masks(rule, piece.context):
            flags += self._behind_masks(rule, piece)
        self.report.scores(rule, scores)
        for flag in flags:
            self.report.found(self._quotable(flag, piece) if flag.match.evidence else flag, piece)
        return flags

    def _quotable(self, flag: Flag, piece: Piece) -> Flag:
        """A verdict may be shown or logged, so what it quotes from a passage is redacted as an answer is.

        So is what a rule would block in an answer, where that rule can say which words it means.
        """
        context = Context(piece.context.stage, piece.context.source)
        guards = [
            rule for rule in self.stage.detectors if _guards_wrapped_text(rule) and not rule.plugin.remote
        ]
        aside = Check(self.stage, self.vault)

        def redacted(text: str) -> str:
            quote = Piece(text, context)
            aside.screen([quote], guards)
            spans = _settled(found for found in quote.flags if found.match.start is not None)
            quote.edit(Edit(span.start, span.end, REDACTED) for span in spans)
            return "" if quote.failed else quote.text

        written, reason = str(flag.match.evidence), str(flag.match.reason)
        evidence = redacted(written)
        for found in aside.report.findings:  # The reason may lack the words that gave a value away.
            if value := written[found.start : found.end]:
                reason = reason.replace(value, REDACTED)
        reason = redacted(reason) if evidence else ""
        return flag._replace(match=flag.match._replace(evidence=evidence, reason=reason))

    def _ask(self, rule: Rule, piece: Piece, shown: Piece | None = None) -> calls.Detected | None:
        shown, passes = shown or piece, self.stage.passes
        if (key := passes.key(rule, shown)) and (scores := passes.recall(key)) is not None:
            self.report.ran(rule)
            return scores, []
        if rule.plugin.verbatim:
            views = [self._as_delivered(rule, shown)]
        else:
            views = [shown.as_written()] if rule.plugin.raw else shown.views()
        outcome = self.report.attempt(rule, calls.detect, views, piece.context)
        if outcome is None:
            _note_failure(rule, piece)
        elif key and not outcome[1]:
            passes.keep(key, outcome[0])
        return outcome

    def _as_delivered(self, rule: Rule, piece: Piece) -> Traced:
        """A schema must judge the address that a tool will get, and not its placeholder."""
        delivered = Piece(piece.text, piece.context, piece.path, piece.is_json)
        if piece.context.stage == "output" and rule.built_in and not rule.plugin.remote:
            self.vault.restore(delivered)
        return delivered.traced

    def _behind_masks(self, rule: Rule, piece: Piece) -> Iterator[Flag]:
        """Flag placeholders that stand for what this rule would flag.

        Otherwise masking a key in a system prompt would carry it past the rule that is there to stop it.
        """

        @cache
        def flag_on(origin: Origin) -> Flag | None:
            _, flags = self._ask(rule, piece, Piece(origin.text, piece.context)) or (0, [])
            overlapping = (flag for flag in flags if flag.start < origin.end and origin.start < flag.end)
            # A blocking rule that flags more than the value is judging the text around it.
            about_value = (
                f for f in overlapping if rule.edits or origin.start <= f.start <= f.end <= origin.end
            )
            return next(about_value, None)

        for (start, end), origin in self.vault.private_in(piece.text):
            if flag := flag_on(origin):
                yield Flag(rule, flag.match._replace(reason="it stands for a masked value"), start, end)

    def _rewrite(self, rule: Rule, piece: Piece, *args: Any) -> str | None:
        """The text that a repairer or wrapper would put in the piece's place, if it is to be used."""
        text = self.report.attempt(rule, calls.rewrite, piece.text, *args, piece.context)
        if text is None:
            _note_failure(rule, piece)
        elif text != piece.text:
            self.report.flagged(rule)
            if rule.enforced:
                return text
        return None


def _note_failure(rule: Rule, piece: Piece) -> None:
    if rule.blocks_on_error and piece.failed is None:
        piece.failed = rule


def _can_be_saved(piece: Piece, repairers: Sequence[Rule]) -> bool:
    blockers = {flag.rule.id for flag in piece.flags if flag.rule.action == "block"}
    return piece.failed is None and not blockers.difference(*(rule.fixes for rule in repairers))


def _looks_behind_masks(rule: Rule, context: Context) -> bool:
    """Tools need their values, and only a rule that can be trusted with one is shown it."""
    trusted = (rule.edits or rule.built_in) and not (rule.plugin.remote or rule.plugin.needs_evidence)
    is_shown_them = rule.plugin.verbatim and rule.built_in
    return trusted and not is_shown_them and context.stage == "output" and context.source != "tool_calls"


def _guards_wrapped_text(rule: Rule) -> bool:
    return rule.enforced and rule.action == "block" and not rule.plugin.needs_evidence


def _settled(flags: Iterable[Flag]) -> Iterator[Flag]:
    """Overlapping spans become one. Redacting wins over masking, and else the first and longest names it."""
    merged: Flag | None = None
    for flag in sorted(flags, key=lambda flag: (flag.start, -flag.end)):
        if flag.start == flag.end:
            continue
        if merged and flag.start < merged.end:
            winner = flag if flag.rule.action == "redact" else merged
            merged = winner._replace(start=merged.start, end=max(merged.end, flag.end))
        else:
            if merged:
                yield merged
            merged = flag
    if merged:
        yield merged
