"""Counting pairs of points by their distance."""

import math
from typing import NamedTuple

import numpy as np

from sympatry.core.arrays import Floats, Integers
from sympatry.core.compiled import kernel

# A cube's three coordinates are the digits of one number, which leaves room for the globe if no cube is smaller.
_BASE, _SMALLEST_CUBE = 2**20, 16.0


class Cubes(NamedTuple):
    """Distinct positions with their numbers of copies, in the order of the cubes in which they lie."""

    cube: Integers
    position: Floats
    copies: Integers


def into_cubes(positions: Floats, radius: float) -> Cubes:
    """Sort positions into cubes so large that two within `radius` lie in one cube or in two that touch."""
    cube = np.floor(positions / max(radius, _SMALLEST_CUBE)).astype(np.int64) @ np.array([_BASE**2, _BASE, 1])
    order = np.lexsort((positions[:, 0], cube))
    positions = positions[order]
    first = np.flatnonzero(np.diff(positions, axis=0, prepend=np.nan).any(axis=1))
    return Cubes(cube[order[first]], positions[first], np.diff(first, append=len(order)))


def count_in_rings(one: Floats, other: Cubes, radius: float, bins: int) -> Integers:
    """How many pairs lie in each of `bins` rings of equal width. `other` was sorted for this radius."""
    pairs = np.zeros(bins, np.int64)
    _count(into_cubes(one, radius), other, float(radius), pairs)
    return pairs


@kernel
def _count(one: Cubes, other: Cubes, radius: float, pairs: Integers) -> None:
    rings_per_metre = len(pairs) / radius
    for column in range(9):  # of three cubes, which are consecutive
        shift = ((column // 3 - 1) * _BASE + column % 3 - 1) * _BASE
        first = end = 0
        for point in range(len(one.cube)):
            if point == 0 or one.cube[point] != one.cube[point - 1]:
                first = _first_from(other.cube, one.cube[point] + shift - 1)
                end = _first_from(other.cube, one.cube[point] + shift + 2)
            for near in range(first, end):
                square = 0.0
                for axis in range(3):
                    square += (one.position[point, axis] - other.position[near, axis]) ** 2
                if square <= radius * radius:
                    ring = min(int(math.sqrt(square) * rings_per_metre), len(pairs) - 1)
                    pairs[ring] += one.copies[point] * other.copies[near]


@kernel
def _first_from(cubes: Integers, cube: int) -> int:
    """`np.searchsorted`, which takes several times as long to compile."""
    low, high = 0, len(cubes)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cubes[middle] < cube else (low, middle)
    return low
