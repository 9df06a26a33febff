import numpy as np
import pandas as pd
import pytest

import sympatry
from sympatry import InputError

SITES = pd.Index([f"s{number}" for number in range(400)], name="site")


@pytest.fixture(scope="module")
def covariates():
    random = np.random.default_rng(0)
    columns = {"depth": random.uniform(0, 30, 400), "soil": random.choice(list("abcd"), 400)}
    return pd.DataFrame(columns | {"lat": random.uniform(50, 50.1, 400), "lon": random.uniform(8, 8.15, 400)}, SITES)


def counts(log_means):
    return pd.DataFrame(np.random.default_rng(1).poisson(np.exp(log_means)).T, SITES).add_prefix("taxon")


def test_curves_levels_and_surfaces_are_recovered(covariates):
    depth, soil, lat, lon = (covariates[name].to_numpy() for name in covariates)
    shapes = [-(((depth - 12) / 9) ** 2), 0.05 * depth, 1.0 * (soil == "b"), np.sin(60 * lat) * np.cos(40 * lon)]
    truth = 2 + np.array(shapes)
    marginals = sympatry.fit_marginals(counts(truth), covariates, family="poisson")
    assert marginals.settings["formula"] == "~ s(depth) + s(soil) + s(lon, lat)"
    assert np.abs(np.log(marginals.predict()) - truth.T).mean().max() < 0.2
    slope = marginals.coefficients.set_index(["taxon", "term"]).loc[("taxon1", "depth")]
    assert abs(slope["estimate"] - 0.05) < 3 * slope["standard_error"] < 0.01
    assert np.allclose(marginals.predict(covariates[::-1]), marginals.predict()[::-1])
    unseen = marginals.predict(covariates[:1].assign(soil="z"))["taxon2"].item()
    assert np.exp(2) < unseen < np.exp(3)


@pytest.mark.parametrize("family", ["poisson", "gaussian", "ordinal"])
def test_useless_covariates_are_shrunk_away(covariates, family):
    noise = pd.DataFrame(np.random.default_rng(2).normal(size=(400, 20)), SITES).add_prefix("noise")
    table = counts(np.zeros((15, 400))) * (1000 if family == "gaussian" else 1)
    marginals = sympatry.fit_marginals(table, covariates.join(noise), family=family)
    assert len(marginals.terms) > 200
    assert marginals._fit.terms_spent.mean() < 6


def test_covariates_that_say_the_same_fit_as_one_does():
    truth = sympatry.simulate_community(100, 40, effort=1, curved=1, seed=2)
    once = truth.covariates
    repeated = once.assign(**{f"{name}_{times}": times * once[name] for name in once for times in (2, 3, 4)})
    one, other = (
        sympatry.fit_marginals(truth.table, own, family="negbin").latent_bounds()[1] for own in (once, repeated)
    )
    assert np.abs(one - other).mean() < 0.06


def test_held_out_predictors_agree_with_refitting(covariates):
    few = covariates[:40][["depth"]]
    table = counts(np.sin(covariates["depth"].to_numpy() / 5 + np.arange(30)[:, None]) + 2)[:40]
    marginals = sympatry.fit_marginals(table, few, family="poisson")
    whole, site = marginals._fit, int(few["depth"].argmax())
    without = marginals.refitted(np.arange(40) != site)._fit.at(whole.design, whole.offset, None)
    change, expected = (np.log(fit.means() / whole.means())[site] for fit in (whole.held_out(), without))
    assert np.abs(change - expected).mean() < 0.3 * np.abs(expected).mean()


def test_a_given_formula_is_fitted_as_written(covariates):
    table = counts(np.ones((3, 400)))
    assert sympatry.fit_marginals(table, covariates, formula="~ depth", family="poisson").terms == (
        "(Intercept)",
        "depth",
    )
    renamed = covariates.rename(columns={"lat": "across", "lon": "along"})
    named = sympatry.fit_marginals(
        table, renamed, formula="~ s(depth) + soil", coordinates=["across", "along"], family="poisson"
    )
    assert named.settings["formula"] == "~ s(depth) + soil + s(across, along)"
    assert [smooth.kind for smooth in named._recipe.smooths] == ["curve", "surface"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "~ s(depth):soil"}, "stands alone"),
        ({"formula": "~ s(log(depth))"}, "stands alone"),
        ({"formula": "~ s(depth, soil)"}, "where a number is needed"),
        ({"coordinates": ["lat", "lat"]}, "two different"),
        ({"coordinates": ["lat", "long"]}, "Did you mean 'lon'"),
        ({"min_sites": 500}, "found at 500 sites"),
    ],
)
def test_bad_smooths_are_explained(covariates, options, message):
    with pytest.raises(InputError, match=message):
        sympatry.fit_marginals(counts(np.ones((3, 400))), covariates, family="poisson", **options)
