"""Biplots of an ordination, and of a graph's hidden factors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sympatry.core.arrays import Floats
from sympatry.core.errors import InputError, require_count, suggest
from sympatry.core.options import suggests_options
from sympatry.figures.colouring import add_key, colour_by, trait_of
from sympatry.figures.labels import Slant, fix_layout, label_points, name_rows, short_names, shorten
from sympatry.figures.style import BLUE, GREY, canvas, literal
from sympatry.surveys.marginals.result import Marginals
from sympatry.surveys.tables.covariates import covariate_named, is_number_column

if TYPE_CHECKING:
    from sympatry import Graph, Ordination

MOST_ARROWS, MOST_NAMED_SITES = 25, 40
_USUAL_FACTORS = 3
_ARROW = "#333333"


@dataclass(frozen=True)
class Factors:
    """What a biplot shows, in a figure or on a page.

    Attributes:
        titles: Of each factor's axis.
        covariate: The values that colour the sites, if any do.
        trait: Those that colour the taxa.
    """

    scores: pd.DataFrame
    loadings: pd.DataFrame
    titles: list[str]
    covariate: pd.Series | None
    trait: pd.Series | None = None

    @classmethod
    def of_ordination(cls, ordination: "Ordination", colour: str | None = None) -> "Factors":
        shares = enumerate(ordination.variance_explained, start=1)
        titles = [f"Factor {number} ({share:.0%} of latent variance)" for number, share in shares]
        covariate = _covariate(ordination.marginals, colour or ordination.colour)
        return cls(ordination.scores, ordination.loadings, titles, covariate)

    @classmethod
    def of_graph(cls, graph: "Graph", colour: str | None = None) -> "Factors":
        loadings = graph.hidden_loadings
        titles = [
            f"{str(name).replace('_', ' ').capitalize()} ({share:.0%} of what covariates leave)"
            for name, share in (loadings**2).mean().items()
        ]
        return cls(graph.hidden_scores, loadings, titles, _covariate(graph.marginals, colour), trait_of(graph))


def _covariate(marginals: Marginals, name: str | None) -> pd.Series | None:
    return marginals.covariates[covariate_named(name, marginals.covariates, "colour")] if name else None


@suggests_options
def biplot(
    ordination: "Ordination",
    *,
    colour: str | None = None,
    factors: Sequence[int] | None = None,
    mark: Sequence[str] = (),
) -> Figure:
    """Sites as points, and as arrows the 25 taxa that load most. A taxon is commoner at the sites that it points to.

    Args:
        ordination: What `ordinate` returned.
        colour: A covariate to colour the sites by, in the formula or not. By default the one given to `ordinate`.
        factors: The factors to draw, counted from 1: the first against each of the others. By default up to three.
        mark: Sites and taxa to ring and name, however many others there are.

    Returns:
        The figure. One factor alone is drawn as the sites' scores beside bars of the taxa's loadings.

    Examples:
        >>> ordination = sympatry.ordinate(sympatry.simulate_community(60, 6, seed=1).table)
        >>> figure = sympatry.figures.biplot(ordination, mark=ordination.scores.index[:1])
    """
    return _draw_factors(Factors.of_ordination(ordination, colour), factors, mark)


@suggests_options
def hidden_gradients(
    graph: "Graph", *, colour: str | None = None, factors: Sequence[int] | None = None, mark: Sequence[str] = ()
) -> Figure:
    """A biplot of the effort and hidden gradients that a graph allowed for. Its traits, if any, colour the taxa.

    Args:
        graph: What `graph` returned.
        colour: A covariate to colour the sites by. One outside the formula may show what a gradient is.
        factors: Columns of `graph.hidden_scores`, counted from 1: the first against each of the others.
        mark: Sites and taxa to ring and name.

    Returns:
        The figure, laid out as by `biplot`.

    Examples:
        >>> graph = sympatry.graph(sympatry.simulate_community(100, 8, seed=1).table, hidden=2)
        >>> figure = sympatry.figures.hidden_gradients(graph)
    """
    if not graph.hidden_loadings.shape[1]:
        raise InputError("The graph has no hidden factor to draw. Use ordinate for the gradients of a table.")
    return _draw_factors(Factors.of_graph(graph, colour), factors, mark)


def _draw_factors(found: Factors, factors: Sequence[int] | None, mark: Sequence[str]) -> Figure:
    count, mark = len(found.titles), [mark] if isinstance(mark, str) else list(map(str, mark))
    factors = range(1, min(count, _USUAL_FACTORS) + 1) if factors is None else factors
    for factor in factors:
        require_count("factors", factor, 1, count)
    if not len(factors):
        raise InputError("factors is empty. Name at least one.")
    for name in mark:
        if name not in found.scores.index and name not in found.loadings.index:
            known = [*found.loadings.index, *found.scores.index]
            raise InputError(f"{name!r} is neither a fitted site nor a fitted taxon.{suggest(name, known)}")
    first, *others = (factor - 1 for factor in factors)
    if not others:
        return _one_factor(found, first, mark)
    across = min(len(others), 2)
    rows = -(-len(others) // across)
    figure, axes = canvas(rows, across, size=(1.5 + 6 * across, 0.5 + 6 * rows))
    colours, tints = _colours(found, list(axes))
    labels = [
        _draw_panel(axis, found, [first, other], colours, tints, mark)
        for axis, other in zip(axes, others, strict=False)
    ]
    for axis in axes[len(others) :]:
        axis.set_visible(False)
    fix_layout(axes[0])
    for axis, named in zip(axes, labels, strict=False):
        points = named[["x", "y"]].to_numpy()
        styles, inks = list(named["style"]), list(named["ink"])
        label_points(axis, points, list(named.index), styles=styles, outward=points, size=8, colours=inks, radii=4)
    return figure


def _colours(found: Factors, axes: list[Axes]) -> tuple[Floats | str, Floats | None]:
    """Those of the sites and of the taxa, with their key."""
    sites, site_key = (BLUE, []) if found.covariate is None else colour_by(found.covariate, axes)
    taxa, taxon_key = (None, []) if found.trait is None else colour_by(found.trait, axes, marker=">")
    add_key(axes[0], site_key + taxon_key)
    return sites, taxa


def _draw_panel(
    axis: Axes, found: Factors, columns: list[int], colours: Floats | str, tints: Floats | None, mark: list[str]
) -> pd.DataFrame:
    """Draw two factors, and return the points to name, the most important first."""
    scores, loadings = (
        table.iloc[:, columns].set_axis(["x", "y"], axis="columns") for table in (found.scores, found.loadings)
    )
    size = float(np.clip(500 / np.sqrt(len(scores)), 10, 45))
    axis.scatter(scores["x"], scores["y"], s=size, c=colours, alpha=0.7, linewidths=0, rasterized=len(scores) > 2_000)
    lengths = np.hypot(*loadings.to_numpy().T)
    drawn = pd.unique(
        np.append(np.flatnonzero(loadings.index.isin(mark)), np.argsort(-lengths, kind="stable")[:MOST_ARROWS])
    )
    stretch = np.quantile(np.hypot(*scores.to_numpy().T), 0.995) / max(lengths.max(), 0.3)
    tips, origins = loadings.iloc[drawn] * stretch, np.zeros(len(drawn))
    look: dict[str, Any] = (
        {"color": _ARROW, "alpha": 0.55, "width": 0.002} if tints is None else {"color": tints[drawn], "width": 0.003}
    )
    axis.quiver(origins, origins, tips["x"], tips["y"], angles="xy", scale_units="xy", scale=1, **look)
    axis.update_datalim(tips.to_numpy() * 1.15)
    axis.set_aspect("equal", adjustable="datalim")
    axis.autoscale_view()
    axis.axhline(0, color=GREY, linewidth=0.5, zorder=0)
    axis.axvline(0, color=GREY, linewidth=0.5, zorder=0)
    axis.locator_params(nbins=5)
    axis.set(xlabel=found.titles[columns[0]], ylabel=found.titles[columns[1]])
    shown = f"{len(tips)} of {len(loadings):,} taxa, those that load most" if len(tips) < len(loadings) else "taxa"
    axis.set_title(f"Sites, and {shown} (arrows: loadings × {stretch:.2g})", size=10)
    sites = scores if len(scores) <= MOST_NAMED_SITES else scores[scores.index.isin(mark)]
    styles = tips.index.map(Slant(loadings.index))
    named = pd.concat([tips.assign(ink="black", style=styles), sites.assign(ink="#666666", style="normal")])
    marked = named.index.isin(mark)
    if marked.any():
        axis.scatter(named["x"][marked], named["y"][marked], s=90, facecolors="none", edgecolors="black")
    return pd.concat([named[marked], named[~marked]])


def _one_factor(found: Factors, column: int, mark: list[str]) -> Figure:
    scores, loadings = found.scores.iloc[:, column], found.loadings.iloc[:, column]
    shown = loadings.index.isin([*mark, *loadings.abs().nlargest(MOST_ARROWS).index])
    order = np.flatnonzero(shown)[np.argsort(loadings[shown].to_numpy(), kind="stable")]
    figure, (sites, taxa) = canvas(1, 2, size=(9.5, max(3.4, 1.8 + 0.17 * len(order))))
    colours, tints = _colours(found, [sites])
    if (covariate := found.covariate) is None:
        heights = scores.rank(method="first").to_numpy()
        sites.set_ylabel("Sites, by their score")
        sites.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    elif is_number_column(covariate):
        heights = covariate.to_numpy(float)
    else:
        codes, levels = pd.factorize(covariate.astype("str").fillna("unknown"), sort=True)
        heights = codes + np.random.default_rng(0).uniform(-0.2, 0.2, len(codes))
        if len(levels) <= MOST_ARROWS:
            sites.set_yticks(range(len(levels)), map(literal, short_names(levels)), size=8)
    if covariate is not None:
        sites.set_ylabel(literal(shorten(str(covariate.name))))
    sites.scatter(scores, heights, s=18, c=colours, alpha=0.8, linewidths=0, rasterized=len(scores) > 2_000)
    for place in np.flatnonzero(scores.index.isin(mark)).tolist():
        point = scores.iloc[place], heights[place]
        sites.scatter(*point, s=90, facecolors="none", edgecolors="black")
        sites.annotate(literal(shorten(scores.index[place])), point, (6, 4), textcoords="offset points", size=8)
    sites.set_xlabel(found.titles[column])
    taxa.barh(range(len(order)), loadings.iloc[order], color=BLUE if tints is None else tints[order])
    name_rows(taxa, list(loadings.index[order]), Slant(loadings.index), size=8)
    taxa.set(xlabel="Loading", xlim=(-1, 1), xticks=[-1, -0.5, 0, 0.5, 1])
    if len(order) < len(loadings):
        taxa.set_title(f"{len(order)} of {len(loadings):,} taxa, those that load most", size=10)
    return figure
