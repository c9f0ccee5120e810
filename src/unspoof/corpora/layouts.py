"""Name the columns of keys and protocols, the official ones of which have no header."""

from pathlib import Path

import pandas as pd

from unspoof.corpora.contents import id_column, is_numeric, is_partition, means_no_attack
from unspoof.corpora.ids import is_recording
from unspoof.corpora.table import chosen_column, has_header, refuse_rows
from unspoof.corpora.vocabulary import BONAFIDE, LABELS, SPEAKER_LABELS, translate
from unspoof.errors import UnspoofError

# A layout is known by its width and by where its labels stand; the first that fits wins.
_LAYOUTS = [
    "id label",  # 2017 evaluation key
    "label id",
    "id label score",  # Score files that carry their own key
    "id attack label score",
    "speaker id label",  # Kaldi's speaker trials
    "speaker id score label",  # ASVspoof 5's baseline
    "speaker id attack label",  # 2015; 2019 LA speaker trials
    "speaker id label attack",  # 2015 speaker trials
    "speaker id environment attack label",  # 2019; ASVspoof 5 speaker trials
    "speaker id gender codec attack label",  # ASVspoof 5, as it was during the challenge
    "id label speaker phrase environment playback recording_device",  # 2017
    "speaker id environment attack label trim subset",  # 2021 PA, stage 1
    "speaker id codec transmission attack label trim subset",  # 2021 LA; DF, stage 1
    "speaker id gender codec codec_quality source_id attacker attack label reserved",  # ASVspoof 5
    "speaker id asv_room asv_microphone asv_distance attacker_room attacker_microphone playback"
    " attacker_distance label trim subset",  # 2021 PA
    "speaker id compression source attack label trim subset vocoder task team gender_pair"
    " language",  # 2021 DF
]
# Replay corpora describe an attack in several columns.
_REPLAY_SETUPS = [
    ["environment", "playback", "recording_device"],
    ["attacker_room", "attacker_microphone", "playback", "attacker_distance"],
]


def with_column_names(
    table: pd.DataFrame, path: Path, speaker_trials: bool, label_column: str | None
) -> pd.DataFrame:
    """A table with named columns: from its header, its official layout, or what they hold."""
    chosen = None if label_column is None else chosen_column(table, label_column, path)
    if has_header(table):
        if chosen is None:
            return table
        label_names = {"label", "is_bonafide", "is_spoof"}
        table = table.drop(columns=list(label_names - {chosen}), errors="ignore")
        return table if chosen in label_names else table.assign(label=table[chosen])
    last = table.iloc[:, -1]
    if 2 * (last != "").sum() < len(last):
        refuse_rows(last, last != "", path, "has more fields than the others, ending in {}")
    if speaker_trials and table.shape[1] == 3 and (flag := _flag_column(table)) is not None:
        # VoxCeleb's pairs: the enrolled recording stands for the speaker.
        names = ["speaker", "id"]
        names.insert(flag, "label")
        table = table.replace({flag: {"1": "target", "0": "nontarget"}})
    else:
        official = _official(table.iloc[:: len(table) // 1000 + 1]) if chosen is None else None
        names = official or _inferred(table, chosen, path)
    return _with_derived_columns(set_column_names(table, names, path))


def set_column_names(table: pd.DataFrame, names: list[str], path: Path) -> pd.DataFrame:
    """Name the columns of a table without a header. No row may be short."""
    last = table.iloc[:, -1]
    refuse_rows(last, last == "", path, f"has fewer than the {len(names)} fields of the others")
    return table.set_axis(names, axis=1)


def _with_derived_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Add `attack` and `partition`, and tell apart the official layouts of equal shape."""
    for parts in _REPLAY_SETUPS:
        if set(parts) <= set(table):
            table["attack"] = table[parts[0]].str.cat(table[parts[1:]], sep="-")
    if "environment" in table and table["environment"].isin(["F", "M"]).all():
        table = table.rename(columns={"environment": "gender"})
    if "transmission" in table and table["id"].iloc[0].startswith("DF_"):
        table = table.rename(columns={"codec": "compression", "transmission": "source"})
    if "subset" in table:
        table["partition"] = table["subset"]
    return table.drop(columns="reserved", errors="ignore")


def _flag_column(table: pd.DataFrame) -> int | None:
    if _is_labels(table[2]):
        return None
    return next((column for column in (2, 0) if table[column].isin(["0", "1"]).all()), None)


def _official(sample: pd.DataFrame) -> list[str] | None:
    width = sample.shape[1]
    if width == 1:
        return ["id"]
    if width == 2 and sample[1].str.fullmatch(r"S\d\d").all():  # 2017's unlabelled list
        return ["id", "phrase"]

    def labelled(names: list[str]) -> int:
        return translate(sample[names.index("label")], LABELS | SPEAKER_LABELS).count()

    candidates = [names for names in map(str.split, _LAYOUTS) if _may_be(sample, names)]
    best = max(candidates, key=labelled, default=None)
    if best is None:
        return None
    # Faulty labels are tolerated here and reported later, unless some column is all labels.
    enough = len(sample) if any(_is_labels(sample[column]) for column in sample) else 1
    is_flags = sample[best.index("label")].isin(["0", "1"]).all()
    return best if labelled(best) >= enough or (is_flags and enough == 1) else None


def _may_be(sample: pd.DataFrame, names: list[str]) -> bool:
    """Whether the cells are consistent with this layout."""
    if len(names) != sample.shape[1]:
        return False
    cells = sample.set_axis(names, axis=1)
    recordings = [name for name in names if cells[name].map(is_recording).all()]
    return not (
        (recordings and "id" not in recordings)
        or ("subset" not in names and any(is_partition(cells[name]) for name in names))
        or ("score" in names and not is_numeric(cells["score"]))
        or ("attack" in names and cells["attack"].str.match(r"-?\d+\.\d").all())
        # With other labels, these three could as well be `id attack label`.
        or (
            names == ["speaker", "id", "label"]
            and not cells["label"].str.contains("(?i)target").any()
        )
    )


def _is_labels(cells: pd.Series) -> bool:
    return bool(translate(cells, LABELS | SPEAKER_LABELS).notna().all())


def _inferred(table: pd.DataFrame, label: str | int | None, path: Path) -> list[str]:
    """Names for what can be told from the cells; the other columns are `column_1` and so on."""
    labels = [column for column in table if _is_labels(table[column])] if label is None else [label]
    where = f"{path}, line {table.index[0]}"
    if len(labels) > 1:
        places = " and ".join(str(int(column) + 1) for column in labels)
        raise UnspoofError(f"{where}: columns {places} hold labels; pick one with --label-column")
    identifier = id_column(table.drop(columns=labels))
    if not labels or identifier is None:
        raise UnspoofError(
            f"{where}: these {table.shape[1]} columns are no known layout of IDs with "
            "`bonafide` and `spoof` labels; add a header, such as `path,label`"
        )
    names = {labels[0]: "label", identifier: "id"}
    is_bonafide = translate(table[labels[0]], LABELS) == BONAFIDE
    for column, cells in table.drop(columns=list(names)).items():
        if is_partition(cells) and "partition" not in names.values():
            names[column] = "partition"
        elif (means_no_attack(cells) == is_bonafide).all() and "attack" not in names.values():
            names[column] = "attack"
    return [names.get(column, f"column_{column + 1}") for column in table]
