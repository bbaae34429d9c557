import json
from copy import deepcopy
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk

from wildflare.wire import ChatExchange

HEAD = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
USAGE = HEAD | {"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 4, "total_tokens": 7}}
WORDS = ["Done.", "quokka", "red", "panda", "b@example.com", "<EMAIL_1>", "4111 1111 1111 1111", "é", "\n"]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join)
OFFSETS = st.lists(st.integers(0, 200), max_size=12)


def asking(guard, **fields):
    messages = [{"role": "user", "content": "I am a@example.com"}]
    return ChatExchange(guard, {"messages": messages, "stream": True, **fields})


def chunk(delta, index=0, finish_reason=None, **fields):
    return HEAD | {"choices": [{"index": index, "delta": delta, "finish_reason": finish_reason, **fields}]}


def saying(*pieces, index=0):
    deltas = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in pieces)]
    return [*(chunk(delta, index) for delta in deltas), chunk({}, index, "stop")]


def calling(*pieces):
    opening = {"index": 0, "id": "1", "type": "function", "function": {"name": "send", "arguments": ""}}
    calls = [opening, *({"index": 0, "function": {"arguments": piece}} for piece in pieces)]
    return [chunk({"tool_calls": [call]}) for call in calls]


def choices(events):
    """What the SDK makes of a stream."""
    state = ChatCompletionStreamState()
    for event in events:
        state.handle_chunk(ChatCompletionChunk.model_validate(event))
    return state.current_completion_snapshot.choices


@settings(max_examples=150)
@given(TEXTS, TEXTS, st.none() | TEXTS, OFFSETS)
def test_however_it_is_cut_a_stream_gives_the_whole_reply(guard, played, cut, thought, text, to, offsets):
    message = {"content": text, "reasoning": thought}
    opening, *said, closing = saying(*cut(text, offsets))
    events = [opening, *(chunk({"reasoning": piece}) for piece in cut(thought, offsets)), *said]
    if to is not None:
        function = {"name": "send", "arguments": json.dumps({"to": to})}
        message["tool_calls"] = [{"id": "1", "type": "function", "function": function}]
        events += calling(*cut(function["arguments"], offsets))
    [whole] = asking(guard).reply({"choices": [{"message": message, "finish_reason": "stop"}]})["choices"]
    sent = played(asking(guard), [*events, closing, USAGE])
    [choice] = choices(sent)
    got, expected = choice.message.to_dict(), whole["message"]
    assert (choice.finish_reason, sent[-1]) == (whole["finish_reason"], USAGE)
    if choice.finish_reason == "content_filter":
        assert got["content"].endswith("No quokkas.")
        assert not choice.message.tool_calls
        shown = got["content"].removesuffix("No quokkas.") + got.get("reasoning", "")
        assert not any(part in shown for part in ("q", "red panda", "b@", "4111"))
        assert got["content"] == "No quokkas." or "quokka" not in thought
    else:
        assert (got["content"], got.get("reasoning", "")) == (expected["content"], expected["reasoning"])
        calls = [call.function.arguments for call in choice.message.tool_calls or []]
        assert calls == [call["function"]["arguments"] for call in expected.get("tool_calls", [])]


def test_text_flows_a_word_behind(guard_for):
    stream = asking(guard_for("output: [{id: k, detect: keywords, with: {words: [quokka]}}]")).stream()
    deltas = [{"reasoning": "Let me"}, {"reasoning": " see"}, {"content": "It is"}, {"content": " so"}]
    sent = [[event["choices"][0]["delta"] for event in stream.feed(chunk(delta))] for delta in deltas]
    assert sent == [
        [{"reasoning": "Let "}],
        [{"reasoning": "me "}],
        [{"reasoning": "see", "content": "It "}],
        [{"content": "is "}],
    ]


def test_with_nothing_to_enforce_events_pass_as_they_come(guard_for):
    exchange = asking(guard_for("output: [{id: k, detect: keywords, with: {words: [quokka]}, mode: audit}]"))
    stream = exchange.stream()
    for event in [*calling('{"q"', ":1}"), *saying("quo", "kka"), USAGE]:
        assert stream.feed(deepcopy(event)) == [event]
    assert stream.finish(True) == []
    assert exchange.outputs[0].findings[0].rule == "k"


def test_choices_do_not_share_text(guard, played):
    pairs = zip(saying("a quo", "kka"), saying("BB ", "BB", index=1), strict=True)
    first, second = choices(played(asking(guard), [event for pair in pairs for event in pair]))
    assert (first.message.content, first.finish_reason) == ("a \n\nNo quokkas.", "content_filter")
    assert (second.message.content, second.finish_reason) == ("BB BB", "stop")


