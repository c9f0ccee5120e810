"""Encoders. Tiny random networks stand in for all but one download."""

import numpy as np
import pytest
import torch
import transformers
from toy_speech import utterance

import unspoof
from unspoof.audio import without_pauses
from unspoof.native.runtime import Graph, as_array
from unspoof.systems.networks.encoder import States, narrow_convolutions
from unspoof.systems.networks.fitting import Descent
from unspoof.systems.networks.graphs import to_onnx
from unspoof.systems.pretrained import load_layers

TINY = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "conv_dim": [16] * 7,
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
}
XLS_R = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}


def eer_of(model, toy):
    trials = unspoof.read_corpus(toy)["eval"]
    return unspoof.evaluate(model.score(trials, jobs=1), trials).eer


@pytest.mark.parametrize(
    "config",
    [
        transformers.Wav2Vec2Config(**TINY),
        transformers.Wav2Vec2Config(**TINY, **XLS_R),
        transformers.WavLMConfig(**TINY),
    ],
    ids=["wav2vec2", "xls-r", "wavlm"],
)
def test_the_graph_of_a_narrowed_encoder_is_its_network_at_any_length(tmp_path, config):
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    layers = load_layers(str(tmp_path), 1)
    network = States(layers).eval()
    waves = without_pauses(utterance(0, 2.0))[None]
    narrow_convolutions(layers.model, 12, torch.from_numpy(waves))
    expected = network(torch.from_numpy(waves)).detach().numpy()
    graph = Graph(as_array(to_onnx(network, np.ones(16_000, np.float32))))
    np.testing.assert_allclose(graph(waves)[0], expected, atol=2e-3)


@pytest.mark.slow
def test_whisper_is_fine_tuned_quantised_saved_and_fused(toy, tmp_path):
    settings = {"pretrained": "openai/whisper-tiny", "layers": 1, "epochs": 1, "batch_size": 4}
    try:
        transformers.AutoConfig.from_pretrained(settings["pretrained"])
    except OSError:
        pytest.skip("Hugging Face cannot be reached")
    model = unspoof.train("encoder+lfcc-gmm", unspoof.read_corpus(toy), settings, jobs=1)
    model.save(tmp_path / "a.model")
    model = unspoof.load_model(tmp_path / "a.model")
    assert len(model.members[0].arrays["onnx"]) < 6e6
    assert model.detectors["spoof"].fusion.weights[0] > 0.01
    assert eer_of(model, toy) == 0


@pytest.mark.slow
def test_an_interrupted_network_resumes_to_the_same_weights(toy, tmp_path, monkeypatch):
    settings = {"epochs": 2, "width": 2, "crop_frames": 32, "batch_size": 4}

    def graph():
        model = unspoof.train("mgd-lcnn", unspoof.read_corpus(toy), settings, jobs=1)
        return model.members[0].arrays["onnx"]

    def first_epoch_only(self, batches, first_step, run=Descent.run):
        if first_step:
            raise KeyboardInterrupt
        return run(self, batches, first_step)

    expected = graph()
    monkeypatch.setenv("UNSPOOF_CACHE", str(tmp_path))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Descent, "run", first_epoch_only)
        graph()
    np.testing.assert_array_equal(graph(), expected)


def test_an_absent_device_or_encoder_is_named(cli, toy, tmp_path):
    command = ["train", "encoder", toy, "-o", tmp_path / "a.model", "--jobs", 1]
    assert "no device 'abacus'" in cli(*command, "--device", "abacus", status=2).err
    assert "cannot load" in cli(*command, "--set", f"pretrained={tmp_path}", status=2).err
