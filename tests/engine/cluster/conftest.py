import os
import subprocess
import sys
from contextlib import suppress

import pytest

_WITH_LOOPBACK_ALONE = [
    "unshare",
    "--net",
    "--map-root-user",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


@pytest.fixture
def isolated():
    """isolated(*arguments) is a Python command. Where the system allows, it has no network but loopback."""
    prefix = []
    with suppress(OSError, subprocess.CalledProcessError):
        subprocess.run([*_WITH_LOOPBACK_ALONE, "true"], check=True, capture_output=True)
        prefix = _WITH_LOOPBACK_ALONE
    return lambda *arguments: [*prefix, sys.executable, *arguments]


@pytest.fixture
def outside_contacts(write, monkeypatch):
    """Gives the addresses past this machine that any Python process tried to reach. Each was refused."""
    log = write("watch/contacts.log", "")
    write(
        "watch/sitecustomize.py",
        f"""
        import sys

        LOCAL = (None, "localhost", "127.0.0.1", "::1")

        def watch(event, arguments):
            if event == "socket.getaddrinfo":
                host = arguments[0]
            elif event in ("socket.connect", "socket.bind") and isinstance(arguments[1], tuple):
                host = arguments[1][0] or None
            else:
                return
            if host not in LOCAL:
                with open({str(log)!r}, "a") as file:
                    print(host, file=file)
                raise OSError("this test keeps to loopback")

        sys.addaudithook(watch)
        """,
    )
    monkeypatch.setenv("PYTHONPATH", str(log.parent), prepend=os.pathsep)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    return lambda: log.read_text().split()
