"""The examples in the docs work as written."""

import re
import shutil
from pathlib import Path

import pytest

from wildflare import Guard
from wildflare.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"(?m)^#+ (.*)", prose(target))
    return anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "policies/examples/shop", tmp_path / "shop"))
    Path("shouting.py").write_text(blocks(ROOT / "docs/plugins.md", "python")[0])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_whole_policies_are_valid_and_links_lead_somewhere(shop, page):
    for policy in blocks(page, "yaml"):
        if policy.startswith("version:"):
            Path("wildflare.yaml").write_text(policy, encoding="utf-8")
            assert Guard.load("wildflare.yaml", plugins=["shouting.py"]).policy.rules
    targets = re.findall(r"\]\((?!https:)([^)]+)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [target for target in targets if not leads_somewhere(page, target)] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []


def test_the_plugin_tutorial_runs(shop, monkeypatch):
    monkeypatch.syspath_prepend(".")
    names = {}
    for code in blocks(ROOT / "docs/plugins.md", "python")[1:]:
        exec(code, names)
    assert names["guard"].check_input("hurry up").action == "allow"


def test_the_readme_runs(shop, capsys):
    Path("wildflare.yaml").write_text(blocks(PAGES[0], "yaml")[0])
    [code] = blocks(PAGES[0], "python")
    exec(code)
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)
    assert main(["test"]) == 0
