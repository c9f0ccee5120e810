"""What each rule of the speech detector gains: its errors as it is, and without each rule.

    python benchmarks/speech_detection.py CORPUS... --music FOLDER --noises FOLDER

Each CORPUS, such as replay2017/manifest.csv, is a row for each label. The first also gives the
speech of the other rows. The folders are those of calls.py, and flite must be installed. A figure
is a percentage of frames; in brackets is the 95% interval of its change, from resampling
clips.
"""

import argparse
import itertools
import subprocess
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from call_audio import Sounds, at_level, echo, telephone
from scipy import signal

import unspoof
from unspoof.audio import FRAME, RATE, find_speech, parties, vad
from unspoof.audio.activity import frame_levels
from unspoof.augmentation.acoustics import background, room_response
from unspoof.simulation.tts import VOICES

PLAIN = {
    "levelling": {"_levelled": lambda steps: steps},
    "noise floor": {"_ABOVE_NOISE": 1e-3},
    "contrast": {"_CONTRAST": 1},
    "shape and contrast": {"_enhanced": lambda spectra: spectra},
    "tones": {"_TONE_IMPURITY": 0},
    "music": {"_ONSET_IN_MUSIC": vad._ONSET},
    "restarts": {"_BLOCK": 1000 * vad._BLOCK},
    "least length": {"_ONSET_STEPS": 1},
    "hangover limit": {"_HANGOVER": 120},
    "lead-in": {"_LEAD_IN": 0},
}
SPEECH_RULES = PLAIN | {
    "all of these": {name: value for rule in PLAIN.values() for name, value in rule.items()},
    "hysteresis": {"_OFFSET": vad._ONSET},
}
ECHO_RULES = {
    "remnants": {"_SHORTEST_REMNANT": 0},
    "echo removal": {"_ECHO_CORRELATION": 1},
}
ANSWERS = ("Yes.", "No.", "No thanks.", "Seven.", "Two.", "Okay.", "Correct.", "Monday.", "Six.")


