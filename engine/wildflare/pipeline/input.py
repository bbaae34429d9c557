"""The input stage: what may go to the LLM."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from wildflare.errors import InputError
from wildflare.pipeline import messages as chat
from wildflare.pipeline.check import REFUSAL, TOO_LONG, UNREADABLE, Check
from wildflare.pipeline.piece import Path, Piece
from wildflare.pipeline.stage import Stage
from wildflare.pipeline.vault import Vault
from wildflare.plugin.values import Context, Message
from wildflare.text.json_text import is_json
from wildflare.verdict import Action, Verdict

_CONTEXTS = {role: Context("input", source) for role, source in chat.ROLES.items()}

type Question = str | Sequence[Any]
"""Text, or chat messages."""


def check_input(stage: Stage, question: Question, vault: Vault | None = None) -> Verdict:
    check = Check(stage, Vault() if vault is None else vault)
    if isinstance(question, str):
        return _check_text(check, question)
    if not (isinstance(question, list | tuple) and question):
        given = "an empty list" if question in ([], ()) else type(question).__name__
        raise InputError(f"the input must be text or a list of chat messages, not {given}")
    return _check_messages(check, [chat.as_message(message, (i,)) for i, message in enumerate(question)])


def _check_text(check: Check, text: str) -> Verdict:
    if check.too_long(len(text)):
        return check.verdict("block", TOO_LONG, vault=check.vault)
    piece = Piece(text, _CONTEXTS["user"])
    check.vault.reserve([text])
    check.screen([piece], check.stage.detectors)
    check.wrap(piece)
    if rule := piece.blocker:
        return check.verdict("block", rule.message or REFUSAL, vault=check.vault)
    return check.verdict("modify" if piece.changed else "allow", piece.text, vault=check.vault)


def _check_messages(check: Check, messages: list[Message]) -> Verdict:
    pieces, unreadable = _read(messages)
    if check.too_long(sum(len(piece.text) for piece in pieces)):
        return check.verdict("block", TOO_LONG, [], check.vault)
    newest = chat.newest_question(messages)

    def ends_request(path: Path) -> bool:
        return path[0] == newest or chat.ROLES[messages[int(path[0])]["role"]] == "system"

    unreadable = check.unreadable(unreadable)
    if any(map(ends_request, unreadable)):
        return check.verdict("block", UNREADABLE, [], check.vault)
    check.vault.reserve(piece.text for piece in pieces)
    check.screen(pieces, check.stage.detectors)
    if not any(piece.blocker and ends_request(piece.path) for piece in pieces):
        for piece in pieces:
            if piece.path[0] == newest and chat.is_content(piece.path[1:]):
                check.wrap(piece)

    withheld = {int(path[0]) for path in unreadable}
    for piece in pieces:
        if (rule := piece.blocker) and ends_request(piece.path):
            return check.verdict("block", rule.message or REFUSAL, [], check.vault)
        if rule:
            withheld.add(int(piece.path[0]))
        elif piece.changed:
            chat.put(messages, piece.path, piece.text)
    for index in withheld:
        messages[index] = chat.withheld(messages[index])
    action: Action = "modify" if withheld or any(piece.changed for piece in pieces) else "allow"
    text = "" if newest is None else chat.text_of(messages[newest])
    return check.verdict(action, text, messages, check.vault)


def _read(messages: list[Message]) -> tuple[list[Piece], list[Path]]:
    pieces: list[Piece] = []
    unreadable: list[Path] = []
    slots = ((index, slot) for index, message in enumerate(messages) for slot in chat.slots(message))
    for index, slot in chat.bounded(slots):
        context = _CONTEXTS[messages[index]["role"]]
        if slot.text is None:
            unreadable.append((index, *slot.path))
        else:
            as_json = slot.kind == "tool_calls" or (context.source == "tool" and is_json(slot.text))
            around = context if chat.is_content(slot.path) else context._replace(aside=True)
            pieces.append(Piece(slot.text, around, (index, *slot.path), as_json))
    return pieces, unreadable
