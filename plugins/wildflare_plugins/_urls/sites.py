"""A user's list of hosts and pages."""

from __future__ import annotations

import re
from itertools import repeat
from pathlib import Path

from wildflare.records import read_text
from wildflare_plugins._list_file import entries_in
from wildflare_plugins._urls.address import Address, parse

_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}+\.)++(?:xn--[a-z0-9-]++|[a-z]{2,63}+)")
_PLAIN_LINE = re.compile(rf"(?m)^(?:(?:0\.0\.0\.0|127\.0\.0\.1)[ \t]++)?(?!localhost\.)({_NAME.pattern})$")
_IP = r"\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*"
_RANGE = re.compile(rf"(?:{_IP})/\d+")
_HOSTS_FILE_IP = re.compile(rf"(?:{_IP})(?:%\w+)?")
# A hosts file also names the machine itself.
_OWN_NAMES = re.compile(r"[^.]+|localhost\.localdomain|0\.0\.0\.0")
_WHOLE_ENDING = re.compile(r"\*\.[a-z]{2,63}|localhost")
_DECORATION = re.compile(r"^\|\|(?=.*\^$)|\^$|^\*:(?=//)|(?:^|(?<=//))\*?\.")
_STEP_END = re.compile(r"[/?&]|\Z")


class Sites:
    """A host covers its subdomains, and a page covers what lies under it. Scheme and port do not count."""

    def __init__(self) -> None:
        # The garbage collector visits each string in a set, and skips a dictionary's keys.
        self._hosts: dict[str, None] = {}
        self._pages: dict[str, None] = {}
        self._longest_page = 0

    def __bool__(self) -> bool:
        return bool(self._hosts or self._pages)

    def add(self, entry: str) -> None:
        if _NAME.fullmatch(entry) or _WHOLE_ENDING.fullmatch(entry):
            self._hosts[entry.removeprefix("*.")] = None
            return
        address = _address_of(entry)
        if address.path == "/" and not address.query:
            self._hosts[address.host] = None
            return
        for page in map(_page, {address, address.plain()}):
            self._pages[address.host + page] = None
            self._longest_page = max(self._longest_page, len(page))

    def add_file(self, path: Path) -> None:
        """Read a file of hosts, URLs and hosts-file lines."""
        # Most lines are plain, and are taken in one pass. They leave their line breaks behind.
        parts = _PLAIN_LINE.split(read_text(path))
        self._hosts.update(zip(parts[1::2], repeat(None)))
        is_empty = len(parts) == 1
        for number, line in entries_in("".join(parts[::2])):
            try:
                for entry in _entries_on(line):
                    self.add(entry)
                    is_empty = False
            except ValueError as error:
                raise ValueError(f"{path}:{number}: {error}") from None
        if is_empty:
            raise ValueError(f"{path} lists no hosts; add some, or set the rule's mode to disabled")

    def may_hold(self, address: Address) -> bool:
        """Whether it is listed, however a server reads its escapes: the test for a list of bad sites."""
        return self._holds(address) or bool(self._pages and self._holds(address.plain()))

    def surely_holds(self, address: Address) -> bool:
        """The test for a list of good sites."""
        return self._holds(address) and (not self._pages or self._holds(address.plain()))

    def _holds(self, address: Address) -> bool:
        hosts = list(address.with_parents())
        if not self._hosts.keys().isdisjoint(hosts):
            return True
        if not self._pages:
            return False
        page = _page(address)[: self._longest_page + 1]
        starts = [page[: end.start()] for end in _STEP_END.finditer(page)]
        return any(host + start in self._pages for host in hosts for start in starts)


def _page(address: Address) -> str:
    return address.path.removesuffix("/") + address.query


def _entries_on(line: str) -> list[str]:
    if line.startswith(("#", "!")):
        return []
    first, *names = line.partition(" #")[0].split()
    if not names:
        return [first]
    if _HOSTS_FILE_IP.fullmatch(first):
        return [name for name in names if not _OWN_NAMES.fullmatch(name)]
    raise ValueError(
        f"{line[:80]!r} is not one host or URL; give each its own line, and start a comment with #"
    )


def _address_of(entry: str) -> Address:
    if _RANGE.fullmatch(entry):
        raise ValueError(f"{entry!r} is a range of addresses; list each address")
    # Lists of bad sites are often defanged, or written for an ad blocker.
    url = _DECORATION.sub("", entry.replace("[.]", ".").replace("[:]", ":")).removesuffix("/*")
    address = parse(f"[{url}]" if ":" in url and re.fullmatch(_IP, url.lower()) else url)
    is_host = address and (_NAME.fullmatch(address.host) or address.host == "localhost" or address.ip)
    if not (address and is_host) or re.match(r"[^/]*\.\.|\d+(?:\.\d+){0,2}\Z", url):
        raise ValueError(
            f"{entry[:80]!r} is not a host or a URL; write it like example.com or example.com/page"
        )
    return address
