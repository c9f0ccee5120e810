"""What a file's bytes say of themselves: where a recording begins, and what is only metadata."""

import re
import struct

import numpy as np

from unspoof.audio.ranges import Range

# FFmpeg's demuxers for self-contained formats. Given a playlist, it would open what that names.
DEMUXERS = (
    "aac,ac3,aiff,amr,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,ogg,"
    "w64,wav,wv"
)
# How a file begins: three fixed bytes, and enough more never to turn up by chance in audio.
_SIGNATURES = {
    b"RIF": rb"[FX]....(?:WAVE|AVI )",
    b"RF6": rb"4....WAVE",
    b"BW6": rb"4....WAVE",
    b"rif": rb"f\x2e\x91\xcf\x11",
    b"FOR": rb"M....AIF[FC]",
    b"caf": rb"f\0\x01\0\0",
    b".sn": rb"d\0\0.{6}\0\0\0",
    b"NIS": rb"T_1A\n",
    b"fLa": rb"C[\0\x80]\0\0\x22",
    b"Ogg": rb"S\0\x02\0\0\0\0",
    b"fty": rb"p(?<=\0\0..ftyp)(?!hei|hev|mif|msf|avi|crx|jp2|jpx|jxl)",  # Those are pictures.
    b"\x1aE\xdf": rb"\xa3.{1,8}\x42[\x82\x86]",
    b"0&\xb2": rb"\x75\x8e\x66\xcf\x11",
    b"#!A": rb"MR(?:-WB)?\n",
    b"FLV": rb"\x01.\0\0\0\x09",
    b"wvp": rb"k.....\x04.{6}\0{4}(?!\0{4}).{5}[\x08-\x0f\x18-\x1f]",  # The first block.
    b"ID3": rb"[\x02-\x04]\0.[\0-\x7f]{4}[A-Z]{2}[A-Z0-9]",
}
_SIGNATURE = re.compile(
    b"|".join(re.escape(first) + rest for first, rest in _SIGNATURES.items()), re.DOTALL
)
# Wherever a signature lies, an aligned pair of bytes is its first two or its next two.
_PAIRS = np.zeros(1 << 16, bool)
_PAIRS[np.frombuffer(b"".join(first[:2] + first[1:] for first in _SIGNATURES), np.uint16)] = True
_SCAN = 1 << 16
# A chunk's name and size in RIFF, AIFF, CAF and W64, and the bytes that the size leaves out.
_CHUNKS = {"<4sI": 8, ">4sI": 8, ">4sQ": 12, "<4s12xQ": 0}
_PADDED_NAME = re.compile(rb"\0{0,7}(?!data)([A-Za-z_][ -~]{3})")
_TAG = re.compile(rb"ID3[\x02-\x04]\0.[\0-\x7f]{4}", re.DOTALL)
_PADDING = b"\0\xff"

_LINEAR = {f".sln{khz}": khz * 1000 for khz in (12, 16, 24, 32, 48, 96, 192)} | {".sln44": 44_100}
# Telephony's files, as Asterisk, FreeSWITCH and SoX name them: a demuxer, or the rate of PCM.
HEADERLESS: dict[str, str | int] = {
    **dict.fromkeys((".ul", ".ulaw", ".ulw", ".mulaw", ".pcmu"), "mulaw"),
    **dict.fromkeys((".al", ".alaw", ".alw", ".pcma"), "alaw"),
    ".gsm": "gsm",
    ".g722": "g722",
    ".g729": "g729",
    ".sln": 8000,
    ".slin": 8000,
    **_LINEAR,
}
AUDIO_SUFFIXES = frozenset(HEADERLESS) | frozenset(
    ".3g2 .3ga .3gp .aac .ac3 .aif .aifc .aiff .amr .au .avi .awb .caf .ds2 .dss .eac3 .ec3 "  # noqa: SIM905
    ".flac .flv .m2ts .m4a .m4b .m4v .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mpga .oga .ogg "
    ".opus .pcm .raw .rf64 .shn .silk .sph .spx .ts .vox .w64 .wav .wave .weba .webm .wma .wmv "
    ".wv".split()
)
CONVERT = "convert it, as with: ffmpeg -i IN OUT.flac"
_UNREADABLE = {
    rb"\x02?#!SILK_V3": "is SILK, as WeChat and Skype save voice notes; "
    "convert it with silk-v3-decoder",
    rb"ajkg[\x01-\x03]": f"is compressed with shorten; {CONVERT}",
    rb"NIST_1A\n.*sample_coding \S+ \S*shorten": "is SPHERE compressed with shorten; "
    "convert it with: sph2pipe -f wav IN OUT",
    rb"\.snd.{8}\0\0\0[\x17\x19\x1a]": "holds G.721 or G.723 ADPCM, which FFmpeg misreads; "
    "convert it with: sndfile-convert -pcm16 IN OUT",
    # Monkey's Audio, TTA, TAK, Musepack, VOC, NUT, RealMedia, MXF, QCP and little-endian AU.
    rb"MAC .\x0f...\0|TTA1[\x01\x02]\0.\0|tBaK[\x01\x81].\0\0|MPCKSH|Creative Voice File\x1a"
    rb"|nut/multimedia container\0|\.RMF\0\0\0|\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02"
    rb"|RIFF....QLCM|dns\...\0\0": f"is in a format that unspoof does not read; {CONVERT}",
}
_UNREADABLE_START = re.compile(b"|".join(b"(%b)" % start for start in _UNREADABLE), re.DOTALL)


