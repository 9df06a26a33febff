"""A graph's network of direct associations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.figure import Figure

from sympatry.core.errors import InputError
from sympatry.core.options import suggests_options
from sympatry.figures.colouring import trait_of
from sympatry.figures.edges import Dashes, Traces, draw_networks
from sympatry.figures.labels import Slant
from sympatry.figures.layout import lay_out, with_lone_taxa
from sympatry.figures.style import GREY, SOURCE_COLOURS
from sympatry.surveys.graph.splits import BY_COVARIATES, ENDS, LOST, OTHERWISE
from sympatry.surveys.graph.splits import edge_changes as edge_changes
from sympatry.surveys.tables.traits import Traits, choose_taxa

if TYPE_CHECKING:
    from sympatry import Graph

WEIGHT = "partial_correlation"
_VANISHED: dict[str, tuple[str, str, Dashes]] = {
    BY_COVARIATES: ("explained by covariates", SOURCE_COLOURS["environment"], "solid"),
    OTHERWISE: ("explained by taxa or hidden factors", SOURCE_COLOURS["hidden"], "dashdot"),
    LOST: ("lost, but not explained", GREY, "dotted"),
}


@suggests_options
def network(
    graph: "Graph",
    *,
    traits: Traits | None = None,
    trait: str | None = None,
    zoom: Sequence[str] | None = None,
    places: pd.DataFrame | None = None,
) -> Figure:
    """The edges, without the taxa that have none. A large, dense network is drawn by its communities.

    Args:
        graph: What `graph` returned.
        traits: A table with a row for each taxon, or a mapping from taxon to trait, to colour the nodes by. By default
            the one given to `graph`.
        trait: The column of `traits` to use; by default the first after the names.
        zoom: Show only these taxa, or those with these values of the trait; one taxon alone comes with its partners.
            Edges still account for all taxa.
        places: Columns `x` and `y` by taxon, as from `network_layout`, in place of a new layout.

    Returns:
        The figure.

    Examples:
        >>> graph = sympatry.graph(sympatry.simulate_community(100, 4, seed=1).table)
        >>> figure = sympatry.figures.network(graph, traits={graph.marginals.taxa[0]: "tree"})
    """
    return _plot_graphs({"": graph}, traits, trait, zoom, places=places)


@suggests_options
def before_after(
    before: "Graph",
    after: "Graph",
    *,
    traits: Traits | None = None,
    trait: str | None = None,
    zoom: Sequence[str] | None = None,
) -> Figure:
    """Two graphs of one table in one layout. The edges that vanish are marked by their fate in `edge_changes`.

    Args:
        before: The graph without covariates.
        after: The graph with them.
        traits: As in `network`.
        trait: As in `network`.
        zoom: As in `network`.

    Returns:
        The figure, whose key counts the edges that the covariates explain and those that were only lost.

    Examples:
        >>> community = sympatry.simulate_community(100, 4, seed=1)
        >>> after = sympatry.graph(community.table, community.covariates, formula="~ x1")
        >>> figure = sympatry.figures.before_after(sympatry.graph(after.marginals.without_covariates()), after)
    """
    graphs = {"Before covariates": before, "After covariates": after}
    return _plot_graphs(graphs, traits, trait, zoom, changes=edge_changes(before, after))


@suggests_options
def zoomed_taxa(
    graph: "Graph", zoom: Sequence[str], *, traits: Traits | None = None, trait: str | None = None
) -> list[str]:
    """The taxa that a zoom shows.

    Args:
        graph: What `graph` returned.
        zoom: Taxa, or values of the trait.
        traits: As in `network`.
        trait: As in `network`.

    Returns:
        Those taxa. One alone comes with its partners.

    Examples:
        >>> graph = sympatry.graph(sympatry.simulate_community(100, 4, seed=1).table)
        >>> len(sympatry.figures.zoomed_taxa(graph, ["tree"], traits=dict.fromkeys(graph.marginals.taxa[:2], "tree")))
        2
    """
    chosen = choose_taxa(zoom, graph.marginals.taxa, trait_of(graph, traits, trait, zoom))
    if len(chosen) > 1:
        return chosen
    ends = graph.edges[ENDS]
    return list(dict.fromkeys([*chosen, *ends[ends.isin(chosen).any(axis=1)].to_numpy().ravel()]))


def _plot_graphs(
    graphs: dict[str, "Graph"],
    traits: Traits | None,
    trait: str | None,
    zoom: Sequence[str] | None,
    *,
    places: pd.DataFrame | None = None,
    changes: pd.DataFrame | None = None,
) -> Figure:
    *others, last = graphs.values()
    taxa, leaving = list({taxon for graph in graphs.values() for taxon in graph.marginals.taxa}), None
    tables = {title: graph.edges for title, graph in graphs.items()}
    if zoom is not None:
        taxa = zoomed_taxa(last, zoom, traits=traits, trait=trait)
        if len(chosen := choose_taxa(zoom, last.marginals.taxa, trait_of(last, traits, trait, zoom))) == 1:
            taxa = list(dict.fromkeys(taxa + [taxon for graph in others for taxon in zoomed_taxa(graph, chosen)]))
        inside = {title: edges[ENDS].isin(taxa).sum(axis=1) for title, edges in tables.items()}
        leaving = {title: int((count == 1).sum()) for title, count in inside.items()}
        tables = {title: edges[inside[title] == 2] for title, edges in tables.items()}
        every = pd.concat(tables.values())
        places = with_lone_taxa(lay_out(every, every[WEIGHT]), taxa) if places is None else places
    if places is not None:
        places = _checked(places, pd.concat(tables.values()), taxa)
    traces = []
    if changes is not None:
        changes = changes[changes[ENDS].isin(taxa).all(axis=1)]
        for fate, (label, colour, dashes) in _VANISHED.items():
            pairs = changes[changes["fate"] == fate]
            traces.append(Traces(f"{len(pairs):,} {label}", pairs, colour, dashes))
    values, slant = trait_of(last, traits, trait), Slant(last.marginals.taxa)
    return draw_networks(
        tables, WEIGHT, slant, taxa=len(taxa), trait=values, places=places, leaving=leaving, traces=traces
    )


def _checked(places: pd.DataFrame, edges: pd.DataFrame, taxa: list[str]) -> pd.DataFrame:
    if not {"x", "y"} <= set(places.columns):
        raise InputError("places needs the columns x and y, as network_layout gives them.")
    if missing := set(edges[ENDS].to_numpy().ravel()).difference(places.index):
        raise InputError(f"places has no row for {min(missing)!r}, which has an edge.")
    return places[places.index.isin(taxa)]
