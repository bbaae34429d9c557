"""What the two kinds of hallucination model have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, Protocol

from pydantic import Field

from wildflare_plugins._claims.doubts import Doubt
from wildflare_plugins._shipped import StoredSettings


class Thresholds(StoredSettings):
    """What each stores in its `thresholds.json`."""

    thresholds: dict[Literal["contradicted", "unsupported"], Annotated[float, Field(ge=0, le=1)]] = Field(
        default_factory=dict
    )


class Opinion(NamedTuple):
    odds: float
    """The log-odds that the premise does not bear the claim out."""
    contradicted: bool
    """Whether it more likely denies the claim than leaves it open."""
    word: str = ""
    """The word of the claim that fits worst, if the model can tell."""


class Judge(Protocol):
    """Holds one claim against an excerpt of its evidence."""

    excerpt_characters: int
    reads_meaning: bool
    """Whether it may overrule the exact checks on a figure or name that the evidence lacks."""

    @property
    def settings(self) -> Thresholds: ...

    def judge(self, premise: str, claim: str, question: str, doubts: Sequence[Doubt]) -> Opinion: ...
