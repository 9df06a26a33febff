"""Placing cells on the axes along which their biota changes across the map."""

import numpy as np
from scipy import sparse
from scipy.sparse import linalg
from scipy.spatial import KDTree

from sympatry.core.arrays import Floats
from sympatry.core.errors import InputError
from sympatry.occurrences.regions.cells import Cells
from sympatry.occurrences.tiles.grid import in_space

_AXES = 24
_FEWEST_CELLS = 3
_NEIGHBOURS = 6
_BORROWED_PRESENCES = 10
_RIDGE = 0.2
_CELLS_PER_STEP = 10_000


def weigh(cells: Cells) -> Floats:
    """A cell's say grows with its presences up to twice the median, so that cities do not outvote the rest."""
    return np.asarray(np.minimum(cells.presences, 2 * np.median(cells.presences)), dtype=float)


def place(cells: Cells, rng: np.random.Generator) -> Floats:
    """Cells by axes.

    Axes are weighted by their spatial autocovariance, as in MULTISPATI (Dray, Saïd and Débias 2008). That mutes what
    differs from one cell to the next, such as a pond or one observer's speciality.
    """
    weight, presences = weigh(cells), cells.presences
    scores = _correspondence(cells, weight, rng)
    points = in_space(*cells.grid.centres(cells.keys))
    distances, neighbours = KDTree(points).query(points, list(range(2, min(_NEIGHBOURS + 2, len(points) + 1))))

    def sum_around(weights: Floats) -> Floats:
        return np.asarray(np.einsum("cn,cna->ca", weights, scores[neighbours]))

    says = weight[neighbours]
    covariance = scores.T @ (weight[:, None] * sum_around(says / says.sum(axis=1, keepdims=True)))
    strengths, directions = np.linalg.eigh(covariance + covariance.T)
    # A thinly sampled cell leans on the cells next to it.
    borrowed = _BORROWED_PRESENCES * (distances < 2.5 * cells.grid.size) * says / weight.max()
    placed = (presences[:, None] * scores + sum_around(borrowed)) / (presences + borrowed.sum(axis=1))[:, None]
    if strengths[-1] > 0:  # Among a handful of cells, all are neighbours and no axis follows the map.
        placed = placed @ directions * np.sqrt(np.maximum(strengths, 0))
    # Pulled in, a few utterly different cells cannot make all the others look like one region.
    lengths = np.linalg.norm(placed, axis=1, keepdims=True) + 1e-12
    return np.asarray(placed * np.minimum(np.quantile(lengths, 0.9) / lengths, 1))


def _correspondence(cells: Cells, weight: Floats, rng: np.random.Generator) -> Floats:
    """Correspondence analysis of what remains once each cell's effort in each group is allowed for."""
    shared = np.bincount(cells.counts.indices, minlength=cells.counts.shape[1]) >= _FEWEST_CELLS
    if shared.sum() < 2:
        raise InputError(
            f"Fewer than two taxa were recorded in {_FEWEST_CELLS} or more cells, so cells cannot be compared. "
            "Bring records of more taxa, or change --cell."
        )
    counts, groups = sparse.diags_array(weight / cells.presences) @ cells.counts[:, shared], cells.groups[shared]
    effort, mass = (counts @ groups).toarray(), counts.sum(axis=0)
    shares = groups.T.toarray() * mass / np.maximum(effort.sum(axis=0), 1e-12)[:, None]
    # Adding the mean mass stops a few rare taxa from claiming an axis.
    rows, columns = 1 / np.sqrt(weight), 1 / np.sqrt(mass + mass.mean())
    counts.data *= np.repeat(rows, np.diff(counts.indptr))  # In place, as this is the largest array of all.
    counts.data *= columns[counts.indices]
    observed = linalg.aslinearoperator(counts)
    expected = linalg.aslinearoperator(rows[:, None] * effort) @ linalg.aslinearoperator(shares * columns)
    residual = observed - expected
    if np.linalg.norm(residual @ rng.standard_normal(len(mass))) < 1e-5:
        raise InputError("Every cell holds the same taxa in the same shares, so there are no regions to tell apart.")
    left, strengths, right = linalg.svds(residual, min(_AXES, min(counts.shape) - 1), tol=1e-6, rng=rng)
    mix = effort / weight[:, None] / np.maximum(effort.sum(axis=0) / weight.sum(), 1e-12)
    loadings = np.array([(right * in_group) @ right.T for in_group in groups.T.toarray()])
    return _undilute(rows[:, None] * left * strengths, mix, loadings)


def _undilute(scores: Floats, mix: Floats, loadings: Floats) -> Floats:
    """Scores as they would be at the usual mix of groups. Many birds would otherwise water down a cell's plants.

    `mix` is each cell's share of each group over the usual share. `loadings` splits the identity on the axes by group.
    """
    ridge = _RIDGE * np.eye(scores.shape[1])
    steps = [slice(first, first + _CELLS_PER_STEP) for first in range(0, len(scores), _CELLS_PER_STEP)]
    solved = [np.linalg.solve(np.tensordot(mix[step], loadings, 1) + ridge, scores[step, :, None]) for step in steps]
    return np.concatenate(solved)[:, :, 0]
