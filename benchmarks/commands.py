"""Whole commands, from files and an empty cache, with the interpreter's start-up included."""

import shutil
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scale import make_corpora
from timing import Row, race, run

import unspoof
from unspoof.audio import RATE, without_pauses, write_audio

COMPONENTS = 512
LARGE_FILES = 10_000


def train_and_score(work, system, jobs, *settings):
    cache, model = work.scratch / "cache", work.scratch / "model"
    shutil.rmtree(cache, ignore_errors=True)
    command = partial(run, sys.executable, "-m", "unspoof", UNSPOOF_CACHE=cache)
    command("train", system, work.source, "-o", model, "--jobs", jobs, *settings)
    command("score", model, work.source, "-o", work.scratch / "scores", "--jobs", jobs)
    return (work.scratch / "scores").read_bytes()


def whole_process(work):
    corpus, trials = unspoof.read_corpus(work.source), work.scratch / "trials.csv"
    corpus.table.to_csv(trials)
    script, plain = Path(__file__).with_name("plain_baseline.py"), work.scratch / "plain"
    times, _ = race(
        partial(train_and_score, work, "lfcc-gmm", 1, "--set", f"components={COMPONENTS}"),
        partial(run, sys.executable, script, trials, COMPONENTS, plain),
        rounds=1,
    )
    ours, theirs = (
        unspoof.evaluate(unspoof.read_scores(path), corpus["eval"]).eer
        for path in (work.scratch / "scores", plain)
    )
    stage = f"`train` and `score` of `lfcc-gmm`, {COMPONENTS} components"
    yield Row(stage, "soundfile, spafe, scikit-learn", *times, 5, f"EER {ours:.1%}, {theirs:.1%}")


def two_cores(work):
    """By the wall clock, so it needs a quiet machine. The short job shows the workers' start-up."""
    (large,) = make_corpora(unspoof.read_corpus(work.source), work.scratch, [LARGE_FILES])
    cases = {
        "`mfcc-residual+ifcc-residual`": (work, "mfcc-residual+ifcc-residual", 3, 1.6),
        f"`lfcc-gmm`, {LARGE_FILES:,} files": (replace(work, source=large), "lfcc-gmm", 1, 1.7),
    }
    for title, (corpus, system, rounds, target) in cases.items():
        runners = (partial(train_and_score, corpus, system, jobs) for jobs in (2, 1))
        times, (two, one) = race(*runners, rounds=rounds, clock=time.perf_counter)
        if two != one:
            raise SystemExit("the scores depend on --jobs")
        stage = f"`train` and `score` of {title}, two cores"
        yield Row(stage, "One core", *times, target, "identical")


def checking(work):
    """The bundled model against the clock."""
    long, short = work.scratch / "long.flac", work.paths[0]
    speech = np.concatenate([without_pauses(samples) / 40 for samples in work.audio[:30]])
    write_audio(long, speech)
    (took,), _ = race(partial(unspoof.check, long), rounds=2)
    yield Row("`check`, on speech without pauses", "Its duration", took, len(speech) / RATE, 15)
    command = partial(subprocess.run, [sys.executable, "-m", "unspoof", "check", short])
    (took,), (done,) = race(partial(command, capture_output=True), clock=time.perf_counter)
    if done.stderr:
        raise SystemExit(done.stderr.decode())
    yield Row("`check` of one short file, from a cold start", "Two seconds", took, 2, 1)
