"""Prometheus metrics. Every label comes from the routes or the policies, so no client can add a series."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, multiprocess
from prometheus_client.exposition import choose_encoder
from starlette.requests import Request
from starlette.responses import Response

from wildflare.server.call import Call

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        own: dict[str, Any] = {"namespace": "wildflare", "registry": self._registry}

        def counter(name: str, about: str, *labels: str) -> Any:
            return cache(Counter(name, about, labels, **own).labels)

        self._requests = counter("requests", "Finished requests", "route", "status")
        self._errors = counter("errors", "Requests that ended in an error of Wildflare's", "code")
        self._verdicts = counter("verdicts", "Checks", "policy", "stage", "action")
        self._rules = counter("rule_results", "How rules fared", "policy", "rule", "status")
        self._rule_seconds = counter("rule_seconds", "Time spent in rules", "policy", "rule")
        about = "Time to the last byte, the upstream's included"
        self._seconds = cache(Histogram("request_seconds", about, ["route"], buckets=_SECONDS, **own).labels)
        self.open_requests = Gauge("open_requests", "Requests under way", multiprocess_mode="livesum", **own)
        about = "1 while a policy's files cannot be loaded, so that an older version is in force"
        self.stale = Gauge("policy_stale", about, ["policy"], multiprocess_mode="livemax", **own)
        if folder := os.environ.get(SHARED_FOLDER_VARIABLE):
            _forget_dead_workers(Path(folder))
            self._registry = CollectorRegistry()
            multiprocess.MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        else:
            ProcessCollector(registry=self._registry)

    def observe(self, call: Call) -> None:
        self._requests(call.route, call.status).inc()
        self._seconds(call.route).observe(call.seconds)
        if call.error:
            self._errors(call.error).inc()
        for stage, verdict in call.verdicts:
            policy = call.guard.policy.name
            self._verdicts(policy, stage, verdict.action).inc()
            for rule in verdict.rules:
                self._rules(policy, rule.id, rule.status).inc()
                self._rule_seconds(policy, rule.id).inc(rule.ms / 1000)

    async def page(self, request: Request) -> Response:
        encode, media_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self._registry), headers={"content-type": media_type})


def _forget_dead_workers(folder: Path) -> None:
    """A worker that takes over from a killed one clears its gauges, which would otherwise stand for ever."""
    if os.name != "posix":
        return
    for pid in {int(file.stem.rpartition("_")[2]) for file in folder.glob("gauge_live*.db")}:
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
