"""All that scoring a pair needs, as small arrays and the names of files, which can travel to another machine."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sympatry.core import progress
from sympatry.core.arrays import Floats, Integers
from sympatry.core.machine import Scratch
from sympatry.occurrences.constants import FEWEST_UNITS, HABITAT_SHAPE
from sympatry.occurrences.parts.runner import Runner, return_memory
from sympatry.occurrences.parts.stored import Stored, mapped, store
from sympatry.occurrences.records import Records
from sympatry.occurrences.screen import profiles, statistics
from sympatry.occurrences.screen.evidence import Evidence, SharedTiles, vouched_for
from sympatry.occurrences.screen.guilds import Guilds, find_guilds
from sympatry.occurrences.screen.neighbourhood import Neighbourhoods, expected_overlaps, tabulate_shares
from sympatry.occurrences.screen.next_door import next_door_overlaps
from sympatry.occurrences.screen.overlaps import Roster, pairs_here
from sympatry.occurrences.screen.profiles import Profile, lifts
from sympatry.occurrences.tiles.index import TileIndex, runs
from sympatry.occurrences.tiles.table import TileTable

# Evidence is gathered for about this many shared tiles at once.
_HITS_AT_ONCE = 500_000


class PartPairs(NamedTuple):
    """Those of some pairs whose taxa are both in a part: their positions, and the taxa's numbers in its `table`."""

    table: TileTable
    near: Neighbourhoods
    pairs: Integers
    a: Integers
    b: Integers


@dataclass(frozen=True, eq=False)
class Model:
    """The indexed records with the expectations fitted to them. Pairs come with all of one `a` side by side.

    Attributes:
        shares: The arrays of each part's `Neighbourhoods`.
        crowding: Each taxon's records over its tiles.
    """

    index: TileIndex
    roster: Roster
    shares: list[Mapping[str, Stored]]
    crowding: Floats
    guilds: Guilds
    time_profiles: list[Profile]
    environment_profiles: list[Profile]
    _kept: dict[int, Neighbourhoods] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}}

    @property
    def asks_observers(self) -> bool:
        return self.index.observer_count >= FEWEST_UNITS

    @property
    def asks_weeks(self) -> bool:
        return self.index.week_count >= FEWEST_UNITS

    def by_part(self, a: Integers, b: Integers) -> Iterator[PartPairs]:
        """Go through the parts of the map where any of some pairs could meet."""
        a, b, start = np.array(a, np.int32), np.array(b, np.int32), np.flatnonzero(np.diff(a, prepend=-1, append=-1))
        for part, table in self.index.tables_with(a[start[:-1]]):
            here = pairs_here(table.numbers, start, a, b)
            if len(here[0]):
                near = self._kept.get(part) or Neighbourhoods.of(mapped(self.shares[part]))
                if part < self.index.parts_kept:
                    self._kept[part] = near
                yield PartPairs(table, near, *here)

    def rarest_first(self) -> Integers:
        """The screened taxa."""
        order = np.argsort(self.roster.rank).astype(np.int32)
        return order[self.roster.rank[order] >= 0]

    def tile_counts(self, taxa: Integers) -> Integers:
        """How many tiles hold each of some taxa."""
        return self.index.tile_counts[taxa]

    def neighbourhood_expected(self, a: Integers, b: Integers) -> Floats:
        """The overlap expected from neighbourhood and effort alone."""
        expected = np.zeros(len(a))
        for table, near, pairs, own, other in self.by_part(a, b):
            expected[pairs] += expected_overlaps(table.presences, table.sightings, near, own, other)
        return expected

    def time_lift(self, a: Integers, b: Integers, overlap: Integers, local: Floats) -> Floats:
        """By what factor a shared season, or shared years, raise the rate of `b` in the tiles of `a`."""
        lift: Floats = np.prod([lifts(profile, a, b, overlap, local) for profile in self.time_profiles], axis=0)
        return lift

    def habitat_lifts(self, a: Integers, b: Integers, overlap: Integers, local: Floats) -> Floats:
        """The same for the guild of `b` in the first row, and for each variable in a further one."""
        by_guild = np.maximum(self.guilds.lifts(self.index.taxon_group, a, b, overlap, local), 1)
        return np.array([by_guild, *(lifts(each, a, b, overlap, local) for each in self.environment_profiles)])

    def next_door_expected(self, a: Integers, b: Integers, local: Floats) -> Floats:
        """The overlap if `b` were only as common in the tiles of `a` as next door."""
        totals = np.zeros((2, len(a)))
        for table, near, pairs, own, other in self.by_part(a, b):
            totals[:, pairs] += next_door_overlaps(table, near, self.index.grid.size, own, other)
        return self.lifted(a, local, statistics.lift(totals[0], totals[1], HABITAT_SHAPE))

    def lifted(self, a: Integers, local: Floats, lift: Floats) -> Floats:
        """An expected overlap at a higher rate. It cannot pass the tiles of `a`."""
        tiles = self.tile_counts(a)
        return np.where(lift > 1, tiles * (1 - np.maximum(1 - local / tiles, 0) ** lift), local)

    def evidence(self, a: Integers, b: Integers, overlap: Integers) -> Evidence:
        """Who and what stands behind the shared tiles."""
        found = [np.zeros((len(Evidence._fields), 0), np.int32)]
        for first, last in runs(np.append(0, np.cumsum(overlap * self.crowding[b]).astype(np.int64)), _HITS_AT_ONCE):
            shared = SharedTiles(overlap[first:last])
            for table, _, pairs, own, other in self.by_part(a[first:last], b[first:last]):
                shared.add(table, pairs, own, other)
            found.append(np.array(shared.evidence(self.index.observer_count)))
        return Evidence._make(np.hstack(found))

    def independent_meetings(self, overlap: Integers, evidence: Evidence) -> Integers:
        """How many of the shared tiles count as separate evidence.

        Within a place, only tiles where one person saw both on one day add any: a station that is revisited for years
        will in the end have everything in every tile.
        """
        units, meetings = evidence.places, overlap
        if self.asks_observers or self.asks_weeks:
            meetings = np.minimum(overlap, evidence.places + evidence.same_visit)
        if self.asks_observers:
            units = np.minimum(units, evidence.observers)
        if self.asks_weeks:
            units = np.minimum(units, evidence.weeks)
        independent: Integers = np.minimum(meetings, vouched_for(units))
        return independent


