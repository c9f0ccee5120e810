"""Which recordings the bundled model learns from, and the folds that leave each source out."""

from pathlib import Path

import numpy as np
import pandas as pd

from recipes.listings import PAGE_LISTINGS, all_recordings

FOLDS = 3
# No source may become the meaning of its class.
MOST_PER_SOURCE = 150
MOST_PER_CORPUS = {
    "commonvoice": 1400,
    "fleurs": 300,
    "librispeech_resemblyzer": 335,
    "mini_librispeech": 20,
    "ms_snsd": 250,
    "speechocean762": 300,
    "wuw2_telephone": 250,
}
MOST_TESTED_PER_CORPUS = {"commonvoice": 200, "mini_librispeech": 40, "speechocean762": 40}
STUDIOS = ["ljspeech", "vctk"]
LONG_CORPORA, LONG_CLIPS = ["mini_librispeech", "speechocean762"], 15


def training_recordings(listings: Path) -> pd.DataFrame:
    """With each one's `fold`. A live one `is_studio` if it is as clean as the fakes are."""
    rows = _capped(listings, "partition != 'test'", MOST_PER_CORPUS, MOST_PER_SOURCE)
    is_page = rows.listing.isin(PAGE_LISTINGS)
    is_studio = (rows.label == "bonafide") & (is_page | rows.corpus.isin(STUDIOS))
    sources = rows.corpus.where(rows.corpus != "commonvoice", "commonvoice-" + rows.language)
    groups = sources.groupby([is_page, rows.corpus == "commonvoice"])
    return rows.assign(is_studio=is_studio, fold=groups.transform(_dealt).astype(int))


def tested_recordings(listings: Path) -> pd.DataFrame:
    """Live speech of corpora, languages and speakers that neither train nor calibrate."""
    return _capped(listings, "partition == 'test'", MOST_TESTED_PER_CORPUS, np.inf)


def long_recordings(listings: Path, partition: str) -> list[pd.DataFrame]:
    """The clips of each live speaker who has enough of them for a long recording."""
    rows = all_recordings(listings).query("partition == @partition")
    rows = rows[rows.corpus.isin(LONG_CORPORA)].sort_values("name")
    return [clips for _, clips in rows.groupby("speaker") if len(clips) >= LONG_CLIPS]


def _capped(listings: Path, query: str, most: dict[str, int], otherwise: float) -> pd.DataFrame:
    """So many of each corpus and class, its speakers and generators in turn."""
    rows = all_recordings(listings).query(f"({query}) and not is_barred")
    turns = rows.groupby(["corpus", "speaker", "attack"]).cumcount()
    rows = rows.iloc[np.argsort(turns, kind="stable")]
    return rows[
        rows.groupby(["corpus", "label"]).cumcount() < rows.corpus.map(most).fillna(otherwise)
    ]


def _dealt(sources: pd.Series) -> pd.Series:
    """Each source in turn, from the largest, goes to the fold that has least."""
    sizes, folds = np.zeros(FOLDS), {}
    for source, size in sources.sort_values().value_counts().items():
        folds[source] = sizes.argmin()
        sizes[folds[source]] += size
    return sources.map(folds)
