"""An OpenTelemetry span for each request, with an event for each check. It holds none of the text."""

from __future__ import annotations

import os
from time import time_ns
from typing import Any

from wildflare.errors import InputError
from wildflare.server.call import Call

try:
    from opentelemetry import propagate, trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
except ImportError as error:
    raise InputError("tracing needs OpenTelemetry: pip install 'wildflare[otel]'") from error


class Tracing:
    """Exports over OTLP and HTTP, as the standard OTEL_* variables say."""

    def __init__(self) -> None:
        name = os.environ.get("OTEL_SERVICE_NAME", "wildflare")
        self._provider = TracerProvider(resource=Resource.create({"service.name": name}))
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("wildflare")

    def observe(self, call: Call) -> None:
        carrier = {name.decode("latin-1"): value.decode("latin-1") for name, value in call.headers.items()}
        attributes: dict[str, Any] = {
            "http.route": call.route,
            "http.response.status_code": call.status,
            "error.type": call.error,
            "wildflare.id": call.id,
            "wildflare.key": call.key,
            "wildflare.policy": call.policy,
        }
        span = self._tracer.start_span(
            call.route,
            propagate.extract(carrier),
            trace.SpanKind.SERVER,
            {name: value for name, value in attributes.items() if value is not None},
            start_time=time_ns() - int(call.seconds * 1e9),
        )
        for stage, verdict in call.verdicts:
            details: dict[str, Any] = {
                "action": verdict.action,
                "flagged": [rule.id for rule in verdict.rules if rule.status == "flagged"],
                "failed": [rule.id for rule in verdict.rules if rule.status == "error"],
                "ms": sum(rule.ms for rule in verdict.rules),
            }
            span.add_event(f"wildflare.{stage}", details)
        if call.status >= 500 or (call.error or "").startswith("upstream"):
            span.set_status(trace.StatusCode.ERROR)
        span.end()

    def close(self) -> None:
        self._provider.shutdown()
