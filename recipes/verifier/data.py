"""Short clips of known speakers, clean and through channels, that train the bundled verifier."""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from recipes.channels import low_pass
from recipes.listings import LIVE_LISTINGS, all_recordings
from unspoof.audio import RATE, Samples, bandwidth, read_audio, write_audio
from unspoof.augmentation.channels import apply_channel
from unspoof.screening.segments import segments_of

CHANNELS = {"clean": None, "telephone": "bandlimit+g711", "mixed": "mixed"}
# A bare codec, which all callers share, and a band just narrow enough to be compensated.
DEV_CHANNELS = {"g711": "g711", "muffled": "muffled"}
MUFFLED_HZ = (3500, 5500)
MOST_PER_SPEAKER = {"train": 7, "dev": 8, "test": 9}
# A calibrated or tested speaker enrols on three clips, and logs in with the others.
FEWEST_PER_SPEAKER = {"train": 2, "dev": 4, "test": 4}
SHORTEST, LONGEST = 4 * RATE // 5, 4 * RATE


def recordings(listings: Path, partition: str) -> pd.DataFrame:
    """In the countermeasure's partitions, so that `test` is strange to both."""
    rows = all_recordings(listings)
    rows = rows[rows.listing.isin(LIVE_LISTINGS) & ~rows.is_barred & rows.speaker.str.contains(":")]
    rows = rows[rows.partition == partition].groupby("speaker").head(MOST_PER_SPEAKER[partition])
    is_enough = rows.groupby("speaker").path.transform("size") >= FEWEST_PER_SPEAKER[partition]
    return rows[is_enough | (rows.corpus == "librispeech_resemblyzer")]


def cut_clips(listings: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    clips = []
    for row in pd.concat(recordings(listings, part) for part in ("train", "dev")).itertuples():
        samples = read_audio(row.path)[: 6 * RATE]
        speech = np.concatenate([samples[:0], *(each.speech for each in segments_of(samples))])
        if len(speech) < SHORTEST:
            continue
        rng = np.random.default_rng(zlib.crc32(row.name.encode()))
        for channel, chain in (CHANNELS | (DEV_CHANNELS if row.partition == "dev" else {})).items():
            path = f"{row.name}-{channel}.wav"
            copy = _through(chain, speech[:LONGEST], rng)
            write_audio(folder / path, copy * (0.5 / np.abs(copy).max()))
            facts = row.name, row.speaker, row.corpus, channel, row.partition, bandwidth(copy)
            clips.append((path, *facts))
    columns = ["path", "recording", "speaker", "corpus", "channel", "partition", "bandwidth"]
    pd.DataFrame(clips, columns=columns).to_csv(folder / "manifest.csv", index=False)


def _through(chain: str | None, samples: Samples, rng: np.random.Generator) -> Samples:
    if chain == "muffled":
        return low_pass(samples, rng.uniform(*MUFFLED_HZ), 16)
    return apply_channel(chain, samples, rng) if chain else samples
