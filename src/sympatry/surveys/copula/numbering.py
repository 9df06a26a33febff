"""Pairs of taxa are numbered in the order of `numpy.triu_indices(taxa, 1)`, the smaller taxon first."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from sympatry.core.arrays import Floats, Integers

Value = TypeVar("Value", bound=np.generic)


def pair_numbers(first: Integers, second: Integers, taxa: int) -> Integers:
    return first * (2 * taxa - first - 3) // 2 + second - 1


def pair_ends(numbers: Integers, taxa: int) -> tuple[Integers, Integers]:
    """The two taxa of each of these pairs."""
    starts = pair_numbers(np.arange(taxa), np.arange(taxa) + 1, taxa)
    first = np.searchsorted(starts, numbers, side="right") - 1
    return first, numbers - starts[first] + first + 1


def of_all_pairs(matrix: Floats) -> Floats:
    """A square matrix's value for each pair."""
    return np.concatenate([row[number + 1 :] for number, row in enumerate(matrix)])


def over_all_pairs(combine: np.ufunc, values: NDArray[Value]) -> NDArray[Value]:
    """For each pair, the values of its two taxa combined."""
    return np.concatenate([combine(own, values[number + 1 :]) for number, own in enumerate(values)])
