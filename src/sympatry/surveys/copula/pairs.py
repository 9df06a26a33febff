"""An estimate, a standard error and a false discovery rate for every pair, all from one test."""

from typing import NamedTuple

import numpy as np
from scipy import special

from sympatry.core.arrays import Floats, Integers
from sympatry.core.multiplicity import false_discovery_rates
from sympatry.surveys.copula.constants import EDGE_PRIOR
from sympatry.surveys.copula.estimator import LatentEstimator
from sympatry.surveys.copula.evidence import Tests
from sympatry.surveys.copula.model import correlation_of
from sympatry.surveys.copula.numbering import map_pairs, pair_numbers
from sympatry.surveys.copula.odds import learn_prior_odds
from sympatry.surveys.copula.path import Prices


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
    model, taxa = fit.edges.widened, fit.data.taxa

    def rescaled(first: Integers, second: Integers, weights: Floats, errors: Floats, spent: Floats | float) -> Floats:
        # The diagonal rises with the weight, as it would for an edge in a tree.
        rise = weights * correlation_of(weights) - spent
        scale = np.sqrt((model.diagonal[first] + rise) * (model.diagonal[second] + rise))
        scaled: Floats = np.stack([weights, errors]) / np.maximum(scale, np.abs(weights) / 0.999)
        return scaled

    def of_absent(first: Integers, second: Integers) -> Floats:
        tests = fit.edges.absent.tests(first, second)
        return rescaled(first, second, tests.score / tests.information, tests.information**-0.5, 0.0)

    found = np.hstack(map_pairs(of_absent, taxa))
    if fit.edges.fit:
        spent = model.weights * correlation_of(model.weights)
        edges = pair_numbers(model.first, model.second, taxa)
        found[:, edges] = rescaled(model.first, model.second, *fit.edges.estimates(), spent)
    return found[0], found[1]
