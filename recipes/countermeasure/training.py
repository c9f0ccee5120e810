"""Training on every source, and calibrating on the same sources by cross-validation.

Each calibration trial is scored by members that were trained without its fold. So every source sets
the thresholds as a stranger, which one held-out part of the scarce studio speech could not do.
"""

import contextlib
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

import unspoof
from recipes.countermeasure.clips import CLEAN_COPY, CODED_COPY, TELEPHONE, long_clips, prepare
from recipes.countermeasure.trials import Trial, raw_scores
from unspoof.compute import Cache, Workers
from unspoof.corpora import Corpus, as_corpus
from unspoof.dataset.training_set import TrainingSet
from unspoof.screening.detector import THREATS
from unspoof.screening.scoring import Members
from unspoof.systems.classifier import Classifier, Member
from unspoof.systems.spec import read_system
from unspoof.training.calibration import CalibrationSet, score_low_passed
from unspoof.training.parts import attack_classes, class_counts, read_recordings

SYSTEMS = Path(__file__).absolute().parent
# Each is exported once, for all folds and both detectors, so `check` runs it once.
ENCODERS = {
    "distillmos.onnx": {"pretrained": "distillmos", "layers": 7},
    "wav2vec2.onnx": {"pretrained": "facebook/wav2vec2-base-960h", "conv_channels": 256},
}
# Encoding is most of the recipe's time, so the slowest member learns from a share of the clips.
SHARES = {"probe:wav2vec2": 0.37}
ENCODER_EXAMPLES = 200  # clips, which show the ranges to quantise
# A faithful loudspeaker sounds like live speech in the same room, so the promise is for small ones.
SMALL_LOUDSPEAKERS = ["replay-phone", "replay-laptop"]
# Of each corpus, or a large one alone would set the thresholds.
MOST_CALIBRATING = {"live": 200, "studio": 150, "fake": 30, "simulated": 450}
MOST_CALIBRATING_COMMON_VOICE = 600


def train(listings: Path, work: Path) -> unspoof.Model:
    clips = prepare(listings, work)
    trials = pd.concat([calibration_trials(clips), long_clips(clips, listings, work)])
    trials = trials.sort_values("fold", kind="stable")
    # The model keeps its settings, so they name the encoders without a folder.
    with Workers() as workers, contextlib.chdir(work):
        data = training_set(clips, workers)
        export_encoders(data.where(np.arange(len(data)) < ENCODER_EXAMPLES))
        scores, low_passed = [], []
        for fold, rows in trials.groupby("fold"):
            members = fitted(clips, data, clips.fold != fold)
            scores += raw_scores(members, [Trial((p,), seconds=60) for p in rows.path], work)
            live = [partial(unspoof.read_audio, p) for p in rows.path[rows.label == "bonafide"]]
            low_passed += score_low_passed(members, 0, live, workers)
        members = fitted(clips, data, clips.fold >= 0)

    detectors, history = {}, {}
    for threat in THREATS:
        is_used = concerns(trials, threat) & np.array([raw.has_score for raw in scores])
        corpus = _corpus(trials[is_used])
        held_out = CalibrationSet.of(corpus, list(compress(scores, is_used)), low_passed)
        fusion = held_out.fusion(threat, by_conditions=True)
        detectors[threat] = held_out.detector(threat, members[threat], fusion)
        history[f"{threat}_trained_on"] = class_counts(_corpus(clips[concerns(clips, threat)]))
        history[f"{threat}_calibrated_on"] = class_counts(corpus)
    bandwidths = [each.bandwidth for each in data.where(data.is_bonafide).recordings]
    fingerprints = np.unique([each.fingerprint for each in data.recordings])
    return unspoof.Model(detectors, 0.0, float(np.percentile(bandwidths, 5)), fingerprints, history)


def calibration_trials(clips: pd.DataFrame) -> pd.DataFrame:
    """Clips as they came, and through one everyday channel. Simulated fakes are no strangers."""
    is_small = clips.attack.isin(SMALL_LOUDSPEAKERS)
    rows = clips[(clips["copy"] < CODED_COPY) & ((clips.role != "simulated") | is_small)]
    # A room's sounds on top of a real call would make it pass for wideband speech without bass.
    rows = rows[(rows.corpus != TELEPHONE) | (rows["copy"] == CLEAN_COPY)]
    rows = rows.sample(frac=1, random_state=0)
    most = rows.role.map(MOST_CALIBRATING)
    most[rows.corpus == "commonvoice"] = MOST_CALIBRATING_COMMON_VOICE
    return rows[rows.groupby(["corpus", "label", "copy"]).cumcount() < most]


def concerns(rows: pd.DataFrame, threat: str) -> np.ndarray:
    """Which rows a detector learns from: its own spoofs, their twins, and other live speech."""
    is_replay = rows.corpus == "replays"
    if threat == "synthetic":
        return (~is_replay).to_numpy()
    is_other = rows.role.isin(["live", "studio"]) & (rows["copy"] < CODED_COPY)
    return (is_replay | is_other).to_numpy()


def training_set(clips: pd.DataFrame, workers: Workers) -> TrainingSet:
    corpus, cache = _corpus(clips), Cache.default()
    recordings, failures = read_recordings(corpus, [], [], 0, cache, workers)
    if failures:
        raise unspoof.UnspoofError(min(failures.values()))
    return TrainingSet(recordings, attack_classes(corpus), workers, cache, 0)


def export_encoders(data: TrainingSet) -> None:
    for name, settings in ENCODERS.items():
        if not Path(name).exists():
            probe = read_system("probe", settings).members["probe"]
            Path(name).write_bytes(probe.train_graph(data)["onnx"].tobytes())


def fitted(clips: pd.DataFrame, data: TrainingSet, is_used: pd.Series) -> Members:
    draws = data.rng("shares").random(len(data))

    def member(threat: str, name: str, classifier: Classifier) -> Member:
        is_drawn = draws < SHARES.get(name, 1)
        own = data.where(concerns(clips, threat) & is_used.to_numpy() & is_drawn)
        sized = classifier.sized_for(own)
        return Member(name, sized, sized.train(own))

    systems = {threat: read_system(SYSTEMS / f"{threat}.toml").members for threat in THREATS}
    return {t: tuple(member(t, *named) for named in own.items()) for t, own in systems.items()}


def _corpus(rows: pd.DataFrame) -> Corpus:
    return as_corpus(rows[["id", "path", "label", "speaker", "attack"]])
