"""Audio with a frame clock like a neural decoder's."""

import numpy as np

from unspoof.audio import RATE


def clocked(samples, rate=75.0, depth=0.12, seed=0):
    """The samples through a filter whose taps repeat at this rate."""
    rng, time = np.random.default_rng(seed), np.arange(len(samples)) / RATE
    cycle = np.fft.irfft(np.r_[0, np.exp(2j * np.pi * rng.random(int(3000 / rate)))], 4096)
    taps = [(time * rate + rng.random()) % 1 * len(cycle) for _ in range(4)]
    echoes = sum(cycle[at.astype(int)] * np.roll(samples, 7 * lag) for lag, at in enumerate(taps))
    return (samples + depth * echoes / cycle.std()).astype(np.float32)
