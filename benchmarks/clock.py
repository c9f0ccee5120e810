"""The EER of `clock` on the listings with whole sources left out, and then on other corpora.

Run it from the repository's root, as `python -m benchmarks.clock`.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logsumexp

import unspoof
from recipes.channels import everyday, fixed
from recipes.listings import all_recordings, table
from unspoof.audio import RATE, read_audio, write_audio
from unspoof.augmentation.measured import Measured
from unspoof.dataset.recordings import Clip
from unspoof.estimators.instances import fit_instances, instance_logits
from unspoof.features.clock import Combs
from unspoof.metrics import eer
from unspoof.systems.balance import balance
from unspoof.systems.clock import FrameClock

CHANNELS = ["clean", "opus", "telephone", "noise+telephone", "speed", "buzz"]
SECONDS = [1, 2, 4, 6, 12]
MOST_FAKES, MOST_LIVE = 12, 100  # of one generator in a source; of one source
TURNS = [0, 1, 2, 2, 1, 0]


def listed_clips(listings):
    """Up to 12 s from the first sound, so that no corpus's opening silence counts."""
    rows = all_recordings(listings).query("not is_barred")
    most = np.where(rows.label == "spoof", MOST_FAKES, MOST_LIVE)
    rows = rows[rows.groupby(["corpus", "attack"]).cumcount() < most]
    clips = [read_audio(path) for path in rows.path]
    clips = [c[np.argmax(np.abs(c) > 0.1 * np.abs(c).max()) :][: 12 * RATE].copy() for c in clips]
    by_fakes = (rows.label == "spoof").groupby(rows.corpus).sum().sort_values(kind="stable")
    folds = dict(zip(by_fakes.index, np.resize(TURNS, len(by_fakes)), strict=True))
    rows = rows.assign(samples=clips, seconds=[len(c) / RATE for c in clips])
    return rows.assign(fold=rows.corpus.map(folds)).query("seconds >= 2")


def networks(rows, listings, rng):
    """One without each fold, then one on all. Each clip trains as it is and twice degraded."""
    library, talkers = Measured.find(listings / "acoustics"), list(rows.path[rows.label != "spoof"])
    bags, conditions = [], []
    for copy in range(3):
        for samples in rows.samples:
            cut = samples[: int(rng.uniform(2, 6) * RATE)]
            cut = everyday(cut, rng, library, talkers[:300]) if copy else cut
            bags.append(Combs(cut).features())
            conditions.append([*Clip.of(cut).conditions, len(cut) / RATE])
    bags, conditions = np.array(bags), np.array(conditions)
    is_spoof, folds = np.tile(rows.label == "spoof", 3), np.tile(rows.fold, 3)
    settings = FrameClock()
    for kept in (folds != fold for fold in range(4)):
        weights = balance(*conditions[kept].T, ~is_spoof[kept])
        yield fit_instances(
            bags[kept], is_spoof[kept], weights, settings.units, settings.penalty, rng
        )


def through(channel, clips):
    return [fixed(clip, channel, np.random.default_rng(seed)) for seed, clip in enumerate(clips)]


def clock_scores(fitted, folds, clips):
    pairs = zip(folds, clips, strict=True)
    return -np.array([logsumexp(instance_logits(fitted[f], Combs(c).features())) for f, c in pairs])


def bundled_scores(clips):
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{index}.wav" for index in range(len(clips))]
        for path, clip in zip(paths, clips, strict=True):
            write_audio(path, 0.5 * clip / np.abs(clip).max())
        trials = pd.DataFrame({"path": paths})
        return unspoof.load_model().against("synthetic").score(trials, jobs=1).values


def show(title, rows, **systems):
    is_live = (rows.label == "bonafide").to_numpy()
    rates = [f"{name} {eer(s[is_live], s[~is_live]):.1%}" for name, s in systems.items()]
    print(f"{title} ({is_live.sum()} + {(~is_live).sum()}): {', '.join(rates)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listings", type=Path, help="the folder of the unpacked listings")
    parser.add_argument("corpora", type=Path, nargs="*", help="to report on, such as unseen")
    arguments = parser.parse_args()
    rows = listed_clips(arguments.listings)
    fitted = list(networks(rows, arguments.listings, np.random.default_rng(0)))

    tested = rows.query("seconds >= 4")[::2]
    for channel in CHANNELS:
        clips = through(channel, [samples[: 4 * RATE] for samples in tested.samples])
        show(f"4 s, {channel}", tested, clock=clock_scores(fitted, tested.fold, clips))
    long = rows.query("seconds >= 12")
    for channel in ("clean", "noise+telephone"):
        clips = through(channel, long.samples)
        for seconds in SECONDS:
            scores = clock_scores(fitted, long.fold, [clip[: seconds * RATE] for clip in clips])
            show(f"{seconds} s, {channel}", long, clock=scores)
    scorer, start = FrameClock().scorer(fitted[-1] | {"live_score": 2.0}), time.process_time()
    for samples in long.samples:
        scorer(Clip.of(samples))
    print(f"{long.seconds.sum() / (time.process_time() - start):.0f} times real time")

    for corpus in arguments.corpora:
        trials = table(corpus)
        for channel in CHANNELS[:5]:
            clips = through(channel, map(read_audio, trials.path))
            clock, bundled = clock_scores(fitted, [-1] * len(clips), clips), bundled_scores(clips)
            # Both are log likelihood ratios, so their sum needs no weights.
            show(
                f"{corpus.name}, {channel}",
                trials,
                clock=clock,
                bundled=bundled,
                added=clock + bundled,
            )


if __name__ == "__main__":
    main()
