"""Audio as callers hold it."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from toy_speech import utterance

import unspoof
from unspoof import AudioError
from unspoof.audio import RATE, open_audio, read_audio, sources, write_audio

PCM = np.round(utterance(1, 1.0) * 32768).astype(np.int16)
SPEECH = (PCM / 32768).astype(np.float32)


def samples(source, rate=None):
    return np.concatenate(list(open_audio(source, rate).blocks()))


def test_a_path_bytes_a_file_and_a_pipe_agree(tmp_path):
    write_audio(path := tmp_path / "a.flac", SPEECH)
    reader, writer = os.pipe()
    os.write(writer, path.read_bytes())
    os.close(writer)
    with path.open("rb") as file, os.fdopen(reader, "rb") as pipe:
        for source in (path, str(path), open_audio(path), path.read_bytes(), file, pipe):
            np.testing.assert_array_equal(samples(source)[:, 0], SPEECH)


@pytest.mark.parametrize(
    "array",
    [
        SPEECH,
        SPEECH.astype(float)[None],
        PCM[:, None],
        PCM.tolist(),
        PCM.astype(np.float32),
        PCM.astype(np.int32) << 16,
        (PCM.astype(np.int32) + 32768).astype(np.uint16),
    ],
)
def test_any_array_gives_the_same_samples(array):
    np.testing.assert_array_equal(samples(array, RATE), SPEECH[:, None])


def test_channels_lie_along_the_shorter_axis_and_the_rate_counts():
    stereo = np.stack([SPEECH, -SPEECH])
    np.testing.assert_array_equal(samples(stereo, RATE), stereo.T)
    np.testing.assert_array_equal(samples(stereo.T, RATE), stereo.T)
    assert len(samples(SPEECH, 8000)) == 2 * len(SPEECH)


@pytest.mark.parametrize(
    ("source", "rate", "cause"),
    [
        (SPEECH, None, "needs its sample rate"),
        (SPEECH, 16, "outside"),
        (np.zeros((100, 100)), RATE, "shape"),
        (np.zeros(0), RATE, "no samples"),
        (np.full(100, np.nan), RATE, "NaN"),
        (np.full(100, 1 << 20), RATE, "unknown scale"),
        (None, None, "not a path"),
        (b"RIFF", RATE, "its own rate"),
        (io.StringIO("a"), None, "as text"),
        (io.BytesIO(bytes(101)), None, "larger than"),
    ],
)
def test_a_bad_source_is_refused_with_its_cause(source, rate, cause, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 100)
    with pytest.raises(AudioError, match=cause):
        samples(source, rate)


@pytest.mark.slow
def test_check_gives_one_result_for_a_path_an_array_and_standard_input():
    example = Path(__file__).parents[2] / "examples" / "synthetic.flac"
    expected = unspoof.check(example)
    assert unspoof.check(read_audio(example), rate=RATE) == expected
    command = [sys.executable, "-m", "unspoof", "check", "-", "--json"]
    run = subprocess.run(command, input=example.read_bytes(), capture_output=True, check=False)
    assert json.loads(run.stdout)["score"] == pytest.approx(expected.score, abs=0.01)
