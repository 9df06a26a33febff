"""Fitting the copula for a given number of factors, by an accelerated EM algorithm."""

from dataclasses import replace

import numpy as np

from sympatry.core.arrays import Floats
from sympatry.surveys.copula.constants import DEVIANCE_ERROR
from sympatry.surveys.copula.dense import DenseStep
from sympatry.surveys.copula.inclusion import Candidates, EdgeStep
from sympatry.surveys.copula.intervals import Intervals
from sympatry.surveys.copula.loadings import LoadingPrior, LoadingStep, fit_loadings
from sympatry.surveys.copula.model import Copula
from sympatry.surveys.copula.posterior import Moments, Posterior

_LONGEST_STEP = 0.6  # of a taxon's loadings, on the scale of a correlation
_MOMENTUM, _ROUNDS_WITHOUT = 0.6, 3
_CREEP, _WINDOW = 0.15, 6  # a fall of the deviance in each of so many rounds
_LEAST_DAMPING = 0.03
_ROUNDS_TO_GROW = 6  # Edges that held each other back any sooner would leave their work to a needless factor.
_LENGTHS = (1.0, 0.4, 0.1)


class LatentEstimator:
    """A copula on its way to the best fit.

    Attributes:
        rounds: How many it has had.
        moments, edges: The latest E-step, and the evidence on the pairs that it gave.
        deviance: Minus twice the log-likelihood, plus the prices of edges and loadings. Lower is better.
        progress: How far it fell in the last round.
        distance: How far the next step goes, in standard errors, squared.
    """

    def __init__(
        self,
        data: Intervals,
        loadings: Floats,
        *,
        edges_after: int = 0,
        prior: LoadingPrior | None = None,
        dense: bool = False,
    ) -> None:
        """Edges join in after some rounds. With a `prior` for the loadings, that is kept and there are no edges.

        With `dense` every pair has an edge.
        """
        self.dense = dense
        self.data, self.model = data, replace(Copula.independent(data.taxa), loadings=loadings)
        self.posterior = Posterior(data.lower, data.upper)
        self.moments: Moments
        self.edges: EdgeStep
        self.deviance = self.distance = self.progress = np.inf
        self._prior, self._only_factors = prior or LoadingPrior.around(loadings), prior is not None
        self._candidates = Candidates(*np.empty((4, 0)))
        self._edges_after, self.rounds, self._damping = edges_after, 0, _LEAST_DAMPING
        self._deviances: list[float] = []
        self._loadings: LoadingStep | None = None
        self._last_step: Floats = np.zeros(loadings.shape)

    def continued(self, data: Intervals, model: Copula) -> "LatentEstimator":
        """A fit to other data that starts where this one stands. `model` is this one's, for the taxa of those data."""
        fit = LatentEstimator(data, model.loadings, dense=self.dense)
        fit.model, fit._candidates, fit._prior = model, self._candidates, self._prior
        return fit

    @property
    def _has_edges(self) -> bool:
        return self.rounds > self._edges_after and not self._only_factors

    @property
    def edge_prices(self) -> Floats:
        """For each taxon, what its edges add to the deviance."""
        ends = np.concatenate([self.edges.widened.first, self.edges.widened.second])
        return np.bincount(ends, np.tile(self.edges.prices, 2), self.data.taxa).astype(float)

    @property
    def partners(self) -> Floats:
        """Each taxon's number of likely edges."""
        ends = np.concatenate([self.model.first, self.model.second])
        return np.bincount(ends, np.tile(self._candidates.inclusion > 0.5, 2), self.data.taxa).astype(float)

    def settle(self, tolerance: float, rounds: int) -> bool:
        """Advance until `distance` is within the tolerance. Returns whether that happened."""
        for _ in range(rounds):
            if self.distance < tolerance:
                break
            self.advance()
        return self.distance < tolerance

    def gain_in(self, rounds: int) -> float:
        """How far the deviance fell in so many of the last rounds."""
        return self._deviances[-1 - rounds] - self.deviance if len(self._deviances) > rounds else np.inf

    def creep(self, rounds: int) -> None:
        """Advance while the deviance keeps falling. Loadings and edges can trade places in very many small steps."""
        for _ in range(rounds if self.model.factors else 0):
            if self.gain_in(_WINDOW) < _CREEP * _WINDOW:
                break
            self.advance()

    def advance(self) -> None:
        """One round: move the edges and loadings, and weigh the evidence anew. A step far uphill is shortened."""
        earlier, edges = self.deviance, self.edges if self._has_edges else None
        if self._loadings:
            self._move_loadings(self._loadings)
        moved = self.model
        for length in _LENGTHS:
            if edges:
                self.model, self._candidates = edges.taken(moved, length)
            likelihood = self.moments.log_likelihood if self.rounds else -np.inf
            moments = self.posterior.update(
                self.model, sweeps=1 if self.rounds and length == 1 and not self.dense else 2
            )
            # Edges that fade lower the likelihood, but by no more than their price.
            fading = edges.prices.sum() / 2 if edges and not self.dense else 0
            if not edges or 2 * (likelihood - moments.log_likelihood) < DEVIANCE_ERROR + fading:
                break
        self.moments, model, data = moments, self.model, self.data
        self.rounds += 1
        self.deviance = -2 * self.moments.log_likelihood * data.typical_sites / data.sites
        self.distance = 0.0 if self._has_edges or self._only_factors else np.inf
        if model.factors:
            self._loadings = fit_loadings(model, self.posterior, self.moments, self._prior, data)
            self.deviance += self._loadings.price
            self.distance = max(self.distance, self._loadings.distance)
        if self._has_edges:
            self.edges = (DenseStep if self.dense else EdgeStep)(
                model,
                self._candidates,
                self.posterior,
                self.moments,
                data,
                self._damping,
                grown=self.rounds > _ROUNDS_TO_GROW,
            )
            self.deviance += float(self.edges.prices.sum())
            self.distance = max(self.distance, self.edges.distance)
        # Levenberg and Marquardt's remedy for steps that lead uphill.
        self._deviances.append(self.deviance)
        self.progress = earlier - self.deviance
        self._damping = (
            min(4 * self._damping, 1) if self.progress < -DEVIANCE_ERROR else max(self._damping / 1.5, _LEAST_DAMPING)
        )

    def _move_loadings(self, fit: LoadingStep) -> None:
        self._prior = self._prior if self._only_factors else fit.prior
        step = fit.step + _MOMENTUM * (self.rounds > _ROUNDS_WITHOUT) * self._last_step
        step /= np.maximum(np.linalg.norm(step, axis=1) / (_LONGEST_STEP * self.model.scales), 1)[:, None]
        self.model, self._last_step = replace(self.model, loadings=self.model.loadings + step), step
