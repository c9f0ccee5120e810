"""`clock`: a small network on the combs that a neural decoder's frame rate leaves."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field
from scipy.special import logsumexp

from unspoof.audio import Samples
from unspoof.compute import Arrays
from unspoof.dataset.recordings import Clip
from unspoof.dataset.training_set import Shard, TrainingSet
from unspoof.estimators.instances import Real, fit_instances, instance_logits
from unspoof.features.clock import Combs
from unspoof.systems.balance import conditions_of, sample_weights
from unspoof.systems.classifier import Classifier, Output, Scorer


@dataclass(frozen=True)
class CombFeatures:
    def extract(self, samples: Samples) -> Real:
        return Combs(samples).features()


class FrameClock(Classifier):
    """Each rate's comb gets a logit of being a decoder's, and the highest decides."""

    name = "clock"
    keeps_pauses = True  # A cut would shift the phase.

    units: int = Field(16, ge=1, le=256)
    penalty: float = Field(1e-3, gt=0)

    @property
    def view(self) -> CombFeatures:
        return CombFeatures()

    def train(self, data: TrainingSet) -> Arrays:
        bags = np.concatenate(list(data.map(_features, "Measuring combs")))
        weights = sample_weights(data, conditions_of(data))
        network = fit_instances(
            bags, ~data.is_bonafide, weights, self.units, self.penalty, data.rng("clock")
        )
        live = -logsumexp(instance_logits(network, bags[data.is_bonafide]), axis=1)
        return network | {"live_score": np.array(np.median(live))}

    def scorer(self, arrays: Arrays) -> Scorer:
        live_score = float(arrays["live_score"])

        def score(clip: Clip) -> Output:
            combs = Combs(clip.samples)
            logits = instance_logits(arrays, combs.features())
            whole = -float(logsumexp(logits))
            if whole >= live_score:
                return Output(whole, np.array([whole]))
            # The shortfall from a typical live score is shared out to where the comb comes from.
            shares = combs.shares(combs.rates[logits.argmax()])
            return Output(whole, live_score - (live_score - whole) * shares)

        return score


def _features(shard: Shard) -> Real:
    return np.stack([recording.clip().view(CombFeatures()) for recording in shard])
