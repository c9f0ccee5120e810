"""Replay attacks: the attacker's recording, a loudspeaker, and the room that it plays in."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import fft, signal

from unspoof.audio import RATE, Samples
from unspoof.augmentation import acoustics, measured
from unspoof.augmentation.acoustics import FREQUENCIES, Curve, log_uniform
from unspoof.augmentation.codecs import transcode
from unspoof.augmentation.measured import Measured
from unspoof.simulation import Notes


@dataclass(frozen=True)
class Loudspeaker:
    """The ranges from which one loudspeaker of a class is drawn."""

    resonance: tuple[float, float]  # Hz; the bass falls away below it
    ripple: tuple[float, float]  # dB; the spread of the cone's and the case's resonances
    drive: tuple[float, float]  # the signal's peak, where 1 is the start of saturation


LOUDSPEAKERS = {
    "phone": Loudspeaker(resonance=(450, 1000), ripple=(4, 8), drive=(0.5, 2.5)),
    "laptop": Loudspeaker(resonance=(230, 500), ripple=(4, 8), drive=(0.3, 2)),
    "desktop": Loudspeaker(resonance=(110, 300), ripple=(3, 7), drive=(0.2, 1.5)),
    "hifi": Loudspeaker(resonance=(45, 110), ripple=(1, 3), drive=(0.05, 0.5)),
}


def replay(
    speech: Samples, rng: np.random.Generator, loudspeaker: str, library: Measured
) -> tuple[Samples, Notes]:
    """The sound that leaves the attacker's loudspeaker: one of `LOUDSPEAKERS`, or `measured`."""
    notes: Notes = {"attacker": "stolen file"}
    if rng.random() < 0.5:
        speech, notes["attacker"] = record(speech, rng, library)

    if loudspeaker == "measured":
        path = _pick(rng, library.loudspeakers)
        curve, drive = measured.loudspeaker_curve(path), log_uniform(rng, 0.2, 2)
        notes["loudspeaker"] = path.name
    else:
        ranges = LOUDSPEAKERS[loudspeaker]
        resonance, ripple = log_uniform(rng, *ranges.resonance), rng.uniform(*ranges.ripple)
        curve, drive = loudspeaker_curve(rng, resonance, ripple), log_uniform(rng, *ranges.drive)
        notes |= {"resonance_hz": resonance, "ripple_db": ripple}
    played = acoustics.convolve(distort(speech, drive), acoustics.minimum_phase(curve))
    return played, notes | {"drive": drive}


def record(sound: Samples, rng: np.random.Generator, library: Measured) -> tuple[Samples, Notes]:
    """Capture a sound in a room, with noise, on a device. Equal generators give the same scene."""
    direct_ratio, snr = rng.uniform(3, 28), rng.uniform(15, 50)
    notes: Notes = {"direct_db": direct_ratio, "snr_db": snr}

    if library.rooms and rng.random() < 0.5:
        path = _pick(rng, library.rooms)
        room, notes["room"] = measured.room_response(path, direct_ratio), path.name
    else:
        notes["decay_s"] = decay = log_uniform(rng, 0.15, 0.7)
        room = acoustics.room_response(rng, decay, direct_ratio)

    noise = acoustics.background(rng, len(sound))
    if library.noise and rng.random() < 0.4:
        path = _pick(rng, library.noise)
        noise = acoustics.add_noise(measured.noise_excerpt(path, rng, len(sound)), noise, 10)
        notes["noise"] = path.name
    sound = acoustics.add_noise(acoustics.convolve(sound, room), noise, snr)

    device = rng.uniform(0.2, 1.2) * acoustics.microphone_curve(rng)
    if rng.random() < 0.2:  # Phones and headsets cut bass steeply, as small loudspeakers do.
        notes["bass_cut_hz"] = cut = log_uniform(rng, 80, 300)
        device += acoustics.high_pass(cut, int(rng.integers(2, 6)))
    if rng.random() < 0.5:
        notes["band_edge_hz"] = edge = rng.uniform(6800, 7900)
        device += acoustics.low_pass(edge, int(rng.integers(10, 60)))
    sound = acoustics.convolve(sound, acoustics.minimum_phase(device))
    if rng.random() < 0.2:
        notes["codec"] = codec = str(rng.choice(["opus", "aac", "mp3"]))
        sound = transcode(sound, codec)
    return sound, notes


def loudspeaker_curve(rng: np.random.Generator, resonance: float, ripple: float) -> Curve:
    """A driver in a box, with peaks and dips above its resonance and echoes off nearby edges."""
    ratio = np.maximum(FREQUENCIES, 1) / resonance
    driver = ratio**2 / np.hypot(1 - ratio**2, ratio / log_uniform(rng, 0.7, 3))
    curve = 20 * np.log10(driver)
    curve += acoustics.high_pass(resonance * rng.uniform(0.3, 0.8), int(rng.integers(1, 3)))

    for _ in range(10):
        centre, octaves = log_uniform(rng, resonance, 8000), log_uniform(rng, 0.05, 0.6)
        curve += acoustics.resonance(centre, octaves, rng.normal(0, ripple))
    delays, strengths = rng.uniform(0.0002, 0.003, 3), rng.normal(0, ripple / 25, 3)
    echoes = np.exp(-2j * np.pi * np.outer(FREQUENCIES, delays)) @ strengths
    return np.maximum(curve + 20 * np.log10(np.abs(1 + echoes) + 0.03), -80)


def distort(samples: Samples, drive: float) -> Samples:
    """Saturation, and modulation of the whole sound by the cone's slow travel."""
    # At twice the rate harmonics do not fold back, and Fourier resampling keeps the whole band.
    size = fft.next_fast_len(len(samples), real=True)
    fast = signal.resample(np.pad(samples, (0, size - len(samples))), 2 * size)
    fast *= drive / max(np.abs(fast).max(), 1e-10)
    travel = signal.sosfilt(signal.butter(2, 500, fs=2 * RATE, output="sos"), fast)
    distorted = np.tanh(fast) * (1 + 0.15 * np.tanh(travel))
    return signal.resample(distorted, size)[: len(samples)].astype(np.float32)


def _pick(rng: np.random.Generator, paths: tuple[Path, ...]) -> Path:
    return paths[rng.integers(len(paths))]
