"""Maps of tiles: the whole study area, beside a close-up in which single tiles can be seen."""

from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colorizer import ColorizingArtist
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullLocator

from sympatry.core.arrays import Floats, Integers
from sympatry.core.options import suggests_options
from sympatry.figures.labels import Slant, short_names
from sympatry.figures.places import (
    CloseUp,
    busiest,
    central_meridian,
    evenly,
    pair_close_up,
    some_tiles,
    unwrapped,
)
from sympatry.figures.style import BOTH, COMMONER, RARER, RED, SEARCHED, bearing, canvas, literal
from sympatry.figures.taxa import Names, Tiled, find_pair
from sympatry.occurrences.screen.fieldwork import Pair, PairTiles, pair_tiles
from sympatry.occurrences.tiles.grid import METRES_PER_DEGREE
from sympatry.occurrences.tiles.index import TileIndex

# Viridis without its palest yellow, which would vanish on white.
_RAMP = ListedColormap(colormaps["viridis"](np.linspace(0.86, 0, 128)))
_MOST_TILES = 1_000_000
_MOST_POINTS = 15_000
_INCHES = 4.3
_PIXELS = 300
# With fewer pixels than this, the records lie in specks far apart, which are drawn as circles.
_FEWEST_PIXELS = 700
_CIRCLES_ACROSS = 45


@suggests_options
def tile_map(screen: Tiled) -> Figure:
    """Where the records lie, and the taxa in each tile of the best searched ground: Deutsch's figure 1.

    Args:
        screen: What `screen` or `hosts` returned.

    Returns:
        The figure.

    Examples:
        >>> screen = sympatry.screen(sympatry.simulate_records(4_000).records, top=5)
        >>> figure = sympatry.figures.tile_map(screen)
    """
    index = screen._index
    tiles = some_tiles(index, _MOST_TILES)
    step = round(len(index.keys) / len(tiles))
    view = busiest(index, tiles, 90)
    middle = central_meridian(index.centres(tiles)[1])
    east, north = _degrees(index, tiles, middle)
    figure, whole, close = _two_maps(east, north, view, middle)
    stretch = _stretch(north)
    side = max(_extent(east, north, view))
    pixel = max(side / _PIXELS, 1.5 * index.grid.size / METRES_PER_DEGREE)
    column, row = ((east - east.min()) / (pixel * stretch)).astype(int), ((north - north.min()) / pixel).astype(int)
    counts = np.bincount(row * (_PIXELS + 1) + column, minlength=(_PIXELS + 1) ** 2).reshape(_PIXELS + 1, -1)
    if np.count_nonzero(counts) < _FEWEST_PIXELS and side / _PIXELS > 5 * index.grid.size / METRES_PER_DEGREE:
        _draw_circles(whole, east, north, side / _CIRCLES_ACROSS, stretch, step)
    else:
        counts = step * counts[: row.max() + 1, : column.max() + 1]
        right, top = east.min() + counts.shape[1] * pixel * stretch, north.min() + len(counts) * pixel
        edges = (east.min(), right, north.min(), top)
        norm = LogNorm(step, max(counts.max(), 2 * step))
        image = whole.imshow(counts, _RAMP, norm, extent=edges, origin="lower", aspect=stretch, interpolation="none")
        _colour_bar(whole, image, f"Tiles with records per square of {_length(pixel * METRES_PER_DEGREE)}")
    whole.set_title(f"Tiles of {index.grid.size:,g} m with records: {len(index.keys):,}", loc="left", size=11)

    shown = view.holds(index)
    taxa = index.column("richness")[shown]
    squares = _draw_squares(close, index, view, shown, array=taxa, cmap=_RAMP, norm=LogNorm(1, max(taxa.max(), 2)))
    _colour_bar(close, squares, "Taxa recorded in the tile")
    _frame_close_up(close, view, "The best searched ground")
    return figure


