"""A file as the recordings that were joined to make it, which is nearly always one.

FFmpeg stops at a stale size, and reads one of two joined files, without a word. So a file is split
where another's signature stands, and what lies past a part's packets is read too, or refused.
"""

import re
from contextlib import suppress

import av

from unspoof.audio import formats
from unspoof.audio.demuxing import DAMAGED, STRAY_BYTES, Part, holds_audio, is_bare_stream, survey
from unspoof.audio.formats import after_chunks, before_tags, holds_more_than, next_signature
from unspoof.audio.ranges import Range
from unspoof.audio.shortcuts import plain_part, short_flac, wav_header
from unspoof.errors import UnspoofError

MAX_PARTS = 10_000
# A container's index, as a share of its size.
_INDEX_SHARE = 0.01
# Headers can hold signatures, as an Ogg file's does for each track.
_MAX_INNER_SIGNATURES = 40
_MP3_OR_AC3 = re.compile(rb"\xff[\xe2-\xe7\xf2-\xf7\xfa-\xfd]|\x0b\x77")


def split(data: Range, suffix: str, may_decode: bool) -> list[Part]:
    """The parts in order. With `may_decode`, a short FLAC file is decoded at once."""
    if not data:
        raise UnspoofError("is empty")
    if suffix in formats.HEADERLESS and not formats.is_signed(data.read(0, 32)):
        return [_headerless(data, formats.HEADERLESS[suffix])]
    parts: list[Part] = []
    while (data and (data := formats.after_tags(data))) or not parts:
        if cause := formats.refusal(head := data.read(0, 1024)):
            raise UnspoofError(cause)
        if not formats.is_signed(head):
            if suffix in (".pcm", ".raw", ".vox") and not is_bare_stream(data):
                raise UnspoofError(
                    "has no header to give its rate and encoding; convert it, as with: "
                    "ffmpeg -f s16le -ar 16000 -i IN OUT.wav"
                )
            stray = data[: next_signature(data, at_tags=True)]
            is_all = not parts and len(stray) == len(data)
            is_little = not holds_more_than(before_tags(stray), STRAY_BYTES)
            if is_little and not is_all and not is_bare_stream(data):
                data = data[len(stray) :]
                continue
        found, data = _wav(data) if head[8:12] == b"WAVE" else _other(data, head, may_decode)
        if len(parts := parts + found) > MAX_PARTS:
            raise UnspoofError(f"is more than {MAX_PARTS:,} files joined as bytes")
    return parts


def _headerless(data: Range, encoding: str | int) -> Part:
    head = data.read(0, 1 << 14)
    if head.isascii() and b"\n" in head and b"\0" not in head:
        raise UnspoofError("is text, not audio")
    if next_signature(data) < len(data):
        raise UnspoofError("has no header, and another file is joined to it as bytes")
    if isinstance(encoding, int):
        return plain_part(data, "<i2", encoding, 1)
    return survey(data, encoding, {"sample_rate": "8000"} if "law" in encoding else {})[0]


def _wav(data: Range) -> tuple[list[Part], Range]:
    """The samples run to the next file, unless something else begins where the header says."""
    start, size, layout = wav_header(data)
    samples, rest = data[start:], data[start + size :]
    if size != len(samples):
        samples = before_tags(samples[: next_signature(samples, at_tags=True)])
        following = after_chunks(samples[size:])
        is_stale = following.start == rest.start and holds_more_than(following, size and 256)
        if size > len(samples) or (is_stale and not is_bare_stream(following)):
            rest = data[start + len(samples) :]
        else:
            samples, rest = samples[:size], after_chunks(rest)
    if layout:
        part = plain_part(samples, *layout)
    else:
        part = survey(data[: start + len(samples)], "wav", {"ignore_length": "1"})[0]
    part.declared = part.seconds * size / max(len(samples), 1)
    return [part], rest


def _other(data: Range, head: bytes, may_decode: bool) -> tuple[list[Part], Range]:
    name = {b"fLaC": "flac", b"riff": "w64"}.get(head[:4])
    if name == "flac" and may_decode and (whole := short_flac(before_tags(data))):
        return [whole], data[:0]
    # In AAC, MPEG streams and MP4, a tag can stand amid a recording.
    at_tags = bool(_MP3_OR_AC3.match(head)) or (formats.is_signed(head) and head[4:8] != b"ftyp")
    try:
        part, reach, largest = _first_part(data, name, at_tags)
    except av.FFmpegError as error:
        if formats.is_signed(head):
            raise UnspoofError(
                "is cut off or damaged: its header or index cannot be read"
            ) from error
        raise
    own, track = data[: part.stop - data.start], part.tracks[0]
    if part.format == "mov":
        reach = formats.after_boxes(own)
    unread, rest = after_chunks(own[reach:]), data[len(own) :]
    if not holds_more_than(unread, STRAY_BYTES):
        return [part], rest
    if reach and holds_audio(unread):
        return [part], data[unread.start - data.start :]
    if reach and part.format in ("aiff", "caf", "w64") and track.codec.startswith("pcm_"):
        options = {"sample_rate": str(track.rate), "ch_layout": f"{track.channels}C"}
        return [part, survey(own[reach:], track.codec.removeprefix("pcm_"), options)[0]], rest
    if holds_more_than(unread, STRAY_BYTES + 2 * largest + _INDEX_SHARE * reach):
        raise UnspoofError(f"{DAMAGED} ({len(unread):,} bytes after its audio)")
    return [part], rest


def _first_part(data: Range, name: str | None, at_tags: bool) -> tuple[Part, int, int]:
    """Up to the first signature that has audio before it."""
    stop = 0
    for _ in range(_MAX_INNER_SIGNATURES):
        if (stop := stop + next_signature(data[stop:], at_tags)) == len(data):
            break
        with suppress(av.FFmpegError, UnspoofError):
            found = survey(before_tags(data[:stop]), name, {})
            if any(track.start is not None for track in found[0].tracks):
                return found
    return survey(before_tags(data), name, {})
