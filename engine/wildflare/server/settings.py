"""What a server is told. It is plain data with no secret in it, so it can be sent to other processes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

KEY_VARIABLE = "WILDFLARE_API_KEY"
UPSTREAM_KEY_VARIABLE = "WILDFLARE_UPSTREAM_KEY"


class Key(NamedTuple):
    """An API key that clients may present."""

    variable: str
    """The environment variable that holds it, which is also its name in the audit log."""
    policy: str | None = None
    """The policy that it selects, if not the server's."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    policy: str = "default"
    plugins: Sequence[str] = ()
    upstream: str | None = None
    """The base URL of an OpenAI-compatible server. Without one, only the check routes work."""
    keys: Sequence[Key] = ()
    """With none here or in WILDFLARE_API_KEY, only this machine is answered."""
    max_body_bytes: int = 10_000_000
    max_requests: int = 1000
    """How many may be open at once, in each worker."""
    client_timeout: float = 30
    """Seconds that a client may take to send its body, or to make room for more of a stream."""
    upstream_timeout: float = 600
    """Seconds for which the upstream may say nothing."""
    reload_interval: float = 1
    """Seconds between looks at the policies' files, or 0 to never reload."""
    audit_log: str | None = None
    """A file, or `-` for standard output."""
    tracing: bool = False
    playground: bool | None = None
    """None serves it only while there are no keys, since it shows callers their policy."""
