"""Evaluate the scores of speaker trials, where a verifier and a countermeasure decide together."""

import logging

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unspoof import metrics
from unspoof.corpora import Corpus, SpeakerScores
from unspoof.errors import UnspoofError
from unspoof.evaluation.countermeasure import Rows, conditions, grouping_column
from unspoof.evaluation.joining import join
from unspoof.evaluation.results import SpeakerEvaluation, defined
from unspoof.evaluation.verifier import ASV_LABELS, require_speaker_labels, verifier_scores

log = logging.getLogger(__name__)


def evaluate_speakers(
    scores: SpeakerScores,
    key: Corpus,
    *,
    name: str = "scores",
    partition: str | None = None,
    by: str | None = None,
    asv: pd.DataFrame | None = None,
    negate: bool = False,
    allow_missing: bool = False,
) -> SpeakerEvaluation:
    """The a-DCF and EERs of the joint score and, given its two parts, the t-DCF and t-EER.

    `asv` holds the trials of the verifier that the t-DCF assumes. Without it, that is the
    ASVspoof 5 organisers', whose error rates are published only pooled.
    """
    require_speaker_labels(key, name)
    joined = join(scores, key, name, partition, allow_missing)
    trials = joined.trials
    classes = [np.flatnonzero(trials.column("asv_label") == label) for label in ASV_LABELS]
    if len(classes[0]) in (0, len(trials)):
        raise UnspoofError(f"{name} must score both target trials and others")
    by = grouping_column(trials, by)
    groups = {} if by is None else dict(conditions(trials.table[by], classes))
    assumed: dict[str | None, metrics.AsvErrors] = {None: metrics.ASVSPOOF5_ASV}
    if asv is not None and len(classes[-1]):
        verifier = verifier_scores(asv, trials, by, groups)
        assumed = {group: metrics.asv_errors(*values) for group, values in verifier.items()}
    elif groups and scores.cm is not None:
        log.info("The t-DCF by %s needs the organisers' verifier's scores, as --asv-scores.", by)

    def split(values: NDArray[np.float64], rows: list[Rows]) -> list[NDArray[np.float64]]:
        return [values[joined.rows[r]] * (-1 if negate else 1) for r in rows]

    def measure(rows: list[Rows], group: str | None) -> SpeakerEvaluation:
        final = scores.asv if scores.joint is None else scores.joint
        assert final is not None
        target, nontarget, spoof = split(final, rows)
        result = SpeakerEvaluation(
            file=name,
            n_target=len(target),
            n_nontarget=len(nontarget),
            n_spoof=len(spoof),
            sasv_eer=metrics.eer(target, np.concatenate([nontarget, spoof])),
            sv_eer=metrics.eer(target, nontarget) if len(nontarget) else None,
            spoof_eer=metrics.eer(target, spoof) if len(spoof) else None,
        )
        if len(nontarget) and len(spoof):
            result.min_adcf = metrics.min_adcf(target, nontarget, spoof)
            if scores.cm is not None and scores.asv is not None:
                *bonafide_cm, spoof_cm = split(scores.cm, rows)
                cm, own = (np.concatenate(bonafide_cm), spoof_cm), split(scores.asv, rows)
                if group in assumed:
                    result.min_tdcf = defined(metrics.min_tdcf(*cm, assumed[group]))
                result.min_tdcf_own = defined(metrics.min_tdcf(*cm, metrics.asv_errors(*own)))
                result.teer = defined(metrics.teer(*cm, *own))
        return result

    pooled = measure(classes, None)
    pooled.partition, pooled.n_missing, pooled.by = joined.partition, joined.n_missing, by
    pooled.groups = {value: measure(rows, value) for value, rows in groups.items()}
    return pooled
