"""All of a file's audio is read, or the file is refused with the cause."""

import io
import struct
from functools import cache

import av
import numpy as np
import pytest
from audio_files import OTHER, SPEECH, decoded, encoded, wav

from unspoof import AudioError
from unspoof.audio import RATE, AudioFile

PCM = (SPEECH * 32768).astype("<i2")
NOISE = np.random.default_rng(0).bytes(20_000)
BARE = {"write_xing": "0", "id3v2_version": "0"}
FORMATS = {
    "wav": ("wav", "pcm_s16le", {}),
    "mu-law wav": ("wav", "pcm_mulaw", {}),
    "rf64": ("wav", "pcm_s24le", {"rf64": "always"}),
    "w64": ("w64", "pcm_s16le", {}),
    "aiff": ("aiff", "pcm_s16be", {}),
    "caf": ("caf", "pcm_s16be", {}),
    "au": ("au", "pcm_s16be", {}),
    "flac": ("flac", "flac", {}),
    "wavpack": ("wv", "wavpack", {}),
    "mp3": ("mp3", "libmp3lame", {}),
    "bare mp3": ("mp3", "libmp3lame", BARE),
    "aac": ("adts", "aac", {}),
    "ac3": ("ac3", "ac3", {"rate": 44_100}),
    "eac3": ("eac3", "eac3", {"rate": 48_000}),
    "m4a": ("ipod", "alac", {}),
    "fragmented mp4": ("mp4", "aac", {"movflags": "empty_moov", "frag_duration": "500000"}),
    "ogg": ("ogg", "libopus", {}),
    "matroska": ("matroska", "flac", {}),
    "live webm": ("webm", "libopus", {"live": "1", "piped": True}),
    "ts": ("mpegts", "mp2", {}),
    "mpg": ("mpeg", "mp2", {}),
    "flv": ("flv", "aac", {}),
    "avi": ("avi", "pcm_s16le", {}),
    "asf": ("asf", "libmp3lame", {}),
}
each_format = pytest.mark.parametrize("name", FORMATS)


@cache
def sample(name):
    container, codec, options = FORMATS[name]
    return encoded(container, codec, SPEECH, **options)


STATING = ("wav", "mu-law wav", "rf64", "aiff", "au", "flac", "mp3", "matroska", "asf")


