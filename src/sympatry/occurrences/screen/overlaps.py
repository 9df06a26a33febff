"""Kernels that walk through the tiles of one taxon at a time, so that nothing is sized by taxa squared.

Pairs come as two arrays, `a` the rarer taxon and `b` the commoner, with all pairs of one `a` side by side.
"""

from typing import NamedTuple

import numpy as np

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.compiled import kernel
from sympatry.occurrences.tiles.index import TileIndex
from sympatry.occurrences.tiles.table import Presences, Sightings

_FEWEST_SUMMED = 500_000


class Roster(NamedTuple):
    """What decides whether two taxa form a pair, and which of them is `a`."""

    rank: Integers  # from the rarest taxon to the commonest; -1 with too few tiles
    genus: Integers  # the taxon that is this species' genus, or -1


@kernel
def own_presence(tile_start: Integers, tile_taxa: Integers, tile: int, taxon: int) -> int:
    """Where in `tile_taxa` a taxon's presence in a tile stands, or another's if it is absent."""
    low, high = tile_start[tile], tile_start[tile + 1] - 1
    while low < high:
        middle = (low + high) // 2
        if tile_taxa[middle] < taxon:
            low = middle + 1
        else:
            high = middle
    return int(low)


@kernel
def within_window(start: Integers, clock: Integers, one: int, other: int, window: int, period: int) -> bool:
    """Whether two presences have records at most `window` days apart."""
    left, left_end, right, right_end = start[one], start[one + 1], start[other], start[other + 1]
    if min(clock[left] + period - clock[right_end - 1], clock[right] + period - clock[left_end - 1]) <= window:
        return True
    while left < left_end and right < right_end:
        if abs(clock[left] - clock[right]) <= window:
            return True
        if clock[left] < clock[right]:
            left += 1
        else:
            right += 1
    return False


@kernel
def effort_beside(presences: Presences, sightings: Sightings, taxon: int, tiles: Integers) -> Floats:
    """Groups by some tiles of a taxon: how many other taxa were recorded there, within the time window if any."""
    tile_start, tile_taxa, group_of = presences.tile_start, presences.tile_taxa, presences.taxon_group
    start, clock, window, period = sightings.start, sightings.clock, sightings.window, sightings.period
    effort = np.zeros((presences.effort.shape[1], len(tiles)), np.float32)
    for position in range(len(tiles)):
        tile = tiles[position]
        own = own_presence(tile_start, tile_taxa, tile, taxon)
        if window < 0:
            for group in range(len(effort)):
                effort[group, position] = presences.effort[tile, group]
        else:
            for presence in range(tile_start[tile], tile_start[tile + 1]):
                effort[group_of[tile_taxa[presence]], position] += within_window(
                    start, clock, own, presence, window, period
                )
        effort[group_of[taxon], position] -= tile_taxa[own] == taxon
    return effort


@kernel
def meetings(presences: Presences, sightings: Sightings, taxon: int, other: int) -> Flags:
    """For each tile of a taxon, whether it counts towards the overlap with another."""
    tiles = presences.taxon_tiles[presences.taxon_start[taxon] : presences.taxon_start[taxon + 1]]
    start, clock, window, period = sightings.start, sightings.clock, sightings.window, sightings.period
    tile_start, tile_taxa, met = presences.tile_start, presences.tile_taxa, np.zeros(len(tiles), np.bool_)
    for position in range(len(tiles)):
        theirs = own_presence(tile_start, tile_taxa, tiles[position], other)
        if tile_taxa[theirs] == other:
            own = own_presence(tile_start, tile_taxa, tiles[position], taxon)
            met[position] = window < 0 or within_window(start, clock, own, theirs, window, period)
    return met


class Met(NamedTuple):
    """For some rows, in compressed rows: the codes of the taxa that share their tiles, and in how many."""

    row: Integers
    start: Integers
    taxon: Integers
    overlap: Integers


class Overlaps(NamedTuple):
    """For each row's taxon: where its pairs start, their commoner partners and overlaps, and its mean overlap.

    The means, over rarer and commoner partners alike, are equation 4 in the first column and equation 7 in the second.
    """

    start: Integers
    partner: Integers
    overlap: Integers
    means: Floats


def count_overlaps(index: TileIndex, roster: Roster, rows: Integers) -> Overlaps:
    """Add up the overlaps of some taxa over the parts of the map."""
    found: list[Met] = []
    for _, table in index.tables_with(rows):
        numbers = table.numbers[rows]
        here = np.flatnonzero(numbers >= 0)
        found.append(Met(here, *_meet(table.presences, table.sightings, table.codes, numbers[here])))
        # Summing whenever the lists have doubled bounds both their memory and the work.
        if sum(len(met.taxon) for met in found[1:]) > max(len(found[0].taxon), _FEWEST_SUMMED):
            found = [_summed(found, len(roster.rank))]
    met = found[0] if len(found) == 1 else _summed(found, len(roster.rank))
    return Overlaps(*_as_pairs(met.start, met.taxon, met.overlap, roster, index.tile_counts, rows))


