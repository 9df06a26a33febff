"""The Gaussian copula on tiles, a pair of taxa at a time.

A taxon is recorded in a tile when its latent normal passes a threshold, which its marginal sets: the chance from
neighbourhood, effort and habitat. Presences are so rare that nearly all that the data say of a correlation lies in
the tiles of the rarer taxon, so the likelihood is conditional on those and costs nothing for the empty tiles.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from sympatry.core.normal import both_below
from sympatry.occurrences.screen.model import Model
from sympatry.occurrences.screen.neighbourhood import local_shares
from sympatry.occurrences.screen.overlaps import effort_beside, meetings
from sympatry.occurrences.screen.statistics import chance

_CORRELATIONS = np.linspace(-0.45, 0.975, 58)
_THRESHOLD_STEP = 0.05


class Tie(NamedTuple):
    """A latent correlation: the mean and spread of its likelihood."""

    correlation: float
    standard_error: float


def fit_tie(model: Model, a: int, b: int) -> Tie:
    """The correlation of `a` with the commoner `b`."""
    pair, found = np.array([[a], [b]], np.int32), []
    for table, near, _, own, other in model.by_part(*pair):
        presences, taxa = table.presences, (int(own[0]), int(other[0]))
        tiles = table.tiles_of(taxa[0])
        effort = effort_beside(presences, table.sightings, taxa[0], tiles)[model.index.taxon_group[[a, b]]]
        nearby_shares = [local_shares(presences, near, taxon, presences.tile_block[tiles]) for taxon in taxa]
        found.append((meetings(presences, table.sightings, *taxa), effort, nearby_shares))
    met, effort, shares = map(np.hstack, zip(*found, strict=True))
    overlap, nearby = met.sum(keepdims=True), model.neighbourhood_expected(*pair)
    lift = (
        model.time_lift(pair[0], pair[1], overlap, nearby)
        * model.habitat_lifts(pair[0], pair[1], overlap, nearby).max()
    )
    chance_a, chance_b = chance(shares[0], effort[0] + 1.0), chance(shares[1] * lift, effort[1])
    thresholds = special.ndtri(np.clip([chance_a, chance_b], 1e-6, 0.999))

    # Tiles with nearly the same thresholds are one case, and those where `b` had no chance say nothing.
    cases, counts = np.unique(
        np.vstack([np.rint(thresholds / _THRESHOLD_STEP), met])[:, chance_b > 0], axis=1, return_counts=True
    )
    limit_a, limit_b = _THRESHOLD_STEP * cases[:2]
    given_a = np.clip(both_below(limit_a, limit_b, _CORRELATIONS[:, None]) / special.ndtr(limit_a), 1e-9, 1 - 1e-9)
    log_likelihood = np.log(np.where(cases[2], given_a, 1 - given_a)) @ counts

    weights = special.softmax(log_likelihood)
    mean = float(weights @ _CORRELATIONS)
    spread = np.sqrt(weights @ (_CORRELATIONS - mean) ** 2 + (_CORRELATIONS[1] - _CORRELATIONS[0]) ** 2 / 12)
    return Tie(mean, float(spread))


def partial_correlation(pair: Tie, first: Tie, second: Tie) -> float:
    """The pair's correlation once a third taxon, with these two ties to it, is held fixed."""
    left = pair.correlation - first.correlation * second.correlation
    return float(np.clip(left / np.sqrt((1 - first.correlation**2) * (1 - second.correlation**2)), -1, 1))
