"""FFmpeg's demuxers, and the check that they have left no audio unread."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import av
from av.container import InputContainer

from unspoof.audio.formats import CONVERT, after_metadata, holds_more_than
from unspoof.audio.ranges import Range, Reader
from unspoof.errors import UnspoofError

UNREAD = (
    "cannot be read whole: it is damaged, has a stale header, or is files joined as bytes; "
    f"give each file on its own or, to check only what a player plays, {CONVERT}"
)
# Too few to hold a word.
STRAY_BYTES = 1024
# The self-contained formats. Given a playlist, FFmpeg would open what that names.
_DEMUXERS = (
    "aac,ac3,aiff,amr,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,ogg,"
    "w64,wav,wv"
)
# FLAC, WavPack, W64, AIFF, AU and SPHERE. Their headers say it all, and probing is slow.
_UNPROBED = (b"fLaC", b"wvpk", b"riff", b"FORM", b".snd", b"NIST")
# The first bytes of MP3 or AAC, AC-3, and MPEG's program and transport streams.
_SYNC = re.compile(rb"\0*(?:\xff[\xe2-\xfd]|\x0b\x77|\0\0\x01\xba)|(?:....)?G", re.DOTALL)


@dataclass
class Part:
    """One file of those that may have been joined, as its header describes it."""

    data: Range
    format: str = ""
    options: dict[str, str] = field(default_factory=dict)
    codec: str = ""
    rate: int = 0
    channels: dict[int, int] = field(default_factory=dict)  # By the track's stream.
    rough_seconds: float = 0.0
    # Samples that need no decoder, and their type in NumPy's style, such as `<i3`.
    pcm: tuple[Range, str] | None = None

    def open(self, size: int | None = None) -> InputContainer:
        """With a `size`, FFmpeg is told that in place of the true one."""
        reader = Reader(self.data, len(self.data) if size is None else size)
        name = self.format or None
        options = {"format_whitelist": name or _DEMUXERS, "protocol_whitelist": "none"}
        if name == "wav" or bytes(self.data[:4]) in _UNPROBED:
            options["probesize"] = "4096"
        options |= self.options
        return av.open(reader, "r", name, container_options=options, metadata_errors="ignore")


def packets(container: InputContainer) -> Iterator[av.Packet]:
    """Up to the end or a cut. At the end, PyAV can trip over a stream that began midway."""
    with suppress(av.FFmpegError, IndexError):
        yield from container.demux()


def checked_packets(container: InputContainer, part: Part) -> Iterator[av.Packet]:
    """The packets, and then a refusal unless they reached the end of the file's audio."""
    page = reach = largest = 0
    times: dict[int, int] = {}
    is_broadcast = part.format == "mpegts"
    for packet in packets(container):
        position = packet.pos or 0
        if is_broadcast and packet.stream.type == "audio" and (time := packet.dts) is not None:
            # Where the clock jumps by a second, another broadcast may lie on unlisted streams.
            has_jumped = abs(time - times.get(packet.stream.index, time)) > 90_000
            if has_jumped and holds_audio(part.data[reach:position]):
                raise UnspoofError(UNREAD)
            times[packet.stream.index] = time
        # Packets that share a page of the container have its position, or none.
        if position > page:
            page = reach = position
        reach += packet.size
        largest = max(largest, reach - page)
        yield packet
    # An MP4's edits may leave packets unplayed, and a WAV's end was found without FFmpeg.
    if part.format in ("mov", "wav"):
        return
    # FLAC's last packet takes in whatever follows it.
    unread = after_metadata(part.data[page + 1 if part.format == "flac" else reach :])
    # What may remain is a page that was cut, and an index of up to a hundredth of the file.
    index = 0 if part.format in ("aiff", "caf", "w64") else reach / 100
    if holds_more_than(unread, STRAY_BYTES + 2 * largest + index) or holds_audio(unread):
        raise UnspoofError(UNREAD)


def holds_audio(data: Range) -> bool:
    """Whether audio begins hereabouts. It must decode, or noise could pass for MP3."""
    if not holds_more_than(data, STRAY_BYTES):
        return False
    opening = Part(data[: 1 << 22], options={"formatprobesize": "65536"})
    with suppress(av.FFmpegError), opening.open() as container:
        audio = (packet for packet in packets(container) if packet.stream.type == "audio")
        return sum(len(packet.decode()) for packet in islice(audio, 1, 9)) >= 4  # One may be cut.
    return False


def is_bare_stream(data: Range) -> bool:
    """Whether a format with no signature, such as MP3, begins right here. It is quick to say no."""
    return bool(_SYNC.match(bytes(data[:4096]))) and holds_audio(data)
