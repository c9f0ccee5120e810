"""Recordings as workers see them: audio that is decoded, and features that are computed, once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from unspoof.audio import RATE, AudioFile, Samples, bandwidth, energy_gate, voice_channels
from unspoof.audio.conditions import signal_to_noise
from unspoof.compute import Arrays, Cache, Workers, digest, split_failures
from unspoof.dataset.origins import Origin, origins
from unspoof.parts.code_hashes import hashes_in

if TYPE_CHECKING:
    from unspoof.corpora import Corpus

FINGERPRINT_SECONDS = 30
_PIECE = FINGERPRINT_SECONDS * RATE
_PIECES_AHEAD = 120


class View(Protocol):
    """Something to compute from samples, such as a front end. Its `repr` keys the cache."""

    def extract(self, samples: Samples) -> NDArray[np.float32]: ...


class Clip:
    """Samples and what is derived from them. Only a clip with a cache leaves anything on disk."""

    def __init__(
        self, load: Callable[[], Samples], cache: Cache | None = None, key: object = None
    ) -> None:
        self._load, self._cache, self._key = load, cache, key
        self._derived: dict[str, Arrays] = {}

    @classmethod
    def of(cls, samples: Samples) -> "Clip":
        return cls(lambda: samples)

    @cached_property
    def samples(self) -> Samples:
        return self._load()

    @cached_property
    def conditions(self) -> tuple[float, float]:
        """The signal-to-noise ratio and the bandwidth, which several members may ask for."""
        return signal_to_noise(self.samples), bandwidth(self.samples)

    def derive(self, key: object, compute: Callable[[], Arrays]) -> Arrays:
        name = " ".join([repr(key), *hashes_in([key, compute])])
        if name not in self._derived:
            self._derived[name] = (
                self._cache.remember((self._key, name), compute) if self._cache else compute()
            )
        return self._derived[name]

    def view(self, view: View) -> NDArray[np.float32]:
        return self.derive(view, lambda: {"frames": view.extract(self.samples)})["frames"]


@dataclass(frozen=True, slots=True)
class Recording:
    """A trial's audio, perhaps passed through a simulated channel. `row` is its corpus row.

    A recording of a minute or more is read in pieces of half a minute. `spoken` has the index and
    seconds of each piece with speech, or else of the first piece. `clip` gives the first of them.
    """

    row: int
    origin: Origin
    cache: Cache
    channel: str | None = None
    channel_seed: int = 0
    content: str = ""
    fingerprint: int = 0
    seconds: float = 0.0
    bandwidth: float = 0.0
    spoken: tuple[tuple[int, float], ...] = ((0, 0.0),)

    @property
    def path(self) -> str:
        return self.origin.path

    @property
    def key(self) -> tuple[object, ...]:
        audio = self._piece_key(self.spoken[0][0])
        if self.channel is None:
            return audio
        from unspoof.augmentation.channels import chain_key

        return *audio, chain_key(self.channel), self.channel_seed

    def clip(self) -> Clip:
        return Clip(lambda: self._through_channel(self._load()), self.cache, self.key)

    def pieces(self) -> list["Recording"]:
        """A recording for each piece with speech, so that their clips hold all of it."""
        return [replace(self, spoken=(piece,), seconds=piece[1]) for piece in self.spoken]

    def blocks(self) -> Iterator[Samples]:
        """All the audio, a piece at a time."""
        return map(self._through_channel, _cut(self.origin))

    def _piece_key(self, index: int) -> tuple[object, ...]:
        return self.content, self.origin.suffix, index

    def _load(self) -> Samples:
        wanted = self.spoken[0][0]
        if wanted and (kept := self.cache.get(self._piece_key(wanted))):
            return kept["samples"]
        pieces = islice(_cut(self.origin), wanted, wanted + _PIECES_AHEAD)
        samples = next(pieces)
        if wanted:  # Or the file would be decoded from its start for every piece.
            for index, piece in enumerate(chain([samples], pieces), wanted):
                self.cache.put(self._piece_key(index), {"samples": piece})
        return samples

    def _through_channel(self, samples: Samples) -> Samples:
        if self.channel is None:
            return samples
        from unspoof.augmentation.channels import apply_channel

        rng = np.random.default_rng([self.channel_seed, int(self.content, 16)])
        return apply_channel(self.channel, samples, rng)


def recordings_of(
    corpus: "Corpus", cache: Cache, channel: str | None = None, channel_seed: int = 0
) -> list[Recording]:
    """One for each trial, still to be surveyed."""
    rows = enumerate(origins(corpus))
    return [Recording(row, origin, cache, channel, channel_seed) for row, origin in rows]


def _cut(origin: Origin) -> Iterator[Samples]:
    """The loudest channel in pieces, the last of which takes in the remainder."""
    audio, pending = origin.open(), np.empty(0, np.float32)
    channel = voice_channels(audio)[0]
    for block in audio.blocks():
        pending = np.concatenate([pending, block[:, channel]])
        while len(pending) >= 2 * _PIECE:
            yield pending[:_PIECE]
            pending = pending[_PIECE:]
    yield pending


def opening(audio: AudioFile) -> Samples:
    """The loudest channel, up to the first block that ends after `FINGERPRINT_SECONDS`."""
    channel, blocks = voice_channels(audio)[0], []
    for block in audio.blocks():
        blocks.append(block[:, channel])
        if sum(map(len, blocks)) > FINGERPRINT_SECONDS * RATE:
            break
    return np.concatenate(blocks)


def fingerprint(samples: Samples) -> int:
    """A hash of the first half minute that a lossless change of format leaves alone."""
    return int(digest(np.round(samples[: FINGERPRINT_SECONDS * RATE] * 32768) + 0.0)[:15], 16)


def survey(
    recordings: Sequence[Recording], views: Sequence[View], workers: Workers
) -> tuple[list[Recording], dict[int, str]]:
    """Read every file once and cache these views. Gives the readable, and errors by row."""
    outcomes = workers.each(partial(_surveyed, views), recordings, "Reading audio")
    readable, failures = split_failures(range(len(recordings)), outcomes)
    return list(readable.values()), {recordings[i].row: cause for i, cause in failures.items()}


def _surveyed(views: Sequence[View], recording: Recording) -> Recording:
    recording = replace(recording, content=recording.origin.content())
    first_two: list[Samples] = []

    def measure() -> Arrays:
        pieces = recording.blocks()
        first_two.extend(islice(pieces, 2))
        return _facts(chain(first_two, pieces), is_long=len(first_two) > 1)

    facts = recording.cache.remember((recording.key, "facts"), measure)
    recording = replace(
        recording,
        fingerprint=int(facts["fingerprint"]),
        seconds=float(facts["seconds"]),
        bandwidth=float(facts["bandwidth"]),
        spoken=tuple((int(index), seconds) for index, seconds in facts["spoken"].tolist()),
    )
    for piece in recording.pieces():
        clip = piece.clip()
        if len(first_two) == 1:
            clip.samples = first_two[0]  # It has just been decoded.
        for view in views:
            clip.view(view)
    return recording


def _facts(pieces: Iterable[Samples], is_long: bool) -> Arrays:
    spoken, total = [], 0
    for index, samples in enumerate(pieces):
        total += len(samples)
        if index == 0:
            hashed, first = fingerprint(samples), (0, len(samples) / RATE, bandwidth(samples))
        # The speech detector would take several times as long as decoding does.
        if is_long and energy_gate(samples).any():
            spoken.append((index, len(samples) / RATE, bandwidth(samples)))
    table = np.array(spoken or [first])
    return {
        "fingerprint": np.array(hashed),
        "seconds": np.array(total / RATE),
        "bandwidth": np.array(np.median(table[:, 2])),
        "spoken": table[:, :2],
    }
