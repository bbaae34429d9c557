"""The `pii` detector."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from wildflare.plugin import Context, Detector, Device, Match, ModelName, PluginOptions, by_sentence, by_word
from wildflare_plugins.detectors._patterns.finder import Finder
from wildflare_plugins.detectors._patterns.holdback import outside
from wildflare_plugins.detectors._patterns.own_values import OwnKind, OwnValues
from wildflare_plugins.detectors._patterns.pattern import between_matches

Entity = Literal["email", "phone", "card", "iban", "ip", "ssn", "person", "location"]

NER_MODEL = "dslim/bert-base-NER"
_NAMED = ("person", "location")


class Pii(Detector):
    """Finds personal data: addresses, telephone and account numbers, names, and kinds of your own."""

    name = "pii"
    inert = ("entities", "patterns", "allow", "regions")
    self_contained = True

    class Options(PluginOptions):
        entities: tuple[Entity, ...] = ("email", "phone", "card", "iban", "ip", "ssn")
        """The kinds of data to find. Each is a label. `person` and `location` need a model."""
        patterns: dict[str, OwnKind] = Field(default_factory=dict)
        """Kinds of your own, by label."""
        allow: tuple[Annotated[str, Field(pattern=r"\w")], ...] = ()
        """Values that pass, however they are written; also `@domain` and networks such as `10.0.0.0/8`."""
        regions: tuple[str, ...] = ("US", "GB")
        """The countries whose telephone numbers count even with no country code or telling word."""
        model: ModelName | None = None
        """The token classifier for `person` and `location`. By default, `dslim/bert-base-NER`."""
        device: Device = "auto"
        """Where the model runs."""

        @model_validator(mode="before")
        @classmethod
        def _name_the_model(cls, given: dict[str, Any]) -> dict[str, Any]:
            """So that `wildflare pull` fetches it, and only when it is needed."""
            is_needed = any(entity in _NAMED for entity in given.get("entities", ()))
            if given.get("model") and not is_needed:
                raise ValueError("only 'person' and 'location' use the model; add one to 'entities'")
            return given | {"model": given.get("model") or NER_MODEL} if is_needed else given

    options: Options

    @classmethod
    def is_inert(cls, option: str, value: Any) -> bool:
        needs_model = option == "entities" and any(entity in str(value) for entity in _NAMED)
        return not needs_model and super().is_inert(option, value)

    def __init__(self, options: Options) -> None:
        from wildflare_plugins.detectors._patterns.allow_list import AllowList

        super().__init__(options)
        self.quick = not options.model
        self.stricter_with = {"allow": "less", "regions": "more"}
        if not (options.entities or options.patterns):
            raise ValueError("there is nothing to find; list some 'entities', or 'patterns' of your own")
        self.labels = tuple(dict.fromkeys([*options.entities, *options.patterns]))
        self._allowed = AllowList(options.allow) if options.allow else None
        own = [OwnValues(label, kind) for label, kind in options.patterns.items()]
        self._finders = [*own, *self._built_in_finders()]
        cuts = between_matches([finder.pattern for finder in own], by_sentence if options.model else by_word)
        self.holdback = cuts and outside(cuts, *(finder.held for finder in self._finders))
        self._names: list[Finder] = []

    def load(self) -> None:
        if model := self.options.model:
            from wildflare_plugins.detectors._names import Names

            wanted = [entity for entity in _NAMED if entity in self.options.entities]
            self._names = [Names(model, self.options.device, wanted)]

    def detect(self, text: str, context: Context) -> Iterator[Match]:
        taken = bytearray(len(text))
        for finder in self._finders + self._names:
            for match in finder.find(text):
                start, end = match.start or 0, match.end or 0
                # The digits within an account number are no telephone number.
                if taken.find(0, start, end) < 0:
                    continue
                taken[start:end] = b"\1" * (end - start)
                if not (self._allowed and self._allowed.holds(match.label, text[start:end])):
                    yield match

    def _built_in_finders(self) -> Iterator[Finder]:
        """The surest come first. They are imported here, so that other policies do not pay for them."""
        from wildflare_plugins.detectors._patterns import cards, emails, ibans, ip_addresses, phones, ssns

        finders: dict[str, type[Finder]] = {
            "email": emails.Emails,
            "iban": ibans.Ibans,
            "card": cards.Cards,
            "ip": ip_addresses.IpAddresses,
            "ssn": ssns.Ssns,
        }
        yield from (finder() for entity, finder in finders.items() if entity in self.options.entities)
        if "phone" in self.options.entities:
            yield phones.Phones([region.upper() for region in self.options.regions])
