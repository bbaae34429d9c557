"""Who may call the server, and under which policy."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from ipaddress import ip_address
from urllib.parse import urlsplit

from wildflare.errors import InputError
from wildflare.keys import key_in
from wildflare.server.replies import ApiError
from wildflare.server.settings import KEY_VARIABLE, Key, Settings

type Headers = Mapping[bytes, bytes]


class Access:
    def __init__(self, settings: Settings) -> None:
        keys = list(settings.keys)
        if KEY_VARIABLE in os.environ and all(key.variable != KEY_VARIABLE for key in keys):
            keys.append(Key(KEY_VARIABLE))
        # Looking up a digest takes a time that says nothing about the key.
        self._keys: dict[bytes, Key] = {}
        for key in keys:
            digest = sha256(key_in(key.variable, InputError).encode()).digest()
            if twin := self._keys.get(digest):
                raise InputError(f"{twin.variable} and {key.variable} hold the same key; give each its own")
            self._keys[digest] = key
        self.keys = keys

    def admit(self, headers: Headers, peer: str | None) -> Key | None:
        """The caller's key, or None where there are none. Raises for a caller who may not come in."""
        host = headers.get(b"host", b"").lower()
        origin = headers.get(b"origin")
        is_foreign = origin is not None and origin.lower().partition(b"://")[2] != host
        if is_foreign or headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
            raise ApiError(403, "foreign_origin", "pages from other origins may not call this server")
        if self.keys:
            return self._key(headers)
        # The name counts too: a page can point its own at this machine, and so be of the same origin.
        if not (_names_loopback(host) and (peer is None or is_loopback(peer))):
            message = "with no API keys, this server answers only its own machine, as localhost or 127.0.0.1"
            raise ApiError(403, "not_local", message)
        return None

    def _key(self, headers: Headers) -> Key:
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        for given in (token if scheme.lower() == b"bearer" else b"", headers.get(b"x-api-key", b"")):
            if key := self._keys.get(sha256(given.strip()).digest()):
                return key
        message = "send one of this server's API keys, as 'Authorization: Bearer KEY'"
        raise ApiError(401, "invalid_api_key", message, {"www-authenticate": "Bearer"})


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@lru_cache(maxsize=64)
def _names_loopback(host_and_port: bytes) -> bool:
    try:
        return is_loopback(urlsplit("//" + host_and_port.decode()).hostname or "")
    except ValueError:
        return False