@each_format
def test_a_cut_file_is_read_up_to_the_cut(name):
    content, whole = sample(name), decoded(sample(name))
    assert abs(len(whole) - len(SPEECH)) < 0.15 * RATE
    content = content[: int(0.77 * len(content))]
    if name in ("m4a", "wavpack"):  # The one has lost its index, and the other is one block.
        with pytest.raises(AudioError, match="damaged"):
            decoded(content)
        return
    left = decoded(content)
    assert 0.9 * RATE < len(left) < len(whole)
    np.testing.assert_allclose(left[: RATE // 2], whole[: RATE // 2], atol=1e-6)
    if name in STATING:
        assert AudioFile("cut", content).declared_seconds == pytest.approx(2, abs=0.1)


def test_an_avi_cut_in_its_index_is_whole():
    content = encoded("avi", "libmp3lame", np.tile(SPEECH, 4))
    np.testing.assert_array_equal(decoded(content[:-100]), decoded(content))


def test_a_header_that_promises_hours_refuses_nothing():
    content = bytearray(sample("flac"))
    content[22:26] = (7 * 3600 * RATE).to_bytes(4)
    np.testing.assert_array_equal(decoded(bytes(content))[:, 0], SPEECH)


@pytest.mark.parametrize("name", ["bare mp3", "aac", "ogg", "live webm", "ts"])
def test_no_length_is_declared_from_a_guess(name):
    assert AudioFile("stream", sample(name)).declared_seconds is None


def test_a_stretch_declares_its_own_length():
    assert AudioFile("a", sample("wav"), start=0.5, end=1.25).declared_seconds == 0.75


def test_a_video_cd_is_read_past_its_padding():
    content = encoded("vcd", "mp2", SPEECH, rate=44_100)
    content = content.replace(b"\0\0\1\xba", bytes(20) + b"\0\0\1\xba")[20:]
    assert abs(len(decoded(content)) - len(SPEECH)) < 0.15 * RATE


@each_format
def test_tags_and_padding_change_nothing(name):
    item = struct.pack("<II", len(NOISE), 0) + b"Cover\0" + NOISE
    ape = item + b"APETAGEX" + struct.pack("<IIII8x", 2000, len(item) + 32, 1, 0)
    id3v1, id3v2 = b"TAGtitle".ljust(128, b"\0"), b"ID3\4\0\0\0\0\x20\0APIC" + NOISE[:4092]
    whole = decoded(sample(name))
    # Before zeros, FFmpeg drops AC-3's last frame and keeps an MP3 encoder's padding.
    whole = whole[: len(SPEECH) - 600]
    for tail in (id3v1, ape + id3v1, id3v2, bytes(9000)):
        samples = decoded(sample(name) + tail)
        np.testing.assert_allclose(samples[: len(whole)], whole, atol=1e-7)
        assert np.abs(samples[len(SPEECH) + RATE // 8 :]).max(initial=0) == 0


@each_format
def test_joined_files_are_read_whole(name):
    for second in (name, "wav", "ogg"):
        expected = len(decoded(sample(name))) + len(decoded(sample(second)))
        assert abs(len(decoded(sample(name) + sample(second))) - expected) < 0.1 * RATE


@pytest.mark.parametrize("first", ["wav", "m4a"])
def test_a_stream_with_no_signature_is_read_after_a_file(first):
    tail = decoded(sample("bare mp3"))[-RATE:]
    np.testing.assert_array_equal(decoded(sample(first) + sample("bare mp3"))[-RATE:], tail)


@pytest.mark.parametrize("first", ["aiff", "flac", "ogg", "live webm", "wavpack", "asf"])
def test_a_join_that_cannot_be_placed_is_refused(first):
    with pytest.raises(AudioError, match=r"joined.*each file on its own"):
        decoded(sample(first) + sample("bare mp3"))


@pytest.mark.parametrize("name", ["flac", "mp3", "aac", "m4a", "matroska", "ts"])
def test_bytes_left_unread_are_refused(name):
    with pytest.raises(AudioError, match="damaged"):
        decoded(sample(name) + 2 * NOISE)


def test_a_cut_wav_is_not_completed_by_the_next():
    samples = decoded(wav(PCM.tobytes())[:40_044] + sample("wav"))
    np.testing.assert_array_equal(samples[:, 0], np.append(SPEECH[:20_000], SPEECH))


def test_packets_that_do_not_decode_are_refused():
    content = encoded("ipod", "aac", SPEECH)
    with pytest.raises(AudioError, match="damaged"):
        decoded(content[:3000] + b"\1" * 6000 + content[9000:])


def test_a_broadcast_between_two_others_is_not_passed_over():
    long = encoded("mpegts", "mp2", np.tile(SPEECH, 4), rate=48_000, bit_rate=384_000)
    other = encoded("mpegts", "mp2", OTHER, mpegts_start_pid="500")
    with pytest.raises(AudioError, match="joined"):
        decoded(long + other + long)


def test_cover_art_between_joined_mp3_files_is_no_damage():
    art = b"ID3\4\0\0\0\1\0\0APIC" + NOISE[:16_380]
    assert len(decoded(2 * (art + sample("mp3")))) == 2 * len(SPEECH)


def test_an_mp4_box_is_not_taken_for_a_program_stream():
    box = b"\0\0\x01\xbafree".ljust(0x1BA, b"x")
    assert len(decoded(sample("m4a") + box * 4)) == len(SPEECH)


@pytest.mark.parametrize("name", ["wav", "caf", "au", "flac", "matroska"])
def test_a_file_written_to_a_pipe_is_whole(name):
    container, codec, _ = FORMATS[name]
    np.testing.assert_array_equal(
        decoded(encoded(container, codec, SPEECH, piped=True))[:, 0], SPEECH
    )


def test_a_piped_wav_that_needs_a_decoder_is_whole():
    audio = AudioFile("a", encoded("wav", "pcm_mulaw", SPEECH, piped=True))
    assert (sum(map(len, audio.blocks())), audio.declared_seconds) == (len(SPEECH), None)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x80000000, 0xFFFFFFFF, 2 * 10**9, 16_000])
def test_a_placeholder_or_stale_size_in_a_wav_is_ignored(size):
    content = bytearray(wav(PCM.tobytes()))
    content[4:8] = content[40:44] = struct.pack("<I", size)
    np.testing.assert_array_equal(decoded(bytes(content))[:, 0], SPEECH)
    assert AudioFile("a", bytes(content)).declared_seconds == (0.5 if size == 16_000 else None)


@pytest.mark.parametrize("name", ["mu-law wav", "rf64", "w64", "aiff", "caf", "au", "flac"])
def test_what_follows_a_stale_header_is_read_or_refused(name):
    container, codec, options = FORMATS[name]
    early = encoded(container, codec, SPEECH[:8000], **options)
    header = 42 if name == "flac" else len(early) - (len(sample(name)) - len(early)) // 3
    content = early[:header] + sample(name)[header:]
    assert content != sample(name)
    if name in ("w64", "aiff", "caf"):
        with pytest.raises(AudioError, match="stale header"):
            decoded(content)
    else:
        np.testing.assert_array_equal(decoded(content), decoded(sample(name)))


def test_chunks_after_the_samples_are_not_samples():
    chunks = b"cue " + struct.pack("<I", 3) + b"abc\0LIST" + struct.pack("<I", 600) + NOISE[:600]
    np.testing.assert_array_equal(decoded(wav(PCM.tobytes()) + chunks)[:, 0], SPEECH)


@pytest.mark.parametrize(
    "content",
    [
        wav(PCM.astype(">i2").tobytes(), order=">"),
        wav(SPEECH.astype(">f4").tobytes(), tag=3, bits=32, block=4, order=">"),
        wav((PCM.astype("<i8") << 48).tobytes(), bits=64, block=8, valid=64),
        wav((PCM.astype("<i4") << 16).tobytes(), bits=32, block=4, valid=24),
        encoded("matroska", "pcm_s24le", SPEECH),
    ],
    ids=["big-endian", "big-endian floats", "64 bits", "24 in 32", "24 in Matroska"],
)
def test_unusual_samples_are_read_exactly(content):
    np.testing.assert_array_equal(decoded(content)[:, 0], SPEECH)


def test_a_bitstream_that_poses_as_pcm_is_decoded():
    bursts = encoded("spdif", "ac3", SPEECH, rate=48_000)
    audio = AudioFile("a.wav", wav(bursts))
    assert np.concatenate(list(audio.blocks())).std() == pytest.approx(SPEECH.std(), rel=0.2)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", wav(NOISE, tag=0x38, bits=4, block=82), "NMS ADPCM.*convert"),
        ("a.wav", wav(NOISE, bits=24, block=4), "24 bits.*convert"),
        *(
            ("a.au", b".snd" + struct.pack(">5I", 24, 0, code, 8000, 1) + NOISE, "G.72.*convert")
            for code in (23, 25, 26)
        ),
        ("a.voc", b"Creative Voice File\x1a" + NOISE, "does not read.*convert"),
        ("a.amr", b"\x02#!SILK_V3" + NOISE, "SILK.*convert"),
        ("a.shn", b"ajkg\x02" + NOISE, "shorten.*convert"),
        ("a.sph", b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\n", "sph2pipe"),
        ("a.ulaw", b"version https://git-lfs.github.com/spec/v1\n", "is text"),
        ("a.pcm", PCM.tobytes(), "no header.*convert"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_rightly_is_refused_by_name(name, content, cause):
    with pytest.raises(AudioError, match=cause):
        decoded(content, name)


@pytest.mark.parametrize(
    ("name", "container", "codec", "rate"),
    [
        ("call.ulaw", "mulaw", "pcm_mulaw", 8000),
        ("call.AL", "alaw", "pcm_alaw", 8000),
        ("call.g722", "g722", "g722", RATE),
        ("call.sln", "s16le", "pcm_s16le", 8000),
        ("call.sln16", "s16le", "pcm_s16le", RATE),
        ("really-wav.ulaw", "wav", "pcm_s16le", RATE),
    ],
)
def test_a_headerless_file_is_known_by_its_extension(name, container, codec, rate):
    expected = decoded(encoded("wav", codec, SPEECH, rate=rate))
    np.testing.assert_array_equal(
        decoded(encoded(container, codec, SPEECH, rate=rate), name), expected
    )


@pytest.mark.parametrize(
    ("container", "codec", "options"), [("mp3", "libmp3lame", BARE), ("adts", "aac", {})]
)
def test_the_rate_and_channels_may_change_midway(container, codec, options):
    mono = encoded(container, codec, SPEECH, rate=22_050, **options)
    stereo = encoded(container, codec, np.stack([0 * OTHER, OTHER]), rate=44_100, **options)
    samples, first = decoded(stereo + mono), decoded(stereo)
    np.testing.assert_allclose(samples[: len(first)], first, atol=1e-4)
    assert samples[-RATE:].std(axis=0) == pytest.approx([decoded(mono)[-RATE:].std()] * 2, abs=1e-3)


@pytest.mark.parametrize(("left", "gain"), [(0, 0.5), (-1, 1)])
def test_channels_that_come_midway_are_mixed_in_and_never_cancel(left, gain):
    mono = encoded("mp3", "libmp3lame", np.tile(SPEECH, 4), **BARE)
    stereo = encoded("mp3", "libmp3lame", np.stack([left * OTHER, OTHER]), **BARE)
    expected = gain * decoded(stereo)[-RATE:, 1].std()
    assert decoded(mono + stereo)[-RATE:].std() == pytest.approx(expected, rel=0.05)


def test_every_track_gives_channels_in_step():
    stereo = np.stack([OTHER, -OTHER])
    samples = decoded(encoded("matroska", "flac", SPEECH, (stereo, 48_000, 4.5)))
    assert samples.shape == (6 * RATE, 3)
    np.testing.assert_array_equal(samples[:, 0], np.pad(SPEECH, (0, 4 * RATE)))
    np.testing.assert_allclose(samples[:, 1:].T, np.pad(stereo, ((0, 0), (72_000, 0))), atol=0.03)


@each_format
def test_no_corruption_gives_a_traceback(name):
    rng = np.random.default_rng(0)
    for _ in range(5):
        content = np.frombuffer(sample(name), np.uint8).copy()
        content[rng.integers(0, 80, 2)] = rng.choice([0, 255, 77], 2)
        try:
            assert np.isfinite(decoded(content[: rng.choice([50, len(content)])].tobytes())).all()
        except AudioError as error:
            assert error.cause


@pytest.mark.parametrize("is_zero", [False, True])
def test_clusters_after_a_stale_segment_size_are_read(is_zero):
    content = bytearray(encoded("matroska", "flac", SPEECH, cluster_time_limit="500"))
    field = content.index(b"\x18\x53\x80\x67") + 4
    last_cluster = content.rindex(b"\x1f\x43\xb6\x75")
    content[field + 1 : field + 8] = (0 if is_zero else last_cluster - field - 8).to_bytes(7)
    np.testing.assert_array_equal(decoded(bytes(content))[:, 0], SPEECH)


@pytest.mark.parametrize(
    ("container", "codec"), [("ogg", "libopus"), ("mp4", "aac"), ("mpegts", "mp2")]
)
def test_a_second_track_is_read(container, codec):
    samples = decoded(encoded(container, codec, 0 * OTHER, SPEECH))
    assert samples.std(axis=0) == pytest.approx([0, SPEECH.std()], abs=0.2 * float(SPEECH.std()))


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("bits", ["16", "24"])
def test_a_short_flac_file_needs_no_demuxer(monkeypatch, channels, bits):
    content = io.BytesIO()
    with av.open(content, "w", "flac") as file:
        layout, form = ("mono", "stereo")[channels - 1], "s16" if bits == "16" else "s32"
        stream = file.add_stream("flac", rate=RATE, layout=layout, format=form)
        frame = av.AudioFrame.from_ndarray(np.tile(SPEECH, (channels, 1)), "fltp", layout)
        frame.sample_rate = RATE
        file.mux([*stream.encode(frame), *stream.encode(None)])
    monkeypatch.delattr(av, "open")
    np.testing.assert_array_equal(decoded(content.getvalue()).T, [SPEECH] * channels)
