"""Which speech in each channel is its own, and not a copy, crosstalk or echo of another's."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unspoof.audio.activity import (
    FRAME,
    Mask,
    frame_levels,
    moving_average,
    running_max,
    runs,
    widen,
)
from unspoof.audio.sampling import Samples
from unspoof.audio.vad import CONTEXT, SpeechDetector, block_speech, stft

_BINS = slice(10, 108)  # The telephone band.
_ECHO_CORRELATION = 0.3
_LEADER_DB = 10.0
# In frames. The delays are those of a microphone some metres away, and of a slow line and back.
_CROSSTALK_DELAY, _LONGEST_DELAY = 1, 55
_REACH, _SHORTEST_REMNANT = 12, 30


class PartyDetector(SpeechDetector):
    """Is fed samples by channel, and gives each moment of speech to the one channel that spoke it.

    That is the channel that has it first. Of those that have it at once it is `leader`, unless
    another is far louder. Speech that an echo does not drown stays with its speaker.
    """

    def __init__(self, channels: int, leader: int) -> None:
        self._samples = np.zeros((CONTEXT, channels), np.float32)
        self._order = sorted(range(channels), key=lambda channel: channel != leader)

    def _detect(self, block: Samples) -> Mask:
        channels: dict[int, _Channel] = {}
        for rank, index in enumerate(self._order):
            samples = np.ascontiguousarray(block[:, index])
            if not any(np.array_equal(samples, other.samples) for other in channels.values()):
                channels[index] = _Channel(samples, 0.0 if rank else _LEADER_DB)
        found = np.zeros((len(block) // FRAME, block.shape[1]), bool)
        for index, channel in channels.items():
            others = [other for other in channels.values() if other is not channel]
            found[:, index] = _own_speech(channel, others)
        return found


class _Channel:
    def __init__(self, samples: Samples, bonus_db: float) -> None:
        self.samples, self.speech, self._bonus_db = samples, block_speech(samples), bonus_db

    @cached_property
    def level(self) -> NDArray[np.float64]:
        return running_max(frame_levels(self.samples), _REACH, _REACH) + self._bonus_db

    @cached_property
    def modulation(self) -> NDArray[np.float32]:
        """How the spectrum moves, as a unit vector for each frame. No gain or filter changes it."""
        logs = np.log(np.abs(stft(self.samples, FRAME)[:, _BINS]) + 1e-9)
        changes = logs - moving_average(logs, _REACH)
        changes -= changes.mean(axis=1, keepdims=True)
        return changes / (np.linalg.norm(changes, axis=1, keepdims=True) + 1e-3)


def _own_speech(channel: _Channel, others: list[_Channel]) -> Mask:
    own = channel.speech.copy()
    for other in others:
        if (own & widen(other.speech, _REACH, _LONGEST_DELAY)).any():
            own &= ~_is_echo(channel, other)
    # Two channels never agree on the very edges of the speech that they share.
    touches_echo = widen(channel.speech & ~own, 1, 1)
    for start, stop in runs(own):
        if stop - start < _SHORTEST_REMNANT and touches_echo[start:stop].any():
            own[start:stop] = False
    return own


def _is_echo(channel: _Channel, source: _Channel) -> Mask:
    """Which of the channel's frames repeat the source's speech, later or at once and quieter."""
    frames = np.arange(len(channel.speech))
    delays = np.arange(-_LONGEST_DELAY, _LONGEST_DELAY + 1)
    delayed = np.clip(frames[:, None] - delays, 0, frames[-1])
    products = np.take_along_axis(channel.modulation @ source.modulation.T, delayed, axis=1)
    correlations = moving_average(products, _REACH)
    is_quieter = (channel.level < source.level)[:, None]
    follows = (delays > _CROSSTALK_DELAY) | ((delays >= -_CROSSTALK_DELAY) & is_quieter)
    is_match = (correlations > _ECHO_CORRELATION) & follows
    # An echo has one delay: the one that most frames match best.
    best = correlations.argmax(axis=1)
    votes = best[channel.speech & is_match[frames, best]]
    if not len(votes):
        return np.zeros(len(frames), bool)
    delay = np.bincount(votes).argmax()
    return is_match[:, delay] & widen(source.speech, _REACH, _REACH)[delayed[:, delay]]
