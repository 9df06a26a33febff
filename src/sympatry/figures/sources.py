"""What a graph puts each taxon's variance, and each pair's correlation, down to."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sympatry.core.errors import InputError
from sympatry.core.options import suggests_options
from sympatry.core.wording import counted
from sympatry.figures.labels import Slant, name_rows, pair_labels, short_names
from sympatry.figures.style import SOURCE_COLOURS, canvas, literal
from sympatry.surveys.graph.splits import ENDS, rows_of, short_splits
from sympatry.surveys.tables.traits import choose_taxa

if TYPE_CHECKING:
    from sympatry import Graph

_USUAL_TAXA, _MOST_TAXA = 40, 150
_GREENS = ("#00573F", "#009E73", "#5CC9A7", "#A5D66F", "#CDEEE0")
_OTHER_SOURCES = {
    "space": ("space", SOURCE_COLOURS["space"]),
    "effort": ("effort", SOURCE_COLOURS["effort"]),
    "hidden": ("hidden gradients", SOURCE_COLOURS["hidden"]),
    "other_taxa": ("other taxa", SOURCE_COLOURS["direct"]),
    "unexplained": ("unexplained", "#E4E4E4"),
}


@suggests_options
def pair_split(graph: "Graph", taxon_a: str, taxon_b: str) -> Figure:
    """A pair's raw correlation as a bar, under a bar for each of the parts that add up to it.

    Args:
        graph: What `graph` returned.
        taxon_a: One taxon.
        taxon_b: The other.

    Returns:
        The figure, with the pair's verdict as its title. Covariates past the five largest share one bar.

    Examples:
        >>> graph = sympatry.graph(sympatry.simulate_community(100, 4, seed=1).table)
        >>> figure = sympatry.figures.pair_split(graph, *graph.marginals.taxa[:2])
    """
    graph.split(taxon_a, taxon_b)  # Refuses unknown names.
    pair = graph.pairs.iloc[rows_of(graph, pd.DataFrame([(taxon_a, taxon_b)], columns=ENDS))]
    names, kinds, parts = zip(*short_splits(graph, pair)[0], strict=True)
    figure, (axis,) = canvas(size=(6.5, 1.7 + 0.3 * len(parts)))
    colours = [*(SOURCE_COLOURS[kind] for kind in kinds), "#444444"]
    bars = axis.barh(range(len(colours)), [*parts, sum(parts)], color=colours)
    axis.bar_label(bars, fmt=lambda part: f"{part:z.2f}".replace("-", "−"), padding=3, size=9)
    axis.set_yticks(range(len(colours)), map(literal, [*short_names(names), "raw correlation"]), size=9)
    axis.axvline(0, color="black", linewidth=0.7)
    axis.axhline(len(parts) - 0.5, color="black", linewidth=0.5)
    reach = 1.25 * max(*map(abs, parts), abs(sum(parts)), 0.1)
    axis.set(xlim=(-reach, reach), ylim=(len(parts) + 0.6, -0.6), xlabel="Part of the raw correlation")
    figure.suptitle(pair_labels([(taxon_a, taxon_b)])[0], size=11, style=Slant(graph.marginals.taxa)(taxon_a, taxon_b))
    axis.set_title(literal(pair["reason"].fillna("No association was found.").iloc[0]), size=9, wrap=True)
    return figure


@suggests_options
def variance_by_source(graph: "Graph", *, taxa: Sequence[str] | None = None) -> Figure:
    """Each taxon's latent variance as a bar, split as in `graph.variance`.

    Args:
        graph: What `graph` returned.
        taxa: Up to 150 taxa. By default the 40 most widespread.

    Returns:
        The figure. Of more than five covariates, all but the four that explain most share one colour.

    Examples:
        >>> graph = sympatry.graph(sympatry.simulate_community(100, 4, seed=1).table)
        >>> figure = sympatry.figures.variance_by_source(graph)
    """
    every, presences = graph.variance.set_index("taxon"), graph.marginals.fits.set_index("taxon")["presences"]
    chosen = presences.nlargest(_USUAL_TAXA).index if taxa is None else choose_taxa(taxa, graph.marginals.taxa)
    if len(chosen) > _MOST_TAXA:
        raise InputError(f"taxa names {len(chosen):,} taxa, and the figure has room for {_MOST_TAXA}.")
    shares = 100 * every.loc[list(chosen)].sort_values("unexplained", kind="stable")
    covariates = every.drop(columns=list(_OTHER_SOURCES)).mean().sort_values(ascending=False, kind="stable").index
    named = covariates if len(covariates) <= len(_GREENS) else covariates[: len(_GREENS) - 1]
    layers = [(label, shares[name]) for label, name in zip(short_names(named), named, strict=True)]
    if len(rest := covariates[len(named) :]):
        layers.append((counted(len(rest), "other covariate"), shares[rest].sum(axis=1)))
    colours = list(_GREENS[: len(layers)])
    for name, (label, colour) in _OTHER_SOURCES.items():
        if shares[name].max() > 1e-6:
            layers.append((label, shares[name]))
            colours.append(colour)

    figure, (axis,) = canvas(size=(8, max(1 + 0.19 * len(shares), 0.8 + 0.24 * len(layers))))
    rows, left = np.arange(len(shares)), np.zeros(len(shares))
    for (_, widths), colour in zip(layers, colours, strict=True):
        right = left + widths.to_numpy()
        corners = [(left, rows - 0.4), (right, rows - 0.4), (right, rows + 0.4), (left, rows + 0.4)]
        axis.add_collection(PolyCollection(list(np.transpose(corners, (2, 0, 1))), facecolors=colour, linewidths=0))
        left = right
    name_rows(axis, list(shares.index), Slant(graph.marginals.taxa), size=8)
    axis.set(xlim=(0, 100), ylim=(len(shares) - 0.4, -0.6), xlabel="Share of the latent variance (%)")
    if taxa is None and len(shares) < len(every):
        axis.set_title(f"The {len(shares)} most widespread of {len(every):,} taxa", size=10)
    key = [Patch(color=colour, label=literal(label)) for (label, _), colour in zip(layers, colours, strict=True)]
    figure.legend(handles=key, loc="outside right upper", frameon=False, fontsize=9)
    return figure
