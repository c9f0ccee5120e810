"""Speech through a neural codec: the same words, voice and room, out of a generator."""

import functools
from typing import Any

import numpy as np

from unspoof.audio import RATE, Samples, resample
from unspoof.errors import require
from unspoof.simulation import Notes
from unspoof.systems.pretrained import from_transformers

MIMI = "kyutai/mimi"
_MIMI_RATE = 24_000
_BITS_PER_CODEBOOK = 137.5  # 11 bits, 12.5 times a second
_CODEBOOKS = (8, 12, 16, 24, 32)


@functools.cache
def load_mimi() -> Any:
    require("torch", "simulate")
    return from_transformers("MimiModel", MIMI, attn_implementation="sdpa").eval()


def through_mimi(live: Samples, rng: np.random.Generator) -> tuple[Samples, Notes]:
    """Encode and decode at 1.1 to 4.4 kbit/s. The result has the length of its input."""
    mimi, codebooks = load_mimi(), int(rng.choice(_CODEBOOKS))
    import torch

    from unspoof.systems.networks.fitting import autocast

    # The codec garbles quiet speech, which would make an easier fake than a generator's.
    level = max(float(live.std()), 1e-6) / 0.07
    wave = torch.from_numpy(resample(np.pad(live / level, (0, 4)), RATE, _MIMI_RATE))
    with torch.no_grad():
        with autocast(wave.device):
            codes = mimi.encode(wave[None, None], num_quantizers=codebooks).audio_codes
        # In float32, or rounding noise would be a trace that no real generator leaves.
        decoded = mimi.decode(codes).audio_values[0, 0].numpy()
    speech = level * resample(decoded, _MIMI_RATE, RATE)[: len(live)]
    return speech, {"bit_rate": codebooks * _BITS_PER_CODEBOOK}
