"""The listed recordings, and which of them the recipes keep for calibration and tests."""

import zlib
from pathlib import Path

import pandas as pd

import unspoof
from recipes.sources import barred

LIVE_LISTINGS, PAGE_LISTINGS = ("human", "human-2"), ("synthetic", "synthetic-2")
# Whole corpora and sources are left out, so that a model is calibrated and tested on strangers.
DEV = [
    *("an4", "fleurs"),
    *("dia-server", "e1tts", "faster-qwen3", "fragmentvc", "hilcodec", "manatts", "pheme"),
    *("simwhisper", "tftts", "tortoise", "urhythmic", "wenet-yue"),
]
TEST = ["aishell1", "ami", "emodb", "mls", "mycroft_precise", "openslr54"]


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
