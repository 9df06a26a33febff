"""The splits of many pairs at once, and what became of the edges of a graph without covariates."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sympatry.core.arrays import Integers
from sympatry.core.options import suggests_options
from sympatry.surveys.copula.numbering import pair_numbers

if TYPE_CHECKING:
    from sympatry.surveys.graph.result import Graph

ENDS = ["taxon_a", "taxon_b"]
KEPT, NEW, BY_COVARIATES, OTHERWISE, LOST = "kept", "new", "explained by covariates", "explained otherwise", "lost"
_FATES = {"direct": KEPT, "environment": BY_COVARIATES, "space": BY_COVARIATES}
_FATES |= dict.fromkeys(("mediated", "hidden", "effort"), OTHERWISE)
_MOST_COVARIATES = 5


def rows_of(graph: "Graph", pairs: pd.DataFrame) -> Integers:
    """Where pairs, with their taxa in either order, stand in `graph.pairs`."""
    taxa = pd.Index(graph.marginals.taxa)
    first, second = np.sort([taxa.get_indexer(pd.Index(pairs[end])) for end in ENDS], axis=0)
    return pair_numbers(first, second, len(taxa))


def short_splits(graph: "Graph", pairs: pd.DataFrame) -> list[list[tuple[str, str, float]]]:
    """The rows of `Graph.split` for each pair, with its covariates by size and all but the largest few added up."""
    if pairs.empty:
        return []
    sources, taxa = graph._split, pd.Index(graph.marginals.taxa)
    first, second = np.sort([taxa.get_indexer(pd.Index(pairs[end])) for end in ENDS], axis=0)
    parts = [
        np.sum(source.left[first] * source.right[second] + source.right[first] * source.left[second], axis=1) / 2
        for source in sources.all
    ]
    parts += sources.through_graph(graph._fit, first, second, rows_of(graph, pairs))
    names = [(source.name, source.kind) for source in sources.all] + [("other taxa", "mediated"), ("direct", "direct")]
    splits = []
    for own in (np.array(parts) / np.sqrt(sources.totals[first] * sources.totals[second])).T.tolist():
        rows = [(name, kind, part) for (name, kind), part in zip(names, own, strict=True)]
        covariates = sorted((row for row in rows if row[1] == "environment"), key=lambda row: -abs(row[2]))
        if len(rest := covariates[_MOST_COVARIATES:]) > 1:
            lumped = (f"{len(rest)} other covariates", "environment", sum(part for _, _, part in rest))
            covariates = [*covariates[:_MOST_COVARIATES], lumped]
        splits.append(covariates + [row for row in rows if row[1] != "environment"])
    return splits


@suggests_options
def edge_changes(before: "Graph", after: "Graph") -> pd.DataFrame:
    """What became of each edge when covariates were added, by the verdicts of the graph that has them.

    Args:
        before: A graph without covariates, as from `graph(after.marginals.without_covariates())`.
        after: A graph of the same table with them.

    Returns:
        A row for each edge of either graph, with its `verdict`, `covariate` and `mediator` after, and its `fate`:
        `kept`, `new`, `explained by covariates` (the verdict is `environment` or `space`), `explained otherwise` (by
        other taxa, effort or a hidden gradient), or `lost` if nothing explains it.

    Examples:
        >>> community = sympatry.simulate_community(150, 5, seed=1)
        >>> after = sympatry.graph(community.table, community.covariates, formula="~ x1 + x2")
        >>> changes = sympatry.figures.edge_changes(sympatry.graph(community.table), after)
        >>> int(changes["fate"].isin(["kept", "new"]).sum()) == len(after.edges)
        True
    """
    shared = before.edges[ENDS].isin(after.marginals.taxa).all(axis=1)
    earlier = rows_of(after, before.edges[shared])
    rows = np.union1d(earlier, rows_of(after, after.edges))
    changes = after.pairs.iloc[rows][[*ENDS, "verdict", "covariate", "mediator"]].reset_index(drop=True)
    changes["fate"] = changes["verdict"].map(_FATES).fillna(LOST).where(np.isin(rows, earlier), NEW)
    return pd.concat([changes, before.edges.loc[~shared, ENDS].assign(fate=LOST)], ignore_index=True)
