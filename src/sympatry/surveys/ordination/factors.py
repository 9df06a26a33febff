"""Factor analysis of the latent values: each is `loadings @ factors` plus noise of its own, with variance 1 in all."""

from typing import NamedTuple

import numpy as np

from sympatry.core import progress
from sympatry.core.arrays import Floats
from sympatry.surveys.copula.calibration import calibrate
from sympatry.surveys.copula.estimator import LatentEstimator
from sympatry.surveys.copula.intervals import Intervals
from sympatry.surveys.copula.loadings import LoadingPrior
from sympatry.surveys.copula.published import ResidualSets

_PRIOR_VARIANCE = 1.0  # of a loading, beside a taxon's own noise of 1
_SETTLED = 0.002  # squared standard errors
_MOST_ROUNDS = 500
_TOLERANCE = 5e-4
_LEAST_NOISE = 0.005  # As in R's factanal.


class Factors(NamedTuple):
    """Taxa by factors and sites by factors, on principal axes."""

    loadings: Floats
    scores: Floats
    converged: bool


def fit_factors(data: Intervals, count: int, method: str, seed: int) -> Factors:
    with progress.stage("Fitting factors"):
        loadings, scores, converged = _published(data, count, seed) if method == "published" else _latent(data, count)
    turn = np.linalg.svd(loadings, full_matrices=False)[2].T
    turn *= np.where((loadings @ turn).sum(axis=0) < 0, -1, 1)
    return Factors(loadings @ turn, scores @ turn, converged)


def _latent(data: Intervals, count: int) -> Factors:
    """The copula of `graph`, without edges."""
    data = data.calibrated(calibrate(data.lower, data.upper))
    prior = LoadingPrior(np.zeros(count), _PRIOR_VARIANCE * np.eye(count))
    fit = LatentEstimator(data, _principal(data.alone[0].astype(float), count), prior=prior)
    converged = fit.settle(_SETTLED, _MOST_ROUNDS)
    return Factors(fit.model.loadings / fit.model.scales[:, None], fit.posterior.cells.factors.T, converged)


def _published(data: Intervals, count: int, seed: int) -> Factors:
    """Fisher scoring on ecoCopula's weighted mean of correlation matrices."""
    sets = ResidualSets(data, seed)
    loadings, gains = _principal(sets.residuals, count), np.ones((data.taxa, 1))
    previous: Floats = np.zeros_like(loadings)
    for _ in range(_MOST_ROUNDS):
        noise = 1 - np.sum(loadings**2, axis=1, keepdims=True)
        uncertainty = np.linalg.inv(np.eye(count) + loadings.T @ (loadings / noise))
        slopes = loadings / noise @ uncertainty
        products = sets.weighted(np.diag(1 / noise[:, 0]) - slopes @ (loadings / noise).T) @ slopes
        left = products - loadings @ (slopes.T @ products + uncertainty)
        gradient = left + loadings * (1 - (1 - np.sum(loadings * (products + left), axis=1, keepdims=True)) / noise)
        along = np.sum(loadings * gradient, axis=1, keepdims=True) * 2 / (2 - noise)
        change = _bounded(loadings + gradient - loadings * along) - loadings
        if converged := bool(np.abs(change).max() < _TOLERANCE):
            break
        overshot = np.sum(change * previous, axis=1, keepdims=True) < 0
        gains, previous = np.where(overshot, 0.5 * gains, np.minimum(1.2 * gains, 1.5)), change
        loadings = _bounded(loadings + np.clip(gains * change, -0.2, 0.2))
    return Factors(loadings, sets.residuals.T @ slopes, converged)


def _principal(residuals: Floats, count: int) -> Floats:
    axes, sizes, _ = np.linalg.svd(residuals, full_matrices=False)
    return _bounded(0.9 * axes[:, :count] * sizes[:count] / np.sqrt(residuals.shape[1]))


def _bounded(loadings: Floats) -> Floats:
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True) / np.sqrt(1 - _LEAST_NOISE)
    bounded: Floats = loadings / np.maximum(lengths, 1)
    return bounded
