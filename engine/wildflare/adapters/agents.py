"""Guardrails for the OpenAI Agents SDK. They cannot rewrite what they judge, so an edit trips them."""

from __future__ import annotations

from copy import copy
from typing import Any
from weakref import finalize

from agents import (
    Agent,
    FunctionTool,
    GuardrailFunctionOutput,
    Handoff,
    InputGuardrail,
    ItemHelpers,
    OutputGuardrail,
    RunContextWrapper,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from openai.types.responses import ResponseFunctionToolCall
from pydantic_core import to_json

from wildflare.guard import Guard
from wildflare.pipeline.check import REFUSAL
from wildflare.pipeline.messages import WITHHELD, copied, text_of
from wildflare.plugin.values import Message
from wildflare.verdict import Verdict
from wildflare.wire.projection import is_withheld
from wildflare.wire.responses_input import Input

NAME = "wildflare"
_results: dict[int, list[Message]] = {}

type _Copies = dict[int, tuple[Agent[Any], Agent[Any]]]
"""Each agent and its guarded copy, by the agent's `id`."""


def guarded[Context](agent: Agent[Context], guard: Guard) -> Agent[Context]:
    """A copy of `agent` with its input, final output, function tools and handoffs under `guard`."""
    return _guarded_agent(agent, guard, {})


def input_guardrail(guard: Guard) -> InputGuardrail[Any]:
    """Checks a run's input before the model is called. Its `output_info` is the `Verdict`."""

    async def check(
        context: RunContextWrapper[Any], agent: Agent[Any], input: Any
    ) -> GuardrailFunctionOutput:
        return _tripwire(await guard.acheck_input(await _conversation(context, agent, input)))

    return InputGuardrail(check, NAME, run_in_parallel=False)


def output_guardrail(guard: Guard) -> OutputGuardrail[Any]:
    """Checks a run's final output, as JSON if it is not text."""

    async def check(
        context: RunContextWrapper[Any], agent: Agent[Any], output: Any
    ) -> GuardrailFunctionOutput:
        question = await _conversation(context, agent, context.turn_input) + _results_of(context)
        return _tripwire(await guard.acheck_output(_as_text(output), question=question))

    return OutputGuardrail(check, NAME)


def tool_input_guardrail(guard: Guard) -> ToolInputGuardrail[Any]:
    """Checks a call by the output rules before its tool runs. The model is told of a refusal."""

    async def check(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        function = {"name": data.context.tool_name, "arguments": data.context.tool_arguments}
        verdict = await guard.acheck_output({"role": "assistant", "tool_calls": [{"function": function}]})
        if verdict.action == "allow":
            return ToolGuardrailFunctionOutput.allow(verdict)
        return ToolGuardrailFunctionOutput.reject_content(
            verdict.text if verdict.blocked else REFUSAL, verdict
        )

    return ToolInputGuardrail(check, NAME)


def tool_output_guardrail(guard: Guard) -> ToolOutputGuardrail[Any]:
    """Checks a tool's result by the input rules before the model sees it."""

    async def check(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        call = ResponseFunctionToolCall(type="function_call", call_id="", name="", arguments="")
        item = ItemHelpers.tool_call_output_item(call, data.output)
        forms = [copied(item)]
        if isinstance(forms[0]["output"], str) and not isinstance(data.output, str):
            # The SDK sends its `str`, whose escapes could hide a word. As JSON, they are read.
            forms.append(forms[0] | {"output": _as_text(data.output)})
        verdict = await guard.acheck_input(Input({"input": forms}).messages())
        messages = verdict.messages or []
        # A redacted text can take the result's place. A masked one cannot, as nothing would restore it.
        if verdict.blocked or verdict.vault or any(map(is_withheld, messages)):
            return ToolGuardrailFunctionOutput.reject_content(WITHHELD, verdict)
        _results_of(data.context).append({"role": "tool", "content": (text := text_of(messages[-1]))})
        if verdict.action == "allow":
            return ToolGuardrailFunctionOutput.allow(verdict)
        return ToolGuardrailFunctionOutput.reject_content(text, verdict)

    return ToolOutputGuardrail(check, NAME)


def _guarded_agent(agent: Agent[Any], guard: Guard, copies: _Copies) -> Agent[Any]:
    if id(agent) not in copies:
        own = agent.clone(
            input_guardrails=[*agent.input_guardrails, input_guardrail(guard)],
            output_guardrails=[*agent.output_guardrails, output_guardrail(guard)],
            tools=[_guarded_tool(it, guard) if isinstance(it, FunctionTool) else it for it in agent.tools],
        )
        copies[id(agent)] = agent, own  # Before its handoffs, which may lead back to it.
        own.handoffs = [
            _guarded_agent(it, guard, copies)
            if isinstance(it, Agent)
            else _guarded_handoff(it, guard, copies)
            for it in agent.handoffs
        ]
    return copies[id(agent)][1]


def _guarded_handoff(handoff: Handoff[Any, Any], guard: Guard, copies: _Copies) -> Handoff[Any, Any]:
    async def invoke(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
        # It may make a new agent each time, so what is copied here is not kept.
        return _guarded_agent(await handoff.on_invoke_handoff(context, arguments), guard, dict(copies))

    own = copy(handoff)
    own.on_invoke_handoff = invoke
    return own


def _guarded_tool(tool: FunctionTool, guard: Guard) -> FunctionTool:
    tool = copy(tool)
    tool.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), tool_input_guardrail(guard)]
    tool.tool_output_guardrails = [*(tool.tool_output_guardrails or ()), tool_output_guardrail(guard)]
    return tool


async def _conversation(context: RunContextWrapper[Any], agent: Agent[Any], input: Any) -> list[Message]:
    return Input({"instructions": await agent.get_system_prompt(context), "input": copied(input)}).messages()


def _results_of(context: RunContextWrapper[Any]) -> list[Message]:
    """A run's tool results, which are evidence for its answer. Its contexts share only their `usage`."""
    if (run := id(context.usage)) not in _results:
        _results[run] = []
        finalize(context.usage, _results.pop, run)
    return _results[run]


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value, fallback=str, bytes_mode="base64").decode()


def _tripwire(verdict: Verdict) -> GuardrailFunctionOutput:
    return GuardrailFunctionOutput(verdict, tripwire_triggered=verdict.action != "allow")
