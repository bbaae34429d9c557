"""The output stage: what may reach the user."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from wildflare.errors import InputError
from wildflare.pipeline import messages as chat
from wildflare.pipeline.check import REFUSAL, TOO_LONG, UNREADABLE, Check
from wildflare.pipeline.conversation import Conversation
from wildflare.pipeline.piece import Piece
from wildflare.pipeline.stage import Stage
from wildflare.pipeline.vault import Vault
from wildflare.plugin.values import Context, Message, Passage
from wildflare.text.json_text import is_json, opens_structure
from wildflare.verdict import Verdict

WARNING = "Please check this answer before you rely on it."
_NO_CONTEXT = Context("output")

type Evidence = str | Iterable[str | Passage]


class Output:
    """Checks the answers to one question."""

    __slots__ = ("_evidence_size", "context", "refused", "stage", "vault")

    def __init__(self, stage: Stage, conversation: Conversation | None, evidence: Evidence | None) -> None:
        self.stage = stage
        self.vault = conversation.vault if conversation else Vault()
        self.context = _NO_CONTEXT
        self.refused: Verdict | None = None
        """The verdict on every answer, if the question could not be masked."""
        self._evidence_size = 0
        if conversation:
            self.context = _NO_CONTEXT._replace(
                question=conversation.question,
                background=conversation.background(),
                instructions=conversation.instructions(),
            )
        if evidence is not None:
            passages = _as_passages(evidence)
            self._evidence_size = sum(len(passage.text) for passage in passages)
            if self.vault and self._evidence_size <= stage.limits.max_characters:
                passages = [
                    replace(p, text=self._hidden(p.text), title=self._hidden(p.title)) for p in passages
                ]
            self.context = self.context._replace(passages=tuple(passages))

    def check(self, answer: Any) -> Verdict:
        """The verdict on a whole answer: text, or an assistant message."""
        if self.refused:
            return self.refused
        check = Check(self.stage, self.vault)
        if hasattr(answer, "__await__"):
            raise InputError("the answer has not been awaited; with an async LLM, use `arun`")
        if not isinstance(answer, str):
            return self._check_message(check, chat.as_message(answer))
        piece = Piece(answer, self.context, is_json=_is_structured(answer))
        if refusal := self._refusal(check, [piece], [piece]):
            return check.verdict("block", refusal)
        text = _with_warnings(piece.text, [piece])
        return check.verdict("allow" if text == answer else "modify", text)

    def check_part(self, stage: Stage, text: str) -> str | None:
        """What a part of a stream becomes under the rules of `stage`, or None if it has to wait."""
        piece = Piece(text, self.context._replace(partial=True))
        refusal = self._refusal(Check(stage, self.vault), [piece], [piece])
        unmended = any(flag.rule.id in rule.fixes for flag in piece.flags for rule in stage.repairers)
        return None if refusal or unmended else piece.text

    def _refusal(self, check: Check, pieces: list[Piece], content: list[Piece]) -> str | None:
        """Take the pieces through every step, and give the message of a block that stands."""
        if check.too_long(max(sum(len(piece.text) for piece in pieces), self._evidence_size)):
            return TOO_LONG
        check.screen(pieces, check.stage.detectors)
        for piece in content:
            check.repair(piece)
        if not any(piece.blocker for piece in pieces):
            for piece in content:
                check.wrap(piece)
        for piece in pieces:
            if rule := piece.blocker:
                return rule.message or REFUSAL
            self.vault.restore(piece)
        return None

    def _check_message(self, check: Check, message: Message) -> Verdict:
        slots = chat.bounded(chat.slots(message))
        calls_tools = any(slot.tool is not None for slot in slots)
        pieces = [self._piece(slot.text, slot, calls_tools) for slot in slots if slot.text is not None]
        content = [piece for piece in pieces if chat.is_content(piece.path) and piece.text]
        unreadable = check.unreadable([slot.path for slot in slots if slot.text is None])
        if refusal := UNREADABLE if unreadable else self._refusal(check, pieces, content):
            return check.verdict("block", refusal, [{"role": message["role"], "content": refusal}])
        for piece in filter(lambda piece: piece.changed, pieces):
            chat.put(message, piece.path, piece.text)
        last = content[-1] if content else Piece("", self.context, ("content",))
        if (warned := _with_warnings(last.text, pieces)) != last.text:
            chat.put(message, last.path, warned)
        if any(piece.changed for piece in content):
            message.pop("annotations", None)  # Their offsets no longer fit.
        changed = warned != last.text or any(piece.changed for piece in pieces)
        return check.verdict("modify" if changed else "allow", chat.text_of(message), [message])

    def _piece(self, text: str, slot: chat.Slot, calls_tools: bool) -> Piece:
        # Some servers send an empty content beside a call, which is not an empty answer.
        aside = slot.is_aside() or (calls_tools and slot.tool is None and not text.strip())
        context = self.context._replace(source=slot.kind, tool=slot.tool, aside=aside)
        if not chat.is_content(slot.path):
            # A name, a refusal or a link makes no claim for the evidence to bear out.
            context = context._replace(passages=None, background=())
        return Piece(text, context, slot.path, slot.kind == "tool_calls" or _is_structured(text))

    def _hidden(self, text: str) -> str:
        piece = Piece(text, self.context)
        self.vault.hide(piece)
        return piece.text


def _is_structured(answer: str) -> bool:
    """An answer in JSON is read through its escapes, and stays valid when it is edited."""
    return opens_structure(answer) and is_json(answer)


def _as_passages(evidence: Evidence) -> list[Passage]:
    is_list = isinstance(evidence, Iterable) and not isinstance(evidence, str | dict)
    items: Any = evidence if is_list else [evidence]
    passages = [Passage(str(i), item) if isinstance(item, str) else item for i, item in enumerate(items, 1)]
    if not all(isinstance(passage, Passage) for passage in passages):
        raise InputError("`context` must be a list of texts or passages")
    return passages


def _with_warnings(text: str, pieces: Sequence[Piece]) -> str:
    warnings = {flag.rule.message or WARNING: None for piece in pieces for flag in piece.flags}
    return "\n\n".join([text, *warnings] if text else warnings)
