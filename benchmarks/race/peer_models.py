"""Saves `unitary/toxic-bert` as a peer loads it: `python peer_models.py PEER FOLDER NAME@COMMIT`."""

from __future__ import annotations

import sys
from pathlib import Path

import torch
from transformers import AutoTokenizer, BertForSequenceClassification


def main(peer: str, folder: Path, name: str, revision: str) -> None:
    model = BertForSequenceClassification.from_pretrained(name, revision=revision).eval()
    # LLM Guard ignores labels that are not on its own list.
    model.config.id2label[0] = "toxicity"
    model.config.save_pretrained(folder)
    AutoTokenizer.from_pretrained(name, revision=revision).save_pretrained(folder)
    (_export_onnx if peer == "llm_guard" else _pack_checkpoint)(model, folder)


def _export_onnx(model: BertForSequenceClassification, folder: Path) -> None:
    """LLM Guard's own export fails on a recent torch."""
    inputs = ["input_ids", "attention_mask"]
    torch.onnx.export(
        model,
        tuple(torch.ones(1, 8, dtype=torch.long) for _ in inputs),
        folder / "model.onnx",
        input_names=inputs,
        output_names=["logits"],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in inputs} | {"logits": {0: "batch"}},
        dynamo=False,
    )


def _pack_checkpoint(model: BertForSequenceClassification, folder: Path) -> None:
    """These are the weights of Detoxify's `original` model, which it would fetch from GitHub."""
    labels = list(model.config.id2label.values())
    architecture = {
        "model_type": str(folder),
        "model_name": "BertForSequenceClassification",
        "tokenizer_name": "BertTokenizer",
        "num_classes": len(labels),
    }
    config = {"arch": {"args": architecture}, "dataset": {"args": {"classes": labels}}}
    torch.save({"config": config, "state_dict": model.state_dict()}, folder / "model.ckpt")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), *sys.argv[3].split("@"))
