import json

import pytest

from wildflare_plugins._json_repair import LONGEST_BROKEN, repaired


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('Here it is:\n```json\n{"a": 1,}\n```\nSee [1] and {"b": 2}.', {"a": 1}),
        ('```\n{"a": "```"}\n```', {"a": "```"}),
        ('```json {"a": 1}```', {"a": 1}),
        ("Sure [1]! {'a': True, b: None, 'c': 'x}'} It's done.", {"a": True, "b": None, "c": "x}"}),
        ('{"a": "one\ntwo", // note }\n "b": [1, 2]', {"a": "one\ntwo", "b": [1, 2]}),
        ('{"a": ["x"', {"a": ["x"]}),
        ('```json\n{"a": 1\n```', {"a": 1}),
        ('{"a": 1 "b": "é 中"}', {"a": 1, "b": "é 中"}),
        ('{"zip": 02134, "note": "at: 007,",}', {"zip": "02134", "note": "at: 007,"}),
        ('{"id": 12345678901234567890123,}', {"id": 12345678901234567890123}),
        ('The list: ["a", "b",]', ["a", "b"]),
        ("[1, 2,]", [1, 2]),
    ],
)
def test_mends(text, value):
    assert json.loads(repaired(text)) == value


@pytest.mark.parametrize(
    "text",
    [
        *("", '{ "a" : 1.10 }\n', "Sorry, I can't.", "See [the docs](a), [1], {name} and [REDACTED]."),
        *('Either {"a": 1} or {"a": 2}.', "As shown in [1, 2], it works.", '{"a": 1e999,}', "[" * 5000),
        *(
            '{"total": 12',
            '{"to": "account 12',
            '{"a": tr',
            '{"a": 1, "b":',
            '{"a": "x\\"',
            "```json\n[1, 2\n",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_leaves_valid_json_prose_and_what_is_in_doubt(text):
    assert repaired(text) == text


def test_valid_json_keeps_its_spelling_at_any_size_and_long_broken_json_is_refused(wrapping):
    guard, value = wrapping("fix-json"), '{"a": 1.10, "b": "' + "x" * LONGEST_BROKEN + '"}'
    assert guard.check_output(f"```json\n{value}\n```").text == value
    assert "100,000" in guard.check_output(value[:-1]).rules[0].error


def test_what_an_escape_spells_is_checked(wrapping):
    guard = wrapping("fix-json", before=[{"id": "k", "detect": "keywords", "with": {"words": ["quokka"]}}])
    assert guard.check_output(r'{"a": "\u0071uokka",}').blocked


def test_in_a_stream(wrapping, streamed):
    assert streamed(wrapping("fix-json"), "Sure: {'a': 1}") == ['{"a": 1}']


def test_the_repairer_mends_before_a_rule_blocks(guard_for):
    guard = guard_for("""
        output:
          - {id: shape, detect: json-schema, with: {schema: {type: object, required: [total]}}}
          - {id: mend, repair: json, fixes: [shape]}
    """)
    assert guard.check_output("Sure: {'total': 1,}").text == '{"total": 1}'
    assert guard.check_output("Sure: {'a': 2}").blocked
