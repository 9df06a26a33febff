"""Each taxon's coefficients with their intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import special

from sympatry.core.errors import InputError, suggest
from sympatry.core.options import suggests_options
from sympatry.figures.labels import Slant, short_names
from sympatry.figures.style import BLUE, GREY, RED, canvas, literal
from sympatry.surveys.marginals.result import Marginals
from sympatry.surveys.tables.sites import listed
from sympatry.surveys.tables.traits import choose_taxa

DEFAULT_TAXA, MOST_PANELS = 30, 12
_MOST_TAXA = 100
_PANELS_ACROSS = 4
_HALF_WIDTH = special.ndtri(0.975)


@suggests_options
def coefficient_intervals(
    marginals: Marginals, *, terms: Sequence[str] | None = None, taxa: Sequence[str] | None = None
) -> Figure:
    """Coefficients with 95% Wald intervals, on the scale of the link: a panel for each term and a row for each taxon.

    An interval that excludes zero is coloured. Intervals take sites to be independent and are not adjusted for their
    number. A hollow point is a separated taxon, whose coefficient rests on a prior.

    Args:
        marginals: What `fit_marginals` returned, or the `marginals` of another result.
        terms: Up to 12 slopes, named as in `marginals.coefficients`. By default the first 12.
        taxa: Up to 100 taxa. By default the 30 most widespread.

    Returns:
        The figure.

    Examples:
        >>> community = sympatry.simulate_community(100, 8, seed=1)
        >>> marginals = sympatry.fit_marginals(community.table, community.covariates, formula="~ x1 + x2")
        >>> sympatry.figures.coefficient_intervals(marginals).savefig("coefficients.png")
    """
    fits, slopes = marginals.fits.set_index("taxon"), drawable_terms(marginals)
    panels = _choose_panels(terms, slopes)
    chosen = fits["presences"].nlargest(DEFAULT_TAXA).index if taxa is None else choose_taxa(taxa, marginals.taxa)
    if len(chosen) > _MOST_TAXA:
        raise InputError(f"taxa names {len(chosen):,} taxa, and the figure has room for {_MOST_TAXA}.")
    coefficients = marginals.coefficients.join(fits["separated"], on="taxon").set_index(["term", "taxon"]).sort_index()
    order = coefficients["estimate"].xs(panels[0])[list(chosen)].sort_values().index

    rows = -(-len(panels) // _PANELS_ACROSS)
    across = -(-len(panels) // rows)
    figure, axes = canvas(rows, across, size=(2 + 2.1 * across, 0.7 + rows * (0.7 + 0.17 * len(order))))
    for place, (axis, term, title) in enumerate(zip(axes, panels, short_names(panels), strict=False)):
        _draw_panel(axis, pd.DataFrame(coefficients.xs(term)).loc[order])
        axis.set_title(literal(title), size=10)
        axis.set_yticks(range(len(order)), map(literal, short_names(order)), size=8)
        axis.tick_params(labelleft=place % across == 0, left=False, labelsize=8)
        Slant(marginals.taxa).restyle(axis.get_yticklabels(), ([taxon] for taxon in order))
    for axis in axes[len(panels) :]:
        axis.set_visible(False)
    shown = [(len(order), len(fits), "taxa"), (len(panels), len(slopes), "coefficients")]
    partial = ", ".join(f"{count} of {total:,} {noun}" for count, total, noun in shown if count < total)
    figure.supxlabel("Coefficient and 95% interval" + (f"\n{partial}" if partial else ""), size=10)
    return figure


def drawable_terms(marginals: Marginals) -> list[str]:
    """The slopes that have a meaning of their own, unlike the components of a curve or a surface."""
    reported = set(marginals.coefficients["term"])
    return [term for term in marginals.terms[1:] if term in reported]


def _choose_panels(wanted: Sequence[str] | None, slopes: Sequence[str]) -> list[str]:
    if not slopes:
        raise InputError("The model has no slopes to draw.")
    if wanted is None:
        return list(slopes[:MOST_PANELS])
    panels = list(dict.fromkeys([wanted] if isinstance(wanted, str) else wanted))
    for term in panels:
        if term not in slopes:
            raise InputError(f"{term!r} is not a coefficient.{suggest(term, slopes)} They are {listed(slopes, 30)}.")
    if not 0 < len(panels) <= MOST_PANELS:
        raise InputError(f"terms names {len(panels)} coefficients. Name from 1 to {MOST_PANELS}.")
    return panels


def _draw_panel(axis: Axes, rows: pd.DataFrame) -> None:
    estimate, margin = rows["estimate"].to_numpy(), _HALF_WIDTH * rows["standard_error"].to_numpy()
    separated, places = rows["separated"].to_numpy(), np.arange(len(rows))
    colours = np.select([separated, estimate > margin, estimate < -margin], [GREY, BLUE, RED], GREY)
    axis.axvline(0, color="black", linewidth=0.7)
    axis.hlines(places, estimate - margin, estimate + margin, colors=colours.tolist(), linewidth=1.2)
    # A few vast intervals would flatten the rest. They run off the panel, and an arrow stands for an estimate outside.
    ends = np.abs(estimate) + margin
    reach = 1.08 * max(min(ends.max(), 3 * np.median(ends)), np.max(ends[colours != GREY], initial=0)) or 1
    fills = np.where(separated, "white", colours)
    for marker, own in {"o": abs(estimate) <= reach, "<": estimate < -reach, ">": estimate > reach}.items():
        drawn = estimate[own].clip(-reach, reach)
        axis.scatter(drawn, places[own], s=16, c=fills[own], marker=marker, ec=colours[own], zorder=3)
    axis.set(xlim=(-1.05 * reach, 1.05 * reach), ylim=(-0.7, len(rows) - 0.3))
    axis.xaxis.set_major_locator(MaxNLocator(4, symmetric=True))
    axis.ticklabel_format(axis="x", scilimits=(-3, 4))
    axis.grid(axis="y", color="#EEEEEE", linewidth=0.6)
    axis.set_axisbelow(True)
    axis.spines["left"].set_visible(False)
