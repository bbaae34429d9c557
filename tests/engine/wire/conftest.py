from itertools import pairwise

import pytest


@pytest.fixture
def cut():
    """cut(text, offsets) gives the text in pieces."""

    def cut(text, offsets):
        edges = sorted({0, len(text), *(offset % (len(text) + 1) for offset in offsets)})
        return [text[start:end] for start, end in pairwise(edges)]

    return cut


@pytest.fixture
def played():
    """played(exchange, events) gives all that the client is sent."""

    def played(exchange, events, done=True):
        stream = exchange.stream()
        return [sent for event in events for sent in stream.feed(event)] + stream.finish(done)

    return played
