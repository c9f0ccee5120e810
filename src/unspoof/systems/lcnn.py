"""`lcnn`: a light convolutional network over any front end."""

import numpy as np
from pydantic import Field

from unspoof.audio import RATE
from unspoof.compute import Arrays
from unspoof.dataset.recordings import Clip
from unspoof.dataset.training_set import TrainingSet
from unspoof.native.runtime import as_array
from unspoof.systems.classifier import FrameClassifier, GraphClassifier, Output, Scorer
from unspoof.systems.devices import graph_on
from unspoof.systems.network import Crops, Training, descend, equal_pieces, torch_device


class Lcnn(Training, FrameClassifier, GraphClassifier):
    name = "lcnn"

    width: int = Field(16, ge=2, le=256)
    crop_frames: int = Field(256, ge=32, le=4096)
    epochs: int = Field(15, ge=1, le=1000)
    batch_size: int = Field(32, ge=2, le=4096)
    learning_rate: float = Field(1e-3, gt=0, le=0.1)

    def train(self, data: TrainingSet) -> Arrays:
        with torch_device(data) as device:
            from unspoof.systems.networks.graphs import to_onnx
            from unspoof.systems.networks.lcnn import LightCnn

            example = self.front_end.extract(np.zeros(RATE, np.float32))
            network = LightCnn(example.shape[1], self.width, self.is_one_class).to(device)
            crops = Crops(data, self.front_end, self.crop_frames, self.batch_size, self)
            epochs = descend(network, crops, self.epochs, self.learning_rate, self)
            return {"onnx": as_array(to_onnx(network, example)), "epochs": epochs}

    def scorer(self, arrays: Arrays, device: str = "cpu") -> Scorer:
        graph = graph_on(arrays, device)

        def score(clip: Clip) -> Output:
            pieces = equal_pieces(
                clip.view(self.front_end), self.crop_frames, self.crop_frames // 2
            )
            return self.pooled(np.concatenate([graph(piece[None])[0].ravel() for piece in pieces]))

        return score
