"""The radial distribution function of the paper's section 3.1."""

import numpy as np
import pandas as pd

from sympatry.core.arrays import Floats, Integers
from sympatry.core.errors import InputError, require_count
from sympatry.core.options import suggests_options
from sympatry.occurrences.parts.spool import LOT_ROWS
from sympatry.occurrences.records import Records, RecordSource, read_records
from sympatry.occurrences.screen.rings import Cubes, count_in_rings, into_cubes
from sympatry.occurrences.tiles.grid import LARGEST_TILE, in_space

MOST_BINS = 10_000
_MOST_SEARCHED, _MOST_MEASURED = 2_000_000, 50_000_000
_FEWEST_ANCHORS = 10


@suggests_options
def radial_distribution(
    source: RecordSource, taxon_a: str, taxon_b: str, *, radius: float = 1000.0, bins: int = 50
) -> pd.DataFrame:
    """How far the records of one taxon lie from those of another.

    Args:
        source: Records from `read_records` or a result's `.records`, or anything that `read_records` reads.
        taxon_a: One taxon's name.
        taxon_b: The other's. The order does not matter.
        radius: The largest distance, in metres.
        bins: The number of rings, of equal width.

    Returns:
        A row per ring: its middle `distance`, the `pairs` of records in it, their `density` (the share of all pairs
        within `radius`, per square metre), and that density `relative` to an even scatter's. `effort` is
        the relative density that search effort alone would give: that between the rarer taxon and all records of the
        other's group. Records cluster on trails, so a pair stands out only where `relative` exceeds `effort`.

    Examples:
        >>> landscape = sympatry.simulate_records(30_000)
        >>> nearest = sympatry.radial_distribution(landscape.records, *landscape.links.iloc[0]).iloc[0]
        >>> bool(nearest["relative"] > nearest["effort"] > 1)
        True
    """
    if not 0 < radius <= LARGEST_TILE:
        raise InputError(f"radius is {radius:g}. Give a distance above 0 and up to {LARGEST_TILE:,} metres.")
    require_count("bins", bins, 1, MOST_BINS)
    records = read_records(source)
    codes = [records.code_of(taxon_a), records.code_of(taxon_b)]
    if codes[0] == codes[1]:
        raise InputError(f"{taxon_a!r} and {taxon_b!r} are one taxon. Name two.")
    points = records.points(codes)
    rarer, other = sorted(codes, key=lambda code: (records.taxa["records"][code], code))
    own = positions(points[points["taxon"] == rarer].sort_values(["latitude", "longitude"]))
    pairs = count_in_rings(own, into_cubes(positions(points[points["taxon"] == other]), radius), radius, bins)
    effort = SearchEffort(records, radius, _MOST_SEARCHED, _MOST_MEASURED).curve(own, (rarer,), other, bins)
    relative = relative_density(pairs)
    density = relative / (np.pi * radius**2)
    distance = ring_middles(radius, bins)
    return pd.DataFrame(
        {"distance": distance, "pairs": pairs, "density": density, "relative": relative, "effort": effort}
    )


def positions(points: pd.DataFrame) -> Floats:
    """A table's latitudes and longitudes as three coordinates in metres."""
    return in_space(points["latitude"].to_numpy(), points["longitude"].to_numpy())


def ring_middles(radius: float, bins: int) -> Floats:
    return (np.arange(bins) + 0.5) * (radius / bins)


def relative_density(pairs: Integers) -> Floats:
    """Each ring's share of the pairs over its share of the area."""
    areas = (2 * np.arange(len(pairs)) + 1) / len(pairs) ** 2
    relative: Floats = pairs / max(pairs.sum(), 1) / areas
    return relative


class SearchEffort:
    """A sample of up to `most` records, which shows where each group was looked for.

    A curve measures about `most_measured` distances at most, from fewer of the taxon's records if need be.
    """

    def __init__(self, records: Records, radius: float, most: int, most_measured: int) -> None:
        self._group = pd.factorize(records.taxa["group"])[0]
        self._radius, self._most_measured = radius, most_measured
        parts = []
        for batch in records.batches(LOT_ROWS):
            # The draw comes from the record itself, so that the order of the file does not decide the sample.
            draw = (batch["latitude"] * 7_654_321.1 + batch["longitude"] * 1_234_567.7 + batch["taxon"] * 0.618) % 1
            kept = draw * len(records) < most
            parts.append(pd.DataFrame({name: batch[name][kept] for name in ("taxon", "latitude", "longitude")}))
        sample = pd.concat(parts)
        self._taxon, self._positions = sample["taxon"].to_numpy(), positions(sample)
        self._searched: dict[int, Cubes] = {}

    def curve(self, points: Floats, own: tuple[int, ...], other: int, bins: int) -> Floats:
        """The relative density around some `points` of the taxa `own`, of all other records of the group of `other`."""
        group, radius = self._group[other], self._radius
        if group not in self._searched:
            self._searched[group] = into_cubes(self._positions[self._group[self._taxon] == group], radius)
        searched, few = self._searched[group], points[:: len(points) // _FEWEST_ANCHORS + 1]
        measured = len(points) * count_in_rings(few, searched, radius, 1)[0] / len(few)
        anchors = points[:: min(int(measured / self._most_measured), len(points) // _FEWEST_ANCHORS) + 1]
        pairs = count_in_rings(anchors, searched, radius, bins)
        if self._group[own[0]] == group:
            themselves = into_cubes(self._positions[np.isin(self._taxon, own)], radius)
            pairs -= count_in_rings(anchors, themselves, radius, bins)
        return relative_density(np.maximum(pairs, 0))