@suggests_options
def pair_map(screen: Tiled, pair: Names | None = None) -> Figure:
    """The tiles of two taxa, by default the top pair, with a close-up of where most of their overlaps are.

    Args:
        screen: What `screen` or `hosts` returned.
        pair: Two taxa, by name. By default the top pair. For `hosts`, a host genus pools its species.

    Returns:
        The figure.

    Examples:
        >>> screen = sympatry.screen(sympatry.simulate_records(4_000).records, top=5)
        >>> figure = sympatry.figures.pair_map(screen)
    """
    found = find_pair(screen, pair)
    tiles = pair_tiles(screen._index, found.a, found.b)
    view, slant = pair_close_up(screen._index, tiles), Slant(screen.records.taxa["taxon"])
    return draw_pair_map(screen._index, found, tiles, view, slant)


def draw_pair_map(index: TileIndex, pair: Pair, tiles: PairTiles, view: CloseUp, slant: Slant) -> Figure:
    searched = some_tiles(index, _MOST_POINTS)
    middle = central_meridian(index.centres(searched)[1])
    figure, whole, close = _two_maps(*_degrees(index, evenly(np.concatenate(tiles), _MOST_TILES), middle), view, middle)
    inside = view.holds(index)
    names = [f" {literal(name)}" for name in short_names([pair.taxon_a, pair.taxon_b])]
    layers = [
        (searched, inside, SEARCHED, 5, " Other tiles with records"),
        (tiles.b, np.intersect1d(inside, tiles.b), COMMONER, 6.5, f"{names[1]} ({len(tiles.b):,})"),
        (tiles.a, np.intersect1d(inside, tiles.a), RARER, 5.5, f"{names[0]} ({len(tiles.a):,})"),
        (tiles.shared, np.intersect1d(inside, tiles.shared), BOTH, 4.5, f" Both, in one tile ({len(tiles.shared):,})"),
    ]
    for everywhere, nearby, colour, size, _ in layers:
        east, north = _degrees(index, evenly(everywhere, _MOST_POINTS), middle)
        size *= float(np.clip(15 / np.sqrt(len(everywhere) + 1), 0.3, 1))
        whole.plot(east, north, "o", color=colour, markersize=size, markeredgewidth=0, rasterized=True)
        _draw_squares(close, index, view, nearby, facecolors=colour)
    whole.set_title("All tiles of the pair", loc="left", size=11)
    _frame_close_up(close, view, "Most overlaps" if len(tiles.shared) else "No overlap")
    key = [Patch(color=colour, label=label) for _, _, colour, _, label in reversed(layers)]
    texts = figure.legend(handles=key, loc="lower center", ncols=2, frameon=False).get_texts()
    slant.restyle(texts[1:], [[pair.taxon_a], [pair.taxon_b]])
    return figure


def _degrees(index: TileIndex, tiles: Integers, middle: float) -> tuple[Floats, Floats]:
    latitude, longitude = index.centres(tiles)
    return unwrapped(longitude.astype(float), middle), latitude.astype(float)


def _stretch(north: Floats) -> float:
    """The degrees east that are as long as one degree north. A map of half the globe treats them alike."""
    return float(1 / max(np.cos(np.radians(north.min() + north.max()) / 2), 0.05)) if np.ptp(north) < 60 else 1.0


def _extent(east: Floats, north: Floats, view: CloseUp) -> tuple[float, float]:
    """Width and height, in degrees of latitude, that hold the points and are no less than the close-up's."""
    least = view.side / METRES_PER_DEGREE
    return max(float(np.ptp(east)) / _stretch(north), least), max(float(np.ptp(north)), least)