def refusal(head: bytes) -> str | None:
    """Why a recording that begins so is not read."""
    match = _UNREADABLE_START.match(head)
    return [*_UNREADABLE.values()][match.lastindex - 1] if match and match.lastindex else None


def is_signed(head: bytes) -> bool:
    return bool(_SIGNATURE.match(head, 4 if head[4:8] == b"ftyp" else 0))


def next_signature(data: Range, at_tags: bool = False) -> int:
    """Where another file begins after the range's start, or else the range's end."""
    for base in range(0, len(data), _SCAN):
        content = data.read(base, _SCAN + 64)
        pairs = np.frombuffer(content, np.uint16, len(content) // 2)
        for index in (2 * np.flatnonzero(_PAIRS.take(pairs))).tolist():
            if match := _SIGNATURE.match(content, index - 1) or _SIGNATURE.match(content, index):
                start = base + match.start() - 4 * match[0].startswith(b"ftyp")
                if start > 0 and (at_tags or not match[0].startswith(b"ID3")):
                    return start
    return len(data)


def after_tags(data: Range) -> Range:
    """What follows any leading ID3 tags."""
    while _TAG.match(head := data.read(0, 10)):
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:])))
        data = data[size + (20 if head[5] & 0x10 else 10) :]
    return data


def after_chunks(data: Range) -> Range:
    """What follows any leading chunks, which have a name and a size that fits, and tags."""
    while name := _PADDED_NAME.match((data := after_tags(data)).read(0, 12)):
        chunk = data[name.start(1) :]
        head = chunk.read(0, 32).ljust(32, b"\xff")
        sizes = (struct.unpack_from(layout, head)[1] + rest for layout, rest in _CHUNKS.items())
        size = next((size for size in sizes if 8 <= size <= len(chunk)), 0)
        if not size or is_signed(head):
            break
        data = chunk[size:]
    return data


def after_boxes(data: Range) -> int:
    """Where an MP4's boxes end. Its edits may leave packets unplayed, and its index comes last."""
    position = 0
    while (head := data.read(position, 16))[4:8].strip().isalnum():
        size = int.from_bytes(head[:4]) or len(data)
        position += max(int.from_bytes(head[8:]) if size == 1 else size, 8)
    return position


def before_tags(data: Range) -> Range:
    """What precedes any final ID3, APE and Lyrics3 tags."""
    while True:
        tail, size = data[-128:].read(0, 128), 0
        if tail[-32:-24] == b"APETAGEX":
            size = int.from_bytes(tail[-20:-16], "little") + (32 if tail[-9] & 0x80 else 0)
        elif tail.endswith(b"LYRICS200") and tail[-15:-9].isdigit():
            size = int(tail[-15:-9]) + 15
        elif len(tail) == 128 and tail.startswith(b"TAG") and (0 in tail or b"  " in tail):
            size = 128
        if not 0 < size <= len(data):
            return data
        data = data[:-size]


def holds_more_than(data: Range, limit: float) -> bool:
    """Whether more than `limit` of its bytes are not padding."""
    for base in range(0, len(data), _SCAN):
        if (limit := limit - len(data.read(base, _SCAN).translate(None, _PADDING))) < 0:
            return True
    return False
