"""Colouring points by a trait or a covariate."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_hex, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from sympatry.core.arrays import Floats
from sympatry.figures.labels import short_names, shorten
from sympatry.figures.style import PALETTE, literal
from sympatry.surveys.tables.traits import Traits, read_trait

if TYPE_CHECKING:
    from sympatry import Graph

_OTHER = "#C4C4C4"
# Blue and red come last, as they already mean positive and negative.
_COLOURS = (*PALETTE[2:], *PALETTE[:2])


class Colouring:
    """The colours of a trait or a covariate. They follow from all its values, so every figure gives the same ones.

    Attributes:
        scale: The colour scale of numbers, or None for categories.
    """

    def __init__(self, values: pd.Series) -> None:
        self.scale, self._name = None, values.name
        self._labels = values.astype("str").str.removesuffix(".0")
        if pd.api.types.is_numeric_dtype(values) and values.nunique() > 2:
            self.scale = ScalarMappable(Normalize(values.min(), values.max()), colormaps["viridis"])
            self._colours = {
                f"{value:,.10g}": self._shade(value)
                for value in MaxNLocator(5, min_n_ticks=3).tick_values(*self.scale.get_clim())
                if values.min() <= value <= values.max()
            }
            self._painted = values.map(self._shade, na_action="ignore")
        else:
            commonest = sorted(self._labels.value_counts().index[: len(_COLOURS)])
            if isinstance(values.dtype, pd.CategoricalDtype):
                commonest = [str(level) for level in values.cat.categories if str(level) in commonest] or commonest
            self._colours = dict(zip(commonest, _COLOURS, strict=False))
            self._painted = self._labels.map(self._colours)

    def of(self, names: Iterable[Hashable]) -> list[str]:
        """The colours of some taxa or sites."""
        return self._painted.reindex(list(names)).astype(object).fillna(_OTHER).tolist()

    def key(self, names: Iterable[Hashable]) -> list[tuple[str, str]]:
        """The labels and colours that explain theirs."""
        used = set(self.of(names))
        key = [
            (f"{self._name}: {label}" if self.scale or len(label) < 4 else label, colour)
            for label, colour in self._colours.items()
            if self.scale or colour in used
        ]
        return key + [("other or unknown", _OTHER)] * (_OTHER in used)

    def _shade(self, value: float) -> str:
        assert self.scale
        return to_hex(self.scale.to_rgba(np.array([value]))[0])


def colour_by(
    values: pd.Series, axes: list[Axes], shown: pd.Index | None = None, *, marker: str = "o"
) -> tuple[Floats, list[Line2D]]:
    """The colours of the values that are shown, and legend entries for categories. Numbers get a colour bar."""
    colouring, names = Colouring(values), values.index if shown is None else shown
    key = [] if colouring.scale else colouring.key(names)
    if colouring.scale:
        axes[0].figure.colorbar(colouring.scale, ax=axes, label=literal(shorten(str(values.name))), shrink=0.5)
    labels = short_names(label for label, _ in key)
    entries = [
        Line2D([], [], marker=marker, ls="", color=tint, label=literal(label))
        for label, (_, tint) in zip(labels, key, strict=True)
    ]
    return to_rgba_array(colouring.of(names)), entries


def add_key(axis: Axes, entries: list[Line2D]) -> None:
    """Put a legend under the figure of this axis, in as many columns as fit."""
    figure = axis.get_figure(root=True)
    assert figure is not None
    if entries:
        inches = 0.65 + 0.066 * max(len(str(entry.get_label())) for entry in entries)
        rows = -(-len(entries) // max(int(figure.get_figwidth() / inches), 1))
        figure.legend(
            handles=entries, loc="outside lower center", ncols=-(-len(entries) // rows), frameon=False, fontsize=9
        )


def trait_of(
    graph: "Graph", traits: Traits | None = None, trait: str | None = None, zoom: Sequence[str] | None = None
) -> pd.Series | None:
    """The trait of all of a graph's taxa: the one named here, or else the one that `graph` was given."""
    if traits is None:
        traits, trait = graph._drawing.traits, trait or graph._drawing.trait
    return read_trait(traits, graph.marginals.taxa, trait, taxonomy=graph.marginals.traits, zoom=zoom)
