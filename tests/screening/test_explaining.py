"""Verdicts in words, from scores that are given."""

import numpy as np
import pytest
from given import held_out, model_of, raw, result, with_thresholds
from scipy.stats import norm

from unspoof.screening.explaining import timestamp

SPREAD = norm.ppf((np.arange(400) + 0.5) / 400)
LIVE, FAKE = 1 + 2 * SPREAD, -1 + 2 * SPREAD[::2]
TRIALS = held_out(LIVE, FAKE)
ONE = model_of((1, 1), spoof=TRIALS)
TWO = model_of(synthetic=TRIALS, replay=TRIALS)


@pytest.mark.parametrize("rate", [0.05, 0.01])
def test_mistakes_are_counted_at_the_thresholds_used(rate):
    policy = {"false_alarms": rate, "misses": 2 * rate}
    spoof, live = (result(ONE, raw(score), **policy) for score in (-20, 20))
    alarms = (spoof.thresholds["lower"] - 1e-3 > LIVE).sum()
    passed = (live.thresholds["upper"] + 1e-3 < FAKE).sum()
    assert f"wrongly flagged {alarms} of 400 live clips" in spoof.explanation
    assert "not the chance that this verdict is wrong" in spoof.explanation
    assert f"wrongly passed {passed} of 200 fake" in live.explanation
    assert "not proof" in spoof.explanation and "not proof" in live.explanation


def test_mistakes_are_counted_on_audio_of_the_same_kind():
    noisy = [raw(score, snr=10) for score in LIVE[::4] - 3]
    model = model_of(spoof=held_out([*LIVE, *noisy], FAKE))
    assert " of 400 " in result(model, raw(-20)).explanation
    assert " of 100 " in result(model, raw(-20, snr=10)).explanation


@pytest.mark.parametrize("score", [-9, 9])
def test_a_model_without_held_out_trials_claims_no_rate(score):
    explanation = result(with_thresholds(ONE, -1, 1, trials=0), raw(score)).explanation
    assert "holds no test scores" in explanation and not any(map(str.isdigit, explanation))


def test_threats_are_named_and_so_is_one_that_was_left_out():
    assert result(TWO, raw(9, -9)).explanation.startswith("This sounds replayed.")
    assert "not sound replayed, but may be synthetic" in result(TWO, raw(0, 9)).explanation
    assert "not checked for replayed" in result(TWO.against("synthetic"), raw(9)).explanation
    assert "not checked" not in result(TWO, raw(9, 9)).explanation


def test_a_fake_stretch_is_placed_and_a_whole_fake_is_not():
    partly = result(ONE, raw([6] * 19 + [-9, -9] + [6] * 5))
    assert partly.headline == "Part of this is suspect"
    assert "0:57 to 1:03 sounds fake" in partly.explanation
    assert result(ONE, raw([-9] * 5)).headline == "Spoof"
    assert timestamp(3725.9) == "1:02:05"


def test_a_long_live_recording_says_that_a_short_fake_can_be_missed():
    long, short = (result(ONE, raw([9] * windows)) for windows in (20, 1))
    assert long.verdict == short.verdict == "bonafide"
    assert "a fake of a few seconds" in long.explanation and "missed" not in short.explanation


@pytest.mark.parametrize(
    ("scores", "remedy"),
    [
        (raw(0), "more speech"),
        (raw(9, snr=2), "cleaner"),
        (raw(9, bandwidth=3800), "narrowed"),
    ],
)
def test_an_inconclusive_verdict_says_why_and_what_would_settle_it(scores, remedy):
    found = result(ONE, scores)
    assert found.reason in found.explanation and remedy in found.explanation


def test_a_call_names_the_side_that_is_suspect():
    found = result(ONE, raw(9), raw(-9))
    assert found.headline == "Part of this is suspect"
    assert found.explanation.startswith("Right channel: This sounds fake")
    names = [part["name"] for part in found.as_json()["channels"]]
    assert names == ["Left channel", "Right channel"]


def test_a_call_says_when_its_sides_agree():
    explanation = result(ONE, raw(-9), raw(-7)).explanation
    assert explanation.startswith("Each channel with speech gets this verdict. Left channel,")
