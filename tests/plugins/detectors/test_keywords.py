import pytest
from hypothesis import given
from hypothesis import strategies as st

from wildflare_plugins.detectors.keywords import Keywords


@pytest.mark.parametrize(
    ("word", "text", "found"),
    [
        ("quokka", "A Quokka, a QUOKKA's _quokka_", ["Quokka", "QUOKKA", "quokka"]),
        ("quokka", "quokkas megaquokka quokka2", []),
        ("ｑｕｏｋ\u00adｋａ", "a quokka", ["quokka"]),
        ("new york", "in  New \r\n\t York  now", ["New \r\n\t York"]),
        ("new york", "newyork, new yorker, renew york", []),
        ("straße", "Große Maße:  STRASSE und Straße", ["STRASSE", "Straße"]),
        ("istanbul", "İyi İSTANBUL", ["İSTANBUL"]),
        ("λόγος", "Ο ΛΌΓΟΣ", ["ΛΌΓΟΣ"]),
        ("кот", "котлета и Кот", ["Кот"]),
        ("cafe", "café", []),
        ("कम", "कमी है", []),
        ("मल", "कोमल", []),
        ("कमी", "पानी की कमी।", ["कमी"]),
        ("赌博", "禁止赌博活动", ["赌博"]),
        ("Acme", "我们和Acme合作", ["Acme"]),
        ("แมว", "ฉันรักแมวมาก", ["แมว"]),
        ("กา", "ก้าว", []),
        ("도박", "도박은 금지", ["도박"]),
        ("도박", "포도박스", []),
        ("c++", "I like C++, not abc++ or C.", ["C++"]),
        ("don't", "I don’t", ["don’t"]),
        ("🔥", "so🔥hot", ["🔥"]),
    ],
)
def test_finds_whole_words(probe, word, text, found):
    assert probe(Keywords, words=[word]).found(text) == found


def test_a_longer_word_that_fails_does_not_hide_a_shorter(probe):
    assert probe(Keywords, words=["new", "new york"]).found("new yorker") == ["new"]


def test_case_can_matter(probe):
    assert probe(Keywords, words=["US"], case_sensitive=True).found("tell us of the US") == ["US"]


def test_finds_each_word_of_a_long_text_once(probe):
    keywords = probe(Keywords, words=["quokka", *(f"word{n}" for n in range(10_000))])
    assert keywords.found("quokka " * 20_000 + "word9999") == ["quokka"] * 20_000 + ["word9999"]


def test_reads_a_file(probe, write):
    file = write("words.txt", "# rivals\r\nAcme  Corp \r\n\r\n#metoo\r\nc# # a language\r\n")
    keywords = probe(Keywords, words=["quokka"], file=file)
    assert keywords.found("rivals: acme corp, #MeToo, C#, quokka") == ["acme corp", "#MeToo", "C#", "quokka"]


@pytest.mark.parametrize(("words", "error"), [([], "nothing to find"), (["a", " \u200b"], "cannot be blank")])
def test_refuses_a_list_that_would_find_nothing(probe, words, error):
    with pytest.raises(ValueError, match=error):
        probe(Keywords, words=words)


def test_a_reason_keeps_the_word_to_itself(probe):
    [match] = probe(Keywords, words=["Falcon"]).matches("Project Falcon")
    assert "falcon" not in match.reason.lower()


def test_a_stream_waits_only_while_a_phrase_may_be_under_way(probe):
    pieces = probe(Keywords, words=["new york"]).pieces("we renew a new  car today")
    assert pieces == ["we ", "renew ", "a ", "new  car ", "today"]


@pytest.mark.parametrize(
    "text", ["https://example.org/a/very/long/path?x=1", "今天天气很好我们去公园散步吧" * 3]
)
def test_a_long_word_is_held_only_as_far_as_a_keyword_could_reach(guard_for, text):
    guard = guard_for("output: [{id: word, detect: keywords, with: {words: [cat, quokka]}}]")
    pieces = list(guard.stream(iter(text)))
    assert pieces == [*text[:-7], text[-7:]]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("bobbobbobbobcatalogueofthings", "bobbobbobbobcatalogueofthings"),
        ("aaaaaaaaaaaa/cat/bbbbbbbbbbbb", "aaaaaaaaaaaa/[REDACTED]/bbbbbbbbbbbb"),
        ("あああああ㍿員ですですですです", "あああああ[REDACTED]ですですですです"),
        ("aaaaaaaaaaaa/cafe\u0301/bbbbbbbbbbbb", "aaaaaaaaaaaa/[REDACTED]/bbbbbbbbbbbb"),
    ],
)
def test_a_cut_within_a_word_neither_makes_nor_hides_a_match(guard_for, text, shown):
    guard = guard_for(
        "output: [{id: w, detect: keywords, with: {words: [cat, café, 会社員]}, action: redact}]"
    )
    assert "".join(guard.stream(iter(text))) == shown


PARTS = st.sampled_from(["a", "B", "ß", "ss", "İ", "\u0301", "は", "、", "!", "도", " ", " ", "  ", "\n"])


@given(
    st.lists(st.lists(PARTS, min_size=1, max_size=5).map("".join).filter(str.strip), min_size=1, max_size=3),
    st.data(),
)
def test_cuts_are_safe(probe, words, data):
    text = "".join(data.draw(st.lists(PARTS | st.sampled_from(words), max_size=12)))
    probe(Keywords, words=words).assert_keeps_its_promise(text, within_words=True)
