"""Installing each peer in an environment of its own."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path

from race.worker import QUIET

TOXIC_BERT = "unitary/toxic-bert@4d6c22e74ba2fdd26bc4f7238f50766b045a0d94"
_UV = (sys.executable, "-m", "uv", "--quiet")
_FOR_GPUS = re.compile("nvidia|triton|cuda|cudnn|cusparse")
_PYTHON = "3.11"  # LLM Guard runs on nothing newer than 3.12
_TORCH = "torch==2.13.0"
_REQUIREMENTS = {
    "llm_guard": ["llm-guard[onnxruntime]==0.3.16", _TORCH],
    "detoxify": ["detoxify==0.5.4", _TORCH],
    "nemo": ["nemoguardrails[server]==0.24.1", "uvloop", "httptools"],
    "presidio": ["presidio-analyzer==2.2.367", "presidio-anonymizer==2.2.367"],
}


def install(peer: str, folder: Path) -> tuple[str, str]:
    """The peer's interpreter and its model's folder, made unless they are already there."""
    home = folder.resolve() / peer
    python, model, done = home / "bin/python", home / "model", home / "installed.txt"
    requirements = _REQUIREMENTS[peer]
    if not done.exists() or done.read_text().split() != requirements:
        print(f"Installing {peer} in {home}", file=sys.stderr)
        _run(*_UV, "venv", "--allow-existing", "--no-project", "--python", _PYTHON, home)
        _run(*_UV, "pip", "install", "--python", python, *requirements)
        if _TORCH in requirements:
            _run(python, Path(__file__).with_name("peer_models.py"), peer, model, TOXIC_BERT)
        done.write_text("\n".join(requirements))
    return str(python), str(model)


def install_wildflare(folder: Path) -> str:
    """The interpreter of a plain install of this checkout, as users have it."""
    from wildflare.models.folder import ModelFolder

    home = folder.resolve() / "wildflare"
    python, checkout = home / "bin/python", Path(__file__).resolve().parents[2]
    _run(*_UV, "venv", "--clear", "--no-project", "--python", sys.executable, home)
    _run(*_UV, "pip", "install", "--python", python, "--reinstall-package", "wildflare", checkout)
    ModelFolder(TOXIC_BERT)  # Contenders run offline.
    return str(python)


def installed_megabytes(python: str) -> float:
    """An environment's packages, less bytecode, and less the CUDA libraries that a CPU torch would lack."""
    [packages] = Path(python).parents[1].glob("lib/*/site-packages")
    files = (file for file in packages.rglob("*") if file.is_file() and file.suffix != ".pyc")
    has_cuda = (packages / "nvidia").exists()
    counted = (file for file in files if not (has_cuda and _FOR_GPUS.search(str(file.relative_to(packages)))))
    return sum(file.stat().st_size for file in counted) / 1e6


def _run(*command: str | Path) -> None:
    if subprocess.run(command, env=os.environ | QUIET, stdout=sys.stderr, check=False).returncode:
        sys.exit(f"This failed: {' '.join(map(str, command))}")
