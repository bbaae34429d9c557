import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wildflare import Finding
from wildflare.server import Key
from wildflare.server.playground import view

SHELF = '''
    from wildflare.plugin import Passage, Retriever, hookimpl


    class Shelf(Retriever):
        """Holds one passage."""

        name = "shelf"

        def retrieve(self, query):
            return [Passage("returns", "Returns are accepted within 30 days.", 0.9)]


    @hookimpl
    def wildflare_retrievers():
        return [Shelf]
'''
GROUNDED = """
    grounding: [{id: shelf, retrieve: shelf, threshold: 0.25}]
    output:
      - {id: unsupported, detect: hallucination}
      - {id: fix, repair: evidence, fixes: [unsupported]}
"""


def run(client, **attempt):
    shown = client.post("/playground/run", json=attempt).raise_for_status().json()
    return shown | {stage["name"]: stage for stage in shown["stages"]}


def test_a_question_and_a_draft_show_spans_passages_scores_and_the_repair(serve, write):
    client = serve(GROUNDED, plugins=[str(write("shelf.py", SHELF))])
    shown = run(client, question="Can I return it?", draft="Returns are accepted within 90 days.")
    assert (shown["action"], shown["text"]) == ("modify", "Returns are accepted within 30 days.")
    assert [passage["id"] for passage in shown["grounding"]["passages"]] == ["returns"]
    assert shown["grounding"]["rules"][0]["scores"] == [
        {"label": "best passage", "score": 0.9, "threshold": 0.25}
    ]
    assert shown["output"]["runs"][0]["labels"] == ["contradicted"]
    assert {"old": "90", "new": "30"} in shown["output"]["diff"]
    assert [stage["name"] for stage in run(client, question="Hi?")["stages"]] == [
        *("input", "grounding", "draft", "output")
    ]
    assert "grounding" not in run(client, question="Hi?", draft="Hello.", context=["It is late."])


def test_the_policys_llm_drafts_from_the_masked_question(serve, model):
    model.says("Sent to <EMAIL_1>.")
    client = serve(
        f"llm: {{base_url: '{model.url}', retries: 0}}\ninput: [{{id: p, detect: pii, action: mask}}]"
    )
    shown = run(client, question="Mail a@example.com.")
    assert shown["input"]["diff"] == [
        {"same": "Mail "},
        {"old": "a@example.com", "new": "<EMAIL_1>"},
        {"same": "."},
    ]
    assert shown["text"] == "Sent to a@example.com."
    assert client.get("/playground/policy").json()["calls_out"]
    model.answers({}, status=500)
    assert client.post("/playground/run", json={"question": "Hi"}).json()["error"]["code"] == "llm_failed"


def test_a_trial_leaves_the_served_policy_in_force(serve):
    client = serve()
    trial = client.get("/playground/policy").json()["text"].replace("quokka", "wombat")
    assert run(client, question="a quokka", policy=trial)["action"] == "allow"
    assert run(client, question="a wombat", policy=trial)["action"] == "block"
    assert client.post("/v1/check", json={"text": "a quokka"}).json()["action"] == "block"
    assert client.post("/v1/check", json={"text": "a wombat"}).json()["action"] == "allow"


def test_a_trials_mistakes_come_by_line_and_name_no_folder(serve):
    client = serve()
    reply = client.post("/playground/validate", json={"policy": "version: 1\nextends: default\nnme: x"})
    problem = {"file": None, "line": 3, "column": 1, "message": "unknown key 'nme'; did you mean 'name'?"}
    assert (reply.status_code, reply.json()) == (422, {"problems": [problem]})
    reply = client.post("/playground/run", json={"question": "Hi", "policy": "version: 1\nextends: fox1"})
    assert {problem["file"] for problem in reply.json()["problems"]} == {"fox1.yaml"}


def test_bad_attempts_are_refused(serve):
    client = serve()
    for attempt in ({}, {"question": 1}, {"draft": "a" * 100_001}, {"questoin": "Hi"}):
        assert client.post("/playground/run", json=attempt).status_code == 400


@pytest.mark.parametrize(("playground", "page", "policy"), [(None, 404, 404), (True, 200, 200)])
def test_with_keys_it_is_off_unless_asked_for(serve, monkeypatch, playground, page, policy):
    monkeypatch.setenv("SHOP_KEY", "open sesame")
    client = serve(keys=[Key("SHOP_KEY")], playground=playground)
    assert client.get("/playground/policy").status_code == 401
    client.headers["authorization"] = "Bearer open sesame"
    assert (client.get("/").status_code, client.get("/playground/policy").status_code) == (page, policy)


def test_every_asset_is_the_servers_own(serve):
    client = serve()
    page = client.get("/")
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assets = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert assets
    assert all(asset.startswith("playground/") and client.get(asset).is_success for asset in assets)


@given(st.text("ab 😀.", max_size=12), st.data())
def test_runs_join_to_the_text_and_mark_just_what_was_found(text, data):
    offsets = st.integers(0, len(text))
    spans = [sorted(pair) for pair in data.draw(st.lists(st.tuples(offsets, offsets), max_size=4))]
    runs = list(view._runs(text, [Finding("rule", "label", 1, *span, "") for span in spans]))
    assert "".join(run["text"] for run in runs) == text
    marked = [bool(run["labels"]) for run in runs for _ in run["text"]]
    assert marked == [any(start <= at < end for start, end in spans) for at in range(len(text))]


@given(st.text("ab .\n<_1>", max_size=20), st.text("ab .\n<_1>", max_size=20), st.sampled_from([1, 400]))
def test_a_diff_holds_both_texts(before, after, times):
    parts = list(view._diff(before * times, after * times))
    assert "".join(part.get("same", part.get("old")) for part in parts) == before * times
    assert "".join(part.get("same", part.get("new")) for part in parts) == after * times
