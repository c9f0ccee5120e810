import json
import shutil

import numpy as np
import pytest
from toy_speech import utterance

import unspoof
from unspoof.audio import RATE, read_audio, write_audio
from unspoof.corpora import as_corpus
from unspoof.errors import UnspoofError
from unspoof.simulation import corpus as module
from unspoof.simulation import vocoders

ATTACKS = ["replay-phone", "replay-laptop", "replay-hifi"]


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speech")
    for speaker in range(6):
        for take in range(3):
            write_audio(folder / f"wav/s{speaker}/{take}.wav", utterance(take, speaker=speaker))
    return folder


@pytest.fixture(scope="module")
def made(speech, tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    unspoof.simulate(speech, folder, ATTACKS, jobs=1)
    return folder


def simulate(speech, folder, attacks=("replay-phone",), **options):
    return unspoof.simulate(speech, folder, attacks, jobs=1, **options).corpus.table


def contents(folder):
    files = [folder / "manifest.csv", *folder.rglob("*.flac")]
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_speakers_are_disjoint_and_an_attack_is_kept_for_eval(made):
    table = unspoof.read_corpus(made).table
    assert table["label"].value_counts().to_dict() == {"bonafide": 18, "spoof": 18}
    partitions_of = table.groupby("speaker")["partition"].nunique().to_dict()
    assert partitions_of == {f"s{speaker}": 1 for speaker in range(6)}
    attacks = table.groupby("partition")["attack"].agg(set)
    assert attacks["train"] == attacks["dev"] == {"-", "replay-phone", "replay-laptop"}
    assert attacks["eval"] == {"-", *ATTACKS}


def test_a_replay_shares_scene_length_and_level_with_its_live_trial(made):
    for _, pair in unspoof.read_corpus(made).table.groupby("source"):
        live, fake = map(json.loads, pair["settings"])
        assert live == {"verifier": fake["verifier"]}
        assert fake["resonance_hz"] > 0
        live, fake = map(read_audio, pair["path"])
        assert len(live) == len(fake)
        assert np.linalg.norm(live) == pytest.approx(np.linalg.norm(fake), rel=0.01)


@pytest.mark.slow
def test_the_seed_decides_the_corpus_whatever_the_jobs(speech, made, tmp_path):
    unspoof.simulate(speech, tmp_path / "parallel", ATTACKS, jobs=2)
    assert contents(tmp_path / "parallel") == contents(made)
    simulate(speech, tmp_path / "other", ATTACKS, seed=1)
    assert not set(contents(tmp_path / "other").values()) & set(contents(made).values())


def test_an_interrupted_run_resumes_with_only_what_is_missing(speech, made, tmp_path, monkeypatch):
    written = []

    def write(path, samples):
        written.append(path)
        if len(written) == 21:
            raise KeyboardInterrupt
        write_audio(path, samples)

    monkeypatch.setattr(module, "write_audio", write)
    with pytest.raises(KeyboardInterrupt):
        simulate(speech, tmp_path, ATTACKS)
    assert not (tmp_path / "manifest.csv").exists()
    written[0].unlink()
    simulate(speech, tmp_path, ATTACKS)
    assert len(written) == 21 + 16 + 2
    assert contents(tmp_path) == contents(made)


def test_damaged_output_is_made_again(speech, made, tmp_path):
    folder = shutil.copytree(made, tmp_path / "copy")
    recordings, receipts = sorted(folder.rglob("*.flac")), sorted(folder.glob(".progress/*.json"))
    recordings[0].write_bytes(recordings[0].read_bytes()[:999])
    shutil.copy(recordings[-1], recordings[9])
    receipts[3].write_bytes(b"\xff")
    receipts[7].write_text(receipts[7].read_text().replace('"spoof"', '"bonafide"'))
    (folder / ".progress/recipe").write_bytes(bytes(32))
    simulate(speech, folder, ATTACKS)
    assert contents(folder) == contents(made)


def test_nothing_of_the_users_is_overwritten(speech, made, tmp_path):
    before = contents(made)
    (tmp_path / "manifest.csv").write_text("mine")
    for source, folder, message in [
        (speech, made, "other speech or settings"),
        (speech, tmp_path, "not empty"),
        (speech, tmp_path / "manifest.csv", "is a file"),
        (speech, speech / "out", "inside the speech"),
        (made, made, "holds an input"),
    ]:
        with pytest.raises(UnspoofError, match=message):
            simulate(source, folder)
    assert contents(made) == before
    assert (tmp_path / "manifest.csv").read_text() == "mine"


def test_changed_speech_is_not_resumed(speech, tmp_path):
    copy = shutil.copytree(speech, tmp_path / "speech")
    simulate(copy, tmp_path / "out")
    write_audio(copy / "wav/s0/0.wav", utterance(99))
    with pytest.raises(UnspoofError, match="other speech or settings"):
        simulate(copy, tmp_path / "out")


def test_a_labelled_corpus_gives_only_its_live_speech_and_keeps_its_partitions(toy, tmp_path):
    table = simulate(toy, tmp_path, limit=16)
    sources = unspoof.read_corpus(toy).table.set_index("id").loc[table["source"]]
    assert set(sources["label"]) == {"bonafide"}
    assert sources["partition"].tolist() == table["partition"].tolist()
    assert set(table.query("label == 'bonafide'")["speaker"].value_counts()) == {2}


@pytest.mark.slow
def test_a_victim_is_another_speaker_of_the_same_partition(toy, tmp_path):
    try:
        vocoders.pyworld()
    except UnspoofError as error:
        pytest.skip(str(error))
    table = simulate(toy, tmp_path, ["slope-shift"], limit=8)
    assert set(table.groupby("source")["speaker"].nunique()) == {2}
    assert set(table.groupby("speaker")["partition"].nunique()) == {1}
    assert "verifier" not in "".join(table["settings"])


def test_one_long_recording_is_cut_up_with_a_warning(tmp_path, caplog):
    long = np.concatenate([utterance(0, seconds=6), np.zeros(60 * RATE, np.float32)])
    write_audio(tmp_path / "speech/me.wav", long)
    table = simulate(tmp_path / "speech", tmp_path / "out", seconds=2, spoofs=2)
    assert sorted(table["start_s"]) == ["0.00"] * 3 + ["2.00"] * 3 + ["4.00"] * 3
    assert set(as_corpus(table).stretches) == {(0, None)}
    assert {len(read_audio(path)) for path in table["path"]} == {2 * RATE}
    assert set(table["partition"]) == {"train", "dev", "eval"}
    assert "fewer than three speakers" in caplog.text


def test_broken_silent_and_copied_files_are_named_and_the_rest_is_done(cli, speech, tmp_path):
    copy = shutil.copytree(speech, tmp_path / "speech")
    (copy / "wav/s0/broken.wav").write_text("no audio")
    write_audio(copy / "wav/s0/silent.wav", np.zeros(RATE, np.float32))
    shutil.copy(copy / "wav/s0/0.wav", copy / "wav/s5/again.wav")
    run = cli("simulate", copy, "-o", tmp_path / "out", "--attack=replay", "--jobs=1", status=2)
    assert "broken.wav: is not audio" in run.err
    assert "Left out 2 recordings" in run.err
    assert "Wrote 36 trials" in run.out


def test_by_default_missing_tools_are_named_and_skipped(cli, speech, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    run = cli("simulate", speech, "-o", tmp_path, "--limit=3", "--jobs=1")
    assert "Going on without flite: this needs the program flite: run apt install flite" in run.err
    run = cli("simulate", speech, "-o", tmp_path, "--attack=flite", status=2)
    assert run.err == "error: flite: this needs the program flite: run apt install flite\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--attack replay-measured", "needs --acoustics"),
        ("--attack replay --hold-out replay", "no attack to train on"),
        ("--attack replay --hold-out hifi", "no attack 'hifi'"),
        ("--seconds nan", "seconds"),
        ("--spoofs 0", "spoofs"),
        ("--limit 2", "limit"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(
    cli, speech, tmp_path, options, message
):
    assert (
        message in cli("simulate", speech, "-o", tmp_path / "out", *options.split(), status=2).err
    )
    assert not (tmp_path / "out").exists()
