"""The proxy over real sockets, mostly as OpenAI's SDK sees it."""

import gzip
import json
import socket
import threading

import httpx
import openai
import pytest

from wildflare.server import relay, upstream


def user(text):
    return {"role": "user", "content": text}


def chat(sdk, *messages, **options):
    """The text and the finish reason, streamed or not."""
    reply = sdk.chat.completions.create(model="m", messages=list(messages or [user("Hi")]), **options)
    if not options.get("stream"):
        return reply.choices[0].message.content, reply.choices[0].finish_reason
    choices = [choice for chunk in reply for choice in chunk.choices]
    return "".join(choice.delta.content or "" for choice in choices), choices[-1].finish_reason


both_ways = pytest.mark.parametrize("stream", [False, True])


def test_only_what_the_policy_says_is_changed(proxy, model):
    tools = [{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}]
    sent = {"model": "m", "messages": [user("Hé")], "tools": tools, "x_extra": 1, "seed": 2**70, "top_p": 0.1}
    choice = {"index": 0, "message": {"role": "assistant", "content": "Yo"}, "finish_reason": "stop"}
    answer = {"id": "a", "choices": [choice], "usage": {"total_tokens": 3}, "timings": {"ms": 1.5}}
    model.answers(
        answer, headers={"x-request-id": "r1", "set-cookie": "a=b", "access-control-allow-origin": "*"}
    )
    client = proxy()
    for _ in range(2):
        reply = client.post("/v1/chat/completions?api-version=1", json=sent, headers={"openai-project": "p"})
    assert reply.json() == answer
    assert (reply.headers["x-request-id"], reply.headers["x-wildflare-action"]) == ("r1", "allow")
    assert not {"set-cookie", "access-control-allow-origin"} & set(reply.headers)
    call = model.calls[-1]
    assert (call.target, call.body) == ("/v1/chat/completions?api-version=1", sent)
    assert (call.headers["openai-project"], call.headers.get("cookie")) == ("p", None)


def test_a_repeated_key_cannot_carry_text_past_the_rules(proxy, model):
    body = f'{{"messages": {json.dumps([user("quokka")])}, "messages": {json.dumps([user("Hi")])}}}'
    proxy().post("/v1/chat/completions", content=body)
    assert model.calls[0].headers["content-length"] == str(
        len('{"messages":[{"role":"user","content":"Hi"}]}')
    )


@both_ways
def test_a_block_is_an_answer_and_the_model_is_not_asked(proxy, model, stream):
    assert chat(proxy().sdk(), user("ｑｕｏｋｋａ"), stream=stream) == ("Not in.", "content_filter")
    assert model.calls == []


def test_a_word_is_blocked_however_the_reply_is_cut(proxy, model):
    sdk = proxy().sdk()
    text = "a quokka appears"
    model.says(text)
    assert chat(sdk) == ("Not out.", "content_filter")
    for cut in range(1, len(text)):
        model.says(text[:cut], text[cut:])
        shown, reason = chat(sdk, stream=True)
        assert (shown.removeprefix("a \n\n"), reason) == ("Not out.", "content_filter")


@both_ways
def test_edits_are_made_once_and_masks_restored(proxy, model, stream):
    model.says("Sent to <EMA", "IL_1> and b@exam", "ple.com. Done. Bye.")
    shown = chat(proxy().sdk(), user("I am a@example.com"), stream=stream)
    assert shown == ("Sent to a@example.com and [REDACTED]. Done. Bye.", "stop")
    assert model.calls[0].body["messages"] == [user("I am <EMAIL_1>")]


def test_a_refused_turn_is_not_forwarded_and_the_chat_goes_on(proxy, model):
    turns = [user("quokka"), {"role": "assistant", "content": "Not in."}, user("hi")]
    assert chat(proxy().sdk(), *turns) == ("Hello.", "stop")
    assert "quokka" not in json.dumps(model.calls[0].body)


def test_a_tool_call_is_checked_before_it_is_released(proxy, model):
    client = proxy()
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": '{"q":"quokka"}'}}
    model.says(tool_calls=[call])
    assert chat(client.sdk()) == ("Not out.", "content_filter")
    halves = [{"name": "f", "arguments": '{"q":"quo'}, {"arguments": 'kka"}'}]
    model.says(*(model.chunk(None, tool_calls=[{"index": 0, "function": half}]) for half in halves))
    assert "quo" not in client.ask(stream=True).text


def test_an_unfamiliar_event_is_withheld(proxy, model):
    model.says("Fine. ", b": quokka\n\nevent: quokka\n", {"type": "novel", "text": "quokka"})
    text = proxy().ask(stream=True).text
    assert "Fine." in text
    assert "quokka" not in text


