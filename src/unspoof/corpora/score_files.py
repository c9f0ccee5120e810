"""Read the score files of every edition."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unspoof.corpora.scores import Scores
from unspoof.corpora.table import has_header, read_table, refuse_rows
from unspoof.corpora.words import LABELS, SPEAKER_LABELS, translate
from unspoof.errors import UnspoofError
from unspoof.files import PathLike

_LARGEST = 1e300  # Anything larger stands in for infinity, and sums of it overflow.
_SCORE_COLUMNS = {"cm": "score", "asv": "asv_score", "joint": "sasv_score"}


@dataclass(frozen=True, eq=False)
class SpeakerScores:
    """Scores of speaker trials: a countermeasure's, a verifier's and a joint one, where given."""

    speakers: list[str]
    ids: list[str]
    cm: NDArray[np.float64] | None = None
    asv: NDArray[np.float64] | None = None
    joint: NDArray[np.float64] | None = None


def read_scores(path: PathLike) -> Scores:
    """A countermeasure's scores: `ID score`, with a header or with labels between the two."""
    scores = read_any_scores(path)
    if isinstance(scores, SpeakerScores):
        raise UnspoofError(f"{path} scores speaker trials; here one score a recording is needed")
    return scores


def read_any_scores(path: PathLike) -> Scores | SpeakerScores:
    """Scores of recordings or of speaker trials, whichever the file holds."""
    return _as_scores(read_table(path), path)


def read_asv_scores(path: PathLike) -> SpeakerScores | pd.DataFrame:
    """A verifier's scores by trial or, for 2019's without IDs, `attack`, `asv_label`, `score`."""
    table = read_table(path)
    if table.shape[1] >= 2 and table.iloc[:, -2].str.lower().isin(["target", "nontarget"]).any():
        words, values = table.iloc[:, -2], _numbers(table.iloc[:, -1], path)
        labels = translate(words, SPEAKER_LABELS)
        refuse_rows(words, labels.isna(), path, "{} is not `target`, `nontarget` or `spoof`")
        return pd.DataFrame({"attack": table.iloc[:, 0], "asv_label": labels, "score": values})
    scores = _as_scores(table, path)
    if isinstance(scores, Scores):
        raise UnspoofError(f"{path} holds no verifier's scores: `speaker ID score` is expected")
    return scores


def _as_scores(table: pd.DataFrame, path: PathLike) -> Scores | SpeakerScores:
    if not has_header(table):
        table = table.set_axis(_layout(table, path), axis=1)
    column = next((name for name in ("id", "file", "path") if name in table), None)
    given = {
        field: _numbers(table[name], path)
        for field, name in _SCORE_COLUMNS.items()
        if name in table and (table[name] != "-").any()
    }
    by_speaker = "speaker" in table and bool(given.keys() - {"cm"})
    if column is None or not (by_speaker or "cm" in given):
        found = ", ".join(map(str, table))
        raise UnspoofError(f"{path} needs the columns `filename` and `cm-score`; it has: {found}")
    ids = table[column]
    refuse_rows(ids, ids == "", path, "the ID is empty")
    repeated = table.duplicated(["speaker", column] if by_speaker else [column])
    refuse_rows(ids, repeated, path, "{} is scored twice")
    if by_speaker:
        return SpeakerScores(table["speaker"].tolist(), ids.tolist(), **given)
    return Scores(ids.tolist(), given["cm"])


def _layout(table: pd.DataFrame, path: PathLike) -> list[str]:
    width = table.shape[1]
    if width == 2:
        return ["id", "score"]
    if width in (3, 4) and translate(table[width - 2], LABELS).notna().any():
        return ["id", *["attack", "label"][4 - width :], "score"]
    if width == 3 and pd.to_numeric(table[1].head(100), errors="coerce").isna().all():
        return ["speaker", "id", "asv_score"]
    raise UnspoofError(
        f"{path}, line {table.index[0]}: these {width} columns are no known layout of scores; "
        "write `ID score`, or head the columns `filename` and `cm-score`"
    )


def _numbers(cells: pd.Series, path: PathLike) -> NDArray[np.float64]:
    text = cells.str.replace("\N{MINUS SIGN}", "-")
    # A comma is a decimal one only in a file without points: "1,234" is ambiguous beside "0.5".
    if not text.str.contains(".", regex=False).any():
        text = text.str.replace(",", ".")
    finite = pd.to_numeric(text, errors="coerce").astype(float).abs() < _LARGEST
    refuse_rows(cells, ~finite, path, "the score {} is not a finite number")
    return text.to_numpy(dtype=object).astype(np.float64)  # Exact, as to_numeric is not.
