"""Comparisons across corpora and across attacks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import unspoof
from unspoof import UnspoofError, metrics
from unspoof.io.naming import with_names
from unspoof.studies.leaving_out import folds
from unspoof.studies.matrix import Threshold

SMALL = ["--set", "components=2", "--set", "iterations=1", "--jobs", 1]


@pytest.fixture
def two_attacks(toy):
    corpus = unspoof.read_corpus(toy)
    spoofs = np.cumsum(~corpus.is_bonafide)
    attacks = np.where(corpus.is_bonafide, "-", np.where(spoofs % 2, "odd", "even"))
    return replace(corpus, table=corpus.table.assign(attack=attacks))


def scores_by_class(path, key):
    return unspoof.evaluate(path, key, partition="all", allow_missing=True).scores


def test_one_threshold_from_dev_is_applied_to_every_corpus(cli, toy, tmp_path, undrawn):
    corpus, out = unspoof.read_corpus(toy), tmp_path / "out"
    table = corpus["eval"].table.drop(columns="partition")
    # With a label turned, this corpus's own best threshold is not that of the others.
    table.loc[table.index[table["label"] == "spoof"][:2], "label"] = "bonafide"
    table.to_csv(other := tmp_path / "other.csv", index=False)
    corpus["dev"].table.to_csv(dev := tmp_path / "dev.csv", index=False)
    tests = ["--test", f"Wild={other}", "--test", f"Again={dev}"]
    printed = cli("compare", toy, "LFCC/GMM, K=2=lfcc-gmm", *tests, "-o", out, *SMALL).out

    results = pd.read_csv(out / "results.csv").query("group.isna()").set_index("test")
    (threshold,) = results["dev_threshold"].dropna().unique()
    stem = "lfcc-gmm-k-2-seed0.tsv"
    bonafide, spoof = scores_by_class(out / "dev-scores" / stem, dev)
    on_dev = metrics.confusion(bonafide, spoof, threshold)
    assert on_dev.miss == on_dev.false_accept == metrics.eer(bonafide, spoof)
    bonafide, spoof = scores_by_class(out / "test-wild/scores" / stem, other)
    miss, accept = (bonafide < threshold).mean(), (spoof >= threshold).mean()
    assert results.loc["Wild", "miss_at_dev_threshold"] == pytest.approx(miss) != accept
    assert f"{100 * miss:.1f} / {100 * accept:.1f}" in printed
    assert "Again is left out: 16 of its trials set it" in printed
    assert np.isnan(results.loc["Again", "miss_at_dev_threshold"])
    row = printed.partition("EER % by test corpus")[2].splitlines()[3]
    eers = [*results["eer"], results["eer"].mean()]
    assert row.split()[-4:] == [f"{100 * eer:.1f}" for eer in eers]
    for file in ("results.md", "results.tex", "test-wild/report.html", "figures/matrix.svg"):
        assert "LFCC/GMM, K=2" in (out / file).read_text()
    assert ">GMM, K=2<" not in (out / "report.html").read_text()


def test_a_threshold_between_classes_that_lie_apart_is_midway():
    key = unspoof.read_corpus(pd.DataFrame({"id": [*"abcd"], "label": ["real", "fake"] * 2}))
    scores = unspoof.Scores([*"dcba"], np.array([-1.0, 3, -7, 9]))
    assert Threshold.set_on(key, scores).value == 1


@pytest.mark.slow
def test_an_attack_that_is_left_out_neither_trains_nor_calibrates(two_attacks, tmp_path, undrawn):
    settings = {"components": 2, "iterations": 1}
    found = unspoof.compare(
        two_attacks, {"Mine": "lfcc-gmm"}, tmp_path, leave_out="attack", settings=settings, jobs=1
    )
    history = unspoof.load_model(tmp_path / "without-odd/models/mine-seed0.unspoof").history
    assert history["trained_on"] == {"bonafide": 16, "spoof": 8}
    assert history["calibrated_on"] == {"bonafide": 8, "spoof": 4}
    unseen = found.left_out.unseen["odd"]
    assert set(unseen.trials.column("attack")) == {"-", "odd"}
    seen = found.standings[0].runs["Mine"][0].groups["odd"].eer
    cell = f"{100 * seen:.1f} / {100 * unseen.eer('Mine'):.1f}"
    assert found.tables[-1].rows[1] == ("odd", "8", "4", cell)
    assert "without odd" in (tmp_path / "results.csv").read_text()


def test_each_fold_lacks_the_attack_that_it_is_tested_on(two_attacks):
    for fold in folds(two_attacks, two_attacks["eval"], "Attack"):
        assert fold.value in set(fold.trials.column("attack")) - set(fold.training.column("attack"))


@pytest.mark.parametrize(
    ("partition", "attack", "message"),
    [("train", "odd", "two or more"), ("eval", "new", "unseen"), ("dev", "odd", "odd, 'dev'")],
)
def test_folds_that_cannot_be_trained_are_refused(two_attacks, partition, attack, message):
    rows = (two_attacks.column("partition") == partition) & ~two_attacks.is_bonafide
    two_attacks.table.loc[rows, "attack"] = attack
    with pytest.raises(UnspoofError, match=message):
        folds(two_attacks, two_attacks["eval"], "attack")


def test_a_name_and_a_path_may_both_hold_an_equals_sign(cli, tmp_path):
    (path := tmp_path / "lr=3.txt").write_text("a bonafide 1.5\nb spoof -1.5\n")
    assert with_names([str(path), f"K=2={path}"]) == [(None, str(path)), ("K=2", str(path))]
    printed = cli("evaluate", f"Ours/new={path}", path, "--key", path).out
    assert "\nOurs/new " in printed
    assert "\nlr=3.txt " in printed
    assert "twice" in cli("evaluate", f"A={path}", f"A={path}", "--key", path, status=2).err


def test_a_bare_name_or_a_file_in_a_systems_place_is_explained(cli, toy, tmp_path):
    def refusal(*arguments):
        return cli("compare", toy, "lfcc-gmm", *arguments, "-o", tmp_path / "out", status=2).err

    (checkpoint := tmp_path / "AASIST.pth").write_bytes(b"weights")
    assert "nothing follows 'Wild='" in refusal("--test", "Wild=")
    assert f"`published` with --set source={checkpoint}" in refusal(checkpoint)
    assert refusal(toy).strip().endswith("a name such as lfcc-gmm, or a .toml file")
