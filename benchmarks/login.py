"""The figures of docs/login.md: the bundled verifier and a countermeasure, on strangers to both.

    python benchmarks/login.py LISTINGS REPLAY2017 -o FOLDER [--partition dev] [--model MODEL]

Each speaker enrols on three clips and logs in with the others, as does every other speaker of the
same corpus. The scores are kept in FOLDER. The neural codec needs `unspoof[simulate]`.
"""

import argparse
import logging
import pickle
import sys
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import unspoof
from unspoof.audio import RATE, open_audio
from unspoof.augmentation.channels import apply_channel
from unspoof.compute import digest
from unspoof.simulation.neural import through_mimi
from unspoof.speaker.enrolment import voiceprint_of
from unspoof.speaker.login import decide_login
from unspoof.speaker.speech import read_voices

sys.path.append(str(Path(__file__).parents[1]))
from recipes.listings import PAGE_LISTINGS, all_recordings, table
from recipes.verifier.data import recordings

ENROLLED, SECONDS = 3, 5
MOST_CLIPS = {"dev": 6, "test": 9}
MOST_SPEAKERS = {"dev": 8, "test": 12}
MOST_REPLAY_CLIPS = {"dev": 16, "test": None}
MISSES = (0.05, 0.2, 0.35)
MOST_CLONES = 6
CODEC_CLIPS = {"dev": 12, "test": 28}


def live_clips(listings, partition):
    rows = recordings(listings, partition).groupby("speaker").head(MOST_CLIPS[partition])
    speakers = rows.drop_duplicates("speaker").groupby("corpus").head(MOST_SPEAKERS[partition])
    return rows[rows.speaker.isin(speakers.speaker)]


def replay_clips(folder, partition):
    rows = unspoof.read_corpus(folder).table.sample(frac=1, random_state=0)
    rows = rows[(rows.partition == "eval") == (partition == "test")].assign(corpus="replay2017")
    return rows.groupby(["speaker", "label"]).head(MOST_REPLAY_CLIPS[partition] or len(rows))


def page_clips(listings, partition):
    """Speakers whose live clips stand on a paper's page beside clones and copies of their voice."""
    if partition == "test":
        rows = table(listings / "unseen").sample(frac=1, random_state=0)
    else:
        rows = all_recordings(listings)
        rows = rows[(rows.partition == "dev") & rows.listing.isin(PAGE_LISTINGS)]
    rows = rows[rows.speaker.str.contains(":")].assign(speaker=rows.corpus + ":" + rows.speaker)
    rows = rows[rows.groupby("speaker").label.transform("nunique") == 2]
    most = np.where(rows.label == "spoof", MOST_CLONES, ENROLLED)
    return rows[rows.groupby(["speaker", "label"]).cumcount() < most]


class Bench:
    def __init__(self, model, folder, rate):
        self.verifier, self.model = unspoof.load_verifier("bundled"), unspoof.load_model(model)
        self.rate, self.folder = rate, folder
        weights = [array for member in self.model.members for array in member.arrays.values()]
        self.voices = folder / digest(self.verifier.identity, *weights)
        self.voices.mkdir(parents=True, exist_ok=True)

    def samples(self, path, channel):
        samples = unspoof.read_audio(path)[: SECONDS * RATE]
        rng = np.random.default_rng(zlib.crc32(Path(path).name.encode()))
        if channel != "mimi":
            return samples if channel == "clean" else apply_channel(channel, samples, rng)
        kept = self.folder / f"{Path(path).stem}-mimi.npy"
        if not kept.exists():
            np.save(kept, through_mimi(samples, rng)[0])
        return np.load(kept)

    def voice(self, path, channel):
        kept = self.voices / f"{Path(path).stem}-{channel}.pickle"
        if not kept.exists():
            audio = open_audio(self.samples(path, channel), RATE)
            kept.write_bytes(pickle.dumps(read_voices(self.verifier, self.model, audio)[0]))
        return pickle.loads(kept.read_bytes())

    def enrol(self, rows, channel):
        """The speakers' voiceprints, and the rows that are left for logins."""
        first = rows[rows.label == "bonafide"].groupby("speaker").head(ENROLLED)
        prints, refusals = {}, Counter()
        for speaker, paths in first.groupby("speaker").path:
            try:
                voices = [[self.voice(path, channel)] for path in paths]
                prints[speaker] = voiceprint_of(self.verifier, self.model, voices)
            except unspoof.AudioError as error:
                refusals[error.cause.split(": ")[-1]] += 1
        print(f"  enrolled {len(prints)} of {first.speaker.nunique()}; refused {dict(refusals)}")
        return prints, rows.drop(first.index)

    def logins(self, prints, rows, channel, corpora):
        """A row for each attempt. One that fails is followed by the same person's next clip."""
        found = []
        for (speaker, label), own in rows.groupby(["speaker", "label"]):
            voices = [self.voice(path, channel) for path in own.path]
            corpus, is_live = own.corpus.iloc[0], label == "bonafide"
            for claim, voiceprint in prints.items():
                if corpora[claim] != corpus or (claim != speaker and not is_live):
                    continue
                kind = "spoofs" if not is_live else "users" if claim == speaker else "impostors"
                found += [
                    {"kind": kind, "corpus": corpus, "claim": claim} | each
                    for each in self.attempts(voiceprint, voices, kind)
                ]
        return pd.DataFrame(found)

    def attempts(self, voiceprint, voices, kind):
        def attempt(voiceprint, voice, earlier=None, misses=None):
            return decide_login(
                self.verifier, self.model, voiceprint, voice, self.rate, earlier, misses
            )

        for voice, following in zip(voices, voices[1:] + voices[:1], strict=True):
            first = attempt(voiceprint, voice)
            row = {"first try": bool(first), "reason": first.reason}
            row["two tries"] = bool(first or attempt(voiceprint, following, first))
            row["voice alone"] = (first.speaker_score or 0) > self.verifier.thresholds(
                self.rate
            ).upper
            if kind != "impostors":
                row["no offset"] = bool(attempt(replace(voiceprint, liveness={}), voice))
            row |= {f"misses {m}": bool(attempt(voiceprint, voice, misses=m)) for m in MISSES}
            yield row


