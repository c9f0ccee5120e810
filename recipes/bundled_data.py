"""The clips that train and calibrate the bundled model: cut, paired with fakes, and degraded."""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bundled_channels import FIXED, everyday, fixed
from bundled_sources import all_recordings, chosen_recordings, table

import unspoof
from unspoof.audio import FRAME, RATE, Samples, find_speech, read_audio, write_audio
from unspoof.augmentation.codecs import transcode
from unspoof.augmentation.measured import Measured
from unspoof.compute import Workers

CLIP_SAMPLES = int(3.5 * RATE)
LEAST_SPEECH_FRAMES = 80
COLUMNS = ["name", "path", "label", "speaker", "attack", "corpus", "language", "partition"]
LONG_SECONDS = 40


def cut_clips(listings: Path, work: Path) -> pd.DataFrame:
    """Excerpts of each chosen recording's speech. The pauses of noisy corpora are kept as noise."""
    chosen = chosen_recordings(listings)
    is_donor = chosen.corpus.isin(["commonvoice", "wuw2_telephone"]) & (chosen.partition == "train")
    items = list(zip(chosen.name, chosen.path, chosen.excerpts, is_donor, strict=True))
    with Workers() as workers:
        cut = list(workers.each(partial(_cut, work), items, "Cutting clips"))
    paths = [names if isinstance(names, list) else [] for names in cut]
    clips = chosen.assign(path=paths).explode("path").dropna(subset="path")
    return clips.assign(name=[Path(path).stem for path in clips.path])[COLUMNS]


def _cut(work: Path, item: tuple[str, str, int, bool]) -> list[str]:
    name, path, excerpts, is_donor = item
    targets = [work / "clips" / f"{name}-{index}.flac" for index in range(excerpts)]
    if not targets[0].exists():
        samples = read_audio(path)[: excerpts * CLIP_SAMPLES + 3 * RATE]
        mask = find_speech(samples)
        if mask.sum() < LEAST_SPEECH_FRAMES:
            return []
        first, last = np.flatnonzero(mask)[[0, -1]] * FRAME
        if (
            is_donor
            and len(pause := samples[:first][RATE // 10 : -RATE // 10]) > RATE / 2
            and pause.std() > 2e-4
        ):
            _write(work / "noise" / f"{name}.flac", np.concatenate([pause, pause[::-1]]))
        # The first is written last, as the sign that all are there.
        for index, target in reversed(list(enumerate(targets))):
            clip = samples[first:last][index * CLIP_SAMPLES :][:CLIP_SAMPLES]
            if not index or find_speech(clip).sum() >= 2 * LEAST_SPEECH_FRAMES:
                _write(target, clip)
    return [str(target) for target in targets if target.exists()]


def simulated(
    live: pd.DataFrame, folder: Path, attacks: list[str], count: int, acoustics: Path | None = None
) -> pd.DataFrame:
    """Pairs of a live clip and an attack on it, in the live clips' partition."""
    if not (folder / "manifest.csv").exists():
        live = live.sample(min(count, len(live)), random_state=zlib.crc32(folder.name.encode()))
        speech = live[["name", "path", "label", "speaker"]].rename(columns={"name": "id"})
        unspoof.simulate(speech, folder, attacks, hold_out=["none"], acoustics=acoustics)
    pairs = table(folder)
    pairs = pairs.assign(name=folder.name + "-" + pairs.id, corpus=folder.name, language="-")
    return pairs.assign(partition=live.partition.iloc[0])[COLUMNS]


def long_recordings(listings: Path, partition: str) -> list[pd.DataFrame]:
    """The clips of each live speaker who has enough of them for a long recording."""
    rows = all_recordings(listings).query("partition == @partition")
    rows = rows[rows.corpus.isin(["mini_librispeech", "speechocean762"])].sort_values("name")
    return [clips for _, clips in rows.groupby("speaker") if len(clips) >= 15]


def joined(paths: Iterable[str], seconds: float) -> Samples:
    pieces, length = [], int(seconds * RATE)
    for path in paths:
        if sum(map(len, pieces)) < length:
            pieces.append(read_audio(path))
    return np.concatenate(pieces)[:length]


def long_clips(listings: Path, work: Path) -> pd.DataFrame:
    """Calibration learns from these how far the windows of a live recording stray."""
    rows = []
    for index, clips in enumerate(long_recordings(listings, "dev")):
        path = work / "long" / f"long-{index}.flac"
        if not path.exists():
            channel = FIXED[index % len(FIXED)]
            _write(
                path, fixed(joined(clips.path, LONG_SECONDS), channel, np.random.default_rng(index))
            )
        rows.append(dict(clips.iloc[0][COLUMNS]) | {"id": path.stem, "path": str(path), "copy": 0})
    return pd.DataFrame(rows)


def with_copies(clips: pd.DataFrame, copies: int, listings: Path, work: Path) -> pd.DataFrame:
    """The clips as they are, as `copy` 0, and through so many everyday channels."""
    library = Measured.find(listings / "acoustics")
    pauses = tuple(sorted((work / "noise").glob("*.flac")))
    library = replace(library, noise=pauses + library.noise * (len(pauses) // 40 + 1))
    talkers = list(clips.path[clips.label == "bonafide"][:300])
    rows = pd.concat(clips.assign(copy=copy, source=clips.path) for copy in range(1, copies + 1))
    pairs = zip(rows.name, rows["copy"], strict=True)
    rows["path"] = [str(work / "copies" / f"{name}-{copy}.flac") for name, copy in pairs]
    items = [i for i in zip(rows.source, rows.path, strict=True) if not Path(i[1]).exists()]
    with Workers() as workers:
        list(workers.each(partial(_degrade, library, talkers), items, "Degrading"))
    rows = pd.concat([clips.assign(copy=0), rows.drop(columns="source")], ignore_index=True)
    return rows.assign(id=rows.name + "-" + rows["copy"].astype(str))


def as_mp3(clips: pd.DataFrame, work: Path) -> pd.DataFrame:
    """Half of the live speech came as MP3, and few fakes did, so give others that history too."""
    targets = [str(work / "copies" / f"{name}-mp3.flac") for name in clips.name]
    items = [i for i in zip(clips.path, targets, strict=True) if not Path(i[1]).exists()]
    with Workers() as workers:
        list(workers.each(_through_mp3, items, "Coding"))
    return clips.assign(path=targets, id=clips.name + "-mp3", copy=0)


def _through_mp3(item: tuple[str, str]) -> None:
    source, target = item
    rng = np.random.default_rng(zlib.crc32(Path(target).name.encode()))
    _write(Path(target), transcode(read_audio(source), "mp3", 8000 * int(rng.integers(3, 7))))


def _degrade(library: Measured, talkers: list[Path], item: tuple[str, str]) -> None:
    source, target = item
    rng = np.random.default_rng(zlib.crc32(Path(target).name.encode()))
    samples = read_audio(source)
    if rng.random() < 0.2:  # Or only live corpora would have short clips.
        samples = samples[: int(rng.uniform(1, 2.2) * RATE)]
    _write(Path(target), everyday(samples, rng, library, talkers))


def _write(path: Path, samples: Samples) -> None:
    write_audio(path, 0.5 * samples / max(np.abs(samples).max(), 1e-9))
