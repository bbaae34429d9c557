"""`format-1` holds a policy, an index and two model folders as the first release saved them.

Every later release must open them, so they are never made again: a new format gets a new folder.
"""

import os
import shutil
from pathlib import Path

import pytest

from wildflare import Guard
from wildflare.cli import main
from wildflare.errors import ModelError
from wildflare_plugins._shipped import seal
from wildflare_plugins.training.publishing import publish

ANSWER = "Returns are accepted within 30 days."
DAMAGE = {
    "emptied": lambda file: file.write_bytes(b""),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
    "deleted": Path.unlink,
}


@pytest.fixture
def shop(tmp_path):
    folder = Path(shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "shop"))
    shutil.unpack_archive(folder / "index.tar.gz", folder)
    return folder / "wildflare.yaml"


def test_the_policy_and_its_models_mean_what_they_did(shop):
    assert main(["test", str(shop)]) == 0


def test_the_index_is_read_and_not_built_again(shop):
    guard = Guard.load(shop)
    [passage] = guard.retrieve("Can I return it?", where={"tenant": "a"})
    assert (passage.id, passage.text, passage.fields["tenant"]) == ("returns", ANSWER, "a")
    [faq] = (rule.plugin for rule in guard.policy.rules if rule.id == "faq")
    assert faq.store.changes == (2, 0, 0, 0, 0)


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("part", ["data/*", "_indices/*/*", "_versions/*.manifest", "_refs/tags/*"])
def test_a_damaged_index_is_built_again(shop, part, damage):
    files = list(shop.parent.glob(f"index/*/{part}"))
    assert files
    for file in files:
        DAMAGE[damage](file)
    assert [passage.text for passage in Guard.load(shop).retrieve("Can I return it?")] == [ANSWER]


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "config.json", "thresholds.json"])
def test_a_damaged_model_blocks_and_is_named(shop, name, damage):
    DAMAGE[damage](shop.with_name("safety") / name)
    guard = Guard.load(shop)
    assert guard.check_input("Hello").blocked
    with pytest.raises(ModelError, match="safety"):
        guard.prepare()


def test_weights_that_are_damaged_yet_open_are_caught_by_the_checksum_of_an_export(shop):
    graph = shop.with_name("safety") / "model.onnx"
    seal(graph.parent)
    assert Guard.load(shop).check_input("You idiot").rules[1].status == "flagged"
    graph.write_bytes(graph.read_bytes().replace(b"\0\0\x80\x3f", bytes(4)))  # Each weight of 1 becomes 0.
    os.utime(graph, (1, 1))
    assert "is damaged" in Guard.load(shop).check_input("You idiot").rules[1].error


@pytest.mark.parametrize("moved", range(4))
def test_an_export_that_is_stopped_leaves_no_mixture_that_opens(shop, monkeypatch, moved):
    model, steps, replace = shop.with_name("safety"), iter(range(moved)), Path.replace
    draft = Path(shutil.copytree(model, shop.with_name("draft")))
    monkeypatch.setattr(Path, "replace", lambda *paths: (next(steps), replace(*paths)))
    with pytest.raises(StopIteration):
        publish(draft, model, "model.onnx")
    with pytest.raises(ModelError, match="has no ONNX file"):
        Guard.load(shop).prepare()
