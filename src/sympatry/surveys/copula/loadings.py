"""The M-step for the loadings of the hidden factors. They have a normal prior whose mean and spread are learnt."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sympatry.core.arrays import Floats
from sympatry.surveys.copula.intervals import Intervals
from sympatry.surveys.copula.model import Copula
from sympatry.surveys.copula.posterior import Moments, Posterior

_VARIANCE_RANGE = (1e-3, 4.0)


class LoadingPrior(NamedTuple):
    """Of one taxon's loadings. A mean away from zero is what effort looks like: all taxa rise together.

    A whole covariance matrix makes every rotation of the factors equally good, so that the fit need not seek the best.
    """

    mean: Floats
    covariance: Floats

    @classmethod
    def around(cls, loadings: Floats) -> "LoadingPrior":
        apart = loadings - loadings.mean(axis=0)
        return cls(loadings.mean(axis=0), _bounded(2 * apart.T @ apart / len(apart), 0.05, _VARIANCE_RANGE[1]))

    def learnt(self, loadings: Floats, errors: Floats) -> "LoadingPrior":
        """MacKay's update, from the posterior mean and covariance matrix of each taxon's loadings."""
        root = np.linalg.cholesky(self.covariance)
        whitening = np.linalg.inv(root)
        apart = (loadings - self.mean) @ whitening.T
        told, axes = np.linalg.eigh(len(apart) * np.eye(len(root)) - whitening @ errors.sum(axis=0) @ whitening.T)
        shift = axes / np.maximum(told, 1) @ axes.T @ apart.sum(axis=0)
        apart = apart @ (axes / np.sqrt(np.maximum(told, 1e-6)) @ axes.T)
        covariance = root @ _bounded(apart.T @ apart, 0.5, 2) @ root.T
        return LoadingPrior(self.mean + root @ shift / 2, _bounded(covariance, *_VARIANCE_RANGE))


def _bounded(matrix: Floats, least: float, most: float) -> Floats:
    sizes, axes = np.linalg.eigh(matrix)
    bounded: Floats = axes * np.clip(sizes, least, most) @ axes.T
    return bounded


class LoadingStep(NamedTuple):
    step: Floats
    distance: float  # The step that 95% of taxa stay within, in standard errors, squared.
    prior: LoadingPrior
    price: float  # On the scale of a deviance, by Laplace's approximation.


def fit_loadings(
    model: Copula, posterior: Posterior, moments: Moments, prior: LoadingPrior, data: Intervals
) -> LoadingStep:
    """A step of Fisher scoring for each taxon, and the prior that the common taxa then ask for."""
    loadings, squares, cells = model.loadings, model.scales[:, None] ** 2, posterior.cells
    (taxa, count), sites = loadings.shape, data.freedom
    precision = (sparse.diags_array(model.diagonal) - model.sparse_weights).tocsr()
    along = precision @ moments.with_factors
    stretch = precision.multiply(moments.excess).sum(axis=1) + np.sum(along * loadings, axis=1)
    gradient = sites * (along - loadings * stretch[:, None] / squares)

    # A longer loading also moves the interval's ends, in proportion to where they lie.
    revealed = cells.sharpness * cells.variance
    weights = (cells.sharpness * (1 - revealed)).astype(np.float32)
    place = np.where(
        np.isfinite(data.lower) == np.isfinite(data.upper),
        cells.mean,
        np.where(np.isfinite(data.lower), data.lower, data.upper),
    )
    moved = weights * place.astype(np.float32)
    scores, radial = cells.factors, loadings / np.sqrt(squares)
    information = (
        (weights @ (scores[:, None] * scores).reshape(count**2, -1).T).reshape(taxa, count, count).astype(float)
    )
    cross = radial[:, :, None] * (moved @ scores.T)[:, None]
    outward = np.einsum("ij,ij->i", moved, place) + np.einsum("ij,ij->i", revealed, revealed)
    information += outward[:, None, None] * radial[:, :, None] * radial[:, None] - cross - cross.mT
    information *= sites / data.sites / squares[:, :, None]

    prior_precision, apart = np.linalg.inv(prior.covariance), loadings - prior.mean
    covariance = np.linalg.inv(information + prior_precision)
    pushed = gradient - apart @ prior_precision
    step = np.einsum("tij,tj->ti", covariance, pushed)
    price = np.sum(apart @ prior_precision * apart) - np.linalg.slogdet(covariance @ prior_precision)[1].sum()
    return LoadingStep(
        step,
        float(np.quantile(np.sum(step * pushed, axis=1), 0.95)) / count,
        prior.learnt((loadings + step)[data.common], covariance[data.common]),
        float(price + count * np.log(taxa * sites)),
    )
