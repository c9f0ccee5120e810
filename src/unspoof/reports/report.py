"""One self-contained HTML page of results, and its figures as files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from matplotlib.figure import Figure

from unspoof.evaluation.countermeasure import score_warnings
from unspoof.evaluation.results import Evaluation, FrameEvaluation, Result
from unspoof.io.files import PathLike, atomic_path, check_folder, check_output
from unspoof.reports import figures
from unspoof.reports.pages import check_page_name, render_page
from unspoof.reports.summaries import short_names, summarise
from unspoof.reports.tables import Table

log = logging.getLogger(__name__)

_FIGURES = ("det", "calibration", "conditions", "scores", "accuracy")
_FIRST_SHOWN = 5


@dataclass(frozen=True)
class Picture:
    """A drawn figure. `wide` ones span the page, and `inline` ones have curves to choose."""

    name: str
    title: str
    caption: str
    svg: bytes
    pdf: bytes
    wide: bool
    inline: str | None = None

    @classmethod
    def of(
        cls, name: str, title: str, caption: str, figure: Figure, is_inline: bool = False
    ) -> "Picture":
        svg, pdf = figures.saved(figure, "svg"), figures.saved(figure, "pdf")
        inline = figures.inline(figure) if is_inline else None
        return cls(name, title, caption, svg, pdf, figure.get_figwidth() > 5, inline)


def write_report(
    results: Sequence[Result],
    page: PathLike | None,
    figure_folder: PathLike | None = None,
    *,
    tables: Sequence[Table] = (),
    pictures: Sequence[Picture] = (),
) -> None:
    """Write the page, the figures as PDF and SVG, or both. `tables` and `pictures` are added."""
    _check_writable(page, figure_folder, [picture.name for picture in pictures])
    pictures = [*_draw(results), *pictures]
    if page is not None:
        headline, *details = [*tables, *summarise(results)]
        detections = _detections(results)
        html = render_page(
            "evaluation.html",
            title="Spoofing detection results",
            warnings=_warnings(results),
            headline=headline,
            details=details,
            pictures=pictures,
            systems=figures.legend_entries(_best_first(detections)) if len(detections) > 1 else [],
            first_shown=_FIRST_SHOWN,
        )
        with atomic_path(page) as partial:
            partial.write_text(html, encoding="utf-8")
    if figure_folder is not None:
        if not pictures:
            log.warning("These results have only tables, so no figure is in %s.", figure_folder)
        for picture in pictures:
            for suffix, content in (("svg", picture.svg), ("pdf", picture.pdf)):
                path = Path(figure_folder, f"{picture.name}.{suffix}")
                with atomic_path(path) as partial:
                    partial.write_bytes(content)


def check_destinations(
    page: PathLike | None, folder: PathLike | None, added: Sequence[str] = ()
) -> None:
    """Refuse before the work. `added` names the pictures that will join the usual ones."""
    check_page_name(page)
    _check_writable(page, folder, added)


def _check_writable(page: PathLike | None, folder: PathLike | None, added: Sequence[str]) -> None:
    check_output(page)
    if folder is not None:
        check_folder(folder)
        for name, suffix in product([*_FIGURES, *added], ("svg", "pdf")):
            check_output(Path(folder, f"{name}.{suffix}"))


def _warnings(results: Sequence[Result]) -> list[str]:
    return [
        warning
        for name, result in zip(short_names(results), results, strict=True)
        if isinstance(result, Evaluation | FrameEvaluation)
        for warning in score_warnings(replace(result, file=name))
    ]


def _detections(results: Sequence[Result]) -> dict[str, Evaluation]:
    named = zip(short_names(results), results, strict=True)
    return {name: result for name, result in named if isinstance(result, Evaluation)}


def _best_first(named: dict[str, Evaluation]) -> dict[str, Evaluation]:
    """Sorted by EER, so that the best systems get the solid lines."""
    return dict(sorted(named.items(), key=lambda item: item[1].eer))


def _draw(results: Sequence[Result]) -> list[Picture]:
    named = dict(zip(short_names(results), results, strict=True))
    detections = _detections(results)
    is_inline = len(detections) > 1
    by = next((result.by for result in results if result.groups), None)
    pictures = []
    with figures.paper_style():
        if detections:
            caption = "Probit axes. Lower left is better, and the dots are the EERs."
            figure = figures.det(_best_first(detections))
            pictures.append(Picture.of("det", "DET curves", caption, figure, is_inline))
            caption = "At equal priors, calibrated scores lie on the diagonal. Area shows trials."
            figure = figures.calibration(_best_first(detections))
            pictures.append(Picture.of("calibration", "Calibration", caption, figure, is_inline))
        if by:
            figure = figures.heat_map(named)
            pictures.append(Picture.of("conditions", f"EER by {by}", "In percent.", figure))
        if detections:
            caption = "Each class has the same area. A dotted line is the threshold."
            figure = figures.distributions(detections)
            pictures.append(Picture.of("scores", "Score distributions", caption, figure))
            figure = figures.class_accuracy(detections)
            caption = "At the threshold."
            if any(result.uses_verdicts for result in detections.values()):
                caption = "By the verdicts, where a table has them. Inconclusive is not right."
            pictures.append(Picture.of("accuracy", "Accuracy by class", caption, figure))
    return pictures
