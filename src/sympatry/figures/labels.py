"""Names beside points, placed so that none covers another."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import offset_copy

from sympatry.core.arrays import Floats
from sympatry.figures.fonts import fonts_for
from sympatry.figures.style import literal

Style = Literal["italic", "normal"]
_DIRECTIONS = np.array([[0, 1], [0, -1], [1, 0], [-1, 0], [1, 1], [-1, 1], [1, -1], [-1, -1]])
_LONGEST, _KEPT_START = 34, 12
_MOST_JUDGED = 2_000
_SCIENTIFIC = re.compile(r"[A-Z][a-z]+(?P<epithet>[ _.]+(?:× ?)?[a-z-]{2,}(?:[ _](?:subsp|ssp|var|f)\.[ _][a-z-]+)?)?")


def shorten(name: str) -> str:
    """A long name without its middle: lineages and codes differ most at their ends."""
    return name if len(name) <= _LONGEST else f"{name[:_KEPT_START]}…{name[_KEPT_START + 1 - _LONGEST :]}"


def short_names(names: Iterable[str]) -> list[str]:
    """Names shortened so that different ones stay different."""
    names = list(names)
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[shorten(name)].append(name)
    labels: dict[str, str] = {}
    for label, group in alike.items():
        start = max(len(os.path.commonprefix(group)) - _KEPT_START // 2, _KEPT_START)  # noqa: RUF071
        parts = [f"{name[:_KEPT_START]}…{name[start : start + _LONGEST - _KEPT_START - 2]}…" for name in group]
        if len(set(parts)) < len(parts):
            parts = [f"{label} ({number})" for number in range(1, len(group) + 1)]
        labels.update(zip(group, parts if group[1:] else [label], strict=True))
    return [labels[name] for name in names]


def pair_labels(pairs: Sequence[tuple[str, str]]) -> list[str]:
    """Finished labels for pairs of names."""
    labels = short_names(name for pair in pairs for name in pair)
    return [literal(f"{a} × {b}") for a, b in zip(labels[::2], labels[1::2], strict=True)]


class Slant:
    """Which names are italic, decided from all the taxa of a table or a file.

    A single word could be a genus or an abbreviation such as `Brachy`. So a name that looks scientific is italic only
    if most of the others are species, or all look scientific too.
    """

    def __init__(self, taxa: Sequence[str] | pd.Series | pd.Index) -> None:
        forms = [_SCIENTIFIC.fullmatch(name) for name in pd.Index(taxa)[:: len(taxa) // _MOST_JUDGED + 1]]
        self._is_scientific = all(forms) or 2 * sum(bool(form and form["epithet"]) for form in forms) >= len(forms)

    def __call__(self, *names: str) -> Style:
        """The style of a label that holds these names."""
        return "italic" if self._is_scientific and all(map(_SCIENTIFIC.fullmatch, names)) else "normal"

    def restyle(self, texts: Iterable[Text], names: Iterable[Sequence[str]]) -> None:
        """Set labels, such as a legend's, in the style of the names that each holds."""
        for text, own in zip(texts, names, strict=False):
            text.set_fontstyle(self(*own))


def name_rows(axis: Axes, taxa: Sequence[str], slant: Slant, *, size: float) -> None:
    """Name the rows 0, 1 and so on, to the left of an axis. Plain text is laid out faster than tick labels."""
    axis.set_yticks([])
    beside = offset_copy(axis.get_yaxis_transform(), axis.get_figure(root=True), x=-4, units="points")
    for row, (taxon, label) in enumerate(zip(taxa, short_names(taxa), strict=True)):
        axis.text(0, row, literal(label), size=size, style=slant(taxon), ha="right", va="center", transform=beside)


def label_points(
    axis: Axes,
    points: Floats,
    names: Sequence[str],
    *,
    styles: Sequence[Style],
    size: float,
    outward: Floats | None = None,
    radii: Floats | float = 3,
    colours: Sequence[str] = (),
) -> int:
    """Name the points, the first with the first choice of place, and return how many found room.

    The axis must have its final limits and position. `size` and `radii` are in typographic points. `outward`
    gives each point the side on which its name is preferred.
    """
    scale = 72 / axis.figure.dpi
    centres = axis.transData.transform(points) * scale
    frame = axis.bbox.get_points() * scale
    reach = np.broadcast_to(radii, len(points))
    taken, halves = np.empty((0, 2)), np.empty((0, 2))
    sides = np.zeros_like(points) if outward is None else outward / (np.hypot(*outward.T)[:, None] + 1e-12)
    lengths = np.hypot(*_DIRECTIONS.T)
    for index, name in enumerate(short_names(names)):
        font = FontProperties(family=fonts_for(name), style=styles[index], size=size)
        centre = centres[index]
        half = np.array([text_to_path.get_text_width_height_descent(name, font, False)[0] / 2 + 1.5, 0.6 * size])
        places = centre + _DIRECTIONS * (half + reach[index] / lengths[:, None] + 0.5)
        blocked = (np.abs(places[:, None] - taken) < half + halves).all(axis=2).any(axis=1)
        blocked |= ((places - half < frame[0]) | (places + half > frame[1])).any(axis=1)
        if blocked.all():
            continue
        covered = (np.abs(places[:, None] - centres) < half + reach[:, None] * 0.7).all(axis=2).sum(axis=1)
        place = places[np.argmin(np.where(blocked, np.inf, covered - 0.45 * _DIRECTIONS @ sides[index] / lengths))]
        taken, halves = np.vstack([taken, place]), np.vstack([halves, half])
        axis.annotate(
            literal(name),
            tuple(points[index]),
            tuple(place - centre),
            textcoords="offset points",
            ha="center",
            va="center",
            fontproperties=font,
            color=colours[index] if colours else "black",
            bbox={"boxstyle": "round,pad=0.08", "facecolor": "white", "alpha": 0.7, "linewidth": 0},
            in_layout=False,
        )
    return len(taken)


def fix_layout(axis: Axes) -> None:
    """Settle the positions of a figure's axes, so that labels can be measured against them."""
    figure = axis.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
