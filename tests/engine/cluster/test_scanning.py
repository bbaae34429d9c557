import json
import subprocess

import pytest

from wildflare.bulk.workers import Workers
from wildflare.cli import main
from wildflare.cluster import scanning
from wildflare.errors import DataError

POLICY = """
    version: 1
    input:
      - {id: mail, detect: pii, action: mask}
      - {id: banned, detect: keywords, with: {words: [quokka]}}
      - {id: fatal, detect: fatal}
"""
FATAL = '''
    import os
    import signal
    from pathlib import Path

    from wildflare.plugin import Detector, hookimpl


    class Fatal(Detector):
        """Kills the worker that first meets a certain row."""

        name = "fatal"
        labels = ["never"]

        def detect(self, text, context):
            deaths = Path(__file__).with_name("deaths")
            if text == "fatal" and not deaths.exists():
                with deaths.open("a") as file:
                    print(os.environ["RAY_USAGE_STATS_ENABLED"], file=file)
                os.kill(os.getpid(), signal.SIGKILL)
            return []


    @hookimpl
    def wildflare_detectors():
        return [Fatal]
'''


@pytest.fixture
def scan_on_ray(write, isolated, outside_contacts):
    def scan_on_ray(lines):
        folder = write("wildflare.yaml", POLICY).parent
        write("fatal.py", FATAL)
        write("log.jsonl", "\n".join(lines))
        command = isolated("-m", "wildflare", "scan", "log.jsonl", "--ray", "--json", "--plugin", "fatal.py")
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=240)
        assert (done.returncode, outside_contacts()) == (1, []), done.stderr
        return done, (folder / "deaths").read_text().split()

    return scan_on_ray


def meaning(row):
    return row | {"rules": [rule["status"] for rule in row.get("rules", [])]}


@pytest.mark.full
def test_a_worker_killed_midway_loses_and_doubles_no_row(scan_on_ray, capsys, tmp_path, monkeypatch):
    texts = [["hello", "a quokka", "to a@example.com"][number % 3] + f" {number}" for number in range(13_000)]
    texts[6500] = "fatal"
    lines = [json.dumps({"id": number, "text": text}) for number, text in enumerate(texts)]
    lines[9000] = "nonsense"
    done, deaths = scan_on_ray(lines)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert deaths == ["0"]  # One worker died, and its usage statistics were off.
    assert [row["line"] for row in rows] == list(range(1, 13_001))

    monkeypatch.chdir(tmp_path)
    main(["scan", "log.jsonl", "--json", "--plugin", "fatal.py", "--workers", "1"])
    alone = map(json.loads, capsys.readouterr().out.splitlines())
    assert [*map(meaning, rows)] == [*map(meaning, alone)]


def test_a_machine_with_another_copy_of_the_policy_refuses(write, monkeypatch):
    monkeypatch.setattr(scanning, "use_one_thread", lambda: None)
    file = write("policy.yaml", "version: 1\nextends: default")
    workers = Workers(str(file), [], "input")
    file.write_text("version: 1\nextends: patterns")
    [block] = scanning._check(workers.source, scanning._as_written(workers), None, scanning._packed([]))
    with pytest.raises(DataError, match="differs between the cluster's machines"):
        scanning._unpacked(*block["batch"])


def test_without_ray_the_error_names_the_extra(wildflare, write, monkeypatch):
    monkeypatch.setattr("wildflare.cluster.connection.find_spec", lambda name: None)
    status, said = wildflare("scan", str(write("log.txt", "hello")), "--ray", "-p", "patterns")
    assert status == 2
    assert "pip install 'wildflare[ray]'" in said
