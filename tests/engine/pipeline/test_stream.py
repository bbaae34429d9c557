import itertools

import pytest

from wildflare.errors import InputError
from wildflare.plugin import Match, by_word


def shown_after_each(guard, chunks, **given):
    """All the text that had been released when each next chunk was asked for."""
    shown, progress = [], []

    def source():
        for chunk in chunks:
            yield chunk
            progress.append("".join(shown))

    for piece in guard.stream(source(), **given):
        shown.append(piece)  # noqa: PERF402 - `source` watches it grow
    return progress


@pytest.mark.parametrize("word", ["quokka", "red  panda", "ｑuo\u200bkka"])
def test_no_split_leaks_a_banned_word(guard, word):
    text = f"Look, a {word} appears"
    for split in range(len(text)):
        stream = guard.stream([text[:split], text[split:]])
        assert "Look, a ".startswith("".join(stream))
        assert (stream.verdict.action, stream.verdict.text) == ("block", "No quokkas.")


def test_it_holds_back_only_what_its_rules_need(guard, guard_for):
    assert shown_after_each(guard, ["One t", "wo red ", "car go"]) == ["One ", "One two ", "One two red car "]
    audited = guard_for("output: [{id: a, detect: secrets, mode: audit}]")
    assert shown_after_each(audited, ["a", "b"]) == ["a", "ab"]


def test_the_rag_preset_streams_sentence_by_sentence(guard_for):
    chunks = ["Returns take ", "90 days. Delivery", " is free. ", "Thanks!"]
    progress = shown_after_each(
        guard_for("extends: rag"), chunks, context=["Returns take 30 days. Delivery is free."]
    )
    assert progress[:3] == ["", "Returns take 30 days.", "Returns take 30 days. Delivery is free."]


def test_a_plugin_that_declares_nothing_holds_the_whole_reply(guard_for, plugin):
    guard = guard_for("output: [{id: m, detect: mine}]", plugin("mine", detect=lambda *_: []))
    assert shown_after_each(guard, ["One. ", "Two.\n"]) == ["", ""]


def test_a_plugin_that_holds_back_too_little_ends_in_a_block(guard_for, plugin):
    def pairs(text, context):
        return [Match("hit")] if text.count(" ") > 1 else []

    guard = guard_for(
        "output: [{id: p, detect: p, action: redact}]", plugin("p", detect=pairs, holdback=by_word)
    )
    stream = guard.stream(["a ", "b ", "c"])
    list(stream)
    assert (stream.verdict.action, stream.verdict.findings[-1].label) == ("block", "holdback")


def test_a_failing_rule_releases_nothing(guard_for, plugin):
    broken = plugin("broken", detect=lambda *_: 1 / 0, holdback=by_word)
    stream = guard_for("output: [{id: b, detect: broken, action: warn}]", broken).stream(["a ", "b "])
    assert (list(stream), stream.verdict.action) == ([], "block")


def test_interleaved_streams_keep_their_own_text(guard):
    pairs = list(zip(guard.stream(["A ", "A ", "A"]), guard.stream(["B ", "B ", "B"]), strict=True))
    assert pairs == [("A ", "B "), ("A ", "B "), ("A", "B")]


def test_an_endless_stream_stops_at_the_limit(guard_for):
    stream = guard_for("extends: patterns\nmax_characters: 100").stream(itertools.repeat("word "))
    assert len("".join(stream)) <= 100
    assert stream.verdict.findings[0].label == "too_long"


def test_held_text_is_not_released_when_the_source_fails(guard):
    def source():
        yield "a quok"
        raise ConnectionError

    stream = guard.stream(source())
    assert next(stream) == "a "
    with pytest.raises(ConnectionError):
        next(stream)
    with pytest.raises(InputError, match="no verdict"):
        _ = stream.verdict


def test_an_unfamiliar_event_is_an_error(guard):
    with pytest.raises(InputError, match="must be text, not dict"):
        list(guard.stream([{"type": "novel", "text": "quokka"}]))


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (r' {"say": "a\nquokka is here"}', "No quokkas."),
        (r'{"say": "a red \n panda is here"}', "No quokkas."),
        (r'["to\nb@example.com", "and so on"]', r'["to\n[REDACTED]", "and so on"]'),
        ('{"card": 4111111111111111, "and": "so on"}', '{"card": "[REDACTED]", "and": "so on"}'),
    ],
)
def test_an_answer_in_json_is_read_through_its_escapes_and_stays_valid(guard, answer, expected):
    stream = guard.stream(iter(answer))
    shown = "".join(stream)
    assert guard.check_output(answer).text == stream.verdict.text == expected
    assert guard.check_output({"role": "assistant", "content": answer}).text == expected
    assert shown == expected if stream.verdict.action == "modify" else shown.endswith(('": ', '"a '))
