"""How strongly the data ask for an edge between two taxa, once the factors and all other edges are allowed for.

Every pair, edge or not, gets a score test of the model without its edge. The estimate, its standard error, the test
and the chance of an edge all follow from that one score and its information.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from sympatry.core.arrays import Floats, Integers
from sympatry.core.compiled import vector_kernel
from sympatry.core.matrices import inverse_from, solve
from sympatry.surveys.copula.clusters import EffectiveSites
from sympatry.surveys.copula.constants import EDGE_PRIOR, LEAST_INFORMATION, WEIGHT_PRIOR
from sympatry.surveys.copula.intervals import Intervals
from sympatry.surveys.copula.model import Copula, correlation_of, slope_of, weight_of
from sympatry.surveys.copula.posterior import Moments, Posterior
from sympatry.surveys.copula.propagation import EdgeSums


class Tests(NamedTuple):
    """For some pairs: the score of the weight that an edge would have, and its variance."""

    score: Floats
    information: Floats

    @property
    def deviance(self) -> Floats:
        """The square of the estimate over its standard error."""
        return self.score**2 / self.information

    @property
    def precision(self) -> Floats:
        """Of the weight, with its prior."""
        return self.information + EDGE_PRIOR

    @property
    def log_bayes_factor(self) -> Floats:
        """For an edge against none."""
        factor: Floats = (self.score**2 / self.precision - np.log(self.precision / EDGE_PRIOR)) / 2
        return factor


def score_tests(score: Floats, information: Floats, squares: Floats, sites: Floats) -> Tests:
    """From one site's mean score and information, and the number of independent sites.

    One chance meeting of two rare taxa makes a huge score. So the score is read as a Poisson count of such events, by
    `squares`: the mean square of the sites' scores over what the information leads one to expect.
    """
    x = np.maximum(squares - 1, -1 + 1e-6, dtype=float)
    x[np.abs(x) < 1e-4] = 1e-4
    effective = information * x**2 / (2 * ((1 + x) * np.log1p(x) - x))
    # Among few sites a correlation cannot be as far out as a normal score.
    explained = np.clip(score**2 / effective * np.minimum(information, 1), 1e-9, 0.8)
    effective *= explained / -np.log1p(-explained)
    return Tests(sites * score, np.maximum(sites * effective, LEAST_INFORMATION))


@dataclass(frozen=True)
class AbsentPairs:
    """What the tests of pairs without an edge need. Matrices are taxa by taxa, and hold means over sites.

    Attributes:
        information: The variance that a site's `score` is expected to have, were there no edges nearby.
        squares: The mean square that it has.
        shares: The share of the information that is not spent on the edges nearby.
        scatter: For each taxon, its residuals' variance over the expected one.
    """

    score: Floats
    information: Floats
    squares: Floats
    shares: Floats
    scatter: Floats
    sites: EffectiveSites

    @classmethod
    def of(
        cls, model: Copula, posterior: Posterior, moments: Moments, inclusion: Floats, data: Intervals
    ) -> "AbsentPairs":
        score = _score_matrix(model, moments)
        if data.site_shares is not None:  # Residuals around their site's own mean are negatively correlated.
            taken = np.sqrt(data.site_shares * np.diag(moments.explained).clip(0) / model.scales**2)
            score += np.outer(taken, taken)
        known, squares = posterior.cells.own_known, np.square(posterior.cells.own)
        sites, linked, shares = known.shape[1], model.linked, np.ones_like(score)
        ends = np.concatenate([model.first, model.second])
        order = np.argsort(ends, kind="stable")
        neighbours, shrinkage = np.concatenate([model.second, model.first])[order], np.tile(1 / inclusion - 1, 2)[order]
        _unmediated(
            moments.explained, np.searchsorted(ends[order], np.arange(model.taxa + 1)), neighbours, shrinkage, shares
        )
        shares[:, linked] *= shares[linked].T
        information, products = known @ known.T, squares @ squares.T
        for sums in (information, products):
            sums /= sites
        np.maximum(information, 1e-12, out=information)
        scatter = np.clip((squares.sum(axis=1) + 1) / (known.sum(axis=1) + 1), 0.25, 4)
        return cls(
            score,
            information,
            products,
            shares,
            scatter,
            data.effective_sites(posterior.cells.own),
        )

    def may_reach(self, deviance: float, model: Copula, sites: int) -> tuple[Integers, Integers]:
        """The absent pairs that a quick bound cannot put below this deviance."""
        bound, scatter = np.square(self.score), self.scatter
        for divisor in (self.information, self.shares, scatter, scatter[:, None] / (3 * sites)):
            bound /= divisor
        bound[model.first, model.second] = -np.inf
        first, second = np.nonzero(bound > deviance)
        return first[first < second], second[first < second]

    def tests(self, first: Integers, second: Integers) -> Tests:
        information = self.information[first, second] * self.scatter[first] * self.scatter[second]
        squares, sites = self.squares[first, second] / information, self.sites.of_pairs(first, second)
        return score_tests(self.score[first, second], information * self.shares[first, second], squares, sites)

    def as_edges(self, first: Integers, second: Integers, model: Copula, moments: Moments) -> EdgeSums:
        """What the E-step would give for edges of weight 0."""
        known = np.diag(moments.explained) + np.diag(moments.blurred)
        nothing, squares = np.zeros(len(first)), self.squares[first, second]
        correlation = model.correlation[first, second]
        return EdgeSums(
            score=nothing,
            squared_score=squares * slope_of(correlation),
            skew=nothing,
            score_without=nothing,
            squared_product=squares,
            known_product=self.information[first, second],
            known_first=known[first],
            known_second=known[second],
            covariance=correlation - moments.explained[first, second] - moments.blurred[first, second],
        )


@vector_kernel
def _unmediated(explained: Floats, starts: Integers, neighbours: Integers, shrinkage: Floats, shares: Floats) -> None:
    """For taxon j, the share of each other taxon's information that j's own neighbours do not already carry."""
    taxa = len(explained)
    for j in range(taxa):
        own = neighbours[starts[j] : starts[j + 1]]
        rows, share = np.empty((len(own), taxa), np.float32), shares[j]
        for a, neighbour in enumerate(own):
            row, whole = rows[a], max(explained[neighbour, neighbour], 1e-9)
            for k in range(taxa):
                row[k] = explained[neighbour, k]
            for b in range(a):
                weight, earlier = rows[b, neighbour], rows[b]
                for k in range(taxa):
                    row[k] -= weight * earlier[k]
            scale = (max(row[neighbour], 0.01 * whole) + shrinkage[starts[j] + a] * whole) ** -0.5
            for k in range(taxa):
                row[k] *= scale
        for k in range(taxa if len(own) else 0):
            carried = 0.0
            for a in range(len(own)):
                carried += rows[a, k] ** 2
            share[k] = max(1 - carried / max(explained[k, k], 1e-9), 0.1)


def _score_matrix(model: Copula, moments: Moments) -> Floats:
    """One site's mean score for the weight of every pair, with each variance held at 1 by a Lagrange multiplier."""
    score, block = moments.excess.copy(), np.ix_(model.linked, model.linked)
    if len(model.linked):
        correlation = model.correlation[block]
        multipliers = solve(correlation**2, np.diag(score)[model.linked]).astype(np.float32)
        single = correlation.astype(np.float32)
        score[block] -= (single * multipliers) @ single
    return score


