"""Telling that a stream's bytes are no raw samples, though any bytes would pass for some."""

import io
import re

from unspoof.audio.demuxing import unsigned_format
from unspoof.audio.formats import refusal
from unspoof.audio.ranges import Range
from unspoof.service.limits import Refusal

# Each has 45 or more fixed bits, so that hours of samples do not spell one by chance.
_ANYWHERE = {
    "WebM or Matroska": rb"\x1aE\xdf\xa3.{1,8}B\x86\x81|\x1fC\xb6u\x01\xff\xff\xff",
    "Ogg": rb"OggS\x00[\x00-\x07]",
    "FLAC": rb"fLaC[\x00\x80]\x00\x00\x22",
    "MP4": rb"ftyp(?<=\x00\x00\x00.ftyp)|mfhd\x00\x00\x00\x00",
    "AIFF": rb"FORM....AIF[FC]",
    "CAF": rb"caff\x00\x01\x00\x00",
    "AU": rb"\.snd\x00\x00\x00",
    "AMR": rb"#!AMR(?:\n|-WB)",
    "SILK": rb"#!SILK_V3",
    "SPHERE": rb"NIST_1A\n",
    "WMA": rb"0&\xb2u\x8ef\xcf\x11",
    "FLV": rb"FLV\x01.\x00\x00\x00\x09",
    "AVI": rb"RIFF....AVI ",
    "big-endian or 64-bit WAV": rb"R(?:IFX|F64)....WAVE|riff\.\x91\xcf\x11",
}
_AT_THE_START = {
    "WebM or Matroska": rb"\x1aE\xdf\xa3|\x1fC\xb6u",
    "WavPack": rb"wvpk.....\x04",
    "MP3 or AAC": rb"ID3[\x02-\x04]\x00",
    "MPEG-TS": rb"G\x40.{186}(?:G.{187}){4}|....G\x40.{186}(?:....G.{187}){4}",
    "MPEG-PS": rb"\x00\x00\x01\xba.{8,17}\x00\x00\x01[\xbb-\xef]",
}
_OPENING_BYTES = 1 << 14
_FRAMED = {"mp3": "MP3 or MP2", "aac": "AAC", "ac3": "AC-3", "eac3": "E-AC-3"}
_LONGEST_MARK = 16


class ContainerWatch:
    """Is shown a stream's bytes, cut anywhere, and refuses a container by its name."""

    def __init__(self) -> None:
        self._opening = self._recent = b""

    def look(self, data: bytes) -> None:
        recent = self._recent + data
        self._recent = recent[-_LONGEST_MARK:]
        names = [name for name, mark in _ANYWHERE.items() if re.search(mark, recent, re.S)]
        if room := _OPENING_BYTES - len(self._opening):
            self._opening += data[:room]
            names += _opening_names(self._opening)
        if names:
            raise Refusal(
                415,
                f"the stream holds {names[0]}, not raw samples; "
                "decode it first, or send the whole file to POST /check",
            )


def _opening_names(opening: bytes) -> list[str]:
    found = {name: bool(re.match(mark, opening, re.S)) for name, mark in _AT_THE_START.items()}
    found["RTP packets"] = _is_rtp(opening)
    found["a compressed file"] = bool(refusal(opening))
    names = [name for name, is_found in found.items() if is_found]
    framed = unsigned_format(Range.of(io.BytesIO(opening)))
    return [*names, _FRAMED[framed]] if framed in _FRAMED else names


def _is_rtp(opening: bytes) -> bool:
    """Packets that name one source, and count up."""
    if not opening.startswith(b"\x80"):
        return False
    counters = re.findall(rb"\x80.(..)...." + re.escape(opening[8:12]), opening, re.S)
    numbers = [int.from_bytes(counter) for counter in counters[:3]]
    return [(number - numbers[0]) % 65536 for number in numbers] == [0, 1, 2]