def fit_model(records: Records, index: TileIndex, min_tiles: int, runner: Runner) -> Model:
    """Rank the taxa that hold at least `min_tiles` tiles, and tabulate how common each is where and when."""
    tiles = index.tile_counts
    enough = tiles >= min_tiles
    if np.count_nonzero(enough) < 2:
        raise records.too_few(
            f"Fewer than two taxa, of {len(tiles):,}, were recorded in {min_tiles} or more tiles, so there is no "
            "pair to compare. Bring more records, or lower --min-tiles."
        )
    rank = np.empty(len(tiles), np.int32)
    rank[np.argsort(tiles, kind="stable")] = np.arange(len(tiles))  # Codes follow names, so a tie goes by name.
    rank[~enough] = -1
    genera = records.taxa[records.taxa["rank"] == "genus"]
    code_of_genus = dict(zip(genera["taxon"], genera.index, strict=True))
    genus = records.taxa["genus"].map(code_of_genus).fillna(-1).to_numpy(np.int32, copy=True)
    parts, runner = range(len(index.parts)), runner.with_files()
    with progress.stage("Surveying neighbourhoods"), ThreadPoolExecutor(1) as pool:
        guilds = pool.submit(find_guilds, index, runner)
        if len(parts) > 1:  # Either task then fills every core by itself.
            guilds.result()
        model = Model(
            index=index,
            roster=Roster(rank, genus),
            shares=list(runner.map(partial(_store_shares, index, rank, Scratch()), parts)),
            crowding=records.taxa["records"].to_numpy() / np.maximum(tiles, 1),
            time_profiles=profiles.time_profiles(index, runner),
            environment_profiles=profiles.environment_profiles(index, runner),
            guilds=guilds.result(),
        )
    return_memory()
    return model


def _store_shares(index: TileIndex, rank: Integers, scratch: Scratch, part: int) -> Mapping[str, Stored]:
    table = index.table(part)
    return store(scratch, tabulate_shares(table, rank[table.codes]).arrays())
