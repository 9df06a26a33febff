import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from sympatry.surveys.copula import elimination
from sympatry.surveys.copula.estimator import LatentEstimator
from sympatry.surveys.copula.fitting import fit_copula
from sympatry.surveys.copula.inclusion import EdgeStep
from sympatry.surveys.copula.intervals import Intervals
from sympatry.surveys.copula.model import Copula
from sympatry.surveys.copula.posterior import Posterior


def random_precision(taxa, edges, seed):
    random = np.random.default_rng(seed)
    springs = np.zeros((edges, taxa))
    for spring in springs:
        spring[random.choice(taxa, 2, replace=False)] = 1, random.choice([-1, 1])
    precision = np.eye(taxa) + springs.T @ springs
    scale = np.sqrt(np.diag(np.linalg.inv(precision)))
    return precision * np.outer(scale, scale)


def draw(precision, sites, seed=0):
    return np.random.default_rng(seed).multivariate_normal(np.zeros(len(precision)), np.linalg.inv(precision), sites)


def fit_presences(present, cuts):
    return fit_copula(Intervals.of(np.where(present, cuts, -np.inf), np.where(present, np.inf, cuts)))


@given(st.integers(0, 1000), st.floats(0.1, 5))
def test_any_weights_give_a_correlation_matrix_with_that_inverse(seed, size):
    random = np.random.default_rng(seed)
    first, second = np.triu_indices(8, 1)
    weights = random.normal(0, size, 28) * (random.random(28) < 0.5)
    model = Copula.independent(8).with_edges(first, second, weights)
    assert np.allclose(np.diag(model.correlation), 1)
    assert np.allclose(model.correlation @ model.linked_precision(), np.eye(8), atol=1e-8)
    assert model.weights == pytest.approx(weights, rel=0.02)
    assert model.log_determinant == pytest.approx(np.linalg.slogdet(model.linked_precision())[1])


@pytest.mark.parametrize("factors", [0, 3])
def test_exact_and_missing_values_give_the_conditional_normal(factors):
    loadings = np.random.default_rng(0).normal(0, 0.6, (12, factors))
    model = Copula.of_precision(random_precision(12, 25, 0), loadings)
    values, seen = model.draw(70, np.random.default_rng(1)).T.copy(), np.arange(12) % 2 == 0
    posterior = Posterior(np.where(seen[:, None], values, -np.inf), np.where(seen[:, None], values, np.inf))
    moments = posterior.update(model, sweeps=3)
    total = model.total_correlation()
    inverse = np.linalg.inv(total[np.ix_(seen, seen)])
    assert np.allclose(posterior.cells.mean[~seen], total[np.ix_(~seen, seen)] @ inverse @ values[seen], atol=1e-4)
    assert np.allclose(
        posterior.cells.factors, (loadings.T / model.scales)[:, seen] @ inverse @ values[seen], atol=1e-4
    )
    with_seen = (model.correlation / model.scales)[:, seen]
    assert np.allclose(moments.explained, with_seen @ inverse @ with_seen.T, atol=1e-4)
    density = stats.multivariate_normal.logpdf(values[seen].T, cov=total[np.ix_(seen, seen)]).sum()
    assert moments.log_likelihood - 70 * 6 * np.log(1e-6) == pytest.approx(density, abs=0.01)


def test_intervals_agree_with_rejection_sampling():
    model = Copula.of_precision(random_precision(4, 6, 1), np.array([[0.8], [-0.5], [0.3], [0.9]]))
    lower, upper = np.array([0.3, -np.inf, -0.5, -np.inf]), np.array([np.inf, 0.2, 0.5, 1.0])
    values = model.draw(1_000_000, np.random.default_rng(0))
    inside = values[np.all((values > lower) & (values < upper), axis=1)]
    posterior = Posterior(lower[:, None], upper[:, None])
    moments = posterior.update(model, sweeps=10)
    assert np.allclose(posterior.cells.mean[:, 0], inside.mean(axis=0), atol=0.01)
    assert np.allclose(posterior.cells.variance[:, 0], inside.var(axis=0), atol=0.015)
    assert moments.log_likelihood == pytest.approx(np.log(len(inside) / len(values)), abs=0.02)


