import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from wildflare.server import proxy as proxy_module


def entries(file):
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def test_metrics_count_requests_verdicts_and_rules(proxy, metric):
    client = proxy()
    client.ask("quokka")
    client.ask("a@example.com", stream=True)
    client.get("/a@example.com")
    assert metric(client, "requests_total", route="/v1/chat/completions", status="200") == 2
    assert metric(client, "requests_total", route="other", status="404") == 1
    assert metric(client, "request_seconds_count", route="/v1/chat/completions") == 2
    for stage, action in [("input", "block"), ("input", "modify"), ("output", "allow")]:
        assert metric(client, "verdicts_total", policy="policy", stage=stage, action=action) == 1
    assert metric(client, "rule_results_total", rule="word-in", status="flagged") == 1
    assert metric(client, "rule_seconds_total", rule="word-out") > 0
    assert "example" not in client.get("/metrics").text


def test_the_audit_log_says_what_was_decided_and_holds_no_text(
    proxy, model, tmp_path, until, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("WILDFLARE_API_KEY", "sesame")
    log = tmp_path / "audit.jsonl"
    client = proxy(audit_log=str(log))
    model.says("a quokka")
    message = {"role": "user", "content": "To a@example.com", "b@example.com": "c@example.com"}
    reply = client.ask(headers={"x-api-key": "sesame"}, messages=[message], model="quokka")
    client.ask(headers={"x-api-key": "open sesame"})
    until(lambda: len(entries(log)) == 2)
    first, second = entries(log)
    assert (first["id"], first["key"]) == (reply.headers["x-wildflare-id"], "WILDFLARE_API_KEY")
    assert [(check["stage"], check["action"]) for check in first["checks"]] == [
        ("input", "modify"),
        ("output", "block"),
    ]
    found = {"rule": "personal-in", "label": "email", "score": 1.0, "message": 0, "start": 3, "end": 16}
    assert first["checks"][0]["findings"][0] == found
    assert (second["status"], second["error"], second["key"]) == (401, "invalid_api_key", None)
    for secret in ("example.com", "quokka", "sesame", "To <", "Not out"):
        assert secret not in log.read_text() + caplog.text

    log.rename(tmp_path / "rotated")
    client.ask()
    until(lambda: len(entries(log)) == 1)


def test_a_crash_is_a_500_that_logs_no_text(proxy, monkeypatch, caplog):
    monkeypatch.setattr(proxy_module, "parsed", lambda data: int(data))
    reply = proxy().ask("a@example.com")
    assert (reply.status_code, reply.json()["error"]["code"]) == (500, "internal_error")
    assert "ValueError" in caplog.text
    assert "a@example.com" not in caplog.text + reply.text


def test_spans_reach_a_collector_and_join_the_callers_trace(proxy, monkeypatch, until):
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.handle_request, daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{collector.server_port}")
        monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "10")
        proxy(tracing=True).ask("a@example.com", {"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"})
        [data] = until(lambda: received)
    [span] = ExportTraceServiceRequest.FromString(data).resource_spans[0].scope_spans[0].spans
    assert (span.name, span.trace_id.hex(), span.parent_span_id.hex()) == (
        "/v1/chat/completions",
        "ab" * 16,
        "cd" * 8,
    )
    assert [event.name for event in span.events] == ["wildflare.input", "wildflare.output"]
    assert b"example" not in data
