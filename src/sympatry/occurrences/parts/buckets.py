"""Bringing rows that belong together into one task: each of some tasks deals its rows into buckets on disk."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sympatry.core.arrays import Integers
from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.stored import Batch, Column, Stored, store

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Dealt(NamedTuple):
    """One task's rows in the order of their buckets, and where each bucket starts."""

    rows: Stored
    start: Integers


class Bucket(NamedTuple):
    """The rows that all tasks dealt into one bucket."""

    rows: Column

    def read(self) -> Batch:
        """The rows, in the order of the tasks."""
        rows = self.rows.read()
        return {name: rows[name] for name in rows.dtype.names or ()}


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


def buckets(dealt: Iterable[Dealt]) -> Iterator[Bucket]:
    """Wait for the tasks that deal, of which there is at least one, and then give every bucket in turn."""
    shares = list(dealt)

    def bucket(number: int) -> Bucket:
        ends = ((rows, start.item(number), start.item(number + 1)) for rows, start in shares)
        pieces = [rows.cut(first, last) for rows, first, last in ends if last > first]
        return Bucket(Column(pieces or [shares[0].rows.cut(0, 0)]))

    return map(bucket, range(len(shares[0].start) - 1))
