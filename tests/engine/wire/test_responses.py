import json
import re
from copy import deepcopy

import pytest
from openai.types.responses import Response

from wildflare.errors import InputError
from wildflare.pipeline.messages import WITHHELD
from wildflare.wire import ReplyError, ResponsesExchange

IMAGE = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}
SHELL = {"type": "shell_call", "id": "s", "call_id": "2", "status": "completed"}


def asking(guard, input="hi", **fields):
    return ResponsesExchange(guard, {"model": "m", "input": deepcopy(input), **fields})


def user(*texts):
    return {"role": "user", "content": [{"type": "input_text", "text": text} for text in texts]}


def test_what_no_rule_objects_to_is_unchanged(guard, made):
    output = [made.reasoning("Hm"), made.message("Hi"), made.call("{}"), {"type": "novel", "note": "fine"}]
    body = {"input": [user("a"), *output, user("b")], "instructions": "Be kind", "x_extra": 1}
    exchange = ResponsesExchange(guard, deepcopy(body))
    reply = made.response(*output) | {"x_note": "fine", "output_text": "Hi"}
    assert exchange.request == body
    assert exchange.reply(deepcopy(reply)) == reply


@pytest.mark.parametrize(
    "input", ["a quokka", [user("See", "a quokka")], [{"role": "user", "content": [IMAGE]}]]
)
def test_a_blocked_question_gets_a_normal_reply(guard, input):
    exchange = asking(guard, input)
    response = Response.model_validate(exchange.refusal())
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "content_filter")
    assert response.output_text == exchange.input.text


@pytest.mark.parametrize(
    "item",
    [
        user("quokka"),
        {"type": "function_call_output", "call_id": "1", "output": "page says quokka"},
        {
            "type": "function_call_output",
            "call_id": "1",
            "output": [{"type": "input_text", "text": "quokka"}],
        },
        {"type": "function_call_output", "call_id": "1", "output": [IMAGE]},
        {"type": "shell_call_output", "call_id": "1", "output": [{"stdout": "quokka", "stderr": ""}]},
        {"type": "mcp_call", "name": "f", "arguments": "{}", "output": "quokka"},
        {"type": "file_search_call", "queries": ["pets"], "results": [{"text": "quokka"}]},
        {"type": "novel", "note": {"deep": ["quokka"]}},
    ],
)
def test_flagged_history_is_not_forwarded_and_the_chat_goes_on(guard, item):
    withheld, question = asking(guard, [item, user("hi")]).request["input"]
    assert not re.search("quokka|AAAA", json.dumps(withheld))
    assert WITHHELD in json.dumps(withheld)
    assert (withheld.keys(), question) == (item.keys(), user("hi"))


def test_a_screenshot_follows_the_policy(guard, guard_for):
    shot = [
        {"type": "computer_call_output", "call_id": "1", "output": IMAGE | {"type": "computer_screenshot"}}
    ]
    assert asking(guard, shot).blocked
    assert asking(guard_for("extends: patterns\nunreadable: allow"), shot).request["input"] == shot


def test_a_mask_covers_every_way_in(guard, made):
    mail = "a@example.com"
    history = [made.reasoning(mail), made.message(mail), made.call(json.dumps({"to": mail}))]
    history[1]["content"][0]["logprobs"] = [{"token": mail}]
    exchange = asking(
        guard,
        [user(mail), *history, SHELL | {"action": {"commands": [f"mail {mail}"]}}],
        instructions=f"Serve {mail}",
        tools=[{"type": "function", "name": "f", "description": f"Mails {mail}"}],
    )
    assert mail not in json.dumps(exchange.request)
    assert exchange.request["instructions"] == "Serve <EMAIL_1>"
    reply = exchange.reply(made.response(made.message("Hi <EMAIL_1>"), made.call('{"to":"<EMAIL_1>"}')))
    assert Response.model_validate(reply).output_text == f"Hi {mail}"
    assert json.loads(reply["output"][1]["arguments"]) == {"to": mail}


def test_a_prompts_variables_are_the_users_text(guard):
    variables = {"a": "a@example.com", "b": {"type": "input_text", "text": "a@example.com"}}
    masked = asking(guard, prompt={"id": "p", "variables": variables}).request["prompt"]["variables"]
    assert masked["a"] == masked["b"]["text"] != "a@example.com"
    assert asking(guard, None, prompt={"id": "p", "variables": {"a": "quokka"}}).blocked


def test_a_hosted_tools_settings_are_left_alone(guard):
    tools = [{"type": "mcp", "server_label": "s", "headers": {"From": "a@example.com"}}]
    assert asking(guard, "a@example.com", tools=deepcopy(tools)).request["tools"] == tools


