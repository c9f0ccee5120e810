"""AASIST (Jung et al., 2022): attention over one graph of frequency bands and one of moments."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from unspoof.systems.networks.blocks import Residual, SincBank, decision, full_precision

_BANDS, _TAPS = 70, 129
_JOINT_SIZE = 32
_TEMPERATURE, _JOINT_TEMPERATURE = 2, 100


@dataclass(frozen=True)
class Size:
    """The width of the last blocks and of the nodes, and the share of nodes that pooling keeps."""

    width: int
    spectral_share: float
    temporal_share: float
    joint_share: float


FULL, LIGHT = Size(64, 0.5, 0.7, 0.5), Size(24, 0.4, 0.5, 0.7)


class Attend(nn.Module):
    """Each receiver takes a mean of the senders, weighted by a function of their products."""

    def __init__(self, inputs: int, outputs: int, temperature: float, edge_types: int = 1) -> None:
        super().__init__()
        self.temperature = temperature
        self.compare, self.value, self.own = (nn.Linear(inputs, outputs) for _ in range(3))
        self.edges = nn.ParameterList(
            nn.init.xavier_normal_(torch.empty(outputs, 1)) for _ in range(edge_types)
        )

    def forward(self, receivers: Tensor, senders: Tensor, types: Tensor | None = None) -> Tensor:
        pairs = self.compare(receivers[:, :, None] * senders[:, None]).tanh()
        affinity = pairs @ torch.cat(list(self.edges), dim=1)
        if types is not None:
            affinity = affinity * functional.one_hot(types, len(self.edges)).float()
        weights = (affinity.sum(dim=3) / self.temperature).softmax(dim=2)
        return self.value(weights @ senders) + self.own(receivers)


class GraphAttention(nn.Module):
    """Every node attends to all. Nodes have the shape (batch, count, size)."""

    def __init__(self, inputs: int, outputs: int, temperature: float, edge_types: int = 1) -> None:
        super().__init__()
        self.attend = Attend(inputs, outputs, temperature, edge_types)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, nodes: Tensor, types: Tensor | None = None) -> Tensor:
        nodes = self.attend(nodes, nodes, types)
        return functional.selu(self.norm(nodes.transpose(1, 2)).transpose(1, 2))


class GraphPool(nn.Module):
    """The nodes that a learnt gate opens widest for, in that order."""

    def __init__(self, size: int, share: float) -> None:
        super().__init__()
        self.share, self.gate = share, nn.Linear(size, 1)

    def forward(self, nodes: Tensor) -> Tensor:
        gates = self.gate(functional.dropout(nodes, 0.3, self.training)).sigmoid()
        kept = gates.topk(max(int(int(nodes.shape[1]) * self.share), 1), dim=1).indices
        return (nodes * gates).gather(1, kept.expand(-1, -1, nodes.shape[2]))


class JointAttention(nn.Module):
    """The paper's HS-GAL: both graphs as one, and a stack node that only receives."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.temporal, self.spectral = nn.Linear(inputs, inputs), nn.Linear(inputs, inputs)
        self.graph = GraphAttention(inputs, _JOINT_SIZE, _JOINT_TEMPERATURE, edge_types=3)
        self.stacking = Attend(inputs, _JOINT_SIZE, _JOINT_TEMPERATURE)

    def forward(self, moments: Tensor, bands: Tensor, stack: Tensor) -> list[Tensor]:
        nodes = torch.cat([self.temporal(moments), self.spectral(bands)], dim=1)
        nodes, count = functional.dropout(nodes, 0.2, self.training), moments.shape[1]
        # An edge's type is how many of its ends are bands.
        is_band = (torch.arange(nodes.shape[1], device=nodes.device) >= count).long()
        updated = self.graph(nodes, is_band[:, None] + is_band)
        return [updated[:, :count], updated[:, count:], self.stacking(stack, nodes)]


class Branch(nn.Module):
    """One of the two rivals of the max graph operation."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.stack = nn.Parameter(torch.randn(1, 1, size.width))
        self.first, self.second = JointAttention(size.width), JointAttention(_JOINT_SIZE)
        self.temporal_pool = GraphPool(_JOINT_SIZE, size.joint_share)
        self.spectral_pool = GraphPool(_JOINT_SIZE, size.joint_share)

    def forward(self, moments: Tensor, bands: Tensor) -> list[Tensor]:
        moments, bands, stack = self.first(moments, bands, self.stack)
        parts = self.temporal_pool(moments), self.spectral_pool(bands), stack
        return [
            functional.dropout(part + change, 0.2, self.training)
            for part, change in zip(parts, self.second(*parts), strict=True)
        ]


class Aasist(nn.Module):
    """From waves of shape (batch, samples) to the logits of spoof and of bona fide."""

    def __init__(self, size: Size, one_class: bool = False) -> None:
        super().__init__()
        self.bank, self.norm = SincBank(_BANDS, _TAPS), nn.BatchNorm2d(1)
        widths = pairwise([1, 32, 32, *[size.width] * 4])
        self.blocks = nn.Sequential(*(Residual(*pair, planar=True) for pair in widths))
        self.positions = nn.Parameter(torch.randn(1, _BANDS // 3, size.width))
        self.spectral, self.temporal = (
            nn.Sequential(
                nn.Dropout(0.2),
                GraphAttention(size.width, size.width, _TEMPERATURE),
                GraphPool(size.width, share),
            )
            for share in (size.spectral_share, size.temporal_share)
        )
        self.branches = nn.ModuleList([Branch(size), Branch(size)])
        self.decision = decision(5 * _JOINT_SIZE, 2, one_class, dropout=0.5)

    def forward(self, waves: Tensor) -> Tensor:
        picture = functional.selu(self.norm(functional.max_pool2d(self.bank(waves)[:, None], 3)))
        maps = self.blocks(picture).abs().float()
        with full_precision(maps):
            bands = self.spectral(maps.amax(dim=3).transpose(1, 2) + self.positions)
            moments = self.temporal(maps.amax(dim=2).transpose(1, 2))
            rivals = [branch(moments, bands) for branch in self.branches]
            *graphs, stack = map(torch.maximum, *rivals)
            readout = [part for nodes in graphs for part in (nodes.abs().amax(1), nodes.mean(1))]
            return self.decision(torch.cat([*readout, stack[:, 0]], dim=1))
