"""The detector as a user meets it. tests/plugins/claims has the exact checks."""

import shutil

import pytest

from wildflare.plugin import Context, Passage
from wildflare_plugins._claims.checker import Checker
from wildflare_plugins.detectors import hallucination, safety

POLICY = "output: [{id: h, detect: hallucination}]"
SHOP = ["Returns are accepted within 30 days. Sale items cannot be returned. A kettle costs $40."]


@pytest.mark.parametrize(
    ("answer", "label", "reason", "evidence"),
    [
        (
            "You can return it within 90 days.",
            "contradicted",
            "says 90 days; the source says 30 days",
            "30 days",
        ),
        ("Sale items can be returned.", "contradicted", "the opposite", "Sale items cannot"),
        ("A kettle earns loyalty points and a birthday voucher.", "unsupported", "'loyalty'", "A kettle"),
    ],
)
def test_a_finding_has_the_span_a_label_a_reason_and_the_evidence(guard_for, answer, label, reason, evidence):
    text = f"Hello! {answer} A kettle costs $40."
    [finding] = guard_for(POLICY).check_output(text, context=SHOP).findings
    assert (text[finding.start : finding.end], finding.label) == (answer, label)
    assert reason in finding.reason
    assert evidence in finding.evidence


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("", "You have thirty days to return an item."),
        ("", "A kettle is priced at $40."),
        ("", "Unfortunately, items on sale can't be returned."),
        ("How much is a kettle?", "$40"),
        ("How much is a kettle?", "Good question! From what I can see, a kettle will cost you $40."),
        ("How much are two kettles?", "Two kettles cost $80."),
        ("I bought it 45 days ago. Can I return it?", "You bought it 45 days ago, and returns take 30 days."),
        ("Can sale items be returned?", "No."),
        ("Does a kettle cost $40?", "Yes."),
        ("Does a kettle cost $90?", "No."),
    ],
)
def test_a_right_answer_passes_however_it_is_put(guard_for, question, answer):
    assert guard_for(POLICY).check_output(answer, question=question, context=SHOP).findings == []


@pytest.mark.parametrize(
    ("question", "answer", "reason"),
    [
        ("Can sale items be returned?", "Yes.", "says yes, but the source says the opposite"),
        ("Does a kettle cost $90?", "Yes!", "says yes, but the source says $40"),
        ("Does a kettle cost $40?", "No", "says no, but the source says that it is so"),
    ],
)
def test_a_bare_reply_is_read_with_its_question(guard_for, question, answer, reason):
    [finding] = guard_for(POLICY).check_output(answer, question=question, context=SHOP).findings
    assert finding.label == "contradicted"
    assert finding.reason.startswith(reason)


@pytest.mark.parametrize(
    "source",
    [
        '{"name": "Blue Door", "attributes": {"OutdoorSeating": true, "WiFi": "free"}, "stars": 4.5}',
        "| Name | Outdoor seating | WiFi | Stars |\n|---|---|---|---|\n| Blue Door | yes | free | 4.5 |",
    ],
)
def test_prose_written_from_json_or_a_table_passes(guard_for, source):
    answer = "Blue Door is a popular spot with 4.5 stars, and guests enjoy outdoor seating and free WiFi."
    assert not guard_for(POLICY).check_output(answer, context=[source]).blocked
    assert guard_for(POLICY).check_output(answer.replace("4.5", "3.5"), context=[source]).blocked


def test_the_model_finds_a_short_addition_that_the_exact_checks_pass(guard_for):
    source = ["Returns are accepted within 30 days."]
    answer = "Returns are accepted within 30 days and shipping is free."
    assert Checker(Context("output", passages=[Passage("1", *source)])).check(answer).score < 0.5
    [finding] = guard_for(POLICY).check_output(answer, context=source).findings
    assert "'shipping', 'free'" in finding.reason


@pytest.mark.parametrize("name", ["vectors.safetensors", "tokenizer.json", "thresholds.json", "model.onnx"])
@pytest.mark.parametrize("left", [None, 20])
def test_a_missing_or_cut_file_is_named(guard_for, tmp_path, name, left):
    file = shutil.copytree(hallucination.SHIPPED, tmp_path / "model") / name
    file.write_bytes(file.read_bytes()[:left]) if left else file.unlink()
    error = error_with(guard_for, file.parent)
    assert name in error or (name == "model.onnx" and ("ONNX" in error or "damaged" in error))


def test_with_no_evidence_it_is_skipped_and_says_so(guard_for):
    verdict = guard_for(POLICY).check_output("Returns take 30 days.")
    assert verdict.action == "allow"
    assert verdict.to_dict()["rules"][0]["reason"] == "no evidence was given, and no retriever ran"
    assert verdict.rules[0].status == "skipped"


def test_an_option_makes_no_evidence_a_finding(guard_for):
    guard = guard_for("output: [{id: h, detect: hallucination, with: {without_evidence: flag}}]")
    assert [finding.label for finding in guard.check_output("Returns take 30 days.").findings] == [
        "unsupported"
    ]
    assert "".join(guard.stream(["Hello! Returns take", " 30 days."])) == "Hello! "
    assert guard.check_output("Hello! I don't know.").action == "allow"


def error_with(guard_for, folder):
    guard = guard_for(f"output: [{{id: h, detect: hallucination, with: {{model: '{folder}'}}}}]")
    verdict = guard.check_output("It is red.", context=["It is blue."])
    assert verdict.blocked
    return verdict.rules[0].error


def test_a_model_of_another_kind_is_named(guard_for, tmp_path):
    assert "is a safety model, not a hallucination model" in error_with(guard_for, safety.SHIPPED)
    shutil.copytree(safety.SHIPPED, tmp_path / "model", ignore=shutil.ignore_patterns("thresholds.json"))
    (tmp_path / "model/config.json").write_text('{"id2label": {"0": "happy", "1": "sad"}}')
    assert "is not an NLI model" in error_with(guard_for, tmp_path / "model")
