"""Which of a corpus's recordings train a verifier, and which calibrate it."""

import numpy as np
from numpy.typing import NDArray

from unspoof.corpora import SPOOF, UNKNOWN, Corpus
from unspoof.errors import UnspoofError

Mask = NDArray[np.bool_]

_HELD_OUT_SHARE = 0.25
_MAX_HELD_OUT = 300
_MAX_RECORDINGS = 30  # So that no talkative speaker outweighs the rest.


def live_speech(corpus: Corpus, seed: int) -> Corpus:
    """Known speakers' bona fide recordings, shuffled, but none that will be scored by default."""
    usable = ~np.isin(corpus.column("speaker"), UNKNOWN)
    if corpus.has("label"):
        usable &= corpus.column("label") != SPOOF
    if corpus.partitions:
        parts = ["train", "dev"] if "eval" in corpus.partitions else ["train"]
        usable &= np.isin(corpus.column("partition"), parts)
    corpus = corpus.select(np.random.default_rng(seed).permutation(np.flatnonzero(usable)))
    return corpus.select(corpus.table.groupby("speaker").cumcount() < _MAX_RECORDINGS)


def roles(corpus: Corpus, learns: bool, failures: dict[int, str]) -> tuple[Mask, Mask]:
    """The recordings that calibrate, and those that train. No speaker is in both.

    Speakers found only in `dev` calibrate, or else a quarter of those with several recordings.
    Where nothing `learns`, all of those do.
    """
    speakers = corpus.table["speaker"]
    counts = speakers.value_counts()
    held = several = [name for name in speakers.unique() if counts[name] > 1]
    if learns:
        in_train = set(corpus["train"].column("speaker") if "train" in corpus.partitions else held)
        held = [name for name in several if name not in in_train]
    if len(held) < 2:
        held = several[: max(2, round(_HELD_OUT_SHARE * len(several)))]
    is_held = speakers.isin(held[:_MAX_HELD_OUT]).to_numpy()
    is_fitted = ~speakers.isin(held).to_numpy() & learns
    if len(held) < 2 or (learns and len(several) - len(held) < 2):
        unread = (
            f"; {len(failures)} cannot be read, as {min(failures.values())}" if failures else ""
        )
        raise UnspoofError(
            f"a verifier needs {4 if learns else 2} or more speakers with several live recordings "
            f"each to train on, and {corpus.source} gives {len(several)}{unread}"
        )
    return is_held, is_fitted
