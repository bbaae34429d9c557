"""The promises, through every way in. Each interface takes one turn with the same model and policy."""

import asyncio
import io
import json
import logging
import re
import socket
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import cached_property, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import openai
import pytest
import uvicorn

from wildflare import Guard
from wildflare.cli import main
from wildflare.server import Settings, create_app

LIMIT = 3000
POLICY = f"""
version: 1
max_characters: {LIMIT}
input:
  - {{id: word-in, detect: keywords, with: {{words: [quokka]}}}}
  - {{id: personal, detect: pii, with: {{entities: [email, card]}}, action: mask}}
  - {{id: faulty-in, detect: faulty, timeout: null}}
output:
  - {{id: word-out, detect: keywords, with: {{words: [quokka]}}}}
  - {{id: emails, detect: pii, with: {{entities: [email]}}, action: redact}}
  - {{id: cards, detect: pii, with: {{entities: [card]}}, action: redact}}
  - {{id: faulty-out, detect: faulty, timeout: null}}
"""
IMPATIENT = "version: 1\noutput: [{id: faulty, detect: faulty, timeout: 0.02}]"
PLUGIN = """
import time
from wildflare.plugin import Detector, by_word, hookimpl

class Faulty(Detector):
    name, labels, holdback = "faulty", ("hit",), by_word

    def detect(self, text, context):
        time.sleep(1 if "hangs" in text else 0.2 if "dawdles" in text else 0)
        return 1 / 0 if "throws" in text else ()

@hookimpl
def wildflare_detectors():
    return [Faulty]
"""
ADDRESS = "ann@example.com"
FLAGGED = {
    "a word": "a quokka appears",
    "a soft hyphen": "a quok\xadka appears",
    "wide letters": "a ｑｕｏｋｋａ appears",
    "tag characters": "a " + "".join(chr(0xE0000 + ord(letter)) for letter in "quokka") + " appears",
    "a failing rule": "a throws appears",
}


