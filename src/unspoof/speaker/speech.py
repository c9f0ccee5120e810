"""The speech in a recording, as the verifier and the countermeasure both get it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unspoof.audio import FRAME, RATE, AudioFile, Samples, bandwidth, read_audio
from unspoof.estimators.projections import Double
from unspoof.screening.detector import members_of
from unspoof.screening.model import Model
from unspoof.screening.pipeline import score_file
from unspoof.screening.scoring import RawScores
from unspoof.screening.segments import Segment, segments_of
from unspoof.speaker.verifier import Verifier

MAX_SECONDS = 600


@dataclass(frozen=True, eq=False)
class Voice:
    """One channel. `vectors` are of all its `speech`, and then of each of its `segments`."""

    name: str
    raw: RawScores
    segments: list[Segment]
    speech: Samples
    vectors: Double

    @cached_property
    def bandwidth(self) -> float:
        return bandwidth(self.speech)


def read_voices(verifier: Verifier, model: Model, audio: AudioFile) -> list[Voice]:
    """Both models get the same speech, so neither can be shown a decoy."""
    voices, channels = [], score_file(members_of(model.detectors), model.whole_seconds, audio)[0]
    for channel, raw in channels.items():
        segments, speech = _speech(read_audio(audio, channel), raw)
        vectors = verifier.vectors([speech, *(segment.speech for segment in segments)])
        voices.append(Voice(str(audio.path), raw, segments, speech, vectors))
    return voices


def speech_by_channel(audio: AudioFile) -> list[Samples]:
    """Of each channel with speech of its own, or else all of the loudest."""
    channels = score_file({}, 0, audio)[0]
    return [_speech(read_audio(audio, channel), raw)[1] for channel, raw in channels.items()]


def _speech(samples: Samples, raw: RawScores) -> tuple[list[Segment], Samples]:
    """The segments that were scored, and their speech in a row."""
    if not raw.has_score:
        return [], samples
    is_speech = np.zeros(len(samples) // FRAME, bool)
    for first, last in np.round(raw.spans * RATE / FRAME).astype(int):
        is_speech[first:last] = True
    segments = segments_of(samples, is_speech)
    return segments, np.concatenate([segment.speech for segment in segments])
