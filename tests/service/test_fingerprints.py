import numpy as np
import pytest
from call_sounds import SOUNDS
from toy_speech import utterance

from unspoof.audio import open_audio, read_audio
from unspoof.service import fingerprints
from unspoof.service.fingerprints import fingerprints_of, repeats


def is_refused(new, old):
    used = fingerprints_of(open_audio(old, 16000))
    audio = open_audio(new, None if isinstance(new, bytes) else 16000)
    return any(repeats(each, used) for each in fingerprints_of(audio))


@pytest.fixture
def speech(stored):
    return read_audio(stored / "live.flac")


def test_a_recording_is_known_however_it_is_saved_or_cut(speech, encoded):
    other = utterance(0, len(speech) / 16000)
    copies = {
        "quieter": encoded(speech / 10, "flac", "flac", 16000),
        "louder and inverted": -7 * speech,
        "resampled": encoded(speech, "wav", "pcm_s24le", 44100, "stereo"),
        "telephone": encoded(speech, "wav", "pcm_mulaw"),
        "mp3": encoded(speech, "mp3", "libmp3lame", 16000),
        "cut": speech[5000:-9000],
        "padded": np.pad(speech, 12345),
        "among other speech": np.concatenate([other, speech, other]),
        "beside a louder channel": np.stack([other, speech[: len(other)] / 5]),
    }
    assert [name for name, copy in copies.items() if not is_refused(copy, speech)] == []


def test_other_recordings_are_not_taken_for_it(speech, take):
    prompt, silence = utterance(9, 0.6) / 3, np.zeros(32000, np.float32)
    assert not is_refused(take(pace=104), speech) and not is_refused(take("other"), speech)
    assert not is_refused(silence, silence) and not is_refused(speech[:100], speech)
    first, second = (np.concatenate([prompt, silence, utterance(n, 2) / 3]) for n in (1, 2))
    assert not is_refused(first, second)


@pytest.mark.parametrize("name", ["beep", "dtmf", "tune", "hiss"])
def test_only_speech_is_remembered_or_compared(speech, monkeypatch, name):
    sound = open_audio(SOUNDS[name], 16000)
    assert fingerprints_of(sound) == []
    login = np.concatenate([SOUNDS[name], speech / 30])
    assert is_refused(login, speech)

    [new] = fingerprints_of(open_audio(login, 16000))
    # Older stores hold the fingerprints of any sound.
    monkeypatch.setattr(fingerprints, "find_speech", lambda samples: np.ones(len(samples), bool))
    [stored] = fingerprints_of(sound)
    assert not repeats(new, [stored])
