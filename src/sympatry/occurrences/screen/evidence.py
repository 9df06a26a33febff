"""How many independent people, places and times stand behind an overlap."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sympatry.core.arrays import Floats, Integers
from sympatry.core.compiled import kernel
from sympatry.occurrences.constants import PLACE_METRES, TILES_PER_UNIT
from sympatry.occurrences.records import NO_DAY
from sympatry.occurrences.screen.overlaps import own_presence, within_window
from sympatry.occurrences.tiles.grid import METRES_PER_DEGREE
from sympatry.occurrences.tiles.table import Presences, Sightings, TileTable
from sympatry.occurrences.tiles.window import week_of

# Tiles come in spatial order, so a tile's own place is among the last few found.
_PLACES_REMEMBERED = 256
_WEEKS_TOLD_APART = 2**14
_week_of: Callable[[Any], Any] = kernel(week_of)


class Evidence(NamedTuple):
    """Counts over the shared tiles of each pair. Observers and weeks are the fewer of the two taxa's.

    A record without an observer or a day adds to neither, and shares no visit.
    """

    observers: Integers
    weeks: Integers
    places: Integers
    same_visit: Integers  # tiles where one observer recorded both on one day


def vouched_for(units: Integers) -> Integers:
    """How many shared tiles can count as independent, given the places, observers or weeks behind them."""
    tiles: Integers = 1 + TILES_PER_UNIT * np.maximum(units - 1, 0)
    return tiles


class SharedTiles:
    """Gathers, a part of the map at a time, the tiles that some pairs share and the records of either taxon in them."""

    def __init__(self, overlap: Integers) -> None:
        self._end = np.cumsum(overlap)
        self._cursor, hits = self._end - overlap, int(overlap.sum())
        self._hits = _Hits(np.empty(hits, np.float32), np.empty(hits, np.float32), np.empty((hits, 2, 2), np.int32))
        self._same_visit = np.zeros(len(overlap), np.int32)
        self._sighted: Integers = np.empty((2 * hits, 2), np.int32)
        self._used = 0

    def add(self, table: TileTable, pairs: Integers, a: Integers, b: Integers) -> None:
        """Add the tiles of the next part. It holds the pairs at these positions, whose taxa it numbers `a` and `b`."""
        gathered = self._cursor, self._hits, self._same_visit, self._sighted, self._used
        self._sighted, self._used = _gather(table.presences, table.sightings, pairs, a, b, *gathered)

    def evidence(self, observer_count: int) -> Evidence:
        """Count what all parts held."""
        observers, weeks, places = _count(self._end, self._hits, self._sighted, observer_count)
        return Evidence(observers, weeks, places, self._same_visit)


class _Hits(NamedTuple):
    """Shared tiles, a pair after another."""

    latitude: Floats
    longitude: Floats
    sighted: Integers  # by the two taxa: where their records' observers and days start and end


@kernel
def _gather(
    presences: Presences,
    sightings: Sightings,
    pairs: Integers,
    a: Integers,
    b: Integers,
    cursor: Integers,
    hits: _Hits,
    same_visit: Integers,
    sighted: Integers,
    used: int,
) -> tuple[Integers, int]:
    tile_start, tile_taxa, taxon_start = presences.tile_start, presences.tile_taxa, presences.taxon_start
    start, observer, day, clock, window, period = sightings
    latitude, longitude, spans = hits
    pair_of = np.zeros(len(taxon_start), np.int32)  # one more than the partner's position among the pairs
    found = np.empty(len(taxon_start) + 1, np.int32)
    first = 0
    while first < len(a):
        taxon, last = a[first], first
        while last < len(a) and a[last] == taxon:
            pair_of[b[last]] = pairs[last] + 1
            last += 1
        for tile in presences.taxon_tiles[taxon_start[taxon] : taxon_start[taxon + 1]]:
            count = np.uint64(1)  # The first place is for the taxon's own presence.
            for position in range(np.uint64(tile_start[tile]), np.uint64(tile_start[tile + 1])):
                found[count] = position
                count += np.uint64(pair_of[np.uint32(tile_taxa[position])] > 0)
            if count == 1:
                continue
            own = found[0] = own_presence(tile_start, tile_taxa, tile, taxon)
            needed = used + start[tile_start[tile + 1]] - start[tile_start[tile]]
            if needed > len(sighted):
                sighted = np.concatenate((sighted[:used], np.empty((needed, 2), np.int32)))
            own_first = used
            for place in range(count):
                presence, before = found[place], used
                if place and window >= 0 and not within_window(start, clock, own, presence, window, period):
                    continue
                for sighting in range(np.uint64(start[presence]), np.uint64(start[presence + 1])):
                    sighted[used, 0], sighted[used, 1] = observer[sighting], day[sighting]
                    used += 1
                if place:
                    pair = pair_of[tile_taxa[presence]] - 1
                    hit = np.uint64(cursor[pair])
                    cursor[pair] += 1
                    latitude[hit], longitude[hit] = presences.latitude[tile], presences.longitude[tile]
                    spans[hit, 0, 0], spans[hit, 0, 1] = own_first, own_first + start[own + 1] - start[own]
                    spans[hit, 1, 0], spans[hit, 1, 1] = before, used
                    same_visit[pair] += _share_a_visit(start, clock, day, observer, own, presence)
        for pair in range(first, last):
            pair_of[b[pair]] = 0
        first = last
    return sighted, used


@kernel
def _count(end: Integers, hits: _Hits, sighted: Integers, observer_count: int) -> Integers:
    """The observers, weeks and places of each pair, whose hits stop at its `end`."""
    counts, places = np.zeros((3, len(end)), np.int32), np.empty((_PLACES_REMEMBERED, 2))
    observer_mark, week_mark = np.zeros(observer_count, np.int32), np.zeros(_WEEKS_TOLD_APART, np.int32)
    latitude, longitude, spans = hits
    begin = 0
    for pair in range(len(end)):
        for side in range(2):
            mark, people, weeks = 2 * pair + side + 1, 0, 0
            for hit in range(np.uint64(begin), np.uint64(end[pair])):
                for sighting in range(np.uint64(spans[hit, side, 0]), np.uint64(spans[hit, side, 1])):
                    observer, day = sighted[sighting, 0], sighted[sighting, 1]
                    if observer >= 0:
                        people += observer_mark[np.uint32(observer)] != mark
                        observer_mark[np.uint32(observer)] = mark
                    if day != NO_DAY:
                        week = _week_of(day) & (_WEEKS_TOLD_APART - 1)
                        weeks += week_mark[week] != mark
                        week_mark[week] = mark
                if side and people >= counts[0, pair] and weeks >= counts[1, pair]:
                    break
            counts[0, pair] = min(people, counts[0, pair]) if side else people
            counts[1, pair] = min(weeks, counts[1, pair]) if side else weeks
        counts[2, pair] = _count_places(latitude, longitude, begin, end[pair], places)
        begin = end[pair]
    return counts


@kernel
def _count_places(latitude: Floats, longitude: Floats, begin: int, end: int, places: Floats) -> int:
    """Of a run of tiles, those that lie further than `PLACE_METRES` from every earlier one that was counted."""
    count, reach = 0, PLACE_METRES / METRES_PER_DEGREE
    for tile in range(begin, end):
        new = True
        for back in range(min(count, len(places))):
            place = (count - 1 - back) % _PLACES_REMEMBERED
            north = latitude[tile] - places[place, 0]
            if abs(north) < reach:
                east = abs(longitude[tile] - places[place, 1])
                east = min(east, 360 - east) * math.cos(math.radians(latitude[tile]))
                if north * north + east * east < reach * reach:
                    new = False
                    break
        if new:
            places[count % _PLACES_REMEMBERED, 0] = latitude[tile]
            places[count % _PLACES_REMEMBERED, 1] = longitude[tile]
            count += 1
    return count


@kernel
def _share_a_visit(start: Integers, clock: Integers, day: Integers, observer: Integers, one: int, other: int) -> bool:
    left, right = start[one], start[other]
    while left < start[one + 1] and right < start[other + 1]:
        order = np.int64(clock[left]) - clock[right]
        if order == 0:
            order = np.int64(day[left]) - day[right]
        if order == 0:
            order = np.int64(observer[left]) - observer[right]
        if order == 0 and observer[left] >= 0 and day[left] != NO_DAY:
            return True
        if order < 0:
            left += 1
        else:
            right += 1
    return False
