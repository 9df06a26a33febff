"""One self-contained page from a template, figures and the data that its scripts draw."""

import base64
import functools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps
from matplotlib.figure import Figure
from xstatic.pkg import leaflet

from sympatry.core.results import CAVEAT, Result
from sympatry.core.version import __version__
from sympatry.core.wording import counted, plural
from sympatry.figures.export import saving_figures
from sympatry.figures.labels import Slant
from sympatry.figures.style import BLUE, BOTH, COMMONER, RARER, RED, SEARCHED
from sympatry.occurrences.records.rules import WORDING, Rule

MOST_ROWS = 10_000
_BYTES_PER_TABLE, _BYTES_PER_DECIMAL = 2_200_000, 20
# Figures that would take the page past this size are named and not shown, so that it can still be mailed.
_PAGE_BYTES = 9_500_000
_COLOURS = {"positive": BLUE, "negative": RED, "rarer": RARER, "commoner": COMMONER, "both": BOTH, "searched": SEARCHED}


@dataclass(frozen=True)
class Page:
    """What one kind of result adds to the common frame.

    Attributes:
        figures: By file name. One that is already in the folder, drawn to the user's wishes, is kept.
        data: What the page's scripts read. A function stands for its answer, which is worked out while a helper draws.
        facts: What its template reads, besides `result`.
    """

    figures: Mapping[str, Figure] = field(default_factory=dict)
    data: Mapping[str, Any] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)


@contextmanager
def writing_page(result: Result, page: Page, folder: Path) -> Iterator[None]:
    extras = sorted(path.stem for path in folder.glob("figures/*.png"))
    own = {name: figure for name, figure in page.figures.items() if name not in extras}
    with saving_figures(own, folder):
        yield
        data = {name: entry() if callable(entry) else entry for name, entry in page.data.items()}
        text = htmlsafe_json_dumps(data, separators=(",", ":"), allow_nan=False, ensure_ascii=False)
        template = _templates().select_template([f"templates/{result.command}.html", "templates/result.html"])
        for shared in "base", "parts":  # Compiled now, while a helper draws.
            _templates().get_template(f"templates/{shared}.html")
    html = template.render(
        **page.facts,
        result=result,
        settings=result.settings,
        data=data,
        data_json=text,
        drawn=[*own, *extras],
        extras=extras,
        picture=_Pictures(folder, _PAGE_BYTES - len(text.encode())),
    )
    (folder / "report.html").write_text(html, encoding="utf-8", newline="\n")


def fitting(table: pd.DataFrame) -> pd.DataFrame:
    """As many of a table's first rows as a page has room for."""
    first = table.head(MOST_ROWS)
    sizes = np.full(len(first), _BYTES_PER_DECIMAL * sum(map(pd.api.types.is_float_dtype, first.dtypes)))
    for name in first.columns[first.dtypes == "str"]:
        sizes += first[name].str.len().fillna(0).to_numpy(int)
    return first[sizes.cumsum() <= _BYTES_PER_TABLE]


def table_data(table: pd.DataFrame) -> dict[str, Any]:
    """The rows that fit as a list for each column, without the columns that hold nothing."""
    shown = fitting(table)
    return columns_data(shown if shown.empty else shown.dropna(axis="columns", how="all")) | {"total": len(table)}


def names_data(taxa: Sequence[str]) -> dict[str, Any]:
    """The page's entry `taxa`, which says whose names are italic."""
    slant, names = Slant(taxa), list(dict.fromkeys(taxa))
    return columns_data(pd.DataFrame({"taxon": names, "scientific": [slant(name) == "italic" for name in names]}))


def columns_data(table: pd.DataFrame) -> dict[str, Any]:
    """A whole table as a list for each column."""
    return {"columns": [[str(name), _cells(column)] for name, column in table.items()]}


def _cells(column: pd.Series) -> list[Any]:
    """A column for JSON: None for gaps. Numbers stay whole, as the page rounds them."""
    if pd.api.types.is_float_dtype(column):
        column = column.where(np.isfinite(column))
    return column.astype(object).where(column.notna(), None).tolist()


class _Pictures:
    """Gives a saved figure as a data URL, or None once the page has no room for it."""

    def __init__(self, folder: Path, room: int) -> None:
        self._folder, self._room = folder, room
        self.asked: set[str] = set()

    def __call__(self, name: str, subfolder: str = "") -> str | None:
        self.asked.add(name)
        # The vector file is sharp at any size, and takes the reader's fonts for any script.
        svg = base64.b64encode((self._folder / subfolder / "figures" / f"{name}.svg").read_bytes())
        if len(svg) > self._room:
            return None
        self._room -= len(svg)
        return f"data:image/svg+xml;base64,{svg.decode()}"


def _leaflet(name: str) -> str:
    """A file of the library behind maps and networks, without its pointer to a source map that the page lacks."""
    return (Path(leaflet.BASE_DIR) / name).read_text(encoding="utf-8").partition("//# sourceMappingURL")[0]


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("sympatry.report", ".")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    templates.filters["number"] = lambda value: f"{value:,.10g}"
    templates.filters |= {"counted": counted, "plural": plural}
    templates.globals |= {"version": __version__, "caveat": CAVEAT, "colours": _COLOURS, "leaflet": _leaflet}
    templates.globals["gridded"] = WORDING[Rule.GRIDDED]
    templates.globals["asset"] = lambda name: loader.get_source(templates, f"assets/{name}")[0]
    return templates
