"""How the penalty of a graph was chosen."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from sympatry.core.options import suggests_options
from sympatry.figures.style import BLUE, GREEN, GREY, RED, canvas

if TYPE_CHECKING:
    from sympatry import Graph

_CRITERIA = {
    "posterior": ("Posterior odds", GREY, "-."),
    "ebic": ("Extended BIC", BLUE, "-"),
    "bic": ("BIC", GREEN, "--"),
    "aic": ("AIC", RED, ":"),
}


@suggests_options
def penalty_path(graph: "Graph") -> Figure:
    """The criteria and the number of edges at each penalty tried, with the chosen one marked.

    Args:
        graph: What `graph` returned.

    Returns:
        The figure.

    Examples:
        >>> graph = sympatry.graph(sympatry.simulate_community(100, 4, seed=1).table)
        >>> figure = sympatry.figures.penalty_path(graph)
    """
    path = graph.path
    figure, (criteria, edges) = canvas(1, 2, size=(9, 3.6))
    for name, (label, colour, style) in _CRITERIA.items():
        if name in path:
            criteria.plot(path["penalty"], path[name], color=colour, linestyle=style, marker=".", label=label)
    edges.plot(path["penalty"], path["edges"], color=BLUE, marker=".")
    for axis, label in ((criteria, "Criterion (lower is better)"), (edges, "Edges")):
        axis.axvline(graph.penalty, color=GREY, linewidth=1, label=f"Chosen: {graph.penalty:.3g}")
        axis.set(xlabel="Penalty", ylabel=label)
        axis.locator_params(nbins=5)
        axis.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        if path["penalty"].max() > 8 * path["penalty"].min() > 0:
            axis.set_xscale("log")
            axis.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
            axis.xaxis.set_major_formatter("{x:g}")
    criteria.legend(frameon=False, fontsize=9)
    return figure
