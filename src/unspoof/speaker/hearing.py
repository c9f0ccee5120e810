"""A recording as both judges hear it: the verifier and the countermeasure."""

from dataclasses import dataclass
from functools import cached_property

from unspoof.audio import AudioFile, Samples, bandwidth, read_audio
from unspoof.estimators.projections import Double
from unspoof.screening.evidence import Evidence, hear_file
from unspoof.screening.judging import Result
from unspoof.screening.model import Model
from unspoof.speaker.speech import spoken
from unspoof.speaker.verifier import Verifier


@dataclass(frozen=True, eq=False)
class Voice:
    """One channel. `vectors` are of all its `speech`, and then of each window."""

    name: str
    evidence: Evidence
    speech: Samples
    vectors: Double

    @cached_property
    def bandwidth(self) -> float:
        return bandwidth(self.speech)


def hear(verifier: Verifier, model: Model, audio: AudioFile) -> list[Voice]:
    """Both judges get the same samples and stretches, so neither can be shown a decoy."""
    heard = []
    for channel, evidence in hear_file(model.members, model.whole_seconds, audio).items():
        speech = spoken(read_audio(audio, channel), evidence, verifier.listens)
        heard.append(Voice(str(audio.path), evidence, speech[0], verifier.vectors(speech)))
    return heard


def why_spoof(result: Result) -> str | None:
    if result.verdict == "spoof":
        return "the speech is judged a spoof, replayed or synthetic"
    # A live intruder's speech must not dilute a few played seconds of the speaker's.
    suspects = (stretch for stretch in result.timeline if stretch.suspect)
    return next((f"the speech at {s.start:.1f}-{s.end:.1f} s is suspect" for s in suspects), None)
