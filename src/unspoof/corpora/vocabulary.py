"""What people call the classes and the partitions."""

import re
from unicodedata import normalize

import pandas as pd

BONAFIDE, SPOOF = "bonafide", "spoof"
UNKNOWN = ("", "-")


def _meanings(**synonyms: str) -> dict[str, str]:
    return {word: name for name, words in synonyms.items() for word in [name, *words.split()]}


LABELS = _meanings(
    bonafide="genuine human real live",
    spoof="spoofed fake deepfake synthetic replay replayed",
)
VERDICTS = LABELS | _meanings(inconclusive="", error="")
SPEAKER_LABELS = _meanings(target="genuine", nontarget="impostor imposter", spoof="")
PARTITIONS = _meanings(
    train="training trn",
    dev="develop development val valid validation",
    eval="evaluation test testing",
)
TRUTH = _meanings(true="1 1.0 yes y", false="0 0.0 no n")


def meaning(word: str, vocabulary: dict[str, str]) -> str | None:
    """Our word for `Bona-Fide` or `TEST`, if the vocabulary has one."""
    return vocabulary.get(re.sub(r"[\s_-]+|\.$", "", normalize("NFKC", word).lower()))


def translate(cells: pd.Series, vocabulary: dict[str, str]) -> pd.Series:
    """Our word for each cell, or NaN."""
    return cells.map({word: meaning(word, vocabulary) for word in cells.unique()})
