"""What Google's two services share: the cache, the back-off and the wording that their terms require."""

from __future__ import annotations

import asyncio
import logging
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from random import random
from time import monotonic
from typing import Any, ClassVar

from wildflare.errors import RuleError
from wildflare.keys import key_in
from wildflare_plugins._service import Reply, Service, ServiceError
from wildflare_plugins._urls.address import Address
from wildflare_plugins.wrappers._link_checks import Gravity, Trouble
from wildflare_plugins.wrappers._link_checks.options import LookupOptions

THREATS = {
    "MALWARE": "malware",
    "SOCIAL_ENGINEERING": "phishing",
    "UNWANTED_SOFTWARE": "unwanted software",
    "POTENTIALLY_HARMFUL_APPLICATION": "harmful app",
}
_NOTICE = "Advisory provided by Google, which can be wrong: it may name a safe site, or miss an unsafe one."
_OLDEST_DATA = 30 * 60  # Google's terms allow no warning from older data.
_MOST_CACHED = 100_000
_log = logging.getLogger("wildflare")


class Cache[K, V]:
    def __init__(self) -> None:
        self._entries: OrderedDict[K, tuple[float, V]] = OrderedDict()

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        return entry[1] if entry and monotonic() < entry[0] else None

    def put(self, key: K, value: V, seconds: float) -> None:
        self._entries[key] = monotonic() + min(seconds, _OLDEST_DATA), value
        self._entries.move_to_end(key)
        if len(self._entries) > _MOST_CACHED:
            self._entries.popitem(last=False)


class Lookup(ABC):
    title: ClassVar[str]
    base_url: ClassVar[str]
    path: ClassVar[str]

    def __init__(self, options: LookupOptions) -> None:
        self.options = options
        url = (options.base_url or self.base_url).rstrip("/") + self.path
        # In a header, the key stays out of logged URLs.
        self._service = Service(url, {"X-Goog-Api-Key": key_in(options.api_key_env, RuleError)})
        self._failures = 0
        self._resume_at = 0.0

    async def troubles(self, addresses: Sequence[Address]) -> dict[Address, Trouble]:
        """Each link that is listed, or that could not be looked up."""
        found = zip(addresses, await self._threats(addresses), strict=True)
        return {address: self._trouble(threats) for address, threats in found if threats is None or threats}

    @abstractmethod
    async def _threats(self, addresses: Sequence[Address]) -> Sequence[set[str] | None]:
        """Each link's threat types, or None where they are not known."""

    def _pause(self, error: ServiceError) -> tuple[float, float]:
        """Seconds to wait after a first failure, and at most."""
        return 1, 60

    async def _ask[T](self, params: dict[str, Any], read: Callable[[Reply], T]) -> T | None:
        """What `read` makes of the reply, or None after a failure and while backing off."""
        if monotonic() < self._resume_at:
            return None
        try:
            async with asyncio.timeout(self.options.timeout):
                reply = await self._service.call("GET", params=params)
            if reply.status != 200:
                raise ServiceError(f"it answered {reply.status}", reply.status)
            result = read(reply)
        except ServiceError as error:
            self._back_off(error)
        except TimeoutError:
            self._back_off(ServiceError(f"no reply within {self.options.timeout:g} seconds"))
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            self._back_off(ServiceError("its reply cannot be read"))
        else:
            self._failures = 0
            return result
        return None

    def _back_off(self, error: ServiceError) -> None:
        if monotonic() < self._resume_at:  # Requests that fail side by side count once.
            return
        first, longest = self._pause(error)
        seconds = min(first * 2 ** min(self._failures, 20) * (1 + random()), longest)
        self._failures += 1
        self._resume_at = monotonic() + seconds
        _log.warning("%s failed, and is left alone for %.0f seconds: %s", self.title, seconds, error)

    def _trouble(self, threats: Iterable[str] | None) -> Trouble:
        if threats is None:
            return Trouble(Gravity.UNCHECKED, "could not be checked (the look-up failed)")
        kinds = " and ".join(sorted({THREATS.get(threat, "threat") for threat in threats}))
        return Trouble(Gravity.UNSAFE, f"suspected {kinds}, according to {self.title}", _NOTICE)
