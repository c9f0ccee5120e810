"""A file as the recordings that were joined to make it, which is nearly always one.

FFmpeg stops at a WAV's stale size, and reads one of two joined files, without a word. So a file is
split where another's signature stands, and FFmpeg is given each part as a file of its own.
"""

from dataclasses import replace

import av

from unspoof.audio import formats
from unspoof.audio.demuxing import STRAY_BYTES, UNREAD, Part, is_bare_stream, packets
from unspoof.audio.formats import after_metadata, before_tags, holds_more_than, next_signature
from unspoof.audio.ranges import Range
from unspoof.audio.shortcuts import plain_wav, short_flac, wav_header
from unspoof.errors import UnspoofError

MAX_PARTS = 10_000
# No codec for speech takes fewer.
_BYTES_A_SECOND = 500


def split(data: Range, suffix: str, may_decode: bool) -> list[Part]:
    """The parts in order. With `may_decode`, a short FLAC file is decoded at once."""
    if not data:
        raise UnspoofError("is empty")
    if not formats.is_signed(bytes(data[:32])):
        if suffix in formats.HEADERLESS:
            return [_headerless(data, *formats.HEADERLESS[suffix])]
        if suffix in (".pcm", ".raw", ".vox") and not is_bare_stream(data):
            raise UnspoofError(
                "has no header to give its rate and encoding; convert it, as with: "
                "ffmpeg -f s16le -ar 16000 -i IN OUT.wav"
            )
    parts: list[Part] = []
    data = formats.after_tags(data)
    while data or not parts:
        try:
            parts.append(part := _first_part(data, may_decode and not parts))
        except av.FFmpegError as error:
            if formats.is_signed(bytes(data[:32])):
                cause = "is cut off or damaged: its header or index cannot be read"
                raise UnspoofError(cause) from error
            raise UnspoofError(UNREAD if parts else "is not audio in a known format") from error
        if len(parts) > MAX_PARTS:
            raise UnspoofError(f"is more than {MAX_PARTS:,} files joined as bytes")
        data = _next_recording(data[len(part.data) :])
    return parts


def _first_part(data: Range, may_decode: bool) -> Part:
    head = bytes(data[:1024])
    if head[8:12] == b"WAVE":
        return _wav(data)
    if head.startswith(b"fLaC") and may_decode and (part := short_flac(data)):
        return part
    if cause := formats.refusal(head):
        raise UnspoofError(cause)
    if head[4:8] == b"ftyp":
        return _described(Part(data[: _end_of_boxes(data)], "mov"))[0]
    part, start = _described(Part(data))
    # A header may hold signatures, and in these formats a tag may stand amid the audio.
    stop = next_signature(data, start, at_tags=part.format not in ("aac", "mov", "mpeg", "mpegts"))
    own = before_tags(data[:stop])
    return part if len(own) == len(data) else _described(replace(part, data=own))[0]


def _next_recording(data: Range) -> Range:
    """What is left after any metadata, padding and stray bytes."""
    while data and (data := after_metadata(data)) and not formats.is_signed(bytes(data[:32])):
        stray = data[: next_signature(data)]
        if holds_more_than(before_tags(stray), STRAY_BYTES):
            break
        data = data[len(stray) :]
    return data


def _wav(data: Range) -> Part:
    """The samples run to the next file, unless something else begins where the header says."""
    layout, start, stop = wav_header(data)
    if stop != len(data):
        end = max(len(before_tags(data[: next_signature(data, start)])), start)
        following = data[stop:end]
        is_stale = (
            holds_more_than(following, 256 if stop > start else 0)
            and len(after_metadata(following)) == len(following)
            and not is_bare_stream(following)
        )
        stop = end if is_stale else min(stop, end)
    if part := plain_wav(data[:stop], layout, start):
        return part
    return _described(Part(data[:stop], "wav", {"ignore_length": "1"}))[0]


def _end_of_boxes(data: Range) -> int:
    """Where an MP4 ends. A box of size 0 runs to the end, and one of size 1 has a longer field."""
    position = 0
    while (head := bytes(data[position : position + 16]))[4:8].strip().isalnum():
        if position and head[4:8] == b"ftyp":
            break
        size = int.from_bytes(head[:4]) or next_signature(data[position:], at_tags=False)
        position += max(int.from_bytes(head[8:]) if size == 1 else size, 8)
    return position


def _headerless(data: Range, demuxer: str, rate: int) -> Part:
    head = bytes(data[: 1 << 14])
    if head.isascii() and b"\n" in head and b"\0" not in head:
        raise UnspoofError("is text, not audio")
    if next_signature(data) < len(data):
        raise UnspoofError("has no header, and another file is joined to it as bytes")
    if demuxer == "s16le":
        seconds = len(data) / 2 / rate
        return Part(data, demuxer, {}, "pcm_s16le", rate, {0: 1}, seconds, (data, "<i2"))
    return _described(Part(data, demuxer, {"sample_rate": str(rate)}))[0]


def _described(part: Part) -> tuple[Part, int]:
    """The part with what FFmpeg reads in its header, and where its audio begins."""
    with part.open() as container:
        if not container.streams.audio:
            raise UnspoofError("has no audio track")
        for number, stream in enumerate(container.streams.audio):
            # An iPhone's video repeats its sound on a later track, in a codec of Apple's own.
            is_copy = number and stream.metadata.get("handler_name") == "Core Media Audio"
            if stream.codec_context is None and not is_copy:
                raise UnspoofError("has a track in an audio codec that FFmpeg cannot decode")
        tracks = [track for track in container.streams.audio if track.codec_context]
        decoder, seconds = tracks[0].codec_context, (container.duration or 0) / av.time_base
        part = replace(
            part,
            format=container.format.name.partition(",")[0],
            codec=decoder.codec.canonical_name,
            rate=decoder.sample_rate,
            channels={track.index: track.codec_context.channels or 2 for track in tracks},
            rough_seconds=seconds or len(part.data) / _BYTES_A_SECOND,
        )
        return part, next((each.pos for each in packets(container) if each.pos), 0)
