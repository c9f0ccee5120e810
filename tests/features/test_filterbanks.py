import kaldi_native_fbank as kaldi
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.fft import dct
from toy_speech import utterance

from unspoof.features import Lfcc, Mfcc

SPEECH = utterance(0, seconds=3.21)


def plain_cepstra(samples, emphasis, window, hop, fft_size, edges, warp, log, kept):
    x = samples.astype(float)
    x = np.append(x[0], x[1:] - emphasis * x[:-1])
    bins = warp(np.arange(fft_size // 2 + 1) * 16000 / fft_size)
    bank = np.array([np.interp(bins, edges[k : k + 3], [0, 1, 0]) for k in range(len(edges) - 2)])
    starts = range(0, len(x) - window + 1, hop)
    frames = [x[start : start + window] * np.hamming(window) for start in starts]
    power = np.abs(np.fft.rfft(frames, fft_size)) ** 2
    return dct(log(power @ bank.T + 2.22e-16), norm="ortho")[:, :kept]


def mel(hertz):
    return 1127 * np.log(1 + hertz / 700)


@pytest.mark.parametrize("fft_size", [400, 512, 2048])
def test_mfcc_equals_its_plain_twin(fft_size):
    edges = np.linspace(mel(20), mel(8000), 42)
    expected = plain_cepstra(SPEECH, 0.97, 400, 160, fft_size, edges, mel, np.log, 20)
    assert_allclose(Mfcc(fft_size=fft_size).statics(SPEECH), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("preset", "emphasis", "window", "fft_size", "filters", "high_hz", "kept"),
    [
        ("2019", 0.97, 320, 512, 20, 8000, 20),
        ("2021-LA", 0, 480, 1024, 70, 4000, 19),
        ("2021-DF", 0, 480, 1024, 70, 4000, 19),
        ("2021-PA", 0, 480, 1024, 70, 8000, 19),
    ],
)
def test_lfcc_presets_equal_their_plain_twins(
    preset, emphasis, window, fft_size, filters, high_hz, kept
):
    samples, hop = SPEECH[:50_011], window // 2
    emphasised = np.append(samples[0], samples[1:] - emphasis * samples[:-1].astype(float))
    padded = np.pad(emphasised, (0, -len(samples) % hop))
    edges = np.linspace(0, high_hz, filters + 2)
    expected = plain_cepstra(padded, 0, window, hop, fft_size, edges, np.asarray, np.log10, kept)
    assert_allclose(Lfcc.parse({"preset": preset}).statics(samples), expected, atol=1e-3)


def test_mfcc_agrees_with_kaldi():
    options = kaldi.MfccOptions()
    options.frame_opts.dither, options.frame_opts.remove_dc_offset = 0, False
    options.frame_opts.window_type, options.frame_opts.preemph_coeff = "hamming", 0
    options.mel_opts.num_bins, options.num_ceps = 40, 20
    options.use_energy, options.cepstral_lifter = False, 0
    # Kaldi emphasises each frame on its own, so it is given the emphasised signal.
    samples = SPEECH * 32768
    online = kaldi.OnlineMfcc(options)
    online.accept_waveform(16000, np.append(samples[0], samples[1:] - 0.97 * samples[:-1]))
    expected = [online.get_frame(t) for t in range(online.num_frames_ready)]
    assert_allclose(Mfcc().statics(samples), expected, atol=2e-3)


def test_without_the_dct_frames_are_log_energies():
    energies = Mfcc(dct=False).statics(SPEECH)
    assert_allclose(dct(energies, norm="ortho")[:, :20], Mfcc().statics(SPEECH), atol=1e-4)