def whole_frames(samples):
    return samples[: len(samples) // FRAME * FRAME]


def loud(samples):
    """The frames within 15 dB of the 97th percentile: those that must count as speech."""
    levels = frame_levels(samples)
    return levels > np.percentile(levels, 97) - 15


def everywhere(samples, value=True):
    return np.full(len(samples) // FRAME, value)


def between(clip, sound):
    """The clip with the sound on either side, the clip's loud frames, and the sound's frames."""
    clip, sound = whole_frames(clip), whole_frames(sound)
    around, within = everywhere(sound), everywhere(clip, False)
    return (
        np.r_[sound, clip, sound],
        np.r_[~around, loud(clip), ~around],
        np.r_[around, within, around],
    )


def poorly_replayed(clip, rng):
    band = rng.uniform(300, 1000), rng.uniform(3000, 7000)
    thin = signal.sosfilt(signal.butter(2, band, "band", fs=RATE, output="sos"), clip)
    distorted = np.tanh(rng.uniform(1, 8) * thin / np.abs(thin).max())
    room = room_response(rng, rng.uniform(0.2, 0.9), rng.uniform(-10, 5))
    return at_level(signal.fftconvolve(distorted, room)[: len(clip)])


def cut_word(clip, rng):
    """From 0.3 to 0.6 s around the clip's loudest frame."""
    reach = round(rng.uniform(0.15, 0.3) * RATE)
    word = clip[frame_levels(clip[reach:-reach]).argmax() * FRAME :][: 2 * reach]
    return word * signal.windows.tukey(len(word), 0.2)


def generated_words():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "word.wav")
        for voice, text in itertools.product(VOICES["flite"], ANSWERS):
            subprocess.run(["flite", "-voice", voice, "-t", text, "-o", path], check=True)
            yield unspoof.read_audio(path)


def short_answer(word, rng):
    """A trial of the word between long pauses, with noise 15 to 60 dB below it throughout."""
    word = whole_frames(at_level(word))
    before, after = rng.integers(200, 600), 200
    samples = np.pad(word, (before * FRAME, after * FRAME))
    samples += at_level(background(rng, len(samples)), -rng.uniform(15, 60))
    return telephone(samples) if rng.integers(2) else samples, np.pad(loud(word), (before, after))


def answer_cases(clips, rng):
    words = {"cut": [cut_word(clip, rng) for clip in clips], "flite": list(generated_words()) * 3}
    return {
        f"dropped: short answers, {name}": [(*short_answer(word, rng), True) for word in each]
        for name, each in words.items()
    }


def speech_cases(classes, sounds, rng):
    """Rows of trials: samples, the frames that count, and whether they are speech."""
    clips = [at_level(clip) for each in list(classes.values())[:2] for clip in each[::2]]
    clips = [clips[index] for index in rng.permutation(len(clips))]
    poor = [poorly_replayed(clip, rng) for clip in clips]
    alone = classes | {
        "by telephone": list(map(telephone, clips)),
        "poor replay": poor,
        "repeated for 20 s": [np.resize(clip, 20 * RATE) for clip in clips[:15] + poor[:15]],
        "40 dB down": [at_level(clip, -40) for clip in clips],
    }
    rows = {f"dropped: {name}": [(c, loud(c), True) for c in each] for name, each in alone.items()}
    for name, quiet in (("35 dB below", [at_level(c, -35) for c in clips]), ("poor, after", poor)):
        pairs = zip(quiet[1:], clips, strict=False)
        rows[f"dropped: {name} speech"] = [(*between(*pair)[:2], True) for pair in pairs]
    for kind in ("tones", "dtmf", "music", "noise"):
        drawn = [sounds.draw(kind, rng.uniform(4, 8), rng) for _ in range(len(clips) // 2)]
        drawn[::2] = map(telephone, drawn[::2])
        rows[f"accepted: {kind}"] = [(sound, everywhere(sound), False) for sound in drawn]
        beside = [between(c, sound[:RATE]) for c, sound in zip(clips, drawn, strict=False)]
        rows[f"accepted: {kind} beside speech"] = [(s, frames, False) for s, _, frames in beside]
    return rows | answer_cases(clips, rng)


def echo_cases(classes, rng):
    """Calls of two turns, in which the first party leaks into the second's channel."""
    clips = [whole_frames(at_level(clip)) for each in list(classes.values())[:2] for clip in each]
    rows = {}
    for index, pair in enumerate(rng.permutation(len(clips))[: len(clips) // 2 * 2].reshape(-1, 2)):
        kind = ("echo", "crosstalk", "double talk", "double talk, no echo")[index % 4]
        first, second = clips[pair[0]], at_level(clips[pair[1]], -rng.uniform(0, 20))
        start = RATE // 2 if "double" in kind else len(first) + RATE // 2
        length = max(len(first), start + len(second)) + RATE // 2
        agent = np.pad(first, (0, length - len(first)))
        caller = np.pad(second, (start, length - start - len(second)))
        leak = 0 if "no echo" in kind else echo(agent, rng)
        if kind == "crosstalk":
            room = room_response(rng, rng.uniform(0.2, 0.5), rng.uniform(0, 10))
            leak = signal.fftconvolve(agent, room)[:length] * rng.uniform(0.05, 0.4)
        call = np.stack([telephone(agent), telephone((caller + leak).astype("f"))], axis=1)
        own, foreign = np.zeros((2, length // FRAME, 2), bool)
        own[: len(first) // FRAME, 0] = loud(first)
        own[start // FRAME :][: len(second) // FRAME, 1] = loud(second)
        foreign[: len(first) // FRAME, 1] = True
        rows.setdefault(f"dropped: own speech, {kind}", []).append((call, own, True))
        if "double" not in kind:
            rows.setdefault(f"accepted: {kind}", []).append((call, foreign, False))
    return rows


def own_speech(call):
    detector = parties.PartyDetector(2, leader=0)
    return np.concatenate([detector.feed(call), detector.rest()])


def errors(detect, trials):
    return np.array([(detect(samples)[frames] != truth).sum() for samples, frames, truth in trials])


def ablate(detect, module, rules, rows):
    for name, trials in rows.items():
        counts = np.array([frames.sum() for _, frames, _ in trials])
        draws = np.random.default_rng(0).integers(len(trials), size=(1000, len(trials)))
        start, wrong = time.process_time(), errors(detect, trials)
        speed = sum(len(each[0]) for each in trials) / RATE / (time.process_time() - start)
        print(
            f"{name}: {100 * wrong.sum() / counts.sum():.1f} "
            f"({len(trials)} clips, {(wrong == counts).sum()} wholly wrong; "
            f"{speed:.0f} times real time)",
            flush=True,
        )
        for rule, values in rules.items():
            with mock.patch.multiple(module, **values):
                without = errors(detect, trials)
            changes = 100 * (without - wrong)[draws].sum(axis=1) / counts[draws].sum(axis=1)
            low, high = np.percentile(changes, [2.5, 97.5])
            share = 100 * without.sum() / counts.sum()
            print(f"  without {rule}: {share:.1f} ({low:+.1f} to {high:+.1f})", flush=True)


def read_classes(paths, partition, most):
    classes = {}
    for path in paths:
        corpus = unspoof.read_corpus(path)
        table = corpus.table.assign(path=corpus.paths).sample(frac=1, random_state=0)
        if path == paths[0] and partition:
            table = table[table.partition.isin(partition)]
        for label, rows in table.groupby("label"):
            classes[f"{path}, {label}"] = list(map(unspoof.read_audio, rows.path[:most]))
    return classes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--music", required=True)
    parser.add_argument("--noises", required=True)
    parser.add_argument("--partition", nargs="+", help="of the first corpus")
    parser.add_argument("--clips", type=int, default=140, help="of each class")
    parser.add_argument(
        "--parts", nargs="+", choices=["speech", "echo"], default=["speech", "echo"]
    )
    options = parser.parse_args()
    classes = read_classes(options.corpora, options.partition, options.clips)
    if "speech" in options.parts:
        sounds = Sounds.read(options.music, options.noises)
        rows = speech_cases(classes, sounds, np.random.default_rng(0))
        ablate(find_speech, vad, SPEECH_RULES, rows)
    if "echo" in options.parts:
        ablate(own_speech, parties, ECHO_RULES, echo_cases(classes, np.random.default_rng(1)))


if __name__ == "__main__":
    main()
