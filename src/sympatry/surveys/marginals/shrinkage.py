"""How far smooth terms are shrunk.

The coefficients of a band are normal around zero. Their variance is the product of one for the band, which all taxa
share, and the taxon's own multiple of it. Both are learnt from the data, so a term that helps no taxon fades, and a
rare taxon borrows from the others how much a term is likely to matter.
"""

from dataclasses import dataclass

import numpy as np

from sympatry.core.arrays import Flags, Floats, Integers

_VARIANCE_RANGE = (1e-6, 25.0)
_LARGEST_CHANGE = 5.0
# A taxon's multiple has a prior at 1 that is worth this many well-measured coefficients.
_SHARED_WEIGHT = 10.0
# Few sites cannot tell which covariate matters, so the log variances of covariates have a normal prior around their
# mean. Its variance is 2, which is worth this many coefficients.
_POOLED_WEIGHT = 1.0


@dataclass(frozen=True)
class Shrinkage:
    """For the last columns of a design: each one's band, from 0, its scale beside the others, and if it is spatial."""

    bands: Integers
    scales: Floats
    spatial: Flags


def adapted(gains: Floats, swung: Flags) -> Floats:
    """The shares of their steps to take next: less for those that swung back, and otherwise more."""
    return np.where(swung, gains / 2, np.minimum(1.4 * gains, 1))


class Variances:
    """The variances of the bands, for every taxon."""

    def __init__(self, shrinkage: Shrinkage, taxa: int) -> None:
        bands = shrinkage.bands
        covariates = ~np.isin(np.arange(bands.max() + 1), bands[shrinkage.spatial])
        # The more covariates, the more of them seem useful by chance. This is about the most that chance gives.
        self._chance = covariates * np.sqrt(2 * np.log(max(covariates.sum(), 1)))
        self._pooled = _POOLED_WEIGHT * covariates
        self._members = 1.0 * (bands[:, None] == np.arange(bands.max() + 1))
        self._bands = bands
        self.shared: Floats = np.full(bands.max() + 1, min(0.5, 2 / (bands.max() + 1)))
        self._gains, self._step = np.ones_like(self.shared), np.zeros_like(self.shared)
        self._multiples: Floats = np.ones((taxa, len(self.shared)))

    @property
    def of_columns(self) -> Floats:
        """Taxa by columns."""
        return (self.shared * self._multiples)[:, self._bands]

    def update(self, coefficients: Floats, errors: Floats) -> float:
        """One step up the marginal likelihood, from each coefficient's posterior mean and variance.

        Returns the mean change of the taxa's effective numbers of coefficients that this makes.
        """
        old = self.of_columns
        told = np.clip(1 - errors / old, 1e-9, 1)
        squares, counts = coefficients**2 / old @ self._members, told @ self._members
        # Fisher scoring, in which a taxon counts for less the more freely its own multiple follows it.
        weights = _SHARED_WEIGHT / (_SHARED_WEIGHT + counts)
        information = np.sum(weights * (told**2 @ self._members), axis=0)
        noise = np.sqrt(2 * np.sum(weights**2 * (told**2 @ self._members), axis=0))
        score = np.sum(weights * (squares - counts), axis=0) - self._chance * noise
        logs = np.log(self.shared)
        centre = self._pooled @ logs / max(self._pooled.sum(), 1)
        excess = (score + self._pooled * (centre - logs)) / (information + self._pooled)
        step = np.log(np.clip(1 + excess, 1 / _LARGEST_CHANGE, _LARGEST_CHANGE / 2))
        # Covariates that say the same all rise at once, and then all fall. A band that swings takes shorter steps.
        self._gains, self._step = adapted(self._gains, step * self._step < 0), step
        shared = np.clip(self.shared * np.exp(self._gains * step), *_VARIANCE_RANGE)
        self._multiples = (squares * self._multiples + _SHARED_WEIGHT) / (counts + _SHARED_WEIGHT)
        self.shared = shared
        odds = told / (1 - told + 1e-12) * self.of_columns / old
        return float(np.abs((odds / (1 + odds) - told) @ self._members).sum(axis=1).mean())
