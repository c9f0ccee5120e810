import numpy as np
import pytest
from scipy import signal
from toy_speech import utterance

from unspoof.audio import RATE
from unspoof.augmentation.acoustics import rms
from unspoof.augmentation.channels import apply_channel

TIME = np.arange(2 * RATE) / RATE
HISS = np.random.default_rng(9).normal(0, 0.1, len(TIME))
SEEDS = range(3)


def through(name, samples, seed):
    return apply_channel(name, samples.astype(np.float32), np.random.default_rng(seed))


def pitch(samples):
    spectrum = np.abs(np.fft.rfft(samples[:RATE] * np.hanning(RATE), 20 * RATE))
    return spectrum.argmax() / 20


@pytest.mark.parametrize("seed", SEEDS)
def test_telephone_passes_300_to_3400_hz(seed):
    frequencies, power = signal.welch(through("telephone", HISS, seed), RATE, nperseg=320)
    low, middle, high = np.interp([100, 1500, 3900], frequencies, power)
    assert max(low, high) < middle / 30


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("name", "least", "most"), [("music", 8, 25), ("buzz", 20, 45)])
def test_music_and_buzz_are_tonal_and_lie_under_the_speech(name, least, most, seed):
    added = through(name, HISS, seed) - HISS
    assert least <= 20 * np.log10(rms(HISS) / rms(added)) <= most
    power = np.sort(np.abs(np.fft.rfft(added)) ** 2)
    assert power[-len(power) // 20 :].sum() > power.sum() / 2


@pytest.mark.parametrize("seed", SEEDS)
def test_buzz_repeats_with_the_mains(seed):
    added = through("buzz", HISS, seed) - HISS
    periods = [320, 267]
    assert max(np.corrcoef(added[period:], added[:-period])[0, 1] for period in periods) > 0.7


@pytest.mark.parametrize("seed", SEEDS)
def test_speed_moves_the_pitch(seed):
    played = through("speed", np.sin(2 * np.pi * 2000 * TIME), seed)
    assert 0.1 < abs(pitch(played) - 2000) < 61


@pytest.mark.parametrize("seed", SEEDS)
def test_tempo_moves_the_end_of_a_tone_but_not_its_pitch_or_level(seed):
    played = through("tempo", np.sin(2 * np.pi * 437 * TIME) * (TIME < 1.5), seed)
    end = np.flatnonzero(np.abs(played) > 0.5)[-1] / RATE
    assert 0.02 < abs(end - 1.5) < 0.4
    assert pitch(played) == pytest.approx(437, abs=1)
    assert rms(played[:RATE]) == pytest.approx(0.707, rel=0.02)


def test_rnnoise_lowers_noise_and_keeps_timing():
    pytest.importorskip("pyrnnoise")
    speech = np.r_[utterance(0), np.zeros(RATE)]
    noisy = speech + np.resize(HISS, len(speech)) * rms(speech)
    cleaned = through("rnnoise", noisy, 0)
    assert rms(cleaned[-RATE // 2 :]) < rms(noisy[-RATE // 2 :]) / 3
    assert signal.correlate(cleaned, speech).argmax() == len(speech) - 1
