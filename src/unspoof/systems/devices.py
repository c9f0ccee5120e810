"""Where networks score: on a processor, or on a GPU through PyTorch or ONNX Runtime."""

import re

from unspoof.compute import Arrays
from unspoof.errors import UnspoofError, require
from unspoof.native.runtime import Graph, has_gpu_build

# Each process holds the libraries and the weights on the GPU, and a few keep it busy.
GPU_JOBS = 4


def check_device(device: str) -> None:
    if device == "cpu":
        return
    named = re.fullmatch("cuda(?::(0|[1-9][0-9]*))?", device)
    if not named or int(named[1] or 0) >= require("torch", "networks").cuda.device_count():
        raise UnspoofError(f"PyTorch finds no device '{device}'; use cpu, or cuda with a GPU")


def runs_on_gpu(arrays: Arrays) -> bool:
    return "recipe" in arrays or has_gpu_build()


def graph_on(arrays: Arrays, device: str) -> Graph:
    """The graph `onnx`. Only one with a `recipe` can do without ONNX Runtime's build for GPUs."""
    if device == "cpu" or "recipe" not in arrays:
        return Graph(arrays["onnx"], device)
    require("torch", "networks")
    from unspoof.systems.networks.architectures import TorchGraph

    return TorchGraph(arrays, device)
