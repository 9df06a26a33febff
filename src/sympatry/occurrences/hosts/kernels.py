"""Loops over one consumer's records at a time. A node is a host taxon or, after those, a pooled genus."""

import math
from typing import NamedTuple

import numpy as np

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.compiled import kernel, vector_kernel
from sympatry.occurrences.hosts.sightings import Points, Spots
from sympatry.occurrences.screen.overlaps import own_presence, within_window
from sympatry.occurrences.screen.statistics import chance
from sympatry.occurrences.tiles.grid import METRES_PER_DEGREE
from sympatry.occurrences.tiles.table import Presences, Sightings

_LEAST_MET = 0.5


class Nodes(NamedTuple):
    """Each node's genus, and its part of the genus' tiles, or 0 if it cannot be a host."""

    genus: Integers
    part: Floats


class Table(NamedTuple):
    """Areas by nodes, in compressed rows."""

    start: Integers
    node: Integers
    value: Floats


class Shares(NamedTuple):
    """A node's share in a block is `own` times its weight there, plus `wider` times that in the district and file."""

    blocks: Table
    districts: Table
    file: Floats  # by node
    own: Floats  # by block
    wider: Floats
    block_district: Integers


@kernel
def meet(
    spots: Spots,
    start: Integers,
    hosts: Points,
    nodes: Integers,
    fading: tuple[float, float],
    sightings: Sightings,
    met: Floats,
    search: Floats,
) -> None:
    """Add to `met`, consumers by nodes, the closeness of each node's closest record to each of a consumer's points.

    Args:
        start: Where each consumer's points start.
        nodes: Taxa by their own node and their genus'.
        fading: The metres over which closeness falls by a factor of e, and those at which it ends.
        search: Gets for each point its weight times the closeness of the closest host, and the number of host taxa
            that as close would amount to.
    """
    closest, touched = np.zeros(met.shape[1], np.float32), np.empty(met.shape[1] + 1, np.uint32)
    close, own = np.empty(len(hosts.taxon), np.float32), spots.points
    for consumer in range(len(start) - 1):
        for point in range(start[consumer], start[consumer + 1]):
            count, total, top = 0, 0.0, 0.0
            for stretch in range(spots.first.shape[1]):
                first, last = spots.first[point, stretch], spots.last[point, stretch]
                around = hosts.latitude[first:last], hosts.longitude[first:last], hosts.blur[first:last]
                _closeness(*around, (own.latitude[point], own.longitude[point], own.blur[point]), fading, close)
                for host in range(np.uint64(first), np.uint64(last)):
                    closeness, taxon = close[host - np.uint64(first)], np.uint32(hosts.taxon[host])
                    if closeness <= closest[np.uint32(nodes[taxon, 0])] or taxon == own.taxon[point]:
                        continue
                    if sightings.window >= 0:
                        days = abs(np.int64(hosts.clock[host]) - own.clock[point])
                        if min(days, sightings.period - days) > sightings.window:
                            continue
                    total, top = total + closeness - closest[np.uint32(nodes[taxon, 0])], max(top, closeness)
                    for level in range(2):
                        node = touched[count] = np.uint32(nodes[taxon, level])
                        count += closest[node] == 0
                        closest[node] = max(closest[node], closeness)
            for position in range(count):
                met[consumer, touched[position]] += spots.weight[point] * closest[touched[position]]
                closest[touched[position]] = 0
            search[point, 0], search[point, 1] = spots.weight[point] * top, total / top if count else 0.0


@vector_kernel
def _closeness(
    latitude: Floats,
    longitude: Floats,
    blur: Floats,
    own: tuple[float, float, float],
    fading: tuple[float, float],
    out: Floats,
) -> None:
    """`exp(-distance / spread) * scale / spread`, where the spread adds both accuracies to the scale, as variances."""
    (own_latitude, own_longitude, own_blur), scale, reach = own, np.float32(fading[0]), np.float32(fading[1])
    squeeze = math.cos(math.radians(own_latitude)) * METRES_PER_DEGREE
    for host in range(len(latitude)):
        north = np.float32((latitude[host] - own_latitude) * METRES_PER_DEGREE)
        east = np.float32((longitude[host] - own_longitude) * squeeze)
        distance = np.sqrt(north * north + east * east)
        sharpness = np.float32(1) / np.sqrt(scale * scale + np.float32(own_blur + blur[host]))
        out[host] = (np.float32(1) - chance(distance, sharpness)) * scale * sharpness * np.float32(distance <= reach)


@kernel
def most_promising(
    met: tuple[Floats, Floats], prior: Floats, share: Floats, nodes: Nodes, effort: Floats, count: int
) -> Flags:
    """Consumers by nodes: the `count` whose meetings most exceed a rough expectation, allowing for their prior.

    `met` is consumers by nodes for each way, `prior` and `share` consumers by genera, and `effort` ways by consumers.
    """
    chosen = np.zeros(met[0].shape, np.bool_)
    found, promise = np.empty(len(nodes.genus), np.int32), np.empty(len(nodes.genus))
    for consumer in range(len(prior)):
        size = 0
        for node in range(len(nodes.genus)):
            if met[0][consumer, node] + met[1][consumer, node] >= _LEAST_MET and nodes.part[node] > 0:
                genus, part = nodes.genus[node], nodes.part[node]
                found[size], promise[size] = node, math.log(prior[consumer, genus] * part + 1e-300)
                for way in range(len(met)):
                    seen, expected = met[way][consumer, node], effort[way, consumer] * share[consumer, genus] * part
                    if seen > expected:
                        promise[size] += seen * math.log(seen / (expected + 1e-9)) - seen + expected
                size += 1
        least = _least_of_largest(promise[:size], count) if size > count else -np.inf
        for position in range(size):
            if promise[position] >= least:
                chosen[consumer, found[position]] = chosen[consumer, nodes.genus[found[position]]] = True
    return chosen


