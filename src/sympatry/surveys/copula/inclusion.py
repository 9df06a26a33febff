"""The M-step for the edges, under a spike-and-slab prior.

Each pair is an edge with a probability that follows from its test and from the share of pairs that are edges, and its
weight is shrunk by that probability. Rivals for one association therefore share it, and no small change of the data
tips the graph. All pairs move at once, so their order is immaterial.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from sympatry.core.arrays import Floats, Integers
from sympatry.surveys.copula.constants import EDGE_PRIOR, FEWEST_EDGES, LEAST_INCLUSION
from sympatry.surveys.copula.evidence import AbsentPairs, EdgeFit, Tests
from sympatry.surveys.copula.intervals import Intervals
from sympatry.surveys.copula.model import Copula, correlation_of, slope_of, weight_of
from sympatry.surveys.copula.posterior import Moments, Posterior
from sympatry.surveys.copula.propagation import EdgeSums

_NEW_PER_TAXON = 2
_MOST_CANDIDATES = 9_000  # Their information matrix then takes 0.3 GB.
_CLEAR = 4.0  # Up to this deviance one step from zero is as good as a fit.
_BLEND = 0.8  # of a new probability with the old, against oscillation
_LONGEST_STEP, _STRONGEST = 0.6, 0.98  # correlations


class Candidates(NamedTuple):
    """For each pair with a weight in the model: its probability of inclusion, its precision, and how it last moved."""

    inclusion: Floats
    precision: Floats
    gain: Floats
    step: Floats


class EdgeStep:
    """The evidence on every pair under one model, and the step that it asks for.

    Attributes:
        widened: The model with the new candidates as edges of weight 0.
        fit: The tests of its edges, if it has any.
        absent: What the tests of all other pairs need.
        prices: What each of those edges adds to the deviance.
        distance: The step that 98% of them stay within, in standard errors, squared.
    """

    def __init__(
        self,
        model: Copula,
        old: Candidates,
        posterior: Posterior,
        moments: Moments,
        data: Intervals,
        damping: float,
        *,
        grown: bool,
    ) -> None:
        expected = old.inclusion.sum(where=data.common[model.first] & data.common[model.second]) + FEWEST_EDGES
        self._data, self._share = data, min(float(expected) / (data.common_tests + 1), data.largest_share)
        self.absent = AbsentPairs.of(model, posterior, moments, old.inclusion, data)
        first, second, new = self._newcomers(model)
        ends = np.concatenate([model.first, first]), np.concatenate([model.second, second])
        weights = np.pad(model.weights, (0, len(first)))
        self.widened = replace(model, first=ends[0], second=ends[1], weights=weights)
        self._next = now = Candidates(*map(np.concatenate, zip(old, new, strict=True)))
        self.fit: EdgeFit | None = None
        self.prices: Floats = np.empty(0)
        self.distance = 0.0
        if not len(weights):
            return
        new_sums = self.absent.as_edges(first, second, model, moments)
        sums = EdgeSums(*map(np.concatenate, zip(moments.edges, new_sums, strict=True)))
        self.fit = EdgeFit(self.widened, moments, sums, self.absent, self._shrinkage(now), grown=grown)
        moved, self.prices = self._weigh(now, len(model.first))
        step, distances = self.fit.step(self._shrinkage(moved), damping)
        gain = np.where(step * now.step < 0, 0.6 * now.gain, np.minimum(1.2 * now.gain, 1))
        self._next, self.distance = (
            moved._replace(gain=gain, step=step),
            float(np.quantile(distances, 0.98)) * (1 + damping) ** 2,
        )

    def _shrinkage(self, candidates: Candidates) -> Floats:
        """The prior precision that shrinks each weight by its probability."""
        slopes = slope_of(correlation_of(self.widened.weights))
        shrinkage: Floats = candidates.precision * (1 / candidates.inclusion - 1) * slopes
        return shrinkage

    def _weigh(self, now: Candidates, old: int) -> tuple[Candidates, Floats]:
        """The candidates' new probabilities, and their prices. The first `old` of them were in the model already."""
        assert self.fit
        tests, weights = self.fit.tests, self.widened.weights
        odds = self._log_odds(tests, self.widened.first, self.widened.second)
        is_old, wanted = np.arange(len(weights)) < old, np.maximum(special.expit(odds), 1e-3)
        inclusion = now.inclusion + np.where(is_old, _BLEND * np.sqrt(now.gain), 1) * (wanted - now.inclusion)

        # Expectation propagation's marginal likelihood: that of the normal priors in use, corrected edge by edge.
        correlation = correlation_of(weights)
        normal = tests.score**2 / (tests.precision + now.precision * (1 / now.inclusion - 1))
        prices = self._shrinkage(now) * weights * correlation - EDGE_PRIOR * np.log1p(-(correlation**2))
        prices += normal - 2 * np.logaddexp(0, odds) + self.fit.joint_price / len(weights)
        prices -= 2 * now.inclusion * np.log1p(-self._share) / self._share  # The pairs that are no edges pay too.
        return now._replace(inclusion=inclusion, precision=tests.precision), prices * is_old

    def estimates(self) -> tuple[Floats, Floats]:
        """Each weight as if it were certain to be an edge, with the standard error that its test implies."""
        assert self.fit
        tests, fitted = self.fit.tests, self.fit.unshrunk
        stepped = tests.score / tests.information
        stretch = np.where((tests.deviance > _CLEAR) & (fitted * stepped > 0), fitted / (stepped + 1e-300), 1)
        return stepped * stretch, tests.information**-0.5 * stretch

    def taken(self, model: Copula, length: float) -> tuple[Copula, Candidates]:
        """The model after a share of the step, without the candidates that have faded."""
        widened, moved, before = self.widened, self._next, correlation_of(self.widened.weights)
        change = length * np.clip(moved.gain * moved.step * slope_of(before), -_LONGEST_STEP, _LONGEST_STEP)
        after = before + np.clip(change, (-_STRONGEST - before) / 2, (_STRONGEST - before) / 2)
        kept = np.maximum(moved.inclusion, np.abs(after)) > LEAST_INCLUSION
        model = model.with_edges(widened.first[kept], widened.second[kept], weight_of(after[kept]))
        return model, Candidates(*(part[kept] for part in moved))

    def _log_odds(self, tests: Tests, first: Integers, second: Integers) -> Floats:
        return tests.log_bayes_factor + self._log_prior_odds(first, second)

    def _log_prior_odds(self, first: Integers, second: Integers) -> Floats:
        data = self._data
        weights = data.weights_of(data.known[first] * data.known[second])
        odds: Floats = np.log(self._share / (1 - self._share) * weights)
        return odds

    def _newcomers(self, model: Copula) -> tuple[Integers, Integers, Candidates]:
        """Absent pairs that may be edges. Only each taxon's best come at once, as they may mediate its others."""
        least = 2 * np.log(LEAST_INCLUSION / self._share)
        first, second = self.absent.may_reach(least, model, self._data.sites)
        tests = self.absent.tests(first, second)
        odds = self._log_odds(tests, first, second)
        order = np.argsort(-odds, kind="stable")[: np.count_nonzero(odds > special.logit(LEAST_INCLUSION))]
        ends = np.column_stack([first[order], second[order]]).ravel()
        by_taxon, ranks = np.argsort(ends, kind="stable"), np.empty(len(ends))
        ranks[by_taxon] = np.arange(len(ends)) - np.searchsorted(ends[by_taxon], ends[by_taxon])
        best = ranks.reshape(-1, 2).min(axis=1) < (_NEW_PER_TAXON if len(model.first) else 1)
        chosen = order[best][: _MOST_CANDIDATES - len(model.first)]
        new = Candidates(
            special.expit(odds[chosen]), tests.precision[chosen], np.ones(len(chosen)), np.zeros(len(chosen))
        )
        return first[chosen], second[chosen], new
