"""All of any recording, as a stream of 16 kHz blocks, or a refusal that names the cause."""

import io
import math
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, groupby, zip_longest
from operator import itemgetter
from typing import BinaryIO

import av
import numpy as np

from unspoof.audio.demuxing import JITTER, Part, Track, audio_seconds, declared_seconds
from unspoof.audio.finding import find_audio
from unspoof.audio.ranges import Range
from unspoof.audio.sampling import BLOCK, RATE, Chunk, Resampler, Samples
from unspoof.audio.shortcuts import read_plain
from unspoof.audio.splitting import split
from unspoof.audio.tracks import SILENT, read_track, silence
from unspoof.errors import AudioError, UnspoofError
from unspoof.files import PathLike

MAX_SECONDS = 6 * 3600
MAX_CHANNELS = 32
# Manifests round their times, and take durations from headers that count a codec's delay.
_OVERSHOOT = RATE // 4
_WORTH_SKIPPING = 10
_LONGEST_BLOCK = 4 * BLOCK
# One read of a short file is quicker than many.
_HELD_BYTES = 1 << 20
# Each stretch of a long file opens it anew, so the last such file's parts are kept.
_LONG_FILE_BYTES = 1 << 22
_last_parts: dict[tuple[object, ...], list[Part]] = {}
# A writer that cannot go back to state the length puts a size of gigabytes in its place.
_PLACEHOLDER_BYTES = 10**9


