"""The pattern of a sparse Cholesky factor, shared by all sites, and what follows from that pattern alone."""

from typing import NamedTuple

import numpy as np

from sympatry.core.arrays import Floats, Integers
from sympatry.core.compiled import kernel, vector_kernel
from sympatry.surveys.copula.model import Copula

_WORK_PER_TAXON = 100
_WORK_FOR_FREE = 250_000


class Pattern(NamedTuple):
    """Entries are numbered: first the diagonal in the order of elimination, then each column below the diagonal.

    Attributes:
        order: The taxon eliminated at each position.
        starts: The number of each column's first entry.
        rows: Each entry's position in `order`.
        meetings: For each pair of entries in each column, the entry where their rows meet, or -1 if that was dropped.
        values: The precision matrix at each entry.
    """

    order: Integers
    starts: Integers
    rows: Integers
    meetings: Integers
    values: Floats


def eliminate(model: Copula, sharpness: Floats) -> tuple[Pattern, Integers]:
    """Order the taxa for little fill. If that is still too much work, drop the faint fill that long cycles make.

    Args:
        model: Its taxa without an edge come first.
        sharpness: What the data typically add to each taxon's precision. A well-observed taxon passes little on.

    Returns:
        The pattern, and the number of each edge's entry.
    """
    linked, precision, faint = model.linked, model.linked_precision(), 0.0
    while True:
        scratch = precision + np.diag(sharpness[linked])
        budget = _WORK_FOR_FREE + _WORK_PER_TAXON * model.taxa if faint < 0.005 else np.inf
        order, starts, rows = _minimum_degree(scratch, precision, faint, float(budget))
        if len(order) == len(linked):
            break
        faint = max(4 * faint, 1e-4)
    size, alone = len(linked), np.setdiff1d(np.arange(model.taxa), linked)
    position, counts = np.argsort(order), np.diff(starts)
    rows = np.concatenate([np.arange(size), position[rows]])
    columns = np.concatenate([np.arange(size), np.repeat(np.arange(size), counts)])
    entry = np.full((size, size), -1, np.int32)
    entry[rows, columns] = entry[columns, rows] = len(alone) + np.arange(len(rows))
    meetings = np.empty(counts @ counts, np.int32)
    _list_meetings(starts + size, rows, entry, meetings)
    pattern = Pattern(
        np.concatenate([alone, linked[order]]),
        np.pad(starts, (len(alone), 0)) + model.taxa,
        np.concatenate([np.arange(len(alone)), len(alone) + rows]),
        meetings,
        np.concatenate([model.diagonal[alone], precision[order[rows], order[columns]]]),
    )
    first, second = model.linked_ends
    return pattern, entry[position[first], position[second]].astype(np.int64)


@kernel
def _minimum_degree(
    matrix: Floats, precision: Floats, faint: float, budget: float
) -> tuple[Integers, Integers, Integers]:
    """Eliminate the taxon with the fewest neighbours, again and again, until the work passes the budget.

    Among equals the best observed goes first, as it passes least on.
    """
    size = len(matrix)
    order, starts, degree = np.empty(size, np.int64), np.empty(size + 1, np.int64), np.empty(size, np.int64)
    rows = np.empty(size * size // 2, np.int64)
    for j in range(size):
        degree[j] = -1
        for k in range(size):
            degree[j] += matrix[j, k] != 0
    starts[0] = end = 0
    for step in range(size):
        j = 0
        for k in range(size):
            if degree[k] < degree[j] or (degree[k] == degree[j] and matrix[k, k] > matrix[j, j]):
                j = k
        order[step], degree[j], begin = j, size, end
        for k in range(size):
            if matrix[j, k] != 0 and degree[k] < size:
                rows[end] = k
                end += 1
                degree[k] -= 1
        starts[step + 1] = end
        budget -= (end - begin) * (end - begin)
        if budget < 0:
            return order[:step], starts, rows[:end]
        for a in rows[begin:end]:
            for b in rows[begin:end]:
                fill = matrix[j, a] * matrix[j, b] / max(matrix[j, j], 1.0)
                if matrix[a, b] == 0:
                    if abs(fill) < faint and (precision[j, a] == 0 or precision[j, b] == 0):
                        continue
                    degree[a] += 1
                # Zero means absent, so an entry that happens to cancel gets a token value.
                matrix[a, b] = matrix[a, b] - fill if matrix[a, b] != fill else 1e-30
    return order, starts, rows[:end]


@kernel
def _list_meetings(starts: Integers, rows: Integers, entry: Integers, meetings: Integers) -> None:
    count = 0
    for j in range(len(entry)):
        for a in range(starts[j], starts[j + 1]):
            for b in range(starts[j], starts[j + 1]):
                meetings[count] = entry[rows[a], rows[b]]
                count += 1


@vector_kernel
def complete(starts: Integers, rows: Integers, known: Floats, slopes: Floats, covariance: Floats) -> None:
    """Fill in the covariance matrix of the last taxa to be eliminated, from its entries on the pattern."""
    size = len(covariance)
    skipped = len(starts) - 1 - size
    for j in range(size - 1, -1, -1):
        own, entries = covariance[j, j + 1 :], range(starts[skipped + j], starts[skipped + j + 1])
        for entry in entries:
            slope, other = slopes[entry], covariance[rows[entry] - skipped, j + 1 :]
            for k in range(len(own)):
                own[k] -= slope * other[k]
        for entry in entries:
            covariance[j, rows[entry] - skipped] = known[entry]
        covariance[j, j] = known[skipped + j]
        for k in range(j + 1, size):
            covariance[k, j] = covariance[j, k]
