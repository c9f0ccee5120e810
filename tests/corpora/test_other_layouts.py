"""Tables in no official layout: every row is read rightly, or the cause is named."""

import openpyxl
import pandas as pd
import pytest

from unspoof import Scores, UnspoofError, read_corpus, read_scores, write_scores
from unspoof.corpora import read_key, read_table
from unspoof.corpora.ids import match_ids


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "table.txt").write_text(text, encoding=encoding)
        return tmp_path / "table.txt"

    return save


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("a.wav,real\nb.wav,fake\naudio file 1.wav,real\nc.wav,fake", 4),
        ("a\treal\naudio file\tfake\nc\tfake", 3),
        ("audio,real\nb,fake", 2),
        ("a\nb\nrecording\nc", 4),
        ("a.wav,real\npath,label\nz.wav,fake", 2),  # Sorted, header and all.
        ("#1.wav,real\n#2.wav,fake\n3.wav,fake", 3),
        ("sep=,\na.wav,real\nb.wav,fake", 2),
        ('path,text,label\na.wav,"Well,\nyes, no, maybe",real\nb.wav,,fake', 2),
    ],
)
def test_no_row_vanishes(saved, text, count):
    assert len(read_corpus(saved(text))) == count


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('path,label,text\na.wav,real,"he\nb.wav,fake,"she\nc.wav,fake,x', "line 2: a quotation"),
        ('id;text;label\na;x;real\nb;"he;real\nc;she";fake', "line 3: a quotation"),
        ('path, label, text\na.wav, real, "he\nb.wav, fake, she"', "line 2: a quotation"),
        ('id, label, text\na, real, "he\nb, fake, she"', "line 2: a quotation"),
        ('id\n"a\nb"\nc', "line 2: a quotation"),
        ('id,text,label\na,"two\nlines",real\nb,,spof', "line 4: the label"),
        ("a" + "," * 5000 + "\nb,real", "over 2,000 columns"),
        ("a" + "," * 1500 + "\nb,real" * 1000, "far more than the rest"),
        ("a real real\nb fake real", "columns 2 and 3 .* --label-column"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_whole_is_refused(saved, text, message):
    with pytest.raises(UnspoofError, match=message):
        read_corpus(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "a eval bonafide\nb eval spoof",
        "a - bonafide\nb A01 spoof",
        "a dev - bonafide\nb dev A01 spoof",
        "real a 16000\nfake b 16000",
        "S a 0.5 bonafide\nT b 0.1 spoof",
        "Filename,Date,Ground Truth\na,2024-01-01,Real\nb,2024-01-01,Fake",
        "id,category\na,real\nb,fake",
        "trial_anon attack_anon cm-label\na bonafide bonafide\nb A17 spoof",
    ],
)
def test_keys(saved, text):
    key = read_key(saved(text))
    assert (key.ids, key.is_bonafide.tolist()) == (["a", "b"], [True, False])
    assert key.has("attack") == ("A" in text)


@pytest.mark.parametrize(
    "text",
    [
        "a 1.5 1\nb -2 0",
        "a 1 1.5\nb 0 -2",
        "a 1.5 real\nb -2 fake",
        "a eval 1.5\nb eval -2",
        "S a 1.5 bonafide\nT b -2 spoof",
        "S a - bonafide 1.5\nS b A01 spoof -2",
        "Scores\nfilename,logit\na,1.5\nb,-2",
        "filename,logit,prediction\na,1.5,1\nb,-2,0",
    ],
)
def test_score_files(saved, text):
    scores = read_scores(saved(text))
    assert (scores.ids, scores.values.tolist()) == (["a", "b"], [1.5, -2])


def test_an_ambiguous_column_is_picked_by_title_or_place(saved):
    for text, column in (
        ("a -3 3\nb 2 -2", "3"),
        ("id,spoof,Bona Fide\na,-3,3\nb,2,-2", "bona fide"),
    ):
        with pytest.raises(UnspoofError, match="--score-column"):
            read_scores(saved(text))
        assert read_scores(saved(text), column).values.tolist() == [3, -2]
    for text, column in (
        ("a real fake\nb fake real", "3"),
        ("id,label,y\na,1,fake\nb,0,real", "y"),
    ):
        assert read_key(saved(text), label_column=column).is_bonafide.tolist() == [False, True]
    with pytest.raises(UnspoofError, match="no column '4'; it has: 1, 2, 3"):
        read_scores(saved("a -3 3"), "4")


def test_folders_in_front_of_an_id_may_differ_where_that_is_unambiguous():
    assert match_ids(["/data/wav/b.wav", "wav\\a.wav"], ["a", "b"]).tolist() == [1, 0]
    assert match_ids(["a.wav", "b", "dev/c"], ["x/a", "x/b", "y/b", "eval/c"]).tolist() == [
        0,
        -1,
        -1,
    ]
    assert match_ids(["old/a", "b"], ["a", "b"]).tolist() == [-1, 1]


