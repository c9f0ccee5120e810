"""Decoding, resampling and speech detection. Audio inside unspoof is 16 kHz mono float32."""

from unspoof.audio.activity import FRAME, bandwidth
from unspoof.audio.decoding import MAX_SECONDS, AudioFile
from unspoof.audio.encoding import write_audio
from unspoof.audio.finding import AUDIO_SUFFIXES, find_audio
from unspoof.audio.pauses import energy_gate, without_pauses
from unspoof.audio.sampling import RATE, Resampler, Samples, resample
from unspoof.audio.sources import AudioSource, open_audio
from unspoof.audio.vad import SpeechDetector, find_speech
from unspoof.audio.voices import read_audio, voice_channels

__all__ = [
    "AUDIO_SUFFIXES",
    "FRAME",
    "MAX_SECONDS",
    "RATE",
    "AudioFile",
    "AudioSource",
    "Resampler",
    "Samples",
    "SpeechDetector",
    "bandwidth",
    "energy_gate",
    "find_audio",
    "find_speech",
    "open_audio",
    "read_audio",
    "resample",
    "voice_channels",
    "without_pauses",
    "write_audio",
]
