"""The map of ecoregions."""

import textwrap
from functools import partial

import numpy as np
from matplotlib import colors, patheffects
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sympatry.core.arrays import Floats, Integers
from sympatry.core.options import suggests_options
from sympatry.core.wording import counted
from sympatry.figures.labels import Slant
from sympatry.figures.places import central_meridian, unwrapped
from sympatry.figures.style import GREY, PALETTE, bearing, canvas, literal
from sympatry.occurrences.regions.analysis import Regions
from sympatry.occurrences.tiles.grid import METRES_PER_DEGREE, Grid

_FILLS = colors.to_rgba_array([*PALETTE[:-1], GREY])[:, :3]
# Past eight regions the colours return darker, then lighter; the numbers on the map tell them apart.
_SHADES = np.vstack([_FILLS, 0.5 * _FILLS, 0.65 + 0.35 * _FILLS])
_MOST_CELLS_ACROSS = 200
_MOST_IN_KEY = 20


@suggests_options
def region_map(result: Regions) -> Figure:
    """Cells coloured by region, with each region's best indicator taxa in the key.

    Args:
        result: What `regions` returned.

    Returns:
        The figure.

    Examples:
        >>> world = sympatry.simulate_world("world.parquet", 10_000)
        >>> figure = sympatry.figures.region_map(sympatry.regions(world.path, count=2))
    """
    figure, (axis,) = canvas(size=(10, 6.5))
    grid, region = Grid(result.settings["cell"]), result.cells["region"].to_numpy()
    latitude, given = result.cells["latitude"].to_numpy(), result.cells["longitude"].to_numpy()
    longitude = unwrapped(given, central_meridian(given))
    stretch = 1 / max(np.cos(np.radians(np.median(latitude))), 0.2)
    fill = _SHADES[(region - 1) % len(_SHADES)]
    if max(np.ptp(latitude), np.ptp(longitude) / stretch) * METRES_PER_DEGREE > _MOST_CELLS_ACROSS * grid.size:
        # True to scale, cells would vanish. The best sampled lie on top.
        order = np.argsort(result.cells["presences"].to_numpy())
        area = np.clip(15_000 / len(order), 4, 90)
        axis.scatter(longitude[order], latitude[order], area, fill[order], edgecolors="white", linewidths=area / 200)
    else:
        north, east = grid.corners(grid.locate(latitude, given))
        squares = np.stack([east + (longitude - given)[:, None], north], axis=-1)
        axis.add_collection(PolyCollection(list(squares), facecolors=fill, edgecolors=fill, linewidths=0.3))
        axis.autoscale_view()
    _number(axis, longitude, latitude, region)
    # Widening the limits to fill the frame would lead a map of the world past the poles.
    axis.set_aspect(stretch, adjustable="box" if np.ptp(longitude) > 60 else "datalim")
    axis.xaxis.set_major_formatter(partial(bearing, "EW"))
    axis.yaxis.set_major_formatter(partial(bearing, "NS"))
    axis.locator_params(nbins=5)
    axis.grid(color="#EEEEEE")
    axis.set_axisbelow(True)
    axis.set(xlabel="Longitude", ylabel="Latitude")
    axis.set_title(f"{counted(region.max(), 'region')}, in cells of {grid.size / 1000:g} km", loc="left")

    shown = result.headline().head(_MOST_IN_KEY)
    key = [
        Patch(color=_SHADES[number - 1].tolist(), label=textwrap.fill(f"{number}. {literal(taxa)}", 46))
        for number, taxa in zip(shown["region"], shown["indicators"], strict=True)
    ]
    size, spacing = (9, 1.0) if len(key) <= 10 else (7, 0.4)
    legend = figure.legend(
        handles=key,
        loc="outside right upper",
        title="Indicator taxa",
        frameon=False,
        fontsize=size,
        labelspacing=spacing,
    )
    Slant(result.indicators["taxon"]).restyle(legend.get_texts(), [taxa.split(", ") for taxa in shown["indicators"]])
    return figure


def _number(axis: Axes, longitude: Floats, latitude: Floats, region: Integers) -> None:
    """Write each region's number by the cell nearest its middle."""
    for number in np.unique(region):
        points = np.column_stack([longitude, latitude])[region == number]
        middle = points[np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin()]
        halo = [patheffects.withStroke(linewidth=2.5, foreground="white")]
        axis.annotate(str(number), middle, (5, 3), textcoords="offset points", weight="bold", path_effects=halo)
