"""The E-step: what a table's intervals say about the latent values under one model, averaged over sites."""

from dataclasses import dataclass

import numpy as np

from sympatry.core.arrays import Floats
from sympatry.core.machine import map_threads
from sympatry.surveys.copula.elimination import Pattern, complete, eliminate
from sympatry.surveys.copula.model import Copula, correlation_of, weight_of
from sympatry.surveys.copula.propagation import LANES, Cells, Edges, EdgeSums, propagate

_SITES_PER_TASK = 4 * LANES
_CELLS_WORTH_THREADS = 30_000  # Starting threads takes longer than a small table's work.
_POINT = 1e-6  # The width given to an exact value, so that it has a mass like any other.


@dataclass(frozen=True)
class Moments:
    """Means over sites of posterior moments of `z`, the part of the latent values that follows the graph, and `u`.

    Attributes:
        excess: `z z'` less the model's correlation matrix.
        explained: The model's correlation matrix less the posterior covariance of `z`.
        blurred: The part of that posterior covariance which is due to doubt about `u`.
        with_factors, factors: `z u'` and `u u'`.
        edges: Each edge with and without itself.
        log_likelihood: Summed over sites.
    """

    excess: Floats
    explained: Floats
    blurred: Floats
    with_factors: Floats
    factors: Floats
    edges: EdgeSums
    log_likelihood: float


class Posterior:
    """The latent values of a table, taxa by sites, refined as the model changes."""

    def __init__(self, lower: Floats, upper: Floats) -> None:
        shape = lower.shape
        self.cells = Cells(
            lower,
            np.maximum(upper, lower + _POINT),
            sharpness=np.zeros(shape),
            pull=np.zeros(shape),
            mean=np.zeros(shape),
            variance=np.ones(shape),
            own=np.zeros(shape, np.float32),
            own_known=np.zeros(shape, np.float32),
            factors=np.zeros((0, shape[1]), np.float32),
        )

    def cavities(self) -> tuple[Floats, Floats]:
        """The mean and standard deviation of each latent value, given the site's other taxa alone."""
        cells = self.cells
        variance = 1 / np.maximum(1 / cells.variance - cells.sharpness, 1)
        return variance * (cells.mean / cells.variance - cells.pull), np.sqrt(variance)

    def observe(self, lower: Floats, upper: Floats) -> None:
        """Change the intervals, and keep the normal terms as a start."""
        self.cells = self.cells._replace(lower=lower, upper=np.maximum(upper, lower + _POINT))

    def refine(self, model: Copula, sweeps: int) -> None:
        """Refine every cell's normal term `sweeps` times, all at once."""
        self._sweep(model, sweeps, summed=False)

    def _sweep(self, model: Copula, sweeps: int, *, summed: bool) -> tuple[Pattern, float, Floats, Floats, Floats]:
        (taxa, sites), count = self.cells.mean.shape, model.factors
        cells = self.cells = self.cells._replace(factors=np.empty((count, sites), np.float32))
        pattern, entries = eliminate(model, 1 / np.mean(1 / (1 + cells.sharpness), axis=1) - 1)
        position, wanted = np.argsort(pattern.order), slice(None if summed else 0)
        first, second, correlation = (
            position[model.first[wanted]],
            position[model.second[wanted]],
            model.edge_correlations[wanted],
        )
        without = correlation_of(weight_of(correlation) - model.weights[wanted])
        edges = Edges(first, second, entries[wanted], correlation, without)
        loadings = np.ascontiguousarray(model.loadings[pattern.order])

        def run(begin: int) -> tuple[float, Floats, Floats, Floats]:
            end = min(begin + _SITES_PER_TASK, sites)
            sums = np.zeros((2, len(pattern.rows))), np.zeros((len(EdgeSums._fields), len(first)))
            spread = np.empty((taxa + count, count, end - begin), np.float32)
            mass = propagate(cells, pattern, loadings, edges, begin, end, sweeps, *sums, spread)
            root = spread.reshape(taxa + count, -1)[wanted]
            return mass, *sums, root @ root.T

        tasks = (map_threads if taxa * sites > _CELLS_WORTH_THREADS else map)(run, range(0, sites, _SITES_PER_TASK))
        mass, pattern_sums, edge_sums, blurred = next(tasks)
        for part in tasks:
            mass += part[0]
            for total, term in zip((pattern_sums, edge_sums, blurred), part[1:], strict=True):
                total += term
        return pattern, mass, pattern_sums, edge_sums, blurred

    def update(self, model: Copula, sweeps: int = 1) -> Moments:
        """As `refine`, and average over sites."""
        pattern, mass, pattern_sums, edge_sums, blurred = self._sweep(model, sweeps, summed=True)
        cells, (taxa, sites) = self.cells, self.cells.mean.shape
        known, weighted_slopes = pattern_sums / sites
        alone, linked = np.split(pattern.order, [taxa - len(model.linked)])
        given_factors, block = np.zeros((len(linked), len(linked))), np.ix_(linked, linked)
        complete(pattern.starts, pattern.rows, known, weighted_slopes / known[pattern.rows], given_factors)
        blurred /= sites
        explained = -blurred[:taxa, :taxa]
        explained[block] += model.correlation[block] - given_factors
        explained[alone, alone] += 1 - known[: len(alone)]
        # Single precision halves the time of these products, and its error is far below that of sampling.
        excess = cells.own @ cells.own.T
        excess /= sites
        excess -= explained
        return Moments(
            excess=excess,
            explained=explained,
            blurred=blurred[:taxa, :taxa],
            with_factors=cells.own @ cells.factors.T / sites + blurred[:taxa, taxa:],
            factors=cells.factors @ cells.factors.T / sites + blurred[taxa:, taxa:],
            edges=EdgeSums(*edge_sums / sites),
            log_likelihood=mass + sites * model.log_determinant / 2,
        )
