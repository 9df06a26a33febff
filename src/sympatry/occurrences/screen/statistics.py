"""The model's distributions: the chance of a taxon in a tile, and the likelihood and score of an overlap."""

import math

import numpy as np

from sympatry.core.arrays import Floats, Integers
from sympatry.core.compiled import kernel
from sympatry.occurrences.constants import CHANCE_OVERLAP, HABITAT_SHAPE, STRAY_SHARE, STRONG_EVIDENCE

STRONG_SCORE = math.sqrt(2 * math.log(STRONG_EVIDENCE))


@kernel
def chance(share: Floats, effort: Floats | float) -> Floats:
    """`1 - exp(-share * effort)`, the chance that a taxon is among `effort` taxa of its group. Takes scalars too.

    It is good to 0.3%, from a series for `exp(rate / 2) - 1`, because loops that call `exp` are not vectorised.
    """
    x = np.minimum(share * effort * np.float32(0.5), np.float32(50))
    rise = x * (np.float32(1) + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24))))
    odds = rise * (rise + np.float32(2))
    result: Floats = odds / (odds + np.float32(1))
    return result


def z_score(overlap: Integers, expected: Floats) -> Floats:
    """Equation 5."""
    z: Floats = (overlap - expected) / np.sqrt(expected)
    return z


def with_strays(expected: Floats | float, tiles: Integers) -> Floats:
    """The overlap that an unlinked pair is allowed, given its expectation and the `tiles` of the rarer taxon."""
    allowed: Floats = expected + STRAY_SHARE * tiles
    return allowed


def score(overlap: Integers, expected: Floats | float, independent: Integers | None = None) -> Floats:
    """The signed root of the negative binomial likelihood ratio of an overlap against the one expected without a link.

    An excess that amounts to only `independent` meetings is scaled down to them, with its expectation.
    """
    count = np.asarray(overlap, float)
    if independent is not None:
        count = np.where(overlap > expected, independent, count)
    mean, shape = expected * count / overlap + CHANCE_OVERLAP, HABITAT_SHAPE
    deviance = 2 * (count * np.log(count / mean) - (count + shape) * np.log((count + shape) / (mean + shape)))
    result: Floats = np.sign(count - mean) * np.sqrt(np.maximum(deviance, 0))
    return result


def lift(observed: Floats | Integers, expected: Floats, weight: float = 1.0) -> Floats:
    """The posterior mean of observed over expected, under a gamma prior of mean 1 and shape `weight`."""
    result: Floats = (observed + weight) / (expected + weight)
    return result


@kernel
def log_likelihood(count: Floats, mean: Floats, shape: Floats) -> Floats:
    """The negative binomial's log density, for counts that need not be whole. Means must be above zero."""
    result = np.empty(len(count))
    for row in range(len(count)):
        n, m, k = count[row], mean[row], shape[row]
        result[row] = -k * math.log1p(m / k)
        if n > 0:
            result[row] += math.lgamma(n + k) - math.lgamma(k) - math.lgamma(n + 1) + n * math.log(m / (m + k))
    return result
