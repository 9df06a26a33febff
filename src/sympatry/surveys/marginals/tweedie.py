"""The Tweedie family, for biomass and cover: a Poisson number of gamma amounts, hence exact zeros.

The density and the tails are series over that number (Dunn and Smyth 2005).
"""

import numpy as np
from scipy import special

from sympatry.core.arrays import Floats, Integers
from sympatry.core.compiled import vector_kernel
from sympatry.surveys.marginals.family import Cells, Distribution, Limit, bounded_exp

_TERMS = 36
_FADED = 1e-9
_STEPS_PER_RISE = 8  # of the log amount. The density has ripples about as wide as the power is above 1.


class Tweedie(Distribution):
    """Log link; variance phi * mean^power. The extra parameters are log phi and logit(power - 1)."""

    continuous = True
    # The power stays within 1.01 and 1.99, as in mgcv.
    extra_range = ((-30.0, -4.6), (30.0, 4.6))

    def limits(self, trials: Floats | None) -> list[Limit]:
        return [Limit(lambda values: values < 0, "values from 0. Correct it, or use gaussian")]

    def describe(self, extra: Floats) -> dict[str, Floats]:
        return {"dispersion": np.exp(extra[:, 0]), "power": 1 + special.expit(extra[:, 1])}

    def first_extra(self, cells: Cells, mean: Floats) -> Floats:
        # At power 1.5 the share of zeros, exp(-2 sqrt(mean) / phi), tells phi more steadily than the variance does.
        zeros = cells.mean(1.0 * (cells.y == 0))
        from_zeros = -2 * cells.mean(np.sqrt(mean)) / np.log(np.clip(zeros, 1e-9, 1 - 1e-9))
        from_variance = cells.mean((cells.y - mean) ** 2 / mean**1.5)
        phi = np.where(zeros > 0.1, from_zeros, from_variance)
        return np.column_stack([np.log(phi + 1e-12), np.zeros(len(phi))])

    def kernel(self, y: Floats, eta: Floats, *shape: Floats) -> tuple[Floats, Floats, Floats]:
        rise = special.expit(shape[1])
        decay = bounded_exp(-rise * eta - shape[0])
        observed, expected = y * decay, bounded_exp(eta) * decay
        return -observed / rise - expected / (1 - rise), observed - expected, rise * observed + (1 - rise) * expected

    def normaliser(self, y: Floats, *shape: Floats) -> Floats:
        taxon, site = np.nonzero(y)
        log_amount, (log_phi, logit) = np.log(y[taxon, site]), (own[:, 0] for own in shape[:2])
        result, rise = np.zeros_like(y), special.expit(logit)
        # Beyond its leading term the series is smooth, so for many sites it is interpolated. The steps are powers of
        # two, so that they stay the same over the small differences that give derivatives.
        step = 2 ** np.floor(np.log2(rise.min() / _STEPS_PER_RISE))
        first, last = log_amount.min(initial=0) // step - 1, log_amount.max(initial=0) // step + 3
        if 2 * (last - first) * len(y) < len(taxon):
            grid, own = np.broadcast_arrays(np.arange(first, last) * step, np.arange(len(y))[:, None])
            table = _series(grid.ravel(), own.ravel(), log_phi, logit).reshape(grid.shape)
            rest = _interpolate(table, taxon, log_amount / step - first)
        else:
            rest = _series(log_amount, taxon, log_phi, logit)
        result[taxon, site] = rest + _leading(log_amount, log_phi[taxon], rise[taxon])
        return result

    def tails(self, y: Floats, eta: Floats, *shape: Floats) -> tuple[Floats, Floats]:
        rise, mean = special.expit(shape[1]), bounded_exp(eta)
        rate = bounded_exp((1 - rise) * eta - shape[0]) / (1 - rise)
        below, above = np.exp(-rate), -np.expm1(-rate)
        # Only the tail away from the mean has its weight on the numbers that are likely at y.
        for cells, near, far, gamma_tail in (
            ((y > 0) & (y < mean), below, above, special.gammainc),
            (y >= mean, above, below, special.gammaincc),
        ):
            # A tail's terms spread as the Poisson does, which is wider than the density's.
            count = int(_TERMS / np.sqrt(rise[cells].min(initial=1)))
            first, stride = _likely_numbers(y[cells], shape[0][cells], rise[cells], count)
            series = stride * _tail_series(
                first, stride, count, np.exp(-shape[1][cells]), rate[cells], y[cells] / mean[cells], gamma_tail
            )
            near[cells] = series + below[cells] if near is below else series
            far[cells] = 1 - near[cells]
        return below, above

    def widen(self, score: Floats, y: Floats, eta: Floats, *shape: Floats) -> tuple[Floats, Floats]:
        return np.where(y > 0, score, -np.inf), score

    def invert(self, chance: Floats, eta: Floats, *shape: Floats) -> Floats:
        from scipy.optimize import elementwise

        def excess(log_amount: Floats, wanted: Floats, *rest: Floats) -> Floats:
            flat = (part.ravel() for part in np.broadcast_arrays(bounded_exp(log_amount), *rest))
            return self.tails(*flat)[0].reshape(log_amount.shape) - wanted

        y = np.zeros_like(chance)
        some = chance > self.tails(y, eta, *shape)[0]
        if some.any():
            given = tuple(part[some] for part in (np.minimum(chance, 1 - 1e-12), eta, *shape))
            search = elementwise.bracket_root(excess, eta[some] - 1, eta[some] + 1, args=given, maxiter=9)
            root = elementwise.find_root(excess, search.bracket, args=given, tolerances={"xatol": 1e-8})
            # No bracket is found only for amounts too small for floating point.
            y[some] = np.where(search.success, np.exp(root.x), 0)
        return y


