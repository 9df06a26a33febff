"""Running all tasks of a screen, and putting what they found in order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from sympatry.core import progress
from sympatry.core.arrays import Floats, Integers
from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.runner import Runner, return_memory
from sympatry.occurrences.parts.spool import Spool
from sympatry.occurrences.parts.stored import Stored, concatenate, store
from sympatry.occurrences.screen import statistics
from sympatry.occurrences.screen.discoveries import DiscoveryRates, chance_scores
from sympatry.occurrences.screen.model import Model
from sympatry.occurrences.screen.percentiles import Percentiles
from sympatry.occurrences.screen.scoring import (
    Columns,
    PairQuery,
    ScoredRows,
    Task,
    score_rows,
    select,
    unlinked_expected,
)
from sympatry.occurrences.screen.sorting import read_sorted, sort_on_disk
from sympatry.occurrences.screen.statistics import STRONG_SCORE
from sympatry.occurrences.screen.ties import Ties
from sympatry.occurrences.tiles.index import runs

# A list that needs more pairs than this to choose from is ranked on disk.
LARGEST_POOL = 1_000_000
# So many pairs that look strong but are not are kept for `untangle`.
MOST_EXPLAINED = 20_000
# Where pairs abound, guessing that the list ends well above zero spares the first tasks most of their work.
_HOPED_FLOOR, _TESTS_PER_HOPE = 1.0, 500
# What a task needs for each taxon that its rows may meet, if it keeps only the best pairs and if it keeps all.
_BYTES_PER_PARTNER, _BYTES_PER_LISTED_PARTNER = 60, 400
# Tasks should be many, so that all cores finish together and the floor rises early, but each has a fixed cost.
_TASKS_PER_CORE, _LEAST_WORK, _WORK_PER_RECORD = 16, 200_000, 8
_PAIRS_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False)
class Totals:
    """What can be known only once every task is done."""

    expected: Floats  # by taxon
    ties: Ties
    discovery_rates: DiscoveryRates
    percentiles: Percentiles

    def complete(self, pairs: Columns) -> Columns:
        """Add the columns that depend on other pairs."""
        pairs = _allow_for_partners(pairs, self.ties) | {"expected": self.expected[pairs["a"]]}
        return pairs | {"percentile": self.percentiles(pairs["z"]), "q": self.discovery_rates(pairs["score"])}


def _allow_for_partners(pairs: Columns, ties: Ties) -> Columns:
    lift, partner = ties.shared(pairs["a"], pairs["b"])
    rows, score = np.flatnonzero(partner >= 0), pairs["strength"].copy()
    expected = statistics.with_strays(unlinked_expected(pairs)[rows] * lift[rows], pairs["tiles"][rows])
    score[rows] = np.minimum(
        score[rows], statistics.score(pairs["overlap"][rows], expected, pairs["independent"][rows])
    )
    return pairs | {"score": score, "shared": partner}


@dataclass(frozen=True, eq=False)
class Ranking:
    """Pairs by taxon code.

    Attributes:
        parts: Yields the listed pairs best first, and always at least one part.
        striking: Listed or not, every pair of strong `strength`, and those whose `apparent` score is highest.
    """

    totals: Totals
    parts: Callable[[], Iterator[Columns]]
    striking: Spool

    def head(self, count: int) -> Columns:
        """The first of the listed pairs."""
        found = []
        for pairs in self.parts():
            found.append({name: column[:count] for name, column in pairs.items()})
            if (count := count - len(pairs["a"])) <= 0:
                break
        return concatenate(found)


@dataclass(frozen=True, eq=False)
class Ranker:
    """Runs one query over every row of a model."""

    model: Model
    query: PairQuery
    tests: int
    runner: Runner

    def rank(self, top: int) -> Ranking:
        """The best `top` pairs, or all if it is 0."""
        # Scores are lowered after the pool is chosen, so it is larger than the list, and grows if that was not enough.
        size = 5 * top // 4 + 2000
        hopeful = self.query.rank_by == "score" and self.tests > _TESTS_PER_HOPE * size
        guess = _HOPED_FLOOR if hopeful else -np.inf
        while top and size <= LARGEST_POOL:
            pool = _Pool(size, "z" if self.query.rank_by == "z" else "strength", guess)
            tally = _Tally(len(self.model.roster.rank))
            for scored in self._score(tally, pool.floor, _BYTES_PER_PARTNER):
                pool.add(scored.pairs)
            totals = tally.totals(self.model, self.query)
            listed = best(totals.complete(pool.pairs()), self.query.rank_by, top)
            last = listed[self.query.rank_by][-1] if len(listed["a"]) == top else -np.inf
            if last >= pool.floor():  # Nothing left out could have ranked higher.
                return Ranking(totals, partial(iter, [listed]), tally.striking())
            size, guess = size if pool.floor() == guess else 8 * size, -np.inf
        return self._rank_on_disk(top)

    def _rank_on_disk(self, top: int) -> Ranking:
        scratch, tally = Scratch(), _Tally(len(self.model.roster.rank))
        scored = self._score(tally, lambda: -np.inf, _BYTES_PER_LISTED_PARTNER)
        found = Spool.of([store(scratch, rows.pairs) for rows in scored])
        totals = tally.totals(self.model, self.query)
        with progress.stage("Sorting pairs"):
            complete = map(totals.complete, in_parts(found))
            ranked = sort_on_disk(complete, self.query.rank_by, top, self.runner.here())
        return Ranking(totals, partial(read_sorted, ranked), tally.striking())

    def _score(self, tally: "_Tally", floor: Callable[[], float], bytes_each: int) -> Iterator[ScoredRows]:
        # Taxa of one region are scored together, so that a task needs few parts of the map.
        index, runner = self.model.index, self.runner
        rows = np.argsort(index.middle, kind="stable").astype(np.int32)
        rows = rows[self.model.roster.rank[rows] >= 0]
        # Where tiles hold many records, as at the hot spots of checklists, those make the work.
        records = (index.tile_counts * self.model.crowding).astype(np.int64)
        work = np.minimum(index.partners, len(records)) + _WORK_PER_RECORD * np.maximum(records - index.tile_counts, 0)
        before = np.append(0, np.cumsum(work[rows]))
        even = before[-1] // (_TASKS_PER_CORE * runner.threads * runner.processes)
        steps = runs(before, min(runner.task_bytes // bytes_each, max(even, _LEAST_WORK)))
        tasks = (Task(np.sort(rows[first:last]), floor(), tally.apparent_floor()) for first, last in steps)
        with progress.stage("Scoring pairs", int(before[-1])) as advance:
            for scored in runner.map(partial(score_rows, self.model, self.query), tasks):
                tally.add(scored)
                advance(int(work[scored.rows].sum()))
                yield scored
        return_memory()


def in_parts(pairs: Spool) -> Iterator[Columns]:
    """Stored pairs, in at least one part."""
    return pairs.batches(list(pairs.columns), _PAIRS_AT_ONCE) if len(pairs) else iter([pairs.read()])


def descending(pairs: Columns, key: str) -> Integers:
    """The positions of pairs in descending order of a column. Ties go by name."""
    return np.lexsort((pairs["a"].astype(np.int64) << 32 | pairs["b"], -pairs[key]))


def best(pairs: Columns, key: str, count: int) -> Columns:
    """The first pairs in that order."""
    if len(pairs[key]) > count:
        pairs = select(pairs, pairs[key] >= np.partition(pairs[key], -count)[-count])
    return select(pairs, descending(pairs, key)[:count])


class _Pool:
    """At least the `size` best pairs so far."""

    def __init__(self, size: int, key: str, floor: float) -> None:
        self._size, self._key, self._floor = size, key, floor
        self._parts: list[Columns] = []

    def floor(self) -> float:
        """No pair left out is above this."""
        return self._floor

    def add(self, pairs: Columns) -> None:
        self._parts.append(select(pairs, pairs[self._key] >= self._floor))
        if sum(len(part["a"]) for part in self._parts) > 1.25 * self._size:
            pairs = self.pairs()
            self._floor = float(np.partition(pairs[self._key], -self._size)[-self._size])
            kept = pairs[self._key] >= self._floor
            # Thousands of taxa on the same tiles tie by the million.
            crowded = np.count_nonzero(kept) > 1.1 * self._size
            self._parts = [best(pairs, self._key, self._size) if crowded else select(pairs, kept)]

    def pairs(self) -> Columns:
        return concatenate(self._parts)


class _Tally:
    """Adds up what the tasks found, whatever their order."""

    def __init__(self, taxa: int) -> None:
        self._expected, self._ties = np.full(taxa, np.nan), Ties.none(taxa)
        self._scratch, self._strong = Scratch(), list[dict[str, Stored]]()
        self._explained = _Pool(MOST_EXPLAINED, "apparent", STRONG_SCORE)
        self._percentiles = Percentiles()

    def add(self, scored: ScoredRows) -> None:
        self._expected[scored.rows] = scored.expected
        self._ties.add(scored.ties)
        strong = scored.striking["strength"] >= STRONG_SCORE
        self._strong.append(store(self._scratch, select(scored.striking, strong)))
        self._explained.add(select(scored.striking, ~strong))
        self._percentiles.add(scored.z_values, scored.z_counts)

    def apparent_floor(self) -> float:
        return self._explained.floor()

    def striking(self) -> Spool:
        return Spool.of(
            [*self._strong, store(self._scratch, best(self._explained.pairs(), "apparent", MOST_EXPLAINED))]
        )

    def totals(self, model: Model, query: PairQuery) -> Totals:
        self._percentiles.finish()
        strong = in_parts(Spool.of(self._strong))
        lowered = (_allow_for_partners(pairs, self._ties)["score"] for pairs in strong)
        scores = np.concatenate([part[part >= STRONG_SCORE] for part in lowered])
        rates = DiscoveryRates(scores, chance_scores(model, query.wanted))
        return Totals(self._expected, self._ties, rates, self._percentiles)
