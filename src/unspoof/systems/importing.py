"""Someone else's detector as a graph: from ONNX, transformers or a baseline's checkpoint."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from unspoof.audio import RATE
from unspoof.compute import Arrays
from unspoof.errors import UnspoofError, require
from unspoof.io.files import CHECKPOINT_SUFFIXES
from unspoof.native.runtime import as_array, read_onnx
from unspoof.systems.baselines import PUBLISHED_SAMPLES
from unspoof.systems.pretrained import from_transformers

# The index of the live class, or which way a single output value points for live speech.
Polarity = int | Literal["high", "low"] | None

_LIVE_LABEL = re.compile("bona.?fide|real|genuine|human|live", re.IGNORECASE)
_WAVEFORM_EXTRACTOR = "Wav2Vec2FeatureExtractor"


def import_detector(source: str) -> tuple[Arrays, Polarity]:
    """The detector's arrays, and its polarity if the source states that."""
    path = Path(source)
    if path.suffix.lower() == ".onnx":
        return import_onnx(path)
    require("torch", "networks")
    if path.is_file() or (path.suffix.lower() in CHECKPOINT_SUFFIXES and not path.is_dir()):
        return _from_checkpoint(path)
    return _from_transformers(source)


def import_onnx(path: Path) -> tuple[Arrays, Polarity]:
    """An export from transformers leaves its preprocessing and its labels in files beside it."""
    # The Hub keeps exports in a subfolder of this name.
    folders = [path.parent, *([path.parent.parent] if path.parent.name == "onnx" else [])]

    def read(name: str) -> dict[str, Any]:
        files = [folder / name for folder in folders if (folder / name).is_file()]
        try:
            return dict(json.loads(files[0].read_bytes())) if files else {}
        except (TypeError, ValueError) as error:
            raise UnspoofError(f"{files[0]} is not a JSON object: {error}") from error

    nested = read("processor_config.json").get("feature_extractor")
    preprocessing = _preprocessing(str(path), nested or read("preprocessor_config.json"))
    labels = read("config.json").get("id2label", {})
    return {"onnx": read_onnx(path)} | preprocessing, _live_class(labels)


def _from_transformers(source: str) -> tuple[Arrays, Polarity]:
    from unspoof.systems.networks.encoder import WaveformLogits
    from unspoof.systems.networks.graphs import to_onnx

    model = from_transformers("AutoModelForAudioClassification", source)
    if not hasattr(model.config, "conv_dim"):
        raise UnspoofError(
            f"{source} does not take waveforms; export it to ONNX with its front end, and give that"
        )
    extractor = from_transformers("AutoFeatureExtractor", source)
    preprocessing = _preprocessing(source, extractor.to_dict())
    graph = as_array(to_onnx(WaveformLogits(model), np.ones(RATE, np.float32)))
    return {"onnx": graph} | preprocessing, _live_class(model.config.id2label)


def _from_checkpoint(path: Path) -> tuple[Arrays, Polarity]:
    from unspoof.systems.networks.architectures import stored
    from unspoof.systems.networks.checkpoints import read_network

    if not path.is_file():
        raise UnspoofError(f"{path}: no such checkpoint file")
    architecture, network = read_network(path)
    if architecture == "lcnn2021":
        return stored(network, {"architecture": architecture}, None), "high"
    return stored(network, {"architecture": architecture}, PUBLISHED_SAMPLES), 1


def _preprocessing(source: str, extractor: Mapping[str, Any]) -> Arrays:
    """What a feature extractor of transformers does to a waveform, with its own defaults."""
    if (rate := extractor.get("sampling_rate", RATE)) != RATE:
        raise UnspoofError(f"{source} is for audio at {rate} Hz, not {RATE} Hz")
    # Other extractors normalise spectrograms, which a graph of waveforms must do itself.
    name = extractor.get("feature_extractor_type", _WAVEFORM_EXTRACTOR)
    is_normalised = (
        extractor and name == _WAVEFORM_EXTRACTOR and extractor.get("do_normalize", True)
    )
    return {"normalise": np.array(True)} if is_normalised else {}


def _live_class(labels: Mapping[Any, str]) -> int | None:
    live = [int(index) for index, label in labels.items() if _LIVE_LABEL.fullmatch(label)]
    return live[0] if len(live) == 1 < len(labels) else None
