"""Which recordings train the bundled model, which calibrate it, and which only test it."""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from sources import barred

import unspoof

LIVE_LISTINGS, PAGE_LISTINGS = ("human", "human-2"), ("synthetic", "synthetic-2")
# Whole corpora and sources are left out, so that the model is calibrated and tested on strangers.
DEV = [
    *("an4", "fleurs"),
    *("dia-server", "e1tts", "faster-qwen3", "fragmentvc", "hilcodec", "manatts", "pheme"),
    *("simwhisper", "tftts", "tortoise", "urhythmic", "wenet-yue"),
]
TEST = ["aishell1", "ami", "emodb", "mls", "mycroft_precise", "openslr54"]
# No corpus may become the meaning of its class.
MOST_PER_CORPUS = {
    "an4": 100,
    "fleurs": 300,
    "mini_librispeech": 60,
    "speechocean762": 700,
}
MOST_DEV_FAKES_PER_SOURCE = 200
MOST_TESTED_PER_CORPUS = {"commonvoice": 300, "mini_librispeech": 40, "speechocean762": 40}


def table(path: Path) -> pd.DataFrame:
    return unspoof.read_corpus(path).table


def dealt(name: str) -> str:
    return {0: "test", 1: "dev"}.get(zlib.crc32(name.encode()) % 10, "train")


def all_recordings(listings: Path) -> pd.DataFrame:
    """Every listed recording in a fixed random order, with its `partition`."""
    parts = [table(listings / name).assign(listing=name) for name in LIVE_LISTINGS + PAGE_LISTINGS]
    rows = pd.concat(parts, ignore_index=True).fillna("-").sample(frac=1, random_state=0)
    rows["is_barred"] = rows.path.map(lambda path: Path(path).name).isin(
        {Path(path).name for name in LIVE_LISTINGS + PAGE_LISTINGS for path in barred(name)}
    )
    rows["name"] = [Path(path).stem for path in rows.path]
    rows["corpus"] = rows.corpus.str.replace(r"^commonvoice_.*", "commonvoice", regex=True)
    rows["partition"] = [_partition(row) for row in rows.itertuples()]
    trained = rows.speaker[(rows.partition == "train") & rows.speaker.str.contains(":")]
    is_stranger = (rows.partition == "train") | ~rows.speaker.isin(trained)
    return rows[is_stranger | rows.listing.isin(PAGE_LISTINGS)].drop_duplicates("name")


def _partition(row: tuple) -> str:
    if row.corpus in DEV + TEST:
        return "dev" if row.corpus in DEV else "test"
    if row.corpus == "commonvoice" and row.language != "en":
        return dealt(row.language)
    if row.corpus == "mini_librispeech":  # The only speakers with ten minutes each.
        return ("dev", "test")[zlib.crc32(row.speaker.encode()) % 2]
    if row.corpus in ("speechocean762", "wuw2_telephone"):
        return dealt(row.speaker)
    return "train"


def chosen_recordings(listings: Path) -> pd.DataFrame:
    """What is left after capping, speakers in turn, with the number of `excerpts` to cut."""
    rows = all_recordings(listings)
    rows = rows.iloc[np.argsort(rows.groupby(["corpus", "speaker"]).cumcount(), kind="stable")]
    is_page = rows.listing.isin(PAGE_LISTINGS)
    most = rows.corpus.map(MOST_PER_CORPUS).fillna(np.inf)
    most[(rows.label == "spoof") & (rows.partition == "dev")] = MOST_DEV_FAKES_PER_SOURCE
    most[(rows.partition == "dev") & ~rows.corpus.isin(DEV)] = 50
    most[rows.partition == "test"] = rows.corpus.map(MOST_TESTED_PER_CORPUS).fillna(np.inf)
    kept = rows.groupby(["corpus", "label", "partition"]).cumcount() < most
    # The pages' own live clips are the only ones that sound like their fakes, so they count most.
    excerpts = np.where(is_page, np.where(rows.label == "spoof", 2, 3), 1)
    excerpts[rows.corpus.isin(["librispeech_resemblyzer", "ljspeech", "vctk"])] = 2
    excerpts[rows.partition != "train"] = 1
    return rows.assign(excerpts=excerpts)[kept & ~rows.is_barred]
