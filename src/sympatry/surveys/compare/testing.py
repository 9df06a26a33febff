"""The permutation test of all pairs together and of each, on bare arrays."""

from dataclasses import dataclass, replace

import numpy as np

from sympatry.core import progress
from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.multiplicity import false_discovery_rates
from sympatry.surveys.compare.groups import Group, stacked
from sympatry.surveys.compare.permutations import Permutations
from sympatry.surveys.compare.residuals import Residuals
from sympatry.surveys.compare.scores import Scorer
from sympatry.surveys.copula.hidden import fit_latent
from sympatry.surveys.copula.pairs import weigh_pairs

# These say where differences are sought. They decide the power, and the permutations the error rates.
_EDGE_DIFFERS = 0.25  # the chance that an edge of all sites together differs
_EDGE_Q = 0.2  # which is generous, as an edge of one group alone is diluted there
_OTHER_PARTNERS = 0.25  # how many of a taxon's other pairs are expected to differ

_CHUNK_CELLS = 1_000_000
_STEPS, _FARTHEST = 200, 30  # Log odds are counted in so many steps to the unit, up to this size.


@dataclass(frozen=True)
class Differences:
    """The tests. `p` and `q` are in the order of `numpy.triu_indices`, and NaN for a pair that two groups cannot show.

    Attributes:
        statistic, overall_p: The log Bayes factor for some pairs differing against none, and its permutation p.
        factors, converged: Of the model that the groups share.
        repeated: See `Permutations`, of which there were `resamples`.
    """

    statistic: float
    overall_p: float
    p: Floats
    q: Floats
    factors: int
    converged: bool
    repeated: float
    resamples: int


def testable_pairs(groups: list[Group]) -> Flags:
    testable = np.array([group.testable for group in groups], np.float32)
    return (testable.T @ testable)[np.triu_indices(testable.shape[1], 1)] >= 2


def find_differences(
    groups: list[Group], clusters: Integers | None, *, factors: int | None, resamples: int, seed: int
) -> Differences:
    """Fit one copula to all groups, and permute what it leaves. `clusters` has a number for each site of the table."""
    parts, sizes = [group.of_all_taxa() for group in groups], [len(group.sites) for group in groups]
    if clusters is not None:
        clusters = np.unique(clusters[np.concatenate([group.sites for group in groups])], return_inverse=True)[1]
    with progress.stage("Fitting one network to all groups"):
        shared, converged = fit_latent(stacked(parts, [] if clusters is None else [clusters]), factors)
    membership = np.repeat(np.arange(len(groups)), sizes)
    permutations = Permutations.draw(membership, clusters, resamples, seed)
    residuals = []
    for number, (group, part) in enumerate(zip(groups, parts, strict=True)):
        units = np.unique(permutations.units[membership == number], return_inverse=True)[1]
        own = replace(part, clusters=[units]) if units.max() + 1 < part.sites else part
        residuals.append(Residuals.of(own, shared.model, group.testable))

    tested, taxa = np.flatnonzero(testable_pairs(groups)), shared.model.taxa
    first, second = (ends[tested] for ends in np.triu_indices(taxa, 1))
    others = min(_OTHER_PARTNERS * taxa / 2 / len(tested), _EDGE_DIFFERS)
    priors = np.where(weigh_pairs(shared)[0].q[tested] <= _EDGE_Q, _EDGE_DIFFERS, others)
    totals, counts = np.zeros(resamples + 1), np.zeros(2 * _FARTHEST * _STEPS + 1)
    p, steps = np.full(taxa * (taxa - 1) // 2, np.nan), np.empty(len(tested), int)
    scorer, width = Scorer(residuals, permutations), max(1, _CHUNK_CELLS // max(resamples, len(membership)))
    inflation = scorer.inflation(first, second, width)
    with progress.stage("Permuting the groups", len(tested)) as advance:
        for start in range(0, len(tested), width):
            chunk = slice(start, start + width)
            log_odds = scorer.log_bayes_factors(first[chunk], second[chunk], inflation)
            p[tested[chunk]] = np.mean(log_odds >= log_odds[0], axis=0)
            log_odds += np.log(priors[chunk] / (1 - priors[chunk]))
            totals += np.sum(np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds))), axis=1, dtype=float)
            stepped = ((np.clip(log_odds, -_FARTHEST, _FARTHEST) + _FARTHEST) * _STEPS).astype(int)
            counts += np.bincount(stepped.ravel(), minlength=len(counts))
            steps[chunk] = stepped[0]
            advance(len(stepped[0]))
    # How many pairs reach these odds in a permutation, over how many really do (Storey and Tibshirani 2003).
    q, reached = p.copy(), np.cumsum(counts[::-1])[::-1] / counts.sum()
    q[tested] = np.maximum(false_discovery_rates(reached[steps], len(tested)), p[tested])
    statistic, overall_p = float(totals[0] + np.log1p(-priors).sum()), float(np.mean(totals >= totals[0]))
    return Differences(statistic, overall_p, p, q, shared.model.factors, converged, permutations.repeated, resamples)
