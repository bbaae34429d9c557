"""Remembers the chat messages that detectors have passed, since each request resends the whole history."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable
from hashlib import blake2b

from wildflare.pipeline.piece import Piece
from wildflare.policy.rule import Rule

_MOST = 16_384


class Passes:
    """Scores by a digest of the text, which itself is not kept. Each step is atomic, so threads share it."""

    def __init__(self) -> None:
        self._scores: OrderedDict[Hashable, dict[str, float]] = OrderedDict()

    @staticmethod
    def key(rule: Rule, piece: Piece) -> Hashable | None:
        """None unless it is a message on input. An outside plugin may keep state, so it is always asked."""
        if not (piece.path and rule.built_in and piece.context.stage == "input"):
            return None
        digest = blake2b(piece.text.encode(errors="surrogatepass"), digest_size=16).digest()
        return rule, digest, piece.context.source, piece.context.aside, piece.is_json

    def recall(self, key: Hashable) -> dict[str, float] | None:
        if (scores := self._scores.pop(key, None)) is not None:
            self._scores[key] = scores
        return scores

    def keep(self, key: Hashable, scores: dict[str, float]) -> None:
        self._scores[key] = scores
        if len(self._scores) > _MOST:
            self._scores.popitem(last=False)
