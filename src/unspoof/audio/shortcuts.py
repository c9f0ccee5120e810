"""WAV and short FLAC, of which corpora are made. Opening a demuxer would take most of the time."""

import struct
from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from unspoof.audio.demuxing import DAMAGED, Part, Track
from unspoof.audio.ranges import Range
from unspoof.audio.sampling import BLOCK, Chunk, as_float
from unspoof.errors import UnspoofError

_PCM, _FLOAT, _NMS_ADPCM, _G721, _EXTENSIBLE = 1, 3, 0x38, 0x40, 0xFFFE
_GUID_TAIL = b"\x80\x00\x00\xaa\x00\x38\x9b\x71"
# DTS and S/PDIF, which pose as PCM.
_BITSTREAMS = (b"\xff\x1f\x00\xe8", b"\xfe\x7f\x01\x80", b"\x72\xf8\x1f\x4e")
_SHORT_BYTES, _SHORT_SAMPLES = 1 << 22, 1 << 25
# A FLAC frame of sixteen zeros (RFC 9639). The decoder stops quietly at stray bytes, so it
# reaches this frame after a file's own only if there are none.
_LAST_FRAME = bytes.fromhex("fff86000000fc7") + bytes(7)


def wav_header(data: Range) -> tuple[int, int, tuple[str, int, int] | None]:
    """Where the samples start, their stated size, and if they are plain, type, rate, channels."""
    order = ">" if data.read(0, 4) == b"RIFX" else "<"
    position, layout, long_size = 12, b"", None
    while len(chunk := data.read(position, 48)) >= 8:
        name, size = struct.unpack_from(order + "4sI", chunk)
        if name == b"data":
            return position + 8, long_size or size, _plain_layout(layout, order, chunk[8:])
        if name == b"fmt ":
            layout = chunk[8 : 8 + size]
        elif name == b"ds64":
            long_size = int.from_bytes(chunk[16:24], "little")
        position += 8 + size
        # Not every writer pads a chunk of odd size.
        position += size % 2 and not data.read(position, 4).rstrip().isalnum()
    raise UnspoofError("holds no samples: it ends within its header")


def plain_part(data: Range, dtype: str, rate: int, channels: int) -> Part:
    """`dtype` is in NumPy's style, such as `<i3`."""
    width = int(dtype[2])
    order = "" if width == 1 else "le" if dtype[0] == "<" else "be"
    codec = f"pcm_{dtype[1].replace('i', 's')}{8 * width}{order}"
    seconds = len(data) // (width * channels) / max(rate, 1)
    track = Track(0, codec, rate, channels, 0.0, seconds, can_skip=True)
    return Part(data.start, data.stop, "pcm", [track], seconds=seconds, dtype=dtype)


def short_flac(data: Range) -> Part | None:
    """The file decoded as one packet, if it holds just what its header states."""
    content = data.read(0, _SHORT_BYTES) if len(data) <= _SHORT_BYTES else b""
    position, is_last = 4, False
    while not is_last and position < len(content):
        is_last = content[position] >= 0x80
        position += 4 + int.from_bytes(content[position + 1 : position + 4])
    fields = int.from_bytes(content[18:26])
    rate, channels, samples = fields >> 44, (fields >> 41 & 7) + 1, fields % 2**36
    # The header may understate the length, but each frame begins with this byte.
    most_frames = np.count_nonzero(np.frombuffer(content, np.uint8) == 0xFF)
    if (
        not rate
        or position >= len(content)
        or not 0 < most_frames * int.from_bytes(content[10:12]) * channels < _SHORT_SAMPLES
    ):
        return None
    decoder = av.CodecContext.create("flac", "r")
    assert isinstance(decoder, av.AudioCodecContext)
    decoder.extradata, decoder.thread_count = content[8:42], 1
    packet = av.Packet(len(content) - position + len(_LAST_FRAME))
    packet.update(b"".join([memoryview(content)[position:], _LAST_FRAME]))
    try:
        frames = decoder.decode(packet)[:-1]
    except av.FFmpegError:
        return None
    if not 0 < samples == sum(frame.samples for frame in frames):
        return None
    width = frames[0].format.bytes
    planes: list[Any] = [(frame.planes[0], frame.samples * channels * width) for frame in frames]
    pcm = b"".join([memoryview(plane)[:size] for plane, size in planes])
    if len(pcm) != samples * channels * width:
        return None
    seconds = samples / rate
    part = Part(
        data.start, data.stop, "pcm", [Track(0, "flac", rate, channels, 0.0, seconds, True)]
    )
    part.seconds = part.declared = seconds
    part.values = np.frombuffer(pcm, f"i{width}").reshape(-1, channels)
    return part


def read_plain(data: Range, part: Part, skip: int) -> Iterator[Chunk]:
    rate, channels = part.tracks[0].rate, part.tracks[0].channels
    if part.values is not None:
        for first in range(skip * rate, len(part.values), BLOCK):
            yield rate, as_float(part.values[first : first + BLOCK])
        return
    dtype = part.dtype
    stride = int(dtype[2]) * channels
    for first in range(skip * rate * stride, len(data), BLOCK * stride):
        content = data.read(first, BLOCK * stride)
        count = len(content) // stride * channels
        if dtype[2] == "3":
            # Each sample is read with a neighbour's byte below it, which the mask clears.
            padded = b"\0" + content if dtype[0] == "<" else content + b"\0"
            values = np.ndarray(count, dtype[0] + "i4", padded, strides=3) & -256
        else:
            values = np.frombuffer(content, dtype, count)
        yield rate, as_float(values.reshape(-1, channels))


def _plain_layout(layout: bytes, order: str, first: bytes) -> tuple[str, int, int] | None:
    """None is for a codec that FFmpeg is trusted with."""
    if len(layout) < 16:
        return None
    tag, channels, rate, _, block, bits = struct.unpack_from(order + "HHIIHH", layout)
    if not channels:
        raise UnspoofError(DAMAGED)
    width = -(-bits // 8)
    if tag == _EXTENSIBLE and layout[32:] == _GUID_TAIL:
        tag = max(struct.unpack_from(order + "HH", layout, 24))
        width = max(width, block // channels)
    elif tag == _PCM and len(layout) == 20 and bits in (24, 32):
        return None  # Cool Edit's floats.
    if tag in (_NMS_ADPCM, _G721) or (tag == _PCM and width == 3 and block == 4 * channels):
        kind = {_NMS_ADPCM: "NMS ADPCM", _G721: "G.721 ADPCM", _PCM: "24 bits loose in 32"}[tag]
        raise UnspoofError(
            f"holds {kind}, which FFmpeg misreads; convert it with: sndfile-convert -pcm16 IN OUT"
        )
    if first.startswith(_BITSTREAMS):
        return None
    if tag == _PCM and width in (1, 2, 3, 4, 8):
        return f"{order}{'u' if width == 1 else 'i'}{width}", rate, channels
    return (f"{order}f{width}", rate, channels) if tag == _FLOAT and width in (4, 8) else None
