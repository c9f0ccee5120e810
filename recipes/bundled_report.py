"""The model card's tables, on data that trained nothing."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from bundled_channels import FIXED
from bundled_corpora import repeated
from bundled_data import long_recordings
from bundled_sources import chosen_recordings, table
from bundled_thresholds import wary_of_studios
from bundled_trials import SPLICE_SECONDS, Trial, decided, raw_scores

import unspoof
from unspoof import metrics
from unspoof.screening.deciding import Decision, decide
from unspoof.screening.model import Model
from unspoof.screening.scoring import RawScores

VERDICTS = ("bonafide", "inconclusive", "spoof")
SPLICES = {"spoof": 40, "bonafide": 20}
AUDITED = 2000
DRAWS = 500  # for the intervals


def report(model: Model, data: Path, work: Path) -> None:
    unseen = table(data / "unseen")
    generated_speech(model, unseen, work)
    everyday_speech(model, chosen_recordings(data).query("partition == 'test'"), work)
    replays(model, table(data / "replay2017").query("partition == 'eval'"), work)
    speakers = [tuple(clips.path) for clips in long_recordings(data, "test")]
    longer_recordings(model, speakers, unseen, work)


def shortcuts(training: pd.DataFrame) -> None:
    """What `audit` finds in a draw of the clips that train the synthetic detector."""
    drawn = repeated(training).sample(frac=1, random_state=0).drop_duplicates("path")[:AUDITED]
    found = unspoof.audit(drawn[["id", "path", "label"]])
    _head("Cue", f"EER on {found.n_bonafide} / {found.n_spoof}")
    for cue in found.cues:
        _row(cue.name, f"{100 * cue.eer:.1f}")


def generated_speech(model: Model, unseen: pd.DataFrame, work: Path) -> None:
    """Each source is decided by thresholds that were set without it."""
    studio = unseen[unseen.label == "bonafide"]
    parts = [
        (wary_of_studios(model, studio[studio.corpus != name], work), rows)
        for name, rows in unseen.groupby("corpus")
    ]
    by_channel = {
        channel: pd.concat(decided(wary, rows, channel, work) for wary, rows in parts)
        for channel in FIXED
    }
    _head("`unseen`", "Live / spoof", "Synthetic EER", "Live", "Generated", "Decided")
    for channel, trials in by_channel.items():
        for column in ("verdict", "alone"):
            _row(f"{channel}, {column}", _eer(trials, "synthetic"), *_outcomes(trials, column))
    clean = by_channel["clean"]
    live, fake = (clean[clean.label == label] for label in ("bonafide", "spoof"))
    _head("Generators", "Live / spoof", "Synthetic EER", "Generated")
    for column in ("kind", "seen_generator"):
        for name, group in fake.groupby(column):
            _row(
                f"{column} {name}",
                _eer(pd.concat([live, group]), "synthetic"),
                _shares(group.verdict),
            )


def everyday_speech(model: Model, live: pd.DataFrame, work: Path) -> None:
    clean = decided(model, live, "clean", work)
    groups = {"all": clean, "g711": decided(model, live[::4], "g711", work)}
    groups |= dict(list(clean.groupby("corpus")))
    groups |= dict(list(clean[clean.corpus == "commonvoice"].groupby("language")))
    _head("Live speech", "Clips", "Both threats", "`--threat synthetic`")
    for name, group in groups.items():
        _row(name, len(group), _shares(group.verdict), _shares(group.alone))


def replays(model: Model, trials: pd.DataFrame, work: Path) -> None:
    _head("replay2017 eval", "Live / spoof", "Replay EER", "Live", "Replayed", "Decided")
    for channel in ("clean", "g711"):
        outcomes = decided(model, trials, channel, work)
        _row(channel, _eer(outcomes, "replay"), *_outcomes(outcomes, "verdict"))


def longer_recordings(
    model: Model, speakers: Sequence[tuple[str, ...]], unseen: pd.DataFrame, work: Path
) -> None:
    minutes = raw_scores(model, [Trial(paths, seconds=60) for paths in speakers], work)
    _head("Length", "Recordings", "Verdicts")
    _row("live minutes", len(minutes), _shares(decide(model, raw).verdict for raw in minutes))
    generators = unseen[unseen.label == "spoof"].groupby(["corpus", "attack"]).path
    clips = [
        raw_scores(model, [Trial((p,)) for p in paths], work)
        for _, paths in generators
        if len(paths) > 3
    ]
    runs = [RawScores.join([raw for raw in each if raw.steps]) for each in clips]
    _row("one generator's clips", len(runs), _shares(decide(model, run).verdict for run in runs))

    _head("4 s in a live minute", "Trials", "Found", "Bounded within 1 s", "Verdicts")
    rng = np.random.default_rng(0)
    for label, count in SPLICES.items():
        others = rng.permutation(unseen.path[unseen.label == label].tolist())[:count].tolist()
        trials = [
            Trial(speakers[index % len(speakers)], seconds=56, splice=other, at=rng.uniform(5, 40))
            for index, other in enumerate(others)
        ]
        results = [decide(model, raw) for raw in raw_scores(model, trials, work)]
        found, bounded = np.sum(
            [_located(*pair) for pair in zip(results, trials, strict=True)], axis=0
        )
        _row(label, len(trials), found, bounded, _shares(result.verdict for result in results))


def _located(result: Decision, trial: Trial) -> tuple[bool, bool]:
    """Whether the suspects cover a second of the splice, and whether they end near its ends."""
    start, end = trial.at, trial.at + SPLICE_SECONDS
    suspects = [stretch for stretch in result.timeline if stretch.suspect]
    if sum(max(min(end, each.end) - max(start, each.start), 0) for each in suspects) < 1:
        return False, False
    return True, abs(suspects[0].start - start) <= 1 and abs(suspects[-1].end - end) <= 1


def _eer(trials: pd.DataFrame, threat: str) -> str:
    live, fake = (
        trials[threat][trials.label == label].to_numpy() for label in ("bonafide", "spoof")
    )
    rng = np.random.default_rng(0)
    drawn = [
        metrics.eer(*(rng.choice(each, len(each)) for each in (live, fake))) for _ in range(DRAWS)
    ]
    low, high = 100 * np.percentile(drawn, [2.5, 97.5])
    return (
        f"{len(live)} / {len(fake)} | {100 * metrics.eer(live, fake):.1f} ({low:.0f} to {high:.0f})"
    )


def _outcomes(trials: pd.DataFrame, column: str) -> list[str]:
    classes = [_shares(trials[column][trials.label == label]) for label in ("bonafide", "spoof")]
    return [*classes, f"{100 * (trials[column] != 'inconclusive').mean():.0f}"]


def _shares(verdicts: Iterable[str]) -> str:
    """Percent bona fide, inconclusive and spoof."""
    given = np.array(list(verdicts))
    return " / ".join(f"{100 * np.mean(given == verdict):.1f}" for verdict in VERDICTS)


def _head(*names: str) -> None:
    print()
    _row(*names)
    _row("---", *["--:"] * (len(names) - 1))


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
