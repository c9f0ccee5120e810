"""Which speech in each channel is its own, and not a copy, crosstalk or echo of another's."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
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
from unspoof.audio.vad import CONTEXT, SpeechDetector, block_speech

_SIZE = 512
_TAPER = np.hanning(_SIZE).astype(np.float32)
_BINS = slice(10, 108)  # The telephone band.
_DEPTH = 10 ** (-40 / 20)
_REACH_FRAMES = 12
_FAINTLY_ALIKE, _SAME_SPEECH, _A_COPY = 0.1, 0.55, 0.75
_MATCHED_FRAMES = 15
_OWN_DB = 5.0
# In frames: a microphone some metres away, and the round trip of a slow line.
_AT_ONCE, _LONGEST_ECHO = 1, 55
_LEADER_DB = 10.0
_SCRAP_FRAMES = 30


class PartyDetector(SpeechDetector):
    """Is fed samples by channel, and gives each moment of speech to the one channel that spoke it.

    That is the channel that has it first. Of those that have it at once it is `leader`, unless
    another is far louder. Speech that an echo does not drown stays with its speaker.
    """

    def __init__(self, channels: int, leader: int) -> None:
        self._samples = np.zeros((CONTEXT, channels), np.float32)
        self._order = sorted(range(channels), key=lambda channel: channel != leader)

    def _detect(self, block: Samples) -> Mask:
        found = np.zeros((len(block) // FRAME, block.shape[1]), bool)
        channels: dict[int, _Channel] = {}
        for rank, index in enumerate(self._order):
            samples = np.ascontiguousarray(block[:, index])
            if not any(np.array_equal(samples, other.samples) for other in channels.values()):
                channels[index] = _Channel(samples, 0.0 if rank else _LEADER_DB)
        for index, channel in channels.items():
            found[:, index] = channel.own(
                [each for each in channels.values() if each is not channel]
            )
        return found


class _Channel:
    def __init__(self, samples: Samples, advantage: float) -> None:
        self.samples, self.speech = samples, block_speech(samples)
        self.peaks = running_max(frame_levels(samples), _REACH_FRAMES, _REACH_FRAMES)
        self.claim = self.peaks + advantage

    def own(self, others: list["_Channel"]) -> Mask:
        own = self.speech.copy()
        for other in others:
            if (own & widen(other.speech, _REACH_FRAMES, _LONGEST_ECHO)).any():
                own &= ~self._borrowed_from(other)
        # Two channels never agree on the very edges of the speech that they share.
        is_beside = widen(self.speech & ~own, 1, 1)
        for start, stop in runs(own):
            if stop - start < _SCRAP_FRAMES and is_beside[start:stop].any():
                own[start:stop] = False
        return own

    def _borrowed_from(self, other: "_Channel") -> Mask:
        frames = np.arange(len(self.speech))
        lags = np.arange(-_LONGEST_ECHO, _LONGEST_ECHO + 1)
        then = np.clip(frames[:, None] - lags, 0, len(frames) - 1)
        likeness = moving_average(
            (self.pattern @ other.pattern.T)[frames[:, None], then], _REACH_FRAMES
        )
        best = likeness.argmax(axis=1)
        may_borrow = (lags > _AT_ONCE) | ((lags >= -_AT_ONCE) & (self.claim < other.claim)[:, None])
        is_match = self.speech & (likeness.max(axis=1) > _SAME_SPEECH) & may_borrow[frames, best]
        # A path has one delay and one gain, which tell its sound where the likeness is weak.
        path = np.bincount(best[is_match], minlength=1).argmax()
        is_match &= abs(best - path) <= 1
        if is_match.sum() < _MATCHED_FRAMES:
            return np.zeros(len(frames), bool)
        gains = self.peaks - other.peaks[then[:, path]]
        is_explained = gains < np.median(gains[is_match]) + _OWN_DB
        is_alike = likeness[:, path] > np.where(is_explained, _FAINTLY_ALIKE, _A_COPY)
        was_spoken = widen(other.speech, _REACH_FRAMES, _REACH_FRAMES)[then[:, path]]
        return is_alike & was_spoken & may_borrow[:, path]

    @cached_property
    def pattern(self) -> NDArray[np.float32]:
        """How the spectrum moves, as a unit vector for each frame. No gain or filter changes it."""
        padded = np.pad(self.samples, (_SIZE - FRAME) // 2)
        frames = sliding_window_view(padded, _SIZE)[::FRAME]
        spectra = np.abs(np.fft.rfft(frames * _TAPER, norm="ortho")[:, _BINS])
        peaks = running_max(spectra.max(axis=1), _REACH_FRAMES, _REACH_FRAMES)[:, None]
        logs = np.log(spectra + _DEPTH * peaks + 1e-9)
        moves = logs - moving_average(logs, _REACH_FRAMES)
        moves -= moves.mean(axis=1, keepdims=True)
        return moves / (np.linalg.norm(moves, axis=1, keepdims=True) + 1e-3)
