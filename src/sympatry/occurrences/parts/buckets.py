"""Bringing rows that belong together into one task: each of some tasks deals its rows into buckets on disk."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sympatry.core.arrays import Integers
from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.stored import Batch, Column, Stored, store

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Dealt(NamedTuple):
    """One task's rows in the order of their buckets, and where each bucket starts."""

    rows: Stored
    start: Integers


class Bucket:
    """The rows that all tasks dealt into one bucket. A pickle names only these."""

    def __init__(self, shares: list[Dealt], number: int) -> None:
        self._shares, self._number = shares, number

    def __len__(self) -> int:
        return sum(start.item(self._number + 1) - start.item(self._number) for _, start in self._shares)

    def __reduce__(self) -> tuple[Any, ...]:
        return _bucket_of_pieces, (self._pieces(),)

    def read(self) -> Batch:
        """The rows, in the order of the tasks."""
        rows = Column(self._pieces()).read()
        return {name: rows[name] for name in rows.dtype.names or ()}

    def _pieces(self) -> list[Stored]:
        pieces = [rows.cut(start.item(self._number), start.item(self._number + 1)) for rows, start in self._shares]
        return list(filter(len, pieces)) or pieces[:1]


def _bucket_of_pieces(pieces: list[Stored]) -> Bucket:
    return Bucket([Dealt(piece, np.array([0, len(piece)])) for piece in pieces], 0)


def deal(scratch: Scratch, batch: Batch, bucket: Integers, count: int) -> Dealt:
    """Store each row of some columns of numbers for its `bucket`, one of `count`."""
    rows = np.empty(len(bucket), [(name, values.dtype, values.shape[1:]) for name, values in batch.items()])
    for name, values in batch.items():
        rows[name] = values
    order = np.argsort(bucket.astype(np.min_scalar_type(count)), kind="stable")
    start = np.append(0, np.cumsum(np.bincount(bucket, minlength=count))).astype(np.int32)
    return Dealt(store(scratch, {"rows": rows.take(order)})["rows"], start)


def bucket_of(keys: Integers, count: int) -> Integers:
    """Spread whole numbers evenly over buckets, whatever their pattern."""
    mixed = (keys.astype(np.uint64, copy=False) * _GOLDEN_RATIO) >> np.uint64(32)
    return (mixed * np.uint64(count) >> np.uint64(32)).astype(np.int32)


def buckets(dealt: Iterable[Dealt]) -> list[Bucket]:
    """Wait for the tasks that deal, of which there is at least one, and give every bucket."""
    shares = list(dealt)
    return [Bucket(shares, number) for number in range(len(shares[0].start) - 1)]