def test_dropping_faint_fill_changes_little(monkeypatch):
    precision = random_precision(150, 300, 2)
    present = draw(precision, 64).T.copy() > 0.3

    def solve():
        posterior = Posterior(np.where(present, 0.3, -np.inf), np.where(present, np.inf, 0.3))
        return posterior.update(Copula.of_precision(precision), sweeps=4).explained, posterior.cells.mean

    covariance, mean = solve()
    monkeypatch.setattr(elimination, "_WORK_FOR_FREE", 0)
    monkeypatch.setattr(elimination, "_WORK_PER_TAXON", 40)
    rough_covariance, rough_mean = solve()
    assert 0 < np.abs(rough_mean - mean).max() < 0.03
    assert np.abs(rough_covariance - covariance).max() < 0.003


def test_an_edges_test_hardly_feels_that_its_rivals_are_unsettled():
    values = draw(random_precision(8, 14, 0), 5000)
    fit = LatentEstimator(data := Intervals.of(values, values), np.empty((8, 0)))
    fit.settle(1e-4, 40)
    model, count = fit.model, len(fit.model.weights)
    errors = 0.02 * np.random.default_rng(0).normal(size=count)

    def scores(weights, grown):
        moved = model.with_edges(model.first, model.second, weights)
        moments = fit.posterior.update(moved, 3)
        tests = EdgeStep(moved, fit._candidates, fit.posterior, moments, data, 0.03, grown=grown).fit.tests
        return (tests.score / np.sqrt(tests.information))[:count]

    plain, grown = (np.std(scores(model.weights + errors, own) - scores(model.weights, own)) for own in (False, True))
    assert grown < plain / 2


@pytest.mark.parametrize(("threshold", "correlation"), [(0.0, 0.6), (0.5, -0.5), (1.9, 0.5)])
def test_two_taxa_give_the_tetrachoric_correlation(threshold, correlation):
    present = draw(np.linalg.inv([[1, correlation], [correlation, 1]]), 5000) > threshold
    cuts = -special.ndtri(present.mean(axis=0))

    def excess(rho):
        return stats.multivariate_normal.cdf(-cuts, cov=[[1, rho], [rho, 1]]) - present.all(axis=1).mean()

    fit = fit_presences(present, cuts)
    assert fit.pairs.estimate[0] == pytest.approx(optimize.brentq(excess, -0.95, 0.95), abs=fit.pairs.standard_error[0])


def test_rare_presences_tell_a_mediated_pair_from_direct_ones():
    correlation = np.array([[1, 0.6, 0.6], [0.6, 1, 0.36], [0.6, 0.36, 1]])
    cuts = np.random.default_rng(1).normal([1.2, 2, 2], 0.3, (20_000, 3))
    present = draw(np.linalg.inv(correlation), 20_000) > cuts
    fit = fit_presences(present, cuts)
    assert np.allclose(fit.correlation, correlation, atol=0.07)
    assert fit.pairs.q[:2].max() < 1e-10
    assert abs(fit.pairs.estimate[2]) < 2.5 * fit.pairs.standard_error[2] < 0.2


@pytest.mark.parametrize(
    ("sites", "first", "second", "both"), [(150, 20, 20, 10), (150, 40, 50, 3), (1000, 10, 10, 3), (1000, 100, 100, 0)]
)
def test_the_test_of_two_presences_is_near_fishers(sites, first, second, both):
    present = np.zeros((sites, 2), bool)
    present[:first, 0] = present[first - both : first - both + second, 1] = True
    pairs = fit_presences(present, -special.ndtri(present.mean(axis=0))).pairs
    law = stats.hypergeom(sites, first, second)
    mid_p = min(law.sf(both), law.cdf(both - 1)) + law.pmf(both) / 2
    assert abs(pairs.estimate[0] / pairs.standard_error[0]) == pytest.approx(-special.ndtri(mid_p), rel=0.1)
    assert abs(pairs.estimate[0]) < 0.9
