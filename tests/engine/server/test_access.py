def test_a_route_that_cannot_be_guarded_is_refused(serve):
    reply = serve().post("/v1/completions", json={"prompt": "quokka"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (404, "unguarded_route")
