"""Writes a BERT model's weights as an ONNX graph, with no need of torch.

In int8, each token is quantised on a scale of its own. That keeps closer to the float model than one scale
for a whole input, and lets texts share a batch without moving each other's results.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_FUSED = "com.microsoft"
_INPUTS = ("input_ids", "token_type_ids", "attention_mask")
_LAST_AXIS = np.array([-1])
_LARGEST_WEIGHT = 63  # with seven bits, sums cannot saturate on a CPU that lacks VNNI

type _Value = str | NDArray[Any] | np.generic
"""A node's output, by name, or a constant."""


def write_graph(config: Mapping[str, Any], weights: Path, path: Path, int8: bool) -> None:
    """The graph gives each token's last state or, if the model classifies, its logits."""
    bert = (_Int8Bert if int8 else _Bert)(config, weights)
    classifies = "BertForSequenceClassification" in config.get("architectures", ())
    output = bert.states(first_only=classifies)
    if classifies:
        output = bert.logits(output)
    elif "BertForTokenClassification" in config.get("architectures", ()):
        output = bert.token_logits(output)
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, ["texts", "tokens"]) for name in _INPUTS]
    outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
    graph = helper.make_graph(bert.nodes, "bert", inputs, outputs, bert.constants)
    operators = [helper.make_opsetid("", 21), helper.make_opsetid(_FUSED, 1)]
    path.write_bytes(helper.make_model(graph, opset_imports=operators, ir_version=10).SerializeToString())


class _Bert:
    """Between the attention steps, the tokens of all the texts are the rows of one matrix."""

    def __init__(self, config: Mapping[str, Any], weights: Path) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._config = config
        self._weights = {
            name.removeprefix("bert."): values.astype(np.float32, copy=False)
            for name, values in load_file(weights).items()
        }
        shape = self._op("Shape", "input_ids")
        self._rows = self._op("ReduceProd", shape)
        self._by_text = self._op("Concat", shape, np.array([config["hidden_size"]]), axis=0)
        self._by_token = np.array([-1, config["hidden_size"]])
        self._lengths = self._op("ReduceSum", "attention_mask", _LAST_AXIS, keepdims=0)

    def states(self, first_only: bool) -> str:
        """A classifier reads only each text's first token, so most of its last layer can skip the rest."""
        states, layers = self._embeddings(), self._config["num_hidden_layers"]
        for number in range(layers):
            layer = f"encoder.layer.{number}"
            mixed = self._attention(states, f"{layer}.attention")
            if first_only and number == layers - 1:
                mixed, states = self._first_tokens(mixed), self._first_tokens(states)
                self._rows = self._op("Shape", "input_ids", end=1)
            states = self._feed_forward(self._output(mixed, states, f"{layer}.attention"), layer)
        return states if first_only else self._op("Reshape", states, self._by_text)

    def logits(self, first: str) -> str:
        pooled = self._op("Tanh", self._op("Gemm", first, *self._parameters("pooler.dense"), transB=1))
        return self._op("Gemm", pooled, *self._parameters("classifier"), transB=1)

    def token_logits(self, states: str) -> str:
        weight, bias = self._parameters("classifier")
        return self._op("Add", self._op("MatMul", states, weight.T), bias)

    def _embeddings(self) -> str:
        words, places, segments = (
            self._weights[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        found = self._op("Gather", words.astype(np.float16), "input_ids")
        summed = self._op(
            "Sum",
            self._op("Cast", found, to=TensorProto.FLOAT),
            self._op("Slice", places, np.array([0]), self._op("Shape", "input_ids", start=1)),
            self._op("Gather", segments, "token_type_ids"),
        )
        return self._normalise(self._op("Reshape", summed, self._by_token), "embeddings.LayerNorm")

    def _attention(self, states: str, name: str) -> str:
        parts = [f"{name}.self.{part}" for part in ("query", "key", "value")]
        projected = [self._op("Reshape", part, self._by_text) for part in self._multiply(states, *parts)]
        biases = np.concatenate([self._weights[f"{part}.bias"] for part in parts])
        heads = self._config["num_attention_heads"]
        mixed = self._op(
            "MultiHeadAttention", *projected, biases, self._lengths, domain=_FUSED, num_heads=heads
        )
        return self._op("Reshape", mixed, self._by_token)

    def _first_tokens(self, states: str) -> str:
        return self._op("Gather", self._op("Reshape", states, self._by_text), np.int64(0), axis=1)

    def _feed_forward(self, states: str, layer: str) -> str:
        dense = f"{layer}.intermediate.dense"
        [wide] = self._multiply(states, dense)
        wide = self._op("BiasGelu", wide, self._weights[f"{dense}.bias"], domain=_FUSED)
        return self._output(wide, states, layer)

    def _output(self, states: str, residual: str, name: str) -> str:
        dense = f"{name}.output.dense"
        projected = self._op("Add", *self._multiply(states, dense), self._weights[f"{dense}.bias"])
        return self._normalise(self._op("Add", projected, residual), f"{name}.output.LayerNorm")

    def _multiply(self, states: str, *names: str) -> list[str]:
        return [self._op("MatMul", states, self._weights[f"{name}.weight"].T) for name in names]

    def _normalise(self, states: str, name: str) -> str:
        """Spelt out, because onnxruntime's own layer norm takes three times as long on a CPU."""
        gain, bias = self._parameters(name)
        centred = self._op("Sub", states, self._op("ReduceMean", states, _LAST_AXIS))
        variance = self._op("ReduceMean", self._op("Mul", centred, centred), _LAST_AXIS)
        deviation = self._op("Sqrt", self._op("Add", variance, np.float32(self._config["layer_norm_eps"])))
        unit = self._op("Mul", centred, self._op("Reciprocal", deviation))
        return self._op("Add", self._op("Mul", unit, gain), bias)

    def _parameters(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _op(self, kind: str, *inputs: _Value, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: NDArray[Any] | np.generic) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


class _Int8Bert(_Bert):
    def _multiply(self, states: str, *names: str) -> list[str]:
        if states.startswith("BiasGelu"):
            # GELU is never below -0.17, so most of the levels can go to the values above zero.
            sizes, least, zero = states, 1.2, np.uint8(32)
        else:
            sizes, least, zero = self._op("Abs", states), 1e-6, np.uint8(128)
        largest = self._op("Max", self._op("ReduceMax", sizes, _LAST_AXIS), np.float32(least))
        scales = self._op("Mul", largest, np.float32(1 / (255 - zero)))
        zeros = self._op("Expand", zero, self._rows)
        levels = self._op("QuantizeLinear", states, self._op("Reshape", scales, _LAST_AXIS), zeros, axis=0)
        return [self._op("Mul", self._multiply_levels(levels, zero, name), scales) for name in names]

    def _multiply_levels(self, levels: str, zero: np.uint8, name: str) -> str:
        weight = self._weights[f"{name}.weight"].T
        scales = np.maximum(np.abs(weight).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        rounded = np.rint(weight / scales).astype(np.int8)
        return self._op("MatMulIntegerToFloat", levels, rounded, np.float32(1), scales, zero, domain=_FUSED)
