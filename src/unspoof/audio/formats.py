"""What a file's bytes say of themselves: where a recording begins, and what is only metadata."""

import re
import struct

import numpy as np

from unspoof.audio.ranges import Range

# Telephony's files, as Asterisk, FreeSWITCH and SoX name them: FFmpeg's demuxer, and the rate.
HEADERLESS = {
    **dict.fromkeys((".ul", ".ulaw", ".ulw", ".mulaw", ".pcmu"), ("mulaw", 8000)),
    **dict.fromkeys((".al", ".alaw", ".alw", ".pcma"), ("alaw", 8000)),
    ".gsm": ("gsm", 8000),
    ".g722": ("g722", 16_000),
    ".g729": ("g729", 8000),
    ".sln": ("s16le", 8000),
    ".slin": ("s16le", 8000),
    ".sln44": ("s16le", 44_100),
    **{f".sln{khz}": ("s16le", khz * 1000) for khz in (12, 16, 24, 32, 48, 96, 192)},
}
CONVERT = "convert it, as with: ffmpeg -i IN OUT.flac"
MISREAD = "holds {}, which FFmpeg misreads; convert it with: sndfile-convert -pcm16 IN OUT"
# How a recording that is not read begins, and what to tell its owner.
UNREADABLE = {
    rb"\x02?#!SILK_V3": "is SILK, as WeChat and Skype save voice notes; "
    "convert it with silk-v3-decoder",
    rb"ajkg[\x01-\x03]": f"is compressed with shorten; {CONVERT}",
    rb"NIST_1A\n.*sample_coding \S+ \S*shorten": "is SPHERE compressed with shorten; "
    "convert it with: sph2pipe -f wav IN OUT",
    rb"\.snd.{8}\0\0\0[\x17\x19\x1a]": MISREAD.format("G.721 or G.723 ADPCM"),
    # Monkey's Audio, TTA, TAK, Musepack, VOC, NUT, RealMedia, MXF, QCP and little-endian AU.
    rb"MAC .\x0f...\0|TTA1[\x01\x02]\0.\0|tBaK[\x01\x81].\0\0|MPCKSH|Creative Voice File\x1a"
    rb"|nut/multimedia container\0|\.RMF\0\0\0|\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02"
    rb"|RIFF....QLCM|dns\...\0\0": f"is in a format that unspoof does not read; {CONVERT}",
}
# How a file begins: three fixed bytes, and enough more never to turn up by chance in audio.
_SIGNATURES = {
    b"RIF": rb"[FX]....(?:WAVE|AVI )",
    b"RF6": rb"4....WAVE",
    b"BW6": rb"4....WAVE",
    b"rif": rb"f\x2e\x91\xcf\x11",  # W64
    b"FOR": rb"M....AIF[FC]",
    b"caf": rb"f\0\x01\0\0",
    b".sn": rb"d\0\0.{6}\0\0\0",  # AU
    b"NIS": rb"T_1A\n",
    b"fLa": rb"C[\0\x80]\0\0\x22",
    b"Ogg": rb"S\0\x02\0\0\0\0",
    b"fty": rb"p(?<=\0\0..ftyp)(?!hei|hev|mif|msf|avi|crx|jp2|jpx|jxl)",  # MP4, but no picture
    b"\x1aE\xdf": rb"\xa3.{1,8}\x42[\x82\x86]",  # Matroska
    b"0&\xb2": rb"\x75\x8e\x66\xcf\x11",  # WMA
    b"#!A": rb"MR(?:-WB)?\n",
    b"FLV": rb"\x01.\0\0\0\x09",
    b"wvp": rb"k.....\x04.{6}\0{4}(?!\0{4}).{5}[\x08-\x0f\x18-\x1f]",  # WavPack's first block
    b"ID3": rb"[\x02-\x04]\0.[\0-\x7f]{4}[A-Z]{2}[A-Z0-9]",
}
_SIGNATURE = re.compile(b"|".join(re.escape(a) + b for a, b in _SIGNATURES.items()), re.DOTALL)
# The pattern is slow, so it is tried only at pairs of bytes that a signature's first three hold.
_PAIRS = np.zeros(1 << 16, bool)
_PAIRS[np.frombuffer(b"".join(first[:2] + first[1:] for first in _SIGNATURES), np.uint16)] = True
_STEP = 1 << 17
# A chunk's name and size in RIFF, AIFF, CAF and W64, and the bytes that the size leaves out.
_CHUNKS = {"<4xI": 8, ">4xI": 8, ">4xQ": 12, "<16xQ": 0}


def refusal(head: bytes) -> str | None:
    return next((why for start, why in UNREADABLE.items() if re.match(start, head, re.S)), None)


def is_signed(head: bytes) -> bool:
    return bool(_SIGNATURE.match(head, 4 if head[4:8] == b"ftyp" else 0))


def next_signature(data: Range, after: int = 0, at_tags: bool = True) -> int:
    """Where another file begins, or else the range's end."""
    for base in range(after, len(data), _STEP):
        content = bytes(data[base : base + _STEP + 64])
        pairs = np.frombuffer(content, np.uint16, len(content) // 2)
        for index in (2 * np.flatnonzero(_PAIRS.take(pairs))).tolist():
            if match := _SIGNATURE.match(content, index - 1) or _SIGNATURE.match(content, index):
                start = base + match.start() - 4 * match[0].startswith(b"ftyp")
                if start >= max(after, 1) and (at_tags or not match[0].startswith(b"ID3")):
                    return start
    return len(data)


def after_tags(data: Range) -> Range:
    """What follows any leading ID3 tags."""
    while re.match(rb"ID3[\x02-\x04]\0.[\0-\x7f]{4}", head := bytes(data[:10]), re.DOTALL):
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:])))
        data = data[size + (20 if head[5] & 0x10 else 10) :]
    return data


def after_metadata(data: Range) -> Range:
    """What follows any leading tags and chunks. A chunk has a name, and a size that fits."""
    data = after_tags(data)
    while name := re.match(rb"\0{0,7}(?!data)([A-Za-z_][ -~]{3})", bytes(data[:12])):
        chunk = data[name.start(1) :]
        head = bytes(chunk[:32]).ljust(32, b"\xff")
        sizes = [struct.unpack_from(layout, head)[0] + rest for layout, rest in _CHUNKS.items()]
        if head.startswith(b"idx1"):  # An AVI's last chunk, in which a cut may fall.
            return chunk[sizes[0] :]
        fitting = [size for size in sizes if 8 <= size <= len(chunk)]
        if not fitting or is_signed(head):
            break
        data = after_tags(chunk[fitting[0] :])
    return data


def before_tags(data: Range) -> Range:
    """What precedes any final ID3 and APE tags."""
    while True:
        tail, size = bytes(data[-128:]), 0
        if tail[-32:-24] == b"APETAGEX":
            size = int.from_bytes(tail[-20:-16], "little") + (32 if tail[-9] & 0x80 else 0)
        elif tail.startswith(b"TAG") and (0 in tail or b"  " in tail):
            size = 128
        if not 0 < size <= len(data):
            return data
        data = data[:-size]


def holds_more_than(data: Range, limit: float) -> bool:
    """Whether more than `limit` of its bytes are not padding."""
    for base in range(0, len(data), _STEP):
        if (limit := limit - len(bytes(data[base : base + _STEP]).translate(None, b"\0\xff"))) < 0:
            return True
    return False
