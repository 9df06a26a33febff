"""Correlations and partial correlations as matrices."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.cluster import hierarchy

from sympatry.core.options import suggests_options
from sympatry.figures.colouring import add_key, colour_by, trait_of
from sympatry.figures.labels import Slant, name_rows, short_names
from sympatry.figures.networks import zoomed_taxa
from sympatry.figures.style import BLUE, RED, canvas, literal
from sympatry.surveys.tables.traits import Traits

if TYPE_CHECKING:
    from sympatry import Graph

_MOST_TAXA = 40
_SIGNED = LinearSegmentedColormap.from_list("signed", [RED, "white", BLUE]).with_extremes(bad="#DDDDDD")


@suggests_options
def correlation_matrices(
    graph: "Graph", *, traits: Traits | None = None, trait: str | None = None, zoom: Sequence[str] | None = None
) -> Figure:
    """Correlations beside partial correlations, with similar taxa together. A graph without edges has only the first.

    Args:
        graph: What `graph` returned.
        traits: As in `network`. The trait colours the diagonal.
        trait: As in `network`.
        zoom: The taxa to show, by name or by their value of the trait.

    Returns:
        The figure. Of many taxa it has the 40 with the strongest edges, and then the strongest correlations.

    Examples:
        >>> graph = sympatry.graph(sympatry.simulate_community(100, 4, seed=1).table)
        >>> figure = sympatry.figures.correlation_matrices(graph)
    """
    taxa = list(graph.marginals.taxa) if zoom is None else zoomed_taxa(graph, zoom, traits=traits, trait=trait)
    matrices = {"Correlation": graph.correlation, "Partial correlation": graph.partial_correlation}
    strength = pd.DataFrame({title: matrix.loc[taxa].abs().sum(axis=1) for title, matrix in matrices.items()})
    strongest = strength.nlargest(_MOST_TAXA, ["Partial correlation", "Correlation"])
    shown = _similar_together(graph.correlation, list(strongest.index))
    names, slant = [literal(label) for label in short_names(shown)], Slant(graph.marginals.taxa)
    size = float(np.clip(270 / len(shown), 6, 9))
    side = 2.2 + 0.065 * len(shown)
    margin = size / 125 * max(map(len, names))
    if graph.edges.empty:
        del matrices["Partial correlation"]
    figure, axes = canvas(1, len(matrices), size=(len(matrices) * (side + 0.8) + margin, side + margin + 0.6))
    for axis, (title, matrix) in zip(axes, matrices.items(), strict=True):
        cells = matrix.loc[shown, shown].to_numpy(dtype=float, copy=True)
        np.fill_diagonal(cells, np.nan)
        limit = np.nanmax(np.abs(cells), initial=0.1)
        image = axis.imshow(cells, cmap=_SIGNED, vmin=-limit, vmax=limit, interpolation="nearest")
        figure.colorbar(image, ax=axis, shrink=0.6).locator = MaxNLocator(4, symmetric=True)
        axis.set(xticks=[], yticks=[])
        below = axis.get_xaxis_transform()
        for place, (taxon, name) in enumerate(zip(shown, names, strict=True)):
            axis.text(
                place, -0.015, name, size=size, style=slant(taxon), rotation=90, ha="center", va="top", transform=below
            )
        axis.spines[:].set(visible=True, color="#DDDDDD")
        axis.set_title(title)
    name_rows(axes[0], shown, slant, size=size)
    if (values := trait_of(graph, traits, trait)) is not None:
        colours, key = colour_by(values, list(axes), pd.Index(shown))
        add_key(axes[0], key)
        for axis in axes:
            axis.scatter(range(len(shown)), range(len(shown)), s=0.6 * size**2, c=colours, linewidths=0)
    if len(shown) < len(taxa):
        figure.suptitle(f"The {len(shown)} most strongly associated of {len(taxa):,} taxa", size=10)
    return figure


def _similar_together(correlation: pd.DataFrame, taxa: list[str]) -> list[str]:
    if len(taxa) < 3:
        return taxa
    distances = 1 - correlation.loc[taxa, taxa].to_numpy()[np.triu_indices(len(taxa), 1)]
    tree = hierarchy.linkage(np.maximum(distances, 0), "average", optimal_ordering=True)
    return [taxa[leaf] for leaf in hierarchy.leaves_list(tree)]
