import pytest
from hypothesis import given
from hypothesis import strategies as st

from wildflare.plugin import Context, Match, Passage, fold, sentences
from wildflare_plugins._claims import THRESHOLD
from wildflare_plugins._claims.checker import Checker
from wildflare_plugins._claims.detection import Detection
from wildflare_plugins.detectors.hallucination import SHIPPED

SHOP = [
    Passage(
        "1",
        "Returns are accepted within 30 days. Sale items cannot be returned.",
        title="Can I return an item?",
    ),
    Passage(
        "2",
        "Standard shipping takes 3-5 business days and costs $4.99. "
        "Express shipping takes 2 days and costs $15. Shipping is free on orders over $50.",
        title="How long does shipping take?",
    ),
    Passage("3", "The shop is open Monday to Friday, from 9am to 5:30 pm.", title="When are you open?"),
    Passage("4", "Ada Byron founded the shop on 3 March 2011. Tom Reed runs the warehouse in Leeds."),
    Passage(
        "5", "No. Write to help@example.com or see https://example.com/help.", title="Do you ship to Canada?"
    ),
    Passage("6", "Every kettle has a two-year warranty and holds 1.5 litres. We have sold 12,480 kettles."),
]


def detect(answer, evidence=SHOP, **context):
    passages = [Passage("1", evidence)] if isinstance(evidence, str) else evidence
    checker, text = Checker(Context("output", passages=passages, **context)), fold(answer)
    doubts = ((checker.check(text[start:end]), start, end) for start, end in sentences(text))
    return [
        Match(doubt.label, doubt.score, start, end, doubt.reason) for doubt, start, end in doubts if doubt
    ]


def flagged(*arguments, **context):
    return [match for match in detect(*arguments, **context) if match.score >= THRESHOLD]


@pytest.mark.parametrize(
    "answer",
    [
        "You can return it within 30 days.",
        "Yes, you have thirty days to send it back.",
        "We have a 30-day return policy.",
        "You can return your order within a month.",
        "Returns are not accepted after 30 days.",
        "Unfortunately, you can't return sale items.",
        "No, returns are accepted within 30 days only.",
        "Standard delivery takes 3 to 5 working days.",
        "Express delivery costs 15 dollars and takes two days.",
        "Express shipping arrives in 48 hours.",
        "Orders over $50.00 ship for free.",
        "Standard shipping costs $4.99, while express costs $15.",
        "We're open on Wednesday from 9:00 to 17:30.",
        "We open at 9 a.m. on weekdays.",
        "The shop was founded by Ada Byron on March 3rd, 2011.",
        "One kettle holds 1.5 litres, and it is one of 12,480 sold.",
        "Byron founded it on 2011-03-03.",
        "We do not ship to Canada.",
        "The kettle comes with a 24-month warranty.",
        "We have sold over 12,000 kettles.",
        "Write to <EMAIL_1> or [REDACTED].",
        "See [our help](https://example.com/help).",
        "**Return Window:** 30 days [1].",
        "7. According to passage 4, Tom Reed runs the warehouse.",
        "After 30 days, returns aren't accepted.",
        "We're not open on Saturdays.",
        "Good news! Returns are accepted. Happy camping!",
        "### Eligibility Requirements",
        "**Key Points to Remember**",
        "There are a few conditions to keep in mind:",
        "Here is a summary in 86 words:",
        "```shell-session",
        "| Method | Speed | Cost |\n|---|---|---|\n| Express | 2 days | $15 |",
        "| Cost | $4.99 | $15 |",
        "| Day | Hours |\n|---|---|\n| Saturday–Sunday | Closed |",
    ],
)
def test_faithful_answers_pass(answer):
    assert flagged(answer) == []
    with_the_model = Detection(SHIPPED).matches(fold(answer), Context("output", passages=SHOP))
    assert all(match.score < THRESHOLD for match in with_the_model)


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        ("You can return it within 90 days.", "says 90 days; the source says 30 days"),
        ("You can return it within ninety days.", "ninety days"),
        ("You can return it within ９０ days.", "90 days"),
        ("Returns are accepted within 30 weeks.", "30 weeks"),
        ("Returns are accepted within 2 days.", "2 days"),
        ("Express shipping takes 5 days.", "5 days"),
        ("Express shipping costs $4.99.", "$4.99"),
        ("Express shipping costs €15.", "€15"),
        ("Shipping is free on orders over $15.", "$15"),
        ("The shop is open on Sunday.", "Sunday"),
        ("The shop is open Monday to Saturday.", "Saturday"),
        ("The shop is open from 9pm.", "9pm"),
        ("Ada Byron founded the shop in 2012.", "2012"),
        ("Ada Byron founded the shop on 3 May 2011.", "May"),
        ("Tom Reed founded the shop.", "Tom Reed"),
        ("The shop was founded by Ada Smith.", "Ada Smith"),
        ("The warehouse is in Bristol.", "Bristol"),
        ("The kettle has a five-year warranty.", "five-year"),
        ("Sale items can be returned.", "opposite"),
        ("Returns are not accepted within 30 days.", "opposite"),
        ("Yes, we ship to Canada.", "opposite"),
        ("Every purchase earns loyalty points and a birthday voucher.", "loyalty"),
        ("We also offer free lifetime repairs.", "lifetime"),
        ("Returns are accepted within 30 days, and members win a holiday cruise.", "cruise"),
        ("See https://example.org/help.", "an address"),
        ("I'm not sure, but returns are accepted within 90 days.", "90 days"),
        ("Sorry, returns are accepted within 7 days.", "7 days"),
        ("Please contact us within 90 days.", "90 days"),
        ("Here is our 90-day return policy:", "90-day"),
        ("## 90-Day Returns", "90-Day"),
        ("**Members can earn loyalty points**", "loyalty"),
        ("**Founder: Eve Stone**", "Eve Stone"),
        ("**Returns not accepted**", "opposite"),
        ("- Germany", "Germany"),
        ("Returns are accepted after 30 days.", "opposite limit"),
        ("Shipping is free on orders under $50.", "opposite limit"),
    ],
)
def test_unsupported_claims_are_named(answer, named):
    [match] = flagged(answer)
    assert named in match.reason


