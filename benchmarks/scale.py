"""Time, peak memory and cache size of training on N and on 10 N files, and of scoring one hour.

The files are cut from SPEECH, each with noise of its own, so that the cache holds every one.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import unspoof
from unspoof.audio import RATE, write_audio
from unspoof.compute import Workers
from unspoof.features import FRONT_ENDS

# 25,000 of these make 24 hours, as in the training set of ASVspoof 2019 LA.
FILE_SAMPLES = 55_296
SIZES = {
    "lfcc-gmm": ["components=512"],
    "mfcc-ivector": ["components=512", "rank=100"],
    "mfcc-residual": ["components=512", "atoms=1024"],
}


def make_file(folder, item):
    index, source = item
    path = folder / f"{index}.flac"
    if not path.exists():
        rng = np.random.default_rng(index)
        samples = unspoof.read_audio(source)
        samples = np.resize(np.roll(samples, rng.integers(len(samples))), FILE_SAMPLES)
        write_audio(path, 0.5 * samples + rng.normal(0, 1e-4, FILE_SAMPLES).astype(np.float32))
    return path


def make_corpora(speech, folder, counts):
    """A manifest for each count of training files, with a fiftieth as many in dev and in eval."""
    rows = speech.table.sample(max(counts) * 26 // 25, replace=True, random_state=0)
    with Workers() as workers:
        items = list(enumerate(rows.path))
        paths = list(workers.each(partial(make_file, folder / "audio"), items, "Making files"))
    table = pd.DataFrame({"path": paths, "label": rows.label.to_numpy()})
    for count in counts:
        partitions = np.repeat(["train", "dev", "eval"], [count, count // 50, count // 50])
        manifest = folder / f"{count}.csv"
        table[: len(partitions)].assign(partition=partitions).to_csv(manifest, index=False)
        yield manifest


def measure(cache, *arguments):
    """Seconds by the wall clock, and the peak of all processes' resident memory in MB."""
    command = [sys.executable, "-m", "unspoof", *map(str, arguments)]
    environment, start, peak = os.environ | {"UNSPOOF_CACHE": str(cache)}, time.perf_counter(), 0
    with psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, peak / 1e6


def training(speech, folder, files):
    counts, cache = (files // 10, files), folder / "cache"
    manifests = list(make_corpora(speech, folder, counts))
    print("| System | Files | Time, s | Memory, MB | Cache, GB |\n|---|--:|--:|--:|--:|")
    for system, sizes in SIZES.items():
        for count, manifest in zip(counts, manifests, strict=True):
            shutil.rmtree(cache, ignore_errors=True)
            options = [word for size in sizes for word in ("--set", size)]
            seconds, peak = measure(cache, "train", system, manifest, "-o", folder / "m", *options)
            stored = sum(path.stat().st_size for path in cache.rglob("*")) / 1e9
            print(
                f"| `{system}` | {count:,} | {seconds:.0f} | {peak:.0f} | {stored:.1f} |",
                flush=True,
            )
    shutil.rmtree(cache)


def one_hour(speech, folder):
    clips = [unspoof.read_audio(path) for path in speech.paths[:300]]
    write_audio(folder / "hour" / "hour.flac", np.resize(np.concatenate(clips), 3600 * RATE))
    print("\n| Scoring one hour with | Time, s | Memory, MB |\n|---|--:|--:|")
    for name in FRONT_ENDS:
        model, scores = folder / "m", folder / "hour.tsv"
        unspoof.train(f"{name}-gmm", speech, {"iterations": 1}).save(model)
        seconds, peak = measure(folder / "cache", "score", model, folder / "hour", "-o", scores)
        print(f"| `{name}-gmm` | {seconds:.0f} | {peak:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=unspoof.read_corpus, help="a labelled corpus")
    parser.add_argument("folder", type=Path, help="for about 10 GB of scratch files")
    parser.add_argument("--files", type=int, default=25_000, help="10 N")
    arguments = parser.parse_args()
    training(arguments.speech, arguments.folder.absolute(), arguments.files)
    one_hour(arguments.speech, arguments.folder.absolute())


if __name__ == "__main__":
    main()
