"""The data as the copula sees them: an interval of the normal scale for each taxon at each site."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.surveys.copula.calibration import calibrated
from sympatry.surveys.copula.clusters import EffectiveSites
from sympatry.surveys.copula.constants import COMMON_SHARE, COMMON_SITES, MOST_PARTNERS, TAXA_PER_FACTOR, TELLING_SITES
from sympatry.surveys.copula.model import Copula
from sympatry.surveys.copula.numbering import over_all_pairs
from sympatry.surveys.copula.posterior import Posterior

# A value farther out than this says that its marginal model is wrong, and must not decide a correlation alone.
FARTHEST = 5.0


@dataclass(frozen=True)
class Intervals:
    """Bounds, taxa by sites.

    Attributes:
        terms: How many coefficients each taxon's marginal model spent, in effect.
        clusters: Ways in which sites may not be independent. Each gives a number from 0 to each site.
        site_shares: If the marginal models have an effect for each site, each taxon's share in estimating it.
    """

    lower: Floats
    upper: Floats
    terms: Floats
    clusters: list[Integers] = field(default_factory=list)
    site_shares: Floats | None = None

    @classmethod
    def of(
        cls, lower: Floats, upper: Floats, terms: Floats | float = 1.0, clusters: list[Integers] | None = None
    ) -> "Intervals":
        """From bounds that are sites by taxa."""
        low = np.where(upper < -FARTHEST, -np.inf, np.minimum(lower, FARTHEST))
        high = np.where(lower > FARTHEST, np.inf, np.maximum(upper, -FARTHEST))
        low, high = (np.ascontiguousarray(side.T, dtype=float) for side in (low, high))
        return cls(low, high, np.broadcast_to(terms, lower.shape[1]), clusters or [])

    def calibrated(self, curves: Floats) -> "Intervals":
        return replace(self, lower=calibrated(self.lower, curves), upper=calibrated(self.upper, curves))

    @property
    def taxa(self) -> int:
        return len(self.lower)

    @property
    def sites(self) -> int:
        return int(self.lower.shape[1])

    @property
    def freedom(self) -> float:
        """The number of sites that a typical marginal model leaves over."""
        return max(self.sites - float(self.terms.mean()), 1.0)

    @cached_property
    def alone(self) -> tuple[Floats, Floats]:
        """The mean of each latent value from its own interval, and 1 less its variance."""
        posterior = Posterior(self.lower, self.upper)
        posterior.refine(Copula.independent(self.taxa), 1)
        return posterior.cells.own, posterior.cells.own_known

    @cached_property
    def known(self) -> Floats:
        """The share of each taxon's latent variance that its intervals reveal."""
        known: Floats = np.maximum(self.alone[1].mean(axis=1, dtype=float), 1e-6)
        return known

    @cached_property
    def common(self) -> Flags:
        """The taxa that are not rare, or all if those are too few to choose among factors."""
        share = min(COMMON_SITES / self.sites, COMMON_SHARE)
        common: Flags = self.known > np.exp(-(special.ndtri(share) ** 2)) / (2 * np.pi * share * (1 - share))
        return common if common.sum() >= 2 * TAXA_PER_FACTOR else np.ones_like(common)

    def weights_of(self, known_products: Floats) -> Floats:
        """How far pairs count as tests: 1 for the best observed, and near 0 if they could hardly show an edge."""
        best = np.prod(np.sort(self.known)[-2:])
        enough, weights = TELLING_SITES / self.sites, np.reciprocal(np.square(known_products))
        weights *= enough**2
        weights *= weights
        weights += 1
        return np.divide(1 + (enough / float(best)) ** 4, weights, out=weights)

    @cached_property
    def pair_weights(self) -> Floats:
        """Of all pairs."""
        return self.weights_of(over_all_pairs(np.multiply, self.known))

    @cached_property
    def tests(self) -> float:
        """The sum of all pairs' weights."""
        return float(self.pair_weights.sum())

    @cached_property
    def common_pairs(self) -> Flags:
        return over_all_pairs(np.logical_and, self.common)

    @cached_property
    def common_tests(self) -> float:
        return float(self.pair_weights.sum(where=self.common_pairs))

    @property
    def largest_share(self) -> float:
        """Of the tests that the prior may expect to be edges."""
        return min(MOST_PARTNERS * float(self.common.sum()) / 2 / self.common_tests, 0.5)

    @cached_property
    def typical_sites(self) -> float:
        """The mean effective number of sites, over the pairs that count."""
        return float(self.effective_sites().of_all_pairs() @ self.pair_weights / self.tests)

    def effective_sites(self, residuals: Floats | None = None) -> EffectiveSites:
        """By the clustering of these residuals, or of the latent values themselves."""
        return EffectiveSites.of(self.alone[0] if residuals is None else residuals, self.terms, self.clusters)

    def of_taxa(self, kept: Flags) -> "Intervals":
        shares = None if self.site_shares is None else self.site_shares[kept]
        return Intervals(self.lower[kept], self.upper[kept], self.terms[kept], self.clusters, shares)

    def only(self, kept: Flags) -> "Intervals":
        """Some of the sites."""
        lower, upper = (np.ascontiguousarray(side[:, kept]) for side in (self.lower, self.upper))
        return replace(
            self,
            lower=lower,
            upper=upper,
            terms=self.terms * kept.mean(),
            clusters=[groups[kept] for groups in self.clusters],
        )