def slab_precision(weights: Floats) -> Floats:
    """The precision of the prior of an edge that is certain, where it has this weight."""
    return EDGE_PRIOR * slope_of(correlation_of(weights)) + WEIGHT_PRIOR


class EdgeFit:
    """The tests of a model's edges, which take the others into account, and Newton's step for their weights.

    `shrinkage` is the prior precision by which each weight is shrunk for the chance that it is no edge. Until a fit
    settles, part of each gradient is the other edges' to take up. Once it has `grown`, that part is no evidence.
    """

    def __init__(
        self, model: Copula, moments: Moments, sums: EdgeSums, absent: AbsentPairs, shrinkage: Floats, *, grown: bool
    ) -> None:
        first, second, self._weights = model.first, model.second, model.weights
        sites, rho, gradient = (
            absent.sites.of_pairs(first, second),
            model.edge_correlations,
            absent.score[first, second],
        )
        given = [
            moments.explained[pair] + moments.blurred[pair]
            for pair in ((first, first), (second, second), (first, second))
        ]
        rest = correlation_of(weight_of(rho) - model.weights)
        overlap = sums.known_product / np.maximum(sums.known_first * sums.known_second, 1e-12)
        held_without = overlap * _pair_information(sums.known_first, sums.known_second, rest - sums.covariance, rest)

        # Fisher's matrix tells how edges stand in for each other, and the sites' own scores how much each is worth.
        self._information = _information(
            model, moments.explained, _pair_information(given[0], given[1], given[2], rho) ** -0.5
        )
        self._curvature = sites * np.maximum(sums.squared_score, held_without * (slope_of(rho) / slope_of(rest)) ** 2)
        self._prior, self._gradient = (
            slab_precision(model.weights),
            sites * (gradient + sums.skew * slope_of(rho)),
        )
        root = self._root(shrinkage)
        self._variance = np.diag(inverse_from(root)).astype(float)
        # What the edges' joint uncertainty adds to the deviance, beyond each one's given the others.
        self.joint_price = float(np.sum(np.log(np.diag(root).astype(float) ** 2 * self._variance)))
        self.prior_shares = np.minimum((self._prior + shrinkage) / self._curvature * self._variance, 1)
        self.posterior_errors = np.sqrt(self._variance / self._curvature)
        share = np.clip(1 / self._variance - (self._prior + shrinkage) / self._curvature, 1e-3, 1)
        pushed = self._pushed(shrinkage)
        owed = grown * (pushed - lapack.spotrs(root, pushed)[0] / self._variance) * np.sqrt(self._curvature)

        scatter = absent.scatter[first] * absent.scatter[second]
        squares = sums.squared_product / np.maximum(sums.known_product * scatter, 1e-12)
        self.tests = score_tests(
            gradient
            - owed / sites
            + (1 - share) * sums.skew * slope_of(rho)
            + share * (sums.score_without - sums.score),
            share * held_without * scatter,
            squares,
            sites,
        )
        # The weight that each would have if it were certain to be an edge.
        self.unshrunk = model.weights + (self._gradient - owed - self._prior * model.weights) / (
            share * self._curvature + self._prior
        )

    def step(self, shrinkage: Floats, damping: float) -> tuple[Floats, Floats]:
        """The change of each weight, and its square in standard errors."""
        step = lapack.spotrs(self._root(shrinkage, damping), self._pushed(shrinkage))[0]
        return step / np.sqrt(self._curvature), np.minimum(step**2, step**2 / self._variance)

    def _pushed(self, shrinkage: Floats) -> Floats:
        """The gradient of the log posterior, in standard errors."""
        return (self._gradient - (self._prior + shrinkage) * self._weights) / np.sqrt(self._curvature)

    def _root(self, shrinkage: Floats, damping: float = 1e-3) -> Floats:
        own, diagonal = np.maximum(np.diag(self._information), 1e-3), np.diag_indices(len(shrinkage))
        for margin in damping * 4.0 ** np.arange(
            12
        ):  # Single precision and the E-step's shortcuts can leave it indefinite.
            matrix = self._information.copy()
            matrix[diagonal] = own * (1 + margin) + (self._prior + shrinkage) / self._curvature
            root: Floats
            root, failed = lapack.spotrf(matrix.T, overwrite_a=True)
            if not failed:
                break
        return root