def _likely_numbers(y: Floats, log_phi: Floats, rise: Floats, count: int) -> tuple[Floats, Floats]:
    """The first of the numbers of events that matter to each amount. Where they are many, a stride is taken."""
    mode = np.minimum(y ** (1 - rise) * np.exp(-log_phi) / (1 - rise), 1e12)
    stride = np.maximum(np.floor(np.sqrt(mode * rise) / 1.5), 1)
    first = np.maximum(np.round(mode) - stride * (count // 2 - 1), 1)
    return first, stride


def _leading(log_amount: Floats, log_phi: Floats, rise: Floats) -> Floats:
    """The leading term of the normaliser, which is minus the kernel of a perfect fit."""
    return bounded_exp((1 - rise) * log_amount - log_phi) / (rise * (1 - rise))


def _series(log_amount: Floats, taxon: Integers, log_phis: Floats, logits: Floats) -> Floats:
    """The normaliser of each amount, less its leading term."""
    log_phi, rise, size = log_phis[taxon], special.expit(logits)[taxon], np.exp(-logits)[:, None]
    first, stride = _likely_numbers(np.exp(log_amount), log_phi, rise, _TERMS)
    numbers = first[:, None] + stride[:, None] * np.arange(_TERMS)
    slope = size[taxon, 0] * (log_amount - np.log(rise) - log_phi) - np.log1p(-rise) - log_phi
    largest = numbers.max(initial=1)
    if largest * len(size) < numbers.size:
        gammas = _log_gammas(np.arange(1, largest + 1), size)[taxon[:, None], numbers.astype(np.intp) - 1]
    else:
        gammas = _log_gammas(numbers, size[taxon])
    terms = numbers * slope[:, None] - gammas
    peak = terms.max(axis=1)
    total: Floats = peak + np.log(np.exp(terms - peak[:, None]).sum(axis=1) * stride) - log_amount
    return total - _leading(log_amount, log_phi, rise)


@vector_kernel
def _interpolate(table: Floats, rows: Integers, places: Floats) -> Floats:
    """By the cubic through the four nearest columns."""
    values = np.empty(len(places))
    for i in range(len(places)):
        row, column = rows[i], min(max(int(places[i]), 1), table.shape[1] - 3)
        t = places[i] - column
        inner = (t + 1) * (t - 2) * ((t - 1) * table[row, column] - t * table[row, column + 1]) / 2
        values[i] = inner + t * (t - 1) * ((t + 1) * table[row, column + 2] - (t - 2) * table[row, column - 1]) / 6
    return values


def _tail_series(
    first: Floats, stride: Floats, count: int, size: Floats, events: Floats, ratio: Floats, gamma_tail: np.ufunc
) -> Floats:
    """The chance of each number of events times the tail of their sum, added up until the terms fade."""
    total, live = np.zeros(len(first)), np.arange(len(first))
    for term in range(count):
        number, rate, own = first[live] + term * stride[live], events[live], size[live]
        chance = np.exp(number * np.log(rate) - rate - special.gammaln(number + 1))
        added = chance * gamma_tail(number * own, own * rate * ratio[live])
        total[live] += added
        if not len(live := live[added >= _FADED * total[live]]):
            break
    return total


def _log_gammas(numbers: Floats, size: Floats) -> Floats:
    return special.gammaln(numbers + 1) + special.gammaln(numbers * size)
