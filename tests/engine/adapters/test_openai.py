import asyncio
import gzip
import json
from itertools import count

import httpx
import httpx2
import openai
import pytest
from pydantic import BaseModel
from websockets.exceptions import InvalidURI

from wildflare.adapters.openai import guarded

EVENTS = {"content-type": "text/event-stream"}


def chat(text):
    return {"model": "m", "messages": [{"role": "user", "content": text}]}


def piece(text):
    return b"data: %b\n\n" % json.dumps({"choices": [{"index": 0, "delta": {"content": text}}]}).encode()


def by_helper(client, text):
    with client.chat.completions.stream(**chat(text)) as stream:
        return "".join(event.delta for event in stream if event.type == "content.delta")


def by_responses_helper(client, text):
    with client.responses.stream(model="m", input=text) as stream:
        return "".join(event.delta for event in stream if event.type == "response.output_text.delta")


def by_raw_bytes(client, text):
    with client.with_streaming_response.chat.completions.create(**chat(text)) as response:
        return response.json()["choices"][0]["message"]["content"]


WAYS = [
    lambda client, text: client.chat.completions.create(**chat(text)).choices[0].message.content,
    lambda client, text: client.responses.create(model="m", input=text).output_text,
    lambda client, text: client.responses.create(model="m", extra_body={"input": text}).output_text,
    lambda client, text: client.beta.responses.create(model="m", input=text).output[0].content[0].text,
    lambda client, text: by_helper(client.with_options(timeout=5).copy(), text),
    by_helper,
    by_responses_helper,
    by_raw_bytes,
]


@pytest.mark.parametrize("ask", WAYS, ids=count())
def test_every_way_of_asking_is_guarded(guard, model, ask):
    client = guarded(model.client(), guard)
    assert (ask(client, "a quokka"), model.requests) == ("No quokkas.", [])
    model.replies += ["Hi <EMAIL_1>, not b@example.com", "quokka"]
    assert ask(client, "I am a@example.com") == "Hi a@example.com, not [REDACTED]"
    assert ask(client, "hi") == "No quokkas."
    assert "example.com" not in model.heard


def test_the_async_client_is_guarded(guard, model):
    async def ask():
        async with guarded(model.async_client(), guard) as client:
            refused = await client.chat.completions.create(**chat("quokka"))
            whole = await client.responses.create(model="m", input="a@example.com")
            stream = await client.chat.completions.create(**chat("a@example.com"), stream=True)
            pieces = [chunk.choices[0].delta.content or "" async for chunk in stream]
        return refused.choices[0].finish_reason, whole.output_text, "".join(pieces)

    model.replies += ["Hi <EMAIL_1>"] * 2
    assert asyncio.run(ask()) == ("content_filter", "Hi a@example.com", "Hi a@example.com")
    assert "example.com" not in model.heard


def test_a_parsed_answer_has_the_edits(guard, model):
    class Mail(BaseModel):
        to: str

    model.replies.append('{"to": "<EMAIL_1>"}')
    reply = guarded(model.client(), guard).chat.completions.parse(
        **chat("a@example.com"), response_format=Mail
    )
    assert reply.choices[0].message.parsed == Mail(to="a@example.com")


@pytest.mark.parametrize(
    "call",
    [
        lambda client: client.post("/completions", body={"prompt": "quokka"}, cast_to=object),
        lambda client: client.embeddings.create(model="m", input="quokka"),
        lambda client: client.files.create(file=b"quokka", purpose="batch"),
        lambda client: client.conversations.create(items=[{"role": "user", "content": "quokka"}]),
        lambda client: client.responses.compact(model="m", input="quokka"),
        lambda client: client.responses.retrieve("models"),
        lambda client: client.responses.input_items.list("models"),
        lambda client: client.responses.create(model="m", input="hi", background=True),
        lambda client: client.chat.completions.list(),
    ],
    ids=count(),
)
def test_what_cannot_be_guarded_is_refused(guard, model, call):
    with pytest.raises(openai.BadRequestError):
        call(guarded(model.client(), guard))
    assert model.requests == []


