"""How many independent sites a pair's data are worth, where sites come in groups or neighbourhoods."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sympatry.core.arrays import Floats, Integers
from sympatry.surveys.copula.numbering import over_all_pairs


class EffectiveSites(NamedTuple):
    """The sites that the marginal models leave over, divided by the largest of Kish's design effects.

    Attributes:
        left: For each taxon, the sites less its coefficients.
        likeness: For each way of clustering, each taxon's intraclass correlation times the root of the number of
            other sites in a site's cluster.
    """

    left: Floats
    likeness: list[Floats]

    @classmethod
    def of(cls, residuals: Floats, terms: Floats, clusters: list[Integers]) -> "EffectiveSites":
        """From residuals that are taxa by sites."""
        excesses = (excess_variance(residuals, groups) for groups in clusters)
        likeness = [np.clip(excess, 0, most) / np.sqrt(most) for excess, most in excesses]
        return cls(np.maximum(residuals.shape[1] - terms, 1), likeness)

    def of_pairs(self, first: Integers, second: Integers) -> Floats:
        return self._combined(lambda combine, values: combine(values[first], values[second]))

    def of_all_pairs(self) -> Floats:
        return self._combined(over_all_pairs)

    def as_matrix(self) -> Floats:
        return self._combined(lambda combine, values: combine.outer(*[values.astype(np.float32)] * 2))

    def _combined(self, pairwise: Callable[[np.ufunc, Floats], Floats]) -> Floats:
        effect: Floats = np.ones(1, np.float32)
        for likeness in self.likeness:
            effect = np.maximum(effect, 1 + pairwise(np.multiply, likeness))
        return pairwise(np.maximum, self.left) / effect


def excess_variance(residuals: Floats, groups: Integers) -> tuple[Floats, float]:
    """By how much each taxon's sums over groups vary more than those of independent sites, and the most that they can.

    That most is the number of other sites in a site's group, and the ratio of the two is the intraclass correlation.
    """
    members = sparse.csr_array((np.ones(len(groups), residuals.dtype), (np.arange(len(groups)), groups)))
    excess = np.sum((residuals @ members) ** 2, axis=1) / np.maximum(np.sum(residuals**2, axis=1), 1e-12) - 1
    return excess, max(float(np.mean(np.bincount(groups)[groups])) - 1, 1e-12)
