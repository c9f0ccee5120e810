"""Recognise a corpus from what lies on disk."""

from pathlib import Path

import pandas as pd

from unspoof.audio import AUDIO_SUFFIXES
from unspoof.corpora.corpus import Corpus
from unspoof.corpora.folders import read_folder
from unspoof.corpora.ids import without_suffix
from unspoof.corpora.manifests import read_manifest
from unspoof.corpora.official import PROTOCOLS, SPEAKER_PROTOCOLS, find_protocols, with_audio
from unspoof.corpora.table import read_text
from unspoof.errors import UnspoofError
from unspoof.files import PathLike

_MANIFESTS = ("manifest.csv", "meta.csv", "release_in_the_wild/meta.csv")


def read_corpus(path: PathLike, audio_root: PathLike | None = None) -> Corpus:
    """An official folder, a protocol or key, a manifest, or a folder of audio.

    `audio_root` is where a protocol's recordings lie, or where a manifest's paths start.
    """
    return _read(path, PROTOCOLS, audio_root, needs_audio=True)


def read_key(path: PathLike, speaker_trials: bool = False) -> Corpus:
    """As `read_corpus` or `read_trials`, without looking for an official corpus's audio."""
    return _read(path, SPEAKER_PROTOCOLS if speaker_trials else PROTOCOLS, None, needs_audio=False)


def read_trials(path: PathLike, audio_root: PathLike | None = None) -> Corpus:
    """Speaker trials, from a list or an official folder. A recording may recur.

    `speaker` is the claimed one, and `asv_label` is `target`, `nontarget` or `spoof`.
    """
    return _read(path, SPEAKER_PROTOCOLS, audio_root, needs_audio=True)


def read_enrolment(path: PathLike, audio_root: PathLike | None = None) -> Corpus:
    """An official enrolment list, of lines `speaker ID,ID,...`, as one row for each recording."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = line.replace(",", " ").split()
        if len(fields) == 1:
            raise UnspoofError(f"{path}, line {number}: needs a speaker, then the recordings' IDs")
        rows += [(fields[0], name) for name in fields[1:]]
    if not rows:
        raise UnspoofError(f"{path}: has no rows")
    table = pd.DataFrame(rows, columns=["speaker", "id"])
    if audio_root is not None:
        table = with_audio(table, Path(audio_root).absolute())
    return Corpus(table, Path(path))


def table_files(path: PathLike) -> list[Path]:
    """The manifests and protocols that reading this corpus may open, so that none is replaced."""
    source = Path(path)
    if not source.is_dir():
        return [source]
    if manifests := [source / name for name in _MANIFESTS if (source / name).is_file()]:
        return manifests
    return [f for p in (PROTOCOLS, SPEAKER_PROTOCOLS) for f in find_protocols(source, p).values()]


def _read(
    path: PathLike, patterns: list[str], audio_root: PathLike | None, needs_audio: bool
) -> Corpus:
    source, root = Path(path), None if audio_root is None else Path(audio_root)
    speaker_trials = patterns is SPEAKER_PROTOCOLS
    if source.suffix.lower() in AUDIO_SUFFIXES and source.is_file():
        raise UnspoofError(f"{source} is one recording; name a folder or a manifest")
    if source.is_dir():
        source = next((source / name for name in _MANIFESTS if (source / name).is_file()), source)
    if not source.is_dir():
        table = read_manifest(source, root, speaker_trials)
        if root is None and without_suffix(name := table["id"].iloc[0]) != name:
            # A list of recordings without a header starts from where it lies, as a manifest does.
            root = source.parent if (source.parent / name).is_file() else None
    elif protocols := find_protocols(source, patterns):
        parts = {n: read_manifest(file, None, speaker_trials) for n, file in protocols.items()}
        named = [p if "partition" in p else p.assign(partition=n) for n, p in parts.items()]
        table = pd.concat(named, ignore_index=True).fillna("")
        root = root or source
    elif speaker_trials:
        raise UnspoofError(f"{source} holds no list of speaker trials")
    else:
        table = read_folder(source)
    if needs_audio and root is not None and "path" not in table:
        table = with_audio(table, root.absolute())
    return Corpus(table.reset_index(drop=True), source)
