"""How long a part says that it is, and how long it is, without decoding it."""

from contextlib import suppress

import av
import numpy as np

from unspoof.audio.demuxing import Part, packets
from unspoof.audio.shortcuts import wav_header
from unspoof.audio.tracks import LONGEST_GAP

# A writer that cannot go back to state the length puts a size of gigabytes in its place.
_PLACEHOLDER_BYTES = 10**9


def held_seconds(part: Part, kind: str = "audio") -> float:
    """How long the first stream of a kind plays, to within a packet."""
    if part.pcm:
        return part.rough_seconds
    with part.open() as container:
        stream = container.streams.get({kind: 0})[0]
        ticks = (p.dts for p in packets(container) if p.stream is stream and p.dts is not None)
        steps = np.diff(np.fromiter(ticks, float)) * float(stream.time_base or 0)
    return float(steps[(steps > 0) & (steps < LONGEST_GAP.get(part.format, np.inf))].sum())


def declared_seconds(part: Part) -> float:
    """The audio's length by the header, or 0 if that states none."""
    most_bytes = len(part.data) + _PLACEHOLDER_BYTES
    if part.format == "wav" and part.pcm:
        _, start, stop = wav_header(part.data)
        share = (stop - start) / max(len(part.data) - start, 1)
        return part.rough_seconds * share if stop < most_bytes else 0
    # Given a pipe, FFmpeg cannot guess a length from the size. But an MP4's index may come last,
    # and an MP3's count is distrusted in a pipe.
    size = {"mov": len(part.data), "mp3": 1}.get(part.format, 0)
    with suppress(av.FFmpegError, IndexError), Part(part.data, part.format).open(size) as container:
        track = container.streams.audio[0]
        seconds = float((track.duration or 0) * (track.time_base or 0))
        seconds = seconds or (container.duration or 0) / av.time_base
        if container.streams.video and part.format in ("asf", "flv", "matroska"):
            # These state one length, which may be the picture's.
            seconds -= max(held_seconds(part, "video") - held_seconds(part), 0)
        # A piece of a live stream states when it ends.
        if 1 < (origin := (container.start_time or 0) / av.time_base) < seconds:
            seconds -= origin
        # A hundredth of a second is a guess from the MP3's one byte.
        if seconds > 0.01 and seconds * (getattr(track, "bit_rate", 0) or 0) / 8 < most_bytes:
            return seconds
    return 0
