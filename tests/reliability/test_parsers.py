"""Whatever a parser is given, it answers or raises its own error. `--hypothesis-profile fuzz` tries more."""

import asyncio
import json
import re
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from wildflare import Guard
from wildflare.errors import PolicyError
from wildflare.text.links import is_link, link_spans
from wildflare_plugins._json_repair import repaired
from wildflare_plugins._service import Reply
from wildflare_plugins._urls.links import find_links, open_markup
from wildflare_plugins._urls.sites import Sites
from wildflare_plugins.wrappers._link_checks.lookup import Cache
from wildflare_plugins.wrappers._link_checks.options import LookupOptions
from wildflare_plugins.wrappers._link_checks.safe_browsing import SafeBrowsing, expressions
from wildflare_plugins.wrappers._link_checks.web_risk import WebRisk

POLICY = """\
version: 1
name: shop
extends: [patterns]
llm: {base_url: 'http://localhost:1/v1', model: m, extra_body: {a: 1}}
max_characters: 1000
input:
  - &words {id: words, detect: keywords, with: {words: [a b, c]}, reads: [user], timeout: 1}
  - {id: own, detect: pii, action: mask, with: {patterns: {n: {pattern: 'a+', near: [n]}}, allow: [a@b.cc]}}
  - {id: brief, detect: length, with: {max: 5, unit: words}, threshold: {default: 0.5, too_long: 1}}
grounding:
  - {id: faq, retrieve: lancedb, with: {source: policy.yaml, store: index, encoding: cp1252, model: a/b}}
output:
  - {<<: *words, id: again, reads: [text]}
  - {id: links, detect: urls, with: {allow: [example.org/a], deny: ['*.zip']}}
  - {id: shape, detect: json-schema, with: {schema: {type: object, properties: {a: {pattern: b}}}}}
  - {id: pattern, detect: regex, with: {patterns: ['a\\d{2}']}}
  - {id: mend, repair: json, fixes: [shape]}
  - {id: footer, wrap: template, with: {template: '{text}!'}}
tests:
  - {name: t, input: [{role: user, content: c}], expect: {action: block, rules: [words], contains: a}}
"""
YAML_PARTS = [*"[]{}:,-?&*!|>'\"#%@\n\t\r\0 \\/~.\x85\u2028\ufeff", "<<", "---\n", "*words", "!!set", "1e999"]
LINK_PARTS = [
    *"[]()<>\"'\\/.:@?#%&=-_ \t\n。．／😀é中\u00ad\u200b\ud800\0",
    *("http", "https://", "//", "www.", "example", ".org", "xn--", "](", "]:", "href=", "javascript:"),
    *("0x7f", "1.2.3.4", "[::1]", "[::ffff:", "65536", "%2e", "%25", "%ff", "&#", "&#x", "&amp;", "9" * 30),
]
# Such bytes are the tags and lengths of the replies' fields.
PROTOBUF_PARTS = [*(bytes([byte]) for byte in (0, 1, 2, 4, 8, 10, 16, 18, 127, 128, 255)), b"\xff" * 9]
REPLY_KEYS = (
    "fullHashes fullHash fullHashDetails threatType attributes cacheDuration threat threatTypes expireTime"
)
REPLY_VALUES = ["MALWARE", "300s", "nans", "0001-01-01T00:00:00", "9999-12-31T23:59:59.999999999Z", "AAAA"]


def made_of(parts, most=20):
    return st.lists(st.sampled_from(parts), max_size=most).map(parts[0][:0].join)


def values(texts, keys):
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | texts
    return st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3)
    )


def places(value):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield value, key
            yield from places(item)


def assert_loads_or_says_where(file, text):
    file.write_text(text, encoding="utf-8")
    try:
        Guard.load(file)
    except PolicyError as error:
        problems = error.problems
    else:
        return
    assert problems
    for problem in problems:
        assert (Path(problem.file).is_file(), problem.line > 0, problem.column > 0) == (True, True, True)
        assert "failed to start" not in problem.message


def test_the_policy_that_is_damaged_below_is_valid(write):
    assert len(Guard.load(write("policy.yaml", POLICY)).policy.rules) == 12


@given(
    st.lists(st.tuples(st.integers(0, len(POLICY)), st.integers(0, 9), made_of(YAML_PARTS, 3)), max_size=3)
)
def test_a_policy_with_damaged_text(tmp_path, edits):
    text = POLICY
    for at, dropped, added in edits:
        text = text[:at] + added + text[at + dropped :]
    assert_loads_or_says_where(tmp_path / "policy.yaml", text)


WORDS = st.sampled_from([*sorted(set(re.findall(r"[\w-]+", POLICY))), "", "/", "~a", "a" * 300, "a/" * 3000])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("version: 1", "version: 2.0", "1 was expected"), ("{a: {pattern: b}}", "true", "no valid JSON Schema")],
)
def test_mistakes_that_fuzzing_found(write, old, new, message):
    with pytest.raises(PolicyError, match=message):
        Guard.load(write("policy.yaml", POLICY.replace(old, new)))


@given(st.data(), values(WORDS | made_of(YAML_PARTS, 3), WORDS))
def test_a_policy_with_any_value_in_any_place(tmp_path, data, value):
    policy = yaml.load(POLICY, yaml.CSafeLoader)
    choices = list(places(policy))
    parent, key = choices[data.draw(st.sampled_from(range(len(choices))))]
    parent[key] = value
    assert_loads_or_says_where(tmp_path / "policy.yaml", yaml.dump(policy, Dumper=yaml.CSafeDumper))


@given(made_of(["", "https://", "[a](http://"], 1), made_of(LINK_PARTS))
def test_links(opening, rest):
    text, sites = opening + rest, Sites()
    with suppress(ValueError):
        sites.add(text)
    for start, end, address, _ in find_links(text):
        assert 0 <= start < end <= len(text)
        assert re.fullmatch(r"[\w\[\].%/:?=&,+~…-]*", address.defanged())
        assert sites.may_hold(address) >= sites.surely_holds(address)
        assert not address.host or 0 < len(expressions(address)) <= 30
    assert all(0 <= start <= end <= len(text) for start, end in (*link_spans(text), *open_markup(text)))
    assert not is_link(text) or any(link_spans(text))


@given(made_of([*"{}[]:,\"'\\ \n-.1ae", '"a":', "true", "//", "/*", "```json\n", "\\u", "007"]))
def test_mended_json_is_valid(text):
    if (mended := repaired(text)) != text:
        json.loads(mended)


@pytest.fixture(scope="module")
def services():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KEY", "sesame")
        return [service(LookupOptions(api_key_env="KEY")) for service in (SafeBrowsing, WebRisk)]


@given(
    made_of(PROTOBUF_PARTS).map(lambda body: Reply(200, "application/x-protobuf", body))
    | values(st.sampled_from(REPLY_VALUES), st.sampled_from(REPLY_KEYS.split())).map(
        lambda body: Reply(200, "application/json", json.dumps(body).encode())
    )
)
def test_googles_replies(services, reply):
    async def call(*_, **__):
        return reply

    [link] = find_links("https://example.org/a")
    for service in services:
        service.__dict__.update(_resume_at=0, _cache=Cache(), _hits=Cache())
        service._service.call = call
        assert set(asyncio.run(service.troubles([link.address]))) <= {link.address}
