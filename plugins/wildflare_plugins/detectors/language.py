"""The `language` detector."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from wildflare.plugin import Context, Detector, Match, PluginOptions, by_sentence, sentences
from wildflare_plugins.detectors._patterns.holdback import Span, outside

CODES = (
    "ace af am an ar as az ba bcl be bg bn br bs ca crh cs cy da de dz el en eo es et eu fa fi fo fr fuv fy "
    "ga gcf gcr gd gl gom gu gug guw ha he hi hr ht hu hy id ig is it ja jv ka kab kik kk km kn ko ku ky la "
    "lb lg lij ln lo lt lv mg mk ml mn mr ms mt my ne nl no nso oc om or pa pl ps pt qu ro ru rw sa sdh se "
    "si sk sl sn so sq sr st sv sw ta te tg th tk tl tr tt ug uk ur uz vec vi vo wa xh yo zh zu"
)
# Varieties that a sentence is too short to tell from their language.
_VARIETIES = {"ary": "ar", "arz": "ar", "ext": "es", "grc": "el", "hbo": "he", "ltg": "lv", "nb": "no"}
_VARIETIES |= {"nn": "no", "pcm": "en", "uzs": "uz", "wuu": "zh", "yue": "zh"}
_NO_LANGUAGE = "zxx"
_CODE_BLOCK = r"(?s)```.*?(?:```|\Z)"
# Inline code, placeholders, and words that hold a digit or a sign, as links do.
_NOT_PROSE = r"`[^`]{1,200}`|(?<![!-~])(?=[!-~]*?(?:[\d_@/\\=<{\[]|\w[.(]\w))[!-~]++"
_ASIDE = r"""\([^()]{1,200}\)|["“][^"“”]{1,200}["”]"""
# A name says nothing of the language around it. A sentence's first word is none if a plain word follows.
_NAME = r"(?<![\w'’])(?<![¿¡])(?!^\w++,? \p{Ll})[\p{Lu}&&\p{Latin}][\p{Latin}'’ʻ-]*+"
_FEWEST_BYTES = 12
_LONGEST = 1000


def _known(code: str) -> str:
    language = re.split("[-_]", code.lower())[0]
    language = _VARIETIES.get(language, language)
    if language not in CODES.split():
        raise ValueError(f"unknown language '{code}'; write an ISO 639 code, such as en, de, ja or zh")
    return language


class Language(Detector):
    """Flags sentences that are not in an allowed language. Code, names and very short sentences pass."""

    name = "language"
    labels = ("other_language",)
    reads = ("user", "text")
    inert = ("allow",)
    self_contained = True

    class Options(PluginOptions):
        allow: Annotated[tuple[Annotated[str, AfterValidator(_known)], ...], Field(min_length=1)]
        """The languages that pass, as ISO 639 codes."""

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.stricter_with = {"allow": "less"}
        self.holdback = outside(by_sentence, _code_blocks)

    def load(self) -> None:
        import regex

        self._identifier = _identifier()
        self._name = regex.compile(_NAME, regex.V1)

    def detect(self, text: str, context: Context) -> Iterator[Match]:
        if context.aside:
            return
        prose = re.sub(_CODE_BLOCK, lambda block: "\n" * len(block[0]), text)
        for first, last in sentences(prose):
            for start in range(first, last, _LONGEST):
                end = min(start + _LONGEST, last)
                if len((words := self._plain_words(prose[start:end])).encode()) >= _FEWEST_BYTES:
                    language, score = self._likeliest_other(words)
                    yield Match("other_language", score, start, end, f"it seems to be in '{language}'")

    def _plain_words(self, sentence: str) -> str:
        sentence = re.sub(_NOT_PROSE, "", sentence.lower() if sentence.isupper() else sentence)
        if len((around := re.sub(_ASIDE, "", sentence)).split()) > 2:
            sentence = around
        words = self._name.sub("", sentence.lstrip("-*#> ")).split()
        return " ".join(word for word in words if any(map(str.isalpha, word)))

    def _likeliest_other(self, words: str) -> tuple[str, float]:
        """A language that is not allowed, and by how much it is likelier than all that are."""
        shares: defaultdict[str, float] = defaultdict(float)
        for code, share in self._identifier.rank(words)[:12]:
            shares[_VARIETIES.get(code, code)] += share
        allowed = sum(shares.pop(code, 0) for code in (*self.options.allow, _NO_LANGUAGE))
        language, share = max(shares.items(), key=lambda pair: pair[1], default=("", 0))
        return language, min(max(share - allowed, 0.0), 1.0)


def _code_blocks(text: str) -> Iterator[Span]:
    return (block.span() for block in re.finditer(_CODE_BLOCK, text))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
