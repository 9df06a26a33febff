"""Figures of the marginal models: residual checks, abundance against a covariate, and what covariates explain."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, ScalarFormatter
from scipy import special

from sympatry.core.arrays import Floats
from sympatry.core.options import suggests_options
from sympatry.figures.labels import Slant, name_rows, short_names, shorten
from sympatry.figures.style import BLUE, GREY, RED, canvas, literal
from sympatry.surveys.marginals.result import Marginals
from sympatry.surveys.tables.covariates import covariate_named
from sympatry.surveys.tables.traits import choose_taxa

_MOST_POINTS = 6_000
_MOST_PANELS = 12
_MOST_BARS = 40
_CURVE_POINTS = 80


@suggests_options
def residual_checks(marginals: Marginals, *, taxa: Sequence[str] | None = None, seed: int = 0) -> Figure:
    """Dunn-Smyth residuals against expected values, and against normal quantiles, for all taxa or those named.

    Where the families fit, the red lines on the left are level at -1, 0 and 1, and the points on the right keep to
    the diagonal.

    Args:
        marginals: What `fit_marginals` returned, or the `marginals` of another result.
        taxa: The taxa to check. By default all.
        seed: For the random part of the residuals.

    Returns:
        The figure.

    Examples:
        >>> community = sympatry.simulate_community(60, 3, seed=1)
        >>> marginals = sympatry.fit_marginals(community.table, community.covariates, formula="~ x1")
        >>> figure = sympatry.figures.residual_checks(marginals)
    """
    chosen = list(marginals.taxa) if taxa is None else choose_taxa(taxa, marginals.taxa)
    residuals, expected = (
        table[chosen].to_numpy().ravel() for table in (marginals.residuals(seed), marginals.predict())
    )
    residuals, expected = residuals[~np.isnan(residuals)], expected[~np.isnan(residuals)]
    figure, (trend, normal) = canvas(1, 2, size=(9, 4))
    if expected.min() > 0 and expected.max() > 30 * expected.min():
        expected = np.maximum(expected, 1e-4 * np.quantile(expected, 0.99))
        trend.set_xscale("log")
        trend.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    random = np.random.default_rng(seed)
    shown = random.permutation(len(residuals))[:_MOST_POINTS]
    trend.scatter(expected[shown], residuals[shown], s=7, color=BLUE, alpha=0.3, linewidths=0, rasterized=True)
    bins = np.array_split(np.argsort(expected), min(20, 1 + len(expected) // 60))
    spreads = np.array([np.quantile(residuals[members], special.ndtr([-1, 0, 1])) for members in bins])
    trend.plot([np.median(expected[members]) for members in bins], spreads, color=RED, linewidth=1.3)
    for level in (-1, 0, 1):
        trend.axhline(level, color=GREY, linewidth=0.7, linestyle=":")
    trend.set(xlabel="Expected value", ylabel="Dunn-Smyth residual", title="Median and spread should be level")

    ordered, ideal = np.sort(residuals), special.ndtri((np.arange(len(residuals)) + 0.5) / len(residuals))
    # Every point of the tails, and enough of the crowded middle.
    shown = np.unique(np.searchsorted(ideal, np.linspace(ideal[0], ideal[-1], 1_000)))
    normal.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    normal.scatter(ideal[shown], ordered[shown], s=7, color=BLUE, linewidths=0)
    normal.set(xlabel="Normal quantile", ylabel="Dunn-Smyth residual", title="Points should follow the line")
    for scale in (trend.yaxis, normal.xaxis, normal.yaxis):
        scale.set_major_locator(MaxNLocator(5, integer=True))
    return figure


@suggests_options
def abundance_against(marginals: Marginals, covariate: str, *, taxa: Sequence[str] | None = None) -> Figure:
    """Values against a covariate, with each taxon's fitted curve.

    The curve holds the other covariates at their median or commonest value. The dashed line joins the observed means
    of each category, or of sites with a similar covariate.

    Args:
        marginals: What `fit_marginals` returned, or the `marginals` of another result.
        covariate: Any covariate. One that is not in the formula has no fitted curve.
        taxa: The taxa to draw, of which the 36 most widespread fit. By default the 12 most widespread of all.

    Returns:
        The figure, with a panel for each taxon.

    Examples:
        >>> community = sympatry.simulate_community(60, 3, seed=1)
        >>> marginals = sympatry.fit_marginals(community.table, community.covariates, formula="~ x1")
        >>> figure = sympatry.figures.abundance_against(marginals, "x1")
    """
    column = marginals.covariates[covariate_named(covariate, marginals.covariates, "The figure")]
    presences = marginals.fits.set_index("taxon")["presences"]
    presences = presences if taxa is None else presences[choose_taxa(taxa, marginals.taxa)]
    chosen = sorted(presences.nlargest(_MOST_PANELS if taxa is None else 3 * _MOST_PANELS).index)
    columns = min(4, len(chosen))
    rows = -(-len(chosen) // columns)
    figure, axes = canvas(rows, columns, size=(max(0.6 + 2.4 * columns, 5), 1.2 + 2 * rows))
    known, curves = column.notna().to_numpy(), _fitted_curves(marginals, column)
    observed, slant = marginals.values / marginals._fit.trials, Slant(marginals.taxa)
    for axis, taxon, label in zip(axes, chosen, short_names(chosen), strict=False):
        values = observed[known, marginals.taxa.index(taxon)]
        _draw_response(axis, column[known], values, marginals.classes, None if curves is None else curves[taxon])
        axis.set_title(literal(label), size=min(10, 260 / len(label)), style=slant(taxon))
        axis.tick_params(labelsize=8)
    for axis in axes[: len(chosen) - columns]:
        axis.tick_params(labelbottom=False)
    for axis in axes[len(chosen) :]:
        axis.set_visible(False)
    absent = " (not in the formula, so no fitted curve)" if curves is None else ""
    some = f"\nThe {len(chosen)} most widespread of {len(presences):,} taxa" if len(chosen) < len(presences) else ""
    figure.supxlabel(literal(f"{shorten(str(column.name))}{absent}{some}"), size=10)
    figure.supylabel(
        "Class" if marginals.classes else "Share of trials" if marginals.settings["trials"] else "Abundance", size=10
    )
    figure.legend(handles=list(axes[0].lines), loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure


def _fitted_curves(marginals: Marginals, covariate: pd.Series) -> pd.DataFrame | None:
    """Expected values, by some of the covariate's own values, at a site that is otherwise typical."""
    in_use = marginals.covariates[list(marginals._recipe.formula.covariates)]
    if covariate.name not in in_use:
        return None
    steps = covariate.drop_duplicates().sort_values()
    if pd.api.types.is_float_dtype(steps) and len(steps) > _CURVE_POINTS:
        evenly = np.linspace(steps.iloc[0], steps.iloc[-1], _CURVE_POINTS)
        steps = steps.iloc[np.unique(np.searchsorted(steps, evenly))]
    typical = {
        str(name): own.quantile(interpolation="lower") if pd.api.types.is_float_dtype(own) else own.mode().iloc[0]
        for name, own in in_use.items()
    }
    sites = pd.DataFrame(typical | {str(covariate.name): steps}).astype(in_use.dtypes.to_dict())
    means = marginals._fit.at(*marginals._recipe.build(sites), None).means()
    return pd.DataFrame(means, pd.Index(steps), list(marginals.taxa))


