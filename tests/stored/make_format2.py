"""How format2/ was made: python make_format2.py, with unspoof at 4eebc94 and flite.

Its expected.json holds what that release made of the files of both formats.
"""

import gzip
import json
import shutil
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import make_format1
import numpy as np
import onnx
import torch
import transformers
from clips import STORED, gather_clips
from fastapi.testclient import TestClient
from make_format1 import GMM, IVECTOR

import unspoof
from unspoof.audio import RATE, read_audio, resample, write_audio
from unspoof.dataset.recordings import Clip
from unspoof.service.app import create_app
from unspoof.systems.networks.architectures import build, weight_names
from unspoof.systems.networks.checkpoints import published_name

OLD, NEW = STORED / "format1", STORED / "format2"
CHECKPOINT = NEW / "published_checkpoint.model"
ENCODER = {"pretrained": "encoder", "layers": 1, "quantise": False}
SYSTEMS = {
    "gmm": ("lfcc-gmm", GMM),
    "fusion": ("mgd-ivector+mfcc-residual", IVECTOR | {"atoms": 16}),
    "probe": ("probe", ENCODER),
    "probe_quantised": ("probe", ENCODER | {"quantise": True}),
    "tuned": ("tuned", ENCODER | {"steps": 60, "degrade": 0, "learning_rate": 0.005}),
    "encoder_linear": ("encoder", ENCODER),
    "encoder_weighted": ("encoder", ENCODER | {"head": "weighted"}),
    "encoder_attentive": ("encoder", ENCODER | {"head": "attentive", "loss": "oc-softmax"}),
    # Unlike the other encoder, this one is moved by the level at which it gets the speech.
    "xls_r": ("probe+encoder", ENCODER | {"pretrained": "xls-r"}),
    "published_onnx": make_format1.SYSTEMS["published"],
    "published_transformers": ("published", {"source": "classifier"}),
}
# A voiceprint, the verifier that logins use, and their countermeasure.
LOGINS = [
    ("format1/live", "format1/ivector.verifier", "format1/gmm"),
    ("format1/live", "format2/resaved.verifier", "format2/resaved"),
    ("format2/ivector", "format2/ivector.verifier", "format2/gmm"),
    ("format2/onnx", "format2/onnx.verifier", "format2/joined"),
    ("format2/bundled", "bundled", "format2/gmm"),
]
TOKEN = "a-token-of-some-length"
ENROLMENT = [Path(f"1_{take}_bonafide.wav") for take in range(3)]
DEVIATIONS = """<ir_version: 8, opset_import: ["": 17]>
deviations (float[b, t, 80] feats) => (float[b, 80] embs) {
    sizes = Abs(feats)
    embs = ReduceMean<axes = [1], keepdims = 0>(sizes)
}"""


def write_networks():
    make_format1.write_networks()
    onnx.save(onnx.parser.parse_model(DEVIATIONS), "deviations.onnx")

    labels = {0: "fake", 1: "real"}
    config = transformers.AutoConfig.from_pretrained(
        "encoder", id2label=labels, classifier_proj_size=8, initializer_range=0.5
    )
    transformers.AutoModelForAudioClassification.from_config(config).save_pretrained("classifier")
    transformers.Wav2Vec2FeatureExtractor().save_pretrained("classifier")

    # A checkpoint's size is fixed, so its weights repeat and its model is kept compressed.
    network = build("aasist-l")
    for weight in (each for each in network.parameters() if each.ndim > 1):
        pattern = np.resize(torch.randn(37).numpy(), weight.shape)
        weight.data = torch.from_numpy(pattern) / weight[0].numel() ** 0.5
    for module in network.modules():
        module.momentum = 1  # Normalised to one batch, so that the output depends on the speech.
    network(torch.tensor(np.resize(read_audio(OLD / "live.flac"), (2, 64_600))))
    state = network.state_dict()
    weights = {published_name("aasist-l", name): state[name] for name in weight_names(network)}
    torch.save(weights, "aasist-l.pth")

    changes = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
    config = transformers.AutoConfig.from_pretrained("encoder", **changes)
    transformers.AutoModel.from_config(config).save_pretrained("xls-r")


