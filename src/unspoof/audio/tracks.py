"""One track's samples from FFmpeg, at the times when a player would play them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, dropwhile
from typing import Any

import av
import numpy as np

from unspoof.audio.demuxing import (
    DAMAGED,
    JITTER,
    LONGEST_GAP,
    SETBACK,
    STRAY_BYTES,
    Part,
    Track,
    demuxer,
    packets,
)
from unspoof.audio.formats import CONVERT
from unspoof.audio.ranges import Range, Reader
from unspoof.audio.sampling import BLOCK, RATE, Chunk, as_float
from unspoof.errors import UnspoofError

# In place of a rate, it marks a chunk of zeros at 16 kHz.
SILENT = -RATE
_TOLERATED_SHARE, _TOLERATED_SECONDS = 0.01, 2.0
_DTYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


def read_track(data: Range, part: Part, track: Track, skip: float = 0) -> Iterator[Chunk]:
    """From `skip` seconds after its start, which needs `can_skip`. Gaps come as silence."""
    with demuxer(Reader(data), part.format, part.options) as container:
        stream = container.streams[track.stream]
        assert isinstance(stream, av.AudioStream) and stream.time_base
        stream.codec_context.thread_count = 1
        own, start = packets(container, stream), (track.start or 0.0) + skip
        if skip:
            # Lossy frames depend on those before them, so decoding resumes a second early.
            resume = int((start - 1) / stream.time_base)
            if part.format in ("flac", "mov"):
                with suppress(av.FFmpegError):  # Past the end there is nothing to seek.
                    container.seek(resume, stream=stream)
            own = dropwhile(lambda packet: (packet.pts or 0) + (packet.duration or 0) < resume, own)
        frames = _frames(own, stream.codec_context, track.seconds)
        if (first := next(frames, None)) is None:
            return
        surplus = start - (first.time or 0.0) if skip else 0.0
        if surplus < 0:
            yield silence(-surplus)
        for rate, samples in _timed(chain([first], frames), LONGEST_GAP.get(part.format, 0.0)):
            dropped = min(round(max(surplus, 0) * abs(rate)), len(samples))
            surplus -= dropped / abs(rate)
            yield rate, samples[dropped:]


def silence(seconds: float) -> Chunk:
    """It takes no memory, however long."""
    return SILENT, np.broadcast_to(np.float32(0), (round(min(seconds, 1e9) * RATE), 1))


def _drained(queue: av.AudioFifo) -> np.ndarray:
    """Samples of shape (samples, channels), in the decoder's type."""
    frame = queue.read()
    assert frame
    dtype, channels = _DTYPES[frame.format.name.removesuffix("p")], frame.layout.nb_channels
    # Older PyAV's `planes` overruns at eight channels, and `to_ndarray` knows no 64-bit integers.
    count = channels if frame.format.is_planar else 1
    planes: list[Any] = [av.audio.plane.AudioPlane(frame, index) for index in range(count)]
    if count == 1:
        return np.frombuffer(planes[0], dtype, frame.samples * channels).reshape(-1, channels)
    return np.stack([np.frombuffer(plane, dtype, frame.samples) for plane in planes], 1)


def _frames(
    own: Iterable[av.Packet], decoder: av.AudioCodecContext, seconds: float
) -> Iterator[av.AudioFrame]:
    """Decode, and at the end refuse if too many of the bytes would not decode."""
    total = largest = failed = passed_over = 0
    for packet in own:
        total += (size := packet.size)
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            if 0 < size <= 8 and decoder.name.startswith("amr"):
                yield _pause(decoder.sample_rate)
            else:
                failed += size - bytes(packet).count(0)
            continue
        if size > largest:
            # A decoder stops quietly at stray bytes. No packet needs more than its samples would.
            need = sum(f.samples * f.layout.nb_channels * (f.format.bytes + 1) for f in frames)
            passed_over += len(bytes(packet)[need or size :].replace(b"\0", b""))
            largest = size if size <= need else largest
        yield from frames
    tolerated = total * min(_TOLERATED_SHARE, _TOLERATED_SECONDS / max(seconds, 1))
    # A cut spoils a packet at each end.
    if failed > tolerated + 2 * largest or passed_over > tolerated + STRAY_BYTES:
        raise UnspoofError(f"{DAMAGED}; to check the rest, {CONVERT}")


def _pause(rate: int) -> av.AudioFrame:
    """The 20 ms of one of AMR's comfort-noise frames, which FFmpeg rejects."""
    frame = av.AudioFrame.from_ndarray(np.zeros((1, rate // 50), np.float32), "fltp", "mono")
    frame.sample_rate = rate
    return frame


def _timed(frames: Iterable[av.AudioFrame], longest_gap: float) -> Iterator[Chunk]:
    """Frames in blocks, since converting each alone costs more than decoding it, and the gaps."""
    queue, shape, due = av.AudioFifo(), (0, "", ""), None
    for frame in frames:
        time = frame.time
        due = time if due is None else due
        late = 0.0 if time is None or due is None else time - due
        is_gap = JITTER < late < longest_gap
        following = frame.sample_rate, frame.layout.name, frame.format.name
        if is_gap or following != shape or queue.samples >= BLOCK:
            if queue.samples:
                yield shape[0], as_float(_drained(queue))
            queue, shape = av.AudioFifo(), following
        if is_gap:
            yield silence(late)
        # Frames that come too early are played all the same, so that no audio is dropped.
        if due is not None:
            due += frame.samples / shape[0] + (0.0 if -SETBACK < late <= JITTER else late)
        frame.pts = None  # The queue would refuse a gap.
        queue.write(frame)
    if queue.samples:
        yield shape[0], as_float(_drained(queue))
