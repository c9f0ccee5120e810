"""A toy corpus of speech-like sounds, for the demo and the tests: python toy_speech.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
from scipy import signal

from unspoof.audio import RATE, Samples, write_audio

PARTITION_OF_SPEAKER = ["train"] * 4 + ["dev"] * 2 + ["eval"] * 2


def utterance(seed: int, seconds: float = 1.2, speaker: int = 0) -> Samples:
    """Syllables of a voiced source through moving formants."""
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


def replayed(samples: Samples, attack: str = "tinny") -> Samples:
    """As through a small loudspeaker (`tinny`) or a dull, overdriven one (`boxy`)."""
    band = {"tinny": (700, 6500), "boxy": (350, 2500)}[attack]
    sound = signal.sosfilt(signal.butter(2, band, "band", fs=RATE, output="sos"), samples)
    sound = np.tanh(6 * sound)
    return (0.3 * sound / np.abs(sound).max()).astype(np.float32)


def write_corpus(folder: Path) -> Path:
    """Eight speakers, each with four live and four replayed clips, and manifest.csv."""
    rows = ["id,path,label,speaker,attack,partition"]
    for speaker, partition in enumerate(PARTITION_OF_SPEAKER):
        for take, attack in enumerate(["-"] * 4 + ["tinny", "boxy"] * 2):
            name, live = f"s{speaker}_{take}", utterance(take, speaker=speaker)
            write_audio(folder / f"{name}.wav", live if attack == "-" else replayed(live, attack))
            label = "bonafide" if attack == "-" else "spoof"
            rows.append(f"{name},{name}.wav,{label},s{speaker},{attack},{partition}")
    (folder / "manifest.csv").write_text("\n".join(rows) + "\n")
    return folder


if __name__ == "__main__":
    write_corpus(Path(sys.argv[1]))
    print("This corpus is a toy: its figures say nothing about real speech.")