def test_text_flows_before_the_reply_ends_and_bytes_may_be_cut_anywhere(proxy, model):
    go_on = threading.Event()
    event = f"data: {json.dumps(model.chunk('Café au '), ensure_ascii=False)}\r\n\r\n".encode()
    cut = event.index("é".encode()) + 1
    model.says(event[:cut], 0.01, event[cut:-1], 0.01, event[-1:], go_on, "lait")
    stream = proxy().sdk().chat.completions.create(model="m", messages=[user("Hi")], stream=True)
    assert next(stream).choices[0].delta.content == "Café au "
    go_on.set()
    assert "".join(chunk.choices[0].delta.content or "" for chunk in stream) == "lait"


def test_interleaved_streams_keep_their_own_text(proxy, model, until):
    sdk, go_on, streams = proxy().sdk(), threading.Event(), {}
    for letter in "AB":
        model.says(letter * 2, go_on, letter * 2)
        streams[letter] = sdk.chat.completions.create(model="m", messages=[user("Hi")], stream=True)
    go_on.set()
    for letter, stream in streams.items():
        assert "".join(chunk.choices[0].delta.content or "" for chunk in stream) == letter * 4


@pytest.mark.parametrize(("delay", "patience", "connections"), [(0.02, 5, 1), (60, 0.02, 2)])
def test_an_upstream_connection_is_used_again_after_a_stream(
    proxy, model, monkeypatch, delay, patience, connections
):
    monkeypatch.setattr(relay, "LINGER_SECONDS", patience)
    model.plays(model.chunk("Hi", "stop"), model.DONE, delay)
    sdk = proxy().sdk()
    assert chat(sdk, stream=True) == chat(sdk, stream=True) == ("Hi", "stop")
    assert len({call.peer for call in model.calls}) == connections


def test_a_connection_is_kept_alive_while_text_is_held(proxy, model, monkeypatch):
    monkeypatch.setattr(relay, "KEEP_ALIVE_SECONDS", 0)
    model.says("He", 0.02, "llo")
    client = proxy()
    assert client.ask(stream=True).text.startswith(": ")
    assert chat(client.sdk(), stream=True) == ("Hello", "stop")


@both_ways
def test_an_upstream_error_is_kept(proxy, model, stream):
    error = {"error": {"message": "Slow down", "type": "rate_limit", "x": 1}}
    model.answers(error, status=429, headers={"retry-after": "7"})
    with pytest.raises(openai.RateLimitError) as caught:
        chat(proxy().sdk(), stream=stream)
    assert (caught.value.response.json(), caught.value.response.headers["retry-after"]) == (error, "7")


def test_a_compressed_reply_is_read(proxy, model):
    reply = {"choices": [{"index": 0, "message": {"role": "assistant", "content": "quokka"}}]}
    model.plays(
        gzip.compress(json.dumps(reply).encode()),
        kind="application/json",
        headers={"content-encoding": "gzip"},
    )
    assert chat(proxy().sdk()) == ("Not out.", "content_filter")


def test_an_upstream_fault_is_an_error_that_shows_none_of_its_text(proxy, model):
    client = proxy(upstream_timeout=0.3)
    as_json = {"kind": "application/json"}
    for steps, options, stream, status, code in [
        ([b"quokka"], {"kind": "text/html"}, False, 502, "upstream_unreadable"),
        ([b'["quokka"]'], as_json, False, 502, "upstream_unreadable"),
        ([b"[" * 100_000], as_json, False, 502, "upstream_unreadable"),
        ([b'{"text": "quokka"}'], as_json, False, 502, "upstream_unreadable"),
        ([b'{"text": "quokka"}'], as_json, True, 502, "upstream_unreadable"),
        ([model.chunk("quokka")], {}, False, 502, "upstream_unreadable"),
        ([b"quokka"], {"status": 307, "headers": {"location": "/v1/other"}}, False, 502, "upstream_redirect"),
        ([b'{"quokka', model.BREAK], as_json, False, 502, "upstream_broken"),
        ([b"quokka"], as_json | {"headers": {"content-encoding": "gzip"}}, False, 502, "upstream_broken"),
        ([60], {}, True, 504, "upstream_timeout"),
        ([b'{"quokka', 60], as_json, False, 504, "upstream_timeout"),
    ]:
        model.plays(*steps, **options)
        reply = client.ask(stream=stream)
        assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)
        assert "quokka" not in reply.text


def test_an_unreadable_reply_is_explained_once(proxy, model):
    model.answers({"text": "Hi"})
    message = proxy().ask().json()["error"]["message"]
    assert message == "the model server's reply cannot be checked: `choices` is not a list of objects"


def test_an_upstream_that_is_down(proxy):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        client = proxy(upstream=f"http://127.0.0.1:{unheard.getsockname()[1]}")
        for reply in (client.ask(), client.get("/v1/models")):
            assert (reply.status_code, reply.json()["error"]["code"]) == (502, "upstream_unreachable")


