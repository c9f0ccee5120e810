import numpy as np
import pytest
from call_sounds import hiss, silence, tone, tune
from scipy.io import wavfile
from toy_speech import RATE, utterance

import unspoof

SPEECH = utterance(1, 2)
WITHOUT_SPEECH = {
    "silence": silence(2),
    "long-silence": silence(8),
    "stereo-hiss": np.stack([hiss(2), silence(2)], axis=1),
    "long-tune": tune(8),
    "syllable": SPEECH[: RATE // 5],
}
WITH_SPEECH = {
    "plain": SPEECH,
    "after-a-tone": np.concatenate([tone(2, 425), SPEECH]),
    "one-channel": np.stack([silence(2), SPEECH], axis=1),
    "long": np.concatenate([silence(6), SPEECH]),
}


def test_score_is_zero_where_check_has_none_and_counts_those(toy_model, tmp_path, caplog):
    for name, samples in (WITHOUT_SPEECH | WITH_SPEECH).items():
        wavfile.write(tmp_path / f"{name}.wav", RATE, samples.astype(np.float32))
    model = unspoof.load_model(toy_model)
    scores = model.score(tmp_path, jobs=1)
    for name, value in zip(scores.ids, scores.values, strict=True):
        checked = unspoof.check(tmp_path / f"{name}.wav", model).score
        assert (value == 0) == (checked is None) == (name in WITHOUT_SPEECH), name
        assert value == pytest.approx(checked or 0, abs=1e-5), name
    assert "Too little speech in 5 of these 9 recordings" in caplog.text