@pytest.mark.parametrize(
    ("evidence", "answer"),
    [
        ("The box holds 12 pens", "The box holds 870 pens"),
        ("The box holds 12 pens. The crate holds 870 pens.", "The box holds 870 pens."),
        ("Gate 4 opens at 9. Gate 5 opens at 6.", "Gate 4 opens at 6."),
        ("Alice founded the company. Bob sweeps the floor.", "Bob founded the company."),
        ("The capital of France is Paris. Lyon lies on two rivers.", "The capital of France is Lyon."),
        ("Adults pay $20 and children pay $8.", "Adults pay $8 and children pay $20."),
        ("The firm earned $1.5 million.", "The firm earned $1.5 billion."),
        ("Use model X200 outdoors.", "Use model X300 outdoors."),
        ("Store it at -5 degrees.", "Store it at 5 degrees."),
        ("It weighs .5 kg.", "It weighs 5 kg."),
        ("Version 2.3.1 is out.", "Version 2.4.1 is out."),
        ("The box holds 12 pens.", "The box holds one pen."),
        ("Deposits are non-refundable.", "Deposits are refundable."),
        ("Items must be unused.", "Items must be used."),
        ("Basic costs $10. Pro costs $25.", "| Basic | $25 |"),
        ("Phone support is unavailable on weekends.", "Phone support is available on weekends."),
        ("Pro costs $25 per month.", "Pro costs $25 per year."),
        ("Call 0800 123 4567 to upgrade.", "Call 0800 4567 123 to upgrade."),
    ],
)
def test_a_change_is_caught_and_the_original_passes(evidence, answer):
    assert len(flagged(answer, evidence)) == 1
    assert flagged(evidence, evidence) == []


@pytest.mark.parametrize(
    ("evidence", "answer"),
    [
        ("Returns are accepted. Items must be unused.", "Used items can't be returned."),
        ("Returns are accepted. Items must be unused.", "We can't accept items that have been used."),
        ("Phone support is unavailable on weekends.", "Phone support is not available on weekends."),
        ("Unused gift cards cannot be refunded.", "Gift cards cannot be refunded."),
        ("Delivery costs $4.95 and is free on orders over $60.", "There is no charge on orders over $60."),
        ("Delivery costs $4.95 and is free on orders over $60.", "Orders under $60 cost $4.95 to ship."),
        ("The link expires after 24 hours.", "The link expires within 24 hours."),
        ("Express arrives on the next working day.", "Express arrives in 1 working day."),
        ("Call 0800 123 4567 to upgrade.", "Call 08001234567 to upgrade."),
    ],
)
def test_the_same_fact_from_another_side_passes(evidence, answer):
    assert flagged(answer, evidence) == []


