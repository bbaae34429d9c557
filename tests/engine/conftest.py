import json

import pytest

from wildflare import Guard
from wildflare.cli import main

HOUSE_RULES = """
version: 1
input:
  - {id: banned, detect: keywords, with: {words: [quokka]}, message: No quokkas.}
  - {id: personal, detect: pii, with: {entities: [email, card]}, action: mask}
output:
  - {id: banned-out, detect: keywords, with: {words: [quokka, red panda]}, message: No quokkas.}
  - {id: emails, detect: pii, with: {entities: [email]}, action: redact}
  - {id: cards, detect: pii, with: {entities: [card]}, action: redact}
"""


@pytest.fixture(scope="session")
def guard(tmp_path_factory):
    """Blocks `quokka`; masks e-mail addresses and cards on input, and redacts them on output."""
    file = tmp_path_factory.mktemp("policy") / "policy.yaml"
    file.write_text(HOUSE_RULES)
    return Guard.load(file)


@pytest.fixture
def wildflare(capsys, tmp_path, monkeypatch):
    """Runs a command in the test's folder, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def wildflare(*words):
        status = main(words)
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in words else out + err

    return wildflare
