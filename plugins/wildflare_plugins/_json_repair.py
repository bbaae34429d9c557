"""Finds the JSON in an answer and mends it, for `fix-json` and `json`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from json_repair import repair_json

from wildflare.errors import RuleError

LONGEST_BROKEN = 100_000
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_CLOSED_STRING = r"""(?s)"(?:[^"\\]++|\\.)*+"|'.*'"""
_FENCE = re.compile(r"(?ims)^[ \t]*+```(?:json\w?)?[ \t]*+\r?\n\s*+([{\[].*?)(?:^[ \t]*+```|```\s*+\Z|\Z)")
# Not [1], [a link](x), [REDACTED] or {name}, which are prose.
_OPENING = re.compile(
    r"""(?x)
      \{ \s*+ (?: ["'“] | /[/*] | [\w$-]++ \s*+ : )
    | (?<![\w\]]) \[ \s*+ (?: ["'“{\[] | (?i:true|false|null|none) \s*+ [,\]] )
    | (?<![\w\]]) (?<![\w.,]\ ) \[ \s*+ -?\d[\d.]*+ \s*+ ,
    """
)
_TOKEN = re.compile(
    rf"""(?s){_STRING}|(?<=[\s{{\[,:])(?:'(?:[^'\\\n]++|\\.)*+'|//[^\n]*+)|([{{\[])|([}}\]])"""
)
_GOES_ON = re.compile(r"""\s*+,\s*+["']""")
_PADDED_NUMBER = re.compile(
    rf"""(?s){_STRING}|(?<=[:\[])(\s*+)(0\d++)(?=\s*+[,\]}}])|(?<=,)(\s++)(0\d++)(?=\s*+[,\]}}])"""
)


def repaired(text: str) -> str:
    """The one JSON value that a text holds, or the text itself if it holds none, several or a part of one."""
    if _is_valid(text):
        return text
    fenced = _FENCE.findall(text)
    is_bare = re.fullmatch(r"\s*+(?:\{\s*+\}?|\[[\d\s,.-]*+\]?)\s*+", text)
    values = [value.strip() for value in fenced or ([text] if is_bare else _values(text))]
    if len(values) != 1:
        return text
    [value] = values
    if _is_valid(value):
        return value
    if len(value) > LONGEST_BROKEN:
        raise RuleError(f"the JSON is broken, and over the {LONGEST_BROKEN:,} characters that can be mended")
    if text.rstrip().endswith(value) and _stops_within_a_value(value):
        return text
    try:
        mended = repair_json(_PADDED_NUMBER.sub(_quoted, value), ensure_ascii=False, skip_json_loads=True)
    except (ValueError, RecursionError):
        return text
    return mended if _is_valid(mended) else text


def _values(text: str) -> Iterator[str]:
    """Each stretch from an opening bracket to its partner, or to the end if it has none."""
    end = 0
    while opening := _OPENING.search(text, end):
        depth, end = 0, len(text)
        for token in _TOKEN.finditer(text, opening.start()):
            depth += bool(token[1]) - bool(token[2])
            if depth <= 0 and token[2] and not _GOES_ON.match(text, token.end()):
                end = token.end()
                break
        yield text[opening.start() : end]


def _stops_within_a_value(value: str) -> bool:
    """Closing `{"total": 12` would pass off the start of a number as all of it."""
    *_, last = _TOKEN.finditer(value)
    ends_string = last.end() == len(value) and re.fullmatch(_CLOSED_STRING, last[0])
    return not (ends_string or value.endswith(("]", "}")))


def _quoted(found: re.Match[str]) -> str:
    """A postcode such as 02134 must keep its zero."""
    return f'"{digits}"' if (digits := found[2] or found[4]) else found[0]


def _is_valid(text: str) -> bool:
    try:
        json.loads(text, parse_int=str, parse_constant=int)  # `int` refuses NaN and Infinity, as JSON does.
    except (ValueError, RecursionError):
        return False
    return True
