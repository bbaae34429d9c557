"""Makes an ONNX graph skip the work whose result it would not use."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper


def branch(path: Path) -> None:
    """Where a graph ends in `Where(condition, quick, slow)`, work `slow` out only if some row needs it."""
    model = onnx.load(path)
    graph = model.graph
    (output,) = graph.output
    choice = next(node for node in graph.node if output.name in node.output)
    condition, quick, _ = choice.input
    choice.output[0] = "chosen"
    always = _needed_for(graph, [condition, quick])
    first, rest = (
        [node for node in graph.node if (node.output[0] in always) == kind] for kind in (True, False)
    )
    choosing = [
        helper.make_node("Cast", [condition], ["is_quick"], to=TensorProto.FLOAT),
        helper.make_node("ReduceMin", ["is_quick"], ["least_quick"], keepdims=0),
        helper.make_node("Cast", ["least_quick"], ["all_quick"], to=TensorProto.BOOL),
        helper.make_node(
            "If",
            ["all_quick"],
            [output.name],
            then_branch=_subgraph([helper.make_node("Identity", [quick], ["quick"])], "quick"),
            else_branch=_subgraph(rest, "chosen"),
        ),
    ]
    # onnxruntime works out again the shapes that were noted for the nodes that moved.
    branched = helper.make_graph([*first, *choosing], graph.name, graph.input, [output], graph.initializer)
    graph.CopyFrom(branched)
    onnx.save(model, path)


def _needed_for(graph: Any, values: Iterable[str]) -> set[str]:
    """The outputs of every node that those values come from. The nodes are in running order."""
    needed = set(values)
    for node in reversed(graph.node):
        if not needed.isdisjoint(filter(None, node.output)):
            needed.update(node.input, node.output)
    return needed


def _subgraph(nodes: Iterable[Any], result: str) -> Any:
    return helper.make_graph(
        list(nodes), result, [], [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)]
    )
