"""Each family against SciPy's distributions, a general optimiser, brute-force series and simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from sympatry.surveys.marginals import fitting
from sympatry.surveys.marginals.catalogue import FAMILIES
from sympatry.surveys.marginals.fitting import fit_arrays

TRIALS = 7
INVERSE_LINKS = {"": special.expit, "-probit": special.ndtr, "-cloglog": lambda x: -np.expm1(-np.exp(x))}
DISTRIBUTIONS = {
    **{f"binomial{name}": lambda eta, _, f=f: stats.binom(TRIALS, f(eta)) for name, f in INVERSE_LINKS.items()},
    "poisson": lambda eta, _: stats.poisson(np.exp(eta)),
    "negbin": lambda eta, theta: stats.nbinom(theta, theta / (theta + np.exp(eta))),
    "gamma": lambda eta, shape: stats.gamma(shape, scale=np.exp(eta) / shape),
    "beta": lambda eta, phi: stats.beta(phi * special.expit(eta), phi * special.expit(-eta)),
    "gaussian": lambda eta, sd: stats.norm(eta, sd),
}
TRUTH = np.array([0.2, 0.6, -0.4])


def sites(count, seed=0):
    random = np.random.default_rng(seed)
    return np.column_stack([np.ones(count), random.normal(size=(count, 2))]), random.normal(0, 0.3, count), random


def draw(family, eta, random):
    if family == "tweedie":  # phi 1.5, power 1.4
        events = random.poisson(np.exp(0.6 * eta) / (1.5 * 0.6))
        return random.gamma(events * 1.5, 1.5 * 0.4 * np.exp(0.4 * eta))
    if family.startswith("ordinal"):
        below = INVERSE_LINKS[family.removeprefix("ordinal")](np.array([-0.5, 0.4, 1.2]) - eta[:, None])
        return 1.0 * (random.uniform(size=(len(eta), 1)) > below).sum(axis=1)
    return 1.0 * DISTRIBUTIONS[family](eta, 3).rvs(random_state=random)


def fitted(family, count, taxa=1):
    design, offset, random = sites(count)
    values = np.column_stack([draw(family, design @ TRUTH + offset, random) for _ in range(taxa)])
    return fit_arrays(values, design, family, offset=offset, trials=np.full(count, TRIALS))


@pytest.mark.parametrize("family", DISTRIBUTIONS)
def test_fit_and_bounds_agree_with_scipy(family):
    fit = fitted(family, 150)
    y, (block,) = fit.values[:, 0], fit.blocks

    def model(parameters):
        return DISTRIBUTIONS[family](fit.design @ parameters[:3] + fit.offset[:, 0], np.exp(parameters[-1]))

    discrete = hasattr(model(TRUTH), "pmf") and family not in ("gamma", "beta", "gaussian")
    best = optimize.minimize(
        lambda parameters: -(model(parameters).logpmf if discrete else model(parameters).logpdf)(y).sum(),
        np.append(TRUTH, np.ones(block.extra.shape[1])),
    )
    ours = np.append(block.coefficients, block.extra)
    assert fit.log_likelihood[0] == pytest.approx(-best.fun, abs=1e-6)
    assert ours == pytest.approx(best.x, abs=1e-3)
    lower, upper = (bound[:, 0] for bound in fit.latent_bounds())
    assert special.ndtr(upper) == pytest.approx(model(ours).cdf(y), abs=1e-9)
    assert special.ndtr(lower) == pytest.approx(model(ours).cdf(y - discrete), abs=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
def test_intervals_cover_the_true_slopes(family):
    fit = fitted(family, 250, taxa=80)
    errors = fit.gather(lambda block: block.standard_errors[:, 1:3])
    scores = (fit.coefficients[1:] - TRUTH[1:, None]) / errors
    assert fit.converged.all() and not fit.separated.any()
    assert abs(scores.mean()) < 0.25 and 0.82 < scores.std() < 1.18


@pytest.mark.parametrize("family", FAMILIES)
def test_quantiles_invert_the_latent_bounds(family):
    fit = fitted(family, 120, taxa=2)
    lower, upper = fit.latent_bounds()
    assert fit.quantiles((special.ndtr(lower) + special.ndtr(upper)) / 2) == pytest.approx(fit.values, rel=1e-5)


@pytest.mark.parametrize("family", ["negbin", "ordinal", "tweedie", "beta"])
def test_the_mean_is_that_of_the_quantiles(family):
    fit = fitted(family, 200)
    site, grid = np.tile([1.0, 1.0, 0.5], (2000, 1)), (np.arange(2000)[:, None] + 0.5) / 2000
    there = fit.at(site, np.zeros(2000), None)
    assert there.quantiles(grid).mean() == pytest.approx(there.means()[0, 0], rel=0.005)


@pytest.mark.parametrize("power", [1.02, 1.3, 1.7, 1.98])
@pytest.mark.parametrize("phi", [0.01, 0.3, 4])
def test_tweedie_series_match_the_full_sums(power, phi):
    mean, family = 2.0, FAMILIES["tweedie"]
    y = mean * np.exp(np.sqrt(phi) * np.array([-1.5, -0.1, 0, 0.5, 1.5]))
    events = np.arange(1, 20_000)[:, None]
    chances = stats.poisson.pmf(events, rate := mean ** (2 - power) / (phi * (2 - power)))
    amounts = stats.gamma(events * (2 - power) / (power - 1), scale=phi * (power - 1) * mean ** (power - 1))
    eta, shape = np.full(5, np.log(mean)), np.array([[[np.log(phi)]], [[special.logit(power - 1)]]])
    density = family.kernel(y[None], eta, *shape)[0] + family.normaliser(y[None], *shape)
    expected = special.logsumexp(stats.poisson.logpmf(events, rate) + amounts.logpdf(y), axis=0)
    assert density[0] == pytest.approx(expected, abs=1e-6)
    below, above = family.tails(y, eta, *np.repeat(shape[:, 0], 5, axis=1))
    assert above == pytest.approx(np.sum(chances * amounts.sf(y), axis=0), rel=1e-4)
    assert below == pytest.approx(np.exp(-rate) + np.sum(chances * amounts.cdf(y), axis=0), rel=1e-5)


@pytest.mark.parametrize("power", [1.02, 1.3, 1.98])
@pytest.mark.parametrize("phi", [0.01, 4])
def test_the_tweedie_density_of_many_sites_is_that_of_each_few(power, phi):
    y, normaliser = np.exp(np.random.default_rng(0).uniform(-3, 3, (1, 8000))), FAMILIES["tweedie"].normaliser
    shape = np.array([[[np.log(phi)]], [[special.logit(power - 1)]]])
    assert normaliser(y, *shape)[:, :50] == pytest.approx(normaliser(y[:, :50], *shape), abs=1e-3)


def test_bounds_stay_exact_far_into_both_tails():
    values = np.array([0, 260, *[80] * 98], float)[:, None]
    lower, upper = fit_arrays(values, None, "poisson").latent_bounds()
    counts = stats.poisson(values.mean())
    assert (lower[0, 0], upper[0, 0]) == (-np.inf, pytest.approx(special.ndtri(counts.cdf(0))))
    assert [lower[1, 0], upper[1, 0]] == pytest.approx(-special.ndtri(counts.sf([259, 260])))
    assert lower[1, 0] > 15


@pytest.mark.parametrize("family", FAMILIES)
def test_a_missing_value_costs_only_its_cell(family):
    whole = fitted(family, 80, taxa=2)
    values = whole.values.copy()
    values[:10, 0] = np.nan
    gappy = fit_arrays(values, whole.design, family, offset=whole.offset, trials=whole.trials)
    short = fit_arrays(values[10:], whole.design[10:], family, offset=whole.offset[10:], trials=whole.trials[10:])
    assert gappy.log_likelihood == pytest.approx([short.log_likelihood[0], whole.log_likelihood[1]])
    assert gappy.deviance_explained()[0] == pytest.approx(short.deviance_explained()[0], abs=1e-4)
    lower, upper = gappy.latent_bounds()
    assert np.all(lower[:10, 0] == -np.inf) and np.all(upper[:10, 0] == np.inf)


def test_deviance_explained_is_r_squared_for_the_gaussian():
    design, _, random = sites(60)
    y = 1e7 + 1e6 * (design @ TRUTH + random.normal(size=60))
    left = np.linalg.lstsq(design, y)[1][0]
    assert fit_arrays(y[:, None], design, "gaussian").deviance_explained() == pytest.approx(1 - left / (60 * y.var()))


@pytest.mark.parametrize("family", ["binomial", "binomial-probit", "binomial-cloglog", "negbin", "ordinal", "tweedie"])
def test_separation_gives_a_finite_flagged_fit(family):
    design, _, random = sites(40)
    at_the_edge = design[:, 1] == design[:, 1].max()
    fit = fit_arrays(1.0 * np.column_stack([at_the_edge, random.integers(0, 2, 40)]), design, family)
    assert fit.separated.tolist() == [True, False] and fit.converged.all()
    assert 0 < fit.coefficients[1, 0] < 10


def test_the_guard_acts_where_a_linear_programme_finds_separation():
    design, _, random = sites(20)
    values = 1.0 * (design @ random.normal(0, 2, (3, 150)) + random.logistic(size=(20, 150)) > 0)
    values = values[:, np.ptp(values, axis=0) > 0]

    def is_separable(y):
        signed = design * (2 * y - 1)[:, None]
        return optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(20), bounds=(-1, 1)).fun < -1e-9

    separable = np.array([is_separable(y) for y in values.T])
    flagged = fit_arrays(values, design, "binomial").separated
    assert separable.sum() > 20 and flagged[separable].all() and flagged[~separable].mean() < 0.03


def test_the_guard_ignores_a_poor_start():
    design, _, random = sites(300)
    design[:, 1] = np.exp(1.5 * design[:, 1])
    values = np.exp(np.clip(design @ random.normal(0, 0.7, (3, 150)), -8, 8) + random.normal(0, 1.5, (300, 150)))
    fit = fit_arrays(values, design, "gamma")
    assert fit.converged.all() and not fit.separated.any()


@given(st.sampled_from(list(FAMILIES)), st.integers(-8, 8), st.integers(0, 5))
def test_units_origins_and_repeats_of_covariates_change_nothing(family, magnitude, origin):
    plain = fitted(family, 60)
    ones, a, b = plain.design.T
    awkward = np.column_stack([ones, (a + 10.0**origin) * 10.0**magnitude, b, 2 * a - b, 0.1 * ones])
    fit = fit_arrays(plain.values, awkward, family, offset=plain.offset, trials=plain.trials)
    assert fit.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-6)
    assert fit.means() == pytest.approx(plain.means(), abs=1e-3)


@given(st.sampled_from(["poisson", "negbin", "ordinal", "ordinal-cloglog", "tweedie"]), st.integers(0, 10_000))
def test_sparse_wild_counts_give_ordered_bounds_and_finite_fits(family, seed):
    design, _, random = sites(12, seed)
    values = np.floor(np.exp(random.normal(0, 3, (12, 8)))) * (random.uniform(size=(12, 8)) < 0.3)
    values[:2] = [[0], [1]]
    fit = fit_arrays(values, design, family)
    lower, upper = fit.latent_bounds()
    assert np.isfinite(fit.log_likelihood).all() and np.isfinite(fit.coefficients).all()
    assert np.all(lower <= upper) and np.all(lower < np.inf) and np.all(upper > -np.inf)


def test_blocks_and_mixed_families_do_not_touch_each_other(monkeypatch):
    together = fitted("negbin", 90, taxa=6)
    monkeypatch.setattr(fitting, "_BLOCK_CELLS", 100)
    mixed = fit_arrays(together.values, together.design, ["negbin", "ordinal"] * 3, offset=together.offset)
    assert len(mixed.blocks) == 6
    assert mixed.coefficients[:, ::2] == pytest.approx(together.coefficients[:, ::2], abs=1e-6)
