"""The overlap to expect from how common the partner is nearby and how hard each tile was searched.

A tile's effort is the number of taxa of the partner's group recorded in it. The partner turns up with the chance
`1 - exp(-share * effort)`. Its share is the one that reproduces its tile count in the surrounding block, shrunk towards
the one that does so in the district.
"""

import math
from typing import NamedTuple

import numpy as np

from sympatry.core.arrays import Floats, Integers
from sympatry.core.compiled import kernel
from sympatry.occurrences.constants import DISTRICT_WEIGHT
from sympatry.occurrences.parts.stored import Batch, read_only
from sympatry.occurrences.screen.overlaps import effort_beside
from sympatry.occurrences.screen.statistics import chance
from sympatry.occurrences.tiles.areas import BLOCKS_ACROSS_DISTRICT
from sympatry.occurrences.tiles.table import Presences, Sightings, TileTable

_EFFORT_CLASSES = 32
# Up to this many are faster to look up than to come across.
_FEW_PARTNERS = 12


class Areas(NamedTuple):
    """The taxa of each block or district, commonest first. A taxon's share is its weight over its group's effort."""

    start: Integers
    labels: Integers
    weight: Floats
    effort: Floats  # areas by groups


class Neighbourhoods(NamedTuple):
    """How common every ranked taxon is around every tile.

    Taxa go by labels that follow their place on the map, so that those of one area lie close in memory.
    """

    blocks: Areas
    districts: Areas
    label: Integers  # by taxon
    rank: Integers  # by label

    def arrays(self) -> Batch:
        """The arrays by name, for storing."""
        levels = {"block": self.blocks, "district": self.districts}
        named = {f"{level}_{name}": array for level, areas in levels.items() for name, array in areas._asdict().items()}
        return named | {"label": self.label, "rank": self.rank}

    @classmethod
    def of(cls, arrays: Batch) -> "Neighbourhoods":
        """The reverse of `arrays`."""
        levels = (Areas._make(arrays[f"{level}_{name}"] for name in Areas._fields) for level in ("block", "district"))
        return cls(next(levels), next(levels), arrays["label"], arrays["rank"])


def tabulate_shares(table: TileTable, rank: Integers) -> Neighbourhoods:
    """Tabulate the taxa that have a rank by block and by district."""
    presences, by_label = table.presences, np.argsort(table.middle_tiles(), kind="stable").astype(np.int32)
    label, group_of = np.argsort(by_label).astype(np.int32), presences.taxon_group[by_label]
    ranked = by_label[rank[by_label] >= 0]
    commonest_first = ranked[np.argsort(-rank[ranked])]

    def tabulate(tile_area: Integers) -> Areas:
        sizes = np.zeros(int(tile_area[-1]) + 1, np.int64)
        _list_taxa(presences, ranked, label, tile_area, sizes, np.empty(0, np.int32), np.empty(0, np.float32))
        labels, weight = np.zeros(sizes.sum(), np.int32), np.zeros(sizes.sum(), np.float32)
        effort = np.zeros((len(sizes), presences.effort.shape[1]), np.float32)
        areas = Areas(np.append(0, np.cumsum(sizes)), labels, weight, effort)
        _list_taxa(presences, commonest_first, label, tile_area, areas.start[:-1].copy(), areas.labels, areas.weight)
        first_tile = np.searchsorted(tile_area, np.arange(len(areas.start), dtype=tile_area.dtype))
        _calibrate(presences.effort, group_of, areas, first_tile)
        return areas

    blocks, districts = map(tabulate, (presences.tile_block, read_only(presences.block_district[presences.tile_block])))
    return Neighbourhoods(blocks, districts, label, rank[by_label])


@kernel
def _list_taxa(
    presences: Presences,
    order: Integers,
    label: Integers,
    tile_area: Integers,
    cursor: Integers,
    labels: Integers,
    counts: Floats,
) -> None:
    """Advance each area's cursor by one for every taxon in it, writing the entries if there is room for them."""
    for taxon in order:
        area = -1
        for tile in presences.taxon_tiles[presences.taxon_start[taxon] : presences.taxon_start[taxon + 1]]:
            if tile_area[tile] != area:
                area = tile_area[tile]
                cursor[area] += 1
            if len(labels):
                labels[cursor[area] - 1] = label[taxon]
                counts[cursor[area] - 1] += 1


