"""Coarse cells, and how many fine tiles of each cell hold each taxon."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.occurrences.tiles.grid import Grid
from sympatry.occurrences.tiles.index import TileIndex
from sympatry.occurrences.tiles.table import Presences

_SIZES = [step * scale for scale in (100.0, 1000.0, 10_000.0, 100_000.0) for step in (2, 3, 5, 10)]
FEWEST_PRESENCES = 10
_USUAL_PRESENCES = 100
_MOST_CELLS = 10_000


@dataclass(frozen=True)
class Cells:
    """`counts` is cells by taxa, and `groups` is taxa by groups with a 1 for each taxon's group."""

    grid: Grid
    keys: Integers
    counts: sparse.csr_array
    groups: sparse.csr_array

    @property
    def presences(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

    def only(self, kept: Flags) -> "Cells":
        return Cells(self.grid, self.keys[kept], self.counts[kept], self.groups)


def gather(index: TileIndex, size: float | None, needed: int) -> Cells:
    """Sum tiles into cells. Counting tiles, not records, keeps one much-photographed tree from colouring a cell."""
    grid, keys, parts = Grid(size or _choose_size(index, needed)), [], []
    for table in map(index.table, range(len(index.parts))):
        presences = table.presences
        own, cell = _locate(presences, grid)
        held = np.ones(len(presences.tile_taxa), np.float32), table.codes[presences.tile_taxa], presences.tile_start
        parts.append(membership(cell).T.tocsr() @ sparse.csr_array(held, (len(cell), len(index.taxon_group))))
        keys.append(own)
    distinct, cell = np.unique(np.concatenate(keys), return_inverse=True)  # A cell may reach into several parts.
    stacked = sparse.vstack(parts, format="csr")
    del parts
    counts = membership(cell).T.tocsr() @ stacked
    counts.sort_indices()
    return Cells(grid, distinct, counts, membership(index.taxon_group))


def membership(labels: Integers) -> sparse.csr_array:
    """Items by labels, with a 1 for each item's label."""
    return sparse.csr_array(
        (np.ones(len(labels), np.float32), labels.astype(np.int32), np.arange(len(labels) + 1, dtype=np.int32))
    )


def _locate(presences: Presences, grid: Grid) -> tuple[Integers, Integers]:
    keys = grid.locate(presences.latitude.astype(float), presences.longitude.astype(float))
    return np.unique(keys, return_inverse=True)


def _presences_by_cell(index: TileIndex, grid: Grid) -> Floats:
    keys, totals = [], []
    for table in map(index.table, range(len(index.parts))):
        own, cell = _locate(table.presences, grid)
        keys.append(own)
        totals.append(np.bincount(cell, np.diff(table.presences.tile_start)))
    return np.bincount(np.unique(np.concatenate(keys), return_inverse=True)[1], np.concatenate(totals)).astype(float)


def _choose_size(index: TileIndex, needed: int) -> float:
    """The finest round size at which the median cell shows its biota, short of leaving too few cells to compare."""
    chosen = None
    for size in _SIZES:
        totals = _presences_by_cell(index, Grid(size))
        if np.count_nonzero(totals >= FEWEST_PRESENCES) >= needed:
            chosen = size
        if len(totals) <= _MOST_CELLS and np.median(totals) >= _USUAL_PRESENCES:
            break
    return chosen or size
