"""Decoding, resampling and speech activity. Audio inside unspoof is 16 kHz mono float32."""

from unspoof.audio.activity import FRAME, bandwidth, levelled_speech, speech_mask
from unspoof.audio.decoding import MAX_SECONDS, AudioFile
from unspoof.audio.encoding import write_audio
from unspoof.audio.finding import find_audio
from unspoof.audio.formats import AUDIO_SUFFIXES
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
    "find_audio",
    "find_speech",
    "levelled_speech",
    "open_audio",
    "read_audio",
    "resample",
    "speech_mask",
    "voice_channels",
    "write_audio",
]
