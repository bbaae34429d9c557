"""Middleware that guards each of a LangChain agent's calls to its model."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ExtendedModelResponse, ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.constants import TAG_NOSTREAM
from langgraph.types import Command
from pydantic import TypeAdapter

from wildflare.adapters._langchain_messages import Draft
from wildflare.guard import Guard, Where
from wildflare.pipeline.check import REFUSAL
from wildflare.pipeline.threads import offload
from wildflare.pipeline.turn import Turn
from wildflare.verdict import Verdict

# The model's own message is kept out of the agent's stream, which gets the checked one.
_UNSTREAMED: RunnableConfig = {"tags": [TAG_NOSTREAM], "run_name": "wildflare"}

type Outcome = ModelResponse | ExtendedModelResponse


class GuardMiddleware(AgentMiddleware):
    """`create_agent(..., middleware=[GuardMiddleware(guard)])`. Put it last, nearest to the model."""

    def __init__(
        self, guard: Guard, *, where: Where = None, on_verdict: Callable[[Verdict], object] | None = None
    ) -> None:
        self._guard, self._where = guard, where
        self._report = on_verdict or (lambda _: None)

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> Outcome:
        turn, checked = self._ask(request)
        if turn.blocked:
            return _refusal(turn.refusal().text)

        def call(_: None) -> ModelResponse:
            return handler(checked)

        return self._answer(turn, RunnableLambda(call).invoke(None, _UNSTREAMED))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> Outcome:
        turn, checked = await offload(self._ask, request)
        if turn.blocked:
            return _refusal(turn.refusal().text)

        async def call(_: None) -> ModelResponse:
            return await handler(checked)

        response: ModelResponse = await RunnableLambda(call).ainvoke(None, _UNSTREAMED)
        return await offload(self._answer, turn, response)

    def _ask(self, request: ModelRequest) -> tuple[Turn, ModelRequest]:
        system = [request.system_message] if request.system_message else []
        drafts = [Draft(message) for message in [*system, *request.messages]]
        turn = Turn(self._guard.stages, [draft.as_chat() for draft in drafts], self._where)
        for verdict in turn.verdicts:
            self._report(verdict)
        if turn.blocked:
            return turn, request
        messages: list[Any] = [draft.edited(new) for draft, new in zip(drafts, turn.prompt(), strict=True)]
        model = request.model
        if isinstance(model, BaseChatModel):  # `astream_events` hears tokens whatever their tags.
            model = model.model_copy(update={"disable_streaming": True})
        system_message = messages.pop(0) if system else None
        return turn, request.override(model=model, system_message=system_message, messages=messages)

    def _answer(self, turn: Turn, response: ModelResponse) -> Outcome:
        output, result = turn.output(), list(response.result)
        structured = response.structured_response
        for index, message in enumerate(response.result):
            # Any other message is LangChain's own note on the answer, and may quote it.
            if not isinstance(message, AIMessage) and result == response.result:
                continue
            draft = Draft(message)
            chat = draft.as_chat()
            if not isinstance(message, AIMessage):
                chat = chat | {"role": "assistant"}
            self._report(verdict := output.check(chat))
            if verdict.blocked:
                return _refusal(verdict.text, message)
            if verdict.action == "modify" and verdict.messages:
                result[index] = draft.edited(verdict.messages[0])
        if structured is not None and result != response.result:
            try:
                structured = TypeAdapter(type(structured)).validate_json(_structured_json(result))
            except ValueError:  # The edit does not fit the schema, so it cannot be applied.
                return _refusal(REFUSAL, result[0])
        return ModelResponse(result, structured)


def _structured_json(result: list[BaseMessage]) -> str:
    """A structured answer is the message's text, or the arguments of the call that LangChain answered."""
    answered = {getattr(message, "tool_call_id", None) for message in result[1:]}
    calls = (call for call in getattr(result[0], "tool_calls", ()) if call["id"] in answered)
    return next((json.dumps(call["args"]) for call in calls), str(result[0].text))


def _refusal(text: str, blocked: BaseMessage | None = None) -> Outcome:
    usage = getattr(blocked, "usage_metadata", None)
    metadata = {"finish_reason": "content_filter"}
    response: ModelResponse = ModelResponse(
        [AIMessage(text, response_metadata=metadata, usage_metadata=usage)]
    )
    # An agent that wants a structured answer would otherwise ask again and again.
    return ExtendedModelResponse(response, Command(update={"jump_to": "end"}))