@kernel
def _least_of_largest(values: Floats, count: int) -> float:
    """The value in place `count` from the top, or minus infinity. `np.partition` takes four seconds to compile."""
    largest = np.empty(count)
    largest[:] = -np.inf
    for value in values:
        if value > largest[-1]:
            place = count - 1
            while place > 0 and largest[place - 1] < value:
                largest[place], place = largest[place - 1], place - 1
            largest[place] = value
    return float(largest[-1])


@vector_kernel
def expected_meetings(
    shares: Shares,
    order: Integers,
    block: Integers,
    owner: Integers,
    search: Floats,
    row_start: Integers,
    nodes: Integers,
) -> Floats:
    """What `meet` would give each consumer's listed nodes, if the hosts' names were dealt by their shares.

    `order` takes the points block by block, and `owner` is the consumer of each.
    """
    expected, share = np.zeros(len(nodes), np.float32), np.empty(len(shares.file), np.float32)
    in_block, in_district = np.zeros(len(shares.file), np.float32), np.zeros(len(shares.file), np.float32)
    area = district = consumer = -1
    for point in order:
        if block[point] != area:
            _swap_row(shares.blocks, area, block[point], in_block)
            area, consumer = block[point], -1
            if shares.block_district[area] != district:
                _swap_row(shares.districts, district, shares.block_district[area], in_district)
                district = shares.block_district[area]
        first, last = np.uint64(row_start[owner[point]]), np.uint64(row_start[owner[point] + 1])
        if owner[point] != consumer:
            consumer, own, wider = owner[point], np.float32(shares.own[area]), np.float32(shares.wider[area])
            for row in range(first, last):
                node = np.uint32(nodes[row])
                share[row - first] = own * in_block[node] + wider * (in_district[node] + shares.file[node])
        weight, effort, gain = np.float32(search[point, 0]), np.float32(search[point, 1]), expected[first:last]
        for position in range(len(gain)):
            gain[position] += weight * chance(share[position], effort)  # type: ignore[arg-type]
    return expected


@kernel
def _swap_row(table: Table, old: int, new: int, row: Floats) -> None:
    """Make `row`, which holds the area `old` or with -1 nothing, hold the area `new`."""
    for entry in range(np.uint64(table.start[max(old, 0)]), np.uint64(table.start[old + 1])):
        row[np.uint32(table.node[entry])] = 0
    for entry in range(np.uint64(table.start[new]), np.uint64(table.start[new + 1])):
        row[np.uint32(table.node[entry])] = table.value[entry]


@kernel
def add_rows(table: Table, row: Integers, area: Integers, weight: Floats, sums: Floats) -> None:
    """Add to some rows of `sums` the rows of some areas, each times a weight."""
    for position in range(len(row)):
        own, factor = sums[row[position]], np.float32(weight[position])
        for entry in range(np.uint64(table.start[area[position]]), np.uint64(table.start[area[position] + 1])):
            own[np.uint32(table.node[entry])] += factor * table.value[entry]


@kernel
def shared_tiles(presences: Presences, sightings: Sightings, nodes: Integers, a: Integers, b: Integers) -> Integers:
    """For each consumer `a`, in runs, the tiles that it shares with the node `b`. Other taxa have the node -1."""
    tile_start, tile_taxa, window = presences.tile_start, presences.tile_taxa, sightings.window
    count, last_tile = np.zeros(nodes.max() + 1, np.int32), np.full(nodes.max() + 1, -1, np.int64)
    overlap, first, visit = np.empty(len(a), np.int32), 0, 0
    while first < len(a):
        taxon, last = a[first], first
        while last < len(a) and a[last] == taxon:
            count[b[last]] = 0
            last += 1
        for tile in presences.taxon_tiles[presences.taxon_start[taxon] : presences.taxon_start[taxon + 1]]:
            own, visit = own_presence(tile_start, tile_taxa, tile, taxon), visit + 1
            for presence in range(tile_start[tile], tile_start[tile + 1]):
                if nodes[tile_taxa[presence], 0] >= 0 and (
                    window < 0
                    or within_window(sightings.start, sightings.clock, own, presence, window, sightings.period)
                ):
                    for level in range(2):
                        node = nodes[tile_taxa[presence], level]
                        count[node] += last_tile[node] != visit
                        last_tile[node] = visit
        for pair in range(first, last):
            overlap[pair] = count[b[pair]]
        first = last
    return overlap


@kernel
def meets_in_tile(presences: Presences, nodes: Integers, tile: Integers, genus: Integers) -> Flags:
    """Whether each tile holds its genus."""
    found = np.zeros(len(tile), np.bool_)
    for row in range(len(tile)):
        for presence in range(presences.tile_start[tile[row]], presences.tile_start[tile[row] + 1]):
            found[row] |= nodes[presences.tile_taxa[presence], 1] == genus[row]
    return found
