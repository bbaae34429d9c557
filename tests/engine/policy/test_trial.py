import json
import textwrap
from pathlib import Path

import pytest

from wildflare import Guard, PolicyError
from wildflare.plugin.registry import Registry
from wildflare.policy import load_policy
from wildflare.policy.trial import load_trial
from wildflare.policy.validation import schema_of
from wildflare_plugins.detectors.keywords import Keywords

SERVED = """
version: 1
extends: base/base.yaml
llm: {base_url: "http://llm.example/v1", model: m, api_key_env: LLM_KEY}
input:
  - {id: word, detect: keywords, with: {words: [quokka], file: words.txt}}
  - {id: topic, detect: topics, with: {model: own/embedder, deny: {pets: [a cat]}}}
  - {id: own, detect: fetcher, with: {words: [a]}}
output:
  - {id: one, wrap: http, with: {url: "http://one.example", api_key_env: ONE_KEY}}
  - {id: two, wrap: http, with: {url: "http://two.example", api_key_env: TWO_KEY}}
  - {id: idle, wrap: http, with: {url: "http://idle.example"}, mode: disabled}
"""


class Fetcher(Keywords):
    """An outside plugin that declares nothing for itself."""

    name = "fetcher"


@pytest.fixture
def served(write):
    write("words.txt", "wombat")
    write("list.txt", "private")
    write("base/list.txt", "numbat")
    write("base/base.yaml", "version: 1\ninput: [{id: listed, detect: keywords, with: {file: list.txt}}]")
    return load_policy(write("policy.yaml", SERVED), [Fetcher])


def refusal(text, served):
    with pytest.raises(PolicyError) as caught:
        load_trial(text, served)
    return "\n".join(f"{problem.line}: {problem.message}" for problem in caught.value.problems)


def test_a_policy_is_its_own_trial(served):
    assert [rule.id for rule in load_trial(SERVED, served).rules] == [rule.id for rule in served.rules]


@pytest.mark.parametrize("file", sorted(Path(__file__).parents[3].glob("policies/**/*.yaml")), ids=str)
def test_so_is_every_preset_and_example(file):
    policy = load_policy(file)
    assert len(load_trial(file.read_text(encoding="utf-8"), policy).rules) == len(policy.rules)


def test_inert_options_and_new_rules_take_effect_and_leave_the_original_alone(served):
    trial = """
        version: 1
        extends: [patterns, base/base.yaml]
        input:
          - {id: word, detect: keywords, with: {words: [emu], file: words.txt}, action: redact}
          - {id: mail, detect: pii, with: {entities: [email]}, action: mask}
    """
    guard = Guard(load_trial(textwrap.dedent(trial), served))
    assert (
        guard.check_input("emu wombat quokka a@example.com").text == "[REDACTED] [REDACTED] quokka <EMAIL_1>"
    )
    assert guard.check_input("numbat").blocked
    assert served.rules[1].plugin.options.words == ("quokka",)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("words.txt", "list.txt", "6: a trial names no new file"),
        ("words.txt", "missing.txt", "cannot set 'file' to this"),
        ("words: [quokka], file: words.txt", "file: list.txt", "cannot set 'file'"),  # Served from base/.
        ("file: words.txt", "<<: {file: list.txt}", "cannot set 'file'"),
        ("base/base.yaml", "policy.yaml", "3: a trial extends presets"),
        ("base/base.yaml", "[default, /missing.yaml]", "3: a trial extends presets"),
        ("base/base.yaml", "fox1", "cannot set 'model'"),
        ("llm.example", "other.example", "4: a trial names no new file"),
        ("LLM_KEY", "HOME", "'llm' must be as it is served"),
        ('base_url: "http://llm.example/v1", ', "", "'llm' must be as it is served"),
        ("ONE_KEY", "TWO_KEY", "10: a trial names no new file"),
        ("model: own/embedder, ", "", "'model' must stay as it is served"),
        (", mode: disabled", "", "12: a trial names no new file"),
        ("words: [a]", "words: [b]", "cannot set 'words'"),
        ("detect: fetcher", "detect: some-package/plugin", "only those outside plugins"),
        ("detect: fetcher, with: {words: [a]}", "detect: pii, with: {entities: [person]}", "set 'entities'"),
        ("detect: fetcher, with: {words: [a]}", "detect: classifier", "only if a served rule does"),
        ("words: [quokka]", "wrds: [quokka]", "6: unknown option 'wrds'; did you mean 'words'?"),
        ("detect: keywords", "detect: keyword", "6: unknown plugin 'keyword'; did you mean 'keywords'?"),
        ("{id: word,", "{id: word, treshold: 1,", "6: unknown key 'treshold'"),
        (SERVED, "words.txt", "1: this is not a policy"),
        (SERVED, "", "1: this is not a policy"),
    ],
)
def test_what_is_refused(served, old, new, problem):
    assert problem in refusal(SERVED.replace(old, new), served)


@pytest.mark.parametrize("entry", list(Registry()), ids=lambda entry: entry.name)
def test_no_built_in_option_is_open_unless_declared(entry):
    patterns, schema = load_policy("patterns"), schema_of(entry.cls.Options)
    assert set(entry.cls.inert) <= schema["properties"].keys()
    for option, described in schema["properties"].items():
        if option in entry.cls.inert:
            signs = ('"format"', "LLMOptions", "LookupOptions", "ReachOptions")
            assert not any(sign in json.dumps(described) for sign in signs)
        else:
            rule = {"id": "new", entry.kind: entry.name, "with": {option: True}}
            trial = json.dumps({"version": 1, entry.cls.stages[0]: [rule]})
            assert "a trial names no new" in refusal(trial, patterns)
            assert not entry.cls.self_contained or not described.get("default") or option == "device"


def test_a_schema_cannot_refer_to_a_file(served, write):
    reference = write("schema.json", "{}").as_uri()
    rule = {"id": "shape", "detect": "json-schema", "with": {"schema": {"$ref": reference}}}
    assert "no valid JSON Schema" in refusal(json.dumps({"version": 1, "output": [rule]}), served)
