"""Which ground a map shows, and which tiles lie on it."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.occurrences.screen.fieldwork import PairTiles
from sympatry.occurrences.tiles.grid import METRES_PER_DEGREE, Grid
from sympatry.occurrences.tiles.index import TileIndex

Item = TypeVar("Item", bound=np.generic)
_NARROW, _WIDE = 40, 110
_OVERLAPS_WORTH_SEEING = 5


class CloseUp(NamedTuple):
    """A square of ground: its middle, and its side in metres."""

    latitude: float
    longitude: float
    side: float

    def metres(self, latitude: Floats, longitude: Floats) -> tuple[Floats, Floats]:
        """How far east and north of the middle some points lie."""
        east = (longitude - self.longitude + 180) % 360 - 180
        parallel = METRES_PER_DEGREE * np.cos(np.radians(self.latitude))
        return east * parallel, (latitude - self.latitude) * METRES_PER_DEGREE

    def covers(self, latitude: Floats, longitude: Floats) -> Flags:
        """Which points lie in the square."""
        inside: Flags = np.abs(self.metres(latitude, longitude)).max(axis=0) < self.side / 2
        return inside

    def holds(self, index: TileIndex) -> Integers:
        """The tiles that reach into the square."""
        reach = self.side / 2 + index.grid.size
        north, span = self.latitude, reach / METRES_PER_DEGREE
        band = index.tiles_between(north - span, north + span)
        return band[np.abs(self.metres(*index.centres(band))[0]) < reach]


def pair_close_up(index: TileIndex, tiles: PairTiles) -> CloseUp:
    """Where most overlaps are, or without any, most of the first taxon. The view widens if that shows too few."""
    wanted = evenly(tiles.shared if len(tiles.shared) else tiles.a, 50_000)
    points = index.centres(wanted)
    narrow = busiest(index, wanted, _NARROW)
    if (seen := narrow.covers(*points).sum()) >= _OVERLAPS_WORTH_SEEING:
        return narrow
    wide = busiest(index, wanted, _WIDE)
    return wide if wide.covers(*points).sum() > seen + 1 else narrow


def busiest(index: TileIndex, tiles: Integers, across: int) -> CloseUp:
    """A square, `across` tiles wide, that holds about as many of these tiles as any."""
    tiles = evenly(tiles, 200_000)
    latitude, longitude = (axis.astype(float) for axis in index.centres(tiles))
    side = across * index.grid.size
    cells = Grid(min(side / 2, 1e6)).locate(latitude, longitude)
    _, first, counts = np.unique(cells, return_index=True, return_counts=True)
    start = first[counts.argmax()]
    near = CloseUp(latitude[start], longitude[start], 0.9 * side).covers(latitude, longitude)
    unbroken = unwrapped(longitude[near], longitude[start])
    return CloseUp(_middle(latitude[near]), _middle(unbroken), side)


def central_meridian(longitude: Floats) -> float:
    """The meridian opposite the widest stretch without records, so that cutting the map there splits nothing."""
    degrees = np.flatnonzero(np.bincount((longitude + 180).astype(np.int32) % 360)) - 179.5
    gaps = np.diff(degrees, append=degrees[0] + 360)
    if gaps.max() < 30:  # Records all round the globe get the familiar map.
        return 0.0
    return float(degrees[gaps.argmax()] + gaps.max() / 2) % 360 - 180


def unwrapped(longitude: Floats, middle: float) -> Floats:
    """Longitudes within half a turn of `middle`, which may take them past the date line."""
    moved: Floats = (longitude - middle + 180) % 360 - 180 + middle
    return moved


def evenly(items: NDArray[Item], most: int) -> NDArray[Item]:
    """At most so many of the items, at even steps."""
    return items[:: max(-(-len(items) // most), 1)]


def some_tiles(index: TileIndex, most: int) -> Integers:
    """At most so many of all tiles, at even steps."""
    return np.arange(0, len(index.keys), -(-len(index.keys) // most))


def _middle(values: Floats) -> float:
    return float(values.min() + values.max()) / 2
