"""`wildflare train hallucination` and its export."""

from itertools import product

import pytest

from wildflare.cli import main
from wildflare_plugins.detectors import hallucination, safety

pytestmark = pytest.mark.full


def run(*words):
    return main(list(map(str, words)))


@pytest.fixture
def data(write):
    things = product(["lamp", "boat", "coat", "door", "chair"], ["red", "blue", "pink", "green"])
    rows = [
        f"The {thing} is {colour}.,It is a {word} {thing}.,{word == 'stolen'}"
        for thing, colour in things
        for word in (colour, "stolen")
    ]
    return write("rows.csv", "\n".join(["context,answer,hallucinated", *rows]))


@pytest.mark.parametrize("base", [(), ("--base", hallucination.SHIPPED)])
def test_a_model_is_trained_exported_and_used(data, base, tmp_path, guard_for):
    assert run("train", "hallucination", data, *base, "--epochs", 400, "-o", tmp_path / "run") == 0
    assert run("export", tmp_path / "run", "-o", tmp_path / "model") == 0
    guard = guard_for("output: [{id: h, detect: hallucination, with: {model: model}}]")
    verdicts = (
        guard.check_output(f"It is a {word} sofa.", context=["The sofa is white."])
        for word in ("white", "stolen")
    )
    assert [verdict.blocked for verdict in verdicts] == [False, True]


def test_a_base_of_another_kind_is_named(data, tmp_path, capsys):
    assert run("train", "hallucination", data, "--base", safety.SHIPPED, "-o", tmp_path / "run") == 2
    assert "is not a Model2Vec table" in capsys.readouterr().err