def share(trials, column):
    """With a 95% interval: the wider of the exact one and a bootstrap over claimed speakers."""
    hits, count = int(trials[column].sum()), len(trials)
    exact = stats.binomtest(hits, count).proportion_ci()
    sums = trials.groupby("claim")[column].agg(["sum", "size"]).to_numpy(float)
    drawn = sums[np.random.default_rng(0).integers(len(sums), size=(2000, len(sums)))].sum(axis=1)
    low, high = np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    low, high = min(low, exact.low), max(high, exact.high)
    return f"{hits / count:.1%} ({hits}/{count}; {low:.1%}-{high:.1%})"


def report(trials):
    for kind, own in trials.groupby("kind"):
        for column in own.columns.difference(["kind", "corpus", "claim", "reason"], sort=False):
            if own[column].notna().all():
                print(f"  {kind}, {column}: {share(own, column)}")
        by_corpus = own.groupby("corpus")["first try"]
        print(
            f"    first try: { ({name: f'{each.sum()}/{len(each)}' for name, each in by_corpus}) }"
        )
        if kind == "users":
            print(f"    turned away: {own.reason.value_counts().to_dict()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("listings", type=Path)
    parser.add_argument("replay2017", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--partition", choices=["dev", "test"], default="test")
    parser.add_argument("--model")
    parser.add_argument("--false-accepts", type=float, default=0.01)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    bench = Bench(arguments.model, arguments.output, arguments.false_accepts)
    live = live_clips(arguments.listings, arguments.partition)
    replays = replay_clips(arguments.replay2017, arguments.partition)

    # The channel of the enrolment, and that of the login.
    for title, rows, enrolled_on, heard_on in [
        ("Clones", page_clips(arguments.listings, arguments.partition), "clean", "clean"),
        ("replay2017", replays, "clean", "clean"),
        ("16 kHz", live, "clean", "clean"),
        ("G.711", live, "g711", "g711"),
        ("Enrolled at 16 kHz, logging in through G.711", live, "clean", "g711"),
    ]:
        print(title, flush=True)
        corpora = dict(zip(rows.speaker, rows.corpus, strict=True))
        prints, rest = bench.enrol(rows, enrolled_on)
        report(bench.logins(prints, rest, heard_on, corpora))
        if title == "16 kHz":
            print("The same speakers through a neural codec")
            fakes = codec_clips(rest, arguments.partition)
            report(bench.logins(prints, fakes, "mimi", corpora))


def codec_clips(rest, partition):
    """Two each of some speakers of every wideband corpus."""
    rows = rest[rest.corpus != "wuw2_telephone"].groupby("speaker").head(2)
    rows = rows[rows.duplicated("speaker", keep=False)]
    speakers = rows.drop_duplicates("speaker")
    order = np.argsort(speakers.groupby("corpus").cumcount().to_numpy(), kind="stable")
    chosen = speakers.speaker.iloc[order[: CODEC_CLIPS[partition] // 2]]
    return rows[rows.speaker.isin(chosen)].assign(label="spoof")


if __name__ == "__main__":
    main()
