"""What FFmpeg makes of a stream's first bytes: a WAV header, another container, or nothing."""

import errno
import io
import re
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import av
from av.container import InputContainer

# Names by FFmpeg's demuxer. Its other demuxers mistake some raw samples for their formats.
_CONTAINERS = {
    "aac": "AAC",
    "ac3": "AC-3",
    "aiff": "AIFF",
    "amr": "AMR",
    "asf": "WMA",
    "au": "AU",
    "avi": "AVI",
    "caf": "CAF",
    "eac3": "E-AC-3",
    "flac": "FLAC",
    "flv": "FLV",
    "matroska": "WebM or Matroska",
    "mov": "MP4",
    "mp3": "MP3 or MP2",
    "mpeg": "MPEG-PS",
    "mpegts": "MPEG-TS",
    "nistsphere": "SPHERE",
    "ogg": "Ogg",
    "w64,wav": "big-endian or 64-bit WAV",
    "wv": "WavPack",
}
_FIRST_PROBE_BYTES = 2048


@dataclass(frozen=True)
class WavHeader:
    content: bytes
    codec: str
    rate: int
    channels: int

    @property
    def data_bytes(self) -> int:
        return int.from_bytes(self.content[-4:], "little")


def wav_header(data: bytes) -> WavHeader | None:
    """The header with which `data` begins, or None if it is incomplete or damaged."""
    # FFmpeg tells where the samples begin by its first packet, so it must find some.
    source = SimpleNamespace(read=io.BytesIO(data + bytes(64)).read)
    try:
        with _open(source, "wav", ignore_length="1", probesize="32", max_probe_packets="0") as file:
            length, codec = next(file.demux()).pos, file.streams.audio[0].codec_context
            if codec is None or length is None or length > len(data):
                return None
            return WavHeader(data[:length], codec.name, codec.sample_rate, codec.channels)
    except av.FFmpegError:
        return None


def container_name(opening: bytes) -> str | None:
    """The name of the container that these bytes begin, or None if they may be raw samples."""
    if re.match(rb"ID3[\x02-\x04]\0", opening):  # FFmpeg would wait for the end of the tag.
        return "MP3 or AAC"
    if b"#!SILK_V3" in opening[:10]:  # FFmpeg does not know it.
        return "SILK"
    if _is_rtp(opening):
        return "RTP packets"
    opening = opening.ljust(max(1 << (len(opening) - 1).bit_length(), _FIRST_PROBE_BYTES), b"\0")
    if not _is_recognised(opening):
        return None
    named = (name for key, name in _CONTAINERS.items() if not _is_other(io.BytesIO(opening), key))
    return next(named, None)


def _is_recognised(opening: bytes) -> bool:
    """Whether FFmpeg is sure of a format. It guesses at the end of a file, so reads never end."""
    buffer = io.BytesIO(opening)

    def read(size: int) -> bytes:
        if data := buffer.read(size):
            return data
        raise BlockingIOError

    try:
        return _is_other(SimpleNamespace(read=read), "none")
    except BlockingIOError:
        return False


def _is_other(source: Any, demuxers: str) -> bool:
    """Whether FFmpeg detects a format outside `demuxers`. PyAV cannot name a partial file's."""
    try:
        _open(source, None, format_whitelist=demuxers).close()
    except av.FFmpegError as error:
        return error.errno == errno.EINVAL
    return False


def _open(source: Any, demuxer: str | None, **options: str) -> InputContainer:
    options["protocol_whitelist"] = "none"
    return av.open(source, "r", demuxer, container_options=options, metadata_errors="ignore")


def _is_rtp(opening: bytes) -> bool:
    """Whether three packets of one source count up. FFmpeg detects RTP only on a network."""
    if not opening.startswith(b"\x80"):
        return False
    counters = re.findall(rb"\x80.(..)...." + re.escape(opening[8:12]), opening, re.S)
    numbers = [int.from_bytes(counter) for counter in counters[:3]]
    return [(number - numbers[0]) % 65536 for number in numbers] == [0, 1, 2]
