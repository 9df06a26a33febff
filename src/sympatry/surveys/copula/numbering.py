"""Pairs of taxa are numbered in the order of `numpy.triu_indices(taxa, 1)`, the smaller taxon first."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from sympatry.core.arrays import Floats, Integers
from sympatry.core.machine import Answer, map_threads

Value = TypeVar("Value", bound=np.generic)
_PAIRS_AT_ONCE = 100_000  # Their arrays stay in the processor's cache.


def pair_numbers(first: Integers, second: Integers, taxa: int) -> Integers:
    return first * (2 * taxa - first - 3) // 2 + second - 1


def pair_ends(numbers: Integers, taxa: int) -> tuple[Integers, Integers]:
    """The two taxa of each of these pairs."""
    starts = pair_numbers(np.arange(taxa), np.arange(taxa) + 1, taxa)
    first = np.searchsorted(starts, numbers, side="right") - 1
    return first, numbers - starts[first] + first + 1


def map_pairs(function: Callable[[Integers, Integers], Answer], taxa: int) -> list[Answer]:
    """Apply a function to the two taxa of all pairs, a run of pairs at a time, on every core."""
    rows = max(_PAIRS_AT_ONCE // taxa, 1)

    def apply(begin: int) -> Answer:
        first, second = np.nonzero(np.arange(begin, min(begin + rows, taxa))[:, None] < np.arange(taxa))
        return function(first + begin, second)

    return list(map_threads(apply, range(0, taxa - 1, rows)))


def of_all_pairs(matrix: Floats) -> Floats:
    """A square matrix's value for each pair."""
    return np.concatenate([row[number + 1 :] for number, row in enumerate(matrix)])


def over_all_pairs(combine: np.ufunc, values: NDArray[Value]) -> NDArray[Value]:
    """For each pair, the values of its two taxa combined."""
    return np.concatenate([combine(own, values[number + 1 :]) for number, own in enumerate(values)])
