"""The pairs that a figure is asked for, and what was recorded of their taxa."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from sympatry.core.arrays import Floats, Integers
from sympatry.core.errors import InputError
from sympatry.figures.places import evenly
from sympatry.occurrences.records import NO_DAY, Records
from sympatry.occurrences.screen.fieldwork import Pair
from sympatry.occurrences.screen.radial import SearchEffort, positions, relative_density
from sympatry.occurrences.screen.result import Screen
from sympatry.occurrences.screen.rings import count_in_rings, into_cubes
from sympatry.occurrences.tiles.grid import Grid
from sympatry.occurrences.tiles.index import TileIndex

if TYPE_CHECKING:
    from sympatry.occurrences.hosts.result import Hosts

Tiled: TypeAlias = "Screen | Hosts"
Names = tuple[str, str]
# Thinning a taxon's records leaves the shape of its curves as it is.
MOST_POINTS, MOST_CLOSE_PAIRS = 20_000, 1_000_000
_RINGS = 50
_MOST_SEARCHED, _MOST_MEASURED = 200_000, 50_000


class Recorded(NamedTuple):
    """What figures need of one taxon.

    Attributes:
        points: The positions of its records from south to north, thinned to `MOST_POINTS`.
        environment: Those records by the environment's variables.
        months: How many of all its records fall in each month.
        cells: Squares as wide as a radial curve, and how many of the points lie in each.
    """

    name: str
    points: Floats
    environment: Floats
    months: Integers
    cells: tuple[Integers, Integers]
    codes: tuple[int, ...]


class RadialCurve(NamedTuple):
    """The columns of `radial_distribution` that are drawn."""

    relative: Floats
    effort: Floats


def find_pair(result: Tiled, pair: Names | None) -> Pair:
    """Two named taxa, or the top pair. Among hosts, a genus stands for all its species."""
    if pair is None:
        if not result.fieldwork.pairs:
            raise InputError("The result lists no pair. Name two taxa.")
        return result.fieldwork.pairs[0]
    if isinstance(pair, str) or len(pair) != 2:
        raise InputError(f"pair is {pair!r}. Give two names, as in ('Aceria calaceris', 'Acer glabrum').")
    (first, a), (second, b) = sorted((_behind(result, name) for name in pair), key=lambda side: len(side[1]) > 1)
    if len(a) > 1:
        raise InputError(f"{first!r} and {second!r} are both host genera. Name a consumer and its host.")
    if a[0] in b:
        raise InputError(f"{pair[0]!r} and {pair[1]!r} are one taxon. Name two.")
    return Pair(first, second, a[0], b)


def _behind(result: Tiled, name: str) -> tuple[str, tuple[int, ...]]:
    """A name as the result spells it, and the codes that it stands for."""
    taxa = result.records.taxa
    if not isinstance(result, Screen):
        # An insect's genus may have the name of a plant's.
        hosts = taxa["group"].isin(taxa["group"].iloc[[own[0] for own in result._taxa_of_host.values()]])
        if len(pooled := np.flatnonzero(hosts & (taxa["genus"].str.casefold() == name.strip().casefold()))):
            return taxa["genus"][pooled[0]], tuple(pooled.tolist())
    code = result.records.code_of(name)
    return taxa["taxon"][code], (code,)


def recorded(records: Records, index: TileIndex, pairs: Sequence[Pair]) -> list[tuple[Recorded, Recorded]]:
    """What was recorded of both sides of each pair, from one pass over the records."""
    sides = [((pair.taxon_a, (pair.a,)), (pair.taxon_b, pair.b)) for pair in pairs]
    distinct = {side for both in sides for side in both}
    points = records.points({code for _, own in distinct for code in own})
    day, latitude, longitude = (points[name].to_numpy() for name in ("day", "latitude", "longitude"))
    places, environment = positions(points), points[list(records.environment)].to_numpy(float)
    cell, found = Grid(radius_of(index)).locate(latitude, longitude), {}
    rows_of = points.groupby("taxon").indices
    for name, own in distinct:
        rows = np.concatenate([rows_of[code] for code in own])
        # Sorted, so that the order of the file does not decide which are kept.
        sample = evenly(rows[np.argsort(latitude[rows] + 1e-3 * longitude[rows])], MOST_POINTS)
        cells = np.unique(cell[sample], return_counts=True)
        found[name, own] = Recorded(name, places[sample], environment[sample], month_counts(day[rows]), cells, own)
    return [(found[a], found[b]) for a, b in sides]


def radius_of(index: TileIndex) -> float:
    """How far radial curves reach: a kilometre, as in `radial_distribution`, or further for large tiles."""
    return max(1000.0, 10 * index.grid.size)


def close_pairs(a: Recorded, b: Recorded) -> int:
    """Roughly how many pairs of records a radial curve has to measure."""
    _, in_a, in_b = np.intersect1d(a.cells[0], b.cells[0], assume_unique=True, return_indices=True)
    return int(a.cells[1][in_a] @ b.cells[1][in_b])


def measure_curves(
    records: Records, index: TileIndex, pairs: Sequence[tuple[Recorded, Recorded]]
) -> Iterator[RadialCurve]:
    """The radial distribution of each pair, with the curve that effort alone would give."""
    effort = SearchEffort(records, radius_of(index), _MOST_SEARCHED, _MOST_MEASURED)
    return (_measure_curve(index, effort, a, b) for a, b in pairs)


def _measure_curve(index: TileIndex, effort: SearchEffort, a: Recorded, b: Recorded) -> RadialCurve:
    """A pair's curve, from a sample of the records if they are very crowded."""
    rarer, other = sorted((a, b), key=lambda side: len(side.points))
    fewer, more = rarer.points, other.points
    excess = close_pairs(a, b) / MOST_CLOSE_PAIRS
    step = max(int(min(math.sqrt(excess), len(fewer) / 500)), 1)
    radius = radius_of(index)
    pairs = count_in_rings(fewer[::step], into_cubes(more[:: max(math.ceil(excess / step), 1)], radius), radius, _RINGS)
    return RadialCurve(relative_density(pairs), effort.curve(fewer, rarer.codes, other.codes[0], _RINGS))


def month_counts(days: Integers) -> Integers:
    """How many of the known days fall in each month of the year."""
    months = days[days != NO_DAY].astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return np.bincount(months % 12, minlength=12)


def all_months(index: TileIndex) -> Integers:
    """The months of an even sample of all records: when people were looking."""
    return month_counts(index.days.evenly(300_000))
