"""Saving a result with its figures and report."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from sympatry.core import progress
from sympatry.core.options import suggests_options
from sympatry.core.results import Result
from sympatry.files.saving import save_result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@suggests_options
def save(
    result: Result, out: str | Path, *, report: bool = True, figures: "Mapping[str, Figure] | None" = None
) -> Path:
    """Write a result's tables and `run.json` to a folder.

    An unedited result of the same kind in that folder is replaced, and one of another kind is moved to a subfolder.
    If an input, an edited file or a file of your own is in the way, nothing is written.

    Args:
        result: What any analysis returned.
        out: The folder, which is made if need be.
        report: Whether to draw the figures and `report.html`.
        figures: Further figures to save, by name.

    Returns:
        The folder.

    Examples:
        >>> table = sympatry.simulate_community(50, 4, seed=1).table
        >>> folder = sympatry.save(sympatry.fit_marginals(table, family="negbin"), "fits", report=False)
        >>> (folder / "coefficients.csv").exists()
        True
    """

    @contextmanager
    def adding(stage: Path) -> Iterator[None]:
        for name, part in result.subresults().items():
            save(part, stage / name, report=result.settings.get("report", report))
        draws = report or figures or result.asks_for_figures
        with _drawing(result, stage, report, figures or {}) if draws else nullcontext():
            yield

    folder = Path(out).expanduser()
    save_result(result, folder, adding)
    return folder


@contextmanager
def _drawing(result: Result, folder: Path, report: bool, figures: "Mapping[str, Figure]") -> Iterator[None]:
    from sympatry.figures.export import save_figures
    from sympatry.report.writing import asked_figures, writing_report

    with progress.stage("Drawing figures and the report"), warnings.catch_warnings():
        # There would be one for each letter that no font has. `figures/fonts.py` says so once.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        if wanted := {**(asked_figures(result) if result.asks_for_figures else {}), **figures}:
            save_figures(wanted, folder)
        with writing_report(result, folder) if report else nullcontext():
            yield
