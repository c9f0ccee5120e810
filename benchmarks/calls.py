"""How `check` and `Stream` do on telephone calls made from held-out speech.

    python benchmarks/calls.py MANIFEST --music FOLDER --noises FOLDER [--model MODEL]

MANIFEST lists live and spoofed speech that the model never saw. The folders hold music and noises
without speech, such as Debian's asterisk-moh-opsound-wav. All calls go through G.711 at 8 kHz.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from itertools import cycle

import numpy as np
from call_audio import Sounds, at_level, conversation, decibels, echo, low_pass, silence, telephone
from threadpoolctl import threadpool_limits

import unspoof
from unspoof.audio import RATE, find_speech
from unspoof.audio.activity import frame_levels
from unspoof.audio.parties import PartyDetector
from unspoof.augmentation.acoustics import add_noise
from unspoof.augmentation.faults import add_clicks, lose_packets
from unspoof.compute import digest
from unspoof.screening.scoring import MIN_SPEECH_SECONDS
from unspoof.systems.classifier import Member

VERDICTS = ("spoof", "inconclusive", "bonafide")
CLIP_SECONDS = 8


def remembering(model):
    """The model, scoring no window twice."""
    outputs = {}

    class Remembering(Member):
        def output(self, clip):
            key = id(self), digest(clip.samples)
            if key not in outputs:
                outputs[key] = super().output(clip)
            return outputs[key]

    def wrap(detector):
        members = tuple(Remembering(m.name, m.classifier, m.arrays) for m in detector.members)
        return replace(detector, members=members)

    return replace(model, detectors={name: wrap(each) for name, each in model.detectors.items()})


def share(count, trials):
    return f"{count} of {trials} ({count / max(trials, 1):.1%})"


def tally(verdicts):
    counts = Counter(verdicts)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS)


def read(path):
    return at_level(unspoof.read_audio(path)[: CLIP_SECONDS * RATE])


class Benchmark:
    """Each part has its own random numbers, so it gives the same figures when run alone."""

    def __init__(self, options):
        self.options, self.table = options, self._trials(options.manifest)
        self.plain_model = unspoof.load_model(options.model)
        self.model = remembering(self.plain_model)
        self.sounds = Sounds.read(options.music, options.noises)
        self.clips = {
            label: [read(path) for path in rows.path[: options.clips]]
            for label, rows in self.table.groupby("label")
        }

    @staticmethod
    def _trials(manifest):
        corpus = unspoof.read_corpus(manifest)
        speakers = corpus.column("speaker") if corpus.has("speaker") else ""
        return corpus.table.assign(path=corpus.paths, speaker=speakers).sample(
            frac=1, random_state=0
        )

    def check(self, samples):
        return unspoof.check(samples, self.model, rate=RATE)

    def turns(self, label, rng):
        """Clips without end: all of one speaker's, then another's, and none again before all."""
        groups = [rows.path for _, rows in self.table[self.table.label == label].groupby("speaker")]
        paths = [path for i in rng.permutation(len(groups)) for path in rng.permutation(groups[i])]
        return map(read, cycle(paths))

    def dropped(self, rng):
        """What the speech detector drops of each class."""
        classes = ["label", "kind"] if "kind" in self.table else ["label"]
        for name, rows in self.table.fillna("").groupby(classes):
            clips = [read(path) for path in rows.path[: 5 * self.options.clips]]
            for line, received in (("as it is", clips), ("by telephone", map(telephone, clips))):
                lost, loud, too_short = 0, 0, 0
                for clip in received:
                    mask, levels = find_speech(clip), frame_levels(clip)
                    is_loud = levels > np.percentile(levels, 97) - 15
                    lost, loud = lost + (is_loud & ~mask).sum(), loud + is_loud.sum()
                    too_short += mask.sum() < 100 * MIN_SPEECH_SECONDS
                print(
                    f"  {' '.join(name)}, {line}: {lost / loud:.1%} of loud frames; "
                    f"clips with too little left: {share(too_short, len(clips))}"
                )

    def additions(self, rng):
        """Verdicts that change when sounds come before, between or after two clips."""
        changed, trials, cleared = Counter(), Counter(), 0
        for clips in self.clips.values():
            for first, second in zip(clips[::2], clips[1::2], strict=False):
                plain = self.check(telephone(np.concatenate([first, second]))).verdict
                for kind in ("silence", "tones", "dtmf", "music"):
                    parts = [first, second]
                    parts.insert(rng.integers(3), self.sounds.draw(kind, rng.uniform(1, 8), rng))
                    verdict = self.check(telephone(np.concatenate(parts))).verdict
                    trials[kind] += 1
                    changed[kind] += verdict != plain
                    cleared += (plain, verdict) == ("spoof", "bonafide")
        for kind in trials:
            print(f"  {kind}: {share(changed[kind], trials[kind])}")
        print(f"  all: {share(changed.total(), trials.total())}; spoof to bonafide: {cleared}")

    def speechless(self, rng):
        """Clips of 4 to 15 s without speech that get a score."""
        scored, trials = Counter(), Counter()
        kinds = cycle(["music", "noise", "tones", "music", "noise", "dtmf", "music", "hiss"])
        for _, kind in zip(range(self.options.speechless), kinds, strict=False):
            sound = self.sounds.draw(kind, rng.uniform(4, 15), rng)
            trials[kind] += 1
            scored[kind] += (
                self.check(telephone(sound) if rng.random() < 0.5 else sound).score is not None
            )
        print("  " + "; ".join(f"{kind} {scored[kind]} of {trials[kind]}" for kind in trials))
        print(f"  all: {share(scored.total(), trials.total())}")

    def two_parties(self, agent, caller, rng):
        """A short call with echo, lost packets and one party up to 40 dB below the other."""
        turns = ([next(party) for _ in range(2)] for party in (agent, caller))
        sides = conversation(*turns, self.sounds, rng).T
        gains = rng.permutation([10, 10 - rng.uniform(0, 40)])
        sides = [side * decibels(gain) for side, gain in zip(sides, gains, strict=True)]
        received = [sides[0], sides[1] + echo(sides[0], rng)]
        return np.stack([lose_packets(telephone(side), rng) for side in received], axis=1)

    def parties(self, rng):
        """Verdicts on two-party calls whose caller's channel echoes the agent."""
        for agent, caller in (
            ("bonafide", "bonafide"),
            ("bonafide", "spoof"),
            ("spoof", "bonafide"),
        ):
            turns = self.turns(agent, rng), self.turns(caller, rng)
            results = [self.check(self.two_parties(*turns, rng)) for _ in range(self.options.calls)]
            callers = [result.channels[1].verdict for result in results if result.channels]
            print(f"  agent {agent}, caller {caller}: {tally(each.verdict for each in results)}")
            print(f"    both scored: {share(len(callers), len(results))}; caller: {tally(callers)}")

    def running(self, rng):
        """Long live calls, mixed to one channel, that ever show `spoof` while they run."""
        turns, alarms, finals = self.turns("bonafide", rng), 0, []
        length, step = round(60 * self.options.minutes * RATE), round(self.options.every * RATE)
        for _ in range(self.options.long_calls):
            pairs = []
            while sum(len(a) + len(b) + RATE for a, b in pairs) < length:
                pairs.append((next(turns), next(turns)))
            call = conversation(*zip(*pairs, strict=True), self.sounds, rng, hold_seconds=60)
            samples, stream = telephone(call.sum(axis=1)[:length]), unspoof.Stream(self.model)
            shown = set()
            for start in range(0, length, step):
                stream.feed(samples[start : start + step])
                shown.add(stream.result().verdict)
            finals.append(stream.finish().verdict)
            alarms += "spoof" in shown | {finals[-1]}
        print(f"  {self.options.minutes:g} minutes, read every {self.options.every:g} s: ", end="")
        print(f"{share(alarms, len(finals))}; at the end: {tally(finals)}")

    def faults(self, rng):
        """Verdicts on clips with faults of the line, and each fault's mean change of the score."""
        faults = {
            "none": lambda clip: clip,
            "clicks": lambda clip: add_clicks(clip, rng),
            "lost packets": lambda clip: lose_packets(clip, rng),
            "noise at 10 dB": lambda clip: add_noise(clip, self.noise(len(clip), rng), 10),
            "low-pass at 2 kHz": lambda clip: low_pass(clip, 2000),
        }
        for label, clips in self.clips.items():
            clips = [telephone(clip) for clip in clips]
            plain = [self.check(clip) for clip in clips]
            for name, fault in faults.items():
                pairs = [(a, self.check(fault(clip))) for a, clip in zip(plain, clips, strict=True)]
                moves = [b.score - a.score for a, b in pairs if None not in (a.score, b.score)]
                better = sum(
                    VERDICTS.index(b.verdict) > VERDICTS.index(a.verdict) for a, b in pairs
                )
                print(
                    f"  {label}, {name}: {tally(b.verdict for _, b in pairs)}; better verdict: "
                    f"{better}; no score: {len(pairs) - len(moves)}; score {np.mean(moves):+.2f}"
                )

    def noise(self, length, rng):
        return self.sounds.draw("hiss", length / RATE, rng)

    def speed(self, rng):
        """The share of `check`'s processor time that goes to finding speech and its speaker."""
        turns = self.turns("bonafide", rng)
        clips = np.concatenate([next(turns) for _ in range(10)])[:, None]
        call = np.concatenate([self.two_parties(turns, turns, rng) for _ in range(2)])
        unspoof.check(np.r_[clips[: 2 * RATE, 0], silence(1)], self.plain_model, rate=RATE)
        for name, samples in (("speech", clips), ("a two-party call", call)):
            start = time.process_time()
            detector = PartyDetector(samples.shape[1], leader=0)
            detector.feed(samples)
            detector.rest()
            middle = time.process_time()
            unspoof.check(samples, self.plain_model, rate=RATE)
            finding, checking = middle - start, time.process_time() - middle
            seconds = len(samples) / RATE
            print(
                f"  {name}, {seconds:.0f} s: {finding / checking:.1%}; the detector runs at "
                f"{seconds / finding:.0f} times real time, and `check` at {seconds / checking:.0f}"
            )


PARTS = ["dropped", "additions", "speechless", "parties", "faults", "speed", "running"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("--music", required=True)
    parser.add_argument("--noises", required=True)
    parser.add_argument("--model")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--clips", type=int, default=60, help="of each class")
    parser.add_argument("--speechless", type=int, default=200, help="clips without speech")
    parser.add_argument("--calls", type=int, default=20, help="two-party calls of each kind")
    parser.add_argument("--long-calls", type=int, default=20)
    parser.add_argument("--minutes", type=float, default=10, help="of a long call")
    parser.add_argument("--every", type=float, default=5, help="seconds between running verdicts")
    options = parser.parse_args()
    benchmark = Benchmark(options)
    with threadpool_limits(1):
        for name in options.parts:
            part = getattr(benchmark, name)
            print(part.__doc__, flush=True)
            part(np.random.default_rng(PARTS.index(name)))


if __name__ == "__main__":
    main()
