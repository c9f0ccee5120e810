"""A stretch of a recording is that slice of the whole."""

import numpy as np
import pytest
from audio_files import SPEECH, decoded, encoded

from unspoof import AudioError
from unspoof.audio import RATE, AudioFile, shortcuts, tracks, write_audio

LONG = np.tile(SPEECH, 15) * np.linspace(0.2, 1, 30 * RATE, dtype=np.float32)


@pytest.mark.parametrize(
    ("container", "codec", "rate", "skips"),
    [
        ("wav", "pcm_s16le", 44_100, True),
        ("wav", "pcm_mulaw", RATE, True),
        ("flac", "flac", RATE, True),
        ("ipod", "alac", 22_050, True),
        ("mp3", "libmp3lame", RATE, True),
        ("matroska", "flac", RATE, False),
    ],
)
def test_a_stretch_is_a_slice_of_the_whole(container, codec, rate, skips, monkeypatch):
    content = encoded(container, codec, LONG, rate=rate)
    whole = decoded(content)
    np.testing.assert_array_equal(decoded(content, start=0.5, end=1.25), whole[8000:20_000])
    np.testing.assert_allclose(decoded(content, start=28.5), whole[456_000:], atol=1e-6)
    for stretch in ({"start": 31}, {"start": 90, "end": 95}, {"start": 29, "end": 35}):
        with pytest.raises(
            AudioError, match=f"lasts 30 s, so has no stretch from {stretch['start']}"
        ):
            decoded(content, **stretch)
    converted, as_float = [], tracks.as_float
    for module in (shortcuts, tracks):
        monkeypatch.setattr(module, "as_float", lambda x: converted.append(len(x)) or as_float(x))
    samples = decoded(content, start=15.25, end=16, max_seconds=1)
    np.testing.assert_allclose(samples, whole[244_000:256_000], atol=1e-6)
    assert sum(converted) < (6 if skips else 22) * rate


def test_a_stretch_after_a_change_of_rate_keeps_its_time():
    bare = {"write_xing": "0", "id3v2_version": "0"}
    content = encoded("mp3", "libmp3lame", LONG[: 9 * RATE], rate=22_050, **bare)
    content += encoded("mp3", "libmp3lame", LONG[: 5 * RATE], **bare)
    np.testing.assert_allclose(decoded(content, start=13), decoded(content)[13 * RATE :], atol=0.01)


def test_a_stretch_allows_for_a_codecs_delay():
    content = encoded("mp4", "libopus", LONG[: 13 * RATE], rate=48_000)
    np.testing.assert_allclose(decoded(content, start=12), decoded(content)[12 * RATE :], atol=0.01)


@pytest.mark.parametrize(("start", "end"), [(-1, 1), (2, 1), (1, 1), (np.nan, None), (0, np.nan)])
def test_an_impossible_stretch_is_refused(start, end):
    with pytest.raises(AudioError, match="no stretch from"):
        AudioFile("a.wav", start=start, end=end)


def test_a_long_file_that_has_grown_is_read_anew(tmp_path):
    for repeats in (5, 6):
        write_audio(tmp_path / "a.wav", np.tile(LONG, repeats))
        assert sum(map(len, AudioFile(tmp_path / "a.wav").blocks())) == repeats * len(LONG)
