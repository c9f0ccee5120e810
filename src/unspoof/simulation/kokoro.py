"""Text to speech by Kokoro, a StyleTTS 2 network, from the phonemes of the espeak-ng program."""

# ruff: noqa: RUF001 (phonetic letters)
import functools
import json
import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unspoof.audio import Samples
from unspoof.errors import UnspoofError
from unspoof.native.runtime import Graph
from unspoof.simulation import Notes, tts
from unspoof.simulation.sentences import invent_text

KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
_ADVICE = "set UNSPOOF_KOKORO_VOICES to a folder of Kokoro's .bin files"
_RATE = 24_000
_STYLES = (510, 256)  # A voice has a style for each count of phonemes.
_WORDS_A_SECOND = 3

# Kokoro's spelling of espeak-ng's IPA, in which ^ ties two letters. Replaced in this order.
_SPELLING = {
    "a^ɪ": "I", "a^ʊ": "W", "e^ɪ": "A", "ɔ^ɪ": "Y", "o^ʊ": "O", "ə^ʊ": "Q", "e^ə": "ɛː",
    "d^ʒ": "ʤ", "t^ʃ": "ʧ", "ə^l": "ᵊl", "^": "", "n\u0329": "ᵊn",
    "ɚ": "əɹ", "r": "ɹ", "ɹɹ": "ɹ", "ɾ": "T", "ʔ": "t", "o": "ɔ",
}  # fmt: skip
_AMERICAN = {"ɜːɹ": "ɜɹ", "ɜː": "ɜɹ", "ː": ""}


def find_voices() -> tuple[str, ...]:
    """The files of all voices, from the folder UNSPOOF_KOKORO_VOICES or else from Hugging Face."""
    tts.find_voices("espeak-ng")
    folder = os.environ.get("UNSPOOF_KOKORO_VOICES")
    if not folder:
        with tts.hub_for("Kokoro's voices", _ADVICE) as hub:
            folder = hub.snapshot_download(KOKORO, allow_patterns="voices/*.bin") + "/voices"
    voices = sorted(Path(folder).expanduser().absolute().glob("*.bin"))
    if not voices:
        raise UnspoofError(f"{folder} has no voices; {_ADVICE}")
    for voice in voices:
        if voice.stat().st_size != 4 * np.prod(_STYLES):
            raise UnspoofError(f"{voice} is not a whole voice of Kokoro 1.0")
    _fetch_network()
    return tuple(map(str, voices))


def speak(voices: Sequence[str], seconds: float, rng: np.random.Generator) -> tuple[Samples, Notes]:
    """An invented text of about `seconds`, in one voice or, half of the time, a blend of two."""
    chosen = [Path(voice) for voice in rng.permutation(voices)[: rng.integers(1, 3)]]
    shares = rng.dirichlet([3] * len(chosen))
    styles = np.average([np.fromfile(voice, "<f4") for voice in chosen], 0, shares)
    styles = styles.astype(np.float32).reshape(_STYLES)
    pace = round(rng.uniform(0.9, 1.2), 2)  # above 1 is slower
    # Every word costs time, so the last sentence is broken off.
    words = int(_WORDS_A_SECOND * seconds / pace) + 2
    text = " ".join(invent_text(rng, words).split()[:words])

    network, vocabulary = _load_network()
    pieces = []
    is_british = chosen[shares.argmax()].name.startswith("b")
    for line in textwrap.wrap(phonemes(text, is_british), len(styles) - 1):
        tokens = [vocabulary[letter] for letter in line if letter in vocabulary]
        inputs: dict[str, NDArray[Any]] = {
            "input_ids": np.array([[0, *tokens, 0]], np.int64),
            "style": styles[None, len(tokens)],
            "speed": np.array([1 / pace], np.float32),
        }
        pieces.append(network(inputs)[0].ravel())
    notes: Notes = {"voice": "+".join(voice.stem for voice in chosen), "pace": pace, "text": text}
    return tts.to_working_rate(np.concatenate(pieces), _RATE), notes


def phonemes(text: str, is_british: bool) -> str:
    """With the text's punctuation, at which espeak-ng only starts a new line."""
    arguments = ["-q", "--ipa", "--tie=^", "-v", "en-gb" if is_british else "en-us", "--stdin"]
    clauses = filter(None, tts.run("espeak-ng", arguments, text).splitlines())
    punctuation = iter(re.findall(r"[,.?!]", text))
    spelt = " ".join(clause.strip() + next(punctuation, "") for clause in clauses)
    for ipa, own in (_SPELLING if is_british else _SPELLING | _AMERICAN).items():
        spelt = spelt.replace(ipa, own)
    return spelt


def _fetch_network() -> list[Path]:
    """In float32: the 8-bit network is little faster, and its rounding would be a trace."""
    with tts.hub_for(KOKORO, "check the connection to Hugging Face") as hub:
        return [Path(hub.hf_hub_download(KOKORO, f)) for f in ("onnx/model.onnx", "tokenizer.json")]


@functools.cache
def _load_network() -> tuple[Graph, dict[str, int]]:
    graph, tokenizer = (file.read_bytes() for file in _fetch_network())
    return Graph(graph), json.loads(tokenizer)["model"]["vocab"]
