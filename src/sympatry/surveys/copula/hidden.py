"""Choosing the number of hidden factors, by the same deviance that the edges and loadings minimise.

Edges come first, so that a hub which was observed is not taken for a factor. Factors are then added, and dropped, for
as long as the deviance falls.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.linalg import eigsh

from sympatry.core.arrays import Floats
from sympatry.surveys.copula.constants import (
    DEVIANCE_ERROR,
    HUB_DISCOUNT,
    HUB_DOUBT,
    HUB_PARTNERS,
    HUB_SHARE,
    MOST_FACTORS,
    PAIR_SHARE,
    SITES_PER_FACTOR,
    TAXA_PER_FACTOR,
)
from sympatry.surveys.copula.estimator import LatentEstimator
from sympatry.surveys.copula.intervals import Intervals

# How near the optimum, in squared standard errors, a fit must be to be compared and to be reported.
_NEAR, _SETTLED = 0.3, 0.02
_SETTLED_IF_LARGE = 0.05  # Among very many pairs, a few are always entering or leaving.
_FIRST_ROUNDS, _ROUNDS_TO_COMPARE, _MOST_ROUNDS = 4, 20, 60
# An eigenvalue this many times the largest of chance is added without a trial. Too many factors are a safer start than
# too few, but only where there are trials enough to drop them again.
_LIKELY, _PLAIN = 1.3, 2.0
# A fit that seems settled may yet gain this share of its edges' price, given up to so many more rounds.
_UNSETTLED, _PATIENCE = 0.25, 60
# Among more sites than this, even what unfinished edges leave passes for a factor, so it must be as strong as here.
_SITES_WITHOUT_TRIAL = 20_000
_FEW_TRIALS, _FAR = 8, 1.0
_STEPS_LEFT = 4  # What a fit has yet to gain, in times its last gain.
_PROMISING, _IDLE = 0.8, 0.9  # the shares of the edges' price that a new factor leaves
_DENSE_TAXA = range(5, 41)  # enough pairs to learn a prior from, and few enough that a model with them all is quick
_WORK_FOR_TRIALS = 1.5e7
_LARGEST_Z = 6.0


def most_factors(data: Intervals) -> int:
    return min(MOST_FACTORS, data.taxa // TAXA_PER_FACTOR, int(data.freedom / SITES_PER_FACTOR))


def fit_latent(data: Intervals, factors: int | None = None) -> tuple[LatentEstimator, bool]:
    """The fit with this many factors, or by default the best number, and whether it converged."""
    whole = data.common.all() or data.common.sum() < TAXA_PER_FACTOR * (factors or 0)
    best = _search(data if whole else data.of_taxa(data.common), factors)
    stuck = _is_stuck(best)
    if not factors and data.taxa in _DENSE_TAXA and (best.model.factors or best.partners.any()):
        best = _sparse_or_dense(best)
    if not whole and best.dense:
        best = LatentEstimator(data, np.empty((data.taxa, 0)), dense=True)
    elif not whole:
        best = best.continued(data, best.model.among(data.common))
    if stuck:
        best.settle(_NEAR, 0 if whole else _FIRST_ROUNDS)
        return best, False
    best.settle(_NEAR, _FIRST_ROUNDS)
    best.creep(_patience(data))
    tolerance = _SETTLED if _patience(data) else _SETTLED_IF_LARGE
    return best, best.settle(tolerance, _MOST_ROUNDS) or best.distance < _NEAR


def _search(data: Intervals, factors: int | None) -> LatentEstimator:
    most = most_factors(data) if factors is None else factors
    affordable = _affordable_trials(data)
    margin = _LIKELY if affordable >= most else _PLAIN
    margin *= max(data.freedom / _SITES_WITHOUT_TRIAL, 1)
    best = LatentEstimator(data, np.empty((data.taxa, 0)))
    best.settle(_NEAR, _FIRST_ROUNDS)
    while best.model.factors < most and (trial := _with_unexplained(best, most, margin)):
        best = trial
        best.settle(_NEAR, _FIRST_ROUNDS + 2)
    untried, forced = best.model.factors, factors is not None
    if not forced and _is_stuck(best):
        return best
    if not forced and untried == most > 0 and not best.settle(_FAR, _ROUNDS_TO_COMPARE):
        return best  # Fewer factors would leave even more to the edges.
    allowed = iter(range(most if forced else affordable))
    best = _add_factors(best, most, allowed, forced=forced)
    while not forced and untried and best.model.factors:
        trials = (trial for _, trial in zip(allowed, _with_fewer(best), strict=False))
        if not (better := next((trial for trial in trials if _beats(trial, best)), None)):
            break
        best = better
    return best


def _sparse_or_dense(best: LatentEstimator) -> LatentEstimator:
    best.settle(_SETTLED, _ROUNDS_TO_COMPARE)
    to_beat = best.deviance - _hub_discount(best, best.partners, best.edge_prices)
    dense = LatentEstimator(best.data, np.empty((best.data.taxa, 0)), dense=True)
    dense.settle(_SETTLED, _FIRST_ROUNDS + 1)
    for _ in range(_ROUNDS_TO_COMPARE):
        # It gains by fits and starts, so one round says little of what is to come.
        if dense.distance < _SETTLED or dense.deviance - to_beat > dense.gain_in(_STEPS_LEFT) + DEVIANCE_ERROR:
            break
        dense.advance()
    return dense if dense.deviance < to_beat else best


def _affordable_trials(data: Intervals) -> int:
    """Each trial is a whole fit. A large table gets few, as one weak factor more or less changes little there."""
    return max(1, int(_WORK_FOR_TRIALS / (data.sites * data.taxa * (1 + data.taxa / 300))))


def _patience(data: Intervals) -> int:
    return min(_affordable_trials(data) // 4, _PATIENCE)


def _is_costly(data: Intervals) -> bool:
    return _patience(data) < _PATIENCE


def _is_stuck(fit: LatentEstimator) -> bool:
    """Whether a large fit has had its rounds and is far from settled, as happens where edges are anything but sparse.

    Its deviance then compares with no other, and more rounds would cost minutes.
    """
    large = _affordable_trials(fit.data) < _FEW_TRIALS
    fit.settle(_NEAR, _ROUNDS_TO_COMPARE - fit.rounds * large)
    return large and fit.distance > _FAR


def _add_factors(best: LatentEstimator, most: int, allowed: Iterator[int], *, forced: bool) -> LatentEstimator:
    start: LatentEstimator | None = best
    while start and start.model.factors < most:
        start.settle(_NEAR, _ROUNDS_TO_COMPARE)
        trials, start, second_try = _with_more(start, forced=forced), None, start is not best
        for _, trial in zip(allowed, trials, strict=False):
            if _beats(trial, best) or forced:
                start = best = trial
                break
            # One of two gradients may replace many edges and yet not pay alone, so it gets one more step.
            if not second_try and trial.edges.prices.sum() < _PROMISING * best.edges.prices.sum():
                start = trial
    return best


def _beats(trial: LatentEstimator, best: LatentEstimator) -> bool:
    """Whether a trial is better once both have nearly settled. Before that, their deviances are rough."""
    best.settle(_NEAR, _ROUNDS_TO_COMPARE)
    trial.settle(_NEAR, _FIRST_ROUNDS + 1)
    dropping = trial.model.factors < best.model.factors
    # Edges that stand in for a strong gradient never settle, and their deviance then means nothing.
    if best.distance > _FAR and not dropping:
        return True
    hurried = not dropping and _is_costly(best.data)
    for _ in range(_ROUNDS_TO_COMPARE):
        behind, price = _lead(best, trial), trial.edges.prices.sum()
        # A new factor that is behind, and has let the edges come back, would change little even if it caught up.
        idle = hurried and behind > DEVIANCE_ERROR and price > _IDLE * best.edges.prices.sum() > 0
        if idle or trial.distance < _NEAR or behind > _STEPS_LEFT * abs(trial.progress) + _UNSETTLED * price:
            break
        trial.advance()
    # The fit with fewer factors has more edges to trade for loadings, and so more to gain from waiting.
    unsettled = _UNSETTLED * max(fit.edges.prices.sum() for fit in (best, trial))
    if -unsettled * dropping < _lead(trial, best) < unsettled:
        for fit in (best, trial):
            fit.creep(_patience(fit.data))
    # In a tie a factor stays: a missing one makes false edges, where a spare one only costs some power.
    return _lead(trial, best) > DEVIANCE_ERROR * dropping and not (dropping and trial.distance > _FAR)


def _lead(one: LatentEstimator, other: LatentEstimator) -> float:
    """How much better one fit is than another with more or fewer factors."""
    if one.model.factors < other.model.factors:
        return -_lead(other, one)
    squares = np.sort(np.linalg.svd(one.model.loadings, full_matrices=False)[0] ** 2, axis=0)
    if squares[-2:].sum(axis=0).max() > PAIR_SHARE:
        return -np.inf
    discount = _hub_discount(other, other.partners - one.partners, other.edge_prices - one.edge_prices)
    return other.deviance - discount - one.deviance


def _hub_discount(fit: LatentEstimator, replaced: Floats, prices: Floats) -> float:
    """A factor fits a hub as well as the hub's own edges do, and is cheaper. So where many of the edges that a rival
    replaces belong to one taxon, those are let off part of their price.
    """
    hub = replaced.argmax()
    if replaced[hub] < max(HUB_PARTNERS, HUB_SHARE * replaced.sum() / 2):
        return 0.0
    # A taxon that only follows a gradient closely leaves its partners associated. That deviance counts against it.
    follows = fit.model.correlation[hub] * np.sqrt(fit.data.known) * (np.arange(fit.data.taxa) != hub)
    weights = np.triu(np.outer(follows, follows), 1)
    left = np.sum(weights * _in_errors(fit.edges.absent.score, fit)) / np.linalg.norm(weights)
    return float(max(HUB_DISCOUNT * prices[hub] - HUB_DOUBT * max(float(left), 0) ** 2, 0))


def _with_unexplained(fit: LatentEstimator, most: int, margin: float) -> LatentEstimator | None:
    """A start with factors along what the model leaves unexplained, if that is `margin` times more than chance."""
    data = fit.data
    known = data.known.astype(np.float32)
    weights = data.weights_of(np.maximum(np.outer(known, known), 1e-8))
    scores = np.clip(_in_errors(fit.edges.absent.score, fit), -_LARGEST_Z, _LARGEST_Z) * np.sqrt(weights)
    sizes, axes = _leading(scores, most - fit.model.factors)
    # About the largest eigenvalue that so many independent taxa would give (Marchenko and Pastur 1967).
    sums = weights.sum(axis=1)
    taxa = np.sum(sums**2) / sums.sum()
    chance = 2 * np.sqrt(taxa) + taxa / np.sqrt(data.freedom)
    count = int(np.sum(sizes > margin * chance))
    new = _as_loadings(2 * sizes[:count], axes[:, :count], data)
    return LatentEstimator(data, np.hstack([fit.model.loadings, new]), edges_after=2) if count else None


def _with_more(fit: LatentEstimator, *, forced: bool) -> Iterator[LatentEstimator]:
    """Starts with one more factor: along what the model leaves unexplained, and then along what its edges explain."""
    if trial := _with_unexplained(fit, fit.model.factors + 1, 1):
        yield trial
    if not forced and _is_costly(fit.data) and not fit.partners.any():
        return
    new = _as_loadings(*_leading(_in_errors(fit.moments.excess + fit.moments.explained, fit), 1), fit.data)
    yield LatentEstimator(fit.data, np.hstack([fit.model.loadings, new]), edges_after=1)


def _with_fewer(fit: LatentEstimator) -> Iterator[LatentEstimator]:
    """Starts without the weakest factor, and without the one that most nearly is one taxon."""
    loadings = fit.model.loadings
    weakest = np.linalg.svd(loadings * (np.sqrt(fit.data.known) / fit.model.scales)[:, None], full_matrices=False)[2][
        -1
    ]
    leverage = loadings @ np.linalg.pinv(loadings.T @ loadings)
    narrowest = leverage[np.sum(leverage * loadings, axis=1).argmax()]
    distinct = abs(weakest @ narrowest) < 0.9 * np.linalg.norm(narrowest)
    for direction in [weakest, narrowest][: 1 + distinct]:
        yield LatentEstimator(fit.data, loadings @ np.linalg.qr(direction[:, None], mode="complete").Q[:, 1:])


def _in_errors(products: Floats, fit: LatentEstimator) -> Floats:
    absent = fit.edges.absent
    errors: Floats = absent.sites.as_matrix()
    errors /= np.maximum(absent.information, absent.squares)
    return np.multiply(products, np.sqrt(errors, out=errors), out=errors)


def _leading(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of a matrix without its diagonal, largest first, and their vectors."""
    np.fill_diagonal(matrix, 0)
    if len(matrix) < 200:
        sizes, axes = np.linalg.eigh(matrix)
    else:
        sizes, axes = eigsh(matrix, count, which="LA", v0=np.abs(matrix).sum(axis=1), tol=1e-5)
    return sizes[::-1][:count].astype(float), axes[:, ::-1][:, :count].astype(float)


def _as_loadings(sizes: Floats, axes: Floats, data: Intervals) -> Floats:
    loadings = axes * np.sqrt(np.maximum(sizes, 1) / np.sqrt(data.freedom) / (data.known[:, None] + 0.05))
    bounded: Floats = np.clip(loadings * np.where(loadings.sum(axis=0) < 0, -1, 1), -1, 1)
    return bounded
