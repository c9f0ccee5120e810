import numpy as np
import pytest
from scipy import signal
from toy_speech import utterance

from unspoof.audio import RATE, bandwidth
from unspoof.augmentation import acoustics
from unspoof.augmentation.channels import CHANNELS, apply_channel, transcode
from unspoof.augmentation.codecs import CODECS
from unspoof.errors import UnspoofError

SPEECH = utterance(0)


def through(name, samples=SPEECH, seed=0):
    if name == "rnnoise":
        pytest.importorskip("pyrnnoise")
    return apply_channel(name, samples, np.random.default_rng(seed))


@pytest.mark.parametrize("name", CHANNELS)
def test_a_channel_changes_the_sound_but_not_its_length_and_follows_its_seed(name):
    original = SPEECH.copy()
    result = through(name, original)
    assert (result.shape, result.dtype) == (SPEECH.shape, np.float32)
    assert not np.array_equal(result, SPEECH)
    assert np.array_equal(result, through(name))
    assert np.array_equal(original, SPEECH)


@pytest.mark.parametrize("name", CHANNELS)
@pytest.mark.parametrize("samples", [SPEECH[:0], SPEECH[5000:5001], 0 * SPEECH[:999]], ids=len)
def test_silence_and_tiny_clips_stay_finite(name, samples):
    result = through(name, samples)
    assert result.shape == samples.shape
    assert np.isfinite(result).all()


def test_a_chain_is_its_links_in_order():
    rng = np.random.default_rng(0)
    expected = CHANNELS["g711"](CHANNELS["noise"](SPEECH, rng), rng)
    assert np.array_equal(through("noise+g711"), expected)


def test_unknown_names_list_the_known_ones():
    with pytest.raises(UnspoofError, match=r"no channel 'opsu'.*opus"):
        through("noise+opsu")
    with pytest.raises(UnspoofError, match=r"no codec 'amr'.*g722"):
        transcode(SPEECH, "amr")


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("gain", [1, 30])
def test_a_codec_keeps_timing_and_level(codec, gain):
    decoded = transcode(gain * SPEECH, codec) / gain
    lag = signal.correlate(decoded, SPEECH).argmax() - (len(SPEECH) - 1)
    assert abs(lag) <= 3
    assert acoustics.rms(decoded) == pytest.approx(acoustics.rms(SPEECH), rel=0.2)


def test_g711_is_telephone_band():
    assert bandwidth(transcode(SPEECH, "g711")) < 4100 < bandwidth(SPEECH)


def test_more_bits_lose_less():
    low, high = (
        acoustics.rms(transcode(SPEECH, "aac", bits) - SPEECH) for bits in (16_000, 64_000)
    )
    assert high < low / 2


def test_noise_is_mixed_at_the_stated_ratio():
    noise = acoustics.background(np.random.default_rng(0), len(SPEECH))
    added = acoustics.add_noise(SPEECH, noise, 20) - SPEECH
    assert acoustics.rms(SPEECH) / acoustics.rms(added) == pytest.approx(10, rel=1e-3)


def test_a_room_has_the_stated_decay_and_direct_ratio():
    room = acoustics.room_response(np.random.default_rng(0), decay=0.5, direct_ratio=6)
    assert 10 * np.log10(room[0] ** 2 / np.sum(room[1:] ** 2)) == pytest.approx(6)
    bass = signal.sosfilt(signal.butter(4, 800, fs=RATE, output="sos"), room[1:])
    remaining = 10 * np.log10(np.cumsum(bass[::-1] ** 2)[::-1])
    assert remaining[RATE // 20] - remaining[RATE // 20 + RATE // 4] == pytest.approx(30, abs=4)


def test_minimum_phase_has_the_curve_and_no_delay():
    curve = acoustics.resonance(1000, 0.5, 12) + acoustics.low_pass(5000, 2)
    response = acoustics.minimum_phase(curve)
    assert 20 * np.log10(np.abs(np.fft.rfft(response))) == pytest.approx(curve, abs=0.01)
    assert np.sum(response[:32] ** 2) > 0.99 * np.sum(response**2)
