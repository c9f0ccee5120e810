"""What holds for every front end."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from toy_speech import utterance

from unspoof.errors import UnspoofError
from unspoof.features import FRONT_ENDS, Cqcc, Lfcc, Mfcc
from unspoof.features.base import delta

SPEECH = utterance(0)
DIMENSIONS = {"mfcc": 60, "lfcc": 60, "cqcc": 90, "mgd": 36, "ifcc": 60}
AWKWARD = {
    "silence": np.zeros(8000),
    "dc": np.full(8000, 0.5),
    "clipping": np.clip(100 * SPEECH, -1, 1),
    "gaps": SPEECH * (np.arange(len(SPEECH)) // 3000 % 2),
    "one sample": np.ones(1),
    "one click": np.eye(1, 8000, 4000)[0],
    "nyquist": np.resize([1.0, -1.0], 8000),
    "loudest": 1e6 * np.sign(SPEECH),
    "subnormal": 1e-40 * SPEECH,
}
every_front_end = pytest.mark.parametrize("name", FRONT_ENDS)


def assert_usable(frames, name):
    assert frames.dtype == np.float32 and frames.shape[1] == DIMENSIONS[name] and len(frames)
    assert np.isfinite(frames).all()


@every_front_end
@pytest.mark.filterwarnings("error")
def test_awkward_signals_give_finite_frames(name):
    for switches in ({}, {"vad": True, "cmvn": True}, {"level": True}):
        for samples in AWKWARD.values():
            assert_usable(FRONT_ENDS[name](**switches).extract(samples), name)


@pytest.mark.slow
@every_front_end
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    pieces=st.lists(
        st.tuples(st.sampled_from([*AWKWARD]), st.integers(1, 2500), st.integers(-12, 0)),
        min_size=1,
        max_size=4,
    ),
    switches=st.fixed_dictionaries(dict.fromkeys(["level", "vad", "cmvn"], st.booleans())),
)
def test_any_splice_of_them_gives_finite_frames_and_is_left_unchanged(name, pieces, switches):
    parts = [AWKWARD[kind][:length] * 10.0**exponent for kind, length, exponent in pieces]
    samples = np.concatenate(parts).astype(np.float32)
    before = samples.copy()
    assert_usable(FRONT_ENDS[name](**switches).extract(samples), name)
    assert_array_equal(samples, before)


@every_front_end
def test_one_channel_of_a_stereo_array_is_read_like_a_copy(name):
    front_end, stereo = FRONT_ENDS[name](), np.stack([SPEECH, -SPEECH[::-1]], axis=1)
    assert_array_equal(front_end.extract(stereo[:, 0]), front_end.extract(SPEECH))


@pytest.mark.parametrize("front_end", [Mfcc(), Lfcc(), Cqcc()], ids=lambda f: f.name)
def test_gain_changes_only_c0(front_end):
    change = front_end.extract(100 * SPEECH) - front_end.extract(10 * SPEECH)
    assert change[:, 0].min() > 8
    assert np.abs(change[:, 1:]).max() < 0.002 * change[:, 0].min()


@pytest.mark.parametrize(("front_end", "gain"), [(Mfcc(), 1), (Cqcc(), 1), (Lfcc(), 2)])
def test_the_delta_of_a_ramp_is_its_slope(front_end, gain):
    ramp = np.outer(np.arange(30), [3, -0.5]).astype(np.float32)
    first = delta(ramp, front_end.delta_span, front_end.delta_gain)
    assert_allclose(first[3:-3], np.tile([3 * gain, -0.5 * gain], (24, 1)), rtol=1e-6)
    assert_allclose(delta(first, front_end.delta_span)[6:-6], 0, atol=1e-6)


@pytest.mark.parametrize("length", [400, 720, len(SPEECH)])
def test_deltas_are_stacked_and_repeat_the_edge_frames(length):
    def plain_delta(c):
        t = np.arange(len(c))
        return sum(k * c.take(t + k, 0, mode="clip") for k in (-2, -1, 1, 2)) / 10

    statics = Mfcc().statics(SPEECH[:length]).astype(float)
    expected = np.hstack([statics, plain_delta(statics), plain_delta(plain_delta(statics))])
    assert_allclose(Mfcc().extract(SPEECH[:length]), expected, atol=1e-5)


@every_front_end
def test_cmvn_gives_zero_mean_and_unit_variance(name):
    frames = FRONT_ENDS[name](cmvn=True).extract(SPEECH)
    assert_allclose(frames.mean(axis=0), 0, atol=1e-4)
    assert_allclose(frames.var(axis=0), 1, atol=1e-4)


@every_front_end
def test_vad_drops_digital_silence_around_a_tone(name):
    samples = np.pad(0.5 * np.sin(0.3 * np.arange(8000)), 12000)
    kept, everything = (len(FRONT_ENDS[name](vad=on).extract(samples)) for on in (True, False))
    assert kept / everything == pytest.approx(0.26, abs=0.015)


def test_vad_keeps_the_frames_of_the_tone_itself():
    samples = np.pad(0.5 * np.sin(0.3 * np.arange(8000)), (4000, 12000))
    # Frames 23 to 74 overlap samples 4,000 to 11,999.
    assert_array_equal(Mfcc(vad=True).extract(samples), Mfcc().extract(samples)[23:75])


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("lfcc", {"preset": "2030"}, "presets 2019"),
        ("mfcc", {"fft_size": 256}, "cover the window"),
        ("mfcc", {"coefficients": 41}, "outnumber"),
        ("ifcc", {"low_hz": 7900}, "below high_hz"),
        ("mgd", {"coefficients": 65, "c0": False}, "65 bins"),
        ("mgd", {"smoothing": 66}, "65 bins"),
        ("cqcc", {"low_hz": 3000}, "two octaves"),
    ],
)
def test_impossible_settings_are_refused(name, values, cause):
    with pytest.raises(UnspoofError, match=cause):
        FRONT_ENDS[name].parse(values)
