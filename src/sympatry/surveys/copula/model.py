"""The copula: a sparse graph plus a few factors.

A site's latent values are `(z + loadings @ u) / scales`, where `z` is normal with variances 1 and a sparse precision
matrix, and `u` is standard normal. Any weights on the edges have one diagonal that gives `z` those variances, so
weights and loadings are free of constraints.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.matrices import inverse_from, solve

_CLOSE = 0.01  # A variance this near 1 is made exact by scaling.
_MOST_STEPS = 40
_RETREATS = (0, 0.125, 0.25, 0.5, 0.75, 0.9, 0.97, 1)


def correlation_of(weight: Floats) -> Floats:
    """The correlation that an edge of this weight gives two taxa which nothing else joins."""
    correlation: Floats = 2 * weight / (1 + np.sqrt(1 + 4 * weight**2))
    return correlation


def weight_of(correlation: Floats) -> Floats:
    return correlation / (1 - correlation**2)


def slope_of(correlation: Floats) -> Floats:
    """The derivative of `correlation_of`, where it has this value."""
    return (1 - correlation**2) ** 2 / (1 + correlation**2)


@dataclass(frozen=True)
class Copula:
    """Its parameters.

    Attributes:
        first, second: The taxa of each edge, the smaller number first.
        weights: The precision matrix of `z` on the edges, negated.
        diagonal: Its diagonal.
        correlation: Its inverse.
        log_determinant: Its log determinant.
        loadings: Taxa by factors.
    """

    first: Integers
    second: Integers
    weights: Floats
    diagonal: Floats
    correlation: Floats
    log_determinant: float
    loadings: Floats

    @classmethod
    def independent(cls, taxa: int) -> "Copula":
        none = np.empty(0, np.int64)
        return cls(none, none, np.empty(0), np.ones(taxa), np.eye(taxa), 0.0, np.empty((taxa, 0)))

    @classmethod
    def of_precision(cls, precision: Floats, loadings: Floats | None = None) -> "Copula":
        """From a positive definite precision matrix of any scale."""
        root = lapack.dpotrf(precision)[0]
        covariance = inverse_from(root)
        variances, (first, second) = np.diag(covariance), np.nonzero(np.triu(precision, 1))
        scales = np.sqrt(np.outer(variances, variances))
        return cls(
            first,
            second,
            weights=-precision[first, second] * scales[first, second],
            diagonal=np.diag(precision) * variances,
            correlation=covariance / scales,
            log_determinant=float(np.sum(np.log(np.diag(root) ** 2 * variances))),
            loadings=np.empty((len(precision), 0)) if loadings is None else loadings,
        )

    def among(self, kept: Flags) -> "Copula":
        """As a copula of more taxa, of which its own are these. The others are independent."""
        own, whole = np.flatnonzero(kept), Copula.independent(len(kept))
        loadings = np.zeros((len(kept), self.factors))
        whole.diagonal[own], whole.correlation[np.ix_(own, own)], loadings[own] = (
            self.diagonal,
            self.correlation,
            self.loadings,
        )
        return replace(
            self,
            first=own[self.first],
            second=own[self.second],
            diagonal=whole.diagonal,
            correlation=whole.correlation,
            loadings=loadings,
        )

    def draw(self, sites: int, random: np.random.Generator) -> Floats:
        """Latent values, sites by taxa."""
        own = random.standard_normal((sites, self.taxa)) @ np.linalg.cholesky(self.correlation).T
        latent: Floats = (own + random.standard_normal((sites, self.factors)) @ self.loadings.T) / self.scales
        return latent

    @property
    def taxa(self) -> int:
        return len(self.diagonal)

    @property
    def factors(self) -> int:
        return int(self.loadings.shape[1])

    @property
    def scales(self) -> Floats:
        scales: Floats = np.sqrt(1 + np.sum(self.loadings**2, axis=1))
        return scales

    @cached_property
    def linked(self) -> Integers:
        """The taxa that have an edge."""
        return np.union1d(self.first, self.second)

    @cached_property
    def sparse_weights(self) -> sparse.csr_array:
        """Taxa by taxa, symmetric."""
        upper = sparse.coo_array((self.weights, (self.first, self.second)), (self.taxa, self.taxa))
        return sparse.csr_array(upper + upper.T)

    @property
    def edge_correlations(self) -> Floats:
        return self.correlation[self.first, self.second]

    @cached_property
    def linked_ends(self) -> tuple[Integers, Integers]:
        """Where each edge's taxa come among the `linked`."""
        return np.searchsorted(self.linked, self.first), np.searchsorted(self.linked, self.second)

    def linked_precision(self) -> Floats:
        matrix, (first, second) = np.diag(self.diagonal[self.linked]), self.linked_ends
        matrix[first, second] = matrix[second, first] = -self.weights
        return matrix

    def total_correlation(self) -> Floats:
        """Of the latent values, through edges and factors alike."""
        total: Floats = (self.correlation + self.loadings @ self.loadings.T) / np.outer(self.scales, self.scales)
        return total

    def with_edges(self, first: Integers, second: Integers, weights: Floats) -> "Copula":
        """The copula with these edges, its diagonal found by Newton's method from the present one."""
        new = replace(self, first=first, second=second, weights=weights)
        linked, diagonal, correlation = new.linked, np.ones(self.taxa), np.eye(self.taxa)
        if not len(linked):
            return replace(new, diagonal=diagonal, correlation=correlation, log_determinant=0.0)
        block = np.ix_(linked, linked)
        precision, own = new.linked_precision(), np.diag_indices(len(linked))
        precision[own] = np.maximum(self.diagonal - self._diagonal_of_a_tree() + new._diagonal_of_a_tree(), 1)[linked]
        # Where the guess is too small, the way back leads towards a diagonal that outweighs its rows.
        safe = np.abs(precision).sum(axis=1) - precision[own] + 1
        for steps in range(_MOST_STEPS + 1):
            guess = precision[own]
            for retreat in _RETREATS:
                precision[own] = guess + retreat * (safe - guess)
                if not (found := lapack.dpotrf(precision))[1]:
                    break
            covariance = inverse_from(found[0])
            variances, safe = covariance[own], precision[own]
            if np.abs(variances - 1).max() < _CLOSE or steps == _MOST_STEPS:
                break
            precision[own] = np.maximum(safe + solve(covariance**2, variances - 1), 1)
        deviations = np.ones(self.taxa)
        deviations[linked] = np.sqrt(variances)
        diagonal[linked] = precision[own] * variances
        correlation[block] = covariance / np.outer(deviations[linked], deviations[linked])
        return replace(
            new,
            weights=weights * deviations[first] * deviations[second],
            diagonal=diagonal,
            correlation=correlation,
            log_determinant=float(np.sum(np.log(np.diag(found[0]) ** 2 * variances))),
        )

    def _diagonal_of_a_tree(self) -> Floats:
        rise = self.weights * correlation_of(self.weights)
        return np.asarray(1.0 + np.bincount(self.first, rise, self.taxa) + np.bincount(self.second, rise, self.taxa))
