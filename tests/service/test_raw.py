import struct

import av
import numpy as np
import pytest
from toy_speech import utterance

from unspoof.service.encodings import ENCODINGS
from unspoof.service.limits import Refusal
from unspoof.service.raw import RawAudio

SPEECH = utterance(0, 2, speaker=7)
PCM = np.round(32768 * SPEECH[8000:9000]).astype("<i2").tobytes()
NOTE = b"LIST" + struct.pack("<I", 5) + b"INFOx\0"


def read(data, size, rate=None, encoding=None):
    audio = RawAudio(rate, ENCODINGS.get(encoding))
    pieces = [audio.read(data[at : at + size]) for at in range(0, len(data), size)]
    return np.concatenate([*pieces, audio.read(b"", is_last=True)]), audio.rate


def wav(data, length=None, tag=1, bits=16, rate=16000, before=b"", after=b""):
    fields = struct.pack("<IHHIIHH", 16, tag, 1, rate, rate * bits // 8, bits // 8, bits)
    length = struct.pack("<I", len(data) if length is None else length)
    return b"RIFF\n\0\0\0WAVEfmt " + fields + before + b"data" + length + data + after


@pytest.mark.parametrize("name", ["mulaw", "alaw"])
def test_every_g711_code_decodes_as_in_ffmpeg(name):
    codec = av.CodecContext.create(f"pcm_{name}", "r")
    codec.sample_rate, codec.layout = 8000, "mono"
    [frame] = codec.decode(av.Packet(codes := bytes(range(256))))
    np.testing.assert_array_equal(32768 * ENCODINGS[name].decode(codes), frame.to_ndarray()[0])


@pytest.mark.parametrize(
    "data",
    [
        wav(PCM),
        wav(PCM, before=NOTE, after=NOTE + NOTE),
        wav(PCM, length=0),
        wav(PCM, length=0xFFFFFFFF),
        wav(PCM, length=600),
        wav(PCM[:600], after=NOTE) + wav(b"") + wav(PCM[600:]),
        wav(PCM[:601], length=10**6) + wav(PCM[600:]),
        PCM[:600] + wav(PCM[600:]),
    ],
    ids=["plain", "notes", "no length", "endless", "stale", "slices", "cut short", "midway"],
)
def test_wav_headers_are_never_scored_wherever_the_cuts_fall(data):
    for size in (1, 2, 5, 13, 44, 607, 10**6):
        samples, _ = read(data, size, 16000)
        np.testing.assert_array_equal(samples, np.frombuffer(PCM, "<i2") / 32768)


def test_a_pad_byte_is_no_click_and_letters_of_a_header_are_samples():
    codes = b"\xffRIFF\xff\xff\xff\xffWAV\xffRI"
    for size in (1, 7, 1000):
        samples, rate = read(3 * wav(codes, tag=7, bits=8, rate=8000, after=b"\0"), size)
        np.testing.assert_array_equal(samples, ENCODINGS["mulaw"].decode(3 * codes))
        assert rate == 8000


def test_a_header_gives_the_format(encoded):
    samples, rate = read(encoded(SPEECH, "wav", "pcm_f32le", 16000), 999)
    np.testing.assert_array_equal(samples, SPEECH.astype(np.float32))
    assert rate == 16000


def test_headers_that_cannot_be_followed_are_refused(encoded):
    for data, rate, cause in [
        (wav(PCM), 8000, "says s16 at 16000 Hz, but the stream is s16 at 8000 Hz"),
        (wav(PCM) + wav(PCM, rate=8000), None, "at 8000 Hz, but"),
        (PCM + wav(PCM, tag=7, bits=8), 16000, "says mulaw"),
        (wav(PCM, bits=24), None, "pcm_s24le"),
        (encoded(SPEECH, "wav", "pcm_s16le", layout="stereo"), None, "2 channels"),
        (wav(PCM)[:36] + b"\x7f" * 100, None, "damaged"),
    ]:
        with pytest.raises(Refusal, match=cause):
            read(data, 7, rate)


@pytest.mark.parametrize(
    ("form", "codec", "name"),
    [
        ("webm", "libopus", "WebM"),
        ("ogg", "libopus", "Ogg"),
        ("flac", "flac", "FLAC"),
        ("mp4", "aac", "MP4"),
        ("aiff", "pcm_s16be", "AIFF"),
        ("au", "pcm_mulaw", "AU"),
        ("caf", "pcm_s16le", "CAF"),
        ("w64", "pcm_s16le", "64-bit WAV"),
        ("flv", "aac", "FLV"),
    ],
)
def test_containers_are_refused_by_name(encoded, form, codec, name):
    data = encoded(SPEECH, form, codec, 48000)
    for rate, size in [(48000, 1), (None, 10**6), (48000, 160)]:
        with pytest.raises(Refusal, match=name):
            read(data, size, rate)


def test_frames_and_packets_are_refused_by_name(encoded):
    mp3s = [encoded(SPEECH, "mp3", "libmp3lame", rate) for rate in (8000, 16000, 44100)]
    packets = [struct.pack(">BBHII", 128, 0, n, 160 * n, 77) + PCM[:160] for n in range(9)]
    for data, name in [
        (mp3s[0], "MP3"),
        *((mp3[mp3.index(b"\xff") :], "MP3") for mp3 in mp3s),
        (encoded(SPEECH, "adts", "aac"), "AAC"),
        (encoded(SPEECH, "mpegts", "aac"), "MPEG-TS"),
        (encoded(SPEECH, "mp2", "mp2", 48000), "MP2"),
        *((encoded(SPEECH, "ac3", "ac3", rate), "holds AC-3") for rate in (32000, 44100, 48000)),
        (encoded(SPEECH, "eac3", "eac3", 48000), "E-AC-3"),
        (encoded(SPEECH, "mpeg", "mp2", 48000), "MPEG-PS"),
        (encoded(SPEECH, "wv", "wavpack"), "WavPack"),
        (b"".join(packets), "RTP"),
        (b"\2#!SILK_V3" + PCM, "SILK"),
    ]:
        with pytest.raises(Refusal, match=name):
            read(data, 100, encoding="mulaw")


def test_quiet_samples_are_no_frames():
    rng = np.random.default_rng(0)
    for second in (0xFB, 0xF3, 0xF9, 0xF1, 0xFD, 0xF5) * 20:
        hiss = rng.choice([*range(0xF0, 0x100), *range(0x70, 0x80)], 4094).astype("u1").tobytes()
        assert len(read(bytes([0xFF, second]) + hiss, 4096, encoding="mulaw")[0]) == 4096
