"""An estimate, a standard error and a false discovery rate for every pair, all from one test."""

from typing import NamedTuple

import numpy as np
from scipy import special

from sympatry.core.arrays import Floats
from sympatry.core.multiplicity import false_discovery_rates
from sympatry.surveys.copula.constants import EDGE_PRIOR
from sympatry.surveys.copula.estimator import LatentEstimator
from sympatry.surveys.copula.evidence import Tests
from sympatry.surveys.copula.model import correlation_of
from sympatry.surveys.copula.numbering import pair_numbers
from sympatry.surveys.copula.odds import learn_prior_odds
from sympatry.surveys.copula.path import Prices

_PAIRS_AT_ONCE = 1_000_000


class Estimates(NamedTuple):
    """One value for each pair, in the order of `numpy.triu_indices(taxa, 1)`.

    Attributes:
        estimate, standard_error: Of the partial correlation.
        q: Benjamini and Hochberg's, with each pair's weight.
        evidence: What ranks the pairs: the deviance at which a typical pair would be as likely to be an edge.
    """

    estimate: Floats
    standard_error: Floats
    q: Floats
    evidence: Floats

    @classmethod
    def of(cls, estimate: Floats, standard_error: Floats, weights: Floats) -> "Estimates":
        """Each pair counts as a test by its weight."""
        deviance = (estimate / standard_error) ** 2
        p = special.erfc(np.sqrt(deviance / 2))
        q = np.maximum(false_discovery_rates(p / weights, float(weights.sum())), p)
        return cls(estimate, standard_error, q, deviance + 2 * np.log(weights))


def weigh_pairs(fit: LatentEstimator) -> tuple[Estimates, Prices]:
    """What is known about each pair, and what the criteria charge for edges."""
    data, (estimate, standard_error) = fit.data, _partial_correlations(fit)
    information = standard_error**-2
    log_bayes_factors = Tests(estimate * information, information).log_bayes_factor
    prior = learn_prior_odds(log_bayes_factors, data)
    occam = float(np.log1p(information @ data.pair_weights / data.tests / EDGE_PRIOR))
    prices = Prices(data.typical_sites, occam, max(data.tests, 1), prior.shared)
    pairs = Estimates.of(estimate, standard_error, np.exp(prior.own))
    return pairs._replace(evidence=prices.as_deviance(log_bayes_factors + prior.own)), prices


def _partial_correlations(fit: LatentEstimator) -> tuple[Floats, Floats]:
    """Each pair's weight as if it were certain to be an edge, with the error that its test implies."""
    data, model = fit.data, fit.edges.widened
    first, second = np.triu_indices(data.taxa, 1)
    weights, errors, fitted = np.empty(len(first)), np.empty(len(first)), np.zeros(len(first))
    for begin in range(0, len(first), _PAIRS_AT_ONCE):
        part = slice(begin, begin + _PAIRS_AT_ONCE)
        tests = fit.edges.absent.tests(first[part], second[part])
        weights[part], errors[part] = tests.score / tests.information, tests.information**-0.5
    if fit.edges.fit:
        edges = pair_numbers(model.first, model.second, data.taxa)
        (weights[edges], errors[edges]), fitted[edges] = fit.edges.estimates(), model.weights
    # The diagonal rises with the weight, as it would for an edge in a tree.
    rise = weights * correlation_of(weights) - fitted * correlation_of(fitted)
    scale = np.sqrt((model.diagonal[first] + rise) * (model.diagonal[second] + rise))
    scale = np.maximum(scale, np.abs(weights) / 0.999)
    return weights / scale, errors / scale
