"""The everyday paths that both classes are sent through, and the fixed ones of the report."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import fft, signal

from unspoof.audio import RATE, Samples, read_audio, resample
from unspoof.augmentation import acoustics, measured
from unspoof.augmentation.channels import apply_channel
from unspoof.augmentation.codecs import transcode
from unspoof.augmentation.measured import Measured

Rng = np.random.Generator

CODECS = {"opus": 0.35, "opus-low": 0.1, "mp3": 0.3, "aac": 0.18, "g722": 0.07}
FILE_CODECS = ("mp3", "mp3", "opus", "aac")
# No training or calibration clip goes through these, so the report shows what a new channel does.
HELD_OUT = ("tempo", "g723")
FIXED_SNR = 15


def everyday(samples: Samples, rng: Rng, library: Measured, talkers: Sequence[Path]) -> Samples:
    """An edit, a room, its sounds, a device, its software, a line and a codec, each by chance."""

    def maybe(chance: float, channel: str) -> Samples:
        return apply_channel(channel, samples, rng) if rng.random() < chance else samples

    samples = maybe(0.15, "speed")
    if rng.random() < 0.1:
        room = library.rooms[rng.integers(len(library.rooms))]
        samples = acoustics.convolve(samples, measured.room_response(room, rng.uniform(3, 22)))
    else:
        samples = maybe(0.08, "reverb")
    samples = maybe(0.1, "music")
    if is_noisy := rng.random() < 0.5:
        noise = _noise(rng, len(samples), library, talkers)
        samples = acoustics.add_noise(samples, noise, rng.triangular(6, 16, 42))
    samples = maybe(0.08, "buzz")
    samples = maybe(0.4, "equalise")
    samples = maybe(0.36 if is_noisy else 0.08, rng.choice(["rnnoise", "denoise"], p=[0.6, 0.4]))
    samples = maybe(0.12, "compress")
    if rng.random() < 0.33:
        line = rng.choice(["telephone", "bandlimit+g711", "g711"], p=[0.65, 0.15, 0.2])
        samples = apply_channel(line, _at_line_level(samples), rng)
        samples = maybe(0.2, rng.choice(["opus", "opus-low"]))
    else:
        if rng.random() < 0.12:
            samples = low_pass(samples, acoustics.log_uniform(rng, 1500, 7000), rng.integers(4, 13))
        samples = maybe(0.45, rng.choice(list(CODECS), p=list(CODECS.values())))
    samples = maybe(0.05, "packet-loss")
    return maybe(0.05, "clicks")


def coded(samples: Samples, rng: Rng) -> Samples:
    """Much of the live speech came as MP3, and few fakes did, so others get such a history too."""
    return apply_channel(rng.choice(FILE_CODECS), samples, rng)


def fixed(samples: Samples, name: str, rng: Rng) -> Samples:
    """A chain of channels. Its noise is pink, its Opus 24 kbit/s, and its speed 1 to 3% off."""
    for link in name.split("+"):
        if link == "noise":
            samples = acoustics.add_noise(samples, pink(rng, len(samples)), FIXED_SNR)
        elif link == "speed":
            samples = resample(samples, RATE * (1 + rng.choice([-1, 1]) * rng.uniform(0.01, 0.03)))
        elif link == "opus":
            samples = transcode(samples, link)
        elif link != "clean":
            samples = apply_channel(link, _at_line_level(samples), rng)
    return samples


def low_pass(samples: Samples, edge: float, order: int) -> Samples:
    sections = signal.butter(order, edge, fs=RATE, output="sos")
    return signal.sosfilt(sections, samples).astype(np.float32)


def pink(rng: Rng, length: int) -> Samples:
    slope = np.maximum(fft.rfftfreq(length, 1 / RATE), 20) ** -0.5
    return fft.irfft(fft.rfft(rng.standard_normal(length)) * slope, length).astype(np.float32)


def _noise(rng: Rng, length: int, library: Measured, talkers: Sequence[Path]) -> Samples:
    draw = rng.random()
    if draw < 0.4:
        return acoustics.background(rng, length)
    if draw < 0.9:
        return measured.noise_excerpt(library.noise[rng.integers(len(library.noise))], rng, length)
    voices = [read_audio(talkers[index]) for index in rng.integers(len(talkers), size=6)]
    return sum(np.resize(np.roll(v, rng.integers(len(v))), length) / v.std() for v in voices)


def _at_line_level(samples: Samples) -> Samples:
    return samples / (4 * np.abs(samples).max() + 1e-9)