@pytest.mark.parametrize(("word", "kept"), [("you", True), ("b@example.com", False)])
def test_logprobs_wait_for_the_verdict(guard, played, word, kept):
    tokens = [{"token": token, "logprob": -1.0, "top_logprobs": []} for token in ("Hi ", word)]
    events = [chunk({"content": token["token"]}, logprobs={"content": [token]}) for token in tokens]
    sent = played(asking(guard), [*events, chunk({}, finish_reason="stop")])
    found = [logprobs for event in sent if (logprobs := event["choices"][0].get("logprobs"))]
    assert found == ([{"content": tokens}] if kept else [])


def test_unknown_fields_survive_and_usage_is_sent_once(guard, played):
    last = chunk({"content": "there", "x_more": "b"}, finish_reason="stop", x_why="eos")
    events = [chunk({"content": "Hi ", "x_more": "a"}) | {"provider": "P"}, last | {"usage": USAGE["usage"]}]
    first, rest, end = played(asking(guard), events)
    assert (first["provider"], end["choices"][0]["x_why"]) == ("P", "eos")
    assert rest["choices"][0]["delta"] == {"content": "there", "x_more": "ab"}
    assert (rest["usage"], end["usage"]) == (None, USAGE["usage"])


@pytest.mark.parametrize(
    "events",
    [
        [{"type": "novel", "text": "quokka"}],
        [chunk({}) | {"note": "a quokka"}],
        [chunk({}, note="a quokka")],
        [chunk({"note": "quo"}), chunk({"note": "kka"})],
        [chunk({"notes": [{"index": 0, "type": "t", "text": piece}]}) for piece in ("quo", "kka")],
        [chunk({"content": piece}, text=piece) | {"raw": {"content": piece}} for piece in ("quo", "kka")],
        [chunk({}, finish_reason="stop"), chunk({"content": "a quokka "})],
    ],
)
def test_nothing_unfamiliar_goes_unread(guard, played, events):
    sent = json.dumps(played(asking(guard), [*events, chunk({}, finish_reason="stop")]))
    assert "quo" not in sent.replace("No quokkas.", "")


def test_calls_without_an_index_are_told_apart(guard, played):
    calls = [{"id": name, "type": "function", "function": {"name": name, "arguments": "{}"}} for name in "ab"]
    events = [chunk({"tool_calls": [call]}) for call in calls]
    [choice] = choices(played(asking(guard), [*events, chunk({}, finish_reason="tool_calls")]))
    assert [call.function.name for call in choice.message.tool_calls] == ["a", "b"]


def test_a_broken_stream_ends_in_an_error_and_drops_what_it_held(guard, played):
    *sent, last = played(asking(guard), [*saying("Mail b@exam")[:-1], *calling("{}")], done=False)
    assert choices(sent)[0].message.to_dict()["content"] == "Mail "
    assert "send" not in json.dumps(sent)
    assert last["error"]["code"] == "upstream_error"


def test_either_mark_of_the_end_will_do(guard, played):
    for events, done in [(saying("Hi you"), False), (saying("Hi you")[:-1], True)]:
        assert choices(played(asking(guard), events, done))[0].message.content == "Hi you"


def test_an_error_from_upstream_is_passed_on_and_ends_it(guard, played):
    error = {"error": {"message": "overloaded"}}
    assert played(asking(guard), [chunk({"content": "b@exam"}), error, *saying("more")]) == [error]


def test_an_endless_reply_is_cut_off(guard_for):
    stream = asking(guard_for("extends: patterns\nmax_characters: 100")).stream()
    sent = [event for _ in range(50) for event in stream.feed(chunk({"content": "and on "}))]
    assert stream.over
    assert sent[-1]["choices"][0]["finish_reason"] == "content_filter"


@given(OFFSETS)
def test_an_unknown_field_cannot_run_ahead_of_the_text(guard, played, cut, offsets):
    pieces = cut("Write to b@example.com", offsets)
    events = [
        chunk({"content": piece}, message={"content": total}) | {"raw": f"<s>{total}", "provider": "P"}
        for piece, total in zip(pieces, accumulate(pieces), strict=True)
    ]
    sent = played(asking(guard), [*events, chunk({}, finish_reason="stop")])
    assert "b@" not in json.dumps(sent)
    assert sent[0]["provider"] == "P"


def test_an_unknown_field_cannot_carry_a_text_in_pieces(guard, played):
    sent = played(asking(guard), [chunk({}, text="quo"), chunk({}, finish_reason="stop", text="kka")])
    assert "kka" not in json.dumps(sent)
