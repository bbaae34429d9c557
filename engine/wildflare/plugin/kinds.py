"""The four kinds of plugin."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal

from wildflare.plugin.options import PluginOptions
from wildflare.plugin.values import STAGES, Context, Match, Passage, Query, StageName
from wildflare.text.boundaries import Holdback


class Plugin:
    """What the kinds share. One instance serves one rule, on many threads at once.

    Validation calls `__init__`, so that needs no model and no network, and raises `ValueError`
    for options that make no sense. A plugin's one method may be `async`.
    """

    name: ClassVar[str]
    Options: ClassVar[type[PluginOptions]] = PluginOptions
    stages: ClassVar[Sequence[StageName]]
    """The stages in which a policy may use it."""
    remote: bool = False
    """Whether it waits on the network, which gives its rule a time limit. An `llm` on a server sets it."""
    quick: bool = False
    """Whether it never waits and does a few pages in milliseconds, so that it may run on an event loop."""
    holdback: Holdback | None = None
    """How much of a stream it must see at once. None holds the whole reply."""
    inert: ClassVar[Sequence[str]] = ()
    """The options that lead to no file, host, model or variable. A trial policy may change only these."""
    self_contained: ClassVar[bool] = False
    """Whether, given only those, it uses at most the policy's `llm`. A trial policy may then add it."""

    @classmethod
    def is_inert(cls, option: str, value: Any) -> bool:
        """Like `self_contained`, this is not inherited: a subclass may put an option to another use."""
        return option in vars(cls).get("inert", ())

    def __init__(self, options: Any) -> None:
        self.options = options
        if getattr(getattr(options, "llm", None), "base_url", None):
            self.remote = True

    def load(self) -> None:
        """Open models and build indexes. Runs before first use, once in each process, and is not timed."""


class Detector(Plugin, ABC):
    """Finds things in text. The engine applies thresholds and makes every edit."""

    stages: ClassVar[Sequence[StageName]] = STAGES
    labels: Sequence[str] = ()
    """Every label that it can report. `__init__` may set them from the options."""
    threshold: float | Mapping[str, float] = 0.5
    """The score that flags unless the policy says otherwise, or one for each label. `load` may set it."""
    raw: ClassVar[bool] = False
    """Whether it needs the text as written, in place of the folded form."""
    verbatim: ClassVar[bool] = False
    """Whether it judges form, so that JSON keeps its escapes. A built-in one sees masked values restored."""
    reads: ClassVar[Sequence[str]] = ()
    """What a rule reads unless it says otherwise. In a stage where none of these is found, the usual."""
    needs_evidence: ClassVar[bool] = False
    """Whether it judges an answer against evidence. It then reads `text` alone."""
    skips_without_evidence: bool = True
    """Whether such a detector is skipped when there is none. `__init__` may set it from the options."""
    rule_flags: Callable[[str, float], bool]
    """Set by the engine: whether the rule flags a label at a score. Ask before writing a costly reason."""
    stricter_with: Mapping[str, Literal["more", "less"]] = {}
    """For `diff`: which way a list or a number among its options makes it stricter. `__init__` may set it."""

    @abstractmethod
    def detect(self, text: str, context: Context) -> Iterable[Match]:
        """Report what `text` holds. A scoring detector reports low scores too."""


class Retriever(Plugin, ABC):
    """Finds passages that bear on a question."""

    stages: ClassVar[Sequence[StageName]] = ("grounding",)
    threshold: float = 0.0
    """The score that keeps a passage unless the policy says otherwise."""

    @abstractmethod
    def retrieve(self, query: Query) -> Iterable[Passage]:
        """The best passages, best first, scored from 0 to 1."""


class Repairer(Plugin, ABC):
    """Mends an answer that a detector flagged. The result is checked again."""

    stages: ClassVar[Sequence[StageName]] = ("output",)
    attempts: int = 1
    """How often it may try. Each time it is given its last text, with what was found in that."""

    @abstractmethod
    def repair(self, text: str, matches: Sequence[Match], context: Context) -> str | None:
        """The mended text, or None to give up. Each match has a span in `text`."""


class Wrapper(Plugin, ABC):
    """Customises text that has passed its checks."""

    stages: ClassVar[Sequence[StageName]] = ("input", "output")
    own_words: bool = False
    """Whether it adds nothing from a passage or a service. Unless so, its result is checked again."""
    escape: Callable[[str], str] | None = None
    """How it escapes text for markup. Masked values, which are restored later, are escaped the same way."""

    @abstractmethod
    def wrap(self, text: str, context: Context) -> str | Awaitable[str]:
        """The text to pass on."""
