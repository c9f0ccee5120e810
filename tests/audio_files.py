"""Recordings in any format, made in memory."""

import io
import struct
from itertools import chain

import av
import numpy as np
from toy_speech import utterance

from unspoof.audio import RATE, AudioFile, resample

SPEECH = (np.round(utterance(1, 2.0) * 32768) / 32768).astype(np.float32)
OTHER = (np.round(utterance(2, 1.5, 3) * 32768) / 32768).astype(np.float32)


class Pipe:
    """A file in which a writer cannot go back to state the length."""

    def __init__(self, file):
        self.write = file.write


def encoded(
    container,
    codec,
    *tracks,
    rate=RATE,
    piped=False,
    picture=0,
    bit_rate=0,
    retime=None,
    **options,
):
    """A track is 16 kHz samples, or a tuple: samples, the rate to save, the start in seconds.

    `picture` is the seconds of video.
    `retime` takes each packet's time in seconds, and gives the time to store.
    """
    content = io.BytesIO()
    with av.open(Pipe(content) if piped else content, "w", container, options=options) as file:
        sources = []
        if picture:
            frames = [av.VideoFrame(16, 16, "yuv420p") for _ in range(picture)]
            sources.append((file.add_stream("mpeg4", rate=1, width=16, height=16), frames))
        for track in tracks:
            samples, hertz, start = track if isinstance(track, tuple) else (track, rate, 0)
            channels = np.stack([resample(each, RATE, hertz) for each in np.atleast_2d(samples)])
            layout = {1: "mono", 2: "stereo"}[len(channels)]
            frame = av.AudioFrame.from_ndarray(channels, "fltp", layout)
            frame.sample_rate, frame.pts = hertz, round(start * hertz)
            stream = file.add_stream(codec, rate=hertz, layout=layout, bit_rate=bit_rate)
            sources.append((stream, [frame]))
        for stream, frames in sources:
            for packet in chain.from_iterable(map(stream.encode, [*frames, None])):
                if retime and stream.type == "audio":
                    time = retime(packet.pts * packet.time_base)
                    packet.pts = packet.dts = round(time / packet.time_base)
                file.mux(packet)
    return content.getvalue()


def wav(data, tag=1, bits=16, block=2, order="<", valid=None):
    """A mono WAV file by hand; with `valid` bits, an extensible one."""
    fields = (0xFFFE if valid else tag, 1, RATE, RATE * block, block, bits)
    layout = struct.pack(order + "HHIIHH", *fields)
    if valid:
        layout += struct.pack("<HHII", 22, valid, 4, tag) + bytes.fromhex(
            "00001000800000aa00389b71"
        )
    chunks = b"WAVEfmt " + struct.pack(order + "I", len(layout)) + layout
    chunks += b"data" + struct.pack(order + "I", len(data)) + data
    return (b"RIFF" if order == "<" else b"RIFX") + struct.pack(order + "I", len(chunks)) + chunks


def decoded(content, name="upload", **stretch):
    return np.concatenate(list(AudioFile(name, content, **stretch).blocks()))
