"""Calibration, thresholds and limits, from held-out scores that are given."""

import numpy as np
import pytest
from given import held_out, model_of, raw

from unspoof.screening.thresholds import OUT_OF_REACH


@pytest.mark.slow
def test_both_errors_stay_under_five_percent_on_the_worst_channel():
    live, fake = np.full(800, 9.0), np.full(800, -9.0)
    live[::4], fake[::4] = np.random.default_rng(0).normal([[1], [-1]], 2, (2, 200))
    thresholds = model_of(spoof=held_out(live, fake, augmentations=list("habc"))).thresholds
    assert 0.01 < (live[::4] < thresholds.lower).mean() < 0.05
    assert 0.01 < (fake[::4] > thresholds.upper).mean() < 0.05


def test_copies_through_channels_are_no_further_evidence():
    trials = held_out([1] * 400, [-1] * 400, augmentations=["", "g711"])
    assert trials.fusion("spoof").limit == pytest.approx(np.log(201))


@pytest.mark.parametrize(("speakers", "share"), [(["a"], 1 / 2), (["a", "b"], 1 / 3), ([""], 0)])
def test_separated_trials_of_few_speakers_leave_room_for_doubt(speakers, share):
    thresholds = model_of(spoof=held_out([40] * 80, [-40] * 80, speakers)).thresholds
    assert [-thresholds.lower, thresholds.upper] == pytest.approx([share * np.log(81)] * 2)


def test_two_trials_of_each_class_allow_no_verdict():
    thresholds = model_of(spoof=held_out([2, 3], [-2, -3])).thresholds
    assert (thresholds.lower, thresholds.upper) == (-OUT_OF_REACH, OUT_OF_REACH)


def test_long_recordings_show_how_far_windows_stray_and_what_they_share():
    rng = np.random.default_rng(0)
    live = [raw(rng.normal(voice, 1, 10)) for voice in rng.normal(3, 2, 200)]
    trials = held_out(live, [-3] * 9, speakers=list(map(str, range(209))))
    learnt = model_of(spoof=trials).detectors["spoof"].held_out
    assert (learnt.spread, learnt.shared) == pytest.approx((1, 0.8), abs=0.05)


def test_conditions_weaken_the_evidence_and_are_none_themselves():
    rng = np.random.default_rng(0)

    def trials(mean, count, snr):
        return [raw(score, snr=snr) for score in rng.normal(mean, 2, count)]

    # Noise lifts both classes, and most noisy trials are live.
    live, fake = (
        trials(3, 600, 40) + trials(2.5, 900, 10),
        trials(-3, 900, 40) + trials(1.5, 300, 10),
    )
    fusion = held_out(live, fake).fusion("spoof", by_conditions=True)
    clean, noisy = (raw(0, snr=snr).degradations[0] for snr in (40, 10))
    assert fusion.linear([[0], [2]], clean) == pytest.approx([0, 3], abs=0.4)
    assert fusion.linear([[2], [6]], noisy) == pytest.approx([0, 1], abs=0.4)