@kernel
def _calibrate(tile_effort: Integers, group_of: Integers, areas: Areas, first_tile: Integers) -> None:
    """Total the effort of each area, and turn its tile counts into weights.

    A count understates a common taxon, which is counted once in a tile however often it was met there.
    """
    groups = tile_effort.shape[1]
    for area in range(len(first_tile) - 1):
        tiles, efforts = np.zeros((groups, _EFFORT_CLASSES)), np.zeros((groups, _EFFORT_CLASSES))
        for tile in range(first_tile[area], first_tile[area + 1]):
            for group in range(groups):
                effort = tile_effort[tile, group]
                if effort:
                    effort_class = int(2 * math.log2(effort))
                    tiles[group, effort_class] += 1
                    efforts[group, effort_class] += effort
                    areas.effort[area, group] += effort
        solved_count, solved_share = np.zeros(groups), np.zeros(groups)
        for entry in range(areas.start[area], areas.start[area + 1]):
            group, count = group_of[areas.labels[entry]], areas.weight[entry]
            if count != solved_count[group]:
                solved_count[group] = count
                solved_share[group] = _solve_share(count, tiles[group], efforts[group])
            areas.weight[entry] = solved_share[group] * areas.effort[area, group]


@kernel
def _solve_share(count: float, tiles: Floats, efforts: Floats) -> float:
    """The share at which `count` of the tiles are expected to hold a taxon. Newton's steps rise steadily to it."""
    searched = 0.0
    for number in tiles:
        searched += number
    target, share = min(count, searched - 0.25), 0.0  # A taxon found everywhere would have no finite share.
    for _ in range(30):
        expected = slope = 0.0
        for effort_class in range(len(tiles)):
            if tiles[effort_class]:
                found = float(chance(share, efforts[effort_class] / tiles[effort_class]))  # type: ignore[arg-type]
                expected += tiles[effort_class] * found
                slope += efforts[effort_class] * (1 - found)
        share += (target - expected) / slope
        if target - expected < 0.02 * min(target, searched - target):
            break
    return share


@kernel
def _weight_in(areas: Areas, area: int, rank: Integers, label: int) -> float:
    low, high = areas.start[area], areas.start[area + 1]
    while low < high:
        middle = (low + high) // 2
        if areas.labels[middle] == label:
            return float(areas.weight[middle])
        if rank[areas.labels[middle]] > rank[label]:
            low = middle + 1
        else:
            high = middle
    return 0.0


@kernel
def share_parts(block_effort: Floats | float, district_effort: Floats | float) -> tuple[Floats, Floats]:
    """What a taxon's weight in a block, and its weight in the district, are multiplied by to sum to its share."""
    whole = np.maximum(district_effort, 1.0)
    prior = np.minimum(DISTRICT_WEIGHT, whole / BLOCKS_ACROSS_DISTRICT)
    return 1 / (block_effort + prior), prior / (block_effort + prior) / whole


@kernel
def local_shares(presences: Presences, near: Neighbourhoods, taxon: int, blocks: Integers) -> Floats:
    """A ranked taxon's share of its group in each of some blocks."""
    shares, group, own = np.empty(len(blocks)), presences.taxon_group[taxon], near.label[taxon]
    for position in range(len(blocks)):
        block = blocks[position]
        district = presences.block_district[block]
        own_part, wider_part = share_parts(near.blocks.effort[block, group], near.districts.effort[district, group])
        shares[position] = own_part * _weight_in(near.blocks, block, near.rank, own)
        shares[position] += wider_part * _weight_in(near.districts, district, near.rank, own)
    return shares


