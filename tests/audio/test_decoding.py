"""Files as people really have them."""

import os
import struct
import wave

import av
import numpy as np
import pytest
from audio_files import SPEECH, encoded

from unspoof import AudioError
from unspoof.audio import (
    RATE,
    AudioFile,
    read_audio,
    voice_channels,
    write_audio,
)


def encode(path, samples, codec, rate=RATE, container=None):
    container = container or {".m4a": "ipod"}.get(path.suffix, path.suffix[1:])
    path.write_bytes(encoded(container, codec, samples.astype(np.float32), rate=rate))
    return path


def write_pcm(path, frames, rate=RATE):
    with wave.open(str(path), "wb") as file:
        file.setparams((frames.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes(np.round(frames * 32768).astype("<i2").tobytes())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "container"),
    [
        ("a.aiff", "pcm_s16be", None),
        ("24.wav", "pcm_s24le", None),
        ("float.wav", "pcm_f32le", None),
        ("double.wav", "pcm_f64le", None),
        ("really-flac.wav", "flac", "flac"),
        ("lossless.m4a", "alac", "ipod"),
        ("Büro Aufnahme (1).WAV", "pcm_s16le", "wav"),
    ],
)
def test_lossless_files_give_the_same_samples(tmp_path, name, codec, container):
    path = encode(tmp_path / name, SPEECH, codec, container=container)
    np.testing.assert_array_equal(read_audio(path), SPEECH)


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("memo.m4a", "aac", 44_100),
        ("note.ogg", "libopus", 48_000),
        ("browser.webm", "libopus", 48_000),
        ("song.mp3", "libmp3lame", 22_050),
        ("phone.wav", "pcm_mulaw", 8_000),
        ("eight-bit.wav", "pcm_u8", 11_025),
    ],
)
def test_lossy_files_keep_their_length_and_level(tmp_path, name, codec, rate):
    samples = read_audio(encode(tmp_path / name, SPEECH, codec, rate))
    assert abs(len(samples) - len(SPEECH)) < 0.1 * RATE
    assert samples.std() == pytest.approx(SPEECH.std(), rel=0.2)


def test_sphere_is_read(tmp_path):
    fields = f"sample_count -i {len(SPEECH)}\nsample_rate -i 16000\nchannel_count -i 1\n"
    header = f"NIST_1A\n   1024\n{fields}sample_n_bytes -i 2\nsample_byte_format -s2 01\nend_head\n"
    path = tmp_path / "clip.sph"
    path.write_bytes(header.encode().ljust(1024) + (SPEECH * 32768).astype("<i2").tobytes())
    np.testing.assert_array_equal(read_audio(path), SPEECH)


def test_gsm_with_a_pad_byte_and_amr_with_comfort_noise_are_read():
    data = bytes(65 * 25) + b"\0"
    layout = struct.pack("<HHIIHHHH", 0x31, 1, 8000, 1625, 65, 0, 2, 320)
    chunks = b"WAVEfmt " + struct.pack("<I", 20) + layout + b"data" + struct.pack("<I", len(data))
    gsm = b"RIFF" + struct.pack("<I", len(chunks) + len(data)) + chunks + data
    assert len(read_audio(AudioFile("gsm", gsm))) == RATE
    speech_frame, comfort_noise = b"\x3c" + bytes(31), b"\x44" + bytes(5)
    amr = b"#!AMR\n" + (speech_frame * 25 + comfort_noise * 5) * 2
    assert len(read_audio(AudioFile("amr", amr))) == 1.2 * RATE


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_a_saved_file_does_not_depend_on_the_version_of_ffmpeg(tmp_path, name):
    write_audio(tmp_path / name, SPEECH)
    assert b"Lavf" not in (tmp_path / name).read_bytes()


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (0, 1), (0.5, 1, *[0.1] * 8)])
def test_channels_of_the_same_speech_read_as_mono(tmp_path, gains):
    path = write_pcm(tmp_path / "a.wav", np.outer(SPEECH, gains))
    np.testing.assert_array_equal(read_audio(path), SPEECH)


def test_eight_planar_channels_are_read(tmp_path):
    frame = av.AudioFrame.from_ndarray((SPEECH * 32768).astype("<i2").repeat(8)[None], "s16", "7.1")
    frame.sample_rate = RATE
    with av.open(str(tmp_path / "a.m4a"), "w") as file:
        stream = file.add_stream("aac", rate=RATE, layout="7.1")
        file.mux([*stream.encode(frame), *stream.encode(None)])
    assert read_audio(tmp_path / "a.m4a").std() == pytest.approx(SPEECH.std(), rel=0.2)


def test_channels_are_listed_loudest_first(tmp_path):
    path = write_pcm(tmp_path / "call.wav", np.outer(SPEECH, [0.5, 1, 0.5]))
    assert voice_channels(AudioFile(path)) == [1, 0, 2]


def _video(path):
    with av.open(str(path), "w", format="mp4") as file:
        stream = file.add_stream("mpeg4", rate=1, width=16, height=16)
        file.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode(None)])


def _playlist(path, text="ffconcat version 1.0\nfile secret.wav\n"):
    write_audio(path.with_name("secret.wav"), SPEECH)
    path.write_text(text)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.mkdir(), "folder"),
        (os.mkfifo, "not a file"),
        (lambda path: path.write_text("This is a transcript."), "not audio"),
        (lambda path: write_pcm(path, np.zeros((0, 1))), "no samples"),
        (lambda path: encode(path, np.append(SPEECH, np.nan), "pcm_f32le"), "NaN"),
        (lambda path: write_pcm(path, SPEECH[:, None], rate=10), "limit|outside"),
        (lambda path: write_pcm(path, np.zeros((100, 40))), "40 channels"),
        (_video, "no audio track"),
        (_playlist, "not audio"),
        (
            lambda path: _playlist(
                path, "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nsecret.wav\n"
            ),
            "not audio",
        ),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, make, cause):
    make(tmp_path / "bad.wav")
    with pytest.raises(AudioError, match=f"bad.wav: .*({cause})"):
        read_audio(tmp_path / "bad.wav")


@pytest.mark.parametrize(("name", "codec"), [("long.flac", "flac"), ("long.ogg", "libopus")])
def test_a_duration_past_the_limit_is_refused_on_opening(tmp_path, name, codec):
    with pytest.raises(AudioError, match="longer than the limit"):
        AudioFile(encode(tmp_path / name, SPEECH, codec), max_seconds=1)
