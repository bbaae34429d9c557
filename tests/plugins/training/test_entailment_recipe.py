"""`wildflare train entailment` and its export, on a tiny random DeBERTa."""

import json
import shutil
from itertools import product

import pytest
from huggingface_hub import hf_hub_download

from wildflare.cli import main
from wildflare_plugins.detectors.safety import SHIPPED

pytestmark = pytest.mark.full

BASE = "cross-encoder/nli-deberta-v3-xsmall"


@pytest.fixture
def tiny(tmp_path):
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "pooler_hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.AutoConfig.from_pretrained(BASE)
    config.update(sizes | {"intermediate_size": 64, "initializer_range": 0.2})
    transformers.DebertaV2ForSequenceClassification(config).save_pretrained(tmp_path / "tiny")
    shutil.copy(hf_hub_download(BASE, "tokenizer.json"), tmp_path / "tiny")
    return tmp_path / "tiny"


def run(*words):
    return main(list(map(str, words)))


@pytest.mark.parametrize("first_only", [False, True])
def test_our_arithmetic_is_that_of_transformers(tiny, first_only):
    import torch
    from transformers import AutoModel

    from wildflare_plugins.training.deberta import last_states

    model = AutoModel.from_pretrained(tiny).eval()
    ids = torch.randint(4, 30_000, (2, 300))
    mask = (torch.arange(300) < torch.tensor([[300], [170]])).long()
    ours = last_states(model, ids, mask, first_only=first_only)[:, :170]
    theirs = model(input_ids=ids, attention_mask=mask)[0][:, : ours.shape[1]]
    assert torch.allclose(ours, theirs, atol=1e-3)


def test_a_model_is_distilled_exported_and_used(tiny, write, tmp_path, guard_for, monkeypatch):
    from wildflare_plugins.training.entailment import recipe

    rows = [
        f"The {thing} is {colour}.,It looks {word}.,{word == 'dreadful'}"
        for thing, colour in product(["lamp", "boat", "coat", "door"], ["red", "blue", "pink"])
        for word in (colour, "dreadful")
    ]
    data = write("rows.csv", "\n".join(["context,answer,hallucinated", *rows]))
    monkeypatch.setattr(recipe, "TEACHER", str(tiny))
    monkeypatch.setattr("wildflare_plugins.training.loop._FEWEST_TOKENS", 100)
    options = ["--base", tiny, "--distil", "--epochs", 20, "--rate", 0.003]
    assert run("train", "entailment", data, *options, "-o", tmp_path / "run") == 0
    assert run("export", tmp_path / "run", "-o", tmp_path / "model", "--threshold", "unsupported=0.99") == 0
    assert json.loads((tmp_path / "model/thresholds.json").read_text())["thresholds"]["unsupported"] == 0.99
    guard = guard_for("output: [{id: h, detect: hallucination, with: {model: model}}]")
    right, wrong = (
        guard.check_output(f"It looks {word}.", context=["The lamp is red."]).rules[0].score
        for word in ("red", "dreadful")
    )
    assert wrong > right + 0.15


def test_a_ready_made_nli_model_exports_and_judges(tmp_path, guard_for):
    assert run("export", BASE, "--no-int8", "-o", tmp_path / "model") == 0
    guard = guard_for("output: [{id: h, detect: hallucination, with: {model: model}}]")

    def labels(answer, question=""):
        verdict = guard.check_output(
            answer, question=question, context=["The owner adores cats. A bowl costs $4."]
        )
        return [finding.label for finding in verdict.findings]

    assert [labels("The owner loves cats."), labels("The owner hates cats.")] == [[], ["contradicted"]]
    assert labels("The owner is a retired teacher from the north.") != []
    assert labels("Hello! A bowl costs $4. I don't know more.") == []
    assert [bool(labels(reply, "What does the owner adore?")) for reply in ("Cats", "Dogs")] == [False, True]


def test_mistakes_are_named(write, tmp_path, capsys):
    data = write(
        "rows.csv", "context,answer,hallucinated\nIt is red.,It is red.,no\nIt is red.,It is big.,yes"
    )
    for words, cause in [
        (
            ["train", "entailment", write("one.csv", "context,answer,hallucinated\na,b,no")],
            "both right and",
        ),
        (["train", "entailment", data, "--base", SHIPPED], "is not a DeBERTa-v3"),
        (["export", SHIPPED, "--threshold", "unsupported=0.5"], "has no label 'unsupported'"),
    ]:
        capsys.readouterr()
        assert run(*words, "-o", tmp_path / "out") == 2
        assert cause in capsys.readouterr().err
