"""The parts of a sentence that claim nothing. They are blanked out, which keeps every offset."""

from __future__ import annotations

import re

from wildflare_plugins._claims.statements import read_claim

_MARKUP = re.compile(
    r"""
    <[A-Z][A-Z_]{1,40}\d{0,6}> | \[[A-Z][A-Z_ ]{2,40}\d{0,6}\]      # placeholders
    | \[\^?\d{1,3}(?:[,\s–-]{1,2}\d{1,3}){0,9}\]                    # citations
    | ^(?:```|~~~)[\w+#-]{0,20}$                                    # the fence of a code block
    | ^[\W_]{0,8}\d{1,3}[.)](?!\d)                                  # the number of a list's item
    | (?i:\b(?:passage|source|document|step|option|method)s?\ ?\#?\d{1,2}\b
        (?:(?:,\ |,?\ and\ |\ &\ )\d\b){0,5})
    """,
    re.VERBOSE,
)
_QUESTION = re.compile(r"[?؟][\W_]{0,8}$")
_SOURCE = r"(?:passages?|context|documents?|sources?|information|text|articles?|data|evidence|faq)"
_NOT = r"(?:\ not|n['’]t)"
# Not knowing, or refusing. It runs on to a turn such as "but", after which a claim may follow.
_DISCLAIMER = re.compile(
    rf"""
    \b(?: i(?:\ (?:really\ )?(?:do|did|could|would|will){_NOT}|\ can(?:not|['’]t)|\ won['’]t|\ have\ no
            |(?:\ am|['’]m|\ was)\ (?:not|unable|unsure))
        | we\ (?:(?:do|could){_NOT}|can(?:not|['’]t))
            \ (?:know|find|say|answer|help|have\ (?:\w+\ )?(?:information|details))
        | (?:unable|not\ possible|impossible)\ to\ (?:answer|say|tell|determine|provide|find|help)
        | {_SOURCE}(?:\ \w+){{0,2}}\ (?:do|does|did){_NOT}
        | (?:no|not\ enough)\ (?:\w+\ )?(?:information|mention|idea)
        | (?:it\ is|it['’]s)\ (?:unclear|not\ clear|(?:hard|difficult)\ to\ (?:say|tell|know))
        | i\ (?:could|may|might)\ be\ (?:wrong|mistaken) | (?:it|that)\ depends(?=[\W_]*$|,)
    )\b (?:(?!\b(?:but|however|although|though|because|since)\b|\ so\b|,\ (?:and|as|it|the|we|you)\b)[^;:—])*
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Courtesy runs on to the next pause. One that holds a figure or an address is a claim after all.
_COURTESY = re.compile(
    rf"""
    (?:^|(?<=[,;:!—])|(?<=\ but)|(?<=\ so)|(?<=\ and))[\W_]{{0,8}}
    (?: (?:hello|hi|hey|dear|greetings|good\ (?:morning|afternoon|evening|day|luck)|thanks|thank\ you
            |welcome|goodbye|bye)
        | (?:(?:i|we)(?:\ am|\ are|['’]m|['’]re|['’]d\ be|\ would\ be)\ )?(?:so\ |very\ |always\ )?
            (?:sorry|glad|happy\ to|here\ to|pleased\ to)
        | (?:i|we)\ (?:hope|apologi[sz]e|understand|appreciate)|hope|(?:my\ )?apologies|my\ pleasure
        | i(?:\ am|['’]m)\ (?:an?|just|only|your|doing|fine|well)|i\ can\ (?:only\ )?(?:help|assist|answer)
        | (?:that['’]s\ |that\ is\ |what\ )?(?:an?\ )?(?:great|good|excellent)\ question
        | (?:the\ )?(?:good|great|bad)\ news(?=[!,:.])|happy\ \w+ing(?=!)
        | you(?:['’]re|\ are)\ (?:very\ |most\ )?welcome|no\ (?:problem|worries)|of\ course|sure\ thing
        | have\ an?\ (?:good|great|nice|lovely|wonderful)|take\ care|(?:best|kind)\ (?:regards|wishes)
        | (?:nice|good|great)\ to\ (?:meet|hear|see)|see\ you|enjoy|i(?:['’]m|\ am)\ afraid
        | that\ (?:sounds|must\ be)|as\ an\ (?:ai|assistant)
        | (?:please\ |just\ )?(?:let\ (?:me|us)|feel\ free|do{_NOT}\ hesitate)
        | (?:please|(?:i|we)\ (?:suggest|recommend)(?:\ you)?|you\ (?:may|might)\ want\ to)
            \ (?:contact|ask|try|rephras|reach|consult)\w*
        | if\ you\ (?:have|need)\ (?:any|more|further|other)\w*|for\ (?:more|further)\ (?:info|detail|help)\w*
    )\b (?P<rest>(?:(?!\ but\b)[^,;:!—])*)
    (?:,\ (?-i:[A-Z])\w{{1,20}}(?=[!.,]))?  # the name of the person addressed
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CHECKABLE = re.compile(r"[\d@]|\bhttps?$|www\.")
_LEAD_IN = re.compile(
    rf"""
    \b(?:based\ on|according\ to)\ (?:\w+\ ){{0,3}}{_SOURCE}\b
    | \b(?:here(?:\ is|\ are|['’]s)|there\ are\ (?:a\ few|a\ couple|some|several))
        \ (?:(?!\d[ -](?:hour|day|week|month|year))[^.:$€£%]){{0,120}}:(?=[\W_]*$)
    | ^(?=[^\d]{{0,200}}:[\W_]*$)[^:]*\b(?:follow(?:s|ing)?|these|below|steps)\b[^:]*:
    """,
    re.VERBOSE | re.IGNORECASE,
)
# One word in bold may be the answer itself.
_HEADING = re.compile(r"#{1,6} [^.!]{1,60}|\*\*(?=.{1,60} )[^*.!]{1,60}\*\*:?")
_ASSERTS = re.compile(r"\b(?:is|are|was|were|has|have|can|will|we|no|not|never)\b|: \w", re.IGNORECASE)
_COLUMN = re.compile(
    r"\b(?:amount|category|condition|cost|country|day|description|destination|detail|duration|feature|fee"
    r"|hour|item|method|name|note|option|plan|price|product|region|requirement|service|speed|status|step"
    r"|time|timeframe|type|value)s?\W*$",
    re.IGNORECASE,
)
_LONGEST_HEADER = 200
_YES_OR_NO = re.compile(r"[\s*_]*(?:(?P<no>no)|yes)[\s*_]*(?:[,.!;—]|$)", re.IGNORECASE)
_TITLE = re.compile(r"\w [A-Z][a-z]")  # "The Who" is made of words that say nothing elsewhere.
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\(([^()\s]{1,500})\)")
_DECORATION = re.compile(r"\*{1,3}(?=\S)(?<!\d\*)|(?<=\S)\*{1,3}(?!\d)|`|^\s*(?:#{1,6}|[-+*•>]) ")
# What blanking leaves behind.
_LOOSE_MARKS = re.compile(r" ?\([ ,;]{0,8}\)| (?=[,.;:!](?: |$))|(?<=[,;]) ?,|[,;] ?(?=[.!]$)")
_LOOSE_START = re.compile(r"^[ ,;:!—]+(?:(?:but|and|so|however)\b,? ?)?")
_BARE_ITEM = re.compile(r"(?:[-+*•]|\d{1,3}[.)]) [^*:]+")


def claim_in(sentence: str) -> str | None:
    """What a folded sentence claims, without chatter or markup, or None if it claims nothing."""
    if is_question(sentence) or (is_heading(sentence) and not _CHECKABLE.search(without_markup(sentence))):
        return None
    claimed = without_chatter(without_markup(sentence))
    says_something = any(statement.terms for statement in read_claim(claimed)) or _TITLE.search(claimed)
    if not says_something and yes_or_no(claimed) is None:
        return None
    text = " ".join(_DECORATION.sub("", _LINK.sub(r"\1 (\2)", claimed)).split())
    text = _LOOSE_START.sub("", _LOOSE_MARKS.sub("", text)).rstrip(" ,;")
    return capitalised(text)


def yes_or_no(sentence: str) -> bool | None:
    """Whether a sentence opens by saying yes or no, which only its question gives a meaning."""
    return not reply["no"] if (reply := _YES_OR_NO.match(sentence)) else None


def without_yes_or_no(sentence: str) -> str:
    """What follows an opening yes or no, with a capital."""
    if not (reply := _YES_OR_NO.match(sentence)):
        return sentence
    rest = sentence[reply.end() :].lstrip("*_ " if reply[0].count("*") == 2 else " ")
    return capitalised(rest)


def capitalised(text: str) -> str:
    """With a capital, unless its first word has a spelling of its own, as "iPhone" has."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def without_markup(sentence: str) -> str:
    """Blank out placeholders, citations and the numbers of list items."""
    return _MARKUP.sub(_blank, sentence)


def without_chatter(sentence: str) -> str:
    """Blank out courtesy, refusals and admissions of not knowing."""
    sentence = _COURTESY.sub(lambda m: m[0] if _CHECKABLE.search(m["rest"]) else _blank(m), sentence)
    return _LEAD_IN.sub(_blank, _DISCLAIMER.sub(_blank, sentence))


def is_heading(sentence: str) -> bool:
    """Whether it only labels what follows: a short heading, or the header of a table."""
    if sentence.startswith("|") and len(sentence) <= _LONGEST_HEADER:
        # The rule under a header has not arrived yet in a stream, so a header is told by its words.
        cells = [cell for cell in sentence.split("|") if cell.strip()]
        columns = sum(bool(_COLUMN.search(cell)) for cell in cells)
        return 2 * columns >= len(cells) and not any(map(str.isdigit, sentence))
    return bool(_HEADING.fullmatch(sentence)) and not _ASSERTS.search(sentence)


def is_bare_item(sentence: str) -> bool:
    """Whether it is an item of a list, and no label for what follows."""
    return bool(_BARE_ITEM.fullmatch(sentence))


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence[-9:]))


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])
