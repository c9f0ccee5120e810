"""The first layers of a pretrained speech encoder."""

from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


class WaveformLayers(nn.Module):
    """wav2vec 2.0, XLS-R, WavLM and their kin: the input to the first layer, and each output."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        model.feature_extractor._freeze_parameters()  # Or it asks for the gradient of its input.

    def forward(self, waves: Tensor) -> list[Tensor]:
        return list(self.model(waves, output_hidden_states=True).hidden_states)


class States(nn.Module):
    """From waves of shape (batch, samples) to every layer's states, side by side on the last axis.

    With `neurons`, the wide middle of each wav2vec feed-forward block follows. A layer passes on
    what helps to read the words, but its neurons answer to much else, at no cost.
    """

    def __init__(self, layers: nn.Module, neurons: bool = False) -> None:
        super().__init__()
        self.layers, self.neurons = layers, neurons

    def forward(self, waves: Tensor) -> Tensor:
        neurons: list[Tensor] = []
        with ExitStack() as hooks:
            for name, module in self.layers.named_modules():
                if self.neurons and name.endswith("feed_forward.output_dense"):
                    hook = module.register_forward_pre_hook(lambda _, given: neurons.extend(given))
                    hooks.enter_context(hook)
            return torch.cat(self.layers(waves) + neurons, dim=2)


@torch.no_grad()
def narrow_convolutions(model: Any, width: int, waves: Tensor) -> None:
    """Keep `width` channels of the first two convolutions, whose outputs cost most of the time.

    The channels that most move the next layer stay, and it is refitted to them by least squares.
    """
    layers = model.feature_extractor.conv_layers
    states = waves[:, None]
    for layer, following in pairwise(layers[:3]):
        full, after = layer(states), following.conv
        keep = (full.std((0, 2)) * after.weight.norm(dim=(0, 2))).topk(width).indices
        for part in layer.children():
            for name, parameter in part.named_parameters():
                setattr(part, name, nn.Parameter(parameter[keep]))
            if isinstance(part, nn.GroupNorm):
                part.num_groups = part.num_channels = width
            elif isinstance(part, nn.LayerNorm):
                part.normalized_shape = (width,)
        states = full[:, keep]
        rows = states.unfold(2, after.kernel_size[0], after.stride[0]).transpose(1, 2)
        rows, targets = rows.flatten(2).flatten(0, 1), after(full).transpose(1, 2).flatten(0, 1)
        # Quiet frames matter as much as loud ones, because each is normalised later.
        gains = 1 / (rows.norm(dim=1, keepdim=True) + 1)
        rows, targets = (rows * gains).double(), (targets * gains).double()
        gram = rows.T @ rows + 1e-4 * torch.eye(rows.shape[1], device=rows.device)
        weight = torch.linalg.solve(gram, rows.T @ targets).T.float()
        after.weight = nn.Parameter(weight.reshape(len(weight), width, -1).contiguous())


class WhisperLayers(nn.Module):
    """Whisper's encoder with its log-mel front end, on audio as long as it is, not 30 s."""

    dft: Tensor
    mel: Tensor

    def __init__(self, encoder: Any) -> None:
        from transformers import WhisperFeatureExtractor

        super().__init__()
        self.encoder = encoder
        mel = WhisperFeatureExtractor(encoder.config.num_mel_bins).mel_filters
        basis = torch.fft.rfft(torch.diag(torch.hann_window(400))).T
        self.register_buffer("dft", torch.cat([basis.real, basis.imag])[:, None], persistent=False)
        self.register_buffer("mel", torch.tensor(np.tile(mel.T, 2)).float(), persistent=False)

    def log_mel(self, waves: Tensor) -> Tensor:
        padded = nn.functional.pad(waves[:, None], (200, 200), mode="reflect")
        power = nn.functional.conv1d(padded, self.dft, stride=160)[:, :, :-1].square()
        logs = (self.mel @ power).clamp(min=1e-10).log10()
        return (torch.maximum(logs, logs.amax((1, 2), keepdim=True) - 8) + 4) / 4

    def forward(self, waves: Tensor) -> list[Tensor]:
        # Waves arrive with unit variance, and Whisper knows speech about 26 dB below that.
        with torch.autocast(waves.device.type, enabled=False):
            states = self.log_mel(waves / 20)
        for convolution in (self.encoder.conv1, self.encoder.conv2):
            states = nn.functional.gelu(convolution(states))
        states = states.transpose(1, 2)
        outputs = [states + self.encoder.embed_positions.weight[: states.shape[1]]]
        for layer in self.encoder.layers:
            output = layer(outputs[-1], None)
            outputs.append(output[0] if isinstance(output, tuple) else output)
        return outputs


class WaveformLogits(nn.Module):
    """A transformers audio classifier, from waves to its logits alone."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, waves: Tensor) -> Tensor:
        return self.model(waves).logits