def _summed(found: list[Met], taxa: int) -> Met:
    row, taxon, count = (np.concatenate([getattr(met, name) for met in found]) for name in ("row", "taxon", "overlap"))
    start = np.cumsum(np.concatenate([[0], *(np.diff(met.start) for met in found)]))
    found.clear()
    return Met(np.unique(row), *_add_rows(np.argsort(row, kind="stable"), row, start, taxon, count, taxa))


@kernel
def _meet(
    presences: Presences, sightings: Sightings, codes: Integers, rows: Integers
) -> tuple[Integers, Integers, Integers]:
    tile_start, tile_taxa = presences.tile_start, presences.tile_taxa
    taxon_start, taxon_tiles = presences.taxon_start, presences.taxon_tiles
    start, clock, window, period = sightings.start, sightings.clock, sightings.window, sightings.period
    capacity = 1
    for taxon in rows:
        met = 0
        for tile in taxon_tiles[taxon_start[taxon] : taxon_start[taxon + 1]]:
            met += tile_start[tile + 1] - tile_start[tile]
        capacity += min(met, len(codes))
    partners, overlaps = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
    row_start, count = np.zeros(len(rows) + 1, np.int64), np.zeros(len(codes), np.int32)
    found = np.uint64(0)  # Unsigned positions spare the check for negative ones.
    for row in range(len(rows)):
        taxon, first = rows[row], found
        for tile in taxon_tiles[taxon_start[taxon] : taxon_start[taxon + 1]]:
            own = own_presence(tile_start, tile_taxa, tile, taxon) if window >= 0 else 0
            for presence in range(np.uint64(tile_start[tile]), np.uint64(tile_start[tile + 1])):
                if window < 0 or within_window(start, clock, own, int(presence), window, period):
                    other = np.uint32(tile_taxa[presence])
                    partners[found] = other
                    found += np.uint64(count[other] == 0)  # Branch-free: whether a taxon is new cannot be predicted.
                    count[other] += 1
        for entry in range(first, found):
            other = np.uint32(partners[entry])
            partners[entry], overlaps[entry], count[other] = codes[other], count[other], 0
        row_start[row + 1] = found
    return row_start, partners[:found], overlaps[:found]


@kernel
def _add_rows(
    order: Integers, row: Integers, start: Integers, taxon: Integers, count: Integers, taxa: int
) -> tuple[Integers, Integers, Integers]:
    """Sum the lists that are of one row. Taxa stay in the order in which they were first met."""
    partners, overlaps = np.empty(len(taxon) + 1, np.int32), np.empty(len(taxon), np.int32)
    row_start, total = np.zeros(len(order) + 1, np.int64), np.zeros(taxa, np.int32)
    rows, found = 0, np.uint64(0)
    for place in range(len(order)):
        for entry in range(np.uint64(start[order[place]]), np.uint64(start[order[place] + 1])):
            other = np.uint32(taxon[entry])
            partners[found] = other
            found += np.uint64(total[other] == 0)
            total[other] += count[entry]
        if place + 1 == len(order) or row[order[place + 1]] != row[order[place]]:
            for entry in range(np.uint64(row_start[rows]), found):
                other = np.uint32(partners[entry])
                overlaps[entry], total[other] = total[other], 0
            rows += 1
            row_start[rows] = found
    return row_start[: rows + 1], partners[:found], overlaps[:found]


@kernel
def _as_pairs(
    start: Integers, met: Integers, count: Integers, roster: Roster, tiles: Integers, rows: Integers
) -> tuple[Integers, Integers, Integers, Floats]:
    """Take each row's means, and keep its commoner partners, in place."""
    rank, genus = roster
    row_start, means, pairs = np.zeros(len(rows) + 1, np.int64), np.zeros((len(rows), 2)), np.uint64(0)
    for row in range(len(rows)):
        taxon, density, total, compared = rows[row], 0.0, 0, 0
        own_rank, own_genus = rank[taxon], genus[taxon]
        for entry in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            other, overlap = np.uint32(met[entry]), count[entry]
            counted = (rank[other] >= 0) & (other != taxon) & (genus[other] != taxon) & (own_genus != other)
            density += counted * overlap / tiles[other]
            total += counted * overlap
            compared += counted
            met[pairs], count[pairs] = other, overlap
            pairs += np.uint64(counted & (rank[other] > own_rank))
        means[row, 0] = tiles[taxon] * density / max(compared, 1)
        means[row, 1] = total / max(compared, 1)
        row_start[row + 1] = pairs
    return row_start, met[:pairs], count[:pairs], means


@kernel
def pairs_here(numbers: Integers, start: Integers, a: Integers, b: Integers) -> tuple[Integers, Integers, Integers]:
    """The pairs whose taxa are both in a part, by position, and those taxa's numbers there. Each `a` has a `start`."""
    pairs, own, other = np.empty(len(a) + 1, np.int64), np.empty(len(a) + 1, np.int32), np.empty(len(a) + 1, np.int32)
    found = np.uint64(0)
    for row in range(len(start) - 1):
        taxon = numbers[a[start[row]]]
        if taxon >= 0:
            for pair in range(np.uint64(start[row]), np.uint64(start[row + 1])):
                partner = numbers[np.uint32(b[pair])]
                pairs[found], own[found], other[found] = pair, taxon, partner
                found += np.uint64(partner >= 0)
    return pairs[:found], own[:found], other[:found]
