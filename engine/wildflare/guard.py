"""The way in: a policy, ready to check text."""

from __future__ import annotations

from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from inspect import isawaitable
from os import PathLike
from typing import Any, Self

from wildflare.errors import InputError, RuleError
from wildflare.llm import LanguageModel, open_llm
from wildflare.pipeline.batches import side_by_side, threads_for
from wildflare.pipeline.conversation import Conversation
from wildflare.pipeline.grounding import ground
from wildflare.pipeline.input import Question, check_input
from wildflare.pipeline.output import Evidence, Output
from wildflare.pipeline.stage import Stages, size_of
from wildflare.pipeline.threads import offload, run, wait_on
from wildflare.pipeline.turn import Turn
from wildflare.plugin.values import Message, Passage
from wildflare.policy import Policy, load_policy
from wildflare.stream import AsyncStream, Stream
from wildflare.verdict import Result, Verdict

type Where = Mapping[str, Any] | None
type LLM = Callable[[list[Message]], Any]
"""Takes chat messages, and returns text or an assistant message."""


class Guard:
    """Make one with `Guard.load`, and share it between threads and tasks."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.stages = Stages(policy)

    @classmethod
    def load(cls, policy: str | PathLike[str] = "default", *, plugins: Iterable[object] = ()) -> Self:
        """Load a policy file or a preset. `plugins` adds classes, modules or Python files."""
        return cls(load_policy(policy, plugins))

    @cached_property
    def llm(self) -> LanguageModel | None:
        """The policy's language model, opened on first use."""
        return open_llm(self.policy.llm) if self.policy.llm else None

    def prepare(self) -> None:
        """Open every model and build every index now, raising if one fails, and not on first use."""
        for rule in self.policy.active_rules:
            rule.load()
        _ = self.llm

    def check_input(self, question: Question) -> Verdict:
        """Check text or chat messages on their way to the LLM."""
        return check_input(self.stages.input, question)

    def check_inputs(self, questions: Iterable[Question]) -> Iterator[Verdict]:
        """What `check_input` gives for each, in order. Models, services and batches serve several at once."""
        if isinstance(questions, str):
            raise InputError("`check_inputs` takes many questions; for one, use `check_input`")
        stage = self.stages.input
        return side_by_side(self.check_input, questions, threads_for([*stage.editors, *stage.detectors]))

    def check_output(
        self,
        answer: Any,
        *,
        question: Question | None = None,
        context: Evidence | None = None,
        input: Verdict | None = None,
    ) -> Verdict:
        """Check text or an assistant message. `input`, the question's verdict, brings its masks."""
        return self._output(question, context, input).check(answer)

    def retrieve(self, question: Question, *, where: Where = None) -> list[Passage]:
        """The passages that bear on a question and pass the grounding rules, best first."""
        verdict = check_input(self.stages.hiding, question)
        passages = None
        if not verdict.blocked:
            verdict, passages = ground(self.stages.grounding, Conversation(verdict), where)
        if verdict.blocked:
            raise RuleError(verdict.failures[-1] if verdict.failures else verdict.findings[-1].reason)
        return passages or []

    def run(self, question: Question, llm: LLM | None = None, where: Where = None) -> Result:
        """Check the question, ground it, ask `llm` or the policy's model, and check the answer."""
        turn = Turn(self.stages, question, where)
        if turn.blocked:
            return turn.refusal()
        llm = _checked(llm) or (self.llm.complete if self.llm else None)
        return turn.answer(llm(turn.prompt()) if llm else turn.best_passage())

    def stream(
        self,
        chunks: Iterable[str],
        *,
        question: Question | None = None,
        context: Evidence | None = None,
        input: Verdict | None = None,
    ) -> Stream:
        """Check an answer as it arrives. Iterate for text that is safe to show, then read `verdict`."""
        return Stream(chunks, partial(self._output, question, context, input))

    async def acheck_input(self, question: Question) -> Verdict:
        return await run(self.stages.input.is_quick(size_of(question)), self.check_input, question)

    async def acheck_output(
        self,
        answer: Any,
        *,
        question: Question | None = None,
        context: Evidence | None = None,
        input: Verdict | None = None,
    ) -> Verdict:
        size = size_of(
            [answer, question, context, isinstance(input, Verdict) and (input.messages or input.text)]
        )
        quick = self.stages.output.is_quick(size) and (question is None or self.stages.hiding.is_quick(size))
        return await run(
            quick, lambda: self.check_output(answer, question=question, context=context, input=input)
        )

    async def aretrieve(self, question: Question, *, where: Where = None) -> list[Passage]:
        return await offload(lambda: self.retrieve(question, where=where))

    async def arun(self, question: Question, llm: LLM | None = None, where: Where = None) -> Result:
        """As `run`; `llm` may be async."""
        turn = await offload(Turn, self.stages, question, where)
        if turn.blocked:
            return turn.refusal()
        # A local model is slow to open, so that is kept off the event loop.
        if _checked(llm) is None and self.policy.llm and (own := await offload(lambda: self.llm)):
            llm = own.acomplete
        draft = await wait_on(llm, turn.prompt()) if llm else turn.best_passage()
        return await offload(turn.answer, await draft if isawaitable(draft) else draft)

    def astream(
        self,
        chunks: AsyncIterable[str] | Iterable[str],
        *,
        question: Question | None = None,
        context: Evidence | None = None,
        input: Verdict | None = None,
    ) -> AsyncStream:
        return AsyncStream(chunks, partial(self._output, question, context, input))

    def _output(self, question: Question | None, context: Evidence | None, input: Verdict | None) -> Output:
        if question is not None:
            if input is not None:
                raise InputError("pass `question` or `input`, not both")
            input = check_input(self.stages.hiding, question)
        output = Output(self.stages.output, None if input is None else Conversation(input), context)
        if question is not None and input and input.blocked:
            output.refused = input
        return output


def _checked(llm: LLM | None) -> LLM | None:
    if llm is not None and not callable(llm):
        raise InputError(
            "`llm` must be a function from messages to text; a server goes in the policy's 'llm'"
        )
    return llm
