"""The model card's tables, on data that set no weight and no threshold."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from recipes.channels import HELD_OUT
from recipes.countermeasure.selection import long_recordings, tested_recordings
from recipes.countermeasure.trials import RATES, SPLICE_SECONDS, Trial, decided, raw_scores
from recipes.listings import table
from unspoof import metrics
from unspoof.screening.deciding import Decision, decide
from unspoof.screening.detector import members_of
from unspoof.screening.model import Model

CHANNELS = (
    *("clean", "opus", "telephone", "noise+telephone", "speed", "noise+rnnoise", "noise+denoise"),
    *("music", "buzz", "opus-low", *HELD_OUT),
)
VERDICTS = ("bonafide", "inconclusive", "spoof")
SPLICES = {"spoof": 40, "bonafide": 20}
DEGRADED_SHARE = 5  # One in so many everyday clips goes through each channel.
DRAWS = 500  # for the intervals


def report(model: Model, data: Path, work: Path) -> None:
    print(f"Model {model.identity}, at {RATES}. Verdicts are percent {' / '.join(VERDICTS)}.")
    unseen = table(data / "unseen")
    generated_speech(model, unseen, work)
    replays(model, table(data / "replay2017").query("partition == 'eval'"), work)
    everyday_speech(model, tested_recordings(data), work)
    speakers = [tuple(clips.path) for clips in long_recordings(data, "test")]
    longer_recordings(model, speakers, unseen, work)


def generated_speech(model: Model, unseen: pd.DataFrame, work: Path) -> None:
    outcomes = "Live", "Generated", "Decided"
    _head("`unseen`", "Live / spoof", "Synthetic EER", *outcomes, *(f"{o} alone" for o in outcomes))
    for channel in CHANNELS:
        trials = decided(model, unseen, channel, work)
        both, alone = _outcomes(trials, "verdict"), _outcomes(trials, "alone")
        _row(_named(channel), _eer(trials, "synthetic"), *both, *alone)
    clean = decided(model, unseen, "clean", work)
    live, fake = (clean[clean.label == label] for label in ("bonafide", "spoof"))
    _head("Generators", "Live / spoof", "Synthetic EER", "Generated")
    for column in ("kind", "seen_generator"):
        for name, group in fake.groupby(column):
            eer = _eer(pd.concat([live, group]), "synthetic")
            _row(f"{column} {name}", eer, _shares(group.verdict))


def everyday_speech(model: Model, live: pd.DataFrame, work: Path) -> None:
    clean = decided(model, live, "clean", work)
    groups = {"all": clean} | dict(list(clean.groupby("corpus")))
    for channel in CHANNELS[1:]:
        groups[_named(channel)] = decided(model, live[::DEGRADED_SHARE], channel, work)
    _head("Live speech", "Clips", "Both threats", "`--threat synthetic`")
    for name, group in groups.items():
        _row(name, len(group), _shares(group.verdict), _shares(group.alone))


def replays(model: Model, trials: pd.DataFrame, work: Path) -> None:
    _head("replay2017 eval", "Live / spoof", "Replay EER", "Live", "Replayed", "Decided")
    for channel in ("clean", "telephone"):
        outcomes = decided(model, trials, channel, work)
        _row(channel, _eer(outcomes, "replay"), *_outcomes(outcomes, "verdict"))


def longer_recordings(
    model: Model, speakers: Sequence[tuple[str, ...]], unseen: pd.DataFrame, work: Path
) -> None:
    def decisions(trials: list[Trial]) -> list[Decision]:
        scores = raw_scores(members_of(model.detectors), trials, work)
        return [decide(model, raw, RATES) for raw in scores]

    minutes = decisions([Trial(paths, seconds=60) for paths in speakers])
    _head("Length", "Recordings", "Verdicts")
    _row("live minutes", len(minutes), _shares(result.verdict for result in minutes))

    _head("4 s in a live minute", "Trials", "Found", "Bounded within 1 s", "Verdicts")
    rng = np.random.default_rng(0)
    for label, count in SPLICES.items():
        others = rng.permutation(unseen.path[unseen.label == label].tolist())[:count].tolist()
        trials = [
            Trial(speakers[index % len(speakers)], seconds=56, splice=other, at=rng.uniform(5, 40))
            for index, other in enumerate(others)
        ]
        results = decisions(trials)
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


def _named(channel: str) -> str:
    return f"{channel}, held out" if channel in HELD_OUT else channel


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
