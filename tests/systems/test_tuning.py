"""What `tuned` is fed, and what keeps its fine-tuning from undoing the encoder."""

import numpy as np
import pytest
import torch
from toy_speech import utterance

from unspoof.audio import RATE, bandwidth
from unspoof.audio.conditions import signal_to_noise
from unspoof.systems import passband
from unspoof.systems.networks.degrading import at_length, degraded, in_passband
from unspoof.systems.networks.fine_tuning import spliced
from unspoof.systems.passband import Passband

WAVES = torch.tensor(
    np.stack([Passband().extract(utterance(take, 2, speaker=take))[:RATE] for take in range(4)])
)


def test_a_crop_is_levelled_as_a_recording_is_when_it_is_scored(monkeypatch):
    monkeypatch.setattr(passband, "energy_gate", lambda samples: np.ones(100, bool))
    speech = np.random.default_rng(0).standard_normal(RATE).astype("f")
    speech[2000::4000] = 60
    expected, found = Passband().extract(speech), in_passband(torch.tensor(speech)[None])[0]
    np.testing.assert_allclose(found[400:-400], expected[400:-400], rtol=0.02, atol=0.02)


def test_each_wave_meets_a_channel_of_its_own():
    torch.manual_seed(0)
    hiss = WAVES[:1] + 0.01 * torch.randn(RATE)
    waves = degraded(hiss.repeat(100, 1), 1).numpy()
    assert 8 <= sum(bandwidth(wave) < 4200 for wave in waves) <= 35
    assert sum(signal_to_noise(wave) < signal_to_noise(hiss[0].numpy()) - 6 for wave in waves) >= 10
    untouched = degraded(hiss.repeat(20, 1), 0)
    likeness = torch.cosine_similarity(untouched, hiss)
    assert likeness.abs().min() > 0.99 and likeness.min() < 0 < likeness.max()
    assert degraded(torch.zeros(20, RATE), 2).isfinite().all()


def test_another_speed_moves_the_pitch_and_keeps_the_level():
    tone = torch.sin(2 * torch.pi * 200 * torch.arange(20_000) / RATE)[None]
    faster = at_length(tone, RATE)[0]
    assert torch.fft.rfft(faster).abs().argmax() == 250
    assert float(faster.std() / tone.std()) == pytest.approx(1, rel=1e-3)


def test_a_splice_goes_over_to_the_wave_before():
    waves = spliced(torch.arange(3.0)[:, None].repeat(1, 4), torch.tensor([0.5, 1, 0.25]))
    assert waves.tolist() == [[0, 0, 2, 2], [1, 1, 1, 1], [2, 1, 1, 1]]


@pytest.mark.slow
def test_batch_norms_change_nothing_but_what_a_step_does(quality):
    def moved_by_a_step():
        before = quality.train()(WAVES)[-1].detach()
        with torch.no_grad():
            for convolution in quality.convolutions:
                convolution.bias += 1e-3
            moved = (quality(WAVES)[-1] - before).std()
            for convolution in quality.convolutions:
                convolution.bias -= 1e-3
        return moved

    expected, upset = quality(WAVES)[-1], moved_by_a_step()
    quality.eval().add_batch_norms(WAVES)
    torch.testing.assert_close(quality.eval()(WAVES)[-1], expected, atol=2e-3, rtol=0)
    assert moved_by_a_step() < upset / 100
