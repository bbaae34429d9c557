import asyncio

import httpx
import pytest

from wildflare.errors import InputError
from wildflare.server import Key, Settings, create_app


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def test_without_keys_the_clients_authorization_is_forwarded(proxy, model):
    proxy().ask(headers=bearer("sk-own"))
    assert model.calls[0].headers["authorization"] == "Bearer sk-own"


@pytest.mark.parametrize("upstream_key", [None, "sk-upstream"])
def test_a_key_is_needed_and_never_goes_upstream(proxy, model, monkeypatch, upstream_key):
    monkeypatch.setenv("WILDFLARE_API_KEY", "sesame\n")
    if upstream_key:
        monkeypatch.setenv("WILDFLARE_UPSTREAM_KEY", upstream_key)
    client = proxy()
    for headers in ({}, bearer("sesam"), {"authorization": "Basic sesame"}, {"x-api-key": ""}):
        assert client.ask(headers=headers).json()["error"]["code"] == "invalid_api_key"
    statuses = [client.get(path).status_code for path in ("/v1/models", "/metrics", "/healthz", "/readyz")]
    assert statuses == [401, 401, 200, 200]
    for headers in (bearer("sesame") | {"api-key": "sesame"}, {"x-api-key": "sesame"}):
        assert client.ask(headers=headers).status_code == 200
    assert len(model.calls) == 2
    for call in model.calls:
        assert "sesame" not in repr(call.headers)
        assert call.headers.get("authorization") == (upstream_key and f"Bearer {upstream_key}")


def test_a_key_selects_its_policy_and_nothing_else_does(proxy, monkeypatch):
    monkeypatch.setenv("STRICT", "one")
    monkeypatch.setenv("LAX", "two")
    client = proxy(keys=[Key("STRICT"), Key("LAX", "patterns")])
    assert client.ask("quokka", bearer("two")).headers["x-wildflare-action"] == "allow"
    reply = client.ask("quokka", bearer("one") | {"x-policy": "patterns"}, policy="patterns")
    assert reply.headers["x-wildflare-action"] == "block"


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"A": "x"}, "B is not set"),
        ({"A": "x", "B": " "}, "B is not set"),
        ({"A": "x", "B": "x"}, "A and B hold the same key"),
        ({"A": "x", "B": "é"}, "no API key has"),
        ({"A": "x", "B": "y", "WILDFLARE_API_KEY": ""}, "WILDFLARE_API_KEY is not set"),
    ],
)
def test_a_key_that_is_amiss_stops_the_start(monkeypatch, variables, complaint):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=complaint):
        create_app(Settings(policy="patterns", keys=[Key("A"), Key("B")]))


def test_pages_from_other_origins_cannot_call(proxy, model):
    client = proxy()
    for headers in [
        {"origin": "https://example.org"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"host": "example.org", "origin": "http://example.org"},
        {"host": "localhost.example.org"},
        {"host": "[::1"},
    ]:
        assert client.ask(headers=headers).status_code in (400, 403)
    preflight = client.options("/v1/chat/completions", headers={"origin": "https://example.org"})
    assert (preflight.status_code, preflight.headers.get("access-control-allow-origin")) == (403, None)
    assert model.calls == []
    for host in ("localhost:8000", "[::1]:8000"):
        assert client.ask(headers={"host": host, "origin": f"http://{host}"}).status_code == 200


def test_without_keys_other_machines_are_refused_whatever_hosts_the_app():
    app = create_app(Settings(policy="patterns"))

    async def status(peer):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app, client=(peer, 1))) as client:
            return (await client.get("http://localhost/metrics")).status_code

    assert [asyncio.run(status(peer)) for peer in ("192.0.2.1", "::1", "::ffff:127.0.0.1")] == [403, 200, 200]


@pytest.mark.parametrize(
    "url", ["localhost:8080", "ftp://example.org", "http://", "http://a:b@example.org/v1"]
)
def test_an_upstream_that_is_no_base_url_stops_the_start(url):
    with pytest.raises(InputError, match="upstream"):
        create_app(Settings(policy="patterns", upstream=url))
