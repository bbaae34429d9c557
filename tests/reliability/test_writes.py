"""A limit on the size of files stands for a full disk, or kills the command in the middle of a write."""

import os
import signal
import subprocess
import sys
from threading import Thread

import pytest

from wildflare.files import replacing

LIMITED = """
import resource, signal, sys
from wildflare.cli import main
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[1]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
sys.exit(main(sys.argv[2:]))
"""
PLUGIN = """
    from wildflare.plugin import Detector, Match, hookimpl

    class Told(Detector):
        name, labels = "told", ("hit",)

        def detect(self, text, context):
            yield Match("hit", float(text))

    @hookimpl
    def wildflare_detectors():
        return [Told]
"""
FILES = {
    "told.py": PLUGIN,
    "wildflare.yaml": "version: 1\ninput: [{id: told, detect: told}]\n",
    "rows.csv": "text,label\n" + "".join(f"{at / 100},{int(at > 70)}\n" for at in range(100)),
    "old.csv": "earlier results",
}


def visible(folder):
    return {
        path: path.is_dir() or path.read_bytes()
        for path in (*folder.glob("[!.]*"), *folder.glob("new/[!.]*"))
    }


@pytest.mark.parametrize(("handler", "status"), [("SIG_IGN", 2), ("SIG_DFL", -signal.SIGXFSZ)])
@pytest.mark.parametrize(
    "command",
    [
        "init patterns --folder new",
        "new-plugin mine",
        "scan rows.csv --plugin told.py --workers 1 --save old.csv",
        "eval rows.csv --plugin told.py --workers 1 --report old.csv",
        "tune rows.csv --plugin told.py --workers 1 --false-alarms 20% --write",
        "validate wildflare.yaml --plugin told.py --format sarif --report old.csv",
    ],
)
def test_a_full_disk_or_a_kill_loses_nothing_and_leaves_no_part(write, tmp_path, command, handler, status):
    for name, text in FILES.items():
        write(name, text)
    (tmp_path / "new").mkdir()
    before = visible(tmp_path)
    words = [sys.executable, "-B", "-c", LIMITED, handler, *command.split()]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, visible(tmp_path)) == (status, before), done.stderr
    if status == 2:
        assert "File too large" in done.stderr
        assert not list(tmp_path.rglob(".*"))


def test_a_private_file_stays_private_and_a_link_stays_one(write, tmp_path):
    file, link = write("file", "old"), tmp_path / "link"
    file.chmod(0o600)
    link.symlink_to(file)
    with replacing(link) as draft:
        assert draft.stat().st_mode & 0o777 == 0o600
        draft.write_text("new")
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with replacing(pipe) as draft:
        Thread(target=draft.write_text, args=["new"]).start()
    assert pipe.read_text() == "new"


def test_an_error_names_the_file_and_not_its_draft(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"report\.html'$"), replacing(tmp_path / "no/report.html"):
        pass
