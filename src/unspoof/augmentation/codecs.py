"""Round trips through real speech and audio codecs, in memory."""

from dataclasses import dataclass, field
from typing import cast

import av
import numpy as np

from unspoof.audio import RATE, Samples, resample
from unspoof.errors import UnspoofError


@dataclass(frozen=True)
class Codec:
    encoder: str
    decoder: str
    rate: int = RATE
    sample_format: str = "s16"
    delay: int = 0  # samples added in front that the decoder does not drop itself
    bit_rate: int = 0  # 0 where the codec has no choice
    options: dict[str, str] = field(default_factory=dict)


CODECS = {
    "opus": Codec(
        "libopus",
        "libopus",
        bit_rate=24_000,
        options={"application": "voip", "compression_level": "5"},
    ),
    "mp3": Codec("libmp3lame", "mp3float", sample_format="s16p", bit_rate=32_000),
    "aac": Codec(
        "aac",
        "aac",
        sample_format="fltp",
        delay=1024,
        bit_rate=32_000,
        options={"aac_coder": "fast"},
    ),
    "g711": Codec("pcm_mulaw", "pcm_mulaw", rate=8000),
    "g711a": Codec("pcm_alaw", "pcm_alaw", rate=8000),
    "g722": Codec("g722", "g722", delay=22),
    "g723": Codec("g723_1", "g723_1", rate=8000, delay=60, bit_rate=6300),
}


def transcode(samples: Samples, codec: str, bit_rate: int | None = None) -> Samples:
    """Encode and decode. The result lines up with the input and has its length.

    `bit_rate` is in bit/s: by default 24,000 for Opus and 32,000 for MP3 and AAC.
    `g711` is mu-law and `g711a` A-law, both at 8 kHz.
    """
    if codec not in CODECS:
        raise UnspoofError(f"there is no codec '{codec}'; choose from: {', '.join(CODECS)}")
    spec = CODECS[codec]
    # Turn overloud input down and back up, since clipping is not the codec's doing.
    scale = max(1.0, float(np.abs(samples).max(initial=0)))
    # The tail pushes the last samples through the codec's delay.
    padded = np.pad(samples / scale, (0, RATE // 10)).astype(np.float32)
    decoded, rate = _round_trip(resample(padded, RATE, spec.rate), spec, bit_rate or spec.bit_rate)
    return scale * resample(decoded[spec.delay :], rate, RATE)[: len(samples)]


def _round_trip(samples: Samples, spec: Codec, bit_rate: int) -> tuple[Samples, int]:
    encoder = cast(av.AudioCodecContext, av.CodecContext.create(spec.encoder, "w"))
    decoder = cast(av.AudioCodecContext, av.CodecContext.create(spec.decoder, "r"))
    for context in (encoder, decoder):
        context.sample_rate, context.layout = spec.rate, "mono"
    encoder.format, encoder.bit_rate = spec.sample_format, bit_rate
    encoder.options = dict(spec.options)

    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = spec.rate, 0
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    decoder.extradata = encoder.extradata
    frames = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]

    decoded = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    if decoded.dtype == np.int16:
        decoded = decoded / np.float32(32768)
    return decoded, frames[0].sample_rate
