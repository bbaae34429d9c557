"""The options of each check that needs the network."""

from __future__ import annotations

from pydantic import Field

from wildflare.plugin import PluginOptions
from wildflare_plugins._service import ServiceUrl, Variable


class LookupOptions(PluginOptions):
    """One of Google's services."""

    api_key_env: Variable
    """The environment variable that holds the API key."""
    base_url: ServiceUrl | None = None
    """A proxy to ask in place of Google's own address."""
    timeout: float = Field(default=5, gt=0, le=60)
    """Seconds allowed for all the look-ups of one answer."""
    max_links: int = Field(default=200, ge=1, le=10_000)
    """The most links of one answer to look up. More block it, unless `warn_unchecked` names the rest."""


class ReachOptions(PluginOptions):
    """Limits on requesting links."""

    timeout: float = Field(default=5, gt=0, le=60)
    """Seconds allowed for a link, redirects included."""
    max_links: int = Field(default=20, ge=1, le=100)
    """The most links of one answer to request. More block it, unless `warn_unchecked` names the rest."""
    max_redirects: int = Field(default=5, ge=0, le=20)
    """The most redirects to follow from one link."""
