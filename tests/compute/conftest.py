import os
from dataclasses import dataclass
from pathlib import Path

import pytest

import unspoof

# One member for each way of training: EM over shards, total variability, and K-SVD.
SYSTEM = """
system = "lfcc-gmm+mfcc-ivector+lfcc-residual"
components = 8
iterations = 3
tv_iterations = 2
ksvd_iterations = 2
"""


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("UNSPOOF_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@dataclass
class Reference:
    system: Path
    model: bytes
    scores: list[float]


@pytest.fixture(scope="session")
def reference(toy, tmp_path_factory):
    """What an undisturbed run on one core gives."""
    folder, corpus = tmp_path_factory.mktemp("reference"), unspoof.read_corpus(toy)
    (folder / "system.toml").write_text(SYSTEM)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "UNSPOOF_CACHE", str(folder / "cache"))
        model = unspoof.train(folder / "system.toml", corpus, jobs=1)
        scores = model.score(corpus["eval"], jobs=1).values.tolist()
    model.save(folder / "model")
    return Reference(folder / "system.toml", (folder / "model").read_bytes(), scores)
