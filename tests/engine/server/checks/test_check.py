import subprocess

import pytest
from jsonschema import Draft202012Validator

from wildflare import Guard

CHAT = [{"role": "user", "content": "Write to a@example.com", "x_extra": 1}]


def without_times(verdict):
    return verdict | {"rules": [rule | {"ms": 0} for rule in verdict["rules"]]}


@pytest.fixture
def check(serve):
    """check(**body) gives the verdict, once both have been held against the OpenAPI description."""

    def check(*policy, **body):
        client = serve(*policy)
        described = client.get("/openapi.json").json()
        operation = described["paths"]["/v1/check"]["post"]
        verdict = client.post("/v1/check", json=body).raise_for_status().json()
        for value, part in (body, operation["requestBody"]), (verdict, operation["responses"]["200"]):
            Draft202012Validator(described | part["content"]["application/json"]["schema"]).validate(value)
        return verdict

    return check


@pytest.mark.parametrize("body", [{"text": "a quokka"}, {"stage": "input", "text": ""}, {"messages": CHAT}])
def test_input_gets_the_librarys_verdict(check, tmp_path, body):
    verdict = check(**body)
    direct = Guard.load(tmp_path / "policy.yaml").check_input(body.get("messages") or body["text"])
    assert without_times(verdict) == without_times(direct.to_dict())


def test_an_answer_is_repaired_from_its_context(check):
    evidence = ["Returns are accepted within 30 days."]
    verdict = check(
        "extends: rag", stage="output", text="You can return it within 90 days.", context=evidence
    )
    assert (verdict["action"], verdict["repairs"][0]["after"]) == (
        "modify",
        "You can return it within 30 days.",
    )


def test_the_question_restores_an_answers_placeholders(check):
    assert check(stage="output", text="To <EMAIL_1>.", question=CHAT)["text"] == "To a@example.com."
    answer = {"role": "assistant", "content": "To <EMAIL_1>."}
    assert check(stage="output", messages=[*CHAT, answer])["messages"][0]["content"] == "To a@example.com."


def test_a_tool_call_is_read(check):
    call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": '{"q": "quokka"}'}}
    verdict = check(stage="output", messages=[{"role": "assistant", "tool_calls": [call]}])
    assert (verdict["action"], verdict["text"]) == ("block", "Not out.")


def test_a_malformed_body_is_told_what_is_wrong(serve):
    client = serve()
    for body, status, cause in [
        ({}, 400, "either 'text' or 'messages'"),
        ({"text": "a", "messages": CHAT}, 400, "either 'text' or 'messages'"),
        ({"stage": [], "text": "a"}, 400, "'input' or 'output'"),
        ({"text": 7}, 400, "'text': input should be a valid string"),
        ({"text": "a", "context": []}, 400, "go with the 'output' stage"),
        ({"stage": "output", "text": "a", "contxt": []}, 400, "did you mean 'context'?"),
        ({"stage": "output", "text": "a", "context": [1]}, 400, "'context.0'"),
        ({"messages": []}, 400, "at least 1 item"),
        ({"messages": [{"role": "secret"}]}, 400, "'messages.0.role'"),
        ({"stage": "output", "messages": CHAT}, 422, "must be the assistant's"),
    ]:
        reply = client.post("/v1/check", json=body)
        assert (reply.status_code, cause in reply.json()["error"]["message"]) == (status, True), reply.text
        assert "secret" not in reply.text


@pytest.mark.full
def test_schemathesis_finds_no_fault(serve, write):
    # No schema can say that a list ends in an assistant's message.
    settings = write(
        "schemathesis.toml", '[checks]\npositive_data_acceptance.expected-statuses = ["200", "422"]'
    )
    url = serve().base_url.join("/openapi.json")
    command = ["schemathesis", "run", str(url), "--checks", "all", "--max-examples", "25", "--seed", "1"]
    done = subprocess.run(command, cwd=settings.parent, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout
