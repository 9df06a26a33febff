"""The method of Popovic, Hui and Warton (2018), as their R package ecoCopula runs it.

Many sets of randomised residuals each give a correlation matrix. The E-step is a weighted mean of those matrices.
"""

import math

import numpy as np
from scipy import sparse, special

from sympatry.core import progress
from sympatry.core.arrays import Floats
from sympatry.core.machine import map_threads
from sympatry.surveys.copula.glasso import Solution, graphical_lasso
from sympatry.surveys.copula.intervals import FARTHEST, Intervals
from sympatry.surveys.copula.numbering import pair_numbers
from sympatry.surveys.copula.path import Prices, Step, deviance_of, penalty_of

_SETS = 500
_PILOT_SETS = 20
_MOST_TRACKED = 50_000
_MOST_ROUNDS = 20
_TOLERANCE = 1e-4
_HOPELESS = 30  # edges' worth
_TYPICAL_EDGE = 0.6  # BIC supposes that parameters are of size 1, which no correlation exceeds.
_SMALLEST_Z = 0.3
_MOST_PARTNERS = 40
_RIDGE = 1e-3  # More taxa than sites, or a taxon entered twice, make the mean matrix singular.


class ResidualSets:
    """The correlation matrices of 500 sets of Dunn-Smyth residuals.

    Weights barely move the mean, so in a large table only the strongest 50,000 pairs are kept for every set.

    Attributes:
        correlation: The unweighted mean matrix.
        residuals: The mean residuals, taxa by sites.
    """

    def __init__(self, data: Intervals, seed: int) -> None:
        below = special.ndtr(data.lower)
        mass = special.ndtr(data.upper) - below

        def one_set(number: int) -> tuple[Floats, Floats]:
            chances = below + mass * np.random.default_rng([seed, number]).random(mass.shape)
            residuals = np.clip(special.ndtri(chances), -FARTHEST, FARTHEST).astype(np.float32)
            scaled = residuals / np.linalg.norm(residuals, axis=1, keepdims=True)
            return residuals, scaled @ scaled.T

        pilot = sum(matrix for _, matrix in map_threads(one_set, range(_PILOT_SETS)))
        first, second = np.triu_indices(data.taxa, 1)
        strongest = np.argsort(-np.abs(np.asarray(pilot)[first, second]), kind="stable")[:_MOST_TRACKED]
        self._tracked = first[strongest], second[strongest]
        self._sets = np.empty((_SETS, len(strongest)), np.float32)
        self.correlation, self.residuals = np.zeros((data.taxa, data.taxa)), np.zeros(data.lower.shape)
        with progress.stage("Drawing residuals", _SETS) as advance:
            for number, (residuals, matrix) in enumerate(map_threads(one_set, range(_SETS))):
                self._sets[number] = matrix[self._tracked]
                self.correlation += matrix / _SETS
                self.residuals += residuals / _SETS
                advance(1)
        np.fill_diagonal(self.correlation, 1)

    def log_ratios(self, precision: Floats) -> Floats:
        """For each set, `-trace(matrix @ (precision - identity)) / 2`."""
        weights = precision[self._tracked]
        untracked = np.sum(self.correlation * precision) - 2 * self.correlation[self._tracked] @ weights
        ratios: Floats = -(self._sets @ weights.astype(np.float32)) - (untracked - len(precision)) / 2
        return ratios

    def weighted(self, precision: Floats) -> Floats:
        matrix = self.correlation.copy()
        weights = special.softmax(self.log_ratios(precision)).astype(np.float32)
        matrix[self._tracked] = matrix[self._tracked[::-1]] = weights @ self._sets
        matrix *= 1 - _RIDGE
        np.fill_diagonal(matrix, 1)
        return matrix


class PublishedEstimator:
    """The graphical lasso, with one penalty for all pairs, on the weighted mean."""

    def __init__(self, data: Intervals, seed: int) -> None:
        self.data, self.sets = data, ResidualSets(data, seed)
        self.prices = Prices(data.sites, math.log(data.sites * _TYPICAL_EDGE**2), data.taxa * (data.taxa - 1) / 2)
        self._solution = Solution(np.eye(data.taxa), np.eye(data.taxa))
        self._precisions: list[sparse.csr_array] = []

    def follow_path(self, goal: str | float) -> list[Step]:
        """Lower the penalty until it has reached a number, or passed a criterion's best step."""
        floor = 0.0 if isinstance(goal, str) else goal
        penalty = max(float(np.abs(np.triu(self.sets.correlation, 1)).max()) * (1 + 1e-4), floor)
        with progress.stage("Choosing edges"):
            steps = [self._settle(penalty)]
            while not is_full(steps[-1], self.data.taxa, self.data.freedom):
                faint = penalty * math.sqrt(self.data.freedom) < _SMALLEST_Z
                if (faint or self._passed(goal, steps)) if isinstance(goal, str) else penalty <= goal:
                    break
                penalty = max(0.0 if faint else self._next_penalty(steps[-1]), floor)
                steps.append(self._settle(penalty))
        return steps

    def precision_at(self, step: int) -> Floats:
        precision: Floats = self._precisions[step].toarray()
        return precision

    def debiased(self, precision: Floats) -> tuple[Floats, Floats]:
        """Each partial correlation with the shrinkage undone (Janková and van de Geer 2015), and its error."""
        first, second = np.triu_indices(len(precision), 1)
        undone = 2 * precision - precision @ self.sets.weighted(precision) @ precision
        diagonal = np.maximum(np.diag(undone), np.diag(precision))
        estimate = np.clip(-undone[first, second] / np.sqrt(diagonal[first] * diagonal[second]), -0.99, 0.99)
        return estimate, self.data.effective_sites().of_pairs(first, second) ** -0.5

    def _next_penalty(self, step: Step) -> float:
        """Long strides at first, then shorter ones, with a stop where an edge is just worth its price in the EBIC."""
        fair = penalty_of(self.prices.of_next("ebic", len(step.pairs)), self.data.freedom)
        stride = 0.7 if step.penalty > 1.7 * fair else 0.92
        return fair if 0.93 * stride * step.penalty < fair < 0.96 * step.penalty else stride * step.penalty

    def _passed(self, name: str, steps: list[Step]) -> bool:
        """A smaller penalty also frees the edges that are already in, so a criterion that has risen may recover."""
        price, best = self.prices.of_next(name, len(steps[-1].pairs)), steps[self.prices.choose(name, steps)]
        rise = self.prices.criterion(name, steps[-1]) - self.prices.criterion(name, best)
        return rise > _HOPELESS * price and deviance_of(steps[-1].penalty, self.data.freedom) < price / 2

    def _settle(self, penalty: float) -> Step:
        converged = False
        for _ in range(_MOST_ROUNDS):
            old = self._solution
            # Inverting magnifies an error by the square of the precision.
            tolerance = min(1e-5, 0.01 / np.diag(old.precision).max() ** 2)
            self._solution = graphical_lasso(self.sets.weighted(old.precision), penalty, old, tolerance=tolerance)
            if converged := bool(np.abs(self._solution.covariance - old.covariance).max() < _TOLERANCE):
                break
        precision, sites = self._solution.precision, self.data.sites
        # ecoCopula's likelihood, but summed in logs: its own overflows on large tables.
        ratio = special.logsumexp((sites - 1) * self.sets.log_ratios(precision)) - math.log(_SETS)
        log_likelihood = float(sites / 2 * np.linalg.slogdet(precision)[1] + ratio)
        self._precisions.append(sparse.csr_array(precision))
        (first, second), diagonal = np.nonzero(np.triu(precision, 1)), np.diag(precision)
        partial = -precision[first, second] / np.sqrt(diagonal[first] * diagonal[second])
        pairs = pair_numbers(first, second, len(precision))
        return Step(penalty, pairs, partial, log_likelihood, converged and self._solution.converged)


def is_full(step: Step, taxa: int, freedom: float) -> bool:
    """Whether the average taxon has more partners than the sites can tell apart, or than is worth the time."""
    return 2 * len(step.pairs) / taxa > min(freedom / 2, _MOST_PARTNERS)
