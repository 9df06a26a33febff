"""Drawing tables of edges: positive ones blue and solid, negative ones red and dashed."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sympatry.core.arrays import Floats, Integers
from sympatry.core.wording import counted
from sympatry.figures.colouring import add_key, colour_by
from sympatry.figures.labels import Slant, fix_layout, label_points
from sympatry.figures.layout import lay_out
from sympatry.figures.style import BLUE, GREY, RED, canvas, literal

Dashes = Literal["solid", "dashed", "dotted", "dashdot"]
_SIGNS: tuple[tuple[int, str, str, Dashes], ...] = ((1, "positive", BLUE, "solid"), (-1, "negative", RED, "dashed"))
_ENDS = ["taxon_a", "taxon_b"]
_NODE = "#444444"
_ALL_NAMED, _MOST_NAMES = 130, 70
_BETWEEN_COMMUNITIES = 0.25  # of an edge's opacity


class Traces(NamedTuple):
    """Pairs that are no edges, to be drawn as thin lines in the last panel."""

    label: str
    pairs: pd.DataFrame
    colour: str
    dashes: Dashes


class Look(NamedTuple):
    """A network as figures and pages draw it, in typographic points.

    Attributes:
        ends: For each edge, the rows of its two taxa in the layout.
        prominence: The taxa in the order in which they are named: the best connected of each community first.
    """

    ends: Integers
    signs: Floats
    widths: Floats
    opacities: Floats
    radii: Floats
    prominence: Integers


def draw_networks(
    tables: dict[str, pd.DataFrame],
    weight: str,
    slant: Slant,
    *,
    taxa: int,
    trait: pd.Series | None = None,
    places: pd.DataFrame | None = None,
    leaving: Mapping[str, int] | None = None,
    traces: Sequence[Traces] = (),
) -> Figure:
    """Edge tables side by side under their titles, in one layout.

    Args:
        taxa: How many there are, with an edge or not.
        places: The layout, if it has been made.
        leaving: For a zoom, each panel's number of edges to taxa outside it.
    """
    every = pd.concat(tables.values())
    if places is None:
        places = lay_out(every, every[weight], aspect=1.3 if len(tables) == 1 else 1)
    height = float(np.clip(3.2 + 0.6 * np.sqrt(len(places)), 4.4, 11))
    figure, axes = canvas(1, len(tables), size=(height * (1.3 if len(tables) == 1 else 1.05 * len(tables)), height))
    room = _room(places)
    key = _edge_key(every[weight], places)
    key += [Line2D([], [], color=own.colour, linestyle=own.dashes, linewidth=1.2, label=own.label) for own in traces]
    colours: Floats | str = _NODE
    if trait is not None and len(places):
        colours, entries = colour_by(trait, list(axes), places.index)
        key += entries
    add_key(axes[0], key)
    for axis, title in zip(axes, tables, strict=True):
        axis.set_axis_off()
        axis.set_title("\n".join("." * (1 + bool(title) + (leaving is not None))), size=10)
    fix_layout(axes[0])
    for own in traces:
        lines = list(places[["x", "y"]].to_numpy()[_numbers(places, own.pairs)])
        axes[-1].add_collection(
            LineCollection(lines, colors=own.colour, linestyles=own.dashes, lw=0.9 * room, zorder=0)
        )
    for axis, (title, edges) in zip(axes, tables.items(), strict=True):
        counts = [counted(len(edges), "edge") + ("" if leaving is None else " among them")]
        if leaving is not None:
            counts.append(f"{leaving[title]:,} to other taxa, not drawn")
        elif lone := taxa - len(np.unique(edges[_ENDS])):
            counts.append(f"{lone:,} of {counted(taxa, 'taxon')} {'has' if lone == 1 else 'have'} none")
        if places.empty:
            axis.text(0.5, 0.5, "No direct association was found.", ha="center", color=GREY, transform=axis.transAxes)
        else:
            named = _draw(axis, places, network_look(places, edges, weight, every[weight].abs().max()), colours, slant)
            counts += [f"{named} named"] * (named < len(places))
        if "community" in places and (groups := places["community"].max()) > 0:
            counts.append(f"drawn in {groups} communities")
        zoomed = "" if leaving is None else f"Zoomed to {counted(taxa, 'taxon')}"
        axis.set_title(literal("\n".join(filter(None, [title, zoomed, "; ".join(counts)]))), size=10)
    return figure


def network_look(places: pd.DataFrame, edges: pd.DataFrame, weight: str, strongest: float) -> Look:
    """How to draw some edges in a layout. The widest line stands for a weight of `strongest`."""
    ends, room = _numbers(places, edges), _room(places)
    sizes = np.abs(edges[weight].to_numpy(float)) / strongest
    community = places["community"].to_numpy() if "community" in places else np.zeros(len(places), int)
    fading = np.where(community[ends[:, 0]] == community[ends[:, 1]], 1, _BETWEEN_COMMUNITIES)
    degree = np.bincount(ends.ravel(), minlength=len(places))
    return Look(
        ends=ends,
        signs=np.sign(edges[weight].to_numpy(float)),
        widths=_width(sizes, room),
        opacities=np.minimum(0.3 + 0.25 * room + 0.5 * sizes, 0.9) * fading,
        radii=room * (3 + 2 * np.sqrt(degree / degree.max(initial=1))),
        prominence=np.lexsort((-degree, pd.Series(-degree).groupby(community).rank(method="first"))),
    )


def width_key(weights: pd.Series, places: pd.DataFrame) -> dict[float, float]:
    """Round sizes for a key to these edges, with the width of each."""
    sizes = weights.abs()
    ends = [float(f"{size:.1g}") for size in (max(sizes.min(), sizes.max() / 10), sizes.max())] if len(sizes) else []
    return {size: float(_width(size / sizes.max(), _room(places))) for size in sorted(ends) if size > 0}


def _room(places: pd.DataFrame) -> float:
    """The scale of lines, points and names: the more taxa, the smaller."""
    return float(np.clip(9 / np.sqrt(max(len(places), 1)), 0.4, 1.3))


def _width(share: Floats, room: float) -> Floats:
    return room * (0.5 + 2.8 * share)


def _edge_key(weights: pd.Series, places: pd.DataFrame) -> list[Line2D]:
    signs = [
        Line2D([], [], color=colour, linestyle=style, label=label)
        for sign, label, colour, style in _SIGNS
        if np.any(np.sign(weights) == sign)
    ]
    name = str(weights.name).replace("_", " ")
    return signs + [
        Line2D([], [], color=_NODE, linewidth=width, solid_capstyle="butt", label=f"{name} {size:g}")
        for size, width in width_key(weights, places).items()
    ]


def _numbers(places: pd.DataFrame, edges: pd.DataFrame) -> Integers:
    return np.column_stack([places.index.get_indexer(pd.Index(edges[end])) for end in _ENDS])


def _draw(axis: Axes, places: pd.DataFrame, look: Look, colours: Floats | str, slant: Slant) -> int:
    """Draw one network, and return how many taxa are named."""
    points, ends, radii, order, room = (
        places[["x", "y"]].to_numpy(),
        look.ends,
        look.radii,
        look.prominence,
        _room(places),
    )
    for sign, _, colour, style in _SIGNS:
        if (chosen := look.signs == sign).any():
            lines = LineCollection(list(points[ends[chosen]]), colors=colour, linestyles=style, zorder=1)
            lines.set(linewidth=look.widths[chosen], alpha=look.opacities[chosen])
            axis.add_collection(lines)
    axis.scatter(
        points[:, 0], points[:, 1], s=(2 * radii) ** 2, c=colours, edgecolors="white", linewidths=0.5, zorder=2
    )
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.maximum((high - low) * [0.09, 0.05] * max(room, 0.6), 0.3)
    axis.set(xlim=(low[0] - margin[0], high[0] + margin[0]), ylim=(low[1] - margin[1], high[1] + margin[1]))
    names = list(places.index[order])[: None if len(points) <= _ALL_NAMED else _MOST_NAMES]
    outward = np.zeros_like(points)
    np.add.at(outward, ends, points[ends] - points[ends[:, ::-1]])
    styles = list(map(slant, names))
    return label_points(
        axis, points[order], names, styles=styles, outward=outward[order], size=5.5 + 3 * room, radii=radii[order]
    )