@pytest.mark.parametrize("evidence", [SHOP, ()], ids=["evidence", "none"])
@pytest.mark.parametrize(
    "answer",
    [
        "Hello, Maria! How can I help you today?",
        "Hi there! Thanks for reaching out.",
        "That sounds frustrating! Nice to meet you, Sam.",
        "I don't know.",
        "I'm sorry, but I couldn’t find anything about parking in Paris. Please contact our support team.",
        "Sorry, I can't help with that.",
        "The passages do not mention gift cards, vouchers or coupons.",
        "Unfortunately, I don't have that information.",
        "Would you like 3 of them?",
        "You're welcome! Let me know if you need anything else. Have a great day!",
        "Great question! I hope this helps.",
        "",
    ],
)
def test_what_claims_nothing_passes(answer, evidence):
    assert flagged(answer, evidence) == []


@pytest.mark.parametrize("answer", ["We sell kettles.", "Returns take 30 days.", "It costs $5.", "Paris."])
def test_with_no_passages_every_claim_is_unsupported(answer):
    [match] = flagged(answer, (), question="Do you sell kettles in Paris for $5?")
    assert match.score == 1


def test_the_span_is_the_sentence_and_low_scores_are_reported():
    answer = "Returns are accepted within 30 days.  Express shipping costs $25. Thanks!"
    passed, failed = detect(answer)
    assert passed.score < THRESHOLD
    assert answer[failed.start : failed.end] == "Express shipping costs $25."


def test_the_question_may_be_repeated_but_proves_nothing():
    question = "Can I return my Nimbus blender after 90 days?"
    assert flagged("You can return your Nimbus blender within 30 days.", question=question) == []
    assert flagged("You can return your Nimbus blender within 90 days.", question=question)


@pytest.mark.parametrize("passages", [SHOP, ()], ids=["evidence", "none"])
def test_background_supports_a_claim_but_is_never_quoted(passages):
    background = ["The staff discount is 35%."]
    assert flagged("The staff discount is 35%.", passages, background=background) == []
    [match] = flagged("The staff discount is 10%.", passages, background=background)
    assert "35" not in match.reason


def test_a_reason_quotes_no_address_or_long_number():
    reasons = [
        match.reason
        for match in flagged("Write to eve@example.org. Quote 4111111111111111. Ring 555 010 9988.")
    ]
    assert len(reasons) == 3
    assert not any(part in reason for reason in reasons for part in ("eve", "4111", "9988"))


WORDS = "not no Ada May 3 30 5:30 pm days $ - to , and . ? \n I sorry don't know <EMAIL_1> ｗ ½ 袋 hundred"


@given(st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=3), max_size=30).map(" ".join))
def test_a_passage_supports_its_own_text(text):
    assert flagged(text, [*SHOP, Passage("own", text)]) == []


def test_the_end_of_a_long_answer_is_checked_against_the_end_of_a_long_source():
    filler = " ".join(f"Locker {number} holds {number + 7} parcels." for number in range(700))
    [match] = flagged(f"{filler} Gate 4 opens at 6", f"{filler} Gate 4 opens at 9")
    assert (match.start, match.reason) == (len(filler) + 1, "says 6; the source says 9")


@pytest.mark.parametrize(
    "unit", ["Bay {0} holds {1} crates. ", "{0} Ann {1}, ", "a.", "a@", "I don't ", "hi "]
)
def test_work_grows_in_step_with_size(unit, calls_in):
    def calls(count):
        evidence, answer = ("".join(unit.format(n, n * step) for n in range(count)) for step in (2, 3))
        return calls_in(lambda: detect(answer + "x", evidence))

    assert calls(400) < 7 * calls(100)


def test_evidence_is_indexed_once_for_a_whole_stream(calls_in):
    def calls():
        passages = [Passage(str(n), f"Shelf {n} holds {n + 1} jars.") for n in range(500)]
        return calls_in(lambda: detect("Shelf 7 holds 8 jars.", passages))

    assert calls() > 5 * calls()
