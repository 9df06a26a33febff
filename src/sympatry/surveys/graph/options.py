"""The options of `graph`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sympatry.core.options import option
from sympatry.surveys.copula.options import CopulaOptions, hidden_option


@dataclass(frozen=True, kw_only=True)
class GraphOptions(
    CopulaOptions,
    command="graph",
    tables="edges.csv pairs.csv graph.graphml path.csv marginals.csv coefficients.csv variance.csv validation.csv "
    "hidden_sites.csv hidden_taxa.csv model.npz",
    figures="network matrices path residuals variance hidden network_zoom matrices_zoom before_after abundance",
):
    """Find the direct associations in a site-by-taxon table."""

    hidden: str | int = hidden_option(
        "How many hidden factors, effort included. By default the data choose, and may choose none."
    )
    folds: int | None = option(
        None,
        "Cross-validate predictions in N folds: by group or spatial block, if there are any.",
        "N",
        least=2,
        most=100,
    )
    penalty: str | float | None = option(
        None,
        "The criterion that chooses the graph, or a number from 0 to 1; larger numbers give fewer edges. By default "
        "posterior, which takes the pairs that are more likely edges than not, and bic for the published method.",
        "posterior|ebic|bic|aic|NUMBER",
        typed=str,
    )
    stability: int = option(
        0, "Refit N random halves of the sites, and count each edge's returns.", "N", least=0, most=1000
    )
    traits: Any = option(None, "Colour taxa by a table of their traits.", "FILE", typed=Path)
    trait: str | None = option(None, "The trait to colour by. By default the first.", "COLUMN")
    zoom: Sequence[str] | None = option(
        None, "Also draw these taxa, or those with this trait.", "NAME", typed=list[str]
    )
    before_after: bool = option(False, "Also draw the graph beside one without covariates.")
    against: str | None = option(None, "Also draw abundances against this covariate.", "COLUMN")
