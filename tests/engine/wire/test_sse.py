import json
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wildflare.errors import LLMError
from wildflare.wire.sse import EventReader, encode

PIECES = [
    b"data",
    b"data: ",
    b":",
    b" ",
    b"\n",
    b"\n\n",
    b"\r",
    b"\r\n",
    b"event: x",
    b"\xef\xbb\xbf",
    b"\xc3\xa9",
]
streams = st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), min_size=5, max_size=40).map(b"".join)
cuts = st.lists(st.integers(0, 120))
values = st.recursive(st.none() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=3))


def read(data, cuts=(), **options):
    reader = EventReader(**options)
    chunks = [data[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    return [event for chunk in chunks for event in reader.feed(chunk)] + reader.finish()


def read_whole(data):
    text = re.sub(rb"\r\n?", b"\n", data.removeprefix(b"\xef\xbb\xbf"))
    events = (b"\n".join(re.findall(rb"(?m)^data(?:: ?(.*))?$", block)) for block in text.split(b"\n\n"))
    return [event for event in events if event.strip()]


@pytest.mark.parametrize(
    ("data", "events"),
    [
        (b"data: a\n\ndata:b\r\n\r\ndata:  c\r\r", [b"a", b"b", b" c"]),
        (b"\xef\xbb\xbfdata: a\r\ndata\r\ndata: b\n\n", [b"a\n\nb"]),
        (b": alive\n\nevent: x\nid: 1\ndata: a:b\n\ndata:\n\n", [b"a:b"]),
        ("data: a\u2028b\x85c\x0bd\n\n".encode(), ["a\u2028b\x85c\x0bd".encode()]),
        (b"data: [DONE]", [b"[DONE]"]),
    ],
)
def test_events_are_read_whole_or_byte_by_byte(data, events):
    assert read(data) == read(data, range(len(data))) == events


@settings(max_examples=300)
@given(streams, cuts)
def test_any_bytes_give_the_same_events_however_they_are_cut(data, cuts):
    assert read(data, cuts) == read(data, range(len(data))) == read_whole(data)


@settings(max_examples=50)
@given(st.lists(st.fixed_dictionaries({"type": st.text(), "x": values}), max_size=3), st.booleans(), cuts)
def test_what_is_written_reads_back(events, named, cuts):
    assert [json.loads(event) for event in read(encode(events, named=named), cuts)] == events


def test_a_name_cannot_start_an_event_of_its_own():
    assert encode([{"type": "a.b"}], named=True) == b'event: a.b\ndata: {"type":"a.b"}\n\n'
    assert len(read(encode([{"type": "a\n\ndata: b"}], named=True))) == 1


@pytest.mark.parametrize("cuts", [[], range(200)])
def test_the_size_of_an_event_is_limited(cuts):
    assert read(b"data: " + b"a" * 93 + b"\n\n", cuts, limit=99) == [b"a" * 93]
    for data in (b"data: " + b"a" * 94, b"data: a\n" * 50, b":" * 100):
        with pytest.raises(LLMError, match="over 99 bytes"):
            read(data, cuts, limit=99)
