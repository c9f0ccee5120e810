"""What FFmpeg finds in a range of a file: its tracks, its length, and how far its packets reach."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from unspoof.audio.formats import DEMUXERS
from unspoof.audio.ranges import Range, Reader
from unspoof.errors import UnspoofError

DAMAGED = "is damaged, or is files joined as bytes: part of it cannot be read"
# Too few to hold a word.
STRAY_BYTES = 1024
# Timestamps may jitter by this many seconds, as FFmpeg's resampler allows. More is a gap.
JITTER = 0.1
# Timestamps that fall back further than this have started anew.
SETBACK = 1.0
# The formats that store timestamps, and their longest gap. Past it, a broadcast's clock was reset.
LONGEST_GAP = dict.fromkeys(("asf", "avi", "flac", "flv", "matroska", "mov", "wv"), np.inf)
LONGEST_GAP |= dict.fromkeys(("mpeg", "mpegts", "ogg"), 600.0)
# A broadcast changes its channels at will, and says so only in its frames. Some are decoded.
_SAMPLED = 16
_SYNC = re.compile(rb"\0*(?:\xff[\xe2-\xfd]|\x0b\x77|\0\0\x01\xba)|(?:....)?G", re.DOTALL)


@dataclass
class Track:
    """`start` is its first sample's timestamp, and `seconds` how long its timestamps run."""

    stream: int
    codec: str
    rate: int
    channels: int
    start: float | None = None
    seconds: float = 0.0
    can_skip: bool = False


@dataclass
class Part:
    """One file of those that may have been joined. `origin` is where a player's clock starts."""

    start: int
    stop: int
    format: str
    tracks: list[Track]
    origin: float = 0.0
    seconds: float = 0.0
    options: dict[str, str] = field(default_factory=dict)
    # What is known without FFmpeg: the stated seconds, plain samples' type, or the samples.
    declared: float | None = None
    dtype: str = ""
    values: np.ndarray | None = None


@dataclass(slots=True)
class _Progress:
    """How far a stream's packets have come, in seconds and in the file's bytes."""

    tick: float
    stamp: int | None = None
    seconds: float = 0.0
    was_reset: bool = False
    count: int = 0
    page: int = 0
    end: int = 0
    largest: int = 0

    def step(self, packet: av.Packet) -> float:
        last, self.stamp = self.stamp, self.stamp if packet.dts is None else packet.dts
        step = 0.0 if last is None or self.stamp is None else (self.stamp - last) * self.tick
        self.seconds += step
        return step

    def add(self, packet: av.Packet) -> None:
        # Packets that share a page of the container have its position, or none.
        if (position := packet.pos or 0) > self.page:
            self.page = self.end = position
        self.count, self.end = self.count + 1, self.end + packet.size
        self.largest = max(self.largest, self.end - self.page)


def demuxer(reader: Any, name: str | None, options: dict[str, str]) -> InputContainer:
    options = {"format_whitelist": name or DEMUXERS, "protocol_whitelist": "none", **options}
    if name in ("wav", "w64", "flac"):
        options["probesize"] = "4096"  # Their headers say it all; probing is most of the time.
    return av.open(reader, "r", name, container_options=options, metadata_errors="ignore")


def packets(container: InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet]:
    """Up to the end or a cut. At the end, PyAV can trip over a stream that began midway."""
    with suppress(av.FFmpegError, IndexError):
        yield from container.demux(*streams)


def holds_audio(data: Range) -> bool:
    """Whether audio begins hereabouts. It must decode, or noise could pass for MP3."""
    if len(data) < STRAY_BYTES:
        return False
    options = {"formatprobesize": str(1 << 16)}
    with suppress(av.FFmpegError), demuxer(Reader(data), None, options) as container:
        streams = [stream for stream in container.streams.audio if stream.codec_context]
        first = islice(packets(container, *streams), 1, 9 if streams else 0)  # One may be cut.
        return sum(len(packet.decode()) for packet in first) >= 4
    return False


def is_bare_stream(data: Range) -> bool:
    """Whether a format with no signature, such as MP3, begins right here. It is quick to say no."""
    return bool(_SYNC.match(data.read(0, 4096))) and holds_audio(data)


