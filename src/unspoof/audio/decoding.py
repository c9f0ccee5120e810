"""All of any recording, as a stream of 16 kHz blocks, or a refusal that names the cause."""

import io
import math
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import BinaryIO

import av
import numpy as np

from unspoof.audio.containers import Bytes, Part, split
from unspoof.audio.finding import find_audio
from unspoof.audio.sampling import RATE, Resampler, Samples
from unspoof.audio.tracks import BLOCK, Chunk, Track, list_tracks, read_track
from unspoof.errors import AudioError, UnspoofError
from unspoof.files import PathLike

Layout = list[tuple[Part, list[Track]]]

MAX_SECONDS = 6 * 3600
MAX_CHANNELS = 32
# Manifests round their times, and take durations from headers that count a codec's delay.
_OVERSHOOT = RATE // 4
_WORTH_SKIPPING = 10
# Each stretch of a long file opens it anew, so the last such file's layout is kept.
_LONG_FILE_BYTES = 1 << 22
_last_layout: dict[tuple[object, ...], Layout] = {}


class AudioFile:
    """A recording on disk, or in `content`, where `path` gives only its name and extension.

    Its `channels` are those of all its tracks, and `rate` and `codec` are the first track's.
    `offset` is the seconds by which the audio starts after a video's picture. `start` and `end`
    choose a stretch, in seconds from the start of the audio. `declared_seconds` is the length
    that the file states, if it states one.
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
            self._layout = self._find_layout(file)
            part, tracks = self._layout[0]
            self.rate, self.codec = tracks[0].rate, tracks[0].codec
            self.offset = min(track.start for track in tracks)
            self.channels = max(sum(track.channels for track in each) for _, each in self._layout)
            if self.channels > MAX_CHANNELS:
                raise UnspoofError(f"has {self.channels} channels; the limit is {MAX_CHANNELS}")
            self.declared_seconds: float | None = None
            if part.header and part.header.rate and part.header.samples:
                stated = part.header.samples / part.header.rate
                self.declared_seconds = min(stated, self.end or math.inf) - start
                self._limit_duration(self.declared_seconds)

    def blocks(self) -> Iterator[Samples]:
        """Decode at 16 kHz, in blocks of shape (samples, channels)."""
        (_, tracks), *others = self._layout
        can_skip = not others and len(tracks) == 1 and tracks[0].can_skip
        # A whole second is a whole sample at both rates, and the resampler settles within one.
        skip = int(self.start) - 1 if can_skip and self.start >= _WORTH_SKIPPING else 0
        first, position = round(self.start * RATE), skip * RATE
        last = math.inf if self.end is None else round(self.end * RATE)
        with self._open() as file:
            for block in self._decode(file, skip):
                kept = block[max(first - position, 0) : int(min(last - position, len(block)))]
                position += len(block)
                self._limit_duration((min(position, last) - first) / RATE)
                if len(kept):
                    yield kept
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

    def _decode(self, file: Bytes, skip: int) -> Iterator[Samples]:
        chunks = (chunk for entry in self._layout for chunk in _read_part(file, *entry, skip))
        return _resampled(chunks, self.channels)

    def _stretch(self) -> str:
        return f"from {self.start:g} s" + ("" if self.end is None else f" to {self.end:g} s")

    def _limit_duration(self, seconds: float) -> None:
        if seconds > self._max_seconds:
            raise UnspoofError(f"is longer than the limit of {self._max_seconds / 60:g} minutes")

    def _find_layout(self, file: Bytes) -> Layout:
        key = None
        if self._content is None and file.size > _LONG_FILE_BYTES:
            status = os.stat(self.path)  # noqa: PTH116
            key = (self.path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if layout := _last_layout.get(key):
                return layout
        suffix = "." + os.fspath(self.path).rpartition(".")[2].lower()
        layout = [(part, list_tracks(file, part)) for part in split(file, suffix)]
        if key:
            _last_layout.clear()
            _last_layout[key] = layout
        return layout

    @contextmanager
    def _open(self) -> Iterator[Bytes]:
        try:
            with self.open_bytes() as file:
                yield Bytes(file)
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
        mode = os.stat(self.path).st_mode  # noqa: PTH116
        if stat.S_ISDIR(mode):
            raise UnspoofError("is a folder" + ("" if find_audio(self.path) else " with no audio"))
        if not stat.S_ISREG(mode):
            raise UnspoofError("is not a file; give - to read a pipe from standard input")
        return open(self.path, "rb", buffering=io.DEFAULT_BUFFER_SIZE)  # noqa: PTH123


def _read_part(file: Bytes, part: Part, tracks: list[Track], skip: int) -> Iterator[Chunk]:
    if len(tracks) == 1:
        yield from read_track(file, part, tracks[0], skip)
        return
    # Each track has a demuxer of its own, so memory is bounded however they are interleaved.
    earliest = min(track.start for track in tracks)
    readers = [_in_step(file, part, track, track.start - earliest) for track in tracks]
    edges = np.cumsum([0, *(track.channels for track in tracks)])
    for blocks in zip_longest(*readers, fillvalue=np.empty((0, 1), np.float32)):
        merged = np.zeros((max(map(len, blocks)), edges[-1]), np.float32)
        for block, left, right in zip(blocks, edges, edges[1:], strict=False):
            merged[: len(block), left:right] = block
        yield RATE, merged


def _in_step(file: Bytes, part: Part, track: Track, delay: float) -> Iterator[Samples]:
    """A track after `delay` seconds of silence, in blocks that are full but for the last."""
    silent_blocks, rest = divmod(round(delay * RATE), BLOCK)
    for _ in range(silent_blocks):
        yield np.zeros((BLOCK, track.channels), np.float32)
    pending = np.zeros((rest, track.channels), np.float32)
    for block in _resampled(read_track(file, part, track), track.channels):
        pending = np.concatenate([pending, block])
        while len(pending) >= BLOCK:
            yield pending[:BLOCK]
            pending = pending[BLOCK:]
    yield pending


def _resampled(chunks: Iterable[Chunk], channels: int) -> Iterator[Samples]:
    for rate, alike in groupby(chunks, itemgetter(0)):
        resampler = Resampler(rate, channels)
        for _, samples in alike:
            yield resampler(_with_channels(samples, channels))
        if rate != RATE:
            yield resampler.flush()


def _with_channels(samples: Samples, channels: int) -> Samples:
    """Where a recording has fewer channels for a while, mono fills all; others are silent."""
    present = samples.shape[1]
    if present > channels:
        raise UnspoofError(
            f"changes from {channels} to {present} channels midway; "
            f"convert it with: ffmpeg -i IN -ac {present} OUT.flac"
        )
    if present == channels:
        return samples
    if present == 1:
        return samples.repeat(channels, axis=1)
    return np.pad(samples, ((0, 0), (0, channels - present)))
