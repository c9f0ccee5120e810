"""Attacks and channels: 16 kHz samples in, samples out, with every choice drawn from `rng`."""

Notes = dict[str, object]
"""The settings that were drawn for one recording."""
