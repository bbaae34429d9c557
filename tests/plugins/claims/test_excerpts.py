from wildflare_plugins._claims.excerpts import excerpt, premise, terms_in
from wildflare_plugins._claims.index import EvidenceIndex

CHARACTERS = 1200
FILLER = " ".join(f"Locker {number} holds parcels." for number in range(400))


def chosen(source, claim, question=""):
    facts = excerpt(EvidenceIndex((("", source),), ()), terms_in(claim), terms_in(question), CHARACTERS)
    return " ".join(premise(facts).splitlines())


def test_a_short_source_is_read_whole_and_in_order():
    source = "The shop is old. It sells kettles. Nobody minds."
    assert chosen(source, "Kettles are sold.") == source


def test_each_part_of_a_claim_brings_its_sentence_however_far_apart():
    text = chosen(
        f"Ada founded the shop. {FILLER} Tom runs the warehouse.", "Ada founded it and Tom runs it."
    )
    assert text.startswith("Ada founded the shop.")
    assert text.endswith("Tom runs the warehouse.")
    assert len(text) <= CHARACTERS


def test_a_pronoun_brings_the_sentence_before():
    assert "Ada came next. She won the cup." in chosen(
        f"{FILLER} Ada came next. She won the cup.", "Eve won the cup."
    )


def test_the_question_finds_the_evidence_for_a_bare_yes():
    assert "Dogs are welcome." in chosen(f"{FILLER} Dogs are welcome.", "Yes.", "Are dogs welcome?")


def test_a_row_brings_its_header_and_comes_once():
    rows = "\n".join(f"| Plan{number} | ${number} | {number} GB |" for number in range(300))
    text = chosen(f"| Plan | Price | Storage |\n|---|---|---|\n{rows}", "Plan250 costs $250.")
    assert text.startswith("| Plan | Price | Storage |")
    assert text.count("| Plan250 |") == 1