@pytest.mark.parametrize("options", [{}, {"websocket_base_url": "ws://model.test"}])
def test_websockets_are_refused(guard, model, options):
    client = guarded(model.client(), guard).with_options(**options)
    assert client.websocket_base_url.startswith("refused:")
    for connection in (client.responses.connect(), client.realtime.connect(model="m")):
        with pytest.raises(InvalidURI, match="cannot-guard-websockets"):
            connection.enter()


def test_another_http_client_is_guarded_too(guard, model):
    client = guarded(model.client(), guard).with_options(http_client=model.client()._client)
    assert client.responses.create(model="m", input="quokka").status == "incomplete"


def test_a_client_built_on_httpx_is_guarded(guard):
    def answer(request):
        if b"stream" not in request.content:
            raise httpx.ConnectError("down")
        return httpx.Response(200, headers=EVENTS, content=piece("b@example.com") + b"data: [DONE]\n\n")

    http = httpx.Client(transport=httpx.MockTransport(answer))
    plain = openai.OpenAI(api_key="key", base_url="http://model.test/v1", http_client=http, max_retries=0)
    create = guarded(plain, guard).chat.completions.create
    assert [chunk.choices[0].delta.content for chunk in create(**chat("hi"), stream=True)] == ["[REDACTED]"]
    with pytest.raises(openai.APIConnectionError):
        create(**chat("hi"))


def test_the_clients_settings_and_the_servers_headers_survive(guard, model):
    model.replies += ["Hi", httpx2.Response(200, json={"data": [{"id": "m"}]})]
    client = guarded(model.client(headers={"x-team": "a"}).with_options(timeout=7), guard)
    assert client.chat.completions.create(**chat("hi"))._request_id == "req_1"
    assert [found.id for found in client.models.list()] == ["m"]
    request = model.requests[0]
    assert (request.headers["x-team"], request.headers["authorization"]) == ("a", "Bearer key")
    assert (json.loads(request.content), request.extensions["timeout"]["read"]) == (chat("hi"), 7)


def test_errors_survive_and_an_unreadable_reply_is_one(guard, model):
    busy = gzip.compress(b'{"error": {"message": "Slow down"}}')
    model.replies += [
        httpx2.Response(429, content=busy, headers={"retry-after": "9", "content-encoding": "gzip"}),
        httpx2.Response(200, text="a quokka"),
    ]
    create = guarded(model.client(), guard).chat.completions.create
    with pytest.raises(openai.RateLimitError, match="Slow down") as raised:
        create(**chat("hi"))
    assert raised.value.response.headers["retry-after"] == "9"
    with pytest.raises(openai.InternalServerError, match="cannot be checked"):
        create(**chat("hi"))


def test_a_stream_that_stops_short_raises_without_what_was_held(guard, model):
    model.replies.append(httpx2.Response(200, headers=EVENTS, content=piece("Mail b@exam")))
    stream = guarded(model.client(), guard).chat.completions.create(**chat("hi"), stream=True)
    assert next(stream).choices[0].delta.content == "Mail "
    with pytest.raises(openai.APIError, match="ended before"):
        next(stream)


def test_a_stream_flows_and_closing_it_closes_the_connection(guard, model):
    model.replies.append(
        reply := httpx2.Response(200, headers=EVENTS, content=iter(lambda: piece("on "), b""))
    )
    with guarded(model.client(), guard).chat.completions.create(**chat("hi"), stream=True) as stream:
        assert next(stream).choices[0].delta.content == "on "
    assert reply.is_closed


def test_verdicts_are_reported(guard, model):
    verdicts = []
    model.replies.append("quokka")
    by_helper(guarded(model.client(), guard, on_verdict=verdicts.append), "a@example.com")
    assert [verdict.action for verdict in verdicts] == ["modify", "block"]


def test_a_chat_that_is_asked_to_parse_a_block_raises(guard, model):
    class Mail(BaseModel):
        to: str

    with pytest.raises(openai.ContentFilterFinishReasonError):
        guarded(model.client(), guard).chat.completions.parse(**chat("quokka"), response_format=Mail)
