"""A validated rule: a plugin, and what the policy says to do with it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from threading import Lock, Thread
from typing import Any

from wildflare.errors import RuleError, WildflareError
from wildflare.plugin.values import StageName


@dataclass(eq=False, slots=True, kw_only=True)
class Rule:
    id: str
    stage: StageName
    kind: str
    plugin: Any
    built_in: bool
    mode: str
    on_error: str
    timeout: float | None
    message: str | None
    action: str | None = None
    reads: frozenset[str] = frozenset()
    thresholds: Mapping[str, float | None] = field(default_factory=dict)
    fixes: frozenset[str] = frozenset()
    overdue: list[Thread] = field(default_factory=list, repr=False)
    """Calls that ran out of time and may still be running."""
    _loaded_by: int | None = field(default=None, repr=False)
    _loading: Lock = field(default_factory=Lock, repr=False)

    def __post_init__(self) -> None:
        if self.kind == "detect":
            self.plugin.rule_flags = self.flags

    @property
    def enforced(self) -> bool:
        return self.mode == "enforce"

    @property
    def edits(self) -> bool:
        """Whether it masks or redacts, and so sees text before anything is hidden."""
        return self.enforced and self.action in ("mask", "redact")

    @property
    def blocks_on_error(self) -> bool:
        return self.enforced and self.on_error == "block"

    @property
    def loaded(self) -> bool:
        return self._loaded_by == os.getpid()

    def threshold(self, label: str = "default") -> float | None:
        """The score that counts for a label, or None if it is switched off."""
        if label in self.thresholds:
            return self.thresholds[label]
        own = self.plugin.threshold
        return self.thresholds.get("default", own if isinstance(own, float | int) else own.get(label, 0.5))

    def flags(self, label: str, score: float) -> bool:
        return (threshold := self.threshold(label)) is not None and score >= threshold

    def load(self) -> None:
        """Ready the plugin, once in each process: sessions and database handles do not survive a fork."""
        if self._loaded_by != os.getpid():
            with self._loading:
                if self._loaded_by != os.getpid():
                    self._load_plugin()
                    self._loaded_by = os.getpid()

    def _load_plugin(self) -> None:
        try:
            self.plugin.load()
        except WildflareError:
            raise
        except Exception as error:
            raise RuleError(
                f"'{self.plugin.name}' failed to load: {type(error).__name__}: {error}"
            ) from error
