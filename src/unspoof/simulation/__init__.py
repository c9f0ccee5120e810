"""Attacks and channels: 16 kHz samples in, samples out, with every choice drawn from `rng`."""
