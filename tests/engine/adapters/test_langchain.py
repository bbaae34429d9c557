import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import create_model

from wildflare.adapters.langchain import GuardMiddleware
from wildflare.adapters.openai import guarded

Mail = create_model("send", to=str)  # The mock model's tool has this name.


def llm(client, async_client, **options):
    roots = {"root_client": client, "root_async_client": async_client}
    chats = {"client": client.chat.completions, "async_client": async_client.chat.completions}
    return ChatOpenAI(model="m", api_key="key", **roots, **chats, **options)


@pytest.fixture
def agent(guard, model):
    def agent(guard=guard, responses=False, **options):
        chat = llm(model.client(), model.async_client(), use_responses_api=responses)
        return create_agent(chat, middleware=[GuardMiddleware(guard)], **options)

    return agent


def asked(content):
    return {"messages": [{"role": "user", "content": content}]}


@pytest.fixture(params=["sync", "async"])
def run(request):
    if request.param == "sync":
        return lambda agent, text, **config: agent.invoke(asked(text), config)
    return lambda agent, text, **config: asyncio.run(agent.ainvoke(asked(text), config))


def test_a_blocked_question_never_reaches_the_model_and_the_chat_goes_on(agent, model, run):
    chat, thread = agent(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
    refusal = run(chat, "a quokka", **thread)["messages"][-1]
    assert (refusal.text, refusal.response_metadata["finish_reason"]) == ("No quokkas.", "content_filter")
    assert model.requests == []
    model.replies.append("Hello")
    assert run(chat, "hi", **thread)["messages"][-1].text == "Hello"
    assert "a quokka" not in model.heard


@pytest.mark.parametrize("responses", [False, True])
def test_tools_get_real_values_and_the_model_none(agent, model, run, responses):
    sent = []

    def send(to: str):
        """Sends a mail."""
        sent.append(to)
        return "page says quokka"

    model.replies += [{"to": "<EMAIL_2>"}, "Sent to <EMAIL_2>, not c@example.com"]
    mailer = agent(responses=responses, tools=[send], system_prompt="You are b@example.com")
    messages = run(mailer, [{"type": "text", "text": "Mail a@example.com"}])["messages"]
    assert (sent, messages[-1].text) == (["a@example.com"], "Sent to a@example.com, not [REDACTED]")
    assert "example.com" not in model.heard
    assert "quokka" not in model.heard


def test_a_blocked_call_is_not_run(agent, model, run):
    def send(to: str):
        """Sends a mail."""
        pytest.fail("the tool ran")

    model.replies.append({"to": "quokka"})
    assert run(agent(tools=[send]), "hi")["messages"][-1].text == "No quokkas."


def test_an_image_is_refused(agent, model):
    image = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
    assert "can't check" in agent().invoke(asked([image]))["messages"][-1].text


def test_passages_are_added(agent, grounded, model):
    model.replies.append("30 days.")
    question, _ = agent(grounded).invoke(asked("How long?"))["messages"]
    assert "Returns take 30 days." in model.heard
    assert question.text == "How long?"


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
@pytest.mark.parametrize(
    ("to", "expected"), [("<EMAIL_1>", "a@example.com"), ("b@example.com", "[REDACTED]"), ("quokka", None)]
)
def test_a_structured_answer_has_the_edits(agent, model, strategy, to, expected):
    model.replies.append({"to": to} if strategy is ToolStrategy else json.dumps({"to": to}))
    state = agent(response_format=strategy(Mail)).invoke(asked("a@example.com"), {"recursion_limit": 5})
    assert state.get("structured_response") == (expected and Mail(to=expected))
    assert to not in repr(state).replace("No quokkas.", "")


def test_a_blocked_question_ends_a_structured_agent(agent, model):
    state = agent(response_format=ToolStrategy(Mail)).invoke(asked("quokka"), {"recursion_limit": 5})
    assert [message.text for message in state["messages"]] == ["quokka", "No quokkas."]


def test_an_edit_that_the_schema_rejects_blocks(agent, model, guard_for):
    guard = guard_for("output: [{id: r, wrap: template, with: {template: 'Note: {text}'}}]")
    model.replies.append('{"to": "me"}')
    state = agent(guard, response_format=ProviderStrategy(Mail)).invoke(asked("hi"))
    assert state["messages"][-1].response_metadata["finish_reason"] == "content_filter"


def test_streams_show_only_the_checked_message(agent, model):
    async def tokens():
        events = agent().astream_events(asked("hi"), version="v2")
        return [event["data"] async for event in events if event["event"].endswith("_stream")]

    model.replies += ["Mail b@example.com"] * 2
    streamed = agent().stream(asked("hi"), stream_mode="messages")
    assert [message.text for message, _ in streamed] == ["Mail [REDACTED]"]
    assert "@" not in repr(asyncio.run(tokens()))


def test_reasoning_and_repeated_calls_in_other_providers_blocks_are_edited(guard):
    mail = "b@example.com"
    thought = {"type": "thinking", "thinking": mail, "signature": "AAAA"}
    use = {"type": "tool_use", "id": "1", "name": "send", "input": {"to": mail}}
    calls = [{"id": "1", "name": "send", "args": {"to": mail}}]
    reply = AIMessage([thought, use], tool_calls=calls, additional_kwargs={"reasoning_content": mail})
    agent = create_agent(GenericFakeChatModel(messages=iter([reply])), middleware=[GuardMiddleware(guard)])
    edited = agent.invoke(asked("hi"))["messages"][-1]
    assert mail not in repr(edited)
    assert edited.content == [thought | {"thinking": "[REDACTED]"}, use | {"input": {"to": "[REDACTED]"}}]


def test_a_guarded_client_streams_word_by_word(guard, model):
    model.replies.append("Mail b@example.com now")
    chat = llm(guarded(model.client(), guard), guarded(model.async_client(), guard))
    assert [chunk.text for chunk in chat.stream("hi") if chunk.text] == ["Mail ", "[REDACTED] ", "now"]
