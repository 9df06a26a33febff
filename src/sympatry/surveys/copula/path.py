"""The path from no edges to many, and the criteria that choose a step of it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from sympatry.core.arrays import Floats, Integers

CRITERIA = ("posterior", "ebic", "bic", "aic")

_FIRST_EDGE = 2 * math.log(2)  # The empty graph is twice as likely beforehand as any other number of edges.
_STRIDE = 0.87


@dataclass(frozen=True)
class Step:
    """The edges at one penalty.

    Attributes:
        pairs: Where each edge comes in the order of `numpy.triu_indices`.
        log_likelihood: The gain that the edges bring.
    """

    penalty: float
    pairs: Integers
    partial_correlations: Floats
    log_likelihood: float
    converged: bool


@dataclass(frozen=True)
class Prices:
    """What the criteria charge for edges among so many sites and tested pairs.

    `occam` is the extended BIC's price of one edge, were there no others to choose from: the log of the variance of
    its prior over that of its estimate. `log_odds` are those that a typical pair is an edge, before its own data are
    seen. The published method has none.
    """

    sites: float
    occam: float
    tests: float
    log_odds: float | None = None

    @property
    def criteria(self) -> tuple[str, ...]:
        return CRITERIA[self.log_odds is None :]

    def as_deviance(self, log_bayes_factors: Floats) -> Floats:
        """The deviance at which a typical pair has this Bayes factor."""
        return (2 * log_bayes_factors + self.occam) / -math.expm1(-self.occam)

    def probabilities(self, evidence: Floats) -> Floats:
        """That pairs are edges. The criterion `posterior` takes those above a half."""
        chances: Floats = special.expit((evidence - self.of("posterior", 1)) * -math.expm1(-self.occam) / 2)
        return chances

    def of(self, name: str, edges: Integers | int) -> Floats:
        count = np.asarray(edges, float)
        if name == "posterior":
            return np.asarray(count * self.as_deviance(-np.asarray(self.log_odds)))
        if name != "ebic":
            return np.asarray(count * (2.0 if name == "aic" else math.log(self.sites)))
        # Chen and Chen's (2008) extension counts the graphs of this size. It must not fall past half of all pairs.
        chosen = np.minimum(count, self.tests / 2)
        graphs = -np.log1p(self.tests) - special.betaln(chosen + 1, self.tests - chosen + 1)
        price: Floats = count * self.occam + 2 * graphs + _FIRST_EDGE * (count > 0)
        return price

    def of_next(self, name: str, edges: int) -> float:
        return float(self.of(name, edges + 1) - self.of(name, edges))

    def criterion(self, name: str, step: Step) -> float:
        """Relative to the empty graph. Lower is better."""
        return float(self.of(name, len(step.pairs))) - 2 * step.log_likelihood

    def choose(self, penalty: str | float, steps: list[Step]) -> int:
        """The step that a criterion prefers, or that has the given penalty."""
        if isinstance(penalty, str):
            return int(np.argmin([self.criterion(penalty, step) for step in steps]))
        return int(np.argmin([abs(step.penalty - penalty) for step in steps]))


def deviance_of(penalty: float, sites: float) -> float:
    """The likelihood ratio statistic for this correlation between two taxa with exact values."""
    return -sites * math.log1p(-min(penalty**2, 1 - 1e-12))


def penalty_of(deviance: float, sites: float) -> float:
    return math.sqrt(-math.expm1(-max(deviance, 0) / sites))


def cut_path(evidence: Floats, estimates: Floats, prices: Prices, penalty: str | float, converged: bool) -> list[Step]:
    """Steps that keep the pairs whose evidence, on the scale of a deviance, passes ever lower cuts.

    The best cut of each criterion is among them, but that of AIC only if it is asked for.
    """
    names = CRITERIA if penalty == "aic" else CRITERIA[:-1]
    asked = [] if isinstance(penalty, str) else [penalty]
    lowest = min(
        [
            *(prices.of_next(name, 1) for name in names if name != "ebic"),
            *(deviance_of(own, prices.sites) for own in asked),
        ]
    )
    order = np.flatnonzero(evidence > lowest) if lowest > 0 else np.arange(len(evidence))
    order = order[np.argsort(-evidence[order], kind="stable")]
    ranked = np.maximum(evidence[order], 0)
    gains = np.concatenate([[0], np.cumsum(ranked)])

    def step(own: float, count: int | None = None) -> Step:
        count = (
            len(order) if own == 0 else int(np.sum(ranked > deviance_of(own, prices.sites))) if count is None else count
        )
        return Step(own, order[:count], estimates[order[:count]], float(gains[count]) / 2, converged)

    steps = [step(own) for own in asked]
    for name in names:
        count = int(np.argmin(prices.of(name, np.arange(len(gains))) - gains))
        around = np.concatenate([[np.inf], ranked, [0]])[count : count + 2]
        steps.append(step(penalty_of(np.clip(prices.of_next(name, count), around[1], around[0]), prices.sites), count))
    own = penalty_of(float(evidence.max()), prices.sites) * (1 + 1e-6)
    while own > max(penalty_of(lowest, prices.sites), 0.01):
        steps.append(step(own))
        own *= _STRIDE
    # Of steps with the same edges the first stays, so that what was asked for is there.
    return sorted({len(one.pairs): one for one in steps[::-1]}.values(), key=lambda one: len(one.pairs))