def _draw_response(
    axis: Axes, covariate: pd.Series, values: Floats, classes: tuple[str, ...], curve: pd.Series | None
) -> None:
    random = np.random.default_rng(0)
    if is_number := pd.api.types.is_float_dtype(covariate):
        x = drawn = covariate.to_numpy()
        bins = np.searchsorted(np.quantile(x, np.linspace(0, 1, min(10, 2 + len(x) // 8))[1:-1]), x)
    else:
        bins, levels = pd.factorize(covariate, sort=True)
        x, drawn = bins.astype(float), bins + random.uniform(-0.2, 0.2, len(bins))
        names = [literal(label) for label in short_names(map(str, levels))]
        axis.set_xticks(range(len(levels)), names, rotation=90 if len("".join(names)) > 28 else 0)
    lowest, highest = np.nanmin(values, initial=0), np.nanmax(values, initial=0)
    blur = random.uniform(-0.12, 0.12, len(x)) if highest <= 10 and not np.any(values % 1 > 0) else 0
    alpha = float(np.clip(8 / np.sqrt(len(x) + 1), 0.15, 0.8))
    axis.scatter(drawn, values + blur, s=12, color=BLUE, alpha=alpha, linewidths=0, rasterized=len(x) > 500)
    means = pd.DataFrame({"x": x, "y": values}).groupby(bins).mean()
    axis.plot(means["x"], means["y"], color=RED, marker="_", markersize=9, ls="--", lw=1, label="observed means")
    if curve is not None:
        axis.set_ylim(axis.get_ylim())  # A curve that shoots up must not flatten the data.
        along = curve.index if is_number else levels.get_indexer(curve.index)
        axis.plot(
            along, curve, "-" if is_number else "D", color="black", markersize=4, label="fitted, all else typical"
        )
    if classes:
        axis.set_yticks(range(len(classes)), map(literal, classes))
    elif lowest == 0 and highest > 15:
        axis.set_yscale("symlog", linthresh=1, linscale=0.4)
        axis.set_ylim(-0.3, 1.5 * float(highest))
        axis.yaxis.set_major_formatter(ScalarFormatter())
    else:
        axis.yaxis.set_major_locator(MaxNLocator(5, integer=bool(np.any(blur))))


@suggests_options
def deviance_explained(marginals: Marginals) -> Figure:
    """The share of deviance that the covariates explain, for the most widespread taxa.

    Args:
        marginals: What `fit_marginals` returned, or the `marginals` of another result.

    Returns:
        The figure, of up to 40 taxa.

    Examples:
        >>> community = sympatry.simulate_community(60, 3, seed=1)
        >>> marginals = sympatry.fit_marginals(community.table, community.covariates, formula="~ x1")
        >>> figure = sympatry.figures.deviance_explained(marginals)
    """
    fits = marginals.fits.nlargest(_MOST_BARS, "presences").sort_values("deviance_explained")
    figure, (axis,) = canvas(size=(6.5, 1.2 + 0.2 * len(fits)))
    axis.barh(range(len(fits)), 100 * fits["deviance_explained"], color=BLUE)
    name_rows(axis, list(fits["taxon"]), Slant(marginals.taxa), size=8)
    axis.set(xlim=(0, 100), ylim=(-0.7, len(fits) - 0.3), xlabel="Deviance explained by the covariates (%)")
    if len(marginals.terms) == 1:
        axis.set_title("The model has no covariates", size=10)
    elif len(fits) < len(marginals.taxa):
        axis.set_title(f"The {len(fits)} most widespread of {len(marginals.taxa):,} taxa", size=10)
    return figure
