"""The table of trials, a reader for each layout, and score files."""

from unspoof.corpora.corpus import BONAFIDE, SPOOF, UNKNOWN, Corpus
from unspoof.corpora.reading import read_corpus, read_enrolment, read_key, read_trials, table_files
from unspoof.corpora.score_files import (
    SpeakerScores,
    read_any_scores,
    read_asv_scores,
    read_scores,
)
from unspoof.corpora.scores import Scores, write_scores
from unspoof.corpora.table import read_table

__all__ = [
    "BONAFIDE",
    "SPOOF",
    "UNKNOWN",
    "Corpus",
    "Scores",
    "SpeakerScores",
    "read_any_scores",
    "read_asv_scores",
    "read_corpus",
    "read_enrolment",
    "read_key",
    "read_scores",
    "read_table",
    "read_trials",
    "table_files",
    "write_scores",
]
