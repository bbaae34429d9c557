from pathlib import Path

import pytest

SHOP = str(Path(__file__).parents[3] / "policies/examples/shop/wildflare.yaml")
POLICY = "version: 1\ninput: [{id: banned, detect: keywords, with: {words: [quokka]}}]\n"
TESTS = """tests:
  - {name: Blocks the word, input: quokka, expect: {action: block}}
  - {name: is wrong, input: hi, expect: {action: block, rules: [banned]}}
"""


def test_the_shops_tests_pass(wildflare):
    status, shown = wildflare("test", SHOP, "--json")
    assert (status, shown["passed"], shown["failed"]) == (0, 6, 0)


@pytest.mark.parametrize(
    ("tests", "failure"),
    [
        ("", "no tests were found"),
        ("tests: [{name: t, input: hi, expect: {rules: [gone]}}]", "unknown rule 'gone'"),
        ("tests: [{name: t, input: hi, expect: {action: block}}]", "expected block, got allow"),
        ("tests: [{name: t, input: hi, expect: {rules: [banned]}}]", "expected banned, got no rule"),
        ("tests: [{name: t, input: quokka, expect: {rules: []}}]", "expected no rule, got banned"),
        ("tests: [{name: t, input: hi, expect: {contains: [hi, bye]}}]", "expected 'bye', got 'hi'"),
        ("tests: [{name: t, input: hi, expect: {excludes: hi}}]", "expected no 'hi'"),
        ("tests: [{name: t, input: quokka, output: hi, expect: {action: block}}]", "never checked"),
        ("tests: [{name: t, input: [{content: hi}], expect: {action: block}}]", "role"),
        (
            "output: [{id: b, detect: broken}]\ntests: [{name: t, output: hi, expect: {action: block}}]",
            "no luck",
        ),
    ],
)
def test_a_failing_test_says_why(wildflare, write, broken_plugin, tests, failure):
    write("wildflare.yaml", POLICY + tests)
    status, shown = wildflare("test", "--plugin", broken_plugin, "--json")
    assert (status, shown["failed"]) == (1, 1)
    assert failure in shown["tests"][0]["failures"][0]


def test_expected_stands_beside_actual(wildflare, write):
    write("wildflare.yaml", POLICY + TESTS)
    lines = wildflare("test")[1].splitlines()
    assert lines[:6] == [
        "pass  wildflare.yaml: Blocks the word",
        "FAIL  wildflare.yaml: is wrong",
        "  at wildflare.yaml:5:5",
        "          expected  actual",
        "  action  block     allow",
        "  rules   banned    no rule",
    ]
    assert lines[-1] == "1 passed, 1 failed"


def test_a_filter_picks_tests_and_fails_if_it_picks_none(wildflare, write):
    write("wildflare.yaml", POLICY + TESTS)
    assert wildflare("test", "-k", "blocks") == (
        0,
        "pass  wildflare.yaml: Blocks the word\n1 passed, 0 failed\n",
    )
    status, shown = wildflare("test", "-k", "is wrnog")
    assert status == 1
    assert "did you mean 'is wrong'?" in shown


def test_rules_that_no_test_triggers_are_reported(wildflare, write):
    write(
        "wildflare.yaml",
        """
        version: 1
        extends: patterns
        input:
          - {id: personal, detect: pii, action: mask}
          - {id: secrets-input, mode: disabled}
          - {id: banned, detect: keywords, with: {words: [quokka]}}
        tests:
          - {name: t, input: a@example.com, output: hi, expect: {action: allow}}
        """,
    )
    status, shown = wildflare("test", "--json")
    assert status == 0
    assert [(r["line"], r["message"].split("'")[1]) for r in shown["untested"]] == [
        (2, "secrets-output"),
        (6, "banned"),
    ]
    assert wildflare("test", "--strict")[0] == 1


def test_a_file_needs_no_tests_of_its_own_if_a_tested_one_extends_it(wildflare, write):
    write("base.yaml", POLICY)
    write(
        "team.yaml",
        "version: 1\nextends: base.yaml\ntests: [{name: t, input: quokka, expect: {action: block}}]",
    )
    assert wildflare("test", ".")[0] == 0
    write("other.yaml", POLICY)
    assert wildflare("test", ".")[0] == 1