def survey(data: Range, name: str | None, options: dict[str, str]) -> tuple[Part, int, int]:
    """The part that begins here, the byte that its packets reach, and its largest page's size."""
    with demuxer(Reader(data), name, options) as container:
        name = container.format.name.partition(",")[0]
        tracks = {stream.index: _track(stream, name) for stream in _audio_streams(container)}
        progress = [_Progress(float(stream.time_base or 0)) for stream in container.streams]
        # These formats can be sought exactly, and what lies between their ends is no news.
        may_seek = name in ("flac", "mov") and (container.duration or 0) > 30 * av.time_base
        longest_gap = LONGEST_GAP.get(name, np.inf)
        for packet in packets(container):
            own, track = progress[packet.stream.index], tracks.get(packet.stream.index)
            if not -SETBACK < (step := own.step(packet)) < longest_gap:
                own.seconds, own.was_reset = own.seconds - step, True
            # Another broadcast may lie in a jump, on streams that PyAV does not show.
            if name == "mpegts" and abs(step) > SETBACK:
                passed = data[max(each.end for each in progress) : packet.pos or 0]
                if holds_audio(passed):
                    raise UnspoofError(DAMAGED)
            own.add(packet)
            if track and (track.start is None or own.count % _SAMPLED == 0):
                _sample(track, packet)
            if may_seek and all(each.start is not None for each in tracks.values()):
                may_seek, end = False, (container.start_time or 0) + (container.duration or 0)
                with suppress(av.FFmpegError):
                    container.seek(end - av.time_base)
        still = av.stream.Disposition.attached_pic
        pictures = [video for video in container.streams.video if not video.disposition & still]
        starts = [_seconds(video, video.start_time) for video in pictures]
    for index, track in tracks.items():
        track.seconds = progress[index].seconds
        track.can_skip &= not progress[index].was_reset
        starts.append(track.start)
    origin = min((start for start in starts if start is not None), default=0.0)
    seconds = max(each.seconds for each in progress)
    # FLAC's last packet takes in whatever follows it.
    reach = progress[0].page + 1 if name == "flac" else max(each.end for each in progress)
    part = Part(data.start, data.stop, name, [*tracks.values()], origin, seconds, options)
    return part, reach, max(each.largest for each in progress)


def declared_seconds(data: Range, part: Part) -> float | None:
    """The audio's length by the header. Not knowing the size, FFmpeg cannot guess one from it."""
    # An MP4's index may come last, and an MP3's count is distrusted in a pipe.
    reader = Reader(data, size={"mov": len(data), "mp3": 1}.get(part.format, 0))
    with suppress(av.FFmpegError), demuxer(reader, part.format, part.options) as container:
        stated = max(
            (_seconds(each, each.duration) or 0 for each in container.streams.audio), default=0
        )
        if part.format not in (
            "mov",
            "avi",
        ):  # Others state one length, which may be the picture's.
            stated = stated or (container.duration or 0) / av.time_base
            stated -= max(part.seconds - audio_seconds(part), 0)
        # A piece of a live stream states when it ends.
        if SETBACK < part.origin < stated - part.seconds + SETBACK:
            stated -= part.origin
        return stated if stated > 0.01 else None  # Less is a guess from an MP3's one byte.
    return None


def audio_seconds(part: Part) -> float:
    """When the last track ends on a player's clock, to within a packet."""
    return max(
        0.0 if track.start is None else track.start - part.origin + track.seconds
        for track in part.tracks
    )


def _seconds(stream: av.stream.Stream, ticks: int | None) -> float | None:
    return None if ticks is None else float(ticks * (stream.time_base or 0))


def _audio_streams(container: InputContainer) -> list[av.AudioStream]:
    """An iPhone's video repeats its sound on a later track, in a codec of Apple's own."""
    if not container.streams.audio:
        raise UnspoofError("has no audio track")
    for number, stream in enumerate(container.streams.audio):
        is_copy = number and stream.metadata.get("handler_name") == "Core Media Audio"
        if stream.codec_context is None and not is_copy:
            raise UnspoofError("has a track in an audio codec that FFmpeg cannot decode")
    return [stream for stream in container.streams.audio if stream.codec_context]


def _track(stream: av.AudioStream, name: str) -> Track:
    context = stream.codec_context
    context.thread_count, rate = 1, context.sample_rate
    # These timestamps count samples, but FFmpeg only estimates Vorbis's within a page.
    is_exact = rate > 0 and (stream.time_base or 1).denominator % rate == 0
    can_skip = is_exact and name in ("flac", "mov", "mp3", "ogg") and context.name != "vorbis"
    codec = context.codec.canonical_name
    return Track(stream.index, codec, rate, context.channels or 1, can_skip=can_skip)


def _sample(track: Track, packet: av.Packet) -> None:
    with suppress(av.FFmpegError):
        for frame in packet.decode():
            assert isinstance(frame, av.AudioFrame)
            track.channels = max(track.channels, frame.layout.nb_channels)
            track.rate = track.rate or frame.sample_rate
            if track.start is None:
                track.start = frame.time or 0.0
