"""The tiles next door as a control.

On a thin coast, a surveyed road or a pond's edge, taxa crowd together far more than their block explains. But there the
partner is just as common beside a taxon's tiles as in them, which a host is not. Adjacent tiles are no control, because
they hold the host's own stand. Nor is a tile with one taxon, which may be in the file only for that taxon's sake.
"""

import math

import numpy as np

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.compiled import kernel
from sympatry.occurrences.constants import PLACE_METRES
from sympatry.occurrences.parts.stored import read_only
from sympatry.occurrences.screen.neighbourhood import Neighbourhoods, expected_overlaps
from sympatry.occurrences.tiles.grid import METRES_PER_DEGREE
from sympatry.occurrences.tiles.table import Presences, TileTable

# In tile widths: between a diagonal neighbour and the next tile out.
ADJACENT = 1.7


def reach_in_tiles(tile_size: float) -> float:
    """How far next door reaches: across a place, and at least one tile past the adjacent ones."""
    return max(PLACE_METRES / tile_size, ADJACENT + 1)


def next_door_overlaps(
    table: TileTable, near: Neighbourhoods, tile_size: float, a: Integers, b: Integers
) -> tuple[Integers, Floats]:
    """For each pair, in how many tiles next door to those of `a` there is `b`, and in how many it is expected."""
    counts, tiles, observed = _around(table.presences, reach_in_tiles(tile_size), tile_size / METRES_PER_DEGREE, a, b)
    # The same expectation, for taxa that are taken to live in the tiles around their own.
    start = read_only(np.cumsum(counts, dtype=np.int32))
    moved = table.presences._replace(taxon_start=start, taxon_tiles=read_only(tiles))
    return observed, expected_overlaps(moved, table.sightings._replace(window=-1), near, a, b)


@kernel
def _around(
    presences: Presences, reach: float, degrees: float, a: Integers, b: Integers
) -> tuple[Integers, Integers, Integers]:
    """The tiles next door to each `a`, in its blocks. `a` must ascend, and a tile is `degrees` high.

    Returns how many each taxon has (one place late), the tiles, and by pair their presences of `b`.
    """
    tile_start, tile_taxa, taxon_start = presences.tile_start, presences.tile_taxa, presences.taxon_start
    block = presences.tile_block
    counts, tally = np.zeros(len(taxon_start), np.int64), np.zeros(len(taxon_start), np.int32)
    observed, tiles = np.zeros(len(a), np.int64), np.empty(1024, np.int32)
    found, first = 0, 0
    while first < len(a):
        taxon, last, before = a[first], first, found
        while last < len(a) and a[last] == taxon:
            tally[b[last]] = 0
            last += 1
        own, begin = presences.taxon_tiles[taxon_start[taxon] : taxon_start[taxon + 1]], 0
        while begin < len(own):
            end = begin
            while end < len(own) and block[own[end]] == block[own[begin]]:
                end += 1
            lowest, beside = _beside(
                block, presences.keys, presences.latitude, presences.longitude, own[begin:end], reach, degrees
            )
            if found + len(beside) > len(tiles):
                tiles = np.concatenate((tiles, np.empty(len(tiles) + len(beside), np.int32)))
            for tile in range(lowest, lowest + len(beside)):
                if beside[tile - lowest] and tile_start[tile + 1] - tile_start[tile] > 1:
                    tiles[found] = tile
                    found += 1
                    for presence in range(np.uint64(tile_start[tile]), np.uint64(tile_start[tile + 1])):
                        tally[np.uint32(tile_taxa[presence])] += 1
            begin = end
        counts[taxon + 1] = found - before
        for pair in range(first, last):
            observed[pair] = tally[b[pair]]
        first = last
    return counts, tiles[:found], observed


@kernel
def _beside(
    block: Integers, keys: Integers, latitude: Floats, longitude: Floats, own: Integers, reach: float, degrees: float
) -> tuple[int, Flags]:
    """Which of a stretch of tiles are next door to some tiles of one block, and where the stretch starts.

    A block's tiles are numbered row by row, so the stretch around each tile only moves forward.
    """
    area, rows = block[own[0]], int(reach)
    lowest, highest = np.int64(own[0]), np.int64(own[-1])
    while lowest > 0 and block[lowest - 1] == area and keys[lowest - 1] >> 32 >= (keys[own[0]] >> 32) - rows:
        lowest -= 1
    while highest < len(block) and block[highest] == area and keys[highest] >> 32 <= (keys[own[-1]] >> 32) + rows:
        highest += 1
    nearest, low, high = np.full(highest - lowest, np.inf, np.float32), lowest, lowest
    squeeze = np.float32(math.cos(math.radians(latitude[own[0]])))
    for centre in own:
        while keys[low] >> 32 < (keys[centre] >> 32) - rows:
            low += 1
        while high < highest and keys[high] >> 32 <= (keys[centre] >> 32) + rows:
            high += 1
        norths, easts, squares = latitude[low:high], longitude[low:high], nearest[low - lowest : high - lowest]
        own_north, own_east = latitude[centre], longitude[centre]
        for position in range(len(squares)):
            north, east = norths[position] - own_north, (easts[position] - own_east) * squeeze
            squares[position] = min(squares[position], north * north + east * east)
    beside = np.empty(len(nearest), np.bool_)
    for position in range(len(nearest)):
        beside[position] = (ADJACENT * degrees) ** 2 < nearest[position] < (reach * degrees) ** 2
    return int(lowest), beside
