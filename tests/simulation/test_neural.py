"""Kokoro and Mimi, with tiny networks in place of their downloads."""

# ruff: noqa: RUF001 (phonetic letters)
import json
import shutil

import numpy as np
import onnx
import pytest
from toy_speech import utterance

from unspoof.audio import RATE
from unspoof.augmentation.acoustics import rms
from unspoof.augmentation.measured import Measured
from unspoof.errors import UnspoofError
from unspoof.simulation import kokoro, neural, plan, tts
from unspoof.simulation.attacks import Tools, expand, spoof

LIVE = utterance(0)
LETTERS = " ,.?!AIOQTWYᵊabdfhijklmnpstuvwzɑɐɒæɔðʤəɛɜɡɪŋθɹʃʧʊʌʒˈˌːᵻ"
# Says 50 ms for each token, as a tone whose frequency at 24 kHz is the mean of the style.
TONE = """<ir_version: 8, opset_import: ["": 15]>
tone (int64[1, N] input_ids, float[1, 256] style, float[1] speed) => (float[M] wave)
<float zero = {0}, float one = {1}, float each = {1200}, float turn = {0.000261799}> {
    tokens = Size(input_ids)
    count = Cast<to = 1>(tokens)
    length = Mul(count, each)
    times = Range(zero, length, one)
    hertz = ReduceMean<keepdims = 0>(style)
    step = Mul(hertz, turn)
    phase = Mul(times, step)
    wave = Sin(phase)
}"""

needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.fixture
def voices(tmp_path, monkeypatch):
    """A folder with a voice of 200 Hz and one of 400."""
    files = tmp_path / "model.onnx", tmp_path / "tokenizer.json"
    onnx.save(onnx.parser.parse_model(TONE), files[0])
    files[1].write_text(json.dumps({"model": {"vocab": {c: ord(c) for c in LETTERS}}}))
    monkeypatch.setattr(kokoro, "_fetch_network", lambda: files)
    monkeypatch.setattr(kokoro, "_load_network", kokoro._load_network.__wrapped__)
    for name, hertz in {"am_low": 200, "bf_high": 400}.items():
        np.full((510, 256), hertz, "<f4").tofile(tmp_path / f"{name}.bin")
    monkeypatch.setenv("UNSPOOF_KOKORO_VOICES", str(tmp_path))
    return tmp_path


@needs_espeak
def test_kokoro_speaks_in_each_voice_and_in_blends(voices):
    pitches = {}
    for seed in range(12):
        speech, notes = kokoro.speak(kokoro.find_voices(), 1, rng(seed))
        pitches[notes["voice"]] = np.abs(np.fft.rfft(speech)).argmax() * RATE / len(speech)
    assert [pitches.pop("am_low"), pitches.pop("bf_high")] == pytest.approx([200, 400], abs=2)
    assert 205 < min(pitches.values()) <= max(pitches.values()) < 395


@needs_espeak
def test_kokoro_says_a_text_longer_than_its_network_takes(voices):
    speech, notes = kokoro.speak(kokoro.find_voices()[:1], 60, rng())
    letters = len(kokoro.phonemes(notes["text"], is_british=False))
    assert letters > 510
    assert len(speech) / RATE == pytest.approx(letters / 20, rel=0.01)


@needs_espeak
def test_kokoro_is_an_attack_that_follows_its_seed(voices):
    attacks, tools = plan.gather_tools(["kokoro"], Measured(), [])
    fake, again, other = (spoof(*attacks, LIVE, None, rng(seed), tools)[0] for seed in (0, 0, 1))
    assert (fake.shape, rms(fake)) == (LIVE.shape, pytest.approx(rms(LIVE), rel=0.01))
    assert np.array_equal(fake, again)
    assert not np.array_equal(fake, other)


@needs_espeak
@pytest.mark.parametrize(
    ("is_british", "spelt"),
    [(False, "nˈO, ʤˈYs? wˈI wˈAt."), (True, "nˈQ, ʤˈYs? wˈI wˈAt.")],
    ids=["american", "british"],
)
def test_phonemes_have_kokoros_spelling_and_the_texts_punctuation(is_british, spelt):
    assert kokoro.phonemes("No, Joyce? Why wait.", is_british).replace("ˌ", "ˈ") == spelt


@needs_espeak
def test_missing_or_cut_off_voices_are_named(voices, monkeypatch):
    (voices / "am_low.bin").write_bytes(bytes(1024))
    with pytest.raises(UnspoofError, match=r"am_low\.bin is not a whole voice"):
        kokoro.find_voices()
    monkeypatch.setenv("UNSPOOF_KOKORO_VOICES", str(voices / "typo"))
    with pytest.raises(UnspoofError, match="typo has no voices; set UNSPOOF_KOKORO_VOICES"):
        kokoro.find_voices()


def test_the_large_networks_run_only_when_named(monkeypatch):
    for module, loader in (tts, "find_voices"), (kokoro, "find_voices"), (neural, "load_mimi"):
        monkeypatch.setattr(module, loader, lambda *_: ())
    unnamed, _ = plan.gather_tools([], Measured(), [])
    assert not {"mimi", "kokoro"} & {*unnamed, *expand(["synthetic", "tts"])}
    assert plan.gather_tools(["neural"], Measured(), [])[0] == ["mimi", "kokoro"]


@pytest.fixture
def mimi(monkeypatch):
    """The real architecture, narrow and untrained."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    widths = ["hidden_size", "intermediate_size", "codebook_dim", "upsample_groups", "head_dim"]
    config = transformers.MimiConfig(
        **dict.fromkeys([*widths, "vector_quantization_hidden_dimension", "codebook_size"], 8),
        num_filters=2,
        num_hidden_layers=1,
    )
    model = transformers.MimiModel(config).eval()
    for name, buffer in model.named_buffers():
        if name.endswith("embed_sum"):
            buffer.normal_()
    monkeypatch.setattr(neural, "load_mimi", lambda: model)
    return model


@pytest.mark.slow
@pytest.mark.parametrize("length", [RATE, RATE + 1, 15_359])
def test_mimi_keeps_the_length_and_level(mimi, length):
    live = LIVE[:length]
    fake, _ = spoof("mimi", live, None, rng(), Tools())
    assert (fake.shape, fake.dtype) == (live.shape, np.float32)
    assert rms(fake) == pytest.approx(rms(live), rel=0.01)
    assert abs(np.corrcoef(fake, live)[0, 1]) < 0.7


def test_mimi_hears_24_khz_at_one_level_and_reports_its_bit_rate(mimi, monkeypatch):
    heard, codes, decode = [], [], mimi.decode
    mimi.encoder.register_forward_pre_hook(lambda _, inputs: heard.append(inputs[0].numpy()))
    monkeypatch.setattr(mimi, "decode", lambda given: codes.append(given) or decode(given))
    (loud, notes), (quiet, _) = (neural.through_mimi(g * LIVE, rng()) for g in (1, 1 / 64))
    assert heard[0].size == pytest.approx(1.5 * len(LIVE), abs=10)
    assert heard[1] == pytest.approx(heard[0], abs=1e-6)
    assert 64 * quiet == pytest.approx(loud, abs=1e-6)
    assert notes["bit_rate"] == codes[0].shape[1] * 11 * 12.5
