"""One task of a screen: all pairs in which some taxa are the rarer. Tasks share nothing, and so add up exactly.

A pair's score falls as more is allowed for. Its `apparent` score allows for neighbourhood, effort, time and the number
of places. Its `strength` allows for guild, environment, the tiles next door, observers and weeks too. The final `score`
allows for a shared partner as well, which is known only once every task is done.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.occurrences.screen import statistics
from sympatry.occurrences.screen.evidence import vouched_for
from sympatry.occurrences.screen.model import Model
from sympatry.occurrences.screen.overlaps import count_overlaps
from sympatry.occurrences.screen.statistics import STRONG_SCORE, with_strays
from sympatry.occurrences.screen.wanted import WantedPairs

Columns = dict[str, NDArray[Any]]

TIES_KEPT = 6


@dataclass(frozen=True, eq=False)
class PairQuery:
    """Which pairs are wanted, and in what order."""

    wanted: WantedPairs
    mean: Literal["density", "plain"]
    rank_by: Literal["score", "z"]


class Task(NamedTuple):
    """Rarer taxa, ascending, and what their pairs must reach to matter."""

    rows: Integers
    floor: float  # the z or strength below which a pair cannot reach the list
    apparent_floor: float  # the apparent score below which a weak pair is not kept as striking


class ScoredRows(NamedTuple):
    """What a task found."""

    rows: Integers
    expected: Floats  # by row
    pairs: Columns  # wanted, and not below the floor
    striking: Columns  # wanted, and with a strong apparent score
    ties: Columns  # each row's strongest pairs, wanted or not
    z_values: Floats  # over all overlapping pairs
    z_counts: Integers


def select(columns: Columns, which: Flags | Integers) -> Columns:
    """Some rows of a table of arrays."""
    positions = np.flatnonzero(which) if which.dtype == bool else which
    return {name: column[positions] for name, column in columns.items()}


def score_rows(model: Model, query: PairQuery, task: Task) -> ScoredRows:
    """Score a task's pairs. Each step is dearer than the last, and sees only the pairs that can still matter."""
    row_start, b, overlap, means = count_overlaps(model.index, model.roster, task.rows)
    expected = means[:, 1 if query.mean == "plain" else 0]
    row = np.repeat(np.arange(len(task.rows), dtype=np.int32), np.diff(row_start))

    # Before the local expectation, z and the best possible score depend only on the row and the overlap.
    most = np.maximum.reduceat(np.append(overlap, 0), row_start[:-1]) + 1
    cell_start = np.cumsum(most) - most
    cell = cell_start[row] + overlap
    cell_counts = np.bincount(cell)
    cells = np.flatnonzero(cell_counts)
    cell_row = np.searchsorted(cell_start, cells, side="right") - 1
    cell_overlap = cells - cell_start[cell_row]
    tiles = model.tile_counts(task.rows)
    z_values = statistics.z_score(cell_overlap, expected[cell_row])
    limit = statistics.score(cell_overlap, with_strays(0.0, tiles[cell_row]))
    hopeful = np.zeros(len(cell_counts), bool)
    hopeful[cells] = ((z_values if query.rank_by == "z" else limit) >= task.floor) | (limit >= STRONG_SCORE)
    pairs = select({"row": row, "b": b, "overlap": overlap}, hopeful[cell])
    pairs |= {"a": task.rows[pairs["row"]], "tiles": tiles[pairs["row"]]}
    pairs["nearby"] = model.neighbourhood_expected(pairs["a"], pairs["b"])
    if query.rank_by == "score" and task.floor > 0:  # No score exceeds a Poisson count's deviate, which is cheaper.
        least, allowed = min(task.floor, STRONG_SCORE), with_strays(pairs["nearby"], pairs["tiles"])
        pairs = select(pairs, pairs["overlap"] >= allowed + least * np.sqrt(allowed))
    pairs["z"] = statistics.z_score(pairs["overlap"], expected[pairs.pop("row")])

    def listed(pairs: Columns, score: Floats) -> Flags:
        key = pairs["z"] if query.rank_by == "z" else score
        return query.wanted.include(pairs["a"], pairs["b"]) & (key >= task.floor)

    limit = statistics.score(pairs["overlap"], with_strays(pairs["nearby"], pairs["tiles"]))
    pairs = with_lifts(model, select(pairs, listed(pairs, limit) | (limit >= STRONG_SCORE)))
    apparent, limit = (
        statistics.score(pairs["overlap"], with_strays(pairs[name], pairs["tiles"]))
        for name in ("nearby", "local_expected")
    )
    pairs = weigh(
        model, select(pairs, listed(pairs, limit) | (limit >= STRONG_SCORE) | (apparent >= task.apparent_floor))
    )
    striking = query.wanted.include(pairs["a"], pairs["b"]) & (pairs["apparent"] >= STRONG_SCORE)
    return ScoredRows(
        rows=task.rows,
        expected=expected,
        pairs=select(pairs, listed(pairs, pairs["strength"])),
        striking=select(pairs, striking),
        ties=_strongest(as_ties(pairs)),
        z_values=z_values,
        z_counts=cell_counts[cells],
    )