class AudioFile:
    """A recording on disk, or in `content`, where `path` gives only its name and extension.

    Its `channels` are those of all its tracks, and `rate` and `codec` are the first track's.
    Times are a player's: a gap, or a start after a video's picture, is read as silence. `start` and
    `end` choose a stretch, in seconds.
    """

    def __init__(
        self,
        path: PathLike,
        content: bytes | None = None,
        max_seconds: float = MAX_SECONDS,
        start: float = 0.0,
        end: float | None = None,
    ) -> None:
        self.path, self._content, self._max_seconds = path, content, max_seconds
        self.start, self.end = start, None if end == math.inf else end
        if not 0 <= start < (math.inf if end is None else end):
            raise AudioError(path, f"has no stretch {self._stretch()}")
        with self._open() as file:
            self._parts = parts = self._find_parts(file)
            self.rate, self.codec = parts[0].tracks[0].rate, parts[0].tracks[0].codec
            self.channels = max(sum(track.channels for track in part.tracks) for part in parts)
            if self.channels > MAX_CHANNELS:
                raise UnspoofError(f"has {self.channels} channels; the limit is {MAX_CHANNELS}")
            self._limit_duration(self._within_stretch(sum(map(audio_seconds, parts))))

    @cached_property
    def declared_seconds(self) -> float | None:
        """How long the file states that it, or the stretch, is. A cut-off file holds less."""
        total = 0.0
        with self._open() as file:
            for part in self._parts:
                data, seconds = file[part.start : part.stop], part.declared
                if part.format not in ("pcm", "wav"):
                    seconds = declared_seconds(data, part)
                if not seconds:
                    return None
                missing_bytes = (seconds / max(part.seconds, 0.01) - 1) * len(data)
                if missing_bytes > _PLACEHOLDER_BYTES and part.format != "mov":
                    return None
                total += seconds
        return max(self._within_stretch(total), 0.0)

    def blocks(self) -> Iterator[Samples]:
        """Decode at 16 kHz, in blocks of shape (samples, channels)."""
        part, *others = self._parts
        can_skip = not others and len(part.tracks) == 1 and part.tracks[0].can_skip
        # A whole second is a whole sample at both rates, and the resampler settles within one.
        skip = int(self.start) - 1 if can_skip and self.start >= _WORTH_SKIPPING else 0
        first, position = round(self.start * RATE), skip * RATE
        last = math.inf if self.end is None else round(self.end * RATE)
        with self._open() as file:
            for block in self._decode(file, skip):
                kept = block[max(first - position, 0) : int(min(last - position, len(block)))]
                position += len(block)
                self._limit_duration((min(position, last) - first) / RATE)
                for index in range(0, len(kept), _LONGEST_BLOCK):
                    piece = kept[index : index + _LONGEST_BLOCK]
                    yield piece if piece.flags.writeable else piece.copy()  # A gap's is a view.
                if position >= last > first:
                    return
            if skip and position == skip * RATE:
                position = sum(map(len, self._decode(file, 0)))
            if not position:
                raise UnspoofError("holds no samples")
            if min(position, last) <= first or position + _OVERSHOOT < last < math.inf:
                raise UnspoofError(
                    f"lasts {position / RATE:g} s, so has no stretch {self._stretch()}"
                )

    def _decode(self, file: Range, skip: int) -> Iterator[Samples]:
        parts = (_read_part(file[part.start : part.stop], part, skip) for part in self._parts)
        return _resampled(chain.from_iterable(parts), self.channels)

    def _within_stretch(self, seconds: float) -> float:
        return min(seconds, self.end or math.inf) - self.start

    def _stretch(self) -> str:
        return f"from {self.start:g} s" + ("" if self.end is None else f" to {self.end:g} s")

    def _limit_duration(self, seconds: float) -> None:
        if seconds > self._max_seconds:
            raise UnspoofError(f"is longer than the limit of {self._max_seconds / 60:g} minutes")

    def _find_parts(self, file: Range) -> list[Part]:
        key = None
        if self._content is None and len(file) > _LONG_FILE_BYTES:
            status = os.stat(self.path)  # noqa: PTH116
            key = (self.path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if parts := _last_parts.get(key):
                return parts
        suffix = "." + os.fspath(self.path).rpartition(".")[2].lower()
        parts = split(file, suffix, may_decode=self.start < _WORTH_SKIPPING)
        if key:
            _last_parts.clear()
            _last_parts[key] = parts
        return parts

    @contextmanager
    def _open(self) -> Iterator[Range]:
        try:
            with self.open_bytes() as file:
                yield Range.of(file)
        except AudioError:
            raise
        except UnspoofError as error:
            raise AudioError(self.path, str(error)) from error
        except av.FFmpegError as error:
            raise AudioError(self.path, "is not audio in a known format, or is damaged") from error
        except OSError as error:
            raise AudioError(self.path, error.strerror or str(error)) from error

    def open_bytes(self) -> BinaryIO:
        """The file as it is stored."""
        if self._content is not None:
            return io.BytesIO(self._content)
        # Making a Path would take a tenth of the time that a short WAV file does.
        status = os.stat(self.path)  # noqa: PTH116
        if stat.S_ISDIR(status.st_mode):
            raise UnspoofError("is a folder" + ("" if find_audio(self.path) else " with no audio"))
        if not stat.S_ISREG(status.st_mode):
            raise UnspoofError("is not a file; give - to read a pipe from standard input")
        if status.st_size > _HELD_BYTES:
            return open(self.path, "rb")  # noqa: PTH123
        with open(self.path, "rb", buffering=0) as file:  # noqa: PTH123
            self._content = file.read(status.st_size)
        return io.BytesIO(self._content)


def _read_part(data: Range, part: Part, skip: int) -> Iterator[Chunk]:
    if part.format == "pcm":
        yield from read_plain(data, part, skip)
        return
    tracks = part.tracks
    earliest = min((track.start for track in tracks if track.start is not None), default=0.0)
    delay = earliest - part.origin if earliest - part.origin > JITTER else 0.0
    if delay > skip:
        yield silence(delay - skip)
    if len(tracks) == 1:
        yield from read_track(data, part, tracks[0], max(skip - delay, 0))
        return
    # Each track has a demuxer of its own, so memory is bounded however they are interleaved.
    readers = [_in_step(data, part, track, earliest) for track in tracks]
    edges = np.cumsum([0, *(track.channels for track in tracks)])
    for blocks in zip_longest(*readers, fillvalue=np.empty((0, 1), np.float32)):
        merged = np.zeros((max(map(len, blocks)), edges[-1]), np.float32)
        for block, left, right in zip(blocks, edges, edges[1:], strict=False):
            merged[: len(block), left:right] = block
        yield RATE, merged


def _in_step(data: Range, part: Part, track: Track, earliest: float) -> Iterator[Samples]:
    """A track from the earliest one's start, in blocks that are full but for the last."""
    delay = 0.0 if track.start is None else track.start - earliest
    pending = np.empty((0, track.channels), np.float32)
    for block in _resampled(chain([silence(delay)], read_track(data, part, track)), track.channels):
        for index in range(0, len(block), BLOCK):
            pending = np.concatenate([pending, block[index : index + BLOCK]])
            if len(pending) >= BLOCK:
                yield pending[:BLOCK]
                pending = pending[BLOCK:]
    yield pending


def _resampled(chunks: Iterable[Chunk], channels: int) -> Iterator[Samples]:
    for rate, alike in groupby(chunks, itemgetter(0)):
        if rate == SILENT:
            yield from (np.broadcast_to(zeros, (len(zeros), channels)) for _, zeros in alike)
            continue
        resampler = Resampler(rate, channels)
        for _, samples in alike:
            yield resampler(_with_channels(samples, channels))
        if rate != RATE:
            yield resampler.flush()


def _with_channels(samples: Samples, channels: int) -> Samples:
    """Where a recording has fewer channels for a while, mono fills all; others are silent."""
    present = samples.shape[1]
    if present == channels:
        return samples
    if 1 < present < channels:
        return np.pad(samples, ((0, 0), (0, channels - present)))
    return samples.mean(axis=1, keepdims=True).repeat(channels, axis=1)
