"""Scoring on a GPU, with a pretended one."""

import pickle
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch

import unspoof
from unspoof.systems import devices
from unspoof.systems.classifier import Member
from unspoof.systems.networks import architectures
from unspoof.systems.networks.fitting import autocast
from unspoof.systems.spec import build_classifier


@pytest.fixture
def _one_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


@pytest.mark.usefixtures("_one_gpu")
@pytest.mark.parametrize("device", ["gpu", "cuda:1", "cuda:x", "cpu:x"])
def test_an_absent_device_is_named(cli, toy, toy_model, tmp_path, device):
    run = cli("score", toy_model, toy, "-o", tmp_path / "a.tsv", "--device", device, status=2)
    assert f"no device '{device}'" in run.err


@pytest.mark.usefixtures("_one_gpu")
def test_compare_names_an_absent_device_before_it_trains(cli, toy, tmp_path):
    command = ["compare", toy, "lfcc-gmm", "-o", tmp_path, "--jobs", 1, "--device"]
    assert "no device 'cuda:1'" in cli(*command, "cuda:1", status=2).err
    assert not list(tmp_path.glob("models/*"))


@pytest.mark.usefixtures("_one_gpu")
def test_what_stays_on_the_processor_is_named(cli, toy, toy_model, tmp_path):
    run = cli("score", toy_model, toy, "-o", tmp_path / "a.tsv", "--device", "cuda", "--jobs", 1)
    assert "not on cuda: lfcc-gmm" in run.err


@pytest.mark.usefixtures("_one_gpu")
def test_a_baseline_goes_to_the_gpu_in_a_worker_too(toy, toy_model, monkeypatch):
    class Constant:
        def __init__(self, _, device):
            self.value = {"cuda:0": 7.0}[device]

        def __call__(self, _):
            return [np.array([[1.0, self.value]])]

    monkeypatch.setattr(architectures, "TorchGraph", Constant)
    member = Member("aasist-l", build_classifier("aasist-l", {}), {"recipe": np.zeros(1)})
    assert pickle.loads(pickle.dumps(member.on("cuda:0"))).device == "cuda:0"
    model = unspoof.load_model(toy_model)
    fusion = model.detectors["spoof"].fusion
    model.detectors["spoof"] = replace(model.detectors["spoof"], members=(member,), fusion=fusion)
    scores = model.score(unspoof.read_corpus(toy).select([0]), jobs=1, device="cuda:0")
    assert scores.values == pytest.approx([fusion([6.0])])


def test_other_graphs_need_a_gpu_build_of_the_runtime_that_starts(monkeypatch):
    arrays = architectures.stored(torch.nn.ReLU(), {}, 4)
    member = Member("encoder", build_classifier("encoder", {}), {"onnx": arrays["onnx"]})
    monkeypatch.setattr(devices, "has_gpu_build", lambda: False)
    assert member.on("cuda").device == "cpu"

    def falling_back(content, options, providers, start=onnxruntime.InferenceSession):
        assert providers[0][0] == "CUDAExecutionProvider" and providers[0][1]["device_id"] == "1"
        return start(content, options, providers=providers[1:])

    monkeypatch.setattr(devices, "has_gpu_build", lambda: True)
    monkeypatch.setattr(onnxruntime, "InferenceSession", falling_back)
    with pytest.raises(unspoof.UnspoofError, match="cannot start on 'cuda:1'"):
        member.on("cuda:1").scorer  # noqa: B018


@pytest.mark.parametrize(("capability", "expected"), [((7, 5), False), ((8, 0), True)])
def test_only_a_gpu_that_has_bfloat16_uses_it(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setattr(torch, "autocast", lambda *_, enabled: enabled)
    assert autocast(torch.device("cuda")) is expected