@kernel
def expected_overlaps(
    presences: Presences, sightings: Sightings, near: Neighbourhoods, a: Integers, b: Integers
) -> Floats:
    """For each pair, the sum over the tiles of `a` of the chance of `b`. A time window limits the effort counted."""
    taxon_start, taxon_tiles, group_of = presences.taxon_start, presences.taxon_tiles, presences.taxon_group
    tile_block, block_district = presences.tile_block, presences.block_district
    groups = presences.effort.shape[1]
    expected, size = np.zeros(len(a)), len(a) + 1
    # The partners in the district at hand have slots, side by side for each group. Slot 0 takes all other taxa.
    slot_of, pair_of = np.zeros(len(near.rank), np.uint32), np.zeros(len(near.rank), np.uint32)
    in_slot, weight, wider = np.empty(size, np.int32), np.zeros(size, np.float32), np.empty(size, np.float32)
    share, gain = np.empty(size, np.float32), np.zeros(size, np.float32)
    labels, partner_group = np.empty(len(a), np.int32), np.empty(len(a), np.uint8)
    districts, first = near.districts, 0
    while first < len(a):
        taxon, own, last = a[first], near.label[a[first]], first
        slot_start, slot_end = np.zeros(groups + 1, np.uint64), np.zeros(groups, np.uint64)
        while last < len(a) and a[last] == taxon:
            labels[last], partner_group[last] = near.label[b[last]], group_of[b[last]]
            slot_start[partner_group[last] + 1] += 1
            pair_of[labels[last]] = last + 1
            last += 1
        slot_start[0] = 1
        for group in range(groups):
            slot_start[group + 1] += slot_start[group]

        tiles, begin = taxon_tiles[taxon_start[taxon] : taxon_start[taxon + 1]], 0
        effort, partners = effort_beside(presences, sightings, taxon, tiles), labels[first:last]
        while begin < len(tiles):
            district = block_district[tile_block[tiles[begin]]]
            for group in range(groups):
                slot_end[group] = slot_start[group]
            entry = np.uint64(districts.start[district])
            while districts.labels[entry] != own:  # Partners are commoner, so they come first.
                other = np.uint32(districts.labels[entry])
                if pair_of[other]:
                    pair = np.uint32(pair_of[other] - 1)
                    slot = slot_of[other] = slot_end[partner_group[pair]]
                    slot_end[partner_group[pair]] += np.uint64(1)
                    in_slot[slot], wider[slot] = pair, districts.weight[entry]
                entry += np.uint64(1)

            while begin < len(tiles) and block_district[tile_block[tiles[begin]]] == district:
                block, end = tile_block[tiles[begin]], begin
                while end < len(tiles) and tile_block[tiles[end]] == block:
                    end += 1
                _spread(near.blocks, block, near.rank, own, partners, slot_of, weight)
                for group in range(groups):
                    if slot_end[group] > slot_start[group]:
                        # The taxon itself takes none of the places that others could.
                        total = max(near.blocks.effort[block, group] - (end - begin) * (group == group_of[taxon]), 0)
                        parts = share_parts(total, districts.effort[district, group])
                        own_part, wider_part = np.float32(parts[0]), np.float32(parts[1])
                        for slot in range(slot_start[group], slot_end[group]):
                            share[slot], weight[slot] = own_part * weight[slot] + wider_part * wider[slot], 0
                        for position in range(begin, end):
                            if effort[group, position]:
                                _add_chances(slot_start[group], slot_end[group], share, effort[group, position], gain)
                begin = end
            for group in range(groups):
                for slot in range(slot_start[group], slot_end[group]):
                    expected[in_slot[slot]] += gain[slot]
                    gain[slot] = slot_of[labels[in_slot[slot]]] = 0
        for other in partners:
            pair_of[other] = 0
        first = last
    return expected


@kernel
def _spread(
    areas: Areas, area: int, rank: Integers, own: int, partners: Integers, slot_of: Integers, weight: Floats
) -> None:
    """Put the weights that a taxon's partners have in an area into their slots. All go by label."""
    if len(partners) <= _FEW_PARTNERS:
        for partner in partners:
            weight[slot_of[partner]] = _weight_in(areas, area, rank, partner)
        return
    labels, weights, entry = areas.labels, areas.weight, np.uint64(areas.start[area])
    while labels[entry] != own:
        weight[slot_of[np.uint32(labels[entry])]] = weights[entry]
        entry += np.uint64(1)


@kernel
def _add_chances(first: int, last: int, share: Floats, effort: float, gain: Floats) -> None:
    """Add to some slots' gains their chance in one tile. Unsigned positions let the loop be vectorised."""
    for slot in range(first, last):
        gain[slot] += chance(share[slot], effort)
