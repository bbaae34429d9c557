"""The limit on how many requests may be open at once."""

from __future__ import annotations

from dataclasses import dataclass

from prometheus_client import Gauge

from wildflare.server.replies import ApiError


@dataclass(slots=True)
class Capacity:
    """Counts the requests that are open."""

    limit: int
    gauge: Gauge
    taken: int = 0

    def __enter__(self) -> None:
        if self.taken >= self.limit:
            raise ApiError(503, "overloaded", "too many requests are open; try again", {"retry-after": "1"})
        self.taken += 1
        self.gauge.set(self.taken)

    def __exit__(self, *_: object) -> None:
        self.taken -= 1
        self.gauge.set(self.taken)
