"""Weights as the baselines' authors publish them, read without running anything in the file."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from unspoof.errors import UnspoofError
from unspoof.systems.networks.architectures import ARCHITECTURES, build, weight_names

# From our names to the authors': substitutions, applied in order.
_BLOCK = {r"body\.0": "conv1", r"body\.1": "bn2", r"body\.3": "conv2", "skip": "conv_downsample"}
_AASIST = _BLOCK | {
    r"^norm": "first_bn",
    r"^blocks\.(\d)": r"encoder.\1.0",
    r"^positions": "pos_S",
    r"^decision\.1": "out_layer",
    r"^branches\.1": "branches.2",
    r"^branches\.0": "branches.1",
    r"^branches\.(\d)\.stack": r"master\1",
    r"^branches\.(\d)\.first": r"HtrgGAT_layer_ST\g<1>1",
    r"^branches\.(\d)\.second": r"HtrgGAT_layer_ST\g<1>2",
    r"^branches\.(\d)\.spectral_pool": r"pool_hS\1",
    r"^branches\.(\d)\.temporal_pool": r"pool_hT\1",
    r"^spectral\.1": "GAT_layer_S",
    r"^temporal\.1": "GAT_layer_T",
    r"^spectral\.2": "pool_S",
    r"^temporal\.2": "pool_T",
    "temporal": "proj_type1",
    "spectral": "proj_type2",
    r"graph\.attend\.edges\.0": "att_weight11",
    r"graph\.attend\.edges\.1": "att_weight12",
    r"graph\.attend\.edges\.2": "att_weight22",
    r"edges\.0": "att_weight",
    "compare": "att_proj",
    "value": "proj_with_att",
    "own(?=[.])": "proj_without_att",
    r"stacking\.(\w+)": r"\1M",
    r"(graph|attend)\.": "",
    "norm": "bn",
    "gate": "proj",
}
_RAWNET2 = _BLOCK | {
    r"^norm": "first_bn",
    r"^blocks\.(\d)\.gate": r"fc_attention\1.0",
    r"^blocks\.(\d)": r"block\1.0",
    r"^last_norm": "bn_before_gru",
    r"^embedding": "fc1_gru",
    r"^decision\.1": "fc2_gru",
}
# The authors count a convolution and its max-feature-map as two layers.
_LCNN_PLACES = (0, 2, 3, 5, 6, 8, 9, 10, 12, 13, 15, 16, 18, 19, 21, 22, 24, 25)
_LCNN = {
    **{rf"^body\.{ours}\.": f"m_transform.0.{theirs}." for ours, theirs in enumerate(_LCNN_PLACES)},
    r"convolution\.": "",
    r"^lfcc\.triangles": "m_frontend.0.lfcc_fb",
    r"^lfcc\.cosines": "m_frontend.0.l_dct.weight",
    r"^lstm\.(\w+)_l(\d)": r"m_before_pooling.0.\2.l_blstm.\1_l0",
    r"^decision\.1": "m_output_act.0",
}
_RENAMINGS = {"aasist": _AASIST, "aasist-l": _AASIST, "rawnet2": _RAWNET2, "lcnn2021": _LCNN}
# What the authors' networks store and never use.
_UNUSED = re.compile(r"\.bn1\.|num_batches_tracked$|^(in|out)put_(mean|std)$")


def published_name(architecture: str, name: str) -> str:
    for pattern, replacement in _RENAMINGS[architecture].items():
        name = re.sub(pattern, replacement, name)
    return name


def read_network(path: Path) -> tuple[str, nn.Module]:
    """The architecture that has exactly the file's weights, by name and shape, with them loaded."""
    weights = _read_weights(path)
    if not all(weight.isfinite().all() for weight in weights.values()):
        raise UnspoofError(f"{path} has weights that are not numbers: its training diverged")
    shapes = {name: weight.shape for name, weight in weights.items()}
    misfits = {}
    for architecture in ARCHITECTURES:
        with torch.device("meta"):
            outline = build(architecture)
        names = {ours: published_name(architecture, ours) for ours in weight_names(outline)}
        wanted = {names[ours]: w.shape for ours, w in outline.state_dict().items() if ours in names}
        if wanted == shapes:
            network = build(architecture)
            network.load_state_dict({ours: weights[theirs] for ours, theirs in names.items()})
            return architecture, network
        if wanted.keys() & shapes.keys():
            misfits[architecture] = sorted({name for name, _ in wanted.items() ^ shapes.items()})
    if not misfits:
        raise UnspoofError(f"{path} holds none of the networks {', '.join(ARCHITECTURES)}")
    nearest, names_at_fault = min(misfits.items(), key=lambda item: len(item[1]))
    raise UnspoofError(
        f"{path} is nearest to {nearest}, but differs in {len(names_at_fault)} weights, such as "
        f"{names_at_fault[0]}; export a changed network to ONNX, and use it as `published`"
    )


def _read_weights(path: Path) -> dict[str, Tensor]:
    content: Any
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            if path.suffix.lower() == ".safetensors":
                content = safetensors.torch.load(file.read())
            else:
                content = torch.load(file, "cpu", weights_only=True)
        except Exception as error:  # A damaged archive can raise anything.
            raise UnspoofError(
                f"{path} is damaged or holds more than weights, and code in a file is never run; "
                "use the network's state_dict alone"
            ) from error
    for key in ("state_dict", "model_state_dict", "model"):  # Where training scripts put them.
        if isinstance(content, Mapping) and isinstance(content.get(key), Mapping):
            content = content[key]
    return {
        str(name).removeprefix("module."): weight
        for name, weight in (content.items() if isinstance(content, Mapping) else ())
        if isinstance(weight, Tensor) and not _UNUSED.search(str(name))
    }
