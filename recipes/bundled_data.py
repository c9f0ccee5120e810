"""The corpora that train the bundled model, cut from the unpacked listings."""

import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import unspoof
from unspoof.audio import FRAME, RATE, read_audio, speech_mask, write_audio
from unspoof.compute import Workers

CLIP_SAMPLES = 4 * RATE
# Whole sources calibrate the synthetic detector, so that it is judged on strangers.
CALIBRATION_SOURCES = ["fragmentvc", "pheme", "simwhisper", "tortoise", "urhythmic", "wenet-yue"]
MOST_PER_SOURCE = 150
MOST_PER_SPEAKER = {"mini_librispeech": 20, "speechocean762": 4}


def table(path: Path) -> pd.DataFrame:
    return unspoof.read_corpus(path).table


def role_of(speaker: str) -> str:
    """A fifth of the live speakers train nothing, and are kept to report on."""
    return {0: "test", 1: "test", 2: "dev"}.get(zlib.crc32(speaker.encode()) % 10, "train")


def test_speakers(listings: Path) -> pd.DataFrame:
    human, synthetic = table(listings / "human"), table(listings / "synthetic")
    return human[(human.speaker.map(role_of) == "test") & ~human.speaker.isin(synthetic.speaker)]


def choose_recordings(data: Path, listings: Path, simulated: Path) -> pd.DataFrame:
    """Large sources are capped, so that none of them becomes the meaning of its class."""
    human = table(listings / "human").sample(frac=1, random_state=0)
    human = human[~human.path.isin(test_speakers(listings).path)]
    human = human[
        human.groupby("speaker").cumcount() < human.corpus.map(MOST_PER_SPEAKER).fillna(99)
    ]
    human["partition"] = np.where(human.speaker.map(role_of) == "dev", "dev", "train")

    papers = table(listings / "synthetic").sample(frac=1, random_state=0)
    papers = papers[papers.groupby(["corpus", "label"]).cumcount() < MOST_PER_SOURCE]
    papers["partition"] = np.where(papers.corpus.isin(CALIBRATION_SOURCES), "dev", "train")

    logical = table(data / "asvspoof2019" / "LA").assign(corpus="asvspoof2019", partition="train")
    # Real clips from the papers' own pages are the only ones that sound like their spoofs.
    matched = papers[papers.label == "bonafide"].assign(excerpt=1)
    chosen = pd.concat([human, papers, logical]).assign(excerpt=0)
    columns = ["path", "label", "speaker", "attack", "corpus", "partition", "excerpt"]
    # Older synthesisers and signal-processing vocoders, which no paper's page shows.
    made = table(simulated).sample(frac=1, random_state=0)
    made = made[made.speaker.map(role_of) == "train"]
    made = made[made.groupby("attack").cumcount() < np.where(made.attack == "-", 200, 40)]
    made = made.assign(corpus="simulated", partition="train", excerpt=0)
    return pd.concat([chosen, matched, made], ignore_index=True)[columns].fillna("-")


def cut_clips(data: Path, listings: Path, work: Path) -> None:
    """Four seconds from the start of each recording's speech, or for `excerpt` 1, from its end."""
    folder, simulated = work / "clips", work / "simulated"
    if not (simulated / "manifest.csv").exists():
        held_out = ["vocoder", "tts"]
        unspoof.simulate(
            listings / "human", simulated, ["synthetic"], hold_out=held_out, limit=1500
        )
    chosen = choose_recordings(data, listings, simulated)
    items = list(zip(chosen.index, chosen.path, chosen.excerpt, strict=True))
    with Workers() as workers:
        names = list(workers.each(partial(_cut, folder), items, "Cutting clips"))
    clips = chosen.assign(path=names)[[isinstance(name, str) for name in names]]
    clips.drop(columns="excerpt").to_csv(folder / "manifest.csv", index=False)


def _cut(folder: Path, item: tuple[int, str, int]) -> str | None:
    row, path, excerpt = item
    if (folder / f"{row}.flac").exists():
        return f"{row}.flac"
    samples = read_audio(path)
    speech = np.flatnonzero(speech_mask(samples))
    if len(speech) < 80:
        return None
    samples = samples[speech[0] * FRAME : (speech[-1] + 1) * FRAME]
    clip = samples[-CLIP_SAMPLES:] if excerpt else samples[:CLIP_SAMPLES]
    write_audio(folder / f"{row}.flac", clip / max(1.0, np.abs(clip).max()))
    return f"{row}.flac"
