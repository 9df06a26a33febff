"""Which taxa were recorded in the tiles of some districts, by whom and when, as the arrays that kernels take."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.compiled import kernel
from sympatry.occurrences.parts.stored import Batch, concatenate, read_only
from sympatry.occurrences.tiles.areas import area_keys
from sympatry.occurrences.tiles.grid import Grid
from sympatry.occurrences.tiles.window import DAYS_IN_YEAR, TimeWindow

_MOST_EFFORT = 2**16 - 1


class Presences(NamedTuple):
    """The tile-by-taxon table in compressed rows, both ways. A presence is a position in `tile_taxa`.

    Tiles of one block are consecutive, as are blocks of one district.
    """

    tile_start: Integers
    tile_taxa: Integers  # ascending within a tile
    taxon_start: Integers
    taxon_tiles: Integers  # ascending within a taxon
    taxon_group: Integers
    effort: Integers  # tiles by groups: how many taxa were recorded
    tile_block: Integers
    block_district: Integers
    latitude: Floats  # of each tile's centre
    longitude: Floats
    keys: Integers  # of each tile on the grid; ascending within a block


class Sightings(NamedTuple):
    """The records behind each presence, ordered by clock, day and observer, and the time window."""

    start: Integers
    observer: Integers
    day: Integers
    clock: Integers  # the day on the window's scale
    window: int  # negative if there is none
    period: int  # after how many days the clock starts again


@dataclass(frozen=True, eq=False)
class TileTable:
    """Whole districts, with their tiles and their taxa numbered from 0.

    Attributes:
        codes: The code in `Records` of each taxon here, ascending.
        numbers: The reverse: each code's number here, or -1.
        environment: Sightings by variables.
    """

    presences: Presences
    sightings: Sightings
    codes: Integers
    numbers: Integers
    environment: Floats

    @classmethod
    def of(cls, arrays: Batch, window: TimeWindow | None) -> "TileTable":
        """Give their shape to the arrays from `lay_tiles`."""
        sightings = Sightings(
            start=arrays["start"],
            observer=arrays["observer"],
            day=arrays["day"],
            clock=arrays.get("clock", arrays["day"]),
            window=window.days if window else -1,
            period=DAYS_IN_YEAR if window and window.seasonal else 2**40,
        )
        presences = Presences._make(arrays[name] for name in Presences._fields)
        return cls(presences, sightings, arrays["codes"], arrays["numbers"], arrays["environment"])

    @property
    def tile_counts(self) -> Integers:
        """How many tiles hold each taxon."""
        return np.diff(self.presences.taxon_start)

    @property
    def block_start(self) -> Integers:
        """The first tile of each block, and the end of the last."""
        blocks = np.arange(len(self.presences.block_district) + 1, dtype=np.int32)
        return np.searchsorted(self.presences.tile_block, blocks)

    def tiles_of(self, taxon: int) -> Integers:
        """The tiles that hold a taxon, ascending."""
        start = self.presences.taxon_start
        return self.presences.taxon_tiles[start[taxon] : start[taxon + 1]]

    def middle_tiles(self) -> Integers:
        """The middle one of each taxon's tiles, which run from south to north."""
        start, tiles = self.presences.taxon_start, self.presences.taxon_tiles
        return tiles.take(start[:-1] + self.tile_counts // 2, mode="clip")


def lay_tiles(records: Batch, grid: Grid, window: TimeWindow | None, group_of: Integers) -> Batch:
    """The arrays of a table, from the `tile`, `taxon`, `day`, `observer` and `environment` of records in any order."""
    found, keys = pd.factorize(records["tile"])
    areas = area_keys(grid, keys)
    by_area = np.lexsort((keys, areas))
    keys, areas, tile = keys[by_area], areas[by_area], np.argsort(by_area).astype(np.int32)[found]
    del found
    held = np.bincount(records["taxon"], minlength=len(group_of)) > 0
    numbers = np.where(held, np.cumsum(held) - 1, -1).astype(np.int32)
    taxon = numbers[records["taxon"]]

    sighted = {"clock": window.clock(records["day"])} if window and window.seasonal else {}
    sighted |= {name: records[name] for name in ("day", "observer")}
    order = _order_by([tile, taxon, *sighted.values(), *records["environment"].T.view(np.int32)])
    tile, taxon = tile[order], taxon[order]
    firsts = np.flatnonzero(_changes(tile) | _changes(taxon))
    new_block = _changes(areas)
    latitude, longitude = (axis.astype(np.float32) for axis in grid.centres(keys))
    arrays = {name: column[order] for name, column in (sighted | {"environment": records["environment"]}).items()}
    arrays |= {
        "start": np.append(firsts, len(order)).astype(np.int32),
        "tile_taxa": taxon[firsts],
        "richness": np.bincount(tile[firsts]).astype(np.int32),
        "tile_block": np.cumsum(new_block, dtype=np.int32) - 1,
        "block_district": np.cumsum(_changes(areas[new_block] >> 32), dtype=np.int32) - 1,
        "latitude": latitude,
        "longitude": longitude,
        "keys": keys,
    }
    return _with_taxa(arrays, numbers, group_of)


def join_tables(tables: list[Batch], group_of: Integers) -> Batch:
    """The arrays of consecutive tables as those of one, in which taxa go by their codes."""
    parts, sightings, blocks, districts = [], 0, 0, 0
    for table in tables:
        kept = ("clock", "day", "observer", "environment", "richness", "latitude", "longitude", "keys")
        part = {name: table[name] for name in kept if name in table}
        part |= {"tile_taxa": table["codes"][table["tile_taxa"]], "start": table["start"][:-1] + sightings}
        part |= {"tile_block": table["tile_block"] + blocks, "block_district": table["block_district"] + districts}
        parts.append(part)
        sightings += len(part["day"])
        blocks, districts = (int(part[name][-1]) + 1 for name in ("tile_block", "block_district"))
    arrays = concatenate(parts)
    arrays["start"] = np.append(arrays["start"], np.int32(sightings))
    arrays = _with_taxa(arrays, np.arange(len(group_of), dtype=np.int32), group_of)
    return {name: read_only(array) for name, array in arrays.items()}


def _with_taxa(arrays: Batch, numbers: Integers, group_of: Integers) -> Batch:
    """Add the arrays that follow from each tile's list of taxa."""
    codes = np.flatnonzero(numbers >= 0).astype(np.int32)
    arrays = arrays | {
        "codes": codes,
        "numbers": numbers,
        "tile_start": _starts(arrays["richness"]),
        "taxon_start": _starts(np.bincount(arrays["tile_taxa"], minlength=len(codes))),
        "taxon_tiles": np.empty(len(arrays["tile_taxa"]), np.int32),
        "taxon_group": group_of[codes],
        "effort": np.zeros((len(arrays["keys"]), int(group_of.max()) + 1), np.uint16),
        "company": np.zeros(len(codes), np.int64),
    }
    _fill(Presences._make(arrays[name] for name in Presences._fields), arrays["company"])
    return arrays


def _starts(sizes: Integers) -> Integers:
    return np.append(0, np.cumsum(sizes)).astype(np.int32)


def _changes(values: Integers) -> Flags:
    return np.append(True, values[1:] != values[:-1])


def _order_by(columns: list[Integers]) -> Integers:
    """As `lexsort` with the first column deciding, but several times faster: columns are packed into one key."""
    key, size = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        lowest = int(column.min())
        span = int(column.max()) - lowest + 1
        if span > len(column):
            column, distinct = pd.factorize(column, sort=True)
            lowest, span = 0, len(distinct)
        if size * span >= 2**63:
            distinct, key = np.unique(key, return_inverse=True)
            size = len(distinct)
        key *= span
        key += column - lowest
        size *= span
    return np.argsort(key)


@kernel
def _fill(presences: Presences, company: Integers) -> None:
    """Enter the tiles in their taxa's lists, count their effort, and count the presences in each taxon's tiles."""
    tile_start, tile_taxa, group_of = presences.tile_start, presences.tile_taxa, presences.taxon_group
    taxon_tiles, effort, cursor = presences.taxon_tiles, presences.effort, presences.taxon_start.copy()
    for tile in range(len(tile_start) - 1):
        for presence in range(tile_start[tile], tile_start[tile + 1]):
            taxon = tile_taxa[presence]
            taxon_tiles[cursor[taxon]] = tile
            cursor[taxon] += 1
            company[taxon] += tile_start[tile + 1] - tile_start[tile]
            effort[tile, group_of[taxon]] += effort[tile, group_of[taxon]] < _MOST_EFFORT
