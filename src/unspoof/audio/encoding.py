"""Saving audio."""

from pathlib import Path

import av
import numpy as np

from unspoof.audio.sampling import RATE, Samples
from unspoof.io.files import PathLike, atomic_path


def write_audio(path: PathLike, samples: Samples, rate: int = RATE) -> None:
    """Write mono samples with 16 bits: as FLAC if the name ends so, otherwise as WAV."""
    kind, codec = ("flac", "flac") if Path(path).suffix == ".flac" else ("wav", "pcm_s16le")
    pcm = np.clip(np.round(samples * 32768), -32768, 32767).astype(np.int16)
    frame = av.AudioFrame.from_ndarray(pcm[None], format="s16", layout="mono")
    frame.sample_rate = rate
    # Training seeds its draws with a file's bytes, so they must not hold FFmpeg's version.
    options = {"fflags": "+bitexact"}
    with atomic_path(path) as partial, av.open(str(partial), "w", kind, options) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        assert isinstance(stream, av.AudioStream)
        container.mux([*stream.encode(frame), *stream.encode(None)])