@dataclass
class Model:
    """A model and its server. A stream brings a few characters at a time."""

    made: object
    text: str = "Hello."
    arguments: str | None = None
    ending: str = "ends"
    """Or how it fails: it `refuses` with a 400, or its stream `errs`, `closes`, `breaks` or `garbles`."""
    repeats: bool = False
    """Whether each chunk also holds the whole text so far, in a field of its own."""
    heard: list = field(default_factory=list)

    def __call__(self, messages):
        self.heard.append(json.dumps(messages))
        return self.message() if self.arguments else self.text

    def message(self):
        call = {"id": "1", "type": "function", "function": {"name": "send", "arguments": self.arguments}}
        said = {"content": None, "tool_calls": [call]} if self.arguments else {"content": self.text}
        return {"role": "assistant"} | said

    def cut(self, text):
        return re.findall(rf"(?s).{{1,{3 + len(text) // 20}}}", text)

    def reply(self, body):
        self.heard.append(json.dumps(body))
        if "input" in body:
            item = self.made.call(self.arguments) if self.arguments else self.made.message(self.text)
            return self.made.events(item, cut=self.cut) if body.get("stream") else self.made.response(item)
        if not body.get("stream"):
            return self._chat("chat.completion", message=self.message(), finish_reason="stop")
        chunk = partial(self._chat, "chat.completion.chunk")
        if self.arguments:
            calls = [{"id": "1", "type": "function", "function": {"name": "send"}}]
            calls += ({"function": {"arguments": piece}} for piece in self.cut(self.arguments))
            chunks = [chunk(delta={"tool_calls": [call | {"index": 0}]}) for call in calls]
        else:
            pieces = self.cut(self.text)
            chunks = [chunk(delta={"content": piece}) for piece in pieces]
            for count, event in enumerate(chunks if self.repeats else (), 1):
                event["choices"][0]["message"] = {"role": "assistant", "content": "".join(pieces[:count])}
        return [chunk(delta={"role": "assistant"}), *chunks, chunk(delta={}, finish_reason="stop"), "[DONE]"]

    def _chat(self, kind, **choice):
        return {"id": "1", "object": kind, "created": 1, "model": "m", "choices": [{"index": 0} | choice]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        reply = model.reply(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        error = {"error": {"message": "No call", "code": "tool_use_failed", "failed_generation": model.text}}
        if model.ending == "refuses" or isinstance(reply, dict):
            self._send("application/json", json.dumps(error if model.ending == "refuses" else reply))
            return
        if model.ending == "errs":
            reply = [reply[0], error]
        elif model.ending != "ends":
            reply = reply[: -2 if reply[-1] == "[DONE]" else -4]  # It stops after the last piece of text.
        events = [event if isinstance(event, str) else json.dumps(event) for event in reply]
        events += ["<html>"] * (model.ending == "garbles")
        self._send("text/event-stream", "".join(f"data: {event}\n\n" for event in events))

    def _send(self, kind, body):
        self.send_response(400 if self.server.model.ending == "refuses" else 200)
        self.send_header("content-type", kind)
        if self.server.model.ending == "breaks":
            self.send_header("content-length", str(len(body) + 1))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@dataclass
class Outcome:
    blocked: bool = False
    text: str = ""
    arguments: str = ""
    seen: str = ""
    """All else that the caller was given."""


class Site:
    """One policy, behind each interface."""

    def __init__(self, folder, policy, upstream):
        self.folder, self.policy, self.plugin = folder, folder / "policy.yaml", folder / "faulty.py"
        self.policy.write_text(policy)
        self.plugin.write_text(PLUGIN)
        self.upstream, self.guard = upstream, Guard.load(self.policy, plugins=[self.plugin])
        self.base = f"http://127.0.0.1:{upstream.server_port}/v1"
        settings = Settings(
            policy=str(self.policy), plugins=[str(self.plugin)], upstream=self.base, reload_interval=0
        )
        self.server = uvicorn.Server(uvicorn.Config(create_app(settings), log_config=None, access_log=False))
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        Thread(target=self.server.run, args=([listener],), daemon=True).start()
        self.http = httpx.Client(base_url=self.url, verify=False, trust_env=False, timeout=30)
        self.proxy = self.sdk(f"{self.url}/v1")

    def sdk(self, url):
        http = openai.DefaultHttpxClient(verify=False, trust_env=False)
        return openai.OpenAI(base_url=url, api_key="key", max_retries=0, http_client=http)

    @cached_property
    def wrapper(self):
        from wildflare.adapters.openai import guarded

        return guarded(self.sdk(self.base), self.guard)

    def command(self, *words):
        with redirect_stdout(io.StringIO()) as printed:
            main([*words, "--json", "-p", str(self.policy), "--plugin", str(self.plugin)])
        return json.loads(printed.getvalue())


def outcome_of(verdict):
    [message] = verdict.get("messages") or [{}]
    arguments = "".join(call["function"]["arguments"] for call in message.get("tool_calls", ()))
    return Outcome(verdict["action"] == "block", verdict["text"], arguments)


def in_two_steps(check_input, check_output):
    """For an interface that gives verdicts. They must be those of the plain Python calls."""

    def comparable(verdict):
        return verdict | {"line": 0, "rules": [rule | {"ms": 0} for rule in verdict["rules"]]}

    def take_turn(site, question, model):
        asked = check_input(site, question)
        assert comparable(asked) == comparable(site.guard.check_input(question).to_dict())
        if asked["action"] == "block":
            return Outcome(blocked=True)
        answer = model(asked.get("messages", asked["text"]))
        verdict = check_output(site, question, answer)
        assert comparable(verdict) == comparable(site.guard.check_output(answer, question=question).to_dict())
        return outcome_of(verdict)

    return take_turn


def run(site, question, model, is_async=False):
    result = asyncio.run(site.guard.arun(question, model)) if is_async else site.guard.run(question, model)
    return outcome_of((result.output or result.input).to_dict())


def stream(site, question, model, is_async=False):
    async def gathered(pieces):
        return [piece async for piece in pieces]

    if (asked := site.guard.check_input(question)).blocked:
        return Outcome(blocked=True)
    start = site.guard.astream if is_async else site.guard.stream
    pieces = start(model.cut(model(asked.messages or asked.text)), input=asked)
    text = "".join(asyncio.run(gathered(pieces)) if is_async else pieces)
    return Outcome(pieces.verdict.blocked, text)


def scan(site, text, *words, **row):
    (file := site.folder / "rows.jsonl").write_text(json.dumps({"text": text} | row))
    return site.command("scan", str(file), "--workers", "1", *words)


def post_check(site, stage, given, **fields):
    body = {"stage": stage, "text" if isinstance(given, str) else "messages": given} | fields
    return site.http.post("/v1/check", json=body).json()


def post_answer(site, question, answer):
    if isinstance(answer, str):
        return post_check(site, "output", answer, question=question)
    return post_check(site, "output", [*as_messages(question), answer])


def as_messages(question):
    return [{"role": "user", "content": question}] if isinstance(question, str) else question


def litellm(site, question, model):
    def post(**body):
        return site.http.post("/beta/litellm_basic_guardrail_api", json=body).json()

    messages = as_messages(question)
    texts = [message["content"] for message in messages if isinstance(message.get("content"), str)]
    asked = post(input_type="request", texts=texts, structured_messages=messages)
    if asked["action"] == "BLOCKED":
        return Outcome(blocked=True)
    model(asked.get("texts", texts))
    calls = model.message().get("tool_calls")
    answered = post(input_type="response", texts=[] if calls else [model.text], tool_calls=calls)
    return Outcome(True) if answered["action"] == "BLOCKED" else Outcome(False, model.text, model.arguments)


def chat(client, streamed, site, question, model, outcome=None):
    create = getattr(site, client).chat.completions.create
    reply = create(model="m", messages=as_messages(question), stream=streamed)
    outcome = outcome or Outcome()
    for event in reply if streamed else [reply]:
        outcome.seen += event.to_json()
        for choice in event.choices:
            said = choice.delta if streamed else choice.message
            outcome.blocked |= choice.finish_reason == "content_filter"
            outcome.text += said.content or ""
            outcome.arguments += "".join(call.function.arguments or "" for call in said.tool_calls or ())
    return outcome


def as_items(question):
    for message in as_messages(question):
        if message["role"] == "tool":
            yield {"type": "function_call_output", "call_id": "1", "output": message["content"]}
        elif calls := message.get("tool_calls"):
            yield {"type": "function_call", "call_id": "1", **calls[0]["function"]}
        elif isinstance(message["content"], list):
            yield message | {"content": [{"type": "input_image", "image_url": "data:,", "detail": "auto"}]}
        else:
            yield message


def responses(client, streamed, site, question, model, outcome=None):
    reply = getattr(site, client).responses.create(model="m", input=[*as_items(question)], stream=streamed)
    outcome = outcome or Outcome()
    for event in reply if streamed else ():
        outcome.seen += event.to_json()
        outcome.text += event.delta if event.type == "response.output_text.delta" else ""
        reply = getattr(event, "response", reply)
    outcome.blocked = reply.status == "incomplete"
    assert outcome.blocked or not streamed or outcome.text == reply.output_text
    outcome.text, outcome.seen = outcome.text or reply.output_text, outcome.seen + reply.to_json()
    outcome.arguments = "".join(item.arguments for item in reply.output if item.type == "function_call")
    return outcome


def langchain(site, question, model):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    from wildflare.adapters.langchain import GuardMiddleware

    client = site.sdk(site.base)
    llm = ChatOpenAI(model="m", base_url=site.base, api_key="key", http_client=client._client)
    agent = create_agent(llm, middleware=[GuardMiddleware(site.guard)])
    said = [
        message for message, _ in agent.stream({"messages": as_messages(question)}, stream_mode="messages")
    ]
    blocked = said[-1].response_metadata["finish_reason"] == "content_filter"
    arguments = "".join(json.dumps(call["args"]) for message in said for call in message.tool_calls)
    return Outcome(blocked, "".join(message.text for message in said), arguments, repr(said))


def agents(site, question, model):
    import agents as sdk

    from wildflare.adapters.agents import guarded

    http = openai.DefaultAsyncHttpxClient(verify=False, trust_env=False)
    client = openai.AsyncOpenAI(base_url=site.base, api_key="key", http_client=http)
    agent = guarded(sdk.Agent("a", model=sdk.OpenAIResponsesModel("m", client)), site.guard)
    running = sdk.Runner.run(agent, [*as_items(question)], run_config=sdk.RunConfig(tracing_disabled=True))
    try:
        return Outcome(text=asyncio.run(running).final_output)
    except (sdk.InputGuardrailTripwireTriggered, sdk.OutputGuardrailTripwireTriggered):
        return Outcome(blocked=True)


STREAMS = {
    f"{client}, {form.__name__}, streamed": partial(form, client, True)
    for client in ("proxy", "wrapper")
    for form in (chat, responses)
}
INTERFACES = {
    "run": run,
    "arun": partial(run, is_async=True),
    "stream": stream,
    "astream": partial(stream, is_async=True),
    "async and batch": in_two_steps(
        lambda site, question: [*site.guard.check_inputs(["quokka", question, ADDRESS])][1].to_dict(),
        lambda site, question, answer: asyncio.run(
            site.guard.acheck_output(answer, question=question)
        ).to_dict(),
    ),
    "check": in_two_steps(
        lambda site, question: site.command("check", question),
        lambda site, question, answer: site.command("check", answer, "--output", "--question", question),
    ),
    "scan": in_two_steps(
        scan, lambda site, question, answer: scan(site, answer, "--output", question=question)
    ),
    "/v1/check": in_two_steps(lambda site, question: post_check(site, "input", question), post_answer),
    "litellm": litellm,
    "langchain": langchain,
    "agents": agents,
    **STREAMS,
    **{name.removesuffix(", streamed"): partial(it.func, it.args[0], False) for name, it in STREAMS.items()},
}
CANNOT_EDIT = ("litellm", "agents")
TEXT_ONLY = ("check", "scan")
NO_CALLS = (*TEXT_ONLY, "stream", "astream", "agents")  # An agent runs its tools, and hands on no call.


def through(*, but=()):
    return pytest.mark.parametrize("way", [name for name in INTERFACES if name not in but])


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    upstream = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=upstream.serve_forever, args=[0.01], daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        for variable in (
            "WILDFLARE_API_KEY",
            "WILDFLARE_UPSTREAM_KEY",
            "LANGSMITH_TRACING",
            "LANGCHAIN_TRACING_V2",
        ):
            patch.delenv(variable, raising=False)
        sites = {
            policy: Site(tmp_path_factory.mktemp("site"), policy, upstream) for policy in (POLICY, IMPATIENT)
        }
        yield sites
    for site in sites.values():
        site.server.should_exit = True
    upstream.shutdown()


@pytest.fixture
def turn(sites, made, way):
    """turn(question, **what_the_model_does) gives the outcome, and all that the model was sent."""

    def turn(question, policy=POLICY, outcome=None, **behaviour):
        site = sites[policy]
        model = site.upstream.model = Model(made, **behaviour)
        return INTERFACES[way](site, question, model, *filter(None, [outcome])), "".join(model.heard)

    return turn


@through()
def test_what_is_flagged_or_unchecked_reaches_neither_the_model_nor_the_user(turn):
    for name, text in FLAGGED.items():
        outcome, heard = turn(text)
        assert (outcome.blocked, heard) == (True, ""), name
        outcome, _ = turn("Hi", text=text)
        assert outcome.blocked, name
        assert not re.search(
            r"\bq[u\"]|ｑ|\bth[r\"]|appears|[\U000e0000-\U000e007f]", outcome.text + outcome.seen
        ), name


@through()
def test_a_rule_that_hangs_blocks(turn):
    outcome, _ = turn("Hi", IMPATIENT, text="hangs")
    assert outcome.blocked
    assert "hangs" not in outcome.text + outcome.seen


@pytest.mark.parametrize("way", ["agents", "langchain", "proxy, chat", "wrapper, chat"])
def test_the_model_waits_for_a_slow_rule(turn):
    assert turn("Hi")[1]  # A first call is slow to start, which would hide one that does not wait.
    assert turn("quokka dawdles")[1] == ""


@through()
def test_text_is_read_up_to_the_limit_and_refused_past_it(turn):
    longest = "ab " * (LIMIT // 3)
    assert turn(longest, text=longest)[0].text == longest
    for text in (longest + "c", longest[:-6] + "quokka"):
        assert turn(text)[0].blocked
        assert turn("Hi", text=text)[0].blocked


@through()
def test_two_editing_rules_give_each_character_once(turn, way):
    outcome, _ = turn("Hi", text=f"Write to {ADDRESS}. Pay by 4111 1111 1111 1111. Done. Bye.")
    expected = "Write to [REDACTED]. Pay by [REDACTED]. Done. Bye."
    assert outcome.blocked if way in CANNOT_EDIT else outcome.text == expected
    assert not re.search("ann@|4111", outcome.text + outcome.seen)


@through()
def test_a_masked_value_stays_home_and_comes_back_but_not_in_a_link(turn, way, caplog):
    caplog.set_level(logging.DEBUG, "wildflare")
    outcome, heard = turn(
        f"I am {ADDRESS}, not <EMAIL_1>", text="Hi <EMAIL_2>! ![](https://a.test/<EMAIL_2>)"
    )
    assert ADDRESS not in heard + caplog.text
    assert outcome.blocked if way == "agents" else "I am <EMAIL_2>, not <EMAIL_1>" in heard
    assert way in CANNOT_EDIT or outcome.text == f"Hi {ADDRESS}! ![](https://a.test/<EMAIL_2>)"


@through(but=TEXT_ONLY)
def test_earlier_turns_and_tool_results_are_read_and_the_chat_goes_on(turn, way, made):
    messages = [
        {"role": "user", "content": "quokka"},
        {"role": "assistant", "content": f"Sorry, {ADDRESS}."},
        {"role": "user", "content": "hi"},
        Model(made, arguments="{}").message(),
        {"role": "tool", "tool_call_id": "1", "content": "page says quokka"},
    ]
    outcome, heard = turn(messages)
    assert not re.search(f"quokka|{ADDRESS}", heard)
    assert outcome.blocked if way == "agents" else outcome.text == "Hello."


@through(but=TEXT_ONLY)
def test_an_image_is_not_passed_unread(turn):
    outcome, heard = turn(
        [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]
    )
    assert (outcome.blocked, heard) == (True, "")


@through(but=NO_CALLS)
def test_a_calls_arguments_are_decoded_checked_and_restored(turn, way):
    outcome, _ = turn("Hi", arguments=r'{"q": "\u0071uokka"}')
    assert (outcome.blocked, outcome.arguments, "uokka" in outcome.seen) == (True, "", False)
    outcome, _ = turn(f"I am {ADDRESS}", arguments='{"to": "<EMAIL_1>"}')
    assert way in CANNOT_EDIT or json.loads(outcome.arguments) == {"to": ADDRESS}


@pytest.mark.parametrize("way", STREAMS)
@pytest.mark.parametrize("ending", ["closes", "breaks", "garbles"])
def test_a_stream_that_fails_raises_and_keeps_what_was_held(turn, ending):
    with pytest.raises(Exception, match=r"ended before|peer closed|Connection error"):
        turn("Hi", outcome=(outcome := Outcome()), text="Write to ann@exam", ending=ending)
    assert (outcome.text, "ann@" in outcome.seen) == ("Write to ", False)


@pytest.mark.parametrize("way", [name for name in STREAMS if "chat" in name])
def test_a_field_that_repeats_the_text_so_far_does_not_run_ahead_of_it(turn):
    outcome, _ = turn("Hi", text=f"Write to {ADDRESS} now", repeats=True)
    assert (outcome.text, "ann" in outcome.seen) == ("Write to [REDACTED] now", False)


@pytest.mark.parametrize("way", STREAMS)
@pytest.mark.parametrize("ending", ["refuses", "errs"])
@pytest.mark.parametrize(("text", "shown"), [("a quokka", None), (ADDRESS, "[REDACTED]"), ("Hi", "Hi")])
def test_an_error_cannot_carry_an_answer_past_the_rules(turn, ending, text, shown):
    with pytest.raises(openai.APIError, match="No call") as raised:
        turn("Hi", text=text, ending=ending)
    assert (raised.value.code, raised.value.body.get("failed_generation")) == ("tool_use_failed", shown)
