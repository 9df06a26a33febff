"""Figures of `compare`: the groups' networks in one layout, and the pairs that differ."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from sympatry.core.errors import require_count
from sympatry.core.options import suggests_options
from sympatry.core.wording import counted
from sympatry.figures.edges import draw_networks
from sympatry.figures.labels import Slant, pair_labels, shorten
from sympatry.figures.layout import network_layout
from sympatry.figures.style import GREY, PALETTE, canvas, literal

if TYPE_CHECKING:
    from sympatry import Comparison

MOST_PANELS = 6
_ENDS = ["taxon_a", "taxon_b"]
_BAND, _MARKERS = PALETTE[6], "osD^v"


@suggests_options
def compared_networks(comparison: "Comparison") -> Figure:
    """Each group's network with every taxon in the same place, and a yellow band on the pairs that differ.

    Args:
        comparison: What `compare` returned. Of more than six groups, the six largest are drawn.

    Returns:
        The figure. An edge of one panel alone, without a band, may just have been missed in the others.

    Examples:
        >>> community = sympatry.simulate_community(100, 4, seed=1)
        >>> comparison = sympatry.compare(community.table, community.covariates[["x1"]] > 0, by="x1")
        >>> len(sympatry.figures.compared_networks(comparison).axes)
        2
    """
    groups, differing = comparison.groups.nlargest(MOST_PANELS, "sites").sort_index(), comparison.differing
    edges = comparison.edges[comparison.edges["group"].isin(groups["group"])]
    links = pd.concat([edges, differing.rename(columns={"difference": "partial_correlation"})]).drop_duplicates(_ENDS)
    places = network_layout(links, links["partial_correlation"], aspect=1)
    tables = {
        f"{comparison.settings['by']} = {name} ({sites:,} sites)": edges[edges["group"] == name]
        for name, sites in groups[["group", "sites"]].to_numpy()
    }
    figure = draw_networks(
        tables, "partial_correlation", Slant(comparison.taxa), taxa=len(comparison.taxa), places=places
    )
    if len(differing):
        lines = np.stack([places.loc[differing[end], ["x", "y"]].to_numpy() for end in _ENDS], axis=1)
        width = float(np.clip(60 / np.sqrt(len(places)), 3, 10))
        for axis in figure.axes:
            bands = LineCollection(list(lines), colors=_BAND, linewidths=width, alpha=0.7, capstyle="round", zorder=0)
            axis.add_collection(bands, autolim=False)
        label = f"{counted(len(differing), 'differing pair')} (q ≤ 0.05)"
        figure.legend([bands], [label], loc="lower right", frameon=False, fontsize=9)
    return figure


@suggests_options
def pair_differences(comparison: "Comparison", *, top: int = 20) -> Figure:
    """Each group's partial correlation for the pairs that differ most clearly.

    Args:
        comparison: What `compare` returned.
        top: How many pairs to show.

    Returns:
        The figure, in which points are hollow unless their pair's q is at most 0.05.

    Examples:
        >>> community = sympatry.simulate_community(100, 4, seed=1)
        >>> comparison = sympatry.compare(community.table, community.covariates[["x1"]] > 0, by="x1")
        >>> figure = sympatry.figures.pair_differences(comparison, top=3)
    """
    require_count("top", top, 1, 200)
    pairs, names = comparison.pairs.dropna(subset="q").head(top), comparison.groups["group"]
    estimates, rows = pairs[[f"estimate_{name}" for name in names]].to_numpy(), np.arange(len(pairs))
    clear = pairs.index.isin(comparison.differing.index)
    figure, (axis,) = canvas(size=(8, 1.5 + 0.26 * len(pairs) + 0.25 * (len(names) // 4)))
    axis.axvline(0, color=GREY, linewidth=0.7)
    axis.hlines(rows, np.nanmin(estimates, axis=1), np.nanmax(estimates, axis=1), color=GREY, linewidth=1)
    key = []
    for number, own in enumerate(estimates.T):
        colour, marker = PALETTE[number % len(PALETTE)], _MARKERS[number % len(_MARKERS)]
        key += axis.plot(own[clear], rows[clear], marker, color=colour)
        axis.plot(own[~clear], rows[~clear], marker, color=colour, markerfacecolor="white")
    ends = list(pairs[_ENDS].itertuples(index=False, name=None))
    axis.set_yticks(rows, pair_labels(ends), size=9)
    Slant(comparison.taxa).restyle(axis.get_yticklabels(), ends)
    axis.set(xlabel="Partial correlation", ylim=(len(pairs) - 0.4, -0.6))
    for row, q in enumerate(pairs["q"]):
        axis.text(1.02, row, f"q = {q:.2g}", size=8, va="center", transform=axis.get_yaxis_transform())
    labels = [literal(shorten(name)) for name in names]
    figure.legend(key, labels, loc="outside upper center", ncols=min(len(names), 4), frameon=False)
    return figure
