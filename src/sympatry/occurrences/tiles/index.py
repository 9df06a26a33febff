"""Records on tiles, kept in scratch files a part of the map at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from sympatry.core.arrays import Floats, Integers
from sympatry.occurrences.parts.stored import Column, Stored, mapped
from sympatry.occurrences.tiles.grid import Grid
from sympatry.occurrences.tiles.table import TileTable, join_tables
from sympatry.occurrences.tiles.window import TimeWindow

# Where a taxon lives is noted for up to this many runs of parts, so that the note does not grow with the map.
ZONES = 256


def zone_of(part: int | Integers, parts: int) -> Integers:
    """The run of parts that a part is in."""
    return np.asarray(part * min(ZONES, parts) // parts)


@dataclass(frozen=True, eq=False)
class TileIndex:
    """Records reduced to presences on a grid, in parts that each hold whole districts.

    Nothing in the model reaches across a district's edge, so what parts find adds up to what the whole map would.
    Taxa keep their codes from `Records`, and tiles are numbered from 0 through all parts.

    Attributes:
        parts: The arrays of each part's `TileTable`.
        tile_counts: How many tiles hold each taxon.
        partners: For each taxon, at most how many others share its tiles, counting each again in every part.
        middle: For each taxon, a tile amid its own.
        zones: Taxa by packed bits: whether it is in each zone.
        observer_count: One more than the highest observer's code.
        week_count: In how many weeks there are records, counted at least as far as `FEWEST_UNITS`.
        room: The bytes of parts that may stay in memory.
    """

    grid: Grid
    window: TimeWindow | None
    parts: list[Mapping[str, Stored]]
    taxon_group: Integers
    tile_counts: Integers
    partners: Integers
    middle: Floats
    zones: Integers
    observer_count: int
    week_count: int
    room: int
    _kept: dict[int, TileTable] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__} | {"_kept": {}}

    def column(self, name: str) -> Column:
        """An array of the parts, end to end."""
        return Column(part[name] for part in self.parts)

    @property
    def groups(self) -> int:
        """For how many groups effort is counted."""
        return self.parts[0]["effort"].shape[1]

    @cached_property
    def keys(self) -> Column:
        """The key of each tile on the grid."""
        return self.column("keys")

    @cached_property
    def days(self) -> Column:
        """The day of each record."""
        return self.column("day")

    @cached_property
    def first_tile(self) -> list[int]:
        """The number of each part's first tile."""
        return [0, *np.cumsum([len(part["keys"]) for part in self.parts[:-1]], dtype=int).tolist()]

    @cached_property
    def parts_kept(self) -> int:
        """How many parts, from the first, stay in memory. The others are mapped for each use."""
        sizes = [sum(len(array) * array.row_bytes for array in part.values()) for part in self.parts]
        return int(np.searchsorted(np.cumsum(sizes), self.room)) if len(sizes) > 1 else 1

    @cached_property
    def whole(self) -> TileTable:
        """All parts as one table in memory, in which taxa go by their codes."""
        return TileTable.of(join_tables(list(map(mapped, self.parts)), self.taxon_group), self.window)

    def table(self, part: int) -> TileTable:
        """Open a part."""
        table = self._kept.get(part) or TileTable.of(mapped(self.parts[part]), self.window)
        if part < self.parts_kept:
            self._kept[part] = table
        return table

    def tables_with(self, taxa: Integers) -> Iterator[tuple[int, TileTable]]:
        """In order, at least those parts that hold any of some taxa, each with its number."""
        held = np.unpackbits(np.bitwise_or.reduce(self.zones[taxa]), bitorder="little")
        parts = np.flatnonzero(held[zone_of(np.arange(len(self.parts)), len(self.parts))])
        return ((part, self.table(part)) for part in parts.tolist() or [0])  # Callers join what they find.

    def tiles_of(self, taxon: int) -> Integers:
        """The tiles that hold a taxon, ascending."""
        tiles: list[Integers] = [np.zeros(0, np.int32)]
        for part, table in self.tables_with(np.array([taxon])):
            if (number := table.numbers[taxon]) >= 0:
                tiles.append(table.tiles_of(number) + self.first_tile[part])
        return np.concatenate(tiles)

    def centres(self, tiles: Integers) -> tuple[Floats, Floats]:
        """Latitude and longitude of some tiles, to about a metre."""
        return self.column("latitude")[tiles], self.column("longitude")[tiles]

    def tiles_between(self, south: float, north: float) -> Integers:
        """The tiles whose centres lie between two latitudes."""
        latitudes = zip(self.first_tile, (part["latitude"].read() for part in self.parts), strict=True)
        return np.concatenate([first + np.flatnonzero((own > south) & (own < north)) for first, own in latitudes])

    def tile_environment(self) -> Floats:
        """Tiles by variables: the mean over each tile's records, NaN where none has a value."""
        means = []
        for table in map(self.table, range(len(self.parts))):
            first = table.sightings.start[table.presences.tile_start[:-1]]
            known = np.add.reduceat(~np.isnan(table.environment), first, dtype=np.int64)
            total = np.add.reduceat(np.nan_to_num(table.environment), first, dtype=float)
            means.append(total / np.where(known > 0, known, np.nan))
        return np.concatenate(means)


def runs(start: Integers, size: int) -> Iterator[tuple[int, int]]:
    """Cut compressed rows, given by where each starts, into ranges of rows that hold about `size` entries."""
    cuts = np.searchsorted(start, np.arange(start[0], start[-1], size)).tolist()
    return pairwise(sorted({0, *cuts, len(start) - 1}))
