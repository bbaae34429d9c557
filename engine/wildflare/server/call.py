"""One request, as routes see it once it is through the gate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import cast

from starlette.requests import Request
from starlette.routing import Route

from wildflare import Guard, Verdict
from wildflare.plugin.values import StageName
from wildflare.server.settings import Settings


@dataclass(slots=True)
class Call:
    settings: Settings
    id: str
    headers: Mapping[bytes, bytes]
    guard: Guard = field(init=False)
    """The caller's policy as it stood when the request came. An `OpenRoute` has none."""
    key: str | None = None
    """The name of the caller's key."""
    verdicts: list[tuple[StageName, Verdict]] = field(default_factory=list)
    status: int = 0
    """Of the response, once it has started."""
    error: str | None = None
    """The code of an error, which may have come after the status was sent."""
    route: str = "other"
    """The path as the route spells it. What matches no route is the client's own text, and is not kept."""
    seconds: float = 0.0

    @property
    def policy(self) -> str | None:
        """The name of the policy that gave its verdicts, if there are any."""
        return self.guard.policy.name if self.verdicts else None

    def record(self, stage: StageName, verdict: Verdict) -> None:
        """Count a verdict in the metrics, the audit log and the trace."""
        self.verdicts.append((stage, verdict))


class OpenRoute(Route):
    """A fixed path that shows nothing private, and so needs no key."""


def call_of(request: Request) -> Call:
    return cast("Call", request.scope["wildflare"])
