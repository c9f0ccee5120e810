"""From scores over time to a recording's score, its verdict and its suspect stretches."""

from dataclasses import replace

import numpy as np
import pytest
from forcing import with_thresholds
from given import heard, held_out, model_of

from unspoof.screening.evidence import Evidence, Window
from unspoof.screening.judging import judge

RNG = np.random.default_rng(0)
# Voices differ by 1.2, and the windows of one voice by 1.
MODEL = model_of(1.0, 0.6, spoof=held_out(RNG.normal(1.6, 1.56, 600), RNG.normal(-1.6, 1.56, 600)))


def call(rng, windows, mean=1.6):
    return rng.normal(rng.normal(mean, 1.2), 12**0.5, (windows, 12))


def verdicts(windows, mean):
    rng = np.random.default_rng(windows)
    return [judge(MODEL, heard(call(rng, windows, mean))).verdict for _ in range(200)]


@pytest.mark.slow
def test_more_speech_decides_more_and_errs_no_more():
    clips, minutes = verdicts(1, 1.6), verdicts(20, 1.6)
    assert minutes.count("bonafide") > clips.count("bonafide") + 5
    assert minutes.count("spoof") <= 10 and verdicts(20, -1.6).count("bonafide") <= 10


def test_a_long_live_recording_is_not_suspect_for_its_length():
    rng = np.random.default_rng(1)
    calls = rng.normal(2, 12**0.5, (40, 200, 12))
    assert (calls.mean(axis=2).min(axis=1) < 0).mean() > 0.9
    assert sum(judge(MODEL, heard(steps)).verdict == "bonafide" for steps in calls) >= 34


@pytest.mark.parametrize("start", [0, 103, 224])
def test_four_fake_seconds_decide_and_are_bounded_across_windows(start):
    steps = np.random.default_rng(start).normal(3, 1, 240)
    steps[start : start + 16] -= 7
    result = judge(MODEL, heard(steps.reshape(20, 12)))
    suspect = [stretch for stretch in result.timeline if stretch.suspect]
    assert result.verdict == "spoof" and result.score == pytest.approx(-4, abs=0.6)
    assert [suspect[0].start, suspect[-1].end] == pytest.approx([start / 4, start / 4 + 4], abs=0.3)


def test_a_party_that_is_fake_for_half_of_a_call_is_not_outweighed():
    result = judge(MODEL, heard(np.tile([6, 6, -2.5, -2.5], 5)))
    assert result.verdict == "spoof"
    suspect = [stretch for stretch in result.timeline if stretch.suspect]
    assert sum(each.end - each.start for each in suspect) > 26
    assert all(each.start % 12 >= 5.5 for each in suspect)


def test_a_fake_throughout_is_suspect_throughout():
    result = judge(MODEL, heard([-3.0] * 5))
    assert result.verdict == "spoof" and all(stretch.suspect for stretch in result.timeline)


@pytest.mark.slow
def test_a_running_verdict_keeps_its_rates_however_often_it_is_read():
    def ever(verdict, mean, is_running):
        rng, count = np.random.default_rng(5), 0
        for windows in (heard(call(rng, 30, mean)).windows for _ in range(200)):
            looks = (Evidence(windows[:n], None) for n in (1, 2, 3, 5, 9, 30))
            count += any(judge(MODEL, e, is_running=is_running).verdict == verdict for e in looks)
        return count

    assert ever("spoof", 1.6, True) <= 10 < ever("spoof", 1.6, False)
    assert ever("bonafide", -1.6, True) <= 10


def test_times_skip_the_pauses_within_a_window():
    window = Window(((1.0, 2.0), (7.0, 10.0)), heard(0).conditions(), np.zeros((16, 1)))
    assert [window.span(0, 0.25), window.span(0.25, 0.5)] == [(1, 2), (7, 8)]


def test_format_1_scores_its_worst_window_with_an_allowance_for_chance():
    model = replace(with_thresholds(MODEL, 0, 0, spread=1), listens="loudness")
    assert model.ratio(heard([3] * 199 + [-8])) == pytest.approx(-4.745, abs=1e-3)
    assert model.ratio(heard([-1] * 200)) == pytest.approx(-1)


def test_steps_that_stray_within_their_window_do_not_make_a_clip_partly_fake():
    rng = np.random.default_rng(0)

    def clip(score, jitter=10):
        strays = rng.normal(0, jitter, 12)
        return heard([score + strays - strays.mean()])

    model = model_of(spoof=held_out([clip(score) for score in rng.normal(3, 1, 200)], [-3] * 50))
    assert model.detectors["spoof"].record.jitter == pytest.approx(10, rel=0.15)
    for jitter in (10, 50):
        assert np.mean([judge(model, clip(3, jitter)).score < 0 for _ in range(200)]) < 0.05
