"""Widening the bundled model's thresholds where real recordings show the calibration too bold."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from bundled_channels import FIXED
from bundled_trials import Trial, raw_scores

from unspoof.screening.held_out import Trials
from unspoof.screening.model import Model
from unspoof.screening.pooling import pool, recording_score
from unspoof.screening.thresholds import tolerance_limit

STUDIO_GROUP = 1


def wary_of_real_replays(model: Model, replays: pd.DataFrame, work: Path) -> Model:
    """Real replays score nearer live speech than simulated ones, so they set the least `upper`."""
    alone = model.against("replay")
    found = raw_scores(alone, [Trial((path,)) for path in replays.path], work)
    scores = np.array([recording_score(alone.detectors, raw) for raw in found if raw.has_score])
    margins = model.detectors["replay"].held_out.margins
    upper = max(margins.upper, -tolerance_limit(-scores))
    return _changed(model, "replay", margins=replace(margins, upper=upper))


def wary_of_studios(model: Model, live: pd.DataFrame, work: Path) -> Model:
    """Studio speech is the likeliest to be called generated, so `lower` must hold for it too."""
    found = raw_scores(model, [Trial((path,), name) for name in FIXED for path in live.path], work)
    pooled = [pool(model.detectors, raw)["synthetic"] for raw in found if raw.has_score]
    studio = Trials.of([each.score for each in pooled], [each.conditions for each in pooled])
    known = model.detectors["synthetic"].held_out.bonafide
    return _changed(model, "synthetic", bonafide=known[known.groups != STUDIO_GROUP] + studio)


def _changed(model: Model, threat: str, **changes: object) -> Model:
    detector = model.detectors[threat]
    changed = replace(detector, held_out=replace(detector.held_out, **changes))
    return replace(model, detectors=model.detectors | {threat: changed})
