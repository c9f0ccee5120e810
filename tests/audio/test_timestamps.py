"""Times are a player's."""

import numpy as np
import pytest
from audio_files import OTHER, SPEECH, decoded, encoded

from unspoof import AudioError
from unspoof.audio import RATE, AudioFile

TIMED = [
    ("webm", "libopus"),
    ("matroska", "alac"),
    ("mp4", "aac"),
    ("ogg", "libopus"),
    ("flv", "aac"),
    ("mpegts", "aac"),
    ("mpeg", "mp2"),
    ("asf", "libmp3lame"),
]


def gap(seconds):
    """After the first second."""
    return lambda time: time + seconds * (time >= 1)


@pytest.mark.parametrize(("container", "codec"), TIMED)
def test_what_follows_a_gap_keeps_its_time(container, codec):
    whole = decoded(encoded(container, codec, SPEECH))
    samples = decoded(encoded(container, codec, SPEECH, retime=gap(20)))
    assert len(samples) == pytest.approx(len(whole) + 20 * RATE, abs=0.02 * RATE)
    assert not samples[2 * RATE : 20 * RATE].any()
    assert np.square(samples).sum() == pytest.approx(np.square(whole).sum(), rel=0.01)


@pytest.mark.parametrize(("container", "codec"), TIMED[1:4])
@pytest.mark.parametrize("start", [0.5, 15, 21.25])
def test_a_stretch_is_on_the_players_clock(container, codec, start):
    content = encoded(container, codec, SPEECH, retime=gap(20))
    expected = decoded(content)[round(start * RATE) : round(21.75 * RATE)]
    np.testing.assert_allclose(decoded(content, start=start, end=21.75), expected, atol=0.01)


@pytest.mark.parametrize("container", ["matroska", "mp4"])
def test_audio_that_starts_after_the_picture_begins_with_silence(container):
    content = encoded(container, "alac", (SPEECH, RATE, 12.5), picture=1)
    expected = np.pad(SPEECH, (200_000, 0))
    for start in (0, 11, 14):
        np.testing.assert_array_equal(decoded(content, start=start)[:, 0], expected[start * RATE :])


def test_a_piece_of_a_live_stream_starts_at_once():
    content = encoded("mp4", "alac", (SPEECH, RATE, 30), movflags="empty_moov+frag_discont")
    np.testing.assert_array_equal(decoded(content)[:, 0], SPEECH)
    assert AudioFile("piece", content).declared_seconds == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("container", ["matroska", "mp4"])
def test_a_picture_that_outlasts_the_sound_declares_no_more_sound(container):
    content = encoded(container, "alac", SPEECH, picture=40)
    assert AudioFile("video", content).declared_seconds == pytest.approx(2, abs=1)


def test_tracks_stay_in_step_across_a_gap():
    samples = decoded(encoded("matroska", "alac", SPEECH, (OTHER, RATE, 3), retime=gap(5)))
    np.testing.assert_array_equal(samples[: 7 * RATE, 0][-8000:], SPEECH[-8000:])
    np.testing.assert_array_equal(samples[:, 1], np.pad(OTHER, (8 * RATE, 0)))


def test_jitter_changes_no_sample():
    def jitter(time):
        return time + 0.07 * np.sin(6 * float(time)) ** 2

    steady = decoded(encoded("webm", "libopus", SPEECH))
    np.testing.assert_array_equal(
        decoded(encoded("webm", "libopus", SPEECH, retime=jitter)), steady
    )


@pytest.mark.parametrize("starts", [(9000, 0), (0, 9000), (2**33 / 90_000 - 1, 1)])
def test_a_broadcasts_clock_may_be_reset_or_wrap(starts):
    first, second = (encoded("mpegts", "mp2", (SPEECH, RATE, start)) for start in starts)
    assert len(decoded(first + second)) == len(decoded(first)) + len(decoded(second))


def test_a_gap_after_a_reset_is_kept():
    first = encoded("mpegts", "aac", (SPEECH, RATE, 100))
    second = encoded("mpegts", "aac", SPEECH, retime=gap(5))
    assert len(decoded(first + second)) / RATE == pytest.approx(9.2, abs=0.1)


def test_a_huge_gap_is_refused_on_opening():
    with pytest.raises(AudioError, match="longer than the limit"):
        AudioFile("a", encoded("webm", "libopus", SPEECH, retime=gap(10**7)))


def test_a_long_gap_comes_in_small_blocks():
    audio = AudioFile("a", encoded("webm", "libopus", SPEECH, retime=gap(600)))
    assert max(map(len, audio.blocks())) < 20 * RATE
