"""Properties of a recording that say nothing of spoofing, yet often differ between classes."""

import numpy as np
import pandas as pd

from unspoof.audio import FRAME, RATE, bandwidth, energy_gate, read_audio
from unspoof.audio.conditions import signal_to_noise
from unspoof.compute import Workers, digest, split_failures
from unspoof.corpora import Corpus
from unspoof.dataset.origins import Origin, origins

# Each cue, and how one of its values is shown.
QUANTITIES = {
    "leading_silence": "{:.2f} s",
    "trailing_silence": "{:.2f} s",
    "digital_silence": "{:.3f} s",
    "duration": "{:.2f} s",
    "loudness": "{:.1f} dB",
    "peak": "{:.1f} dB",
    "bandwidth": "{:.0f} Hz",
    "signal_to_noise": "{:.0f} dB",
}
CATEGORIES = {"sample_rate": "{} Hz", "channels": "{} channel(s)", "codec": "{}"}
_FLOOR = 1e-6

Measures = dict[str, float | str]


def measure_corpus(
    corpus: Corpus, jobs: int | None, scheduler: str | None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The cues of each readable trial, indexed by its row, and why each other one failed."""
    with Workers(jobs, scheduler) as workers:
        outcomes = workers.each(measure, origins(corpus), "Measuring")
        rows, failures = split_failures(range(len(corpus)), outcomes)
    ids, measured = corpus.ids, pd.DataFrame(list(rows.values()), index=np.array(list(rows), int))
    return measured, {ids[row]: cause for row, cause in failures.items()}


def measure(origin: Origin) -> Measures:
    """A recording's cues, and in `digest` a hash that is the same in any lossless container."""
    audio = origin.open()
    samples = read_audio(audio)
    speech = np.flatnonzero(energy_gate(samples)) * FRAME
    start, end = (speech[0], speech[-1] + FRAME) if len(speech) else (len(samples), 0)
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    return {
        "leading_silence": start / RATE,
        "trailing_silence": (len(samples) - end) / RATE,
        "digital_silence": (~frames.any(axis=1)).sum() * FRAME / RATE,
        "duration": len(samples) / RATE,
        "loudness": _decibels(samples.std() if len(samples) else 0),
        "peak": _decibels(np.abs(samples).max(initial=0)),
        "bandwidth": bandwidth(samples),
        "signal_to_noise": round(signal_to_noise(samples), 1),
        "sample_rate": audio.rate,
        "channels": audio.channels,
        "codec": audio.codec,
        "digest": digest(samples),
    }


def _decibels(amplitude: float) -> float:
    return round(20 * float(np.log10(max(amplitude, _FLOOR))), 2)
