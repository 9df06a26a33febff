"""Cutting the map into parts, and laying the tiles of each."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from sympatry.core import progress
from sympatry.core.arrays import Integers
from sympatry.core.errors import InputError
from sympatry.core.machine import Scratch
from sympatry.occurrences.constants import FEWEST_UNITS
from sympatry.occurrences.parts.buckets import Bucket, Dealt, buckets, deal
from sympatry.occurrences.parts.runner import Runner, return_memory
from sympatry.occurrences.parts.spool import Spool
from sympatry.occurrences.parts.stored import Stored, store
from sympatry.occurrences.records import NO_DAY, Records
from sympatry.occurrences.tiles.areas import area_keys, district_keys
from sympatry.occurrences.tiles.grid import Grid
from sympatry.occurrences.tiles.index import ZONES, TileIndex, zone_of
from sympatry.occurrences.tiles.table import TileTable, lay_tiles
from sympatry.occurrences.tiles.window import TimeWindow, week_of

# A part holds up to about this many records, or one district. It does not depend on the budget, so results do not.
PART_RECORDS = 1_000_000
_BYTES_PER_RECORD = 100
# Effort is counted for each group in each tile; groups past this many, the smallest, share one count.
_MOST_GROUPS = 32


class _Laid(NamedTuple):
    """A stored part, and what the whole index notes of it. All but the last two go by the part's taxa."""

    arrays: dict[str, Stored]
    codes: Integers
    tile_counts: Integers
    partners: Integers
    middle: Integers
    observer_count: int
    weeks: set[int]


def index_tiles(
    records: Records, grid: Grid, window: TimeWindow | None = None, runner: Runner | None = None
) -> TileIndex:
    """Put records on a grid, within their memory budget. The result does not depend on their order."""
    runner = runner or records._runner
    laying, lots, group_of = runner.with_files(), records._spool.lots(), _group_codes(records)
    with progress.stage("Laying tiles", 2) as advance:
        cuts = _cut_map(lots, grid, laying) if len(records) > PART_RECORDS else np.zeros(0, np.int64)
        dealt = []
        for share in laying.map(partial(_deal_records, grid, window, cuts, Scratch()), lots):
            dealt.append(share)
            advance(1 / len(lots))
        filled = list(filter(len, buckets(dealt)))
        if not filled:
            raise InputError(
                "No record has a usable day, which a time window needs. Add a date column, or drop the window."
            )
        return_memory()
        tile_counts, partners = np.zeros((2, len(group_of)), np.int64)
        middle, zones = np.zeros(len(group_of)), np.zeros((len(group_of), min(len(filled), ZONES) // 8 + 1), np.uint8)
        parts, tiles, observer_count, weeks = list[dict[str, Stored]](), 0, 0, set[int]()
        most = max(map(len, filled))
        laying = laying.with_room_for(most * _BYTES_PER_RECORD, f"One district holds {most:,} records")
        for laid in laying.map(partial(_lay_part, grid, window, group_of, Scratch()), filled):
            byte, bit = divmod(int(zone_of(len(parts), len(filled))), 8)
            zones[laid.codes, byte] |= 1 << bit
            tile_counts[laid.codes] += laid.tile_counts
            partners[laid.codes] += laid.partners
            middle[laid.codes] += laid.tile_counts * (laid.middle + float(tiles))
            parts.append(laid.arrays)
            tiles += len(laid.arrays["keys"])
            observer_count, weeks = max(observer_count, laid.observer_count), weeks | laid.weeks
            advance(1 / len(filled))
    return_memory()
    return TileIndex(
        grid=grid,
        window=window,
        parts=[*parts],
        taxon_group=group_of,
        tile_counts=tile_counts,
        partners=partners,
        middle=middle / np.maximum(tile_counts, 1),
        zones=zones,
        observer_count=observer_count,
        week_count=len(weeks),
        room=runner.room,
    )


def _cut_map(lots: list[Spool], grid: Grid, runner: Runner) -> Integers:
    """The district with which each part but the first begins."""
    counts = pd.Series(dtype=float)
    for found in runner.map(partial(_count_by_district, grid), lots):
        counts = counts.add(found, fill_value=0)
    cuts, held = [], 0
    for district, count in counts.sort_index().items():
        if held and held + count > PART_RECORDS:
            cuts.append(district)
            held = 0
        held += count
    return np.array(cuts, np.int64)


def _count_by_district(grid: Grid, lot: Spool) -> pd.Series:
    """Near enough: a record at the edge may belong to a block of the next district."""
    return pd.Series(district_keys(grid, **lot.read(("latitude", "longitude")))).value_counts(sort=False)


def _deal_records(grid: Grid, window: TimeWindow | None, cuts: Integers, scratch: Scratch, lot: Spool) -> Dealt:
    """A window leaves out records without a day."""
    batch = lot.read(("latitude", "longitude", "taxon", "observer", "day", "environment"))
    if window:
        batch = {name: column[batch["day"] != NO_DAY] for name, column in batch.items()}
    tile = batch["tile"] = grid.locate(batch.pop("latitude"), batch.pop("longitude"))
    part = np.searchsorted(cuts, area_keys(grid, tile) >> 32, side="right") if len(cuts) else np.zeros(len(tile), int)
    return deal(scratch, batch, part, len(cuts) + 1)


def _lay_part(grid: Grid, window: TimeWindow | None, group_of: Integers, scratch: Scratch, bucket: Bucket) -> _Laid:
    arrays = lay_tiles(bucket.read(), grid, window, group_of)
    table, days = TileTable.of(arrays, window), pd.unique(arrays["day"])
    partners = np.minimum(arrays.pop("company"), len(table.codes))
    weeks = set(np.unique(week_of(days[days != NO_DAY]))[:FEWEST_UNITS].tolist())
    observer_count = int(arrays["observer"].max()) + 1
    return _Laid(
        store(scratch, arrays), table.codes, table.tile_counts, partners, table.middle_tiles(), observer_count, weeks
    )


def _group_codes(records: Records) -> Integers:
    sizes = records.taxa.groupby("group")["records"].sum().sort_values(ascending=False, kind="stable")
    codes = {group: min(place, _MOST_GROUPS - 1) for place, group in enumerate(sizes.index)}
    return records.taxa["group"].map(codes).to_numpy(np.int32, copy=True)
