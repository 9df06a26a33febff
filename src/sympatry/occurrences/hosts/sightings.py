"""Records as points, and the two ways in which a consumer's record can meet a host's: close by, or at once."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sympatry.core.arrays import Floats, Integers
from sympatry.core.errors import InputError
from sympatry.occurrences.constants import FEWEST_UNITS, HOST_SHARE, HOST_SHARE_AT_ONCE, PLACE_METRES, TILES_PER_UNIT
from sympatry.occurrences.parts.runner import LIBRARY_BYTES, TASK_BYTES
from sympatry.occurrences.records import NO_DAY, Records
from sympatry.occurrences.tiles.grid import METRES_PER_DEGREE, Grid
from sympatry.occurrences.tiles.index import TileIndex
from sympatry.occurrences.tiles.window import day_of_year

_BYTES_PER_RECORD = 300
# Records of a taxon within this part of a tile's side are one point, which bounds the work where records are crowded.
_POINTS_ACROSS_TILE = 4
_REACH_IN_TILES = 3  # where closeness has fallen to 5%
_MINUTES_APART = 2**11  # more than a day's


class Points(NamedTuple):
    """Records in arrays. `blur` is the square of the stated accuracy."""

    taxon: Integers
    latitude: Floats
    longitude: Floats
    blur: Floats
    clock: Integers


class Spots(NamedTuple):
    """Consumers' points by taxon and tile, each with the stretches of the hosts' points that it might meet."""

    points: Points
    block: Integers
    weight: Floats
    first: Integers  # points by stretches
    last: Integers


def read_sightings(records: Records, index: TileIndex) -> pd.DataFrame:
    """The records behind an index, with their `tile`, `blur` and `clock`."""
    held = len(records) * _BYTES_PER_RECORD
    if (needed := LIBRARY_BYTES + held + min(held / 3, TASK_BYTES)) > records.memory:
        raise InputError(
            f"Finding hosts holds all {len(records):,} records in memory, which takes about "
            f"{needed / 1e9:.2f} GB. Raise --memory, or take a part at a time with --bbox."
        )
    names = ("taxon", "latitude", "longitude", "observer", "day", "minute", "accuracy")
    table = pd.concat(pd.DataFrame({name: batch[name] for name in names}) for batch in records.batches(details=True))
    table["clock"] = 0
    if index.whole.sightings.window >= 0:
        table = table[table["day"] != NO_DAY]
        table["clock"] = day_of_year(table["day"].to_numpy()) if index.whole.sightings.period < 2**31 else table["day"]
    keys = index.grid.locate(table["latitude"].to_numpy(), table["longitude"].to_numpy())
    table["tile"] = pd.Index(index.whole.presences.keys).get_indexer(pd.Index(keys))
    table["blur"] = table.pop("accuracy").fillna(0) ** 2
    return table.reset_index(drop=True)


def independent_weights(sightings: pd.DataFrame, index: TileIndex) -> Floats:
    """The part of an independent meeting that each record can be.

    A tile counts once, and a place for a few tiles. So does one day in one block, as at a bioblitz, unless the file
    has only a few days.
    """
    place = Grid(PLACE_METRES).locate(sightings["latitude"].to_numpy(), sightings["longitude"].to_numpy())
    taxon, day = sightings["taxon"].to_numpy(np.int64) << 32, sightings["day"].to_numpy(np.int64)

    def limited(weight: Floats, unit: Integers, most: int) -> Floats:
        number = pd.factorize(taxon | pd.factorize(unit)[0])[0]
        result: Floats = weight * np.minimum(most / np.bincount(number, weight)[number], 1)
        return result

    weight = limited(limited(np.ones(len(taxon)), sightings["tile"].to_numpy(), 1), place, TILES_PER_UNIT)
    block = index.whole.presences.tile_block[sightings["tile"].to_numpy()]
    if len(pd.unique(index.whole.sightings.day)) < FEWEST_UNITS:
        return weight
    return np.where(day == NO_DAY, weight, limited(weight, day << 32 | block, TILES_PER_UNIT))


def _points(table: pd.DataFrame) -> Points:
    kinds = (np.int32, float, float, float, np.int32)
    return Points(*(table[name].to_numpy(kind, copy=True) for name, kind in zip(Points._fields, kinds, strict=True)))


class NearbyMeetings:
    """Meetings at any time and by anyone, which fade with distance and with the accuracy of both records."""

    name, host_share = "close_by", HOST_SHARE

    def __init__(self, hosts: pd.DataFrame, index: TileIndex) -> None:
        self.scale, self.reach = index.grid.size, _REACH_IN_TILES * index.grid.size
        self._index = index
        merged = self._merged(hosts.assign(weight=0.0))
        keys = self._key(merged["latitude"].to_numpy(), merged["longitude"].to_numpy(), 0)
        order = np.argsort(keys, kind="stable")
        self._keys, self.hosts = keys[order], _points(merged.iloc[order])

    def spots(self, consumers: pd.DataFrame) -> Spots:
        """Three stretches for each point: in its own band of latitude and in those on either side."""
        merged = _in_order(self._merged(consumers), "point", "clock")
        latitude, longitude = (merged[name].to_numpy()[:, None] for name in ("latitude", "longitude"))
        width = np.minimum(self.reach / METRES_PER_DEGREE / np.maximum(np.cos(np.radians(latitude)), 1e-9), 180)
        ends = [self._key(latitude, longitude + side * width, np.arange(-1, 2)) for side in (-1, 1)]
        # Searching in ascending order is several times faster.
        order, stretches = np.argsort(ends[0][:, 0]), np.empty((2, len(merged), 3), np.int64)
        for end, found in zip(ends, stretches, strict=True):
            found[order] = np.searchsorted(self._keys, end[order].T).T
        return _spots(merged, self._index, *stretches)

    def _key(self, latitude: Floats, longitude: Floats, band: Integers | int) -> Floats:
        key: Floats = (np.floor(latitude * METRES_PER_DEGREE / self.reach) + band) * 1000 + longitude
        return key

    def _merged(self, table: pd.DataFrame) -> pd.DataFrame:
        grid = Grid(max(self.scale / _POINTS_ACROSS_TILE, 1))
        table = table.assign(point=grid.locate(table["latitude"].to_numpy(), table["longitude"].to_numpy()))
        grouped = table.groupby(["taxon", "point", "clock"], sort=False, as_index=False)
        merged = grouped.agg(tile=("tile", "min"), blur=("blur", "min"), weight=("weight", "sum"))
        merged["latitude"], merged["longitude"] = grid.centres(merged["point"].to_numpy())
        return merged


class SimultaneousMeetings:
    """Meetings by one person within a minute, or on one day where neither record has a time.

    Both positions then come from one device and share its error, so the distance counts more and accuracy not at all.
    """

    name, host_share = "at_once", HOST_SHARE_AT_ONCE

    def __init__(self, hosts: pd.DataFrame, index: TileIndex) -> None:
        self.scale, self.reach = index.grid.size / 2, _REACH_IN_TILES * index.grid.size
        self._index = index
        timed = self._timed(hosts).sort_values("moment")
        self._moments, self.hosts = timed["moment"].to_numpy(), _points(timed)

    def spots(self, consumers: pd.DataFrame) -> Spots:
        """One stretch for each record that has an observer and a day."""
        timed = _in_order(self._timed(consumers), "moment", "latitude")
        moment = timed["moment"].to_numpy()[:, None]
        return _spots(timed, self._index, *(np.searchsorted(self._moments, moment + step) for step in (-1, 2)))

    @staticmethod
    def _timed(table: pd.DataFrame) -> pd.DataFrame:
        table = table[(table["observer"] >= 0) & (table["day"] != NO_DAY)]
        visit = table["observer"].to_numpy(np.int64) * 2**21 + table["day"].to_numpy(np.int64)
        minute = table["minute"].to_numpy(np.int64)
        return table.assign(moment=visit * _MINUTES_APART + np.where(minute < 0, -2, minute), blur=0.0)


def _in_order(table: pd.DataFrame, *ties: str) -> pd.DataFrame:
    """By taxon and tile, and so by block. The further columns make the order that of any file with these rows."""
    key = table["taxon"].to_numpy(np.int64) << 32 | table["tile"].to_numpy()
    return table.iloc[np.lexsort((*(table[name] for name in reversed(ties)), key))]


def _spots(table: pd.DataFrame, index: TileIndex, first: Integers, last: Integers) -> Spots:
    block = index.whole.presences.tile_block[table["tile"].to_numpy()]
    return Spots(_points(table), block, table["weight"].to_numpy(float, copy=True), first, last)
