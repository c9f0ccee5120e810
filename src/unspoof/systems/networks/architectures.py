"""The baselines' networks by name, as ONNX graphs and back from those onto a GPU."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import numpy_helper
from torch import nn

from unspoof.native.runtime import Graph, as_array
from unspoof.systems.networks.aasist import FULL, LIGHT, Aasist
from unspoof.systems.networks.fitting import Arrays
from unspoof.systems.networks.graphs import to_onnx
from unspoof.systems.networks.lcnn2021 import LcnnLstm
from unspoof.systems.networks.rawnet import RawNet2

ARCHITECTURES: dict[str, Callable[..., nn.Module]] = {
    "aasist": partial(Aasist, FULL),
    "aasist-l": partial(Aasist, LIGHT),
    "rawnet2": RawNet2,
    "lcnn2021": LcnnLstm,
}


def build(architecture: str, **options: Any) -> nn.Module:
    return ARCHITECTURES[architecture](**options)


def stored(network: nn.Module, recipe: dict[str, Any], length: int | None) -> Arrays:
    """A graph for waves of this length, or any, and the arguments that `build` the network."""
    example = np.ones(length or 16_000, np.float32)
    graph = to_onnx(network, example, any_length=length is None, fold=False)
    return {"onnx": as_array(graph), "recipe": as_array(json.dumps(recipe).encode())}


class TorchGraph(Graph):
    """A stored network, run by PyTorch with the weights of its graph.

    Whoever trains on a GPU has PyTorch for it, and seldom ONNX Runtime's build for it.
    """

    def __init__(self, arrays: Arrays, device: str) -> None:
        super().__init__(arrays["onnx"])
        graph = onnx.load_from_string(arrays["onnx"].tobytes()).graph
        weights = {
            each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer
        }
        # Of equal weights the graph holds one, and copies it to the others.
        copies = (n for n in graph.node if n.op_type == "Identity" and n.input[0] in weights)
        weights |= {node.output[0]: weights[node.input[0]] for node in copies}
        network = build(**json.loads(arrays["recipe"].tobytes()))
        network.load_state_dict({name: weights[name] for name in weight_names(network)})
        self._network, self._device = network.to(device).eval(), device

    def __call__(self, values: NDArray[Any] | Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        # Without TensorFloat-32, whose ten bits would move scores away from a processor's.
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return [self._network(torch.tensor(values, device=self._device)).cpu().numpy()]


def weight_names(network: nn.Module) -> list[str]:
    return [name for name in network.state_dict() if not name.endswith("num_batches_tracked")]