@pytest.mark.parametrize(
    "stored",
    [
        {"previous_response_id": "resp_1"},
        {"conversation": "conv_1"},
        {"input": [{"type": "item_reference", "id": "msg_1"}, user("b@example.com")]},
        {"input": [{"type": "compaction", "encrypted_content": "AAAA"}, user("b@example.com")]},
    ],
)
def test_an_earlier_turns_placeholder_is_never_restored_to_another_value(guard, made, stored):
    turns = [
        asking(guard, "a@example.com"),
        *(asking(guard, **{"input": "b@example.com"} | stored) for _ in "12"),
    ]
    first, second, third = (re.search(r"<EMAIL_\d+>", json.dumps(turn.request))[0] for turn in turns)
    reply = turns[2].reply(made.response(made.message(f"{first} {second} {third}")))
    assert Response.model_validate(reply).output_text == f"{first} {second} b@example.com"


@pytest.mark.parametrize("earlier", [{}, {"previous_response_id": "resp_1"}])
def test_a_chat_goes_on_from_a_refused_turn(guard, earlier):
    refusal = asking(guard, "quokka", **earlier).refusal()
    refusal = asking(guard, "quokka", previous_response_id=refusal["id"]).refusal()
    assert asking(guard, previous_response_id=refusal["id"]).request == {
        "model": "m",
        "input": "hi",
        **earlier,
    }
    [message] = refusal["output"]
    resent = asking(guard, [message, {"type": "item_reference", "id": message["id"]}, user("hi")]).request
    assert [item.get("id") for item in resent["input"]] == [None, None]


@pytest.mark.parametrize("input", ["How long?", [user("How long?", "Thanks")]])
def test_passages_are_added(grounded, input):
    forwarded = json.dumps(asking(grounded, input).request["input"])
    assert re.search(r"Returns take 30 days\..*Question: How long\?", forwarded)


def test_a_block_anywhere_leaves_only_the_message_and_the_usage(guard, made):
    for item in [
        made.message("a quokka"),
        made.reasoning("a quokka"),
        made.call('{"q":"qu\\u006fkka"}'),
        made.message("") | {"content": [{"type": "refusal", "refusal": "a quokka"}]},
        {"type": "custom_tool_call", "call_id": "1", "name": "f", "input": "a quokka"},
        SHELL | {"action": {"commands": ["echo quokka"]}},
    ]:
        body = made.response(made.call("{}"), item)
        reply = asking(guard).reply(body | {"output_text": "a quokka"})
        response = Response.model_validate(reply)
        assert (len(response.output), response.incomplete_details.reason) == (1, "content_filter")
        assert (reply["output_text"], reply["usage"]) == ("No quokkas.", body["usage"])


def test_fields_that_repeat_an_edited_text_go(guard, made):
    message = made.message("Mail b@example.com")
    message["content"][0] |= {
        "logprobs": [{"token": "b@"}],
        "annotations": [{"type": "file_path", "index": 3}],
    }
    search = {"type": "web_search_call", "id": "w", "action": {"query": "c@example.com"}}
    reply = asking(guard).reply(made.response(search, message, {"type": "novel", "note": "a quokka"}))
    edited = made.message("Mail [REDACTED]")
    assert reply["output"] == [search | {"action": {"query": "[REDACTED]"}}, edited, {"type": "novel"}]


def test_a_tools_rule_judges_functions_and_the_shell(guard_for, made):
    guard = guard_for("output: [{id: t, detect: tools, with: {allow: [send]}}]")
    calls = [made.call("{}"), made.call("{}") | {"name": "wipe"}, SHELL | {"action": {"commands": ["ls"]}}]
    statuses = [asking(guard).reply(made.response(call))["status"] for call in calls]
    assert statuses == ["completed", "incomplete", "incomplete"]


def test_a_warning_on_a_call_is_said(guard_for, made):
    guard = guard_for(
        "output: [{id: k, detect: keywords, with: {words: [rm]}, action: warn, message: Mind.}]"
    )
    reply = asking(guard).reply(made.response(made.call('{"run":"rm"}')))
    assert Response.model_validate(reply).output_text == "Mind."


@pytest.mark.parametrize(
    "fields", [{"background": True}, {"input": ["hi"]}, {"input": [{"role": "usr"}]}, {"Input": "quokka"}]
)
def test_a_request_that_cannot_be_guarded_is_refused(guard, fields):
    with pytest.raises(InputError):
        asking(guard, **fields)


@pytest.mark.parametrize("body", [[], {}, {"output": [{"type": "message", "content": "quokka"}]}])
def test_a_reply_of_another_form_is_an_error(guard, body):
    with pytest.raises(ReplyError):
        asking(guard).reply(body)
