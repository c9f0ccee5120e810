"""Put the trials of several corpora in one table."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from unspoof.corpora.stretches import read_stretches
from unspoof.errors import UnspoofError

log = logging.getLogger(__name__)


def concatenate(tables: Sequence[pd.DataFrame], sources: Sequence[Path]) -> pd.DataFrame:
    """The rows in order, as `Corpus.concat` describes them."""
    tables = _with_partitions(tables, sources)
    table = pd.concat(tables, keys=range(len(tables))).fillna({"attack": "-"}).fillna("")
    origins = table.index.get_level_values(0).to_numpy()
    table = table.reset_index(drop=True)
    # Without a path, nothing shows that two corpora mean one recording by one ID.
    recording = table.get("path", pd.Series("", table.index)).replace("", None)
    trials = pd.DataFrame(
        {
            "id": table["id"],
            "recording": recording.fillna(pd.Series(origins).astype(str)),
            "stretch": read_stretches(table, sources[0]),
            "claim": table["speaker"] if "asv_label" in table else "",
        }
    )
    repeated = trials.duplicated()
    for column in table.columns.intersection(["label", "partition"]):
        if (contrary := repeated & ~trials.assign(value=table[column]).duplicated()).any():
            row = contrary.idxmax()
            raise UnspoofError(
                f"{sources[origins[row]]} gives {table['id'][row]} another {column} "
                "than an earlier corpus does"
            )
    others = trials.drop(columns="claim").drop_duplicates()["id"]
    collides = table["id"].isin(others[others.duplicated()])
    prefixes = pd.Series(_names(sources)).iloc[origins].set_axis(table.index)
    table["id"] = table["id"].mask(collides, prefixes + "/" + table["id"])
    return table[~repeated].reset_index(drop=True)


def _with_partitions(tables: Sequence[pd.DataFrame], sources: Sequence[Path]) -> list[pd.DataFrame]:
    """Give a partition to tables without one, or their rows would never be used."""
    names = {name for table in tables for name in table.get("partition", [])}
    if not names:
        return list(tables)
    default = names.pop() if len(names) == 1 else "train"
    for table, source in zip(tables, sources, strict=True):
        if "partition" not in table:
            log.warning("%s has no partitions, so its trials join '%s'.", source, default)
    return [table if "partition" in table else table.assign(partition=default) for table in tables]


def _names(sources: Sequence[Path]) -> list[str]:
    """A distinct name for each corpus: its file's, else its folder's, else its number."""
    paths = [source.absolute() for source in sources]
    for names in ([path.stem for path in paths], [path.parent.name for path in paths]):
        if len(set(names)) == len(names):
            return [name.strip("<>") for name in names]
    return [str(place) for place in range(1, len(sources) + 1)]
