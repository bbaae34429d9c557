"""The `url-warning` wrapper."""

from __future__ import annotations

from collections.abc import Awaitable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field, FilePath

from wildflare.errors import RuleError
from wildflare.plugin import Context, PluginOptions, Wrapper
from wildflare_plugins.wrappers._link_checks import LISTED, Gravity, Trouble
from wildflare_plugins.wrappers._link_checks.options import LookupOptions, ReachOptions

if TYPE_CHECKING:
    from wildflare_plugins._urls.address import Address
    from wildflare_plugins._urls.link import Link

_MOST_NAMED = 50
_Files = Annotated[
    tuple[FilePath, ...],
    BeforeValidator(
        lambda files: files if isinstance(files, list | tuple) else [files],
        json_schema_input_type=FilePath | list[FilePath],
    ),
]


class UrlWarning(Wrapper):
    """Puts one warning above an answer, naming each link that is unsafe or unreachable, and why."""

    name = "url-warning"
    stages = ("output",)
    inert = ("warn_unchecked", "message")

    class Options(PluginOptions):
        blocklist: _Files = ()
        """Text files of hosts, URLs or hosts-file lines. A host covers its subdomains."""
        safe_browsing: LookupOptions | None = None
        """Ask Google Safe Browsing, which is free for non-commercial use, and is sent only hash prefixes."""
        web_risk: LookupOptions | None = None
        """Ask Google Web Risk, which is for commercial use, and is sent each link."""
        reachability: bool | ReachOptions = False
        """Request each public link, and name those that fail. This requests what a model wrote."""
        warn_unchecked: bool = False
        """Whether the warning names a link that could not be checked. If not, that is the rule's error."""
        message: str = Field(default="Warning: take care with these links.", min_length=1)
        """The warning's first line."""

    options: Options

    def __init__(self, options: Options) -> None:
        from wildflare_plugins._urls.sites import Sites

        super().__init__(options)
        self.remote = bool(options.safe_browsing or options.web_risk or options.reachability)
        self.own_words = not options.reachability  # A redirect's target is a stranger's text.
        self._listed = Sites()
        for file in options.blocklist:
            self._listed.add_file(file)
        if not (self._listed or self.remote):
            raise ValueError("name a source: 'blocklist', 'safe_browsing', 'web_risk' or 'reachability'")

    def load(self) -> None:
        from wildflare_plugins._urls.address import public_suffixes
        from wildflare_plugins._urls.links import find_links

        public_suffixes()
        self._find_links = find_links
        if self.remote:
            from wildflare_plugins.wrappers._link_checks.checks import Checks

            options = self.options
            reach = ReachOptions() if options.reachability is True else options.reachability or None
            self._checks = Checks(self._listed, options.safe_browsing, options.web_risk, reach)

    def wrap(self, text: str, context: Context) -> str | Awaitable[str]:
        links = self._find_links(text)
        listed = dict.fromkeys(filter(self._listed.may_hold, {link.address for link in links}), LISTED)
        if self.remote:
            # Names such as main.py stay home, and so does a link that is listed under any reading.
            settled = {link.start for link in links if link.address in listed}
            asked = [link for link in links if link.kind and link.address.host and link.start not in settled]
            if asked:
                return self._warned_after_asking(text, links, listed, asked)
        return self._warned(text, links, listed)

    async def _warned_after_asking(
        self, text: str, links: Sequence[Link], listed: dict[Address, Trouble], asked: Sequence[Link]
    ) -> str:
        found = await self._checks.troubles(asked)
        for trouble in found.values():
            if trouble.gravity is Gravity.UNCHECKED and not self.options.warn_unchecked:
                raise RuleError(f"a link {trouble.reason}")
        return self._warned(text, links, listed | found)

    def _warned(self, text: str, links: Sequence[Link], troubles: Mapping[Address, Trouble]) -> str:
        if not troubles:
            return text
        troubled = [link for link in links if link.address in troubles]
        troubled.sort(key=lambda link: (troubles[link.address].gravity, link.start, -link.kind))
        readings: dict[int, Address] = {}  # A link is named once, under its gravest and surest reading.
        for link in troubled:
            readings.setdefault(link.start, link.address)
        named = list(dict.fromkeys(readings.values()))
        lines = [f"- {address.defanged()}: {troubles[address].reason}" for address in named[:_MOST_NAMED]]
        if len(named) > _MOST_NAMED:
            lines.append(f"- and {len(named) - _MOST_NAMED:,} more")
        notices = dict.fromkeys(trouble.notice for trouble in troubles.values() if trouble.notice)
        return "\n\n".join(["\n".join([self.options.message, *dict.fromkeys(lines)]), *notices, text])
