"""Text to speech by installed programs. Each runs as its own process, since some are GPL."""

import functools
import json
import logging
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from scipy import signal
from scipy.io import wavfile

from unspoof.audio import RATE, Samples
from unspoof.errors import UnspoofError, require
from unspoof.simulation import Notes
from unspoof.simulation.sentences import invent_text

log = logging.getLogger(__name__)

INSTALL = {
    "flite": "apt install flite",
    "espeak-ng": "apt install espeak-ng",
    "festival": "apt install festival festvox-us-slt-hts festvox-kallpc16k festvox-kdlpc16k",
    "piper": "pipx install piper-tts",
}
# "en" is British English, which espeak-ng gives no timbre when it is called "en-gb".
_ACCENTS = ("en-us", "en", "en-gb-scotland", "en-gb-x-rp", "en-gb-x-gbclan", "en-029")
_TIMBRES = ("m1", "m2", "m3", "m4", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2")
VOICES = {
    "flite": ("awb", "kal16", "rms", "slt"),
    "espeak-ng": tuple(f"{accent}+{timbre}" for accent in _ACCENTS for timbre in _TIMBRES),
    "festival": ("cmu_us_slt_arctic_hts", "kal_diphone", "ked_diphone"),
    "piper": ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high"),
}


def find_voices(program: str, piper_models: Sequence[Path] = ()) -> tuple[str, ...]:
    """The voices that a program can speak with here, or an error that says what to install."""
    _executable(program)
    if program == "piper":
        models = piper_models or [_fetch_piper_model(voice) for voice in VOICES[program]]
        for needed in (Path(f"{model}{suffix}") for model in models for suffix in ("", ".json")):
            if not needed.is_file():
                raise UnspoofError(f"a Piper voice needs the file {needed}")
        return tuple(str(model.absolute()) for model in models)
    if program == "festival":
        installed = run(program, ["--batch", "(print (voice.list))"], "")
        if voices := tuple(voice for voice in VOICES[program] if voice in installed):
            return voices
        raise UnspoofError(f"festival has no English voice: run {INSTALL[program]}")
    return VOICES[program]


def speak(
    program: str, voices: Sequence[str], seconds: float, rng: np.random.Generator
) -> tuple[Samples, Notes]:
    """An invented text that takes at least about `seconds` to say."""
    voice, text = str(rng.choice(voices)), invent_text(rng, words=int(4 * seconds) + 2)
    pace = round(rng.uniform(0.9, 1.2), 2)  # above 1 is slower
    notes: Notes = {"voice": Path(voice).stem, "pace": pace, "text": text}
    shift = 1.0
    with tempfile.TemporaryDirectory() as folder:
        wave = Path(folder, "speech.wav")
        if program == "flite":
            arguments = ["-voice", voice, "--setf", f"duration_stretch={pace}", "-t", text, "-o"]
        elif program == "espeak-ng":
            arguments = ["-v", voice, "-s", str(round(165 / pace)), "--stdin", "-w"]
        elif program == "piper":
            speakers, rate = _seed_piper_model(Path(voice), Path(folder, "voice.onnx"), rng)
            # Played faster or slower, a voice is a smaller or larger person's. It must still
            # fill the band.
            shift = max(round(rng.uniform(0.88, 1.14), 2), RATE / rate)
            notes |= {"speaker": int(rng.integers(speakers)), "shift": shift}
            arguments = ["-m", "voice.onnx", "-s", str(notes["speaker"])]
            arguments += ["--length-scale", f"{pace * shift:.3f}", "-f"]
        else:
            say = f'(utt.save.wave (SynthText "{text}") "{wave.name}" \'riff)'
            arguments, notes["pace"] = ["--batch", f"(voice_{voice})", say], 1.0
        run(program, arguments if program == "festival" else [*arguments, wave.name], text, folder)
        rate, pcm = wavfile.read(wave)
    return to_working_rate(pcm / 32768, round(rate * shift)), notes


def to_working_rate(speech: NDArray[np.floating], rate: int) -> Samples:
    """Fourier resampling keeps the top of the band, whose lack would give the spoof away."""
    return signal.resample(speech, len(speech) * RATE // rate).astype(np.float32)


@contextmanager
def hub_for(what: str, advice: str) -> Iterator[Any]:
    """The Hugging Face client, whose failures to fetch `what` become one line."""
    hub = require("huggingface_hub", "simulate")
    try:
        yield hub
    except Exception as error:  # The hub's errors and its HTTP client's share no base.
        raise UnspoofError(f"cannot fetch {what}; {advice}") from error


def _executable(program: str) -> str:
    # Piper may have been installed beside this Python, in an environment that is not active.
    found = shutil.which(program) or shutil.which(program, path=Path(sys.executable).parent)
    if found is None:
        raise UnspoofError(f"this needs the program {program}: run {INSTALL[program]}")
    return str(Path(found).absolute())


def run(program: str, arguments: list[str], text: str, folder: str | None = None) -> str:
    command = [_executable(program), *arguments]
    done = subprocess.run(command, input=text, cwd=folder, capture_output=True, encoding="utf-8")
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise UnspoofError(f"{program} failed with status {done.returncode}: {last_line}")
    return done.stdout


def _seed_piper_model(voice: Path, copy: Path, rng: np.random.Generator) -> tuple[int, int]:
    """Piper takes no seed, so a copy of the voice gets one. Gives its speaker count and rate."""
    import onnx

    try:
        model, settings = onnx.load(voice), Path(f"{voice}.json").read_bytes()
        config = json.loads(settings)
        speakers, rate = config["num_speakers"], config["audio"]["sample_rate"]
    except (DecodeError, KeyError, ValueError) as error:
        raise UnspoofError(f"{voice} and its .json are not a Piper voice: {error}") from error
    for node in model.graph.node:
        if node.op_type.startswith("Random") and all(a.name != "seed" for a in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", float(rng.integers(2**24))))
    onnx.save(model, copy)
    Path(f"{copy}.json").write_bytes(settings)
    return speakers, rate


@functools.cache
def _fetch_piper_model(voice: str) -> Path:
    locale, name, quality = voice.split("-")
    remote = f"{locale[:2]}/{locale}/{name}/{quality}/{voice}.onnx"
    log.info("Using Piper's voice %s from Hugging Face.", voice)
    with hub_for(f"Piper's voice {voice}", "give --piper-voice") as hub:
        hub.hf_hub_download("rhasspy/piper-voices", f"{remote}.json")
        return Path(hub.hf_hub_download("rhasspy/piper-voices", remote))
