"""The bodies here have the form that LiteLLM 1.117 sends."""

import pytest

from wildflare.pipeline.check import REFUSAL, UNREADABLE
from wildflare.pipeline.messages import WITHHELD

PASSED = {"action": "NONE"}
IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}


def blocked(reason):
    return {"action": "BLOCKED", "blocked_reason": reason}


def edited(*texts):
    return {"action": "GUARDRAIL_INTERVENED", "texts": list(texts)}


def call(arguments):
    return {"id": "1", "type": "function", "function": {"name": "find", "arguments": arguments}}


def says(role, content, **more):
    return {"role": role, "content": content, **more}


@pytest.fixture
def ask(serve):
    client = serve()

    def ask(input_type, texts, *messages, **more):
        body = {"input_type": input_type, "texts": texts, "structured_messages": messages or None}
        body |= {"images": None, "tools": None, "tool_calls": None, "request_data": {}, "model": "m"}
        return client.post("/beta/litellm_basic_guardrail_api", json=body | more).json()

    return ask


def test_a_request_is_read_by_role(ask):
    assert ask("request", ["quokka", "hi"], says("system", "quokka"), says("user", "hi")) == PASSED
    assert ask("request", ["quokka"], says("user", "quokka")) == blocked("Not in.")


def test_edits_keep_the_texts_order(ask):
    texts = ["a@example.com", "Fine.", "b@example.com", "a@example.com"]
    parts = [{"type": "text", "text": text} for text in texts[2:]]
    messages = says("user", texts[0]), says("assistant", texts[1]), says("user", parts)
    assert ask("request", texts, *messages) == edited("<EMAIL_1>", "Fine.", "<EMAIL_2>", "<EMAIL_1>")


def test_a_refused_turn_does_not_end_the_chat(ask):
    messages = says("user", "quokka", name="ann"), says("assistant", "quokka"), says("user", "hi")
    assert ask("request", ["quokka", "quokka", "hi"], *messages) == edited(WITHHELD, "quokka", "hi")


def test_an_edit_that_texts_cannot_carry_blocks(ask):
    hi = says("user", "hi")
    for earlier in (
        says("assistant", None, tool_calls=[call('{"to": "a@example.com"}')]),
        says("user", [IMAGE]),
        says("user", None, name="quokka"),
        says("user", "a@example.com, which is not among the texts"),
    ):
        assert ask("request", ["hi"], earlier, hi) == blocked(REFUSAL)


def test_what_belongs_to_no_message_is_read_too(ask):
    assert ask("request", ["hi", "a@example.com"]) == edited("hi", "<EMAIL_1>")
    assert ask("request", ["hi", "quokka"], says("user", "hi")) == blocked("Not in.")
    assert ask("request", ["hi"], images=["data:,"]) == blocked(UNREADABLE)


def test_a_response_passes_only_unchanged(ask):
    assert ask("response", ["Hello.", "Hi."], tool_calls=[call("{}")]) == PASSED
    assert ask("response", ["Hello.", "a quokka"]) == blocked("Not out.")
    assert ask("response", ["Write to a@example.com"]) == blocked(REFUSAL)
    assert ask("response", [], tool_calls=[call('{"q": "quokka"}')]) == blocked("Not out.")
    assert ask("response", None, images=["data:,"]) == blocked(UNREADABLE)


def test_a_malformed_call_is_an_error_and_no_pass(ask):
    assert "'input_type'" in ask("reply", ["hi"])["error"]["message"]
    assert "'texts'" in ask("request", "hi")["error"]["message"]
    assert "at most 2,048" in ask("request", ["hi"] * 2049)["error"]["message"]
