"""Bringing together the rows that share a key, such as an id or a place, without holding all rows at once."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from sympatry.core.arrays import Floats, Integers
from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.buckets import Bucket, Dealt, bucket_of, buckets, deal
from sympatry.occurrences.parts.runner import Runner
from sympatry.occurrences.parts.spool import Spool
from sympatry.occurrences.parts.stored import Batch

_POSITION_BITS = 32


class Lot(NamedTuple):
    """Some parsed rows with their `number` among the lots, and what was found out about some from their copies."""

    spool: Spool
    number: int
    marked: tuple[Bucket, ...] = ()
    stacked: Bucket | None = None

    def repeats(self) -> Integers:
        """The positions of the rows that were marked as repeats."""
        return np.concatenate([np.zeros(0, np.int64), *(_position(bucket.read()["row"]) for bucket in self.marked)])

    def stack_radii(self) -> Floats:
        """For a row on a shared place, the radius in metres of what that stands for, or 0. For other rows NaN."""
        radii = np.full(len(self.spool), np.nan, np.float32)
        if self.stacked:
            found = self.stacked.read()
            radii[_position(found["row"])] = found["radius"]
        return radii


def column_of(name: str, lot: Lot) -> Integers:
    """A column as the key."""
    return lot.spool.columns[name].read()


def find_copies(lots: list[Lot], key: Callable[[Lot], Integers], names: Sequence[str], runner: Runner) -> list[Bucket]:
    """The rows whose `key` is not 0 and occurs more than once, with that, their `row` and the columns `names`.

    They come in as many buckets as there are lots, by `bucket_of` their key, or in none if there are no such rows.
    Only keys are dealt at first, since few are repeated.
    """
    keyed = buckets(runner.map(partial(_deal_keys, key, Scratch(), len(lots)), lots))
    repeated = list(runner.map(partial(_deal_repeated, Scratch(), len(lots)), list(filter(len, keyed))))
    if not any(len(dealt.rows) for dealt in repeated):
        return []
    tasks = ((lot, bucket) for lot, bucket in zip(lots, buckets(repeated), strict=True) if len(bucket))
    return buckets(runner.map(partial(_deal_copies, names, Scratch(), len(lots)), tasks))


def with_marks(lots: list[Lot], marks: Iterable[Dealt]) -> list[Lot]:
    """The lots, with further rows from `deal_to_lots` marked as repeats."""
    if not (marks := list(marks)):
        return lots
    return [lot._replace(marked=(*lot.marked, bucket)) for lot, bucket in zip(lots, buckets(marks), strict=True)]


def deal_to_lots(scratch: Scratch, lots: int, found: Batch) -> Dealt:
    """Send something about some copies back to the lots of their `row`."""
    return deal(scratch, found, found["row"] >> _POSITION_BITS, lots)


def _position(rows: Integers) -> Integers:
    return np.asarray(rows & (2**_POSITION_BITS - 1))


def _deal_keys(key: Callable[[Lot], Integers], scratch: Scratch, count: int, lot: Lot) -> Dealt:
    keys = key(lot)
    rows = np.flatnonzero(keys)
    keyed = {"key": keys[rows], "row": rows + (lot.number << _POSITION_BITS)}
    return deal(scratch, keyed, bucket_of(keyed["key"], count), count)


def _deal_repeated(scratch: Scratch, count: int, bucket: Bucket) -> Dealt:
    keyed = bucket.read()
    ordered = np.sort(keyed["key"])
    found = np.flatnonzero(pd.Index(keyed["key"]).isin(ordered[1:][ordered[1:] == ordered[:-1]]))
    return deal_to_lots(scratch, count, {name: column[found] for name, column in keyed.items()})


def _deal_copies(names: Sequence[str], scratch: Scratch, count: int, task: tuple[Lot, Bucket]) -> Dealt:
    lot, keyed = task[0], task[1].read()
    copies = keyed | {name: column_of(name, lot)[_position(keyed["row"])] for name in names}
    return deal(scratch, copies, bucket_of(keyed["key"], count), count)
