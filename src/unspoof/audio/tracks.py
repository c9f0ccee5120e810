"""One track's samples from FFmpeg, at the times when a player would play them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer

from unspoof.audio.demuxing import STRAY_BYTES, UNREAD, Part, checked_packets
from unspoof.audio.sampling import BLOCK, RATE, Chunk, as_float
from unspoof.errors import UnspoofError

# In place of a rate, it marks a chunk of zeros at 16 kHz.
SILENT = -RATE
# Timestamps may jitter by this many seconds, as FFmpeg's resampler allows. More is a gap.
_JITTER = 0.1
# The formats that store timestamps, and their longest gap. Past it, a broadcast's clock was reset.
LONGEST_GAP = dict.fromkeys(("asf", "avi", "flac", "flv", "matroska", "mov", "ogg", "wv"), np.inf)
LONGEST_GAP |= {"mpeg": 600, "mpegts": 600}
_DTYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


def can_skip(part: Part) -> bool:
    """Whether timestamps hold after a seek. FFmpeg only estimates Vorbis's within a page."""
    if part.format == "wav":
        return part.codec.startswith("pcm_")
    return part.format in ("flac", "mov", "mp3", "ogg") and part.codec != "vorbis"


def read_track(part: Part, index: int, skip: int = 0) -> Iterator[Chunk]:
    """The stream `index`, from `skip` seconds on. Gaps come as silence."""
    with part.open() as container:
        stream = cast(av.AudioStream, container.streams[index])
        stream.codec_context.thread_count = 1
        frames = _decoded(container, stream, part)
        if (first := next(frames, None)) is None:
            return
        # The clock starts with the sound, unless a picture or another track starts well before.
        start, earliest = first.time or 0, (container.start_time or 0) / av.time_base
        if len(container.streams) > 1 and start - earliest > _JITTER:
            start = earliest
        if skip:
            # Lossy frames depend on those before them, so decoding resumes a second early.
            with suppress(av.FFmpegError):
                container.seek(int((start + skip - 1) / (stream.time_base or 1)), stream=stream)
            frames = _decoded(container, stream, part)
            if (first := next(frames, None)) is None:
                return
            if stream.codec_context.sample_rate != part.rate:  # A change upsets the timestamps.
                yield from _after(skip, read_track(part, index))
                return
        late = (first.time or 0) - start - skip
        if late > 0:
            yield _silence(late)
        chunks = _timed(chain([first], frames), LONGEST_GAP.get(part.format, 0))
        yield from _after(-late, chunks)


def _after(seconds: float, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    for rate, samples in chunks:
        dropped = min(max(round(seconds * abs(rate)), 0), len(samples))
        seconds -= dropped / abs(rate)
        yield rate, samples[dropped:]


def _decoded(
    container: InputContainer, stream: av.AudioStream, part: Part
) -> Iterator[av.AudioFrame]:
    """The frames, and then a refusal if over a hundredth of the bytes, or 2 s, gave none."""
    total = largest = lost = 0
    decoder = stream.codec_context
    for packet in checked_packets(container, part):
        if packet.stream is not stream:
            continue
        total += (size := packet.size)
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            frames = [_pause(decoder.sample_rate)] if size <= 8 and "amr" in decoder.name else []
            lost += 0 if frames else size - bytes(packet).count(0)
        if frames and size > largest:
            # A decoder stops quietly at stray bytes. No packet needs more than its samples would.
            need = sum(f.samples * f.layout.nb_channels * (f.format.bytes + 1) for f in frames)
            lost += len(bytes(packet)[need:].replace(b"\0", b""))
            largest = size if size <= need else largest
        yield from frames
    # A cut spoils a packet at each end.
    if lost > total / max(100, part.rough_seconds / 2) + 2 * largest + STRAY_BYTES:
        raise UnspoofError(UNREAD)


def _pause(rate: int) -> av.AudioFrame:
    """The 20 ms of one of AMR's comfort-noise frames, which FFmpeg rejects."""
    frame = av.AudioFrame.from_ndarray(np.zeros((1, rate // 50), np.float32), "fltp", "mono")
    frame.sample_rate = rate
    return frame


def _timed(frames: Iterable[av.AudioFrame], longest_gap: float) -> Iterator[Chunk]:
    """Frames in blocks, since converting each alone costs more than decoding it, and the gaps."""
    queue, shape, due = av.AudioFifo(), (0, "", ""), None
    for frame in frames:
        time, frame.pts = frame.time, None  # With timestamps, the queue would refuse jitter.
        due = (time or 0) if due is None else due
        late = 0 if time is None else time - due
        is_gap = _JITTER < late < longest_gap
        following = frame.sample_rate, frame.layout.name, frame.format.name
        if is_gap or following != shape or queue.samples >= BLOCK:
            if queue.samples:
                yield _drained(queue)
            queue, shape = av.AudioFifo(), following
        if is_gap:
            yield _silence(late)
        queue.write(frame)
        # A frame that comes early is played all the same. By a second, the clock has begun anew.
        due += frame.samples / frame.sample_rate + (0 if -1 < late <= _JITTER else late)
    if queue.samples:
        yield _drained(queue)


def _silence(seconds: float) -> Chunk:
    """It takes no memory, however long."""
    return SILENT, np.broadcast_to(np.float32(0), (round(min(seconds, 1e9) * RATE), 1))


def _drained(queue: av.AudioFifo) -> Chunk:
    frame = cast(av.AudioFrame, queue.read())
    dtype, channels = _DTYPES[frame.format.name.removesuffix("p")], frame.layout.nb_channels
    # Older PyAV's `planes` overruns at eight channels, and `to_ndarray` knows no 64-bit integers.
    count = channels if frame.format.is_planar else 1
    planes: list[Any] = [av.audio.plane.AudioPlane(frame, index) for index in range(count)]
    columns = [np.frombuffer(plane, dtype, frame.samples * channels // count) for plane in planes]
    values = columns[0].reshape(-1, channels) if count == 1 else np.stack(columns, 1)
    return frame.sample_rate, as_float(values)
