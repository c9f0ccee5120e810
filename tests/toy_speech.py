"""Speech-like sounds for tests: syllables of a voiced source through moving formants."""

import numpy as np
from scipy import signal

RATE = 16_000


def utterance(seed, seconds=1.2, speaker=0):
    rng = np.random.default_rng([seed, speaker])
    pitch, tract = 95 + 23 * (speaker % 7), 0.85 + 0.07 * (speaker % 5)
    syllables = []
    while sum(map(len, syllables)) < seconds * RATE:
        length = int(rng.uniform(0.15, 0.3) * RATE)
        phase = np.cumsum(np.linspace(*pitch * rng.uniform(0.85, 1.2, 2), length)) / RATE
        sound = np.diff(np.floor(phase), prepend=0) + 0.03 * rng.standard_normal(length)
        for formant in rng.uniform([300, 1000, 2400], [800, 2000, 3200]) * tract:
            sound = sound + 6 * signal.lfilter(*signal.iirpeak(formant, 8, RATE), sound)
        syllables.append(0.3 * sound / np.abs(sound).max() * np.hanning(length) ** 0.7)
    speech = np.concatenate(syllables)[: int(seconds * RATE)]
    return (speech + 3e-4 * rng.standard_normal(len(speech))).astype(np.float32)


def replayed(samples, attack="tinny"):
    """As through a small loudspeaker (`tinny`) or a dull, overdriven one (`boxy`)."""
    band = {"tinny": (700, 6500), "boxy": (350, 2500)}[attack]
    sound = signal.sosfilt(signal.butter(2, band, "band", fs=RATE, output="sos"), samples)
    sound = np.tanh(6 * sound)
    return (0.3 * sound / np.abs(sound).max()).astype(np.float32)
