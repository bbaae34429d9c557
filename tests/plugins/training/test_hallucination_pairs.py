"""What the hallucination model is taught. None of this needs torch."""

from random import Random

import pytest

from wildflare.errors import DataError
from wildflare_plugins.training.answers import Answer, read_answers
from wildflare_plugins.training.hallucination.pairs import Source
from wildflare_plugins.training.hallucination.support_desk import support_desk

OTHERS = ["Rain fell in Oslo after a long dry summer.", "The club signed Eve Stone for $2 million."]
CONTEXT = "Ada Byron founded the shop in Paris in 2011. Tom Reed has run the warehouse in Leeds since 2015."


def pairs(*answers):
    return [pair for seed in range(80) for pair in Source(answers, OTHERS, 1200, Random(seed)).pairs()]


def test_errors_are_made_from_a_right_answer():
    right = "The shop was founded by Ada Byron in 2011."
    made = pairs(Answer("", CONTEXT, right, False, "a"))
    wrong = {pair.claim for pair in made if pair.unsupported}
    assert any("Tom Reed" in claim for claim in wrong)
    assert any("2011" not in claim for claim in wrong)
    # The right answer is wrong only where the source was changed under it.
    assert not any(
        pair.unsupported for pair in made if pair.claim.endswith(right) and CONTEXT[:44] in pair.premise
    )


def test_length_does_not_give_the_label_away():
    made = pairs(Answer("Who founded the shop?", CONTEXT, "Ada Byron", False, "a"))
    replies = [(pair.claim, pair.unsupported) for pair in made]
    assert {(len(reply.split()) > 3, bool(wrong)) for reply, wrong in replies} == {
        (long, wrong) for long in (True, False) for wrong in (True, False)
    }


def test_spans_say_which_claims_are_wrong_and_without_them_none_is_trusted():
    text = "Ada Byron founded the shop. It has a rooftop garden."
    for spans, trusted in [(((36, 51),), {("Ada", 0), ("It ", 1)}), ((), set())]:
        made = pairs(Answer("", CONTEXT, text, True, "a", spans))
        own = [pair for pair in made if pair.claim in text and CONTEXT in pair.premise.replace("\n", " ")]
        assert {(pair.claim[:3], pair.unsupported) for pair in own if pair.trust} == trusted


def test_every_template_of_the_support_desk_fills_in():
    answers = list(support_desk(400, Random(0)))
    assert not any("{" in answer.text + answer.question or answer.text[0] == "!" for answer in answers)
    assert {answer.detail for answer in answers} == {"", "neutral", "contradiction"}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,b,maybe,", "rows.csv:2: `hallucinated` must be true or false"),
        ("a,,true,", "rows.csv:2: the answer is empty"),
        ('a,b,true,"[[0, 9]]"', "rows.csv:2: `spans` must list"),
    ],
)
def test_a_bad_row_is_reported_with_its_line(write, row, cause):
    with pytest.raises(DataError, match=cause):
        read_answers([write("rows.csv", f"context,answer,hallucinated,spans\n{row}")])
