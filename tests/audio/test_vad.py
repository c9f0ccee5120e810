"""Voice activity detection."""

from pathlib import Path

import numpy as np
import pytest
from call_sounds import SOUNDS, hiss, silence, tone
from scipy import signal
from toy_speech import replayed, utterance

from unspoof.audio import FRAME, RATE, SpeechDetector, find_speech, read_audio

SYNTHETIC = read_audio(Path(__file__).parents[2] / "examples" / "synthetic.flac")
SPEECH = utterance(0, 3)


@pytest.mark.parametrize("name", SOUNDS)
def test_other_sounds_are_not_speech(name):
    assert not find_speech(SOUNDS[name]).any()


@pytest.mark.parametrize("samples", [SPEECH, SYNTHETIC, replayed(SYNTHETIC, "boxy")])
def test_synthetic_and_replayed_speech_pass_at_any_level(samples):
    mask = find_speech(samples)
    assert len(mask) == len(samples) // FRAME and mask.mean() > 0.8
    assert (find_speech(samples / 30) == mask).mean() > 0.98


@pytest.mark.parametrize("gain", [0.3, 0.001])
def test_a_distorted_replay_without_bass_passes_in_a_reverberant_room(gain):
    band = signal.butter(4, (600, 3400), "band", fs=RATE, output="sos")
    thin, decay = signal.sosfilt(band, SYNTHETIC), np.logspace(0, -3, RATE * 4 // 5, False)
    room = np.random.default_rng(0).standard_normal(len(decay)) * decay
    sound = signal.fftconvolve(np.tanh(8 * thin / np.abs(thin).max()), room)[: len(thin)]
    assert find_speech((gain * sound / np.abs(sound).max()).astype(np.float32)).mean() > 0.7


def test_quiet_speech_is_found_between_loud_beeps_and_they_stay_out():
    beep = tone(0.5, 1000, level=0.9)
    mask = find_speech(np.concatenate([beep, SPEECH / 100, beep, SPEECH / 100, beep]))
    is_speech = np.repeat([False, True, False, True, False], [50, 300, 50, 300, 50])
    assert not mask[~is_speech].any() and mask[is_speech].mean() > 0.95


@pytest.mark.parametrize("noise", [0.0003, 0.003])
def test_a_short_word_is_found_wherever_it_falls_in_faint_noise(noise):
    words = SYNTHETIC[RATE // 5 :][: 2 * RATE].reshape(5, -1)
    for index, word in enumerate(words * 0.05 / words.std(axis=1, keepdims=True)):
        before = 200 + 77 * index
        samples = np.pad(word, (before * FRAME, 2 * RATE))
        mask = find_speech(samples + hiss(len(samples) / RATE, noise))
        assert mask[before:][:40].mean() > 0.9 and mask.sum() < 100


def test_an_even_voice_is_still_speech_after_a_while():
    assert find_speech(utterance(5, 20)).mean() > 0.95


@pytest.mark.parametrize("name", ["tune", "hiss"])
def test_speech_does_not_run_on_into_music_or_noise(name):
    mask = find_speech(np.concatenate([SPEECH, SOUNDS[name]]))
    assert mask[:300].mean() > 0.95 and not mask[380:].any()


@pytest.mark.parametrize("chunk", [317, 16_000, 70_001])
def test_neither_chunks_nor_asking_early_change_the_answer(chunk):
    samples = np.concatenate([SYNTHETIC, SOUNDS["tune"], SPEECH, silence(0.123)])
    detector, masks = SpeechDetector(), []
    for start in range(0, len(samples), chunk):
        masks.append(detector.feed(samples[start : start + chunk]))
        if start % (5 * RATE) < chunk:
            detector.rest()
    np.testing.assert_array_equal(np.concatenate([*masks, detector.rest()]), find_speech(samples))


@pytest.mark.parametrize("length", [0, 1, FRAME])
def test_a_moment_of_audio_has_no_speech(length):
    assert find_speech(SPEECH[:length]).tolist() == [False] * (length // FRAME)
