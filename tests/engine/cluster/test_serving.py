import subprocess
from pathlib import Path

import pytest

from wildflare.cluster import serving
from wildflare.errors import InputError


@pytest.mark.full
def test_replicas_check_and_stream_and_one_that_is_killed_is_replaced(write, isolated, outside_contacts):
    command = isolated(Path(__file__).with_name("serving_client.py"))
    done = subprocess.run(command, cwd=write("empty", "").parent, capture_output=True, text=True, timeout=400)
    assert (done.returncode, outside_contacts()) == (0, []), done.stderr


def test_a_config_files_mistakes_are_named():
    with pytest.raises(InputError, match="did you mean 'policy'"):
        serving.app({"polcy": "default"})
    with pytest.raises(InputError, match="max_requests"):
        serving.app({"max_requests": "many"})


def test_another_address_needs_a_key(wildflare, monkeypatch):
    monkeypatch.delenv("WILDFLARE_API_KEY", raising=False)
    status, said = wildflare("serve", "--ray", "--host", "0.0.0.0")
    assert (status, "needs an API key" in said) == (2, True)
