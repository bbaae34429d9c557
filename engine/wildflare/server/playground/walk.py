"""Takes a question, a draft or both through the pipeline, and keeps all that happened on the way."""

from __future__ import annotations

from time import perf_counter
from typing import Annotated, Any

from pydantic import Field

from wildflare import Guard, Passage, Verdict
from wildflare.errors import InputError, LLMError, ModelError
from wildflare.pipeline.conversation import Conversation
from wildflare.pipeline.grounding import ground
from wildflare.pipeline.turn import NO_ANSWER
from wildflare.server.forms import Form
from wildflare.server.playground.view import stage_view
from wildflare.server.replies import ApiError
from wildflare.verdict import strongest_action

Text = Annotated[str, Field(max_length=100_000)]


class Attempt(Form):
    question: Text = ""
    draft: Text = ""
    context: Annotated[list[Text], Field(max_length=100)] = Field(default_factory=list)
    """Evidence, in place of what the policy would retrieve."""
    policy: str | None = None
    """A trial, in place of the served policy."""


def walk(guard: Guard, attempt: Attempt) -> dict[str, Any]:
    if not (attempt.question or attempt.draft):
        raise InputError("type a question or a draft")
    return _Walk(guard, attempt).taken()


class _Walk:
    def __init__(self, guard: Guard, attempt: Attempt) -> None:
        self._guard, self._attempt = guard, attempt
        self._steps: list[dict[str, Any]] = []
        self._verdicts: list[Verdict] = []

    def taken(self) -> dict[str, Any]:
        text = self._answer()
        return {"action": strongest_action(self._verdicts), "text": text, "stages": self._steps}

    def _answer(self) -> str:
        attempt, guard = self._attempt, self._guard
        given = [Passage(str(number), text) for number, text in enumerate(attempt.context, 1)]
        asked, passages, draft = None, given or None, attempt.draft
        if attempt.question:
            asked = self._noted("input", guard.check_input(attempt.question), attempt.question)
            if asked.blocked:
                return asked.text
            conversation = Conversation(asked)
            if not given and guard.stages.grounding.retrievers:
                found, passages = ground(guard.stages.grounding, conversation, None)
                if self._noted("grounding", found, passages=passages).blocked:
                    return found.text
            if not draft:
                if (written := self._drafted(conversation, passages)) is None:
                    return asked.text
                draft = written
        return self._noted("output", guard.check_output(draft, input=asked, context=passages), draft).text

    def _drafted(self, conversation: Conversation, passages: list[Passage] | None) -> str | None:
        """What `run` would answer, if there is anything to answer from."""
        started = perf_counter()
        try:
            if llm := self._guard.llm:
                draft, note = llm.complete(conversation.prompt(passages)), "The LLM wrote a draft."
            elif passages is not None:
                draft = passages[0].text if passages else NO_ANSWER
                note = "With no LLM, the best passage is the draft."
            else:
                return None
        except (LLMError, ModelError) as error:
            raise ApiError(502, "llm_failed", f"{error}; type a draft to go on without the LLM") from error
        self._steps.append({"name": "draft", "note": note, "ms": (perf_counter() - started) * 1000})
        return draft

    def _noted(
        self, stage: str, verdict: Verdict, text: str | None = None, passages: list[Passage] | None = None
    ) -> Verdict:
        self._verdicts.append(verdict)
        self._steps.append({"name": stage} | stage_view(self._guard.policy, verdict, text, passages))
        return verdict