def _pair_information(first: Floats, second: Floats, both: Floats, correlation: Floats) -> Floats:
    """One site's information about a pair's weight, from their explained (co)variances, with all else held fixed."""
    d = -2 * correlation / (1 + correlation**2)
    terms = first * second + both**2 + 2 * d * both * (first + second) + d**2 * (first**2 + second**2 + 2 * both**2) / 2
    return np.maximum(terms, 1e-9, dtype=float)


def _information(model: Copula, explained: Floats, scales: Floats) -> Floats:
    """Fisher's information about the weights, as if every site were observed equally well, times `scales` twice."""
    linked, (j, k) = model.linked, model.linked_ends
    correlation, known = model.correlation[np.ix_(linked, linked)], explained[np.ix_(linked, linked)]
    single, scale = correlation.astype(np.float32), scales.astype(np.float32)[:, None]
    # How the diagonal follows each weight.
    follows = -2 * scale * single[j] * single[k] @ inverse_from(lapack.dpotrf(correlation**2)[0]).astype(np.float32)
    at_first, at_second = known[j] * scale, known[k]
    information: Floats = (follows @ known**2 / 4 + at_first * at_second) @ follows.T
    information += information.T
    information += (at_first[:, j] * at_second[:, k] + at_first[:, k] * at_second[:, j]) * scale.T
    return information
