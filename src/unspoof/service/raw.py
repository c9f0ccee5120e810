"""From a stream's bytes, cut anywhere, to samples. WAV headers are read, and never scored."""

import re

import numpy as np

from unspoof.audio import Samples
from unspoof.service.encodings import ENCODINGS, TELEPHONE_RATE, Encoding
from unspoof.service.limits import Refusal
from unspoof.service.probing import WavHeader, container_name, wav_header

_WAV = re.compile(rb"RIFF....WAVE", re.S)
_WAV_BEGUN = re.compile(rb"R(?:I(?:F(?:F.{0,7})?)?)?\Z", re.S)
_WAV_BYTES = 12
# Metadata after the samples has a name and a size under 1 MiB. Other bytes there are more samples.
_TRAILER = re.compile(rb"[A-Za-z_][\w ]{3}(..[\0-\x0f]\0)", re.S)
_MAX_HEADER_BYTES = 1 << 20
_OPENING_BYTES = 1 << 14


class RawAudio:
    """The format comes from the arguments, from a WAV header, or from both if they agree."""

    def __init__(self, rate: int | None, encoding: Encoding | None) -> None:
        self._rate, self._encoding = rate, encoding
        self._unread = self._opening = b""
        self._probed = self._to_skip = 0
        self._header: WavHeader | None = None
        self._declared: int | None = None  # Bytes of samples that the last header still promises.
        self._is_padded = False

    @property
    def rate(self) -> int:
        if self._rate is not None:
            return self._rate
        if self._encoding is not None and self._encoding.is_g711:
            return TELEPHONE_RATE
        raise Refusal(
            400,
            "the stream's `rate` is unknown; connect to /stream?rate=HZ, "
            "or say encoding=mulaw or alaw, or begin with a WAV header",
        )

    def read(self, data: bytes, is_last: bool = False) -> Samples:
        """The samples so far, but for the few bytes that may begin a header or a sample."""
        self._refuse_containers(data, is_last)
        self._unread += data
        pieces = [np.empty(0, np.float32)]
        while waiting := len(self._unread):
            if self._to_skip:
                self._to_skip -= len(self._take(self._to_skip))
            elif waiting < _WAV_BYTES and not is_last:
                break
            elif _WAV.match(self._unread):
                self._read_header(is_last)
            elif self._declared == 0:
                self._read_trailer()
                continue
            else:
                pieces.append(self._read_samples(is_last))
            if len(self._unread) == waiting:
                break
        return np.concatenate(pieces)

    def _refuse_containers(self, data: bytes, is_last: bool) -> None:
        """Any bytes would pass for samples. The opening is probed each time that it doubles."""
        self._opening += data[: _OPENING_BYTES - len(self._opening)]
        size = len(self._opening)
        is_due = size >= min(2 * self._probed, _OPENING_BYTES) or is_last
        if is_due and size > max(self._probed, _WAV_BYTES - 1) and not _WAV.match(self._opening):
            self._probed = size
            if name := container_name(self._opening):
                raise Refusal(
                    415,
                    f"the stream holds {name}, not raw samples; "
                    "decode it first, or send the whole file to POST /check",
                )

    def _take(self, count: int) -> bytes:
        taken, self._unread = self._unread[:count], self._unread[count:]
        return taken

    def _read_samples(self, is_last: bool) -> Samples:
        header = _WAV.search(self._unread)
        begun = None if is_last else _WAV_BEGUN.search(self._unread, len(self._unread) - _WAV_BYTES)
        end = found.start() if (found := header or begun) else len(self._unread)
        encoding = self._encoding or ENCODINGS["s16"]
        whole = end - end % encoding.dtype.itemsize
        if self._declared is not None and self._declared <= whole:
            end, self._declared = self._declared, 0
        elif not header:
            end = whole
        if self._declared:
            self._declared -= end
        self._rate, self._encoding = self.rate, encoding
        return encoding.decode(self._take(end)[: end - end % encoding.dtype.itemsize])

    def _read_header(self, is_last: bool) -> None:
        # A sender of short slices repeats one header, which FFmpeg then reads only once.
        if not (self._header and self._unread.startswith(self._header.content)):
            self._header = wav_header(self._unread)
        if header := self._header:
            encoding = self._adopt(header)
            self._take(len(header.content))
            # A live writer cannot know the length, and puts anything there.
            is_whole = header.data_bytes % encoding.dtype.itemsize == 0
            self._declared = header.data_bytes if is_whole else None
            self._is_padded = header.data_bytes % 2 == 1
        elif is_last or len(self._unread) > _MAX_HEADER_BYTES:
            raise Refusal(415, "the stream's WAV header is damaged, or has over 1 MiB of metadata")

    def _read_trailer(self) -> None:
        if self._is_padded and self._unread[0] == 0:
            self._take(1)
        elif chunk := _TRAILER.match(self._unread):
            size = int.from_bytes(chunk[1], "little")
            self._to_skip = chunk.end() + size + size % 2
        else:
            self._declared = None
        self._is_padded = False

    def _adopt(self, header: WavHeader) -> Encoding:
        encoding = {each.codec: each for each in ENCODINGS.values()}.get(header.codec)
        if header.channels != 1 or encoding is None:
            raise Refusal(
                415,
                f"the stream's WAV header says {header.channels} channels of {header.codec}; "
                f"stream one channel of {', '.join(ENCODINGS)}, or send the file to POST /check",
            )
        so_far = self._rate or header.rate, self._encoding or encoding
        if so_far != (header.rate, encoding):
            raise Refusal(
                400,
                f"a WAV header says {encoding.name} at {header.rate} Hz, "
                f"but the stream is {so_far[1].name} at {so_far[0]} Hz",
            )
        self._rate, self._encoding = so_far
        return encoding
