import json

import pandas as pd
import pytest

import unspoof
from unspoof.audio import write_audio
from unspoof.speaker.login import joint_score

SPEAKERS = (20, 23)
# Each edition's audio folder, protocols, and lines for a trial and for an enrolment.
EDITIONS = {
    "LA": (
        "ASVspoof2019_LA_dev/flac",
        "ASVspoof2019_LA_asv_protocols/ASVspoof2019.LA.asv.dev.gi.trl.txt",
        "ASVspoof2019_LA_asv_protocols/ASVspoof2019.LA.asv.dev.male.trn.txt",
        "{claim} {id} {attack} {key}",
        "{claim}",
    ),
    "PA": (
        "ASVspoof2019_PA_dev/flac",
        "ASVspoof2019_PA_asv_protocols/ASVspoof2019.PA.asv.dev.gi.trl.txt",
        "ASVspoof2019_PA_asv_protocols/ASVspoof2019.PA.asv.dev.female.trn.txt",
        "{claim} {id} aab {attack} {key}",
        "{claim}_aab",
    ),
    "5": (
        "flac_D",
        "ASVspoof5.dev.track_2.trial.tsv",
        "ASVspoof5.dev.track_2.enroll.tsv",
        "{claim} {id} M {attack} {key}",
        "{claim}",
    ),
}


def official(folder, edition, speech):
    audio, protocol, enrolment, trial_line, enrolled_name = EDITIONS[edition]
    trials, enrolled = [], []
    for speaker in SPEAKERS:
        enrolled.append(f"{enrolled_name.format(claim=f'S_{speaker}')} D_{speaker}0,D_{speaker}1")
        for take, attack in enumerate([None] * 4 + ["tinny", "boxy"]):
            name = f"D_{speaker}{take}"
            write_audio(folder / audio / f"{name}.flac", speech(speaker, take, attack=attack))
            for claim in [] if take < 2 else [speaker] if attack else SPEAKERS:
                key = "spoof" if attack else "target" if claim == speaker else "nontarget"
                fields = {"claim": f"S_{claim}", "attack": attack or "bonafide", "key": key}
                trials.append(trial_line.format(id=name, **fields))
    (folder / protocol).parent.mkdir(exist_ok=True)
    (folder / protocol).write_text("\n".join(trials))
    (folder / enrolment).write_text("\n".join(enrolled))
    return folder / protocol


@pytest.fixture
def score(cli, verifier, model, tmp_path):
    def score(trials, *options, status=0):
        common = "-o", tmp_path / "scores.tsv", "--model", model, "--jobs", 1
        return cli("speaker", "score", verifier, trials, *common, *options, status=status)

    return score


@pytest.mark.parametrize("edition", EDITIONS)
def test_official_trials_are_scored_and_evaluated(cli, score, speech, tmp_path, edition):
    protocol, scores = official(tmp_path / "corpus", edition, speech), tmp_path / "scores.tsv"
    score(protocol, "--audio-root", tmp_path / "corpus")
    from_list = scores.read_text()
    score(tmp_path / "corpus")
    assert scores.read_text() == from_list
    assert from_list.startswith("spk\tfilename\tcm-score\tasv-score\tsasv-score\n")
    result = json.loads(cli("evaluate", scores, "--key", tmp_path / "corpus", "--json").out)
    assert (result["n_target"], result["n_nontarget"], result["n_spoof"]) == (4, 4, 4)
    assert result["min_adcf"] == 0 and {"min_tdcf", "teer"} <= result.keys()


@pytest.fixture
def lists(voices, tmp_path):
    def lists(*trials):
        (tmp_path / "enrol.csv").write_text("Speaker,Path\ns0,s0_0.wav\ns0,s0_1.wav\ns1,lost.wav")
        (tmp_path / "trials.csv").write_text("\n".join(["speaker,path", *trials]))
        return (
            tmp_path / "trials.csv",
            "--enrolment",
            tmp_path / "enrol.csv",
            "--audio-root",
            voices,
        )

    return lists


def test_a_trial_scores_as_a_login_does(score, lists, voices, verifier, model, tmp_path):
    score(*lists("s0,s0_2.wav", "s0,s3_2.wav"))
    voiceprint = unspoof.enrol(verifier, [voices / "s0_0.wav", voices / "s0_1.wav"], model)
    table = pd.read_csv(tmp_path / "scores.tsv", sep="\t")
    assert table["filename"].tolist() == ["s0_2", "s3_2"]
    for _, name, *scores in table.to_numpy():
        login = unspoof.verify(verifier, voiceprint, voices / f"{name}.wav", model)
        live, speaker = login.countermeasure_score, login.speaker_score
        assert scores == pytest.approx([live, speaker, joint_score(speaker, live)])


def test_what_cannot_be_read_gets_no_score_and_is_named(score, lists, tmp_path):
    run = score(*lists("s0,s0_2.wav", "s0,gone.wav", "s1,s1_2.wav"), status=2)
    assert "gone.wav" in run.err and "lost.wav" in run.err and "s1 has no readable" in run.err
    assert len((tmp_path / "scores.tsv").read_text().splitlines()) == 2
    assert "gone.wav" in score(*lists("s0,gone.wav"), status=2).err


def test_missing_enrolments_are_explained(score, lists):
    assert "such as s7" in score(*lists("s7,s7_0.wav"), status=2).err
    assert "give --enrolment" in score(lists("s0,s0_0.wav")[0], status=2).err
