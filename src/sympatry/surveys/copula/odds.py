"""The odds that each pair is an edge: its Bayes factor, times prior odds that are learnt from all pairs."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from sympatry.core.arrays import Flags, Floats
from sympatry.surveys.copula.constants import CLOSURE_PRIOR, FEWEST_EDGES
from sympatry.surveys.copula.intervals import Intervals
from sympatry.surveys.copula.numbering import pair_ends, pair_numbers

_COUNTS_TRIED = 32
_CLOSURE_ROUNDS = 3
_LINEAR = 0.01  # Below this, log(1 + x) is x.


class PriorOdds(NamedTuple):
    """The log odds of an edge before the data, as `shared + own`: what all pairs have, and each pair's departure."""

    shared: float
    own: Floats


def learn_prior_odds(log_bayes_factors: Floats, data: Intervals) -> PriorOdds:
    """Edges may close triangles or avoid them, so pairs with a common partner have a share of edges of their own."""
    share = _share_of_edges(log_bayes_factors, data)
    overall = share * data.pair_weights
    prior = special.logit(overall)
    for _ in range(_CLOSURE_ROUNDS):
        chances = special.expit(log_bayes_factors + prior)
        closing = _have_a_common_partner(chances > 0.5, data.taxa)
        found, expected = (np.bincount(closing, own, 2) + CLOSURE_PRIOR for own in (chances, overall))
        # The two shares together keep within the largest, or each round's triangles would call for ever more.
        ratios = found / expected * min(data.largest_share / share * expected.sum() / found.sum(), 1)
        prior = special.logit(np.minimum(overall * np.where(closing, *ratios[::-1]), 0.5))
    shared = float(special.logit(share))
    return PriorOdds(shared, prior - shared)


def _share_of_edges(log_bayes_factors: Floats, data: Intervals) -> float:
    """The posterior's geometric mean, among the common taxa. Beforehand, twice as many edges are half as likely."""
    largest = data.largest_share
    shares = np.geomspace(min(FEWEST_EDGES / data.common_tests, largest), largest, _COUNTS_TRIED)
    gains = data.pair_weights[data.common_pairs] * np.expm1(np.minimum(log_bayes_factors[data.common_pairs], 100))
    faint = np.abs(gains) * largest < _LINEAR
    telling = gains[~faint]
    likelihoods = shares * gains.sum(where=faint) + [np.log1p(share * telling).sum() for share in shares]
    return float(np.exp(special.softmax(likelihoods - np.log(shares)) @ np.log(shares)))


def _have_a_common_partner(is_edge: Flags, taxa: int) -> Flags:
    ends = pair_ends(np.flatnonzero(is_edge), taxa)
    upper = sparse.coo_array((np.ones(len(ends[0])), ends), (taxa, taxa))
    paths = sparse.triu((upper + upper.T) @ (upper + upper.T), 1)
    closing = np.zeros(len(is_edge), bool)
    closing[pair_numbers(paths.row.astype(np.int64), paths.col.astype(np.int64), taxa)] = True
    return closing
