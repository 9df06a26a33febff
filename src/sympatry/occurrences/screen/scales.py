"""Whether the top pairs hold on other grids, or owe their place to where the tile edges happen to fall."""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from sympatry.core.arrays import Floats, Integers
from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.buckets import Bucket, Dealt, buckets, deal
from sympatry.occurrences.parts.runner import Runner
from sympatry.occurrences.parts.spool import Spool
from sympatry.occurrences.parts.stored import Batch, concatenate
from sympatry.occurrences.records import Records
from sympatry.occurrences.screen.model import Model
from sympatry.occurrences.screen.neighbourhood import local_shares
from sympatry.occurrences.screen.statistics import chance
from sympatry.occurrences.tiles.grid import LARGEST_TILE, METRES_PER_DEGREE, SMALLEST_TILE, Grid
from sympatry.occurrences.tiles.index import TileIndex

PAIRS_CHECKED = 20
_SIZES = (0.5, 1, 2, 4)
_SHIFTS = (0.0, 0.5)
_COLUMNS = ["rank", "taxon_a", "taxon_b", "tile", "shift", "tiles_a", "overlap", "local_expected", "ratio"]
_POINT = ("taxon", "latitude", "longitude")
_TILES_AT_ONCE = 20_000


class _Sites(NamedTuple):
    """A row for each tile of each pair's rarer taxon on each grid. Tiles are numbered through all grids."""

    line: Integers  # of the table: by pair, then by grid
    tile: Integers
    share: Floats  # of the partner
    a: Integers
    b: Integers


def check_scales(
    records: Records, model: Model, a: Integers, b: Integers, overlap: Integers, runner: Runner
) -> pd.DataFrame:
    """The overlap of some pairs, and what neighbourhood, effort and guild give, at four tile sizes and two shifts.

    Only the records around the rarer taxa are tiled again. Time windows and the environment play no part.
    """
    if not len(a):
        return pd.DataFrame(columns=_COLUMNS)
    index, lots = model.index, records._spool.lots()
    sizes = [size for factor in _SIZES if SMALLEST_TILE <= (size := factor * index.grid.size) <= LARGEST_TILE]
    grids = [replace(index.grid, size=size, shift=shift) for size, shift in product(sizes, _SHIFTS)]
    rarer = concatenate(list(runner.map(partial(_points_of, a), lots)))
    pair, own, share = _shares_at(model, rarer, a, b, overlap)
    keys, sites = list[Integers](), []
    for number, grid in enumerate(grids):
        distinct, tile = np.unique(grid.locate(rarer["latitude"][own], rarer["longitude"][own]), return_inverse=True)
        first = np.unique(pair * len(distinct) + tile, return_index=True)[1]
        line, tile = pair[first] * len(grids) + number, tile[first] + sum(map(len, keys))
        sites.append(_Sites(line, tile, share[first], a[pair[first]], b[pair[first]])._asdict())
        keys.append(distinct)

    scratch, listed = Scratch(), concatenate(sites)
    around = _Around(index, np.unique(a), max(sizes))
    presences = buckets(
        runner.map(partial(_deal_presences, around, grids, keys, len(index.taxon_group), scratch, len(lots)), lots)
    )
    tasks = zip(presences, buckets([deal(scratch, listed, listed["tile"] % len(lots), len(lots))]), strict=True)
    found = concatenate(list(runner.map(partial(_compare, index.taxon_group), tasks)))
    # In a fixed order, since records do not fall into buckets in one.
    order = np.lexsort((found["chance"], found["line"]))
    met, expected = (np.bincount(found["line"][order], found[name][order]) for name in ("met", "chance"))
    names, rank = records.taxa["taxon"].array, np.repeat(np.arange(len(a)), len(grids))
    table = [rank + 1, names.take(a[rank]), names.take(b[rank])]
    table += [np.tile([getattr(grid, name) for grid in grids], len(a)) for name in ("size", "shift")]
    table += [np.bincount(found["line"]), met.astype(int), expected, met / np.where(expected > 0, expected, np.nan)]
    return pd.DataFrame(dict(zip(_COLUMNS, table, strict=True)))


def _points_of(taxa: Integers, lot: Spool) -> Batch:
    batch = lot.read(_POINT)
    rows = np.flatnonzero(np.isin(batch["taxon"], taxa))
    return {name: column[rows] for name, column in batch.items()}


