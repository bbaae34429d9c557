"""Installing each peer in an environment of its own."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from race.worker import QUIET

_PYTHON = "3.11"  # LLM Guard runs on nothing newer than 3.12
_TORCH = "torch==2.13.0"
_REQUIREMENTS = {
    "llm_guard": ["llm-guard[onnxruntime]==0.3.16", _TORCH],
    "detoxify": ["detoxify==0.5.4", _TORCH],
    "nemo": ["nemoguardrails[server]==0.24.1"],
    "presidio": ["presidio-analyzer==2.2.367", "presidio-anonymizer==2.2.367"],
}


def install(peer: str, folder: Path) -> tuple[str, str]:
    """The peer's interpreter and its model's folder, made unless they are already there."""
    home = folder.resolve() / peer
    python, model, done = home / "bin/python", home / "model", home / "installed.txt"
    requirements = _REQUIREMENTS[peer]
    if not done.exists() or done.read_text().split() != requirements:
        print(f"Installing {peer} in {home}", file=sys.stderr)
        uv = [sys.executable, "-m", "uv", "--quiet"]
        _run(*uv, "venv", "--allow-existing", "--no-project", "--python", _PYTHON, home)
        _run(*uv, "pip", "install", "--python", python, *requirements)
        if _TORCH in requirements:
            _run(python, Path(__file__).with_name("peer_models.py"), peer, model)
        done.write_text("\n".join(requirements))
    return str(python), str(model)


def _run(*command: str | Path) -> None:
    if subprocess.run(command, env=os.environ | QUIET, stdout=sys.stderr, check=False).returncode:
        sys.exit(f"This failed: {' '.join(map(str, command))}")
