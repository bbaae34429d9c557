"""Texts that hold made-up personal data."""

from __future__ import annotations

import random
import re

from race import corpus
from wildflare_plugins.detectors._patterns.checksums import passes_luhn

_chance = random.Random(0)


def texts_with_six_values(count: int) -> list[str]:
    """About 1 KB each."""
    return [
        "".join(f"{_chance.choice(corpus.PARAGRAPHS)[:140]} is {value}. " for value in _six_values())
        for _ in range(count)
    ]


def _six_values() -> list[str]:
    body, account = f"4{_digits(14)}", _digits(18)
    card = next(body + last for last in "0123456789" if passes_luhn(body + last))
    return [
        f"user{_digits(6)}@example.com",
        _chance.choice([f"(212) 7{_digits(2)}-{_digits(4)}", f"+44 20 7946 {_digits(4)}"]),
        " ".join(re.findall("....", card)),
        f"DE{98 - int(account + '131400') % 97:02}{account}",
        f"198.51.{_digits(2)}.{_digits(2)}",
        f"2{_digits(2)}-{_digits(2)}-{_digits(4)}",
    ]


def _digits(count: int) -> str:
    return "".join(_chance.choices("123456789", k=count))
