"""One pass through the whole pipeline, in two halves with the LLM's reply between them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from wildflare.pipeline.conversation import Conversation
from wildflare.pipeline.grounding import ground
from wildflare.pipeline.input import Question, check_input
from wildflare.pipeline.output import Output
from wildflare.pipeline.stage import Stages
from wildflare.pipeline.vault import Vault
from wildflare.plugin.values import Message, Passage
from wildflare.verdict import Result, Verdict, strongest_action

NO_ANSWER = "I don't know."


class Turn:
    def __init__(
        self, stages: Stages, question: Question, where: Mapping[str, Any] | None, vault: Vault | None = None
    ) -> None:
        """Check and ground the question."""
        self._stages = stages
        self.input = check_input(stages.input, question, vault)
        self._conversation = Conversation(self.input)
        self.grounding: Verdict | None = None
        self._passages: list[Passage] | None = None
        if not self.input.blocked:
            self.grounding, self._passages = ground(stages.grounding, self._conversation, where)

    @property
    def blocked(self) -> bool:
        return self.grounding is None or self.grounding.blocked

    @property
    def verdicts(self) -> list[Verdict]:
        """The input's, and the grounding's if that stage was reached and has rules."""
        return [self.input, self.grounding] if self.grounding and self.grounding.rules else [self.input]

    def prompt(self) -> list[Message]:
        return self._conversation.prompt(self._passages)

    def best_passage(self) -> str:
        return self._passages[0].text if self._passages else NO_ANSWER

    def refusal(self) -> Result:
        return Result("block", (self.grounding or self.input).text, self.input, [], self.grounding)

    def output(self) -> Output:
        return Output(self._stages.output, self._conversation, self._passages)

    def answer(self, draft: Any) -> Result:
        """Check the draft against the passages."""
        output = self.output().check(draft)
        action = strongest_action([*self.verdicts, output])
        return Result(action, output.text, self.input, self._passages or [], self.grounding, output)
