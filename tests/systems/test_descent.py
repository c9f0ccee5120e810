"""Losses, the choice of an epoch, and the heads of `encoder`."""

import numpy as np
import pytest
import torch

import unspoof
from unspoof.dataset.recordings import Clip
from unspoof.systems.network import Crops
from unspoof.systems.networks.fitting import Descent, cross_entropy, oc_softmax
from unspoof.systems.networks.heads import PoolingHead

SMALL = {"width": 2, "crop_frames": 32, "batch_size": 4}
LIVE = torch.tensor([True, False, False])


class Stop(Exception):
    pass


def eer_of(model, toy):
    trials = unspoof.read_corpus(toy)["eval"]
    return unspoof.evaluate(model.score(trials, jobs=1), trials).eer


def first_call(monkeypatch, owner, method, *training):
    """The arguments with which `unspoof.train` first calls a method."""

    def stop(*arguments):
        raise Stop(*arguments)

    with monkeypatch.context() as patch, pytest.raises(Stop) as call:
        patch.setattr(owner, method, stop)
        unspoof.train(*training, jobs=1)
    return call.value.args


def test_weighted_cross_entropy_is_pytorchs_on_two_logits():
    logits = torch.tensor([[0.3, -1.0], [0.5, 1.0], [2.0, 0.1]])
    expected = torch.nn.functional.cross_entropy(logits, LIVE.long(), torch.tensor([0.1, 0.9]))
    found = cross_entropy(logits[:, 1] - logits[:, 0], LIVE, 0.9)
    assert found.item() == pytest.approx(expected.item(), abs=2e-3)  # The labels are smoothed.


def test_oc_softmax_has_the_papers_margins_and_scale():
    expected = np.log1p(np.exp([20 * (0.9 - 0.7), 20 * (0.3 - 0.2), 20 * (-0.5 - 0.2)])).mean()
    assert oc_softmax(torch.tensor([0.7, 0.3, -0.5]), LIVE).item() == pytest.approx(expected)


def test_the_weighted_loss_draws_each_recording_once_and_favours_the_rare_class(toy, monkeypatch):
    corpus = unspoof.read_corpus(toy)
    is_kept = ~corpus.is_bonafide | (np.cumsum(corpus.is_bonafide) % 4 == 0)
    settings = {"loss": "weighted", "crop_samples": 4000, "batch_size": 2}
    training = "lcnn2021", corpus.select(is_kept), settings
    descent, batches, _ = first_call(monkeypatch, Descent, "run", *training)
    assert np.mean([live for _, live in batches]) == 0.2
    logits = torch.tensor([-1.0, 0.0, 3.0])
    assert descent.criterion(logits, LIVE) == cross_entropy(logits, LIVE, 0.8)


def test_a_channel_is_drawn_afresh_for_every_crop(toy, monkeypatch):
    def distinct_crops(channel):
        # A crop as long as the recordings leaves only the channel to chance.
        settings = {"channel": channel, "crop_samples": 20_000, "batch_size": 5}
        _, batches, _ = first_call(monkeypatch, Descent, "run", "lcnn2021", toy, settings)
        return len(np.unique(np.concatenate([waves for waves, _ in batches]), axis=0))

    assert distinct_crops(None) <= len(unspoof.read_corpus(toy)["train"]) < 40
    assert distinct_crops("rawboost-stationary") == 40
    with pytest.raises(unspoof.UnspoofError, match="no channel 'rawbost'"):
        distinct_crops("rawbost")


@pytest.mark.parametrize("partitions", [("train", "dev", "eval"), ("train", "dev")])
def test_the_epoch_is_chosen_on_trials_that_are_neither_fitted_nor_scored(
    toy, monkeypatch, partitions
):
    corpus = unspoof.read_corpus(toy)
    corpus = corpus.select(corpus.table.partition.isin(partitions))
    crops, *_ = first_call(monkeypatch, Crops, "batches", "lcnn2021", corpus)
    chosen_on = {recording.path for recording in crops.data.dev.recordings}
    fitted = {recording.path for recording in crops.data.recordings}
    assert chosen_on and not chosen_on & (fitted | set(map(str, corpus.for_testing().paths)))
    assert chosen_on <= set(map(str, corpus.paths))


def test_the_best_epoch_is_kept(toy, monkeypatch):
    results, outputs = iter([(0.3, 0.1), (0.2, 0.6), (0.2, 0.5), (0.25, 0.2)]), []
    settings = SMALL | {"epochs": 4, "best_epoch": True}
    samples = unspoof.read_audio(unspoof.read_corpus(toy).paths[0])[:6000]

    def assess(self, _):
        frames = unspoof.features.FRONT_ENDS["lfcc"]().extract(samples)
        outputs.append(self.network.eval()(torch.tensor(frames[None])).item())
        return next(results)

    monkeypatch.setattr(Descent, "assess", assess)
    (member,) = unspoof.train("lfcc-lcnn", toy, settings, jobs=1).members
    assert np.isclose(outputs, member.score(Clip.of(samples)), atol=1e-5).tolist() == [0, 0, 1, 0]


@pytest.mark.slow
def test_a_baseline_learns_and_is_saved(toy, tmp_path):
    settings = {"epochs": 6, "crop_samples": 8000, "batch_size": 8, "learning_rate": 1e-3}
    model = unspoof.train(
        "lcnn2021", toy, settings | {"loss": "oc-softmax", "high_hz": 8000}, jobs=1
    )
    model.save(tmp_path / "a.model")
    model = unspoof.load_model(tmp_path / "a.model")
    first, *_, last = model.members[0].arrays["epochs"]
    assert last[0] < first[0] / 2
    assert eer_of(model, toy) == 0


@pytest.mark.parametrize("attentive", [False, True])
def test_a_head_reads_the_layers_and_frames_that_have_weight(attentive):
    torch.manual_seed(0)
    head, (first, second) = PoolingHead(2, 8, attentive, False).eval(), torch.randn(2, 1, 30, 8)
    assert head(torch.cat([first, second], 2)) != head(torch.cat([first, first], 2))
    head.layer_logits.data = torch.tensor([50.0, 0])
    assert head(torch.cat([first, second], 2)).item() == pytest.approx(
        head(torch.cat([first, first], 2)).item()
    )
    if attentive:
        head.attention[2].weight.data *= 1e5  # All attention goes to one frame.
    alone = [head(frame[:, None].repeat(1, 1, 2)).item() for frame in first.unbind(1)]
    assert (
        np.isclose(alone, head(torch.cat([first, first], 2)).item(), atol=1e-5).any() == attentive
    )
