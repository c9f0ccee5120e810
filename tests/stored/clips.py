"""The speech that every stored file is tried on."""

import shutil
from pathlib import Path

import numpy as np

from unspoof.audio import read_audio, write_audio

STORED = Path(__file__).parent
LONG = ["live", "other", "replay", "replay", "live", "other"]


def gather_clips(folder):
    """The stored clips, of under 3 s each, and `long`, which no stored model scores whole."""
    for path in STORED.glob("*/*.flac"):
        shutil.copy(path, folder)
    parts = [read_audio(folder / f"{name}.flac") for name in LONG]
    write_audio(folder / "long.flac", np.concatenate(parts))
    return {path.stem: path for path in sorted(folder.iterdir())}
