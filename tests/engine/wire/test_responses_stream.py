import json
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai import omit
from openai.lib.streaming.responses import ResponseStreamState
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from wildflare.wire import ResponsesExchange

WORDS = ["Done.", "quokka", "red", "panda", "b@example.com", "<EMAIL_1>", "4111 1111 1111 1111", "é", "\n"]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join)
EVENT = TypeAdapter(ResponseStreamEvent)


def asking(guard, input="I am a@example.com"):
    return ResponsesExchange(guard, {"model": "m", "input": input, "stream": True})


def accepted(events):
    """The last response of a stream, once the SDK has found nothing wrong with its events."""
    state = ResponseStreamState(input_tools=omit, text_format=omit)
    for event in events:
        state.handle_event(EVENT.validate_python(event))
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    return events[-1]["response"]


def sum_of(events, kind):
    return "".join(event["delta"] for event in events if event["type"] == f"response.{kind}.delta")


@settings(max_examples=150)
@given(TEXTS, TEXTS, TEXTS, st.lists(st.integers(0, 200), max_size=12))
def test_however_it_is_cut_a_stream_gives_the_whole_reply(
    guard, made, played, cut, thought, text, to, offsets
):
    output = [made.reasoning(thought), made.message(text), made.call(json.dumps({"to": to}))]
    whole = asking(guard).reply(made.response(*output))
    sent = played(asking(guard), made.events(*output, cut=lambda text: cut(text, offsets)))
    response = accepted(sent)
    assert not any(part in json.dumps(sent).replace("No quokkas.", "") for part in ("quo", "b@", "4111 "))
    if whole["status"] == "incomplete":
        response["output"][0]["id"] = whole["output"][0]["id"]
        assert sum_of(sent, "output_text").endswith("No quokkas.")
        assert "function_call" not in json.dumps(sent)
    else:
        reasoning, message, call = whole["output"]
        assert sum_of(sent, "reasoning_summary_text") == reasoning["summary"][0]["text"]
        assert sum_of(sent, "output_text") == message["content"][0]["text"]
        assert sum_of(sent, "function_call_arguments") == call["arguments"]
        assert [e["item"] for e in sent if e["type"] == "response.output_item.done"] == whole["output"]
    assert response == whole


def test_a_clean_reply_keeps_its_events_and_is_checked_once(guard, made, played):
    events = made.events(made.reasoning("Hm"), made.message("Hi"), cut=lambda text: [text])
    exchange = asking(guard)
    assert played(exchange, deepcopy(events)) == events
    assert len(exchange.outputs) == 2


def test_text_flows_a_word_behind(guard_for, made):
    stream = asking(guard_for("output: [{id: k, detect: keywords, with: {words: [quokka]}}]")).stream()
    sent = [sum_of(stream.feed(event), "output_text") for event in made.events(made.message("It is so"))]
    assert list(filter(None, sent)) == ["It ", "is ", "so"]


def test_a_refused_request_streams_as_a_reply_would(guard):
    events = asking(guard, "a quokka").refusal_events()
    assert accepted(events)["incomplete_details"] == {"reason": "content_filter"}
    assert sum_of(events, "output_text") == "No quokkas."


@pytest.mark.parametrize(
    "event",
    [
        {"type": "response.novel.delta", "item_id": "msg_1", "delta": "quokka"},
        {"type": "response.novel.completed", "item_id": "msg_1", "text": "quokka"},
        {"type": "response.audio.transcript.delta", "delta": "quokka"},
        {"type": "response.output_text.delta", "item_id": "msg_1", "delta": "", "note": "quokka"},
        {"type": "response.output_text.delta", "item_id": "other", "delta": "a quokka "},
        {"type": "response.output_text.done", "item_id": "msg_1", "text": "quokka"},
        {
            "type": "response.output_text.annotation.added",
            "item_id": "msg_1",
            "annotation": {"title": "quokka"},
        },
        {"type": "response.in_progress", "response": {"output": [{"text": "quokka"}], "note": "quokka"}},
        {
            "type": "response.output_item.added",
            "output_index": 1,
            "item": {"type": "novel", "note": "quokka"},
        },
        {"text": "quokka"},
    ],
)
def test_nothing_unfamiliar_goes_unread(guard, made, played, event):
    events = made.events(made.message("Hi"))
    sent = played(asking(guard), [*events[:3], event, *events[3:]])
    assert "quokka" not in json.dumps(sent)
    assert sent[-1]["type"] == "response.completed"


def test_the_closing_event_is_checked_even_if_it_differs(guard, made, played):
    *events, closing = made.events(made.message("Hi"))
    sent = played(asking(guard), [*events, closing | {"response": made.response(made.message("a quokka"))}])
    assert "a quokka" not in json.dumps(sent)
    assert accepted(sent)["status"] == "incomplete"


def test_a_hosted_tool_shows_its_progress(guard, made, played):
    search = {"type": "web_search_call", "id": "ws_1", "status": "in_progress"}
    progress = [
        {"type": "response.output_item.added", "output_index": 0, "item": search},
        {"type": "response.web_search_call.searching", "output_index": 0, "item_id": "ws_1"},
    ]
    sent = played(asking(guard), progress, done=False)
    assert sent[:2] == [event | {"sequence_number": number} for number, event in enumerate(progress)]


def test_a_server_that_sends_only_deltas_and_its_closing_event_is_understood(guard, made, played):
    output = [made.reasoning("Let me see"), made.message("It is so")]
    events = [event for event in made.events(*output) if not event["type"].endswith(".done")]
    bare = [{key: event[key] for key in event if not key.endswith(("_index", "_number"))} for event in events]
    sent = played(asking(guard), bare)
    assert accepted(sent)["output"] == output
    assert "".join(event.get("delta", "") for event in sent) == "Let me seeIt is so"


@pytest.mark.parametrize(
    "ending",
    [
        [],
        [{"type": "error", "code": "busy", "message": "Busy"}],
        [{"type": "response.failed", "response": {"output": [{"id": "msg_1", "text": "Mail b@exam"}]}}],
    ],
)
def test_a_broken_stream_says_so_and_drops_what_it_held(guard, made, played, ending):
    events = [event for event in made.events(made.message("Mail b@exam"))[:-1] if "done" not in event["type"]]
    sent = played(asking(guard), events + ending)
    assert sum_of(sent, "output_text") == "Mail "
    assert "b@" not in json.dumps(sent)
    assert sent[-1]["type"] in ("error", "response.failed")


def test_an_endless_reply_is_cut_off(guard_for, made):
    stream = asking(guard_for("extends: patterns\nmax_characters: 100")).stream()
    sent = [sent for event in made.events(made.message("and on " * 50))[:200] for sent in stream.feed(event)]
    assert stream.over
    assert accepted(sent)["incomplete_details"] == {"reason": "content_filter"}
