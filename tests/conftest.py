import os
from dataclasses import dataclass

import pytest
from toy_speech import replayed, utterance

from unspoof.audio import write_audio
from unspoof.cli import main

PARTITION_OF_SPEAKER = ["train"] * 4 + ["dev"] * 2 + ["eval"] * 2


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["UNSPOOF_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A folder with manifest.csv: 8 speakers, each with 4 live and 4 replayed clips of 1.2 s."""
    folder = tmp_path_factory.mktemp("toy")
    rows = ["id,path,label,speaker,attack,partition"]
    for speaker, partition in enumerate(PARTITION_OF_SPEAKER):
        for take, attack in enumerate(["-"] * 4 + ["tinny", "boxy"] * 2):
            name, live = f"s{speaker}_{take}", utterance(take, speaker=speaker)
            write_audio(folder / f"{name}.wav", live if attack == "-" else replayed(live, attack))
            label = "bonafide" if attack == "-" else "spoof"
            rows.append(f"{name},{name}.wav,{label},s{speaker},{attack},{partition}")
    (folder / "manifest.csv").write_text("\n".join(rows) + "\n")
    return folder


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run `unspoof` in this process, and check its exit status unless `status=None`."""

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        result = Run(stop.value.code or 0, *capsys.readouterr())
        assert status is None or result.status == status, result
        return result

    return run
