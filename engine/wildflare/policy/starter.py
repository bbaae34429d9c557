"""The files with which a new policy starts: a commented one on top of a preset, or an example."""

from __future__ import annotations

import re
from pathlib import Path

import yaml

from wildflare.errors import InputError, did_you_mean
from wildflare.policy.inheritance import PRESETS, PRESETS_FOLDER, merge
from wildflare.policy.loader import POLICY_FILE

SCHEMA_FILE = "wildflare.schema.json"
_SCHEMA_LINE = "# yaml-language-server: $schema="
_TEMPLATE = Path(__file__).with_name("starter.yaml")


def examples() -> dict[str, Path]:
    """Each one's folder. The wheel has them among the presets, and a checkout beside those."""
    files = [
        file
        for top in (PRESETS_FOLDER, PRESETS_FOLDER.parent)
        for file in top.glob(f"examples/*/{POLICY_FILE}")
    ]
    return {file.parent.name: file.parent for file in sorted(files)}


def starter_files(name: str) -> dict[str, bytes]:
    """The policy, and the files that it names."""
    beside: list[Path] = []
    if name in PRESETS:
        policy = _on_preset(name)
    elif folder := examples().get(name):
        policy = re.sub(
            f"^{re.escape(_SCHEMA_LINE)}.*\n", "", (folder / POLICY_FILE).read_text(encoding="utf-8")
        )
        beside = [
            file for file in sorted(folder.iterdir()) if file.name in policy and file.name != POLICY_FILE
        ]
    else:
        raise InputError(
            f"no preset or example is called '{name}'; {did_you_mean(name, [*PRESETS, *examples()])}"
        )
    policy = f"{_SCHEMA_LINE}{SCHEMA_FILE}\n{policy}"
    return {POLICY_FILE: policy.encode()} | {file.name: file.read_bytes() for file in beside}


def _on_preset(name: str) -> str:
    """The template, less its tests of the rules that this preset does not have."""
    head, *tests = re.split(r"(?m)^(?=  - name: )", _TEMPLATE.read_text(encoding="utf-8"))
    inherited = list(merge(PRESETS[name], []).rules)
    known = {*inherited, *re.findall(r"(?m)^  - id: (\S+)", head)}
    kept = (test for test in tests if known.issuperset(yaml.safe_load(test)[0]["expect"].get("rules", ())))
    extends = f"# Its rules: {', '.join(inherited)}.\nextends: {name}"
    return head.replace("extends: default", extends) + "".join(kept)
