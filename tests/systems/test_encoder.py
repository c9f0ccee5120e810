"""One encoder, with a choice of head and of what is trained, and its presets."""

import numpy as np
import pytest
import torch
from toy_speech import utterance

import unspoof
from unspoof.dataset.recordings import Clip
from unspoof.native.runtime import Graph
from unspoof.systems.networks.fine_tuning import FineTuning
from unspoof.systems.spec import read_system

SPEECH = utterance(3, 2, speaker=7)


class Stop(Exception):
    pass


@pytest.fixture
def train(toy, tiny_encoder):
    return lambda system, **settings: unspoof.train(system, toy, tiny_encoder | settings, jobs=1)


@pytest.fixture
def first_descent(train, monkeypatch):
    def stop(descent, *_):
        raise Stop(descent)

    def first(system, **settings):
        monkeypatch.setattr(FineTuning, "run", stop)
        with pytest.raises(Stop) as stopped:
            train(system, **settings)
        return stopped.value.args[0]

    return first


def learning(descent):
    return " ".join(name for name, p in descent.network.named_parameters() if p.requires_grad)


def test_probe_is_a_preset_and_members_with_one_graph_run_it_once(train, monkeypatch):
    model = train("probe+encoder", passband=True, neurons=True, penalty=0.2)
    runs, run, clip = [], Graph.__call__, Clip.of(SPEECH)
    monkeypatch.setattr(Graph, "__call__", lambda *given: runs.append(1) or run(*given))
    probe, encoder = (member.output(clip) for member in model.members)
    assert len(runs) == 1 and len(probe.frames) == 200
    np.testing.assert_array_equal(probe.frames, encoder.frames)


def test_a_shared_setting_reaches_only_the_presets_that_have_it():
    members = read_system("probe+tuned+lfcc-lcnn", {"epochs": 3, "steps": 7}).members
    assert [(members[name].epochs, members[name].steps) for name in ("probe", "tuned")] == [
        (0, 0),
        (0, 7),
    ]


@pytest.mark.slow
def test_a_head_learns_on_frozen_layers_before_the_transformer_does(train, monkeypatch):
    stages, run = [], FineTuning.run
    monkeypatch.setattr(
        FineTuning, "run", lambda d, *rest: stages.append(learning(d)) or run(d, *rest)
    )
    (member,) = train("encoder", head="attentive", head_epochs=8, epochs=1, batch_size=4).members
    losses = member.arrays["epochs"][:, 0]
    assert len(losses) == 9 and losses[-3:].mean() < 0.9 * losses[0]
    assert "states" not in stages[0]
    assert "encoder.layers.0" in stages[-1] and "conv_layers" not in stages[-1]
    assert member.output(Clip.of(SPEECH)).frames is None


def test_tuned_trains_the_convolutions_too(first_descent):
    names = learning(first_descent("tuned"))
    assert "conv_layers" in names and "encoder.layers.0" in names and "pos_conv" not in names


def test_distill_mos_gets_batch_norms_before_it_is_tuned(quality, first_descent, monkeypatch):
    monkeypatch.setattr("unspoof.systems.encoder._EXAMPLES", 2)
    assert "norms.0.weight" in learning(first_descent("tuned", pretrained="distillmos"))


@pytest.mark.slow
def test_the_linear_head_is_fitted_on_the_layers_as_they_were_tuned(train):
    tuning = {"steps": 3, "batch_size": 2, "learning_rate": 0.01, "loss": "weighted"}
    frozen, tuned = (train("encoder", **more).members[0] for more in ({}, tuning))
    before, after = (member.output(Clip.of(SPEECH)).embedding for member in (frozen, tuned))
    # The first 16 are the means of the transformer's input, and the next those of its output.
    assert np.abs(after - before)[:16].max() < 1e-5 < 0.01 < np.abs(after - before)[16:32].max()
    assert not np.allclose(frozen.arrays["weights"], tuned.arrays["weights"], rtol=0.01)


def test_exactly_the_steps_are_taken_with_the_head_ahead_of_the_layers(train, monkeypatch):
    rates, loss = [], FineTuning._loss

    def noted(descent, *batch):
        rates.append([group["lr"] for group in descent._optimiser.param_groups])
        return loss(descent, *batch)

    monkeypatch.setattr(FineTuning, "_loss", noted)
    monkeypatch.setattr("unspoof.systems.network._CHECKPOINT_STEPS", 2)
    train("tuned", steps=5, batch_size=2)
    layers, head = np.array(rates).T
    assert len(head) == 5 and (np.diff(head) < 0).all()
    assert layers[0] == 0 < layers[1]


@pytest.mark.parametrize("stretches", [0, 1])
def test_stretches_move_the_pitch_and_lengthen_no_batch(first_descent, stretches):
    descent, seen = first_descent("tuned", stretches=stretches, degrade=0), []
    descent.network.register_forward_pre_hook(lambda _, given: seen.append(given[0][0]))
    tones = torch.sin(2 * torch.pi * 1000 * torch.arange(24_000) / 16_000).repeat(2, 1)
    for _ in range(6):
        descent._loss(tones, torch.tensor([True, False]))
    pitches = np.array([torch.fft.rfft(wave, 16_000).abs().argmax() for wave in seen])
    assert ((pitches != 1000) == stretches).all() and max(map(len, seen)) <= 24_000


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"loss": "oc-softmax"}, "head=attentive"),
        ({"channel": "rawboost"}, "needs epochs"),
        ({"head": "frames", "head_epochs": 0}, "needs head_epochs"),
        ({"head": "frames", "loss": "weighted"}, "loss=balanced"),
        ({"head": "weighted", "neurons": True}, "neither neurons"),
        ({"steps": 1, "splices": 0.5}, "head=frames"),
        ({"steps": 1, "degrade": 1}, "passband=true"),
        ({"steps": 1, "pretrained": "a.onnx"}, "cannot be fine-tuned"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(settings, remedy):
    with pytest.raises(unspoof.UnspoofError, match=remedy):
        read_system("encoder", settings)
