import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from wildflare import Guard
from wildflare.cli import main
from wildflare.errors import PluginError

ROOT = Path(__file__).parents[3]
SHOUTING = '''
from wildflare.plugin import Detector, Match, PluginOptions, hookimpl

class Shouting(Detector):
    """Finds text in capitals."""

    name = "shouting"
    labels = ("shouting",)

    class Options(PluginOptions):
        shortest: int = 3

    def detect(self, text, context):
        if text.isupper() and len(text) >= self.options.shortest:
            yield Match("shouting")

@hookimpl
def wildflare_detectors():
    return [Shouting]
'''


def test_a_file_adds_its_plugins_to_one_guard(write, guard_for):
    policy = "input: [{id: s, detect: shouting, with: {shortest: 5}}]"
    guard = guard_for(policy, write("shouting.py", SHOUTING))
    assert [guard.check_input(text).action for text in ("HELLO", "HEY")] == ["block", "allow"]
    with pytest.raises(Exception, match="unknown plugin 'shouting'"):
        guard_for(policy)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("wildflare_detectors", "wildflare_detector", "unknown hook 'wildflare_detector'"),
        ("@hookimpl", "", "registers no plugin"),
        ("wildflare_detectors", "wildflare_wrappers", "subclasses of Wrapper"),
        ("def detect", "def check", "needs a `detect` method"),
        ('name = "shouting"', "", "needs a `name`"),
        ('name = "shouting"', 'name = "keywords"', "already called 'keywords'"),
        ("Options(PluginOptions)", "Options", "must extend"),
        ("@hookimpl", "raise SystemExit(0)\n@hookimpl", "SystemExit"),
        ("from wildflare.plugin", "from absent", "ModuleNotFoundError"),
    ],
)
def test_a_broken_plugin_names_the_cause(write, old, new, cause):
    with pytest.raises(PluginError, match=cause):
        Guard.load("patterns", plugins=[write("broken.py", SHOUTING.replace(old, new))])


def test_an_installed_package_is_imported_only_when_a_policy_names_it(write, tmp_path):
    write("package/loud_rules.py", SHOUTING + "\nprint('imported')")
    write(
        "package/pyproject.toml",
        """
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        [project]
        name = "loud-rules"
        version = "1"
        entry-points.wildflare.loud = "loud_rules"
        [tool.hatch.build.targets.wheel]
        include = ["loud_rules.py"]
        """,
    )
    site = tmp_path / "site"
    install = [
        find_uv_bin(),
        "pip",
        "install",
        "--python",
        sys.executable,
        "--target",
        site,
        tmp_path / "package",
    ]
    subprocess.run(install, check=True, capture_output=True)

    def check(policy):
        command = [sys.executable, "-m", "wildflare", "check", "HELLO", "-p", policy]
        return subprocess.run(
            command, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True
        )

    named = check(write("p.yaml", "version: 1\ninput: [{id: s, detect: loud/shouting}]"))
    assert (named.returncode, named.stdout.split()[:2]) == (1, ["imported", "block"])
    assert check("patterns").stdout.startswith("allow")


@pytest.fixture
def install(write, tmp_path, monkeypatch):
    """install(package, entry_point, source) leaves what pip would."""

    def install(package, entry_point, source):
        write(f"site/{package}.py", source)
        write(f"site/{package}-1.dist-info/METADATA", f"Name: {package}\nVersion: 1")
        write(f"site/{package}-1.dist-info/entry_points.txt", f"[wildflare]\n{entry_point} = {package}")
        monkeypatch.syspath_prepend(tmp_path / "site")

    return install


def test_a_broken_or_clashing_package_is_named_and_harms_no_other(install, guard_for, capsys):
    install("sound_rules", "sound", SHOUTING)
    install("broken_rules", "broken", "import absent")
    install("first_twin", "twin", SHOUTING)
    install("second_twin", "twin", SHOUTING)
    assert guard_for("input: [{id: s, detect: sound/shouting}]").check_input("HELLO").blocked
    causes = {"broken": "broken: ModuleNotFoundError", "twin": "first_twin and second_twin both"}
    for package, cause in causes.items():
        with pytest.raises(Exception, match=cause):
            guard_for(f"input: [{{id: s, detect: {package}/shouting}}]")
    assert main(["plugins"]) == 1
    listed, errors = capsys.readouterr()
    assert "sound/shouting" in listed
    assert all(cause in errors for cause in causes.values())


def test_a_plugin_that_returns_nonsense_is_named(write, guard_for):
    file = write("shouting.py", SHOUTING.replace('yield Match("shouting")', "yield 7"))
    [rule] = guard_for("input: [{id: s, detect: shouting}]", file).check_input("HELLO").rules
    assert rule.error == "plugin 'shouting' gave int in place of a Match"


def imports_in(folder):
    for file in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes(), feature_version=(3, 12))):
            if isinstance(node, ast.ImportFrom):
                yield file, node.module
            elif isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)


def test_built_in_plugins_use_only_public_modules():
    public = ("plugin", "errors", "records", "progress", "cache", "keys", "models", "llm")
    used = {module for _, module in imports_in(ROOT / "plugins") if module.startswith("wildflare.")}
    assert {module.split(".")[1] for module in used} <= set(public)
    assert not [module for module in used if module.startswith("wildflare.plugin.") or "._" in module]


def test_in_the_engine_only_the_cli_imports_the_built_in_plugins():
    users = {
        file.relative_to(ROOT).parts[2]
        for file, module in imports_in(ROOT / "engine")
        if "wildflare_plugins" in module
    }
    assert users <= {"cli"}
