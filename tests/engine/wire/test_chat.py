import json
from copy import deepcopy

import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from wildflare.errors import InputError
from wildflare.wire import ChatExchange, ReplyError

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
USAGE = {"prompt_tokens": 3, "completion_tokens": 4, "total_tokens": 7}
LOGPROBS = {"content": [{"token": "b@example.com", "logprob": -1.0, "top_logprobs": []}]}


def asking(guard, content="hi", **fields):
    return ChatExchange(guard, {"model": "m", "messages": [{"role": "user", "content": content}], **fields})


def completion(*messages, **fields):
    choices = [
        {"index": i, "message": {"role": "assistant", **message}, "finish_reason": "stop", **fields}
        for i, message in enumerate(messages)
    ]
    head = {"id": "c", "object": "chat.completion", "created": 1, "model": "m"}
    return head | {"choices": choices, "usage": USAGE}


def call(arguments):
    function = {"name": "send", "arguments": arguments}
    return {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": function}]}


def test_what_no_rule_objects_to_is_unchanged(guard):
    tools = [{"type": "function", "function": {"name": "f", "description": "Finds", "parameters": {}}}]
    body = {"messages": [{"role": "user", "content": "hi", "x": None}], "tools": tools, "x_extra": 1}
    exchange = ChatExchange(guard, deepcopy(body))
    reply = completion({"content": "Hello", "x": ["y"]}, logprobs=LOGPROBS, x_note="fine") | {"x": "ok"}
    assert exchange.request == body
    assert exchange.reply(deepcopy(reply)) == reply
    assert exchange.action == "allow"


def test_a_blocked_question_gets_a_normal_reply(guard):
    exchange = asking(guard, "a quokka", stream_options={"include_usage": True})
    [choice] = ChatCompletion.model_validate(exchange.refusal()).choices
    assert exchange.blocked
    assert (choice.message.content, choice.finish_reason) == ("No quokkas.", "content_filter")
    said, ended, usage = map(ChatCompletionChunk.model_validate, exchange.refusal_events())
    assert said.choices[0].delta.content == "No quokkas."
    assert ended.choices[0].finish_reason == "content_filter"
    assert usage.usage.total_tokens == 0


@pytest.mark.parametrize(
    "earlier",
    [
        [{"role": "user", "content": "quokka"}, {"role": "assistant", "content": "No quokkas."}],
        [{"role": "tool", "tool_call_id": "1", "content": "page says quokka"}],
        [{"role": "tool", "tool_call_id": "1", "content": [{"type": "text", "text": "page says quokka"}]}],
    ],
)
def test_flagged_history_is_not_forwarded_and_the_chat_goes_on(guard, earlier):
    exchange = ChatExchange(guard, {"messages": [*earlier, {"role": "user", "content": "hi"}]})
    assert not exchange.blocked
    assert "quokka" not in json.dumps(exchange.request["messages"][0])
    assert len(exchange.request["messages"]) == len(earlier) + 1


def test_parts_are_edited_in_place_and_an_image_follows_the_policy(guard, guard_for):
    parts = [{"type": "text", "text": "See"}, IMAGE, {"type": "text", "text": "a@example.com"}]
    assert asking(guard, parts).blocked
    lenient = guard_for("unreadable: allow\ninput: [{id: p, detect: pii, action: mask}]")
    [message] = asking(lenient, parts).request["messages"]
    assert message["content"] == [*parts[:2], {"type": "text", "text": "<EMAIL_1>"}]


def test_masks_cover_tools_and_predictions_and_come_back_in_calls(guard):
    tools = [{"type": "function", "function": {"name": "send", "description": "Copies in b@example.com"}}]
    prediction = {"type": "content", "content": "To a@example.com"}
    exchange = asking(guard, "Mail a@example.com", tools=tools, prediction=prediction)
    assert "example.com" not in json.dumps(exchange.request)
    assert len(exchange.request["messages"]) == 1
    assert exchange.request["prediction"]["content"] == "To <EMAIL_1>"
    [choice] = exchange.reply(completion(call('{"to":"<EMAIL_1>"}')))["choices"]
    assert choice["message"]["tool_calls"][0]["function"]["arguments"] == '{"to":"a@example.com"}'


def test_tools_are_no_evidence_for_an_answer(guard):
    exchange = asking(guard, tools=[{"function": {"description": "Finds"}}])
    assert not exchange.output.context.background


def test_passages_are_added(grounded):
    exchange = asking(grounded, "How long?", tools=[{"function": {"description": "Finds"}}])
    [message] = exchange.request["messages"]
    assert "Returns take 30 days." in message["content"]
    assert message["content"].endswith("How long?")


@pytest.mark.parametrize(
    "message",
    [
        {"content": "a quokka appears"},
        {"content": "Hi", "reasoning_content": "a quokka"},
        {"content": None, "refusal": "a quokka"},
        {"content": "Hi", "x_new": {"note": "a quokka"}},
        call('{"q":"qu\\u006fkka"}'),
    ],
)
def test_each_choice_is_judged_alone(guard, message):
    exchange = asking(guard)
    reply = exchange.reply(completion({"content": "Fine"}, message, logprobs=LOGPROBS))
    fine, blocked = ChatCompletion.model_validate(reply).choices
    assert (fine.message.content, fine.finish_reason, bool(fine.logprobs)) == ("Fine", "stop", True)
    assert blocked.message.to_dict() == {"role": "assistant", "content": "No quokkas."}
    assert (blocked.finish_reason, blocked.logprobs) == ("content_filter", None)
    assert (reply["usage"], exchange.action) == (USAGE, "block")


def test_fields_that_repeat_an_edited_text_go(guard):
    text = "Write to b@example.com"
    cited = {"content": text, "annotations": [{"type": "url_citation"}]}
    body = completion(cited, logprobs=LOGPROBS, token_ids=[1, 2], text=text, stop_reason="eos")
    reply = asking(guard).reply(body | {"raw": {"content": f"<s>{text}"}, "from": "c@example.com"})
    [choice] = reply["choices"]
    assert "example.com" not in json.dumps(reply)
    assert choice["message"] == {"role": "assistant", "content": "Write to [REDACTED]"}
    assert (choice["token_ids"], choice["stop_reason"], reply["from"]) == (None, "eos", "[REDACTED]")


def test_speech_is_judged_by_its_transcript(guard_for):
    guard = guard_for("unreadable: allow\noutput: [{id: p, detect: pii, action: redact}]")
    fine, edited = ({"audio": {"data": "AAAA", "transcript": text}} for text in ("Hi", "b@example.com"))
    first, second = asking(guard).reply(completion(fine, edited))["choices"]
    assert first["message"] == {"role": "assistant", **fine}
    assert second["message"] == {"role": "assistant", "content": "[REDACTED]"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"background": True}, "background"),
        ({"stream": "yes"}, "stream"),
        ({"messages": "hi"}, "messages"),
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "usr"}]}, "role"),
        ({"Messages": []}, "Messages"),
        ({"stream": True, "audio": {"voice": "ash"}}, "audio"),
    ],
)
def test_a_request_that_cannot_be_guarded_is_refused(guard, fields, cause):
    with pytest.raises(InputError, match=cause):
        asking(guard, **fields)


@pytest.mark.parametrize(
    "body",
    [[], {}, {"choices": ["quokka"]}, {"choices": [{"text": "quokka"}]}, completion({"content": 1})],
)
def test_a_reply_of_another_form_is_an_error(guard, body):
    with pytest.raises(ReplyError):
        asking(guard).reply(body)
