"""`POST /v1/check`: the verdict of one stage."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from wildflare import Guard, Verdict
from wildflare.server.bodies import json_body
from wildflare.server.call import call_of
from wildflare.server.forms import Form, OpenForm
from wildflare.server.replies import ApiError, json_response


class Message(OpenForm):
    """A chat message in OpenAI's form. Its other keys, such as `tool_calls`, are checked too."""

    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: str | list[Any] | None = None
    """Text, or a list of parts."""


Messages = Annotated[list[Message], Field(min_length=1)]


class InputText(Form):
    """A question."""

    stage: Literal["input"] = "input"
    text: str


class InputMessages(Form):
    """A conversation on its way to the LLM."""

    stage: Literal["input"] = "input"
    messages: Messages


class _Output(Form):
    stage: Literal["output"]
    context: str | list[str] | None = None
    """The evidence. With an empty list every claim is unsupported; with none, claims are not judged."""


class OutputText(_Output):
    """An answer."""

    text: str
    question: str | Messages | None = None
    """What it answers, as it was before masking, so that placeholders in the answer are restored."""


class OutputMessages(_Output):
    """A conversation that ends in the answer to check."""

    messages: Messages


async def answer(request: Request) -> Response:
    call, body = call_of(request), await json_body(request)
    stage = _checked_stage(body)
    # The body's own messages are checked, since the forms drop the keys that they do not know.
    if stage == "input":
        verdict = await call.guard.acheck_input(body["text"] if "text" in body else body["messages"])
    else:
        verdict = await _check_output(call.guard, body)
    call.record(stage, verdict)
    return json_response(verdict.to_dict())


def _checked_stage(body: dict[str, Any]) -> Literal["input", "output"]:
    stage, has_text = body.get("stage", "input"), "text" in body
    if stage not in ("input", "output"):
        raise ApiError(400, "invalid_request", "'stage' must be 'input' or 'output'")
    if has_text == ("messages" in body):
        raise ApiError(400, "invalid_request", "send either 'text' or 'messages'")
    if stage == "output":
        return (OutputText if has_text else OutputMessages).of(body).stage
    if "question" in body or "context" in body:
        raise ApiError(400, "invalid_request", "'question' and 'context' go with the 'output' stage")
    return (InputText if has_text else InputMessages).of(body).stage


async def _check_output(guard: Guard, body: dict[str, Any]) -> Verdict:
    context = body.get("context")
    if "text" in body:
        return await guard.acheck_output(body["text"], question=body.get("question"), context=context)
    *earlier, last = body["messages"]
    if last["role"] != "assistant":
        raise ApiError(422, "no_answer", "on output, the last of 'messages' must be the assistant's")
    return await guard.acheck_output(last, question=earlier or None, context=context)
