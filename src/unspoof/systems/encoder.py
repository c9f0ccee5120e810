"""`encoder`: the first layers of a pretrained speech encoder, with a trained head."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from unspoof.audio import RATE, Samples, levelled_speech
from unspoof.compute import Arrays, digest, track
from unspoof.errors import UnspoofError
from unspoof.systems.classifier import Classifier, Scorer
from unspoof.systems.network import Crops, Graph, as_array, descend, torch_device
from unspoof.systems.pretrained import LOADING, transformers_for
from unspoof.systems.training_set import TrainingSet

if TYPE_CHECKING:
    from unspoof.models.networks.encoder import EncoderClassifier

_CROP_SAMPLES = 3 * RATE
_HEAD_CROPS = 16_000


@dataclass(frozen=True)
class Speech:
    """The speech alone, at unit variance, so that neither silence nor level can decide."""

    def extract(self, samples: Samples) -> Samples:
        return levelled_speech(samples)


class Encoder(Classifier):
    """The head is fitted on the frozen layers; then `epochs` of fine-tuning move everything."""

    name = "encoder"

    pretrained: str = "facebook/wav2vec2-base-960h"
    layers: int = Field(4, ge=1, le=48)
    penalty: float = Field(0.05, gt=0)
    epochs: int = Field(0, ge=0, le=1000)
    batch_size: int = Field(16, ge=2, le=4096)
    learning_rate: float = Field(5e-5, gt=0, le=0.1)
    quantise: bool = True

    @property
    def view(self) -> Speech:
        return Speech()

    def train(self, data: TrainingSet) -> Arrays:
        with torch_device(data) as device:
            from unspoof.models.networks.graphs import to_onnx

            network = self._load()
            # A folder's weights can change under the same name.
            key = self, digest(*(weight.detach().numpy() for weight in network.parameters()))
            crops = Crops(data, self.view, _CROP_SAMPLES, self.batch_size)
            self._fit_head(network.to(device), crops, key)
            if self.epochs:
                descend(network, crops, self.epochs, self.learning_rate, key)
            return {"onnx": as_array(to_onnx(network, np.ones(RATE, np.float32), self.quantise))}

    def scorer(self, arrays: Arrays) -> Scorer:
        graph = Graph(arrays["onnx"])
        return lambda clip: graph.mean_logit(self.view.extract(clip.samples), _CROP_SAMPLES)

    def _fit_head(self, network: "EncoderClassifier", crops: Crops, key: object) -> None:
        import torch

        from unspoof.models.networks.fitting import autocast

        data, device = crops.data, network.centre.device
        count = -(-min(2 * len(data), _HEAD_CROPS) // self.batch_size)

        def embed() -> Arrays:
            embeddings, labels = [], []
            with torch.no_grad(), autocast(device):
                for waves, is_bonafide in track(crops.batches(count, "head"), "Encoding", count):
                    embeddings.append(
                        network.eval().embed(torch.from_numpy(waves).to(device)).cpu()
                    )
                    labels.append(is_bonafide)
            return {"embeddings": np.concatenate(embeddings), "is_bonafide": np.concatenate(labels)}

        frozen = data.cache.remember((data.key, digest(data.classes), data.device, key), embed)
        network.fit_head(**frozen, penalty=self.penalty)

    def _load(self) -> "EncoderClassifier":
        from unspoof.models.networks.encoder import EncoderClassifier, WaveformLayers, WhisperLayers

        with transformers_for(self.pretrained) as transformers:
            config = transformers.AutoConfig.from_pretrained(
                self.pretrained, trust_remote_code=False
            )
            if self.layers > config.num_hidden_layers:
                raise UnspoofError(f"{self.pretrained} has only {config.num_hidden_layers} layers")
            is_whisper = config.model_type == "whisper"
            if not is_whisper and not hasattr(config, "conv_dim"):
                raise UnspoofError(f"{self.pretrained} is not wav2vec 2.0, WavLM, XLS-R or Whisper")
            config.num_hidden_layers = self.layers
            config.layerdrop, config.apply_spec_augment = 0.0, False
            model = transformers.AutoModel.from_pretrained(
                self.pretrained, config=config, **LOADING
            )
        size = 2 * (self.layers + 1) * config.hidden_size
        if is_whisper:
            mel = transformers.WhisperFeatureExtractor(config.num_mel_bins).mel_filters
            return EncoderClassifier(WhisperLayers(model.encoder, mel), size)
        return EncoderClassifier(WaveformLayers(model), size)
