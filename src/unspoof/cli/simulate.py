"""`unspoof simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import unspoof
from unspoof.cli import output
from unspoof.cli.options import AudioRoot, Jobs, Output, Scheduler, Seed

Speech = Annotated[
    Path,
    Argument(metavar="SPEECH", help="Live speech: a manifest, or a subfolder for each speaker."),
]
Attacks = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="An attack or a group: replay, synthetic, impersonation, vocoder, tts, neural. "
        "Default: every attack whose tools are installed.",
    ),
]
HoldOut = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="An attack or a group for eval alone, or none. "
        "Default: griffin-lim, festival, piper and replay-hifi.",
    ),
]
Acoustics = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="Measured responses in rooms/ and loudspeakers/, and noise/."),
]
PiperVoices = Annotated[
    list[Path] | None,
    Option(metavar="FILE.onnx", help="Default: three English voices from Hugging Face."),
]


def simulate(
    speech: Speech,
    folder: Output,
    attack: Attacks = None,
    hold_out: HoldOut = None,
    acoustics: Acoustics = None,
    piper_voice: PiperVoices = None,
    seconds: Annotated[float, Option(help="The longest trial, from 1 to 30.")] = 4.0,
    spoofs: Annotated[int, Option(help="Spoofs for each live trial.")] = 1,
    limit: Annotated[int | None, Option(help="The most live trials, spread over speakers.")] = None,
    audio_root: AudioRoot = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Make a labelled corpus of replayed and synthetic speech from live speech."""
    result = unspoof.simulate(
        unspoof.read_corpus(speech, audio_root),
        folder,
        attack or (),
        hold_out=hold_out or (),
        acoustics=acoustics,
        piper_voices=piper_voice or (),
        seconds=seconds,
        spoofs=spoofs,
        limit=limit,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
    )
    table = result.corpus.table.replace({"attack": {"-": "bonafide"}})
    counts = table.value_counts(["attack", "partition"]).unstack(fill_value=0)
    counts = counts.reindex(columns=["train", "dev", "eval"], fill_value=0).sort_index()
    print(counts.to_string(index_names=False))
    output.say(f"Wrote {len(table)} trials to {folder}.")
    output.exit_if_any_failed(result.failures)
