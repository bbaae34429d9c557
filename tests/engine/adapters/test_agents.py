import asyncio

import httpx2
import pytest
from agents import (
    Agent,
    InputGuardrailTripwireTriggered,
    ModelBehaviorError,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    OutputGuardrailTripwireTriggered,
    Runner,
    SQLiteSession,
    ToolOutputImage,
    function_tool,
    handoff,
    set_default_openai_client,
)
from pydantic import BaseModel

from wildflare.adapters import openai
from wildflare.adapters.agents import guarded
from wildflare.pipeline.messages import WITHHELD


class Mail(BaseModel):
    to: str


@pytest.fixture
def agent(guard, model):
    def agent(guard=guard, **options):
        return guarded(
            Agent("clerk", model=OpenAIResponsesModel("m", model.async_client()), **options), guard
        )

    return agent


def run(agent, input, **options):
    return asyncio.run(Runner.run(agent, input, **options)).final_output


def run_streamed(agent, input):
    async def drain():
        async for _ in Runner.run_streamed(agent, input).stream_events():
            pass

    asyncio.run(drain())


def sending(result, calls=None):
    @function_tool
    def send(to: str):
        """Sends a mail."""
        if calls is not None:
            calls.append(to)
        return result

    return send


@pytest.mark.parametrize("start", [run, run_streamed])
@pytest.mark.parametrize(
    ("input", "action"),
    [
        ("a quokka", "block"),
        ("I am a@example.com", "modify"),
        ([{"role": "user", "content": "quokka"}, {"role": "user", "content": "go on"}], "modify"),
    ],
)
def test_input_is_stopped_before_the_model(agent, model, start, input, action):
    with pytest.raises(InputGuardrailTripwireTriggered) as raised:
        start(agent(), input)
    assert (raised.value.guardrail_result.output.output_info.action, model.requests) == (action, [])


@pytest.mark.parametrize(
    ("reply", "output_type"), [("a quokka", None), ("b@example.com", None), ('{"to": "a\\nquokka"}', Mail)]
)
def test_a_block_or_an_edit_of_the_output_trips(agent, model, reply, output_type):
    model.replies.append(reply)
    with pytest.raises(OutputGuardrailTripwireTriggered):
        run(agent(output_type=output_type), "hi")


@pytest.mark.parametrize("listed", [lambda agent: agent, handoff])
def test_an_agent_that_is_handed_to_is_guarded_too(agent, model, made, listed):
    other = Agent("other", model=OpenAIResponsesModel("m", model.async_client()))
    other.handoffs = [listed(other)]
    transfer = made.response(made.call("{}") | {"name": "transfer_to_other"})
    model.replies += [httpx2.Response(200, json=transfer), "a quokka"]
    with pytest.raises(OutputGuardrailTripwireTriggered):
        run(agent(handoffs=[listed(other)]), "hi")
    assert other.output_guardrails == []


def test_the_answer_is_judged_with_the_instructions_and_tool_results(agent, model, guard_for, plugin):
    seen = []
    spy = plugin("spy", detect=lambda text, context: seen.append(list(context.background)) or [])
    model.replies += [{"to": "me"}, "Done"]
    guard = guard_for("output: [{id: spy, detect: spy, reads: [text]}]", spy)
    assert run(agent(guard, instructions="Be kind", tools=[sending("Sent")]), "hi") == "Done"
    assert seen == [["Be kind", "Sent"]]


@pytest.mark.parametrize(("to", "runs"), [("me", True), ("quokka", False), ("b@example.com", False)])
def test_a_call_is_checked_before_its_tool_runs(agent, model, to, runs):
    calls = []
    tool = sending("Sent", calls)
    model.replies += [{"to": to}, "Done"]
    assert run(agent(tools=[tool]), "hi") == "Done"
    assert (calls, tool.tool_input_guardrails) == ([to] if runs else [], None)


@pytest.mark.parametrize(
    "result",
    [
        "page says quokka",
        {"page": "a\nquokka"},
        "b@example.com",
        ToolOutputImage(image_url="data:image/png,A"),
    ],
)
def test_a_flagged_result_is_withheld(agent, model, result):
    model.replies += [{"to": "me"}, "Done"]
    assert run(agent(tools=[sending(result)]), "hi") == "Done"
    assert WITHHELD in model.heard


def test_a_redacted_result_takes_the_results_place(agent, model, guard_for):
    model.replies += [{"to": "me"}, "Done"]
    run(
        agent(
            guard_for("input: [{id: p, detect: pii, action: redact}]"), tools=[sending("To b@example.com")]
        ),
        "hi",
    )
    assert "To [REDACTED]" in model.heard


def test_a_session_goes_on_once_a_refused_turn_is_taken_out(agent, model):
    session = SQLiteSession("1")
    with pytest.raises(InputGuardrailTripwireTriggered):
        run(agent(), "a quokka", session=session)
    asyncio.run(session.pop_item())
    model.replies.append("Hello")
    assert run(agent(), "hi", session=session) == "Hello"
    assert "quokka" not in model.heard
    session.close()


def test_a_guarded_client_gives_an_agent_edits_and_masks(guard, model):
    calls = []
    model.replies += [{"to": "<EMAIL_1>"}, "Sent to <EMAIL_1>"]
    llm = OpenAIResponsesModel("m", openai.guarded(model.async_client(), guard))
    agent = Agent("clerk", model=llm, tools=[sending("Sent", calls)])
    assert (run(agent, "Mail a@example.com"), calls) == ("Sent to a@example.com", ["a@example.com"])
    assert "example.com" not in model.heard
    with pytest.raises(ModelBehaviorError, match="content_filter"):
        run(agent, "a quokka")
    llm = OpenAIChatCompletionsModel("m", openai.guarded(model.async_client(), guard))
    assert run(agent.clone(model=llm), "a quokka") == "No quokkas."


def test_a_guarded_client_can_be_the_default(guard, model, monkeypatch):
    monkeypatch.setattr("agents.models._openai_shared._default_openai_client", None)
    set_default_openai_client(openai.guarded(model.async_client(), guard), use_for_tracing=False)
    model.replies.append("Mail b@example.com")
    assert run(Agent("clerk", model="m"), "hi") == "Mail [REDACTED]"
