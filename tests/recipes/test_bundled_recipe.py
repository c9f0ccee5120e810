"""The bundled model's recipes, from end to end on a toy of their data."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toy_speech import replayed, utterance

import unspoof
from unspoof.audio import write_audio
from unspoof.augmentation.acoustics import room_response
from unspoof.systems.networks.encoder import States
from unspoof.systems.pretrained import load_layers

RECIPES = Path(__file__).parents[2] / "recipes"
# Each folder's corpora, with how many live and fake clips they have.
TOY = {
    "human": {"librispeech_resemblyzer": (6, 0), "vctk": (2, 0)},
    "human-2": {"fleurs": (4, 0), "emodb": (2, 0)},
    "synthetic": {"bark": (1, 3), "pits": (1, 3)},
    "synthetic-2": {"e1tts": (0, 4)},
    "unseen": {"page": (1, 4), "other": (1, 0)},
    "replay2017": {"phone": (2, 2)},
}


@pytest.fixture
def data(tmp_path):
    take = 0
    for folder, corpora in TOY.items():
        rows = []
        for corpus, (live, fake) in corpora.items():
            for label in ["bonafide"] * live + ["spoof"] * fake:
                speech = utterance(take := take + 1, 1.5, speaker=take % 8)
                clip = speech if label == "bonafide" else replayed(speech, "boxy")
                write_audio(tmp_path / folder / f"{take}.wav", clip)
                row = {"path": f"{take}.wav", "label": label, "speaker": f"toy:{take}"}
                rows.append(
                    row
                    | {
                        "corpus": corpus,
                        "attack": "boxy" if fake else "-",
                        "partition": ("dev", "eval")[take % 2],
                    }
                )
        constants = {"language": "en", "kind": "tts", "seen_generator": "no"}
        pd.DataFrame(rows).assign(**constants).to_csv(
            tmp_path / folder / "manifest.csv", index=False
        )
    for kind in ("rooms", "loudspeakers", "noise"):
        response = room_response(np.random.default_rng(0), 0.2, 10).astype("f") / 2
        write_audio(tmp_path / "acoustics" / kind / "a.wav", response)
    return tmp_path


@pytest.mark.slow
def test_the_recipes_train_report_and_leave_sources_out(data, monkeypatch, capsys):
    try:
        load_layers("distillmos", 1)
    except unspoof.UnspoofError as error:
        pytest.skip(str(error))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.syspath_prepend(RECIPES)
    import bundled
    import bundled_corpora
    import bundled_data
    import bundled_report
    import leave_sources_out

    def long_recordings(listings, partition):
        return [bundled_data.all_recordings(listings).query("corpus == 'fleurs'")]

    # The encoder's last states alone, so that the heads are small.
    shutil.copy(RECIPES / "replay.toml", data)
    (data / "synthetic.toml").write_text('system = "probe"\npretrained = "distillmos"\nlayers = 1')
    monkeypatch.setattr(States, "forward", lambda self, waves: self.layers(waves)[-1])
    monkeypatch.setattr(bundled, "RECIPES", data)
    monkeypatch.setattr(bundled_corpora, "SIMULATIONS", {"classical": (["griffin-lim"], 3)})
    monkeypatch.setattr(bundled_report, "SPLICES", {"spoof": 1})
    monkeypatch.setattr(bundled_report, "DRAWS", 5)
    for module in (bundled_data, bundled_report):
        monkeypatch.setattr(module, "long_recordings", long_recordings)

    corpora = bundled_corpora.Corpora(data, data / "work")
    fitting, calibration = corpora.synthetic()
    assert not set(fitting.column("speaker")) & set(calibration.column("speaker"))
    assert "emodb" not in set(corpora.clips.corpus)
    model = bundled.train(corpora)
    assert list(model.detectors) == ["synthetic", "replay"]
    assert str(data) not in str(model.describe())
    assert (model.members[0].arrays["onnx"] == model.members[-1].arrays["onnx"]).all()

    bundled_report.report(model, data, data / "work")
    bundled_report.shortcuts(corpora.synthetic_training)
    tables = capsys.readouterr().out
    assert "| clean, verdict | 2 / 4 |" in tables and "| signal_to_noise |" in tables
    rates = leave_sources_out.left_out_rates(corpora, data / "synthetic.toml", {})
    assert float(rates["added, as they are"].partition("%")[0]) < 30
