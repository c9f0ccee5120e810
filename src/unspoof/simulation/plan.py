"""Which attacks can run, and which are applied to each excerpt of speech."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from unspoof.augmentation.measured import Measured
from unspoof.errors import UnspoofError
from unspoof.simulation import kokoro, neural, tts, vocoders
from unspoof.simulation.attacks import KIND_OF, NEED_WORLD, ON_REQUEST, Tools, expand
from unspoof.simulation.speech import Excerpt

log = logging.getLogger(__name__)

HELD_OUT = ("griffin-lim", "festival", "piper", "replay-hifi")
_VICTIM_EXCERPTS = 4


@dataclass(frozen=True)
class Job:
    """One live trial, and the spoofs that are made from it."""

    name: str
    live: Excerpt
    attacks: tuple[str, ...]
    victim: tuple[Excerpt, ...]


def gather_tools(
    names: Sequence[str], library: Measured, piper_voices: Sequence[Path]
) -> tuple[list[str], Tools]:
    """The attacks named, all of which must be able to run, or without names all that can."""
    wanted = expand(names or [attack for attack in KIND_OF if attack not in ON_REQUEST])
    if not library.loudspeakers and "replay-measured" not in names:
        wanted = [attack for attack in wanted if attack != "replay-measured"]
    attacks, voices = [], {}
    lacking = defaultdict(list)
    for attack in wanted:
        try:
            if attack in NEED_WORLD:
                vocoders.pyworld()
            elif attack == "mimi":
                neural.load_mimi()
            elif attack == "kokoro":
                voices[attack] = kokoro.find_voices()
            elif attack in tts.VOICES:
                voices[attack] = tts.find_voices(attack, piper_voices)
            elif attack == "replay-measured" and not library.loudspeakers:
                raise UnspoofError("this needs --acoustics, with responses under loudspeakers/")
            attacks.append(attack)
        except UnspoofError as error:
            if names or (attack == "piper" and piper_voices):
                raise UnspoofError(f"{attack}: {error}") from error
            lacking[str(error)].append(attack)
    for reason, left_out in lacking.items():
        log.warning("Going on without %s: %s", ", ".join(left_out), reason)
    return attacks, Tools(voices, library)


def choose_known(attacks: Sequence[str], hold_out: Sequence[str]) -> list[str]:
    """The attacks of train and dev. The rest occur only in eval."""
    held = expand(name for name in hold_out if name != "none") if hold_out else HELD_OUT
    known = [attack for attack in attacks if attack not in held]
    if hold_out and not known:
        raise UnspoofError("--hold-out leaves no attack to train on")
    return known or list(attacks)


def plan_jobs(
    excerpts: Sequence[Excerpt],
    spare: Sequence[Excerpt],
    attacks: Sequence[str],
    known: Sequence[str],
    spoofs: int,
    seed: int,
) -> list[Job]:
    """Attacks take turns within each partition. Victims' speech comes from `spare`."""
    rng = np.random.default_rng(seed)
    # The unknown attacks go first, so that even a tiny eval has some.
    unknown_first = sorted(attacks, key=known.__contains__)
    turns = {"train": cycle(known), "dev": cycle(known), "eval": cycle(unknown_first)}
    peers, by_voice = defaultdict(list), defaultdict(list)
    for excerpt in excerpts:
        peers[excerpt.partition].append(excerpt)
    partitions = {excerpt.content: excerpt.partition for excerpt in excerpts}
    for excerpt in spare:
        by_voice[excerpt.voice].append(excerpt)

    jobs = {}
    for index in rng.permutation(len(excerpts)):
        live = excerpts[index]
        chosen = tuple(islice(turns[live.partition], spoofs))
        victim: tuple[Excerpt, ...] = ()
        if any(KIND_OF[attack] == "impersonation" for attack in chosen):
            target = _another_voice(live, peers[live.partition], rng)
            more = (
                other
                for other in by_voice[target.voice]
                if other.content != target.content
                and partitions.get(other.content, live.partition) == live.partition
            )
            victim = (target, *islice(more, _VICTIM_EXCERPTS - 1))
        jobs[index] = Job(f"{index:06d}", live, chosen, victim)
    return [jobs[index] for index in sorted(jobs)]


def _another_voice(live: Excerpt, peers: Sequence[Excerpt], rng: np.random.Generator) -> Excerpt:
    """Drawn by excerpt, so that each speaker is a victim as often as they speak live."""
    draws = [peers[index] for index in rng.integers(len(peers), size=50)]
    return next((peer for peer in draws if peer.voice != live.voice), draws[0])
