"""The picture that `check --plot` draws: each recording's scores over time."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unspoof.errors import UnspoofError
from unspoof.io.files import atomic_path, check_output
from unspoof.reports.figures import BONAFIDE_COLOUR, SPOOF_COLOUR, label, paper_style
from unspoof.screening.result import Result

MAX_RECORDINGS = 40
_SUFFIXES = (".png", ".svg", ".pdf")


def check_plottable(path: Path, recordings: int) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise UnspoofError(f"{path} must end in {' or '.join(_SUFFIXES)}")
    if recordings > MAX_RECORDINGS:
        raise UnspoofError(f"one picture holds {MAX_RECORDINGS} recordings, not {recordings}")
    check_output(path)


def plot_timelines(results: Mapping[Path, Result], path: Path) -> None:
    panels = [
        (label(str(file), 60) + ("" if channel is None else f", channel {channel}"), part, result)
        for file, result in results.items()
        for channel, part in result.channels.items() or [(None, result)]
    ]
    with paper_style(), atomic_path(path) as partial:
        figure = Figure(figsize=(8, 0.3 + 1.9 * len(panels)), dpi=150)
        for index, (name, part, whole) in enumerate(panels, 1):
            _draw(figure.add_subplot(len(panels), 1, index), name, part, _seconds(whole))
        figure.savefig(partial)


def _seconds(result: Result) -> float:
    """To the end of any channel's speech, so that a call's parties line up."""
    parts = result.channels.values() or [result]
    return max((stretch.end for part in parts for stretch in part.timeline), default=1)


def _draw(axes: Axes, name: str, result: Result, seconds: float) -> None:
    remark = result.reason if result.score is None else f"score {result.score:+.1f}"
    axes.set_title(f"{name}: {result.verdict} ({remark})", loc="left")
    axes.axhspan(*result.thresholds.values(), color="#ececec", label="inconclusive", zorder=0)
    for suspect, colour in ((False, BONAFIDE_COLOUR), (True, SPOOF_COLOUR)):
        if stretches := [stretch for stretch in result.timeline if stretch.suspect == suspect]:
            axes.bar(
                [stretch.start for stretch in stretches],
                [stretch.score for stretch in stretches],
                [stretch.end - stretch.start for stretch in stretches],
                align="edge",
                color=colour,
                edgecolor="white",
                linewidth=0.3,
                label="suspect" if suspect else "not suspect",
            )
    reach = 1.1 * max([4, *(abs(stretch.score) for stretch in result.timeline)])
    axes.set(xlim=(0, seconds), ylim=(-reach, reach), xlabel="Seconds", ylabel="Score")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
