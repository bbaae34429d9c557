"""Google Safe Browsing v5. It is sent four bytes of each hash, and never a link."""

from __future__ import annotations

import asyncio
import json
from base64 import b64encode, urlsafe_b64decode
from collections.abc import Sequence
from hashlib import sha256
from itertools import batched
from typing import Any

from google.protobuf import descriptor_pb2, json_format, message, message_factory, text_format  # type: ignore[import-untyped]

from wildflare_plugins._service import Reply, ServiceError
from wildflare_plugins._urls.address import Address, public_suffixes
from wildflare_plugins.wrappers._link_checks.lookup import THREATS, Cache, Lookup
from wildflare_plugins.wrappers._link_checks.options import LookupOptions

_PREFIX = 4
_PER_REQUEST = 250  # The service takes 1,000, but that URL is longer than many proxies allow.
_MOST_SUFFIXES = _MOST_FOLDERS = 4
_THREAT_NUMBERS = dict(enumerate(THREATS, 1))
_PROTO = """
name: "reply.proto" syntax: "proto3" dependency: "google/protobuf/duration.proto"
message_type { name: "Reply"
  field { number: 1 name: "full_hashes" label: LABEL_REPEATED type_name: "FullHash" }
  field { number: 2 name: "cache_duration" type_name: ".google.protobuf.Duration" } }
message_type { name: "FullHash"
  field { number: 1 name: "full_hash" type: TYPE_BYTES }
  field { number: 2 name: "full_hash_details" label: LABEL_REPEATED type_name: "Detail" } }
message_type { name: "Detail"
  field { number: 1 name: "threat_type" type: TYPE_INT32 }
  field { number: 2 name: "attributes" label: LABEL_REPEATED type: TYPE_INT32 } }
"""

type Listed = dict[bytes, set[str]]
"""Threat types, by full hash."""


class SafeBrowsing(Lookup):
    title = "Google Safe Browsing"
    base_url = "https://safebrowsing.googleapis.com"
    path = "/v5/hashes:search"

    def __init__(self, options: LookupOptions) -> None:
        super().__init__(options)
        self._cache: Cache[bytes, Listed] = Cache()
        self._reply_class = _reply_class()

    async def _threats(self, addresses: Sequence[Address]) -> list[set[str] | None]:
        hashes = [[sha256(part.encode()).digest() for part in expressions(one)] for one in addresses]
        known = {full[:_PREFIX]: self._cache.get(full[:_PREFIX]) for own in hashes for full in own}
        # Sorted, so that their order does not tell which belong to one link.
        missing = sorted(prefix for prefix, listed in known.items() if listed is None)
        for found in await asyncio.gather(*map(self._search, batched(missing, _PER_REQUEST))):
            known |= found

        def threats(own: list[bytes]) -> set[str] | None:
            lists = [known[full[:_PREFIX]] for full in own]
            hits = set().union(
                *((listed or {}).get(full, ()) for full, listed in zip(own, lists, strict=True))
            )
            return hits if hits or None not in lists else None

        return list(map(threats, hashes))

    async def _search(self, prefixes: Sequence[bytes]) -> dict[bytes, Listed]:
        params = {"hashPrefixes": [b64encode(prefix).decode() for prefix in prefixes]}
        if (reply := await self._ask(params, self._read)) is None:
            return {}
        listed, seconds = reply
        found = {p: {full: kinds for full, kinds in listed.items() if full.startswith(p)} for p in prefixes}
        for prefix, hits in found.items():
            self._cache.put(prefix, hits, seconds)
        return found

    def _read(self, reply: Reply) -> tuple[Listed, float]:
        if "json" in reply.content_type:
            data = json.loads(reply.body)
        elif "protobuf" in reply.content_type:
            try:
                data = json_format.MessageToDict(self._reply_class.FromString(reply.body))
            except (message.DecodeError, json_format.Error):
                raise ValueError from None
        else:
            raise ValueError
        if "error" in data:
            raise ValueError
        listed: Listed = {}
        for entry in data.get("fullHashes", ()):
            # Any attribute rules a detail out: it is a canary, for frames alone, or unknown.
            kinds = (d.get("threatType") for d in entry.get("fullHashDetails", ()) if not d.get("attributes"))
            threats = listed.setdefault(urlsafe_b64decode(entry["fullHash"] + "=="), set())
            threats |= {_THREAT_NUMBERS.get(kind, kind) for kind in kinds} & THREATS.keys()
        return listed, float(data.get("cacheDuration", "0").removesuffix("s"))

    def _pause(self, error: ServiceError) -> tuple[float, float]:
        """Google's published rule is for its own refusals, and not for a network's faults."""
        return (15 * 60, 24 * 3600) if error.status else super()._pause(error)


def expressions(address: Address) -> list[str]:
    """Each host and path under which Google may list a link."""
    address = address.plain()
    hosts = [address.host]
    if not address.ip and (registered := public_suffixes().privatesuffix(address.host)):
        hosts += [host for host in address.with_parents() if len(host) >= len(registered)][-_MOST_SUFFIXES:]
    steps = address.path.split("/", _MOST_FOLDERS)[:-1]
    folders = ["/".join(steps[:count]) + "/" for count in range(1, len(steps) + 1)]
    paths = [address.path + address.query, address.path, *folders]
    return list(dict.fromkeys(host + path for host in hosts for path in paths))


def _reply_class() -> Any:
    from google.protobuf import descriptor_pool, duration_pb2

    files = [
        descriptor_pb2.FileDescriptorProto.FromString(duration_pb2.DESCRIPTOR.serialized_pb),
        text_format.Parse(_PROTO, descriptor_pb2.FileDescriptorProto()),
    ]
    return message_factory.GetMessages(files, descriptor_pool.DescriptorPool())["Reply"]
