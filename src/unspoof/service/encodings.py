"""How a stream's bytes stand for samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import av
import numpy as np

from unspoof.audio import Samples

TELEPHONE_RATE = 8000


@dataclass(frozen=True)
class Encoding:
    """`codec` is FFmpeg's name for it."""

    name: str
    codec: str
    dtype: np.dtype

    @property
    def is_g711(self) -> bool:
        return self.dtype.itemsize == 1

    def decode(self, data: bytes) -> Samples:
        codes = np.frombuffer(data, self.dtype)
        values = self._g711_values[codes] if self.is_g711 else codes
        return np.divide(values, 1 if self.dtype.kind == "f" else 32768, dtype=np.float32)

    @cached_property
    def _g711_values(self) -> np.ndarray:
        decoder = cast(av.AudioCodecContext, av.CodecContext.create(self.codec, "r"))
        decoder.sample_rate, decoder.layout = TELEPHONE_RATE, "mono"
        [frame] = decoder.decode(av.Packet(bytes(range(256))))
        return frame.to_ndarray()[0]


ENCODINGS = {
    encoding.name: encoding
    for encoding in (
        Encoding("s16", "pcm_s16le", np.dtype("<i2")),
        Encoding("f32", "pcm_f32le", np.dtype("<f4")),
        Encoding("mulaw", "pcm_mulaw", np.dtype("u1")),
        Encoding("alaw", "pcm_alaw", np.dtype("u1")),
    )
}
