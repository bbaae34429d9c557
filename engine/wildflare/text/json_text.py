"""Reads JSON through its escapes and edits it without breaking it, keeping offsets into the JSON itself."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from wildflare.text.edits import Edit, Span, Traced

_ESCAPE = re.compile(
    r'\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]'
)
_OPENING = re.compile(r"\s*[{[]")
_SCALAR = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\w.+-]+')


def is_json(text: str) -> bool:
    """Whether a text is a JSON object, array or string."""
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True


def opens_structure(text: str) -> bool:
    """Whether a text starts as a JSON object or array does."""
    return _OPENING.match(text) is not None


def unescaped(traced: Traced) -> Traced:
    return traced.edit(
        Edit(*escape.span(), json.loads(f'"{escape[0]}"')) for escape in _ESCAPE.finditer(traced.text)
    )


def scalars(text: str) -> Iterator[Span]:
    """Where each string, number and constant stands, without its quotes."""
    for scalar in _SCALAR.finditer(text):
        quoted = text[scalar.start()] == '"'
        yield scalar.start() + quoted, scalar.end() - quoted


def fitted(edits: Iterable[Edit], text: str) -> Iterator[Edit]:
    """The same edits, kept within the JSON's scalars. A number that is edited becomes a string."""
    for (start, end), group in groupby(_clipped(edits, text), key=lambda pair: pair[0]):
        escaped = [edit._replace(text=json.dumps(edit.text, ensure_ascii=False)[1:-1]) for _, edit in group]
        if text[start - 1 : start] == '"':
            yield from escaped
        else:
            yield from (Edit(start, start, '"'), *escaped, Edit(end, end, '"'))


def _clipped(edits: Iterable[Edit], text: str) -> Iterator[tuple[Span, Edit]]:
    """The part of each edit that falls in each scalar, with that scalar's span."""
    pending = iter(edits)
    edit = next(pending, None)
    for start, end in scalars(text):
        while edit and edit.start < end:
            if max(edit.start, start) < min(edit.end, end):
                yield (start, end), Edit(max(edit.start, start), min(edit.end, end), edit.text)
            if edit.end > end:
                break
            edit = next(pending, None)