def test_the_size_of_a_reply_is_limited(proxy, model, monkeypatch):
    monkeypatch.setattr(upstream, "MAX_REPLY_BYTES", 100)
    client = proxy()
    for size, status in [(100, 200), (101, 502)]:
        model.plays(b'{"choices": []}'.ljust(size), kind="application/json")
        assert client.ask().status_code == status


@pytest.mark.parametrize("fault", ["stall", "break", "end", "garbage", "error"])
def test_a_stream_that_fails_midway_raises_and_drops_what_was_held(proxy, model, metric, until, fault):
    ending = {
        "stall": [60],
        "break": [model.BREAK],
        "end": [],
        "garbage": [b"data: {kka\n\n", 60],
        "error": [{"error": {"message": "Out of memory"}}, 60],
    }
    model.plays(model.chunk("a quo"), 0.02, *ending[fault])
    client, shown = proxy(upstream_timeout=0.3), []
    stream = client.sdk().chat.completions.create(model="m", messages=[user("Hi")], stream=True)
    with pytest.raises(openai.APIError, match="Out of memory" if fault == "error" else "stream ended"):
        shown.extend(chunk.choices[0].delta.content for chunk in stream)
    assert shown == ["a "]
    until(lambda: metric(client, "errors_total") == 1 and model.cancelled == (60 in ending[fault]))


@pytest.mark.parametrize("when", ["before the headers", "mid-stream"])
def test_the_upstream_call_is_cancelled_when_the_client_leaves(proxy, model, metric, until, when):
    model.plays(*([model.chunk("Well, ")] if when == "mid-stream" else []), 60)
    client = proxy()
    client.timeout = 0.3
    with pytest.raises(httpx.ReadTimeout):
        client.ask(stream=True)
    client.timeout = 5
    until(lambda: model.cancelled == 1 and metric(client, "errors_total", code="client_left") == 1)
    assert metric(client, "open_requests") == 0


def test_models_pass_through(proxy, model):
    sdk = proxy().sdk()
    model.answers({"object": "list", "data": [{"id": "org/m:1b"}]})
    assert [found.id for found in sdk.models.list()] == ["org/m:1b"]
    sdk.models.retrieve("org/m:1b")
    assert [call.target for call in model.calls] == ["/v1/models", "/v1/models/org/m:1b"]


def test_what_cannot_be_guarded_is_refused(proxy, model):
    client = proxy()
    for method, path, status in [
        ("POST", "/v1/completions", 404),
        ("POST", "/v1/embeddings", 404),
        ("POST", "/v1/chat/completions/", 404),
        ("GET", "/v1/chat/completions", 405),
        ("GET", "/v1/responses/resp_1", 404),
        ("GET", "/v1/models/%2e%2e/responses/resp_1", 404),
        ("DELETE", "/v1/models/m", 405),
    ]:
        reply = client.request(method, path)
        assert (reply.status_code, reply.json()["error"]["type"]) == (status, "invalid_request_error")
    with pytest.raises(openai.BadRequestError, match="background"):
        client.sdk().responses.create(model="m", input="Hi", background=True)
    assert client.ask(messages="Hi").status_code == 400
    assert model.calls == []


def response(text):
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
    return {"id": "resp_1", "object": "response", "status": "completed", "model": "m", "output": [item]}


def test_responses_whole(proxy, model):
    sdk = proxy().sdk()
    model.answers(response("Write to <EMAIL_1> or b@example.com"))
    assert (
        sdk.responses.create(model="m", input="a@example.com").output_text
        == "Write to a@example.com or [REDACTED]"
    )
    assert (model.calls[0].target, model.calls[0].body["input"]) == ("/v1/responses", "<EMAIL_1>")
    refusal = sdk.responses.create(model="m", input="quokka")
    assert (refusal.output_text, refusal.incomplete_details.reason) == ("Not in.", "content_filter")


def test_responses_streamed(proxy, model):
    whole = response("Ask b@example.com today")
    [item] = whole["output"]
    [part] = item["content"]
    at = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    events = [
        ("created", {"response": whole | {"status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": item | {"content": []}}),
        ("content_part.added", at | {"part": part | {"text": ""}}),
        *(("output_text.delta", at | {"delta": text}) for text in ("Ask b@ex", "ample.com today")),
        ("output_text.done", at | {"text": part["text"]}),
        ("content_part.done", at | {"part": part}),
        ("output_item.done", {"output_index": 0, "item": item}),
        ("completed", {"response": whole}),
    ]
    model.plays(
        *({"type": f"response.{kind}", "sequence_number": n} | rest for n, (kind, rest) in enumerate(events))
    )
    client = proxy()
    with client.sdk().responses.stream(model="m", input="Hi") as stream:
        shown = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        assert shown == stream.get_final_response().output_text == "Ask [REDACTED] today"
    for question in ("Hi", "quokka"):
        text = client.post("/v1/responses", json={"input": question, "stream": True}).text
        assert text.startswith("event: response.created\ndata: {")
        assert "[DONE]" not in text
        assert "example" not in text
