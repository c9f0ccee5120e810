"""LFCC-GMM as one would write it without unspoof: plain_baseline.py TRIALS COMPONENTS SCORES."""

import csv
import sys
from pathlib import Path

import numpy as np
import soundfile
from sklearn.mixture import GaussianMixture
from spafe.fbanks.linear_fbanks import linear_filter_banks
from spafe.features.lfcc import lfcc
from spafe.utils.preprocessing import SlidingWindow

BANK, _ = linear_filter_banks(nfilts=20, nfft=512, fs=16000, high_freq=8000)


def features(path):
    window = SlidingWindow(0.02, 0.01, "hamming")
    orders = [lfcc(soundfile.read(path)[0], num_ceps=20, nfilts=20, window=window, fbanks=BANK)]
    for _ in range(2):
        padded = np.pad(orders[-1], ((1, 1), (0, 0)), mode="edge")
        orders.append(padded[2:] - padded[:-2])
    return np.hstack(orders)


def fit(label):
    paths = [t["path"] for t in trials if (t["partition"], t["label"]) == ("train", label)]
    gmm = GaussianMixture(int(sys.argv[2]), covariance_type="diag", max_iter=10, tol=0)
    return gmm.fit(np.concatenate([features(path) for path in paths]))


with Path(sys.argv[1]).open() as file:
    trials = list(csv.DictReader(file))
bonafide, spoof = fit("bonafide"), fit("spoof")
with Path(sys.argv[3]).open("w") as file:
    for trial in trials:
        if trial["partition"] == "eval":
            frames = features(trial["path"])
            print(trial["id"], bonafide.score(frames) - spoof.score(frames), file=file)
