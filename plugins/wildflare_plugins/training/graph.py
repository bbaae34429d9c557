"""Turns an encoder's ONNX graph into a quick int8 one, and reads the weights back out of it."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from wildflare.models import session as _quiet  # noqa: F401  (switches onnxruntime's telemetry off first)
from wildflare_plugins.training.tracing import optimum_exporter

type Weights = Mapping[str, NDArray[Any]]

GRAPH = "model.onnx"

_QUANTISED, _SCALE, _ZERO = "_quantized", "_scale", "_zero_point"
_TURNED = "_Transposed"  # what the quantiser adds when it makes a Gemm into a MatMul
_FUSED = "com.microsoft"
_ATTENTION_PARTS = ("query", "key", "value")
# Weights that are renamed after their place in the torch model start with one of these.
_AS_IS, _TRANSPOSED = "torch:", "torch.T:"


def from_transformers(model: str, folder: Path, task: str, int8: bool) -> None:
    """Export a hub model, or a folder of one, with its tokenizer and settings."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.absolute()) as scratch:
        optimum_exporter().main_export(model, scratch, task, library_name="transformers", do_validation=False)
        if int8:
            quantise(Path(scratch, GRAPH))
        # The graph goes last, as it is what marks the folder as complete.
        for pattern in (f"{GRAPH}?data", "config.json", "tokenizer.json", GRAPH):
            for file in Path(scratch).glob(pattern):
                file.replace(folder / file.name)


def from_network(network: Any, inputs: Mapping[str, Any], folder: Path, int8: bool) -> None:
    """Trace a network of ours on sample inputs, each a batch of tokens."""
    import torch

    torch.onnx.export(
        network,
        tuple(inputs.values()),
        folder / GRAPH,
        input_names=list(inputs),
        output_names=["logits"],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in inputs} | {"logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,  # onnxruntime's fusions know the graphs of this exporter
    )
    if int8:
        quantise(folder / GRAPH, {name: values.numpy() for name, values in network.state_dict().items()})


def quantise(path: Path, weights: Weights | None = None) -> None:
    """Rewrite a graph with fused operators and int8 weights. With `weights`, it keeps their names."""
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_model

    logging.disable(logging.WARNING)  # both steps give advice through the root logger
    try:
        options = FusionOptions("bert")
        options.enable_embed_layer_norm = False  # its int8 form rounds the layer norm too
        options.enable_bias_skip_layer_norm = False
        options.enable_gelu_approximation = True
        fused = optimize_model(str(path), optimization_options=options, opt_level=0)
        _split_skip_layer_norms(fused.model.graph)
        fused.topological_sort()
        if all(opset.domain != _FUSED for opset in fused.model.opset_import):
            fused.model.opset_import.add(domain=_FUSED, version=1)
        _rename(fused.model.graph, weights or {})
        encoder = [node.name for node in fused.model.graph.node if _is_bulky(node, fused)]
        quantize_dynamic(
            fused.model,
            path,
            nodes_to_quantize=encoder,
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,  # with seven bits, sums cannot saturate on a CPU that lacks VNNI
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )
    finally:
        logging.disable(logging.NOTSET)


def stored_weights(path: Path, *, to_tune: bool) -> dict[str, NDArray[np.float32]]:
    """The torch weights that `quantise` named, as nearly as int8 kept them."""
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer}
    weights: dict[str, NDArray[np.float32]] = {}
    random = np.random.default_rng(0)
    for name, values in stored.items():
        if not name.startswith((_AS_IS, _TRANSPOSED)) or name.endswith((_SCALE, _ZERO)):
            continue
        if name.endswith(_TURNED):
            name, values = name.removesuffix(_TURNED), values.T
        if (plain := name.removesuffix(_QUANTISED)) != name:
            # Weights that sat exactly on the grid would be rounded back to it at the next export, and lose
            # what a short training had added. So each takes some value that would round to the stored one.
            spread = (
                random.uniform(-0.5, 0.5, values.shape) if to_tune and name.startswith(_TRANSPOSED) else 0
            )
            values = (values.astype(np.float32) + spread - stored[plain + _ZERO]) * stored[plain + _SCALE]
        parts = plain.partition(":")[2].split("+")
        values = values.T if name.startswith(_TRANSPOSED) else values
        weights.update(zip(parts, np.split(values.astype(np.float32), len(parts)), strict=True))
    return weights


def _split_skip_layer_norms(graph: Any) -> None:
    """On a CPU the fused operator is eight times slower than its parts. `Sum` is not fused again on load."""
    for node in [node for node in graph.node if node.op_type == "SkipLayerNormalization"]:
        total = node.output[3] if len(node.output) > 3 else f"{node.name}_sum"
        epsilon = onnx.helper.get_node_attr_value(node, "epsilon")
        graph.node.append(onnx.helper.make_node("Sum", node.input[:2], [total], total))
        node.CopyFrom(
            onnx.helper.make_node(
                "LayerNormalization", [total, *node.input[2:]], node.output[:1], node.name, epsilon=epsilon
            )
        )


def _is_bulky(node: Any, model: Any) -> bool:
    """Heads and positions are small and sensitive, so they stay in floating point."""
    tensors = filter(None, map(model.get_initializer, node.input))
    return any(
        tensor.data_type == onnx.TensorProto.FLOAT
        and len(tensor.dims) == 2
        and min(tensor.dims) >= 32
        and (node.op_type != "Gather" or tensor.dims[0] > 4096)
        for tensor in tensors
    )


def _rename(graph: Any, weights: Weights) -> None:
    """Exporting and fusing lose the weights' names, so they are recognised by their values."""
    known = {_digest(values): name for name, values in _forms(weights)}
    names = {}
    for tensor in graph.initializer:
        names[tensor.name] = known.pop(_digest(numpy_helper.to_array(tensor)), tensor.name)
        tensor.name = names[tensor.name]
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]


def _forms(weights: Weights) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each shape that a weight may take in the graph."""
    for name, values in weights.items():
        groups = [[name]]
        if ".query." in name:
            groups.append([name.replace("query", part) for part in _ATTENTION_PARTS])
        for group in groups:
            values = np.concatenate([weights[part] for part in group])
            yield _TRANSPOSED + "+".join(group), values.T
            yield _AS_IS + "+".join(group), values


def _digest(values: NDArray[Any]) -> tuple[tuple[int, ...], bytes]:
    return values.shape, blake2b(values.tobytes()).digest()
