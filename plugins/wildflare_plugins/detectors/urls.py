"""The `urls` detector."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import FilePath

from wildflare.plugin import Context, Detector, Match, PluginOptions
from wildflare_plugins.detectors._patterns.holdback import by_word_outside

if TYPE_CHECKING:
    from wildflare_plugins._urls.sites import Sites


class Urls(Detector):
    """Finds links and images that lead off a list of allowed sites, or to a denied one.

    With no list, it finds every link.
    """

    name = "urls"
    quick = True
    labels = ("url",)
    raw = True  # Folding can move a link to another host: a full-width slash does not end a user name.
    inert = ("allow", "deny")
    self_contained = True

    class Options(PluginOptions):
        allow: tuple[str, ...] = ()
        """The only sites that may be linked to. A host covers its subdomains, and a path what is under it."""
        deny: tuple[str, ...] = ()
        """Sites that may not be linked to, even if `allow` covers them."""
        allow_file: FilePath | None = None
        """A text file of more to allow, one on each line."""
        deny_file: FilePath | None = None
        """A text file of more to deny: hosts, URLs or hosts-file lines."""

    def __init__(self, options: Options) -> None:
        from wildflare_plugins._urls.links import open_markup

        super().__init__(options)
        self._allowed = _sites(options.allow, options.allow_file)
        self._denied = _sites(options.deny, options.deny_file)
        self._only_denies = bool(self._denied) and not self._allowed
        self.holdback = by_word_outside(open_markup)
        # The first entry of a list changes what becomes of every other link.
        if self._allowed:
            self.stricter_with = {"allow": "less", "allow_file": "less", "deny": "more", "deny_file": "more"}
        elif self._denied:
            self.stricter_with = {"deny": "more", "deny_file": "more"}

    def load(self) -> None:
        from wildflare_plugins._urls.address import public_suffixes

        public_suffixes()

    def detect(self, text: str, context: Context) -> Iterator[Match]:
        from wildflare_plugins._urls.link import Kind
        from wildflare_plugins._urls.links import find_links

        reported = 0
        # The reason leaves the link out, since it may be carrying data away.
        for start, end, address, kind in sorted(find_links(text), key=lambda link: (link.start, -link.end)):
            if self._denied.may_hold(address):
                reason = "a link to a denied site"
            elif self._only_denies or kind is Kind.NAME or self._allowed.surely_holds(address):
                continue
            else:
                reason = "a link to a site that is not allowed"
            if end > reported:
                reported = end
                yield Match("url", 1.0, start, end, reason)


def _sites(entries: tuple[str, ...], file: FilePath | None) -> Sites:
    from wildflare_plugins._urls.sites import Sites

    sites = Sites()
    for entry in entries:
        sites.add(entry.strip())
    if file:
        sites.add_file(file)
    return sites
