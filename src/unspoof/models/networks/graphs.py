"""From a PyTorch network to the ONNX graph that scores."""

import io
import warnings

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from torch import Tensor, nn

_QUANTISED_FROM = 50_000
_RUNTIME_DOMAIN = "com.microsoft"


def to_onnx(network: nn.Module, example: NDArray[np.float32], quantise: bool = False) -> bytes:
    """The graph takes a batch of one, of any length along axis 1. The network is used up.

    With `quantise`, large weights take a byte each, and products with them run in integers.
    """
    network = network.cpu().eval()
    for module in network.modules():
        for name, child in module.named_children():
            if quantise and isinstance(child, nn.Conv1d) and _is_plain(child):
                setattr(module, name, _ConvolutionAsProduct(child))
    for module in network.modules():
        for name in list(getattr(module, "parametrizations", ())):
            nn.utils.parametrize.remove_parametrizations(module, name)
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            (torch.from_numpy(example[None]),),
            file,  # type: ignore[arg-type]
            input_names=["input"],
            dynamic_axes={"input": {1: "time"}},
            opset_version=20,
            dynamo=False,
        )
    graph = onnx.load_from_string(file.getvalue())
    if quantise:
        _quantise(graph.graph)
        graph.opset_import.append(helper.make_opsetid(_RUNTIME_DOMAIN, 1))
    return graph.SerializeToString()


def _is_plain(convolution: nn.Conv1d) -> bool:
    return convolution.groups == 1 and convolution.padding == (0,) and convolution.in_channels > 1


class _ConvolutionAsProduct(nn.Module):
    """The same function as a matrix product, for which ONNX Runtime has fast integer kernels."""

    def __init__(self, convolution: nn.Conv1d) -> None:
        super().__init__()
        self.size, self.stride = convolution.kernel_size[0], convolution.stride[0]
        self.weight = nn.Parameter(convolution.weight.permute(2, 1, 0).flatten(0, 1))
        self.bias = convolution.bias

    def forward(self, values: Tensor) -> Tensor:
        rows = values.transpose(1, 2)
        taps = [rows[:, k : k + 1 - self.size or None : self.stride] for k in range(self.size)]
        product = torch.cat(taps, dim=2) @ self.weight
        return (product if self.bias is None else product + self.bias).transpose(1, 2)


def _quantise(graph: onnx.GraphProto) -> None:
    """Store each large weight as bytes with a scale for each output."""
    weights = {w.name: w for w in graph.initializer if np.prod(w.dims) >= _QUANTISED_FROM}
    nodes = []
    for node in graph.node:
        if node.op_type not in ("MatMul", "Conv") or node.input[1] not in weights:
            nodes.append(node)
            continue
        name, is_product = node.input[1], node.op_type == "MatMul"
        values = numpy_helper.to_array(weights[name])
        # Processors without VNNI add pairs of byte products in 16 bits, so one bit must be spare.
        largest = 63 if is_product else 127
        scale = np.abs(values).max(0 if is_product else (1, 2), keepdims=True) / largest + 1e-12
        graph.initializer.remove(weights.pop(name))
        graph.initializer.extend(
            [
                numpy_helper.from_array(np.round(values / scale).astype(np.int8), f"{name}.bytes"),
                numpy_helper.from_array(scale[0] if is_product else scale, f"{name}.scale"),
            ]
        )
        nodes += _integer_product(node) if is_product else [*_widened(name), node]
    del graph.node[:]
    graph.node.extend(nodes)


def _integer_product(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    rows, name = node.input
    inputs = [rows, f"{name}.bytes", f"{name}.scale"]
    return [helper.make_node("DynamicQuantizeMatMul", inputs, node.output, domain=_RUNTIME_DOMAIN)]


def _widened(name: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Cast", [f"{name}.bytes"], [f"{name}.whole"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", [f"{name}.whole", f"{name}.scale"], [name]),
    ]