@pytest.mark.parametrize("layout", ["asvspoof5", "2021"])
def test_names_with_spaces_at_their_ends_stay_apart(tmp_path, saved, layout):
    for name in ("a.wav", "a .wav", " a.wav", "b .wav", " .wav"):
        (tmp_path / name).touch()
    ids = read_corpus(tmp_path).ids
    write_scores(
        Scores(ids, read_scores(saved("a 1\nb 2\nc 3\nd 4\ne 5")).values), tmp_path / "s", layout
    )
    assert read_scores(tmp_path / "s").ids == ids and len(set(ids)) == 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_text_is_decoded_however_short(saved, encoding):
    assert read_corpus(saved("é€ real\n±½ fake", encoding)).ids == ["é€", "±½"]


def test_one_speaker_is_one_however_the_accent_is_stored(saved):
    corpus = read_corpus(saved("id,speaker,split\na,Zoë,test\nb,Zoe\N{COMBINING DIAERESIS},Test."))
    assert corpus["eval"].column("speaker").tolist() == ["Zoë", "Zoë"]


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "key.xlsx"
    book.active.append(["Notes on this study"])
    sheet = book.create_sheet("Trials")
    for row in (["Key"], [], ["ID", "is_fake", "Score"], [7, False, 0.1], ["007", True, -2]):
        sheet.append(row)
    book.save(path)
    assert read_corpus(path).table[["id", "label"]].to_numpy().tolist() == [
        ["7", "bonafide"],
        ["007", "spoof"],
    ]
    assert read_scores(path).values.tolist() == [0.1, -2]
    assert read_table(path).index.tolist() == [4, 5]

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(UnspoofError, match="several sheets"):
        read_corpus(path)
    sheet["XFD2000"] = "far"
    book.save(path)
    with pytest.raises(UnspoofError, match="spans over"):
        read_corpus(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(UnspoofError, match="damaged"):
        read_corpus(path)


@pytest.mark.parametrize(
    ("live", "fake", "expected"),
    [
        ("real_audio", "deepfake_audio", {"label": "spoof"}),
        ("Bonafide", "world_generated", {"label": "spoof", "attack": "world_generated"}),
        ("fake_study/0_Real", "fake_study/FakeVoices/tts", {"label": "spoof", "attack": "tts"}),
        ("train_real/anna", "test_set/fake/anna", {"label": "spoof", "partition": "eval"}),
        ("real", "not_real", {}),
        ("dev-clean", "test-clean", {}),
    ],
)
def test_class_folders(tmp_path, live, fake, expected):
    for folder, name in ((live, "a.wav"), (fake, "b.wav")):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / name).touch()
    table = read_corpus(tmp_path).table.set_index("id").drop(columns="path")
    assert table.loc[f"{fake}/b"].to_dict() == expected
    assert table.loc[f"{live}/a"].get("label") == ("bonafide" if expected else None)


@pytest.mark.parametrize("titles", ["onset,offset", "Onset (s),Offset (s)"])
def test_an_offset_beside_an_onset_is_the_end(tmp_path, titles):
    (tmp_path / "a.csv").write_text(f"path,{titles}\na.wav,0,3\na.wav,3,6\n")
    assert list(read_corpus(tmp_path / "a.csv").ids) == ["a@0-3", "a@3-6"]


def test_a_data_frame_may_hold_timedeltas():
    times = pd.to_timedelta([0, 1.5, None], unit="s")
    table = pd.DataFrame({"path": "a.wav", "start": times[:2], "end": times[1:]})
    assert list(read_corpus(table).ids) == ["a@0-1.5", "a@1.5-"]


@pytest.mark.parametrize("title", ["start_sample", "from", "seg_start", "tstart"])
def test_times_that_would_be_ignored_are_refused(title):
    table = pd.DataFrame({"id": ["x", "y"], "path": "a.wav", title: [0, 48_000]})
    with pytest.raises(UnspoofError, match=f"`{title}` seems to cut"):
        read_corpus(table)
    assert len(read_corpus(table.assign(path=["a.wav", "b.wav"]))) == 2


def test_scores_as_scripts_hold_and_save_them(tmp_path):
    scores = pd.Series({"a": 1.5, "b": -2.0, "c": 0.25})
    scores.reset_index().to_csv(tmp_path / "counted", header=False)
    (tmp_path / "turned").write_text("1.5 a\n-2.0 b\n0.25 c\n")
    for source in scores, scores.to_dict(), tmp_path / "counted", tmp_path / "turned":
        read = read_scores(source)
        assert dict(zip(read.ids, read.values, strict=True)) == scores.to_dict()
