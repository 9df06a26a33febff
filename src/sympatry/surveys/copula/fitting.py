"""The graph of bare arrays, with no names or files."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from sympatry.core import progress
from sympatry.core.arrays import Floats
from sympatry.surveys.copula.calibration import KNOTS, calibrate
from sympatry.surveys.copula.estimator import LatentEstimator
from sympatry.surveys.copula.hidden import fit_latent
from sympatry.surveys.copula.intervals import Intervals
from sympatry.surveys.copula.model import Copula
from sympatry.surveys.copula.pairs import Estimates, weigh_pairs
from sympatry.surveys.copula.path import Prices, Step, cut_path, deviance_of
from sympatry.surveys.copula.published import PublishedEstimator

_RESAMPLED = (1.0, 8)  # How closely, and in how many rounds at most, a half of the sites is fitted.


@dataclass(frozen=True)
class CopulaFit:
    """A fitted copula, what is known about each pair, and the edges at each penalty.

    Attributes:
        curves: Each taxon's calibration.
        scores: The hidden factors, sites by factors.
        correlation: Of the latent values, taxa by taxa.
        known: The share of each taxon's latent variance that its values reveal.
        dense: Whether the model in which every pair interacts a little fitted best.
    """

    model: Copula
    curves: Floats
    scores: Floats
    correlation: Floats
    known: Floats
    pairs: Estimates
    prices: Prices
    steps: list[Step]
    chosen: int
    dense: bool = False

    @property
    def step(self) -> Step:
        return self.steps[self.chosen]


def fit_copula(data: Intervals, *, penalty: str | float = "posterior", factors: int | None = None) -> CopulaFit:
    """Fit the latent method to at least two taxa, by default with the best number of factors. Nothing is checked."""
    curves = calibrate(data.lower, data.upper)
    data = data.calibrated(curves)
    with progress.stage("Fitting edges and hidden gradients"):
        fit, converged = fit_latent(data, factors)
    pairs, prices = weigh_pairs(fit)
    steps = cut_path(pairs.evidence, pairs.estimate, prices, penalty, converged)
    scores = fit.posterior.cells.factors.T.astype(float)
    return CopulaFit(
        fit.model,
        curves,
        scores,
        _correlation(fit),
        data.known,
        pairs,
        prices,
        steps,
        prices.choose(penalty, steps),
        fit.dense,
    )


def fit_published(data: Intervals, *, penalty: str | float = "bic", seed: int = 0) -> CopulaFit:
    """As `fit_copula`, by the method of Popovic et al. (2019)."""
    estimator = PublishedEstimator(data, seed)
    steps = estimator.follow_path(penalty)
    chosen = estimator.prices.choose(penalty, steps)
    precision, curves = estimator.precision_at(chosen), np.tile(KNOTS, (data.taxa, 1))
    pairs = Estimates.of(*estimator.debiased(precision), data.pair_weights)
    model, scores = Copula.of_precision(precision), np.empty((data.sites, 0))
    return CopulaFit(
        model, curves, scores, estimator.sets.correlation, data.known, pairs, estimator.prices, steps, chosen
    )


def _correlation(fit: LatentEstimator) -> Floats:
    """The mean product of the latent values, given the data: the model's, plus what the data show beyond it."""
    model, moments = fit.model, fit.moments
    mixed = moments.with_factors @ model.loadings.T
    products = (
        model.correlation + moments.excess + mixed + mixed.T + model.loadings @ moments.factors @ model.loadings.T
    )
    deviations = np.sqrt(np.diag(products))
    correlation: Floats = (products + products.T) / 2 / np.outer(deviations, deviations)
    # The E-step's shortcuts can leave it just short of positive definite, which the model's own matrix is.
    for share in (0.01, 0.03, 0.1, 0.3, 1):
        if not lapack.dpotrf(correlation)[1]:
            break
        correlation += share * (model.total_correlation() - correlation)
    return correlation


def stabilities(data: Intervals, fit: CopulaFit, method: str, resamples: int, seed: int) -> Floats:
    """For each pair, the share of random halves of the sites, or of their first clusters, in which it is an edge."""
    counts, random, data = np.zeros(len(fit.pairs.q)), np.random.default_rng(seed), data.calibrated(fit.curves)
    units = data.clusters[0] if data.clusters else np.arange(data.sites)
    with progress.stage("Resampling sites", resamples) as advance:
        for _ in range(resamples):
            half = data.only(random.permutation(units.max() + 1)[units] <= units.max() // 2)
            if method == "published":
                counts[PublishedEstimator(half, seed).follow_path(fit.step.penalty)[-1].pairs] += 1
            else:
                refit = LatentEstimator(half, fit.model.loadings)
                refit.settle(*_RESAMPLED)
                counts += weigh_pairs(refit)[0].evidence > deviance_of(fit.step.penalty, half.typical_sites)
            advance(1)
    return counts / resamples
