import os
import shutil
import stat

import numpy as np
import pytest

import unspoof
from unspoof.compute import Workers
from unspoof.io.files import atomic_path
from unspoof.speaker.voiceprint import Voiceprint

SCORES = unspoof.Scores(["a", "b"], np.array([1.0, -1.0]))
WRITTEN = "filename\tcm-score\na\t1.0\nb\t-1.0\n"


@pytest.fixture
def here(toy, toy_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = unspoof.read_corpus(toy)
    shutil.copy(toy_model, "given.model")
    shutil.copy(corpus.paths[0], "given.wav")
    corpus.table.to_csv("toy.csv", index=False)
    corpus.table.head(2).to_csv("few.csv", index=False)
    unspoof.write_scores(unspoof.Scores(corpus.ids, corpus.is_bonafide - 0.5), "given.tsv")
    return tmp_path


@pytest.fixture
def others(here):
    """What users keep, much of it close to something that unspoof writes."""
    Voiceprint(np.ones(3), "someone").save("print")
    return [
        (here / "given.wav").read_bytes(),
        (here / "print").read_bytes(),
        b"filename\tcm-label\na\tbonafide\n",
        b"filename\tcm-score\tlabel\na\t1\tbonafide\n",
        b"a 1\nb -1\n",
        b"a 3.52\nb 1.0\n",
        b"a /audio/a.wav\n",
        b"SPEAKER a 1 0.0 1.5 <NA> <NA> spoof <NA> <NA>\n",
        b"file,verdict,label\na.wav,spoof,real\n",
        b"**Notes**\n\nMine.\n",
    ]


COMMANDS = [
    ("train lfcc-gmm toy.csv -o out", "out"),
    ("calibrate toy.csv --model given.model -o out", "out"),
    ("score given.model few.csv -o out", "out"),
    ("fuse given.tsv --key toy.csv --apply given.tsv -o out", "out"),
    ("speaker train toy.csv -o out", "out"),
    ("locate few.csv --model given.model -o out", "out"),
    ("check given.wav --model given.model --csv out", "out"),
    ("features mfcc few.csv -o out.ark", "out.scp"),
    ("compare toy.csv lfcc-gmm -o out", "out/results.md"),
    ("compare toy.csv lfcc-gmm -o out", "out/scores/lfcc-gmm-seed0.tsv"),
    ("compare toy.csv lfcc-gmm -o out", "out/models/lfcc-gmm-seed0.unspoof"),
]


@pytest.mark.parametrize(("command", "name"), COMMANDS)
def test_a_recording_a_key_or_another_format_is_refused_before_the_work(
    cli, here, others, monkeypatch, command, name
):
    monkeypatch.setattr(Workers, "map", lambda *_: pytest.fail("the work began"))
    (here / name).parent.mkdir(parents=True, exist_ok=True)
    for content in others:
        (here / name).write_bytes(content)
        run = cli(*command.split(), status=2)
        assert (run.out, f"{name} exists and is not" in run.err) == ("", True)
        assert (here / name).read_bytes() == content
    (here / name).unlink()
    (here / name).mkdir()
    assert "is a folder" in cli(*command.split(), status=2).err


@pytest.mark.parametrize(
    "command",
    [
        "check given.wav --model given.model --plot out.png",
        "features mfcc few.csv -o out.npz",
        "features mfcc few.csv -o out.ark",
        "features mfcc few.csv -o out",
    ],
)
def test_a_command_replaces_what_it_wrote(cli, here, command):
    assert [cli(*command.split(), status=None).status != 2 for _ in range(2)] == [True, True]


def test_the_python_api_replaces_only_its_own_kind(here):
    model, voiceprint = unspoof.load_model("given.model"), Voiceprint(np.ones(3), "someone")
    writers = [model.save, voiceprint.save, lambda path: unspoof.write_scores(SCORES, path)]
    for index, write in enumerate(writers):
        (path := here / str(index)).touch()
        write(path)
        write(path)
        for other in set(writers) - {write}:
            with pytest.raises(unspoof.UnspoofError, match="exists and is not"):
                other(path)


def test_scores_replace_scores_in_either_layout(tmp_path):
    for layout in "2021", "2021", "asvspoof5", "2021":
        unspoof.write_scores(SCORES, tmp_path / "scores", layout)
    assert (tmp_path / "scores").read_text() == "a 1.0000000000\nb -1.0000000000\n"


@pytest.mark.parametrize("values", [[0.0, 0.0], [1.5, 2.0], [1e-20, 1e22]])
def test_bare_scores_that_look_like_labels_are_replaced(tmp_path, values):
    for _ in range(2):
        unspoof.write_scores(
            unspoof.Scores(["a", "b"], np.array(values)), tmp_path / "scores", "2021"
        )
    assert unspoof.read_scores(tmp_path / "scores").values.tolist() == values


def test_a_path_that_cannot_be_written_is_named_before_the_work(cli, here, monkeypatch):
    monkeypatch.setattr(Workers, "map", lambda *_: pytest.fail("the work began"))
    (here / "loop").symlink_to("loop")
    (here / "given.tsv").chmod(0o444)
    causes = {"loop": "symbolic links", "few.csv/a/b": "is a file", "given.tsv": "write-protected"}
    for name, cause in causes.items():
        assert cause in cli("score", "given.model", "few.csv", "-o", name, status=2).err


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode):
    path = tmp_path / "scores.tsv"
    path.touch()
    path.chmod(mode)
    with atomic_path(path) as partial:
        partial.write_text(WRITTEN)
        assert stat.S_IMODE(partial.stat().st_mode) == 0o600
    assert stat.S_IMODE(path.stat().st_mode) == mode
    path.write_text("")
    Voiceprint(np.ones(3), "someone").save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_redirection_is_written_where_it_stands(tmp_path):
    with (tmp_path / "log").open("w") as log:
        print("before", file=log, flush=True)
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        unspoof.write_scores(SCORES, tmp_path / "link")
        os.write(log.fileno(), b"after\n")
    assert (tmp_path / "log").read_text() == f"before\n{WRITTEN}after\n"


@pytest.mark.parametrize(("option", "name"), [("--report", "a.html"), ("--plot", "a.png")])
def test_a_recording_under_an_outputs_name_is_kept(cli, toy, toy_model, tmp_path, option, name):
    (tmp_path / "kept.wav").write_bytes(content := (toy / "s0_1.wav").read_bytes())
    (tmp_path / name).symlink_to(tmp_path / "kept.wav")
    run = cli("check", toy / "s0_0.wav", "--model", toy_model, option, tmp_path / name, status=2)
    assert "exists and is not" in run.err and (tmp_path / "kept.wav").read_bytes() == content
