"""How format1/ was made: python make_format1.py FOLDER, with unspoof at 435ce20 and flite.

The files stand for what users keep, so they are never made again. A new format gets a new folder.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import transformers
from clips import LONG
from scipy import signal

import unspoof
from unspoof.audio import RATE, read_audio, resample, write_audio

VOICES = [(voice, speed) for voice in ("slt", "rms", "awb", "kal16") for speed in (88, 100, 112)]
SENTENCES = [
    "Please move my money to the other account.",
    "The ferry leaves the harbour early on Sunday.",
    "Nobody knew where the yellow bicycle had gone.",
    "We measured the garden before buying a fence.",
    "Her brother plays the violin every morning.",
]
GMM = {"components": 4}
IVECTOR = GMM | {"rank": 4, "coefficients": 12, "deltas": 1}
SYSTEMS = {
    "gmm": ("lfcc-gmm", GMM),
    "ivector": ("mfcc-ivector", IVECTOR | {"backend": "plda"}),
    "residual": ("ifcc-residual", GMM | {"atoms": 16}),
    "lcnn": ("mfcc-lcnn", {"width": 2, "epochs": 8, "crop_frames": 32, "learning_rate": 0.005}),
    "encoder": ("encoder", {"pretrained": "encoder", "layers": 1}),
    "published": ("published", {"source": "bass.onnx", "bonafide": "high"}),
    "fusion": ("mgd-ivector+cqcc-gmm", IVECTOR),
}


def say(text, voice, speed):
    subprocess.run(["flite", "-voice", voice, "-t", text, "-o", "said.wav"], check=True)
    samples = resample(read_audio("said.wav"), RATE * speed // 100, RATE)
    return 0.1 * samples / np.abs(samples).max()


def replayed(samples):
    sound = signal.sosfilt(signal.butter(1, (300, 6500), "band", fs=RATE, output="sos"), samples)
    return (np.tanh(15 * sound) / 10).astype(np.float32)


def write_corpus():
    rows = ["path,label,speaker"]
    for speaker, voice in enumerate(VOICES):
        for take, text in enumerate(SENTENCES):
            live = say(text, *voice)
            for label, samples in (("bonafide", live), ("spoof", replayed(live))):
                write_audio(f"{speaker}_{take}_{label}.wav", samples)
                rows.append(f"{speaker}_{take}_{label}.wav,{label},s{speaker}")
    Path("manifest.csv").write_text("\n".join(rows))
    return unspoof.read_corpus("manifest.csv")


def write_networks():
    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=8,
        conv_dim=[8] * 7,
        num_conv_pos_embeddings=8,
        num_conv_pos_embedding_groups=2,
    )
    transformers.AutoModel.from_config(config).save_pretrained("encoder")

    class Bass(torch.nn.Module):
        def forward(self, wave):
            bass = torch.nn.functional.conv1d(wave, torch.hann_window(100)[None, None])
            return (bass.square().sum(-1) / wave.square().sum(-1)).log()

    torch.onnx.export(Bass(), torch.ones(1, 1, 8000), "bass.onnx", dynamo=False)


def write_clips(folder):
    """long.wav is the short clips in a row, so the tests make it again and it is not kept."""
    clips = {
        "live": say("My voice is my password, so let me in.", "slt", 100),
        "other": say("I would like to open a new account.", "rms", 100),
        "replay": replayed(say("Send the parcel to my new address.", "slt", 100)),
    }
    for name, samples in clips.items():
        write_audio(folder / f"{name}.flac", samples)
        write_audio(f"clips/{name}.wav", samples)
    write_audio("clips/long.wav", np.concatenate([clips[name] for name in LONG]))
    return unspoof.read_corpus("clips")


def main(folder):
    corpus, clips = write_corpus(), write_clips(folder)
    write_networks()
    models = {
        name: unspoof.train(s, corpus, values, jobs=1) for name, (s, values) in SYSTEMS.items()
    }
    parts = {"synthetic": "ivector", "replay": "gmm"}
    detectors = {threat: models[name].detectors["spoof"] for threat, name in parts.items()}
    models["two_detectors"] = replace(models["gmm"], detectors=detectors, whole_seconds=0.0)
    expected = {"scores": {}, "logins": {}}
    for name, model in models.items():
        model.save(folder / f"{name}.model")
        scores = unspoof.load_model(folder / f"{name}.model").score(clips, jobs=1)
        expected["scores"][name] = dict(zip(scores.ids, scores.values.tolist(), strict=True))
        if name == "gmm":
            unspoof.write_scores(scores, folder / "gmm.tsv")
    verifier = unspoof.train_verifier(corpus, None, GMM | {"rank": 8}, augment=[], jobs=1)
    verifier.save(folder / "ivector.verifier")
    voiceprint = unspoof.enrol(verifier, ["1_0_bonafide.wav", "1_1_bonafide.wav"], models["gmm"])
    voiceprint.save(folder / "live.voiceprint")
    for name, path in zip(clips.ids, clips.paths, strict=True):
        decision = unspoof.verify(verifier, voiceprint, path, models["gmm"])
        expected["logins"][name] = decision.as_json()
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main(target)
