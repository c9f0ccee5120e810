"""A decision in plain words: what was found and where, how often the model errs, and what to do."""

import math
from collections.abc import Collection, Sequence
from itertools import groupby

from unspoof.screening.deciding import Decision, Reason
from unspoof.screening.detector import ANY_THREAT, THREATS
from unspoof.screening.model import Model
from unspoof.screening.pooling import WINDOW_SECONDS
from unspoof.screening.thresholds import Verdict
from unspoof.screening.timeline import Stretch

PARTLY = "Part of this is suspect"
_HEADLINES = {"bonafide": "Live speech", "spoof": "Spoof", "inconclusive": "Inconclusive"}
_ADJECTIVES = {"synthetic": "synthetic", "replay": "replayed", ANY_THREAT: "fake"}
_CALL_BACK = "call the speaker back on a number that you know"
# Each reason in words, and what would settle it.
_REASONS = {
    Reason.TOO_LITTLE_SPEECH: ("too little speech", "Send a few seconds of speech or more"),
    Reason.NARROWER_THAN_TRAINING: (
        "the audio's bandwidth is {audio:.1f} kHz, "
        "and the model was trained on {training:.1f} kHz or more",
        "Send the original file, from before any call or app narrowed it",
    ),
    Reason.NOISIER_THAN_CALIBRATION: (
        "the audio is noisier than what the model was calibrated on",
        "Send a cleaner recording",
    ),
    Reason.LOW_STRETCH: (
        "one stretch is less like live speech than the rest",
        "Listen to the part that scores lowest",
    ),
    Reason.NOISY: ("noise hides the evidence", "Send a cleaner recording"),
    Reason.SHORT: ("the speech is too short to settle it", "Send more speech"),
    Reason.WEAK_EVIDENCE: (
        "the evidence is too weak either way",
        "Send more speech or the original file",
    ),
}
# Even in a fake throughout, a segment or two may lean the other way.
_NEARLY_ALL = 0.8
_MOST_SPANS = 3


def headline(decision: Decision) -> str:
    is_partial = decision.verdict == "spoof" and _suspect_part(decision)
    return PARTLY if is_partial else _HEADLINES[decision.verdict]


def explanation(model: Model, decision: Decision) -> str:
    if decision.reason:
        sentences = _inconclusive(model, decision, decision.reason)
    else:
        sentences = _spoof(decision) if decision.verdict == "spoof" else _bonafide(decision)
    return " ".join(filter(None, sentences))


def shortfall(seconds: float, declared: float) -> str:
    return (
        f"The file holds only {timestamp(seconds)} of the {timestamp(declared)} that it states, "
        "so any audio that was cut off was not checked."
    )


def reason_in_words(model: Model, reason: Reason, bandwidth: float) -> str:
    return _REASONS[reason][0].format(audio=bandwidth / 1000, training=model.bandwidth / 1000)


def suspect_times(timeline: Sequence[Stretch], most: int | None = None) -> str:
    """Such as `0:20 to 0:24, 1:02 to 1:05`, with neighbours joined."""
    runs = [list(run) for suspect, run in groupby(timeline, lambda each: each.suspect) if suspect]
    spans = [f"{timestamp(run[0].start)} to {timestamp(math.ceil(run[-1].end))}" for run in runs]
    rest = len(spans) - len(spans[:most])
    return ", ".join(spans[:most]) + (f" (and {rest} more)" if rest else "")


def timestamp(seconds: float) -> str:
    """As a player shows it."""
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def channel_name(index: int, among: Collection[int]) -> str:
    return f"{('Left', 'Right')[index]} channel" if max(among) < 2 else f"Channel {index}"


def _spoof(decision: Decision) -> list[str]:
    threats, where = _threats_with(decision, "spoof"), _suspect_part(decision)
    errors = _errors(decision, "{count} live clips as {threat}")
    return [
        f"{PARTLY}: {where} sounds {threats}." if where else f"This sounds {threats}.",
        f"In tests, these thresholds wrongly flagged {errors}. That is not the chance "
        "that this verdict is wrong: where fakes are rare, most alarms can be false."
        if errors
        else "This model holds no test scores to show how often it raises a false alarm.",
        f"This is evidence, not proof: ask for the original file, or {_CALL_BACK}.",
    ]


def _bonafide(decision: Decision) -> list[str]:
    others = [name for name in THREATS if not decision.threats.keys() & {name, ANY_THREAT}]
    unchecked = "".join(f", but it was not checked for {_ADJECTIVES[n]} speech" for n in others)
    errors, where = _errors(decision, "{count} {threat} clips"), _suspect_part(decision)
    return [
        f"This sounds like live speech{unchecked}.",
        where and f"Even so, listen to {where}.",
        f"In tests, these thresholds wrongly passed {errors}, "
        "and newer kinds of fake may pass more often."
        if errors
        else "This model holds no test scores to show how often a fake passes.",
        "In a recording this long, a fake of a few seconds among live speech can well be "
        "missed: cut out any part that matters, and check it alone."
        if decision.speech_seconds > 2 * WINDOW_SECONDS
        else "",
        f"This is not proof, nor does it say who speaks: if much is at stake, {_CALL_BACK}.",
    ]


def _inconclusive(model: Model, decision: Decision, reason: Reason) -> list[str]:
    cleared, where = _threats_with(decision, "bonafide"), _suspect_part(decision)
    return [
        f"The model cannot tell: {reason_in_words(model, reason, decision.conditions.bandwidth)}.",
        f"It does not sound {cleared}, but may be {_threats_with(decision, 'inconclusive')}."
        if cleared
        else "It may be live or fake.",
        where and f"The suspect part is {where}.",
        f"{_REASONS[reason][1]}, or {_CALL_BACK}.",
    ]


def _suspect_part(decision: Decision) -> str:
    """Empty unless some of the speech is suspect and some is not."""
    suspect = sum(each.end - each.start for each in decision.timeline if each.suspect)
    whole = sum(each.end - each.start for each in decision.timeline)
    return suspect_times(decision.timeline, _MOST_SPANS) if suspect < _NEARLY_ALL * whole else ""


def _threats_with(decision: Decision, verdict: Verdict) -> str:
    names = [name for name, each in decision.threats.items() if each.verdict == verdict]
    return " or ".join(_ADJECTIVES.get(name, name) for name in names)


def _errors(decision: Decision, form: str) -> str:
    """Empty unless every threat has held-out trials to count."""
    parts = []
    for name, each in decision.threats.items():
        if each.errors is None:
            return ""
        count = f"{each.errors.wrong:,} of {each.errors.trials:,}"
        parts.append(form.format(count=count, threat=_ADJECTIVES.get(name, name)))
    return " and ".join(parts)
