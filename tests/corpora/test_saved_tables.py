"""Tables as spreadsheets, Windows and people save them."""

import csv
import os
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unspoof import UnspoofError
from unspoof.corpora import (
    Scores,
    read_corpus,
    read_enrolment,
    read_scores,
    read_table,
    read_trials,
    write_scores,
)
from unspoof.corpora.ids import match_ids
from unspoof.io.text import inert

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)

MANIFEST = "id,path,label,speaker\n007,a/Büro 1.wav,bonafide,NA\nNA,b/2.wav,spoof,1e3\n"
SCORES = "filename,cm-score\n007,1.5\nNA,-0.25\n"
SAVINGS = {
    "clean": str.encode,
    "semicolons": lambda text: text.replace(",", ";").encode(),
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "spaces after commas": lambda text: text.replace(",", " , ").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "empty rows": lambda text: ("\n" + text.replace("\n", "\n,\n\n")).encode(),
    "empty columns": lambda text: text.replace("\n", ",,\n").encode(),
    "title": lambda text: f'Scores\n"File list, final" for speaker 3\n\n{text}'.encode(),
    "Excel's hint": lambda text: f"sep=;\n{text.replace(',', ';')}".encode(),
    "upper-case header": lambda text: text.replace(h := text.split()[0], h.upper()).encode(),
    "header twice": lambda text: (text + text.split()[0]).encode(),
    "backslashes": lambda text: text.replace("/", "\\").encode(),
    "other words": lambda t: t.replace("bonafide", "Bona-Fide").replace("spoof", "FAKE").encode(),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_saved_table_reads_as_a_clean_one(saved, tmp_path, saving):
    assert read_corpus(saved(SAVINGS[saving](MANIFEST))).table.to_dict("list") == {
        "id": ["007", "NA"],
        "path": [str(tmp_path / "a/Büro 1.wav"), str(tmp_path / "b/2.wav")],
        "label": ["bonafide", "spoof"],
        "speaker": ["NA", "1e3"],
    }
    scores = read_scores(saved(SAVINGS[saving](SCORES)))
    assert (scores.ids, scores.values.tolist()) == (["007", "NA"], [1.5, -0.25])


@pytest.mark.parametrize(
    "text",
    [
        "id;score\na;1,5\nb;-2\n",
        "a;1,5\nb;-2,0\n",
        "a 1,5\nb -2,0\n",
        'a,"1,5"\nb,"\N{MINUS SIGN}2"\n',
        "# made by a script\n  a \t 1.5\nb    -2e0 \n",
        "# filename score\na 1.5\nb -2\n",
        ",utt_id,score\n0,a,1.5\n1,b,-2\n",
    ],
)
def test_numbers_as_people_write_them(saved, text):
    scores = read_scores(saved(text))
    assert (scores.ids, scores.values.tolist()) == (["a", "b"], [1.5, -2])


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_corpus, "path,label\n\na.wav,1\nb.wav,0", "line 3: does the label '1' mean"),
        (read_corpus, "a.wav 1\nb.wav 0", "line 1: does the label '1' mean"),
        (read_corpus, "Title\npath,label\na.wav,real\nb.wav,spof", "line 4: the label 'spof'"),
        (read_corpus, "path,label\na.wav,real\nb.wav,", "line 3: the label ''"),
        (read_corpus, "path,label\na.wav,real\na.wav,fake", "line 3: .*listed twice"),
        (read_corpus, "path,label\na,b.wav,real", "line 2: 'real' has no column"),
        (read_corpus, "path,label\n,real\nb.wav,fake", "line 2: the path is empty"),
        (read_corpus, "path,label,Label\na.wav,real,fake", "two columns are named 'label'"),
        (read_corpus, "speaker,label\nA,real", "needs a column `path` or `id`"),
        (read_corpus, "S a - - bonafide\nS b - A01 spoof\nS c A01", "line 3: has fewer"),
        (read_corpus, "a real\nb fake\nmy c fake", "line 3: has more fields"),
        (read_corpus, 'id|text|label\na|"Well|real\nb|go."|fake', "line 2: a quotation mark"),
        (read_corpus, "id,label,is_fake\na,real,0\nb,fake,0", "line 3: .*'fake' contradicts"),
        (lambda path: read_corpus(path).is_bonafide, "id,guess\na,real", "picks guess"),
        (read_corpus, "path,label\n", "has no rows"),
        (read_corpus, "", "has no rows"),
        (read_corpus, b"PK\3\4" + bytes(range(256)), "not a text table"),
        (read_scores, "a 1\nb nan", "line 2: the score 'nan' is not a finite"),
        (read_scores, "a 1\nb -inf", "line 2: the score '-inf'"),
        (read_scores, "a 1\nb", "line 2: the score ''"),
        (read_scores, "a;0.5\nb;1,234", "line 2: the score '1,234'"),
        (read_scores, "a 1\nb 2\na 1", "line 3: 'a' is scored twice"),
        (read_scores, "a 0.1 0.9\nb 0.8 0.2", "columns 2, 3 .* --score-column"),
        (read_scores, 'a,1\n"b,2\nc,3', "line 2: a quotation mark is never closed"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(saved, read, content, message):
    with pytest.raises(UnspoofError, match=rf"table\.csv.*{message}"):
        read(saved(content))


def test_an_enrolment_list_as_a_spreadsheet_saves_it(saved):
    enrolment = read_enrolment(saved('# Exported today\nS a;b\n"T","c,d"\n'))
    assert enrolment.table.to_numpy().tolist() == [["S", "a"], ["S", "b"], ["T", "c"], ["T", "d"]]


def test_a_header_settles_what_0_and_1_mean(saved):
    for column, expected in (("is_spoof", [False, True]), ("Is Bonafide", [True, False])):
        corpus = read_corpus(saved(f"path,{column}\na.wav,1\nb.wav,0"))
        assert corpus.is_bonafide.tolist() == expected


def test_ids_come_from_paths_and_match_with_or_without_an_extension(saved):
    ids = read_corpus(saved("Filename\n./x/a.wav\nb.wav\nb.flac\nc.1.wav")).ids
    assert ids == ["x/a", "b.wav", "b.flac", "c.1"]
    assert match_ids(["x\\a.WAV", "b.flac", "b", "c.1", "c"], ids).tolist() == [0, 2, -1, 3, -1]
    assert match_ids(["Bu\N{COMBINING DIAERESIS}ro"], ["Büro"]).tolist() == [0]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_utf_8_gives_an_id_that_can_be_written(tmp_path):
    (tmp_path / os.fsdecode(b"b\xfcro.wav")).touch()
    corpus = read_corpus(tmp_path)
    write_scores(Scores(corpus.ids, np.zeros(1)), tmp_path / "scores.tsv")
    assert read_scores(tmp_path / "scores.tsv").ids == corpus.ids == [r"b\xfcro"]
    assert corpus.paths[0].exists()


def test_a_list_without_a_header_may_hold_any_paths(saved, tmp_path):
    paths = read_corpus(saved("/data/a.wav real\n..\\b.wav fake")).paths
    assert list(map(str, paths)) == ["/data/a.wav", f"{tmp_path}/../b.wav"]


@pytest.mark.parametrize(
    "text",
    [
        "speaker,path,label\nS,a.wav,Target\nT,a.wav,Target\nS,b.wav,Spoof",
        "S a target\nT a target\nS b spoof",
    ],
)
def test_speaker_trials_as_people_list_them(saved, text):
    trials = read_trials(saved(text))
    assert trials.ids == ["a", "a", "b"]
    assert trials.column("asv_label").tolist() == ["target", "target", "spoof"]


cells = st.text("ab07 é中,;|\"'#=-.\\", min_size=1, max_size=8).map(str.strip).filter(bool)


@pytest.mark.slow
@quick
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_any_cells_survive(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        escaped = [map(inert, row) for row in rows]
        csv.writer(file, delimiter=separator).writerows([("id", "note"), *escaped])
    assert list(read_table(path).itertuples(index=False, name=None)) == rows


@quick
@given(st.dictionaries(cells, st.floats(-1e299, 1e299), min_size=1))
def test_written_scores_are_read_back_exactly(tmp_path_factory, written):
    path = tmp_path_factory.getbasetemp() / "scores.tsv"
    write_scores(Scores(list(written), np.array(list(written.values()))), path)
    scores = read_scores(path)
    assert dict(zip(scores.ids, scores.values, strict=True)) == written


def test_an_id_that_a_spreadsheet_would_run_is_written_as_text(tmp_path):
    ids = ["=1+1", "-cmd|x!A1", "a;@SUM(A1)", "'=1+1", "-a1b2", "'tis"]
    write_scores(Scores(ids, np.zeros(len(ids))), tmp_path / "s.tsv")
    written = [line.split("\t")[0] for line in (tmp_path / "s.tsv").read_text().splitlines()[1:]]
    assert written == ["'=1+1", "'-cmd|x!A1", "a;'@SUM(A1)", "''=1+1", "-a1b2", "'tis"]
    assert list(read_scores(tmp_path / "s.tsv").ids) == ids


words = st.sampled_from([*',;\t \n\n"#-1', "id", "path", "label", "score", "spoof", "target"])


@pytest.mark.slow
@settings(quick, max_examples=150)
@given(st.lists(words, max_size=14).map("".join))
def test_nonsense_is_read_or_refused_in_one_line(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "nonsense.csv"
    path.write_text(text)
    for read in (read_corpus, read_scores):
        try:
            assert len(read(path)) > 0
        except UnspoofError as error:
            assert "\n" not in str(error)


def test_a_missing_or_oversized_table_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "key.txt"
    with pytest.raises(UnspoofError, match="No such file"):
        read_table(path)
    path.write_text("a bonafide\n")
    monkeypatch.setattr("unspoof.corpora.decoding.MAX_BYTES", path.stat().st_size)
    assert len(read_table(path)) == 1
    path.write_text("ab bonafide\n")
    with pytest.raises(UnspoofError, match="too large"):
        read_table(path)
