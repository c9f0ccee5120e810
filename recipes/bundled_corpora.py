"""Each detector's two corpora: the one that trains it, and the one that calibrates it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from bundled_data import as_mp3, cut_clips, long_clips, simulated, with_copies

from unspoof.corpora import Corpus, as_corpus

# How many live clips meet each group of attacks.
SIMULATIONS = {
    "mimi": (["mimi"], 900),
    "classical": (["impersonation", "vocoder", "flite", "espeak-ng", "festival", "piper"], 360),
    "kokoro": (["kokoro"], 60),
}
REPLAYS = {"train": 1500, "dev": 400}
# A faithful loudspeaker sounds like live speech in the same room, so the promise is for small ones.
SMALL_LOUDSPEAKERS = ["replay-phone", "replay-laptop"]
# Encoding is most of the recipe's time, so only so many are drawn, beside originals and studios.
ENCODED = 13_000
# Studio speech is scarce, and the only live speech that is as clean as the fakes.
STUDIOS = ["ljspeech", "vctk"]
ORIGINAL_COUNTS, STUDIO_COUNTS = 3, 2
AS_MP3 = {"spoof": 1100, "bonafide": 300}
MOST_CALIBRATING_FAKES = 50  # of one source, or it alone would set the thresholds
TWIN_SHARE = 0.35  # of the live twins of replays; other live clips are encoded already


@dataclass(frozen=True)
class Corpora:
    listings: Path
    work: Path

    @cached_property
    def originals(self) -> pd.DataFrame:
        return cut_clips(self.listings, self.work).query("partition != 'test'")

    @cached_property
    def clips(self) -> pd.DataFrame:
        """The originals and the simulated pairs, each also through two everyday channels."""
        pairs = [
            simulated(self._live("train"), self.work / name, attacks, count)
            for name, (attacks, count) in SIMULATIONS.items()
        ]
        return with_copies(pd.concat([self.originals, *pairs]), 2, self.listings, self.work)

    @cached_property
    def synthetic_training(self) -> pd.DataFrame:
        train = self.clips.query("partition == 'train'")
        drawn = np.random.default_rng([0, *b"head"]).permutation(len(train)) < ENCODED
        lossless = train[(train["copy"] == 0) & ~train.corpus.isin(["commonvoice", "mimi"])]
        is_plain = ~lossless.corpus.isin([*SIMULATIONS, "wuw2_telephone"])
        lossless = lossless[is_plain | (lossless.label == "spoof")]
        coded = [_some(lossless[lossless.label == label], count) for label, count in AS_MP3.items()]
        is_page = train.corpus.isin(train.corpus[train.label == "spoof"]) & ~train.corpus.isin(
            list(SIMULATIONS)
        )
        is_studio = (train.label == "bonafide") & (is_page | train.corpus.isin(STUDIOS))
        is_original = train["copy"] == 0
        is_wanted = is_studio | is_original
        counts = np.where(is_original, ORIGINAL_COUNTS, 1) * np.where(is_studio, STUDIO_COUNTS, 1)
        coded = as_mp3(pd.concat(coded), self.work).assign(count=1)
        train = train.assign(count=counts, is_drawn=drawn)
        return pd.concat(
            [train[drawn], coded.assign(is_drawn=True), train[is_wanted & ~drawn]],
            ignore_index=True,
        )

    def synthetic(self) -> tuple[Corpus, Corpus]:
        dev = self.clips.query("partition == 'dev'")
        is_early = dev.groupby(["corpus", "label", "copy"]).cumcount() < MOST_CALIBRATING_FAKES
        calibration = [
            dev[is_early | (dev.label == "bonafide")],
            long_clips(self.listings, self.work),
        ]
        return _corpus(repeated(self.synthetic_training)), Corpus.concat(
            list(map(_corpus, calibration))
        )

    def replay(self) -> tuple[Corpus, Corpus]:
        attacks, acoustics = [*SMALL_LOUDSPEAKERS, "replay-measured"], self.listings / "acoustics"
        pairs = pd.concat(
            simulated(self._live(name), self.work / f"replays-{name}", attacks, count, acoustics)
            for name, count in REPLAYS.items()
        )
        pairs = with_copies(pairs, 1, self.listings, self.work)
        live = self.clips.query("label == 'bonafide' and copy < 2")
        encoded = self.synthetic_training.query("label == 'bonafide' and is_drawn")
        train = pairs.query("partition == 'train'")
        is_drawn = np.random.default_rng(0).random(len(train)) < TWIN_SHARE
        fitting = [
            encoded[~encoded.corpus.isin(list(SIMULATIONS))],
            train[is_drawn | (train.label == "spoof")],
        ]
        calibration = [
            live.query("partition == 'dev'"),
            pairs[(pairs.partition == "dev") & pairs.attack.isin(SMALL_LOUDSPEAKERS)],
            long_clips(self.listings, self.work),
        ]
        return tuple(Corpus.concat(list(map(_corpus, parts))) for parts in (fitting, calibration))

    def _live(self, partition: str) -> pd.DataFrame:
        return self.originals.query("label == 'bonafide' and partition == @partition")


def repeated(rows: pd.DataFrame) -> pd.DataFrame:
    """Each row as often as it counts, the first of each coming first."""
    rounds = range(rows["count"].max())
    return pd.concat(
        [rows[rows["count"] > i].assign(id=lambda r, i=i: r.id + f"-{i}") for i in rounds],
        ignore_index=True,
    )


def _some(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    return rows.sample(min(count, len(rows)), random_state=0)


def _corpus(rows: pd.DataFrame) -> Corpus:
    return as_corpus(rows[["id", "path", "label", "speaker", "attack"]])
