"""Training and scoring, through the command line and the Python API."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import unspoof
from unspoof.audio import read_audio, write_audio
from unspoof.dataset.recordings import Clip
from unspoof.features import FRONT_ENDS
from unspoof.systems.spec import read_system, settings_of

QUICK = {
    "residual": ["ksvd_iterations=3"],
    "lcnn": ["epochs=8", "width=4", "crop_frames=32", "learning_rate=0.005"],
}


def manifest(toy, folder, change):
    table = change(unspoof.read_corpus(toy).table.copy())
    table.to_csv(folder / "manifest.csv", index=False)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("classifier", ["gmm", "ivector", "residual", "lcnn"])
@pytest.mark.parametrize("features", FRONT_ENDS)
def test_every_pair_learns_the_toy_corpus(cli, toy, tmp_path, features, classifier):
    model, scores = tmp_path / "a.model", tmp_path / "a.tsv"
    options = [f"--set={setting}" for setting in QUICK.get(classifier, [])]
    if (features, classifier) == ("mgd", "lcnn"):
        # The toy's replays change the magnitude, which the default all but ignores.
        options.append("--set=preset=paper")
    cli("train", f"{features}-{classifier}", toy, "-o", model, "--jobs", 1, *options)
    assert "'eval'" in cli("score", model, toy, "-o", scores, "--jobs", 1).err
    result = json.loads(cli("evaluate", scores, "--key", toy, "--json").out)
    assert (result["n_bonafide"], result["n_spoof"]) == (8, 8)
    assert result["eer"] <= 0.25


@pytest.mark.parametrize("backend", ["gs", "lda-gs", "cosine", "gcds", "plda"])
def test_a_saved_fusion_scores_as_before_and_continuously(toy, tmp_path, backend):
    corpus = unspoof.read_corpus(toy)
    model = unspoof.train("mfcc-ivector+lfcc-residual", corpus, {"backend": backend}, jobs=1)
    model.save(tmp_path / "a.model")
    before = model.score(corpus["eval"], jobs=1).values
    after = unspoof.load_model(tmp_path / "a.model").score(corpus["eval"], jobs=1).values
    np.testing.assert_array_equal(before, after)
    clips = [Clip.of(read_audio(path)) for path in corpus["eval"].paths]
    assert len({model.members[0].score(clip) for clip in clips}) == 16


def test_training_never_reads_what_will_be_scored(cli, toy, tmp_path):
    def lose(table, partition):
        return table.assign(path=table.path.mask(table.partition == partition, "missing.wav"))

    manifest(toy, tmp_path, lambda table: lose(table, "eval"))
    cli("train", "lfcc-gmm", tmp_path, "-o", tmp_path / "a.model", "--jobs", 1)
    manifest(toy, tmp_path, lambda table: lose(table[table.partition != "eval"], "dev"))
    cli("train", "lfcc-gmm", tmp_path, "-o", tmp_path / "a.model", "--jobs", 1)
    history = unspoof.load_model(tmp_path / "a.model").history
    assert history["calibrated_on"] == {"bonafide": 4, "spoof": 4}  # One whole speaker of four.


def test_a_calibration_corpus_leaves_every_other_trial_to_train_on(cli, toy, toy_model, tmp_path):
    for partition in ("train", "dev"):
        (tmp_path / partition).mkdir()
        table = unspoof.read_corpus(toy)[partition].table.drop(columns="partition")
        table.to_csv(tmp_path / partition / "manifest.csv", index=False)
    command = ["train", "lfcc-gmm", tmp_path / "train", "--calibration", tmp_path / "dev", "-o"]
    cli(*command, tmp_path / "a.model", "--jobs", 1)
    assert (tmp_path / "a.model").read_bytes() == toy_model.read_bytes()
    assert "is not a model" in cli(*command, tmp_path / "dev" / "manifest.csv", status=2).err


def test_calibrating_on_speakers_that_are_trained_on_is_said(toy, caplog):
    trials = unspoof.read_corpus(toy)["train"]
    even, odd = (trials.select(np.arange(start, len(trials), 2)) for start in (0, 1))
    unspoof.train("lfcc-gmm", even, jobs=1, calibration=odd)
    assert "4 calibration speakers, such as s0" in caplog.text


def test_the_eval_partition_cannot_calibrate(toy):
    corpus = unspoof.read_corpus(toy)
    with pytest.raises(unspoof.UnspoofError, match="eval"):
        unspoof.train("lfcc-gmm", corpus, calibration=corpus["eval"])


def test_two_folders_will_do_and_the_split_by_file_is_said(cli, toy, tmp_path):
    for trial in unspoof.read_corpus(toy)["train"].table.itertuples():
        (tmp_path / "data" / trial.label).mkdir(parents=True, exist_ok=True)
        shutil.copy(trial.path, tmp_path / "data" / trial.label)
    run = cli("train", "lfcc-gmm", tmp_path / "data", "-o", tmp_path / "a.model", "--jobs", 1)
    assert "splitting by file" in run.err


def test_one_class_is_refused(cli, toy, tmp_path):
    manifest(toy, tmp_path, lambda table: table[table.label == "spoof"])
    run = cli("train", "lfcc-gmm", tmp_path, "-o", tmp_path / "a.model", status=2)
    assert "0 bona fide" in run.err


def test_a_bad_file_is_named_gets_no_score_and_stops_no_other(cli, toy, tmp_path):
    (tmp_path / "bad.wav").write_text("not audio")
    bad = ["s0_0", "s7_0"]
    manifest(toy, tmp_path, lambda t: t.assign(path=t.path.mask(t.id.isin(bad), "bad.wav")))
    model, scores = tmp_path / "a.model", tmp_path / "a.tsv"
    assert "bad.wav" in cli("train", "lfcc-gmm", tmp_path, "-o", model, "--jobs", 1, status=2).err
    assert "bad.wav" in cli("score", model, tmp_path, "-o", scores, "--jobs", 1, status=2).err
    table = pd.read_csv(scores, sep="\t")
    assert list(table.columns) == ["filename", "cm-score"]
    assert len(table) == 15 and "s7_0" not in set(table.filename)


def test_a_fitted_recording_is_recognised_in_another_format(cli, toy, toy_model, tmp_path):
    write_audio(tmp_path / "in" / "again.flac", read_audio(toy / "s0_0.wav"))
    shutil.copy(toy / "s7_0.wav", tmp_path / "in")
    run = cli("score", toy_model, tmp_path / "in", "-o", tmp_path / "a.tsv")
    assert "fitted on 1 of these 2 recordings, such as again" in run.err


def test_a_score_is_the_same_alone_in_any_order_and_from_check(toy, toy_model):
    model, trials = unspoof.load_model(toy_model), unspoof.read_corpus(toy)["eval"]
    together = model.score(trials, jobs=1).values
    backwards = model.score(trials.select(np.arange(16)[::-1]), jobs=1).values
    np.testing.assert_array_equal(together, backwards[::-1])
    assert model.score(trials.select([3])).values[0] == together[3]
    # `check` leaves BLAS its threads, which round differently.
    assert unspoof.check(trials.paths[3], model).score == pytest.approx(together[3], abs=1e-5)


def test_a_changed_recording_or_setting_is_not_served_from_the_cache(toy, toy_model, tmp_path):
    model = unspoof.load_model(toy_model)
    scores = []
    for name in ("s7_0.wav", "s7_4.wav"):
        shutil.copy(toy / name, tmp_path / "a.wav")
        scores.append(model.score(unspoof.read_corpus(tmp_path)).values[0])
    assert scores[0] > 0 > scores[1]
    other = unspoof.train("lfcc-gmm", unspoof.read_corpus(toy), {"high_hz": 4000}, jobs=1)
    means = [m.members[0].arrays["spoof/means"] for m in (model, other)]
    assert not np.allclose(*means)


@pytest.mark.slow
def test_augmentation_teaches_a_model_the_telephone_band(toy, toy_model):
    model = unspoof.train("lfcc-gmm", unspoof.read_corpus(toy), augment=["g711"], jobs=1)
    assert model.bandwidth < 4200 and unspoof.load_model(toy_model).bandwidth > 7000


def test_few_trials_claim_little(toy, toy_model):
    scores = unspoof.load_model(toy_model).score(unspoof.read_corpus(toy)["eval"], jobs=1)
    assert np.abs(scores.values).max() < np.log(8 + 1) + 1


def test_settings_reach_every_member_or_one(tmp_path):
    path = tmp_path / "system.toml"
    path.write_text(
        'system = "mfcc-ivector+lfcc-gmm"\naugment = ["opus"]\ncomponents = 8\npreset = "2021-la"\n'
        '[mfcc-ivector]\nbackend = "plda"\n',
        encoding="utf-8-sig",
    )
    system = read_system(path, {"lfcc-gmm.components": "16"})
    ivector, gmm = map(settings_of, system.members.values())
    assert (ivector["components"], ivector["backend"]) == (8, "plda")
    assert (gmm["components"], gmm["filters"], system.augment) == (16, 70, ("opus",))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mfcc-svm"], "unknown system 'mfcc-svm'"),
        (["gmm"], "needs features, as in lfcc-gmm"),
        (["mfcc-encoder"], "takes no features"),
        (["lfcc-gmm+lfcc-gmm"], "named twice"),
        (["lfcc-gmm", "--set", "rank=3"], "nothing has the setting 'rank'"),
        (["lfcc-gmm", "--set", "mfcc-gmm.components=3"], "names no member"),
        (["lfcc-gmm", "--set", "components=many"], "components=many"),
        (["lfcc-gmm", "--set", "components=1000000"], "less than or equal"),
        (["lfcc-gmm", "--set", "preset=1999"], "has the presets"),
        (["lfcc-gmm", "--set", "components"], "KEY=VALUE"),
        (["lfcc-gmm", "--augment", "underwater"], "no channel 'underwater'"),
        (["absent.toml"], "No such file"),
    ],
)
def test_a_mistake_gets_one_clear_line(cli, toy, tmp_path, arguments, message):
    run = cli("train", arguments[0], toy, "-o", tmp_path / "a.model", *arguments[1:], status=2)
    assert message in run.err and run.err.count("\n") == 1


def test_no_command_overwrites_an_input(cli, toy, toy_model):
    for arguments in (
        ["train", "lfcc-gmm", toy, "-o", toy / "manifest.csv"],
        ["train", "lfcc-gmm", toy, "-o", toy / "s0_0.wav"],
        ["score", toy_model, toy, "-o", toy_model],
        ["calibrate", toy, "--model", toy_model, "-o", toy_model],
        ["check", toy / "s0_0.wav", "--plot", toy / "s0_0.wav"],
    ):
        assert "is an input" in cli(*arguments, status=2).err
    assert "must end in" in cli("features", "mfcc", toy, "-o", toy / "manifest.csv", status=2).err


def test_nor_the_protocol_in_an_official_folder(cli, toy, toy_model, tmp_path):
    protocol = tmp_path / "ASVspoof2019.LA.cm.eval.trl.txt"
    protocol.write_text("LA_1 s0_0 - - bonafide\n")
    (tmp_path / "s0_0.wav").symlink_to(toy / "s0_0.wav")
    assert "is an input" in cli("score", toy_model, tmp_path, "-o", protocol, status=2).err


def test_info_shows_the_sizes_that_were_chosen(cli, toy_model):
    components = len(unspoof.load_model(toy_model).members[0].arrays["spoof/weights"])
    assert components < 512 and f"components={components} " in cli("info", toy_model).out
