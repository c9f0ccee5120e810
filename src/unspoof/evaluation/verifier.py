"""The scores of the speaker verifier that a countermeasure guards, for the tandem metrics."""

import logging
from collections.abc import Iterable

import pandas as pd

from unspoof.corpora import UNKNOWN, Corpus, CorpusSource, read_asv_scores, read_key, score_name
from unspoof.corpora.ids import match_ids
from unspoof.errors import UnspoofError
from unspoof.evaluation.joining import examples, join
from unspoof.io.files import PathLike
from unspoof.metrics.sweep import Floats

log = logging.getLogger(__name__)

ASV_LABELS = ("target", "nontarget", "spoof")
# ASVspoof 2021 LA writes `-` in one key where the other has `none`.
_NOTHING = (*UNKNOWN, "none")


def read_verifier(
    source: PathLike | pd.DataFrame,
    key: Corpus,
    asv_key: CorpusSource | None = None,
    partition: str | None = None,
) -> pd.DataFrame:
    """A verifier's trials, with `asv_label` and `score`.

    Scores by ID take their labels from `asv_key`: by default the speaker trials in or beside `key`.
    """
    if isinstance(source, pd.DataFrame) and {"asv_label", "score"} <= set(source):
        return source
    scores, name = read_asv_scores(source), score_name(source)
    if isinstance(scores, pd.DataFrame):
        return scores
    if asv_key is None and key.has("asv_label"):
        asv_key = key
    elif asv_key is None:
        beside = key.source.absolute().parent.parent / "ASV/trial_metadata.txt"
        if not (asv_key := key.source if key.source.is_dir() else beside).exists():
            raise UnspoofError(f"{name} has no labels; name its trials' key with --asv-key")
    trials = read_key(asv_key, speaker_trials=True)
    require_speaker_labels(trials, name)
    joined = join(scores, trials, name, partition if trials.partitions else None)
    values = scores.joint if scores.asv is None else scores.asv
    assert values is not None
    return joined.trials.table.assign(score=values[joined.rows])


def require_speaker_labels(key: Corpus, name: str) -> None:
    if not key.has("asv_label"):
        raise UnspoofError(
            f"{name} reads as `speaker ID score`, but {key.source} has no `target` trials; "
            "head a countermeasure's columns `filename` and `cm-score`"
        )


def verifier_scores(
    asv: pd.DataFrame, trials: Corpus, by: str | None, groups: Iterable[str]
) -> dict[str | None, list[Floats]]:
    """Its target, non-target and spoof scores: pooled under None, and for each group.

    A group that its trials cannot be narrowed to is absent, as pooled rates would be wrong for it.
    """
    if not set(ASV_LABELS) <= set(asv["asv_label"]):
        raise UnspoofError("the verifier's scores need target, nontarget and spoof trials")
    asv = _of_this_corpus(asv, trials)
    classes = [asv[asv["asv_label"] == label] for label in ASV_LABELS]
    pooled = [members["score"].to_numpy(float) for members in classes]
    found: dict[str | None, list[Floats]] = {None: pooled}
    if by is None:
        return found
    of_bonafide, of_spoofs = (
        set(trials.column(by)[trials.is_bonafide == truth]) for truth in (True, False)
    )
    places: list[dict] = [members.groupby(by).indices if by in asv else {} for members in classes]
    lacking = []
    for value in groups:
        spellings = [value, *(_NOTHING if value in _NOTHING else ())]
        found[value] = [
            # As in the key, a class that never has the value takes part whole.
            scores[next((rows[s] for s in spellings if s in rows), [])] if value in own else scores
            for scores, rows, own in zip(
                pooled, places, (of_bonafide, of_bonafide, of_spoofs), strict=True
            )
        ]
        if not all(map(len, found[value])):
            lacking.append(value)
            del found[value]
    if lacking:
        log.warning(
            "No t-DCF for %s %s: the verifier's trials do not cover it.", by, examples(lacking)
        )
    return found


def _of_this_corpus(asv: pd.DataFrame, trials: Corpus) -> pd.DataFrame:
    """Keep the verifier's trials of the key's attacks. Refuse those of another corpus."""
    is_spoof, spoofs = asv["asv_label"] == "spoof", trials.select(~trials.is_bonafide)
    mismatch = f"the verifier's scores are not of these trials of {trials.source}"
    if "id" in asv and (match_ids(spoofs.ids, asv["id"][is_spoof].tolist()) < 0).all():
        raise UnspoofError(f"{mismatch}: they share no spoof, such as {spoofs.ids[0]}")
    ours, theirs = _attacks(spoofs.table), _attacks(asv[is_spoof])
    if theirs and (unscored := sorted(ours - theirs)):
        raise UnspoofError(
            f"{mismatch}: they have the attacks {examples(sorted(theirs))}, "
            f"and not {examples(unscored)}"
        )
    if ours and (foreign := sorted(theirs - ours)):
        log.warning("The key lacks %s, so the verifier's are left out too.", examples(foreign))
        asv = asv[~(is_spoof & asv["attack"].isin(foreign))]
    count = int((asv["asv_label"] == "spoof").sum())
    if "id" not in asv and (count != len(spoofs) or not (ours and theirs)):
        sizes = f"they have {count:,} spoofs, and the key {len(spoofs):,}"
        if theirs and not ours and count != len(spoofs):
            raise UnspoofError(f"{mismatch}: {sizes}, with no column `attack` to match them by")
        log.warning("Nothing shows that the verifier's scores are of these trials: %s.", sizes)
    return asv


def _attacks(spoofs: pd.DataFrame) -> set[str]:
    return set(spoofs.get("attack", [])) - {*UNKNOWN, "spoof"}