def with_lifts(model: Model, pairs: Columns) -> Columns:
    """Allow for time in `nearby`, and for habitat too in `local_expected`, in pairs that have their `overlap`."""
    a, b, overlap, nearby = pairs["a"], pairs["b"], pairs["overlap"], pairs["nearby"]
    timing = model.time_lift(a, b, overlap, nearby)
    # Guild and variables often tell the same story, so only the one that explains most counts.
    local = model.lifted(a, nearby, timing * model.habitat_lifts(a, b, overlap, nearby).max(axis=0))
    return pairs | {"nearby": model.lifted(a, nearby, timing), "local_expected": local}


def weigh(model: Model, pairs: Columns) -> Columns:
    """Add the evidence, the tiles next door and the scores to pairs from `with_lifts` that have their `tiles`."""
    a, b, overlap, timed, local = (pairs[name] for name in ("a", "b", "overlap", "nearby", "local_expected"))
    evidence = model.evidence(a, b, overlap)
    apparent = _score_by_places(pairs | {"places": evidence.places}, timed)
    next_door, striking = np.full(len(a), np.nan), np.flatnonzero(apparent >= STRONG_SCORE)
    next_door[striking] = model.next_door_expected(a[striking], b[striking], timed[striking])
    independent = model.independent_meetings(overlap, evidence)
    return {
        **pairs,
        **evidence._asdict(),
        "next_door_expected": next_door,
        "independent": independent,
        "apparent": apparent,
        "strength": statistics.score(overlap, with_strays(np.fmax(local, next_door), pairs["tiles"]), independent),
    }


def unlinked_expected(pairs: Columns) -> Floats:
    """The largest overlap that effort and habitat would give weighed pairs."""
    expected: Floats = np.fmax(pairs["local_expected"], pairs["next_door_expected"])
    return expected


def as_ties(pairs: Columns) -> Columns:
    """The `score` and `lift` with which weighed pairs may explain others.

    Observers and weeks play no part, so that a missing one cannot remove an explanation.
    """
    overlap, expected = pairs["overlap"], unlinked_expected(pairs)
    score = _score_by_places(pairs, expected)
    return {"a": pairs["a"], "b": pairs["b"], "score": score, "lift": statistics.lift(overlap, expected)}


def _score_by_places(pairs: Columns, expected: Floats) -> Floats:
    independent = np.minimum(pairs["overlap"], vouched_for(pairs["places"]))
    return statistics.score(pairs["overlap"], with_strays(expected, pairs["tiles"]), independent)


def _strongest(ties: Columns) -> Columns:
    ties = select(ties, ties["score"] >= STRONG_SCORE)
    ties = select(ties, np.lexsort((ties["b"], -ties["score"], ties["a"])))
    ties["place"] = np.arange(len(ties["a"])) - np.searchsorted(ties["a"], ties["a"])
    return select(ties, ties["place"] < TIES_KEPT)
