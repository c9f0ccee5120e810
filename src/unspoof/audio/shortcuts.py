"""Plain WAV and short FLAC, of which corpora are made, without a demuxer.

Through FFmpeg's demuxers, a clip of a few seconds takes seven times as long as WAV, and 1.4 times
as long as FLAC.
"""

import struct
from collections.abc import Iterator
from typing import Any, cast

import av
import numpy as np

from unspoof.audio.demuxing import Part
from unspoof.audio.formats import MISREAD
from unspoof.audio.ranges import Range
from unspoof.audio.sampling import BLOCK, Chunk, as_float
from unspoof.errors import UnspoofError

# By a WAV's format tag and bits: NumPy's type, with `i3` for 24 bits.
_PLAIN = {(1, 8): "u1", (1, 16): "i2", (1, 24): "i3", (1, 32): "i4", (3, 32): "f4", (3, 64): "f8"}
_MISREAD_TAGS = {0x38: "NMS ADPCM", 0x40: "G.721 ADPCM"}
_EXTENSIBLE = 0xFFFE
# DTS and S/PDIF, which pose as PCM.
_BITSTREAMS = (b"\x7f\xfe\x80\x01", b"\xff\x1f\x00\xe8", b"\xfe\x7f\x01\x80", b"\x72\xf8\x1f\x4e")
_SHORT_BYTES, _SHORT_SAMPLES = 1 << 22, 1 << 25
# A FLAC frame of sixteen zeros (RFC 9639). The decoder stops quietly at stray bytes, so it
# reaches this frame after a file's own only if there are none.
_LAST_FRAME = bytes.fromhex("fff86000000fc7") + bytes(7)


def wav_header(data: Range) -> tuple[bytes, int, int]:
    """The `fmt` chunk, where the samples start, and where they are said to stop."""
    order = ">" if bytes(data[:4]) == b"RIFX" else "<"
    position, layout, long_size = 12, b"", None
    while len(chunk := bytes(data[position : position + 48])) >= 8:
        name, size = struct.unpack_from(order + "4sI", chunk)
        position += 8
        if name == b"data":
            return layout, position, position + (long_size or size)
        if name == b"fmt ":
            layout = chunk[8 : 8 + size]
        elif name == b"ds64":
            long_size = int.from_bytes(chunk[16:24], "little")
        position += size
        # Not every writer pads a chunk of odd size.
        position += size % 2 and not bytes(data[position : position + 4]).rstrip().isalnum()
    raise UnspoofError("holds no samples: it ends within its header")


def plain_wav(data: Range, layout: bytes, start: int) -> Part | None:
    """None is for a codec that FFmpeg is trusted with. It misreads big-endian samples."""
    order = ">" if bytes(data[:4]) == b"RIFX" else "<"
    tag, channels, rate, _, block, bits = struct.unpack_from(order + "HHIIHH", layout + bytes(16))
    if tag == _EXTENSIBLE and len(layout) == 40:
        tag = max(struct.unpack_from(order + "HH", layout, 24))
    elif tag == 1 and len(layout) == 20 and bits > 16:
        return None  # Cool Edit's floats.
    if tag in _MISREAD_TAGS or (tag, bits, block) == (1, 24, 4 * channels):
        raise UnspoofError(MISREAD.format(_MISREAD_TAGS.get(tag, "24 bits loose in 32")))
    dtype = _PLAIN.get((tag, bits + -bits % 8))
    if not (dtype and rate and channels) or bytes(data[start : start + 4]) in _BITSTREAMS:
        return None
    ending = "" if dtype == "u1" else {"<": "le", ">": "be"}[order]
    codec = f"pcm_{dtype[0].replace('i', 's')}{8 * int(dtype[1])}{ending}"
    seconds = (len(data) - start) // (int(dtype[1]) * channels) / rate
    return Part(data, "wav", {}, codec, rate, {0: channels}, seconds, (data[start:], order + dtype))


def short_flac(data: Range) -> Part | None:
    """The file decoded as one packet, if it holds just what its header states."""
    content = bytes(data) if len(data) <= _SHORT_BYTES else b""
    start, is_last = 4, False
    while not is_last and start < len(content):
        is_last = content[start] >= 0x80
        start += 4 + int.from_bytes(content[start + 1 : start + 4])
    fields = int.from_bytes(content[18:26])
    rate, channels, length = fields >> 44, (fields >> 41 & 7) + 1, fields % 2**36
    # The header may understate the length, but each frame begins with this byte.
    most_frames = np.count_nonzero(np.frombuffer(content, np.uint8) == 0xFF)
    most_samples = most_frames * int.from_bytes(content[10:12]) * channels
    if not (rate and length and 0 < most_samples < _SHORT_SAMPLES):
        return None
    decoder = cast(av.AudioCodecContext, av.CodecContext.create("flac", "r"))
    decoder.extradata, decoder.thread_count = content[8:42], 1
    packet = av.Packet(len(encoded := content[start:] + _LAST_FRAME))
    packet.update(encoded)  # Made from bytes, a packet would lack the padding that FFmpeg needs.
    try:
        frames: list[Any] = decoder.decode(packet)[:-1]
    except av.FFmpegError:
        return None
    width = frames[0].format.bytes if frames else 2
    pcm = b"".join(memoryview(each.planes[0])[: each.samples * channels * width] for each in frames)
    if len(pcm) != length * channels * width:
        return None
    samples = Range(pcm, 0, len(pcm)), f"=i{width}"
    return Part(data, "flac", {}, "flac", rate, {0: channels}, length / rate, samples)


def read_pcm(data: Range, dtype: str, rate: int, channels: int, skip: int) -> Iterator[Chunk]:
    stride = int(dtype[2]) * channels
    for first in range(skip * rate * stride, len(data), BLOCK * stride):
        content = bytes(data[first : first + BLOCK * stride])
        count = len(content) // stride * channels
        if dtype[2] == "3":
            # Each sample is read with a neighbour's byte below it, which the mask clears.
            padded = b"\0" + content if dtype[0] == "<" else content + b"\0"
            values = np.ndarray(count, dtype[0] + "i4", padded, strides=3) & -256
        else:
            values = np.frombuffer(content, dtype, count)
        yield rate, as_float(values.reshape(-1, channels))
