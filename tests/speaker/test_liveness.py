from dataclasses import replace

import numpy as np
import pytest
from given import raw

from unspoof.estimators.calibration import Fusion
from unspoof.screening.held_out import HeldOutScores, Trials
from unspoof.screening.model import Model, load_model
from unspoof.screening.thresholds import Thresholds
from unspoof.speaker.liveness import baseline, liveness
from unspoof.speaker.login import decide_login
from unspoof.speaker.speech import Voice
from unspoof.speaker.verifier import load_verifier
from unspoof.speaker.voiceprint import Voiceprint

MISSES = {"spoof": 0.05}


@pytest.fixture(scope="module")
def measured(model) -> Model:
    """Its ratios are its raw scores, which lie around 4 for live speech and -2 for spoofs."""
    rng, toy = np.random.default_rng(0), load_model(model)
    live, fake = (Trials.of(rng.normal(mean, 2, 2000), 2000 * [(40, 8000)]) for mean in (4, -2))
    held_out = HeldOutScores(live, fake, Thresholds(0, 0), spread=1, shared=1)
    detector = replace(toy.detectors["spoof"], fusion=Fusion((1.0,), 0, 20), held_out=held_out)
    return replace(toy, detectors={"spoof": detector}, bandwidth=3400.0)


def offset(model, enrolment, login=None):
    return liveness(model, login or raw(1), baseline(model, enrolment), MISSES).offset


def test_the_offset_follows_the_enrolment_and_grows_with_its_speech(measured):
    assert offset(measured, 3 * [raw(4)]) == pytest.approx(0, abs=0.1)
    assert offset(measured, 3 * [raw(3)]) < offset(measured, [raw(3, seconds=1)]) < 0
    assert offset(measured, 3 * [raw(9)]) == pytest.approx(0.5)


def test_a_spoofed_enrolment_does_not_let_spoofs_like_it_in(measured):
    live = liveness(measured, raw(-1), baseline(measured, 30 * [raw(-1)]), MISSES)
    assert live.offset < 0 and live.score - live.offset < live.threshold


def test_an_offset_holds_only_for_its_own_model_and_band(measured):
    enrolment = 3 * [raw(2)]
    assert offset(measured, enrolment, raw(1, bandwidth=3600)) == 0
    other = replace(measured, history={"seed": 1})
    assert liveness(other, raw(1), baseline(measured, enrolment), MISSES).offset == 0


def test_the_threshold_lets_the_chosen_share_of_spoofs_pass(measured):
    spoofs = measured.detectors["spoof"].held_out.spoof.scores
    for share in (0.01, 0.05):
        threshold = liveness(measured, raw(1), {}, {"spoof": share}).threshold
        assert share / 2 < (spoofs > threshold).mean() <= share


@pytest.mark.parametrize(
    ("threat", "misses", "share"),
    [("synthetic", None, 0.1), ("replay", None, 0.05), ("synthetic", 0.02, 0.02)],
)
def test_a_perfect_voice_lets_no_more_spoofs_in_than_stated(
    measured, verifier, speech, threat, misses, share
):
    model = replace(measured, detectors={threat: measured.detectors["spoof"]})
    verifier = replace(load_verifier(verifier), calibration=Fusion((0.0,), 20, 20))
    vectors = verifier.vectors([samples := speech(20, 0)])
    spoofs = model.detectors[threat].held_out.spoof.scores

    def gets_in(rate):
        voice = Voice("", raw(np.quantile(spoofs, 1 - rate)), [], samples, vectors)
        return bool(
            decide_login(verifier, model, Voiceprint(vectors[0], ""), voice, 0.01, None, misses)
        )

    assert gets_in(0.7 * share) and not gets_in(share)
