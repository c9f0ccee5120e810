"""Find a table's separator and header, and what its columns are called."""

import csv
import re
from collections.abc import Iterable, Sequence

from unspoof.corpora.ids import is_recording
from unspoof.corpora.vocabulary import LABELS, SPEAKER_LABELS, meaning

BLANKS = r"\s+"
LONGEST_LINE = 100_000  # The csv module refuses a cell much longer.
_SEPARATORS = ("\t", ";", ",", "|")
_COMMENTS = ("#", "sep=")  # A comment, and Excel's hint.
_DATA = {"label", "number"}
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)

# Our name for a column, then what others call it, best first.
_SYNONYMS = {
    "id": "utt_id utterance_id trial_id file_id audio_id utt utterance trial trial_anon",
    "path": "file_path filepath audio_path wav_path audio_file audio_filepath",
    "file": "filename file_name audio wav recording",
    "label": "cm_label class key ground_truth groundtruth true_label",
    "asv_label": "",
    "is_bonafide": "is_bona_fide is_real is_genuine",
    "is_spoof": "is_fake",
    "speaker": "spk speaker_id spk_id tar_spk_anon",
    "attack": "attack_id attack_type attack_anon",
    "partition": "split subset finetuning_set",
    "score": "cm_score scores llr",
    "asv_score": "",
    "sasv_score": "",
}
KNOWN = {word: name for name, words in _SYNONYMS.items() for word in [name, *words.split()]}


def column_name(title: str) -> str:
    """How a column is named once read: `CM-Score` becomes `cm_score`."""
    return re.sub(r"[\s_-]+", "_", title.strip().lstrip("#").strip().lower())


def known_name(title: str) -> str:
    """Our name for a column that has one: `Spk` and `speaker-id` are `speaker`."""
    return KNOWN.get(column_name(title), column_name(title))


def split_cells(line: str, separator: str) -> list[str]:
    if separator == BLANKS:
        line, separator = " ".join(line.split()), " "
    return next(csv.reader([line[:LONGEST_LINE]], delimiter=separator, skipinitialspace=True), [])


def find_header(head: Sequence[str]) -> tuple[int | None, str]:
    """The index of the early line that names the most known columns, and the separator."""
    best, found = (0, False), None
    for index, line in enumerate(head):
        separator = _separator_of_line(line)
        cells = split_cells(line.lstrip("# "), separator)
        known = sum(column_name(cell) in KNOWN for cell in cells)
        rank = known, len(cells) > 1  # The title "Scores" is a known name too.
        if known and rank > best and _may_be_header(head, index, separator, cells, known):
            best, found = rank, (index, separator)
    return found or (None, _separator_of_rows(line for line in head if line[:2] != "# "))


def lines_to_skip(head: Sequence[str], header: int | None, separator: str) -> list[int]:
    """The header, and the titles and comments above it. Lines shaped like rows are kept."""
    if header is None:
        top = next((index for index, line in enumerate(head) if not line.startswith(_COMMENTS)), 0)
        return [i for i in range(top) if i not in _rows_above(head, top, top, separator)]
    rows = _rows_above(head, header, header + 1, separator)
    return [index for index in range(header + 1) if index not in rows]


def _may_be_header(
    head: Sequence[str], index: int, separator: str, cells: list[str], known: int
) -> bool:
    """Neither a title ("Scores for speaker 3") nor a row ("audio,real") is a header."""
    shape = _shape(cells)
    is_row = _DATA & set(shape) and _are_alike(shape, _next_shape(head, index + 1, separator))
    is_title = separator == BLANKS and 2 * known <= len(cells)
    if "recording" in shape or is_row or is_title:
        return False
    return known > 1 or not _rows_above(head, index, index + 1, separator)


def _rows_above(head: Sequence[str], stop: int, first_row: int, separator: str) -> list[int]:
    row = _next_shape(head, first_row, separator)
    shapes = (_shape(split_cells(line, separator)) for line in head[:stop])
    return [
        index
        for index, shape in enumerate(shapes)
        if not head[index].startswith("# ")
        and (_are_alike(shape, row) or {"recording", "label"} <= set(shape))
    ]


def _are_alike(shape: list[str], row: list[str]) -> bool:
    if _DATA & set(row):  # Beside a label or a score, a name may lack its extension.
        shape, row = ([cell if cell in _DATA else "" for cell in each] for each in (shape, row))
    return bool(row) and shape == row


def _next_shape(head: Sequence[str], start: int, separator: str) -> list[str]:
    return next(filter(None, (_shape(split_cells(line, separator)) for line in head[start:])), [])


def _shape(cells: list[str]) -> list[str]:
    """The type of each cell. A lone cell with spaces in it is a `phrase`, such as a title."""
    types = [_cell_type(cell.strip()) for cell in cells if cell.strip()]
    return ["phrase"] if types == ["word"] and " " in "".join(cells).strip() else types


def _cell_type(cell: str) -> str:
    if is_recording(cell):
        return "recording"
    if meaning(cell, LABELS) or meaning(cell, SPEAKER_LABELS):
        return "label"
    return "number" if _NUMBER.fullmatch(cell) else "word"


def _separator_of_line(line: str) -> str:
    separator = max(_SEPARATORS, key=line.count)
    return separator if separator in line else BLANKS


def _separator_of_rows(lines: Iterable[str]) -> str:
    """The first separator that most rows have. `csv.Sniffer` fails on one uneven row."""
    # The comma of "id 0,5" is a decimal one.
    rows = [re.sub(r"(?<=[^,] )([-+]?\d+),(?=\d)", r"\1.", line.strip()) for line in lines]
    rows = [row for row in rows if row]
    return next((s for s in _SEPARATORS if 2 * sum(s in row for row in rows) > len(rows)), BLANKS)
