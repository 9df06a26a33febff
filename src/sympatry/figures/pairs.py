"""Figures of a few pairs: how far apart, when and in what conditions their taxa were recorded."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sympatry.core.errors import InputError
from sympatry.core.options import suggests_options
from sympatry.figures.labels import Slant, pair_labels, short_names
from sympatry.figures.style import COMMONER, GREY, PALETTE, RARER, SEARCHED, canvas, literal
from sympatry.figures.taxa import (
    Names,
    RadialCurve,
    Recorded,
    Tiled,
    all_months,
    find_pair,
    measure_curves,
    radius_of,
    recorded,
)
from sympatry.occurrences.screen.radial import ring_middles
from sympatry.occurrences.tiles.index import TileIndex

CURVES = 4
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MOST_VARIABLES = 6


@suggests_options
def radial_curves(screen: Tiled, pairs: Sequence[Names] | None = None) -> Figure:
    """Radial distribution curves of some pairs, by default the top four: Deutsch's figure 2.

    Args:
        screen: What `screen` or `hosts` returned.
        pairs: Pairs of taxa, by name.

    Returns:
        The figure.

    Examples:
        >>> screen = sympatry.screen(sympatry.simulate_records(4_000).records, top=5)
        >>> figure = sympatry.figures.radial_curves(screen)
    """
    found = screen.fieldwork.pairs[:CURVES] if pairs is None else [find_pair(screen, pair) for pair in pairs]
    found = found or [find_pair(screen, None)]
    sides = recorded(screen.records, screen._index, found)
    return draw_radial(screen._index, sides, list(measure_curves(screen.records, screen._index, sides)), _slant(screen))


@suggests_options
def pair_months(screen: Tiled, pair: Names | None = None) -> Figure:
    """When in the year two taxa were recorded, by default the top pair, over the months of all records.

    Args:
        screen: What `screen` or `hosts` returned.
        pair: Two taxa, by name. By default the top pair.

    Returns:
        The figure.

    Examples:
        >>> screen = sympatry.screen(sympatry.simulate_records(4_000).records, top=5)
        >>> figure = sympatry.figures.pair_months(screen)
    """
    if not screen.records.has_dates:
        raise InputError("The records have no dates, so there are no months to draw.")
    return draw_months(screen._index, _both(screen, pair), _slant(screen))


@suggests_options
def pair_environment(screen: Tiled, pair: Names | None = None) -> Figure:
    """Two taxa along each environment variable (the first six), by default the top pair, over all records.

    Args:
        screen: What `screen` or `hosts` returned, for records with an environment.
        pair: Two taxa, by name. By default the top pair.

    Returns:
        The figure, with a panel for each variable.

    Examples:
        >>> records = sympatry.simulate_records(4_000, relief=True).records
        >>> figure = sympatry.figures.pair_environment(sympatry.screen(records, environment="elevation", top=5))
    """
    if not screen.records.environment:
        raise InputError("The records carry no environment. Name columns with environment=, or GeoTIFFs with rasters=.")
    return draw_environment(screen, _both(screen, pair))


def _slant(screen: Tiled) -> Slant:
    return Slant(screen.records.taxa["taxon"])


def _both(screen: Tiled, pair: Names | None) -> tuple[Recorded, Recorded]:
    return recorded(screen.records, screen._index, [find_pair(screen, pair)])[0]


def draw_radial(
    index: TileIndex, pairs: Sequence[tuple[Recorded, Recorded]], curves: Sequence[RadialCurve], slant: Slant
) -> Figure:
    figure, (axis,) = canvas(size=(7, 4.2))
    radius, names = radius_of(index), [(a.name, b.name) for a, b in pairs]
    for number, (label, curve) in enumerate(zip(pair_labels(names), curves, strict=True)):
        look = {"color": PALETTE[number % len(PALETTE)], "marker": "osD^v"[number % 5], "markersize": 3}
        distance = ring_middles(radius, len(curve.relative))
        axis.plot(distance, curve.relative, label=f" {label}", linewidth=1.4, **look)
        axis.plot(distance, curve.effort, color=look["color"], linestyle="--", linewidth=0.8)
    axis.plot([], color=GREY, linestyle="--", linewidth=0.8, label=" Effort alone")
    axis.axhline(1, color=GREY, linestyle=":", label=" An even scatter")
    axis.set_yscale("symlog", linthresh=1, linscale=0.5)
    axis.yaxis.set_major_formatter("{x:g}")
    axis.set(xlim=(0, radius), xlabel="Distance between records (m)", ylabel="Density of pairs, relative to even")
    axis.set_ylim(0, 2 * axis.get_ylim()[1])
    slant.restyle(axis.legend(frameon=False, fontsize=9, loc="upper right").get_texts(), names)
    return figure


def draw_months(index: TileIndex, pair: tuple[Recorded, Recorded], slant: Slant) -> Figure:
    figure, (axis,) = canvas(size=(7, 4.2))
    months, effort = np.arange(12), all_months(index)
    axis.stairs(effort / max(effort.sum(), 1), np.arange(13) - 0.5, fill=True, color=SEARCHED, label=" All records")
    for taxon, name, colour, shift in zip(pair, _labels(pair), (RARER, COMMONER), (-0.17, 0.17), strict=True):
        label = f" {name} ({taxon.months.sum():,})"
        axis.bar(months + shift, taxon.months / max(taxon.months.sum(), 1), 0.34, color=colour, label=label)
    axis.set_xticks(months, _MONTHS)
    axis.yaxis.set(major_locator=MaxNLocator(5), major_formatter=PercentFormatter(1, decimals=0))
    axis.set(xlim=(-0.5, 11.5), ylabel="Share of dated records")
    _add_key(figure, axis, pair, slant)
    return figure


def draw_environment(screen: Tiled, pair: tuple[Recorded, Recorded]) -> Figure:
    variables = screen.records.environment[:_MOST_VARIABLES]
    rows, columns = -(-len(variables) // 2), min(len(variables), 2)
    figure, axes = canvas(rows, columns, size=(4 + 3 * columns, 1.4 + 2.8 * rows))
    background = screen._index.column("environment").evenly(200_000)
    for column, (axis, variable) in enumerate(zip(axes, variables, strict=False)):
        layers = [(background[:, column], " All records", {"fill": True, "color": SEARCHED})]
        for taxon, name, colour, style in zip(pair, _labels(pair), (RARER, COMMONER), ("-", "--"), strict=True):
            look = {"color": colour, "linewidth": 2, "linestyle": style}
            layers.append((taxon.environment[:, column], f" {name}", look))
        known = np.concatenate([values[np.isfinite(values)] for values, _, _ in layers])
        edges = np.histogram_bin_edges(known.astype(float), 30)
        for values, label, look in layers:
            counts = np.histogram(values[np.isfinite(values)], edges)[0]
            axis.stairs(counts / max(counts.sum(), 1), edges, label=label, **look)
        axis.yaxis.set(major_locator=MaxNLocator(5), major_formatter=PercentFormatter(1, decimals=0))
        axis.set(xlabel=literal(variable), ylabel="Share of records")
    for axis in axes[len(variables) :]:
        axis.set_axis_off()
    _add_key(figure, axes[0], pair, _slant(screen))
    return figure


def _labels(pair: tuple[Recorded, Recorded]) -> list[str]:
    return [literal(label) for label in short_names(taxon.name for taxon in pair)]


def _add_key(figure: Figure, axis: Axes, pair: tuple[Recorded, Recorded], slant: Slant) -> None:
    """The key to all records and the two taxa."""
    key = figure.legend(
        *axis.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False, fontsize=9
    )
    slant.restyle(key.get_texts()[1:], [[taxon.name] for taxon in pair])