def write_models(corpus):
    models = {
        name: unspoof.train(s, corpus, values, jobs=1) for name, (s, values) in SYSTEMS.items()
    }
    few = corpus.select(corpus.table.speaker.isin(["s0", "s3", "s6"]))
    settings = {"source": "aasist-l.pth"}
    models["published_checkpoint"] = unspoof.train("published", few, settings, jobs=1)
    options = {"augment": ["g711"], "conditions": True, "jobs": 1}
    models["conditions"] = unspoof.train("lfcc-gmm", corpus, GMM, **options)
    threats = {"synthetic": "mfcc-gmm", "replay": "lfcc-gmm"}
    models["joined"] = unspoof.Model.join(
        [unspoof.train(s, corpus, GMM, threat=threat, **options) for threat, s in threats.items()]
    )
    live = corpus.select(corpus.table.label == "bonafide")
    models["recalibrated"] = unspoof.calibrate(live, models["joined"], jobs=1)
    models["resaved"] = unspoof.load_model(OLD / "gmm.model")
    models["resaved_recalibrated"] = unspoof.calibrate(live, OLD / "gmm.model", jobs=1)
    for name, model in models.items():
        model.save(NEW / f"{name}.model")


def write_logins(corpus, clips):
    unspoof.load_verifier(OLD / "ivector.verifier").save(NEW / "resaved.verifier")
    options = {"augment": [], "jobs": 1}
    unspoof.train_verifier(corpus, None, GMM | {"rank": 8}, **options).save(
        NEW / "ivector.verifier"
    )
    unspoof.train_verifier(corpus, "deviations.onnx", **options).save(NEW / "onnx.verifier")
    logins, scratch = [], Path.cwd()
    for voiceprint, verifier, model in LOGINS:
        login = {"voiceprint": f"{voiceprint}.voiceprint", "verifier": verifier}
        login["model"] = f"{model}.model"
        with chdir(STORED):
            if voiceprint.startswith("format2"):
                recordings = [scratch / path for path in ENROLMENT]
                unspoof.enrol(verifier, recordings, login["model"]).save(login["voiceprint"])
            decisions = {
                name: unspoof.verify(verifier, login["voiceprint"], path, login["model"]).as_json()
                for name, path in clips.items()
            }
        logins.append(login | {"decisions": decisions})
    return logins


def write_store(clips):
    """The speaker of `live` is enrolled, and `other` has been used for a login."""
    app = create_app(NEW / "gmm.model", TOKEN, None, 1, "speakers", NEW / "ivector.verifier")
    with TestClient(app, headers={"Authorization": f"Bearer {TOKEN}"}) as client:
        files = [("file", path.read_bytes()) for path in ENROLMENT]
        client.put("/speakers/slt", files=files).raise_for_status()
        files = {"file": clips["other"].read_bytes()}
        client.post("/speakers/slt/verify", files=files).raise_for_status()
    shutil.copy("speakers/speakers.sqlite", NEW)


def checks_of(model, clips, **rates):
    results = {name: unspoof.check(path, model, **rates).as_json() for name, path in clips.items()}
    keys = ["verdict", "score", "thresholds", "detectors"]
    return {name: {k: each[k] for k in keys if k in each} for name, each in results.items()}


def results_of(path, clips):
    model = unspoof.load_model(path)
    members = {
        name: [member.score(Clip.of(read_audio(clip))) for member in model.members]
        for name, clip in clips.items()
        if name != "long"
    }
    if path == CHECKPOINT:  # It is slow, and its calibration is of no other kind.
        return {"members": members}
    scores = model.score(unspoof.read_corpus("clips"), jobs=1)
    if path == NEW / "gmm.model":
        unspoof.write_scores(scores, NEW / "gmm.tsv")
    results = {
        "members": members,
        "scores": dict(zip(scores.ids, scores.values.tolist(), strict=True)),
        "checks": checks_of(model, clips),
    }
    with suppress(unspoof.UnspoofError):  # Only a model with held-out scores takes other rates.
        strict = checks_of(model, {"live": clips["live"]}, false_alarms=0.001)
        results["strict_lower"] = strict["live"]["thresholds"]["lower"]
    return results


def main():
    NEW.mkdir()
    narrow = resample(read_audio(OLD / "live.flac"), RATE, 8000)
    write_audio(NEW / "telephone.flac", resample(narrow, 8000, RATE))
    Path("clips").mkdir()
    corpus, clips = make_format1.write_corpus(), gather_clips(Path("clips").resolve())
    write_networks()
    write_models(corpus)
    logins = write_logins(corpus, clips)
    write_store(clips)
    paths = sorted(STORED.glob("*/*.model"))
    models = {str(path.relative_to(STORED)): results_of(path, clips) for path in paths}
    expected = {"models": models, "logins": logins}
    (NEW / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    Path(f"{CHECKPOINT}.gz").write_bytes(gzip.compress(CHECKPOINT.read_bytes(), mtime=0))
    CHECKPOINT.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main()
