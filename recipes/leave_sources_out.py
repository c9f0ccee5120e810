"""The synthetic detector's EER on each third of its sources, with heads fitted on the rest.

Once `bundled.py` has cached the embeddings, a setting of the heads takes minutes to try.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from bundled_corpora import SIMULATIONS, Corpora, repeated

from unspoof import metrics
from unspoof.compute import Cache, Workers
from unspoof.corpora import as_corpus
from unspoof.dataset.training_set import TrainingSet
from unspoof.systems import linear_head
from unspoof.systems.balance import conditions_of
from unspoof.systems.encoder import Probe
from unspoof.systems.spec import read_system
from unspoof.training.parts import attack_classes, read_recordings

LIVE_FOLDS = {"ms_snsd": 0, "speechocean762": 1, "vctk": 2, "wuw2_telephone": 2}
TURNS = [0, 1, 2, 2, 1, 0]


def folds_of(rows: pd.DataFrame) -> np.ndarray:
    """Sources of fakes are dealt by size. What is in no fold, as -1, always trains."""
    sources = rows.corpus[(rows.label == "spoof") & ~rows.corpus.isin(list(SIMULATIONS))]
    dealt = {name: TURNS[i % len(TURNS)] for i, name in enumerate(sources.value_counts().index)}
    return rows.corpus.map(dealt | LIVE_FOLDS).fillna(-1).to_numpy()


def left_out_scores(probe: Probe, data: TrainingSet, folds: np.ndarray) -> np.ndarray:
    embedder, scores = probe.embedder(probe.train_graph(data)["onnx"]), np.zeros(len(data))
    for fold in set(folds) - {-1}:
        arrays = linear_head.fit(embedder, data.where(folds != fold), probe.penalty)
        tested = data.where(folds == fold)
        heads = np.concatenate(list(tested.map(embedder.of_shard))) @ arrays["weights"].T
        blend = linear_head.blend_of(*conditions_of(tested)[:2])
        scores[folds == fold] = ((heads + arrays["biases"]) * blend).sum(1)
    return scores


def left_out_rates(corpora: Corpora, system: Path, settings: dict[str, str]) -> dict[str, str]:
    rows, cache = repeated(corpora.synthetic_training), Cache.default()
    corpus, folds = as_corpus(rows[["id", "path", "label", "attack"]]), folds_of(rows)
    with Workers() as workers:
        recordings, _ = read_recordings(corpus, [], [], 0, cache, workers)
        data = TrainingSet(recordings, attack_classes(corpus), workers, cache, 0)
        probes = read_system(system, settings).members
        scores = {name: left_out_scores(probe, data, folds) for name, probe in probes.items()}
    rates, is_tested = {}, (folds >= 0) & ~rows.path.duplicated()
    for name, values in (scores | {"added": sum(scores.values())}).items():
        for kind, mask in {"as they are": rows["copy"] == 0, "degraded": rows["copy"] > 0}.items():
            live, fake = (values[mask & is_tested & (data.is_bonafide == v)] for v in (1, 0))
            rates[f"{name}, {kind}"] = f"{metrics.eer(live, fake):.1%} ({len(live)} + {len(fake)})"
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="the folder that bundled.py worked in")
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE")
    arguments = parser.parse_args()
    corpora = Corpora(arguments.data.absolute(), arguments.work.absolute())
    settings = dict(setting.split("=", 1) for setting in arguments.settings)
    system = Path(__file__).with_name("synthetic.toml")
    for name, rate in left_out_rates(corpora, system, settings).items():
        print(f"{name}: {rate}")


if __name__ == "__main__":
    main()
