import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from toy_speech import utterance

import unspoof
from unspoof.audio import RATE, write_audio
from unspoof.compute import Cache, Workers
from unspoof.dataset.recordings import recordings_of, survey


def with_speech_at(path, seconds, *starts):
    samples = np.zeros(seconds * RATE, np.float32)
    for start in starts:
        samples[start * RATE : (start + 3) * RATE] = utterance(start, 3)
    write_audio(path, samples)
    return str(path)


@pytest.mark.parametrize("has_cache", [True, False])
def test_the_pieces_hold_all_the_speech(tmp_path, has_cache):
    path = with_speech_at(tmp_path / "long.flac", 160, 40, 70, 155)
    cache = (
        Cache.default() if has_cache else replace(Cache.default(), folder=tmp_path / "long.flac")
    )
    corpus = unspoof.read_corpus(pd.DataFrame({"path": [path]}))
    [recording], _ = survey(recordings_of(corpus, cache), [], Workers(1))
    assert recording.seconds == 160
    assert [piece.seconds for piece in recording.pieces()] == [30, 30, 40]
    heard, whole = [p.clip().samples for p in recording.pieces()], unspoof.read_audio(path)
    assert_array_equal(
        np.concatenate(heard), np.r_[whole[30 * RATE : 90 * RATE], whole[120 * RATE :]]
    )


@pytest.mark.slow
def test_memory_in_training_does_not_grow_with_the_longest_recording(toy, toy_model, tmp_path):
    seconds, table = 600, unspoof.read_corpus(toy).table
    settings = {"components": 2, "iterations": 1}
    before = unspoof.load_model(toy_model)
    for row, partition in enumerate(["train", "dev"]):
        path = with_speech_at(tmp_path / f"{row}.wav", seconds, seconds - 5 - row)
        table.loc[len(table)] = [partition, path, "bonafide", "long", "-", partition]
    tracemalloc.start()
    model = unspoof.train("lfcc-gmm", table, settings, jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < seconds * RATE * 4  # One copy of the samples.
    for part in "trained_on", "calibrated_on":
        assert model.history[part]["bonafide"] == before.history[part]["bonafide"] + 1
