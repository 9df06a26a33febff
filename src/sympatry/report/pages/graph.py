"""The page of `graph`."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd
from matplotlib.figure import Figure

from sympatry import figures
from sympatry.figures.colouring import trait_of
from sympatry.figures.layout import lay_out
from sympatry.figures.networks import WEIGHT
from sympatry.figures.ordination import Factors
from sympatry.figures.style import SOURCE_COLOURS
from sympatry.report.biplots import biplot_data
from sympatry.report.networks import network_data
from sympatry.report.page import Page, columns_data, fitting
from sympatry.report.pages.marginals import survey_page
from sympatry.surveys.graph.analysis import graph as fit_graph
from sympatry.surveys.graph.result import Graph
from sympatry.surveys.graph.shares import holds_shares
from sympatry.surveys.graph.splits import short_splits
from sympatry.surveys.graph.verdicts import VERDICTS

_MOST_PAIRS = 2_500
_EXPLANATIONS = {
    "mediated": "other taxa",
    "environment": "the covariates",
    "effort": "effort",
    "hidden": "hidden gradients",
    "space": "spatial patches",
}
# The figure that an option asks for is drawn before the page, and both use one layout.
_layouts: WeakKeyDictionary[Graph, pd.DataFrame] = WeakKeyDictionary()


def page(graph: Graph) -> Page:
    edges, factors = graph.edges, Factors.of_graph(graph)
    places, counts = _layout(graph), graph.pairs["verdict"].value_counts()
    verdicts = {verdict: int(counts[verdict]) for verdict in VERDICTS if verdict != "none" and verdict in counts}

    def draw() -> dict[str, Figure]:
        drawn = {"variance": figures.variance_by_source(graph)}
        if len(edges) and factors.trait is None:
            drawn["network"] = figures.network(graph, places=places)
        if len(edges) and len(graph.path) > 1:
            drawn["path"] = figures.penalty_path(graph)
        if factors.titles:
            drawn["hidden"] = figures.hidden_gradients(graph, factors=(1, 2)[: len(factors.titles)])
        return drawn | {"matrices": figures.correlation_matrices(graph)}

    def data() -> dict[str, Any]:
        network = network_data(edges, WEIGHT, graph.marginals.taxa, factors.trait, places=places)
        return {"network": network, **biplot_data(factors), **_splits(graph, sum(verdicts.values()))}

    variance = graph.variance.set_index("taxon").sort_values("unexplained", kind="stable").mul(100).round()
    strongest = (factors.loadings**2).sum(axis=1).sort_values(ascending=False, kind="stable").index
    tables = {
        "edges": edges if len(edges) else graph.headline(),
        "variance": variance.loc[:, (variance != 0).any()].reset_index(),
        **({} if graph.validation is None else {"validation": graph.validation}),
        **({"loadings": factors.loadings.loc[strongest].reset_index()} if factors.titles else {}),
    }
    shared = survey_page(graph.marginals, draw, tables, data, explained=False)
    explained = [(words, verdicts[verdict]) for verdict, words in _EXPLANATIONS.items() if verdict in verdicts]
    efforts = graph._split.efforts
    facts = {
        "verdicts": verdicts,
        "verdict_labels": {verdict: f"{verdict} ({count:,})" for verdict, count in verdicts.items()},
        "explanations": sorted(explained, key=lambda explanation: -explanation[1]),
        "efforts": efforts,
        "gradients": len(factors.titles) - efforts,
        "shares": _has_shares(graph),
        "dense": graph._fit.dense,
        "has_trait": factors.trait is not None,
        "validated": None if graph.validation is None else _validated(graph.validation),
    }
    return replace(shared, facts={**shared.facts, **facts})


def _layout(graph: Graph) -> pd.DataFrame:
    if graph not in _layouts:
        _layouts[graph] = lay_out(graph.edges, graph.edges[WEIGHT])
    return _layouts[graph]


def _has_shares(graph: Graph) -> bool:
    return graph.settings["method"] == "latent" and holds_shares(graph.marginals._fit)


def _splits(graph: Graph, total: int) -> dict[str, Any]:
    """The associated pairs with their splits, edges first. If there are too many, the strongest of each verdict."""
    pairs = graph.pairs[graph.pairs["verdict"] != "none"]
    ranks = pairs["raw_correlation"].abs().groupby(pairs["verdict"]).rank(method="first", ascending=False)
    shown = fitting(pairs.loc[ranks.nsmallest(_MOST_PAIRS).index].drop(columns=["correlation", "standard_error"]))
    order = pd.DataFrame({"direct": shown["verdict"] == "direct", "size": shown["raw_correlation"].abs()})
    shown = shown.loc[order.sort_values(["direct", "size"], ascending=False).index]
    sources: dict[tuple[str, str], int] = {}
    parts = [
        [(sources.setdefault((name, kind), len(sources)), round(part, 7)) for name, kind, part in split]
        for split in short_splits(graph, shown)
    ]
    return {
        "splits": {"sources": [(name, SOURCE_COLOURS[kind]) for name, kind in sources], "parts": parts},
        "tables": {"verdicts": columns_data(shown) | {"total": total}},
    }


def _validated(validation: pd.DataFrame) -> dict[str, Any]:
    losses = validation[["log_loss_prevalence", "log_loss_covariates", "log_loss"]].mean()
    return {str(name): f"{loss:.3f}" for name, loss in losses.items()} | {"helped": (validation["gain_taxa"] > 0).sum()}


def asked_figures(graph: Graph) -> dict[str, Figure]:
    asked, drawn = graph._drawing, {}
    zoom = asked.zoom
    if trait_of(graph) is not None:
        drawn["network"] = figures.network(graph, places=_layout(graph))
    if zoom:
        drawn["network_zoom"] = figures.network(graph, zoom=zoom)
        drawn["matrices_zoom"] = figures.correlation_matrices(graph, zoom=zoom)
    if asked.before_after:
        same: dict[str, Any] = {name: graph.settings[name] for name in ("method", "penalty", "seed")}
        # Left free, more hidden factors would stand in for the covariates. The one of shares comes unasked.
        hidden = graph.hidden_loadings.shape[1] - _has_shares(graph)
        before = fit_graph(graph.marginals.without_covariates(), hidden=hidden, **same)
        drawn["before_after"] = figures.before_after(before, graph, zoom=zoom)
    if asked.against:
        shown = figures.zoomed_taxa(graph, zoom) if zoom else None
        drawn["abundance"] = figures.abundance_against(graph.marginals, asked.against, taxa=shown)
    return drawn
