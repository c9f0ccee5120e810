"""A decision as users get it, in Python and as JSON."""

from collections.abc import Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields, replace
from typing import Any

from unspoof.screening.credentials import Credentials
from unspoof.screening.deciding import WORST_FIRST, Decision
from unspoof.screening.detector import ANY_THREAT
from unspoof.screening.explaining import (
    PARTLY,
    channel_name,
    explanation,
    headline,
    reason_in_words,
    shortfall,
)
from unspoof.screening.model import Model
from unspoof.screening.thresholds import Verdict
from unspoof.screening.timeline import Stretch


@dataclass(frozen=True, kw_only=True)
class Result:
    """The verdict on a recording. Its JSON leaves out the fields that are at their defaults.

    `score` is a log-likelihood ratio, higher for bona fide, or None with too little speech.
    `thresholds` has `lower` and `upper` on its scale, and `reason` says why a verdict is
    inconclusive. `detectors` and `verdicts` are by threat, where the model tells threats apart.
    `channels` is filled where channels carry different speech, and the worst gives the rest.
    `seconds` of audio were decoded, and `declared_seconds` is what the file states, if that is
    over a second more. `headline` and `explanation` are for a lay reader.
    """

    verdict: Verdict
    score: float | None
    reason: str | None = None
    detectors: dict[str, float] = field(default_factory=dict)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    channels: dict[int, "Result"] = field(default_factory=dict)
    credentials: Credentials | None = None
    thresholds: dict[str, float]
    model: str
    seconds: float
    declared_seconds: float | None = None
    speech_seconds: float
    headline: str
    explanation: str
    timeline: list[Stretch]

    def as_json(self) -> dict[str, Any]:
        values = vars(self) | {
            "channels": [
                {"channel": index, "name": channel_name(index, self.channels)} | part.as_json()
                for index, part in self.channels.items()
            ],
            "credentials": self.credentials and asdict(self.credentials),
            "timeline": [asdict(stretch) for stretch in self.timeline],
        }
        return {name: value for name, value in values.items() if value or name in _REQUIRED}


_REQUIRED = {f.name for f in fields(Result) if f.default is f.default_factory is MISSING}


def result_of(
    model: Model, decisions: Mapping[int, Decision], seconds: float, declared: float | None = None
) -> Result:
    """From the decision on each channel, and the seconds that were decoded and `declared`."""
    result = _worst({i: _of_channel(model, decisions[i], seconds) for i in sorted(decisions)})
    if declared is None or declared <= seconds + 1:
        return result
    words = f"{result.explanation} {shortfall(seconds, declared)}"
    return replace(result, declared_seconds=round(declared, 3), explanation=words)


def _worst(results: dict[int, Result]) -> Result:
    index = min(results, key=lambda i: (WORST_FIRST.index(results[i].verdict), results[i].score))
    worst = results[index]
    if len(results) == 1:
        return worst
    is_mixed = any(result.verdict != worst.verdict for result in results.values())
    whose = channel_name(index, results)
    if not is_mixed:
        whose = f"Each channel with speech gets this verdict. {whose}, which scores lowest"
    return replace(
        worst,
        channels=results,
        headline=PARTLY if is_mixed and worst.verdict == "spoof" else worst.headline,
        explanation=f"{whose}: {worst.explanation}",
    )


def _of_channel(model: Model, decision: Decision, seconds: float) -> Result:
    threats = {name: each for name, each in decision.threats.items() if name != ANY_THREAT}
    reason, bandwidth = decision.reason, decision.conditions.bandwidth
    return Result(
        verdict=decision.verdict,
        score=decision.score,
        reason=reason_in_words(model, reason, bandwidth) if reason else None,
        detectors={name: each.score for name, each in threats.items()},
        verdicts={name: each.verdict for name, each in threats.items()},
        thresholds=asdict(decision.thresholds),
        model=model.identity,
        seconds=round(seconds, 3),
        speech_seconds=decision.speech_seconds,
        headline=headline(decision),
        explanation=explanation(model, decision),
        timeline=decision.timeline,
    )