def _two_maps(east: Floats, north: Floats, view: CloseUp, middle: float) -> tuple[Figure, Axes, Axes]:
    """A map in degrees that holds these points and marks the close-up, and a square for the close-up."""
    stretch, (width, height) = _stretch(north), _extent(east, north, view)
    shape = float(np.clip(width / height, 0.9, 1.8))
    inches = 1.4 + _INCHES * (1 + shape)
    figure, (whole, close) = canvas(1, 2, size=(inches, 5.6))
    figure.set_layout_engine("none")  # Automatic layout copes badly with axes of a fixed shape.
    whole.set_position((0.9 / inches, 0.175, _INCHES * shape / inches, _INCHES / 5.6))
    close.set_position((1 - (_INCHES + 0.15) / inches, 0.175, _INCHES / inches, _INCHES / 5.6))

    x, y, half = (east.min() + east.max()) / 2, (north.min() + north.max()) / 2, 0.55 * max(width / shape, height)
    across = half * shape * stretch
    whole.set(xlim=(x - across, x + across), ylim=(max(y - half, -90), min(y + half, 90)), aspect=stretch)
    for axis, sides in (whole.xaxis, "EW"), (whole.yaxis, "NS"):
        axis.set(major_locator=MaxNLocator(5, steps=[1, 2, 5, 10]), major_formatter=partial(bearing, sides))
    whole.tick_params(labelsize=9)
    reach = max(view.side / 2 / METRES_PER_DEGREE, 0.05 * half) * np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]])
    x = unwrapped(np.array(view.longitude), middle)
    whole.plot(x + reach[0] * stretch, view.latitude + reach[1], color=RED, linewidth=1.3, zorder=5)
    return figure, whole, close


def _draw_circles(axis: Axes, east: Floats, north: Floats, cell: float, stretch: float, step: int) -> None:
    _, place = np.unique(np.floor(east / stretch / cell) * 1e7 + np.floor(north / cell), return_inverse=True)
    counts = np.bincount(place)
    order = np.argsort(-counts, kind="stable")
    x, y = (np.bincount(place, degrees)[order] / counts[order] for degrees in (east, north))
    area = 12 + 260 * counts[order] / counts.max()
    norm = LogNorm(step * counts.min(), step * max(counts.max(), 2 * counts.min()))
    circles = axis.scatter(x, y, area, step * counts[order], cmap=_RAMP, norm=norm, ec="white", linewidths=0.6)
    _colour_bar(axis, circles, "Tiles with records at each place")


def _draw_squares(axis: Axes, index: TileIndex, view: CloseUp, tiles: Integers, **look: object) -> PolyCollection:
    corners = np.stack(view.metres(*index.grid.corners(index.keys[tiles])), axis=-1)
    squares = PolyCollection(corners, linewidths=0, rasterized=len(tiles) > 500, **look)  # type: ignore[arg-type]
    axis.add_collection(squares, autolim=False)
    return squares


def _frame_close_up(axis: Axes, view: CloseUp, title: str) -> None:
    half = view.side / 2
    axis.set(xlim=(-half, half), ylim=(-half, half), xticks=[], yticks=[], aspect=1)
    axis.spines[:].set(visible=True, color=RED)
    place = f"{bearing('NS', round(view.latitude, 3))}, {bearing('EW', round(view.longitude, 3))}"
    axis.set_title(f"{title}: {place}", loc="left", size=11)
    bar = float(f"{view.side / 5:.1g}")
    axis.plot([-0.92 * half, bar - 0.92 * half], [-0.94 * half] * 2, color="black", linewidth=2)
    axis.text(
        bar / 2 - 0.92 * half,
        -0.9 * half,
        _length(bar),
        ha="center",
        size=9,
        bbox={"color": "white", "alpha": 0.8, "pad": 1},
    )


def _colour_bar(axis: Axes, artist: ColorizingArtist, label: str) -> None:
    low, high = artist.get_clim()
    above = axis.get_position(original=True)
    strip = axis.figure.add_axes((above.x0 + 0.12 * above.width, 0.09, 0.76 * above.width, 0.022))
    bar = axis.figure.colorbar(artist, strip, orientation="horizontal", ticks=round_steps(low, high), format="{x:,.0f}")
    strip.xaxis.set_minor_locator(NullLocator())
    strip.tick_params(labelsize=9)
    bar.set_label(label, size=9)


def round_steps(low: float, high: float) -> list[float]:
    """Round numbers for a logarithmic axis between two limits."""
    steps = [step * 10.0**power for power in range(-3, 9) for step in ((1, 2, 5) if high < 200 * low else (1,))]
    return [step for step in steps if low <= step <= high]


def _length(metres: float) -> str:
    metres = float(f"{metres:.2g}")
    return f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
