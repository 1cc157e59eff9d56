"""The layers of a BERT or RoBERTa, with int8 matrix products on ONNX Runtime.

The graph is written out here, as exporting one takes PyTorch longer than a whole `fit`.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import cached_property, partial
from typing import Any

import numpy
import torch
from torch import Tensor, nn

from .threads import cores, one_thread

FAMILY = ("bert", "camembert", "roberta", "xlm-roberta")
# Without VNNI, a CPU sums products in pairs in 16 bits, which weights up to 127 would overflow.
MAX_WEIGHT = 96
# The byte that stands for 0. GELU's output never falls below -0.17, so it leaves little room there.
ZERO, GELU_ZERO, GELU_FLOOR = 128, 16, 0.17
CONTRIB = "com.microsoft"


def supports_int8(network: Any) -> bool:
    """Whether the graph computes what this network does."""
    config = network.config
    return config.model_type in FAMILY and config.hidden_act == "gelu" and not config.is_decoder


class Int8Layers:
    """Each piece is scaled by itself and nothing is padded, so no result depends on its batch."""

    def __init__(self, network: Any, probe: Tensor) -> None:
        """`probe` is the piece ids of any ordinary text, shape [1, length]."""
        self.network, self.probe = network, probe
        # By process too: a session's threads do not survive a fork, where freeing it would hang.
        self._sessions: dict[tuple[int, int], Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sessions": {}}

    def __call__(self, batches: Sequence[Tensor]) -> list[Tensor]:
        """From piece ids, [windows, length], to their last states, [windows, length, width]."""
        # A batch to each core is a tenth faster than all the cores on one batch.
        workers, threads = (cores(), 1) if len(batches) >= 2 * cores() else (1, cores())
        session = self._session(threads)
        with one_thread(), ThreadPoolExecutor(workers) as pool:
            inputs = [{"input": self._embed(ids).numpy()} for ids in batches]
            outputs = (pool.map if workers > 1 else map)(partial(session.run, None), inputs)
            return [torch.from_numpy(states) for (states,) in outputs]

    def _embed(self, ids: Tensor) -> Tensor:
        return self.network.embeddings(input_ids=ids).float()

    def _session(self, threads: int) -> Any:
        if (key := (os.getpid(), threads)) not in self._sessions:
            # Its official builds report to Microsoft, unless this is set when it loads.
            os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
            from onnxruntime import GraphOptimizationLevel, InferenceSession, SessionOptions

            options = SessionOptions()
            options.intra_op_num_threads = threads
            # It would fuse sums and norms into an operator that is three times slower.
            options.graph_optimization_level = GraphOptimizationLevel.ORT_DISABLE_ALL
            options.enable_mem_pattern = False  # it would keep a plan for each shape of batch
            options.add_session_config_entry("session.force_spinning_stop", "1")  # torch runs next
            self._sessions[key] = InferenceSession(self._graph, options, ["CPUExecutionProvider"])
        return self._sessions[key]

    @cached_property
    @torch.no_grad()
    def _graph(self) -> bytes:
        graph, states, output = _Graph(), self._embed(self.probe), "input"
        for stored in self.network.encoder.layer:
            layer = deepcopy(stored).float()
            states, peaks = _observe(layer, states)
            output = _add_layer(graph, output, layer, peaks)
        return graph.to_bytes(output)


class _Graph:
    """An ONNX graph with one float tensor in, called "input", and one out."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and name its output. An input is such a name, or else a constant."""
        from onnx import helper, numpy_helper

        names, output = [], f"node{len(self.nodes)}"
        for each in inputs:
            if not isinstance(each, str):
                constant = numpy_helper.from_array(numpy.asarray(each), f"c{len(self.constants)}")
                self.constants.append(constant)
            names.append(each if isinstance(each, str) else constant.name)
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def to_bytes(self, output: str) -> bytes:
        from onnx import TensorProto, helper

        ends = [
            [helper.make_tensor_value_info(n, TensorProto.FLOAT, None)] for n in ("input", output)
        ]
        graph = helper.make_graph(self.nodes, "layers", ends[0], ends[1], self.constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def _observe(layer: nn.Module, states: Tensor) -> tuple[Tensor, dict[nn.Module, Tensor]]:
    """Run a layer, and note how large each input of each of its linear parts gets."""
    peaks = {}

    def note(linear: nn.Module, inputs: tuple[Tensor]) -> None:
        peaks[linear] = inputs[0].abs().amax((0, 1))

    for part in layer.modules():
        if isinstance(part, nn.Linear):
            part.register_forward_pre_hook(note)
    return layer(states), peaks


def _add_layer(graph: _Graph, states: str, layer: Any, peaks: dict[nn.Module, Tensor]) -> str:
    def project(inputs: str, *linears: Any, zero: int = ZERO) -> list[str]:
        return _add_products(graph, inputs, linears, peaks[linears[0]], zero)

    def close(block: Any, inputs: str, residual: str, zero: int = ZERO) -> str:
        norm, (product,) = block.LayerNorm, project(inputs, block.dense, zero=zero)
        total = graph.add("Add", graph.add("Add", product, block.dense.bias), residual)
        return graph.add("LayerNormalization", total, norm.weight, norm.bias, epsilon=norm.eps)

    heads, widen = layer.attention.self, layer.intermediate.dense
    linears = (heads.query, heads.key, heads.value)
    parts = (*project(states, *linears), torch.cat([each.bias for each in linears]))
    context = graph.add(
        "MultiHeadAttention", *parts, num_heads=heads.num_attention_heads, domain=CONTRIB
    )
    states = close(layer.attention.output, context, states)
    wide = graph.add("BiasGelu", *project(states, widen), widen.bias, domain=CONTRIB)
    return close(layer.output, wide, states, GELU_ZERO)


def _add_products(graph: _Graph, inputs: str, linears: Any, peaks: Tensor, zero: int) -> list[str]:
    """Round the inputs to bytes once, and multiply them by each linear part's weights."""
    # A few inputs dwarf the rest, so they pass half their size on to the weights (SmoothQuant).
    shrink = (peaks / peaks.median().clamp(min=1)).clamp(min=1).sqrt()
    shrink = shrink.log2().mul(4).round().div(4).exp2()  # coarse, so all machines agree on it
    inputs = graph.add("Mul", inputs, 1 / shrink)
    sizes = inputs if zero == GELU_ZERO else graph.add("Abs", inputs)
    least = numpy.float32(GELU_FLOOR * (255 - zero) / zero)
    largest = graph.add("Max", graph.add("ReduceMax", sizes, [-1]), least)  # [windows, length, 1]
    step, offset = numpy.float32(1 / (255 - zero)), numpy.uint8(zero)
    scaled = graph.add("Mul", inputs, graph.add("Reciprocal", largest))
    rounded, products = graph.add("QuantizeLinear", scaled, step, offset), []
    for linear in linears:
        weight = linear.weight * shrink  # [outputs, inputs]
        steps = weight.abs().amax(1).clamp(min=1e-12) / MAX_WEIGHT
        whole = weight.div_(steps[:, None]).round_().to(torch.int8).T
        parts = (rounded, whole, step, steps, offset)
        product = graph.add("MatMulIntegerToFloat", *parts, domain=CONTRIB)
        products.append(graph.add("Mul", product, largest))
    return products