def _shares_at(
    model: Model, points: Batch, a: Integers, b: Integers, overlap: Integers
) -> tuple[Integers, Integers, Floats]:
    """For each pair and each of the `points` of its `a`, by tile: both positions, and the share of `b`.

    The share is that in the block where the point lies on the screen's own grid.
    """
    index, found = model.index, []
    lifts = model.habitat_lifts(a, b, overlap, model.neighbourhood_expected(a, b))[0]
    shares: list[list[pd.Series]] = [[] for _ in a]
    for table, near, pairs, own, other in model.by_part(a, b):
        for pair, one, partner in zip(pairs, own.tolist(), other.tolist(), strict=True):
            tiles = table.tiles_of(one)
            values = local_shares(table.presences, near, partner, table.presences.tile_block[tiles])
            shares[pair].append(pd.Series(lifts[pair] * values, table.presences.keys[tiles]))
    for pair, taxon in enumerate(a):
        rows, keys = np.flatnonzero(points["taxon"] == taxon), pd.Index(index.keys[index.tiles_of(taxon)])
        tile = keys.get_indexer(pd.Index(index.grid.locate(points["latitude"][rows], points["longitude"][rows])))
        order = np.argsort(tile)[np.count_nonzero(tile < 0) :]
        share = pd.concat(shares[pair]).reindex(keys, fill_value=0.0).to_numpy()[tile[order]]
        found.append((np.full(len(order), pair), rows[order], share))
    pair_of, point, share = map(np.concatenate, zip(*found, strict=True))
    return pair_of, point, share


class _Around:
    """Finds at least every record that could share a tile of `size` with some taxa."""

    def __init__(self, index: TileIndex, taxa: Integers, size: float) -> None:
        reach = 1.05 * size + 0.75 * index.grid.size  # A record may lie at the edge of both tiles.
        self._cells = Grid(min(max(0.55 * reach, SMALLEST_TILE), LARGEST_TILE))
        keys = index.keys[np.unique(np.concatenate([index.tiles_of(taxon) for taxon in taxa]))]
        steps, wanted = np.linspace(-reach, reach, 5) / METRES_PER_DEGREE, []
        for first in range(0, len(keys), _TILES_AT_ONCE):
            latitude, longitude = index.grid.centres(keys[first : first + _TILES_AT_ONCE, None, None])
            north = np.clip(latitude + steps[:, None], -90, 90)
            east = (longitude + steps / np.maximum(np.cos(np.radians(north)), 1e-6) + 180) % 360 - 180
            wanted.append(pd.unique(self._cells.locate(north, east).ravel()))
        self._wanted = pd.unique(np.concatenate(wanted))

    def points(self, lot: Spool) -> Batch:
        batch = lot.read(_POINT)
        rows = np.flatnonzero(pd.Index(self._cells.locate(batch["latitude"], batch["longitude"])).isin(self._wanted))
        return {name: column[rows] for name, column in batch.items()}


def _deal_presences(
    around: _Around, grids: list[Grid], keys: list[Integers], taxa: int, scratch: Scratch, count: int, lot: Spool
) -> Dealt:
    """The taxa in the tiles that have these `keys` on each grid, with tile and taxon in one number."""
    points, presences, first = around.points(lot), [], 0
    for grid, wanted in zip(grids, keys, strict=True):
        tile = pd.Index(wanted).get_indexer(pd.Index(grid.locate(points["latitude"], points["longitude"])))
        presences.append(_distinct(((tile + first) * taxa + points["taxon"])[tile >= 0]))
        first += len(wanted)
    presence = np.concatenate(presences)
    return deal(scratch, {"presence": presence}, presence // taxa % count, count)


def _compare(group_of: Integers, task: tuple[Bucket, Bucket]) -> Batch:
    """For each of some sites, whether the partner was met there, and its chance."""
    presence, sites = _distinct(task[0].read()["presence"]), _Sites(**task[1].read())
    tile, taxon = np.divmod(presence, len(group_of))
    groups = int(group_of.max()) + 1
    effort = _occurrences(np.sort(tile * groups + group_of[taxon]), sites.tile * groups + group_of[sites.b])
    others = effort - (group_of[sites.a] == group_of[sites.b])
    met = _occurrences(presence, sites.tile * len(group_of) + sites.b)
    return {"line": sites.line.copy(), "met": met, "chance": chance(sites.share.copy(), others.astype(float))}


def _distinct(values: Integers) -> Integers:
    ascending = np.sort(values)
    return ascending[np.diff(ascending, prepend=-1) > 0]


def _occurrences(ascending: Integers, values: Integers) -> Integers:
    return np.searchsorted(ascending, values, side="right") - np.searchsorted(ascending, values)
