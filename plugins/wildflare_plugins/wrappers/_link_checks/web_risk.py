"""Google Web Risk, the service for commercial use. It is sent each link, one to a request."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Sequence
from datetime import datetime
from time import time

from wildflare_plugins._service import Reply, ServiceError
from wildflare_plugins._urls.address import Address
from wildflare_plugins.wrappers._link_checks.lookup import Cache, Lookup
from wildflare_plugins.wrappers._link_checks.options import LookupOptions

_THREAT_TYPES = ["MALWARE", "SOCIAL_ENGINEERING", "UNWANTED_SOFTWARE"]
_LONGEST_URL = 2500


class WebRisk(Lookup):
    title = "Google Web Risk"
    base_url = "https://webrisk.googleapis.com"
    path = "/v1/uris:search"

    def __init__(self, options: LookupOptions) -> None:
        super().__init__(options)
        self._hits: Cache[str, set[str]] = Cache()

    async def _threats(self, addresses: Sequence[Address]) -> list[set[str] | None]:
        return await asyncio.gather(*map(self._search, addresses))

    async def _search(self, address: Address) -> set[str] | None:
        # A link that is too long is still looked up by its start, which finds a listed site or folder.
        url = address.url[:_LONGEST_URL]
        threats = self._hits.get(url)
        if not threats and (reply := await self._ask({"uri": url, "threatTypes": _THREAT_TYPES}, _read)):
            threats, seconds = reply
            if threats:  # The service gives no time for which a miss holds.
                self._hits.put(url, threats, seconds)
        return threats if threats or url == address.url else None

    def _pause(self, error: ServiceError) -> tuple[float, float]:
        """One link that it refuses must not switch the check off for everyone."""
        return (0, 0) if error.status in (400, 414) else super()._pause(error)


def _read(reply: Reply) -> tuple[set[str], float]:
    data = json.loads(reply.body)
    if "error" in data:
        raise ValueError
    threat = data.get("threat", {})
    expiry = datetime.fromisoformat(threat["expireTime"]).timestamp() if "expireTime" in threat else 0
    return set(threat.get("threatTypes", ())), expiry - time()
