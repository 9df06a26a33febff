"""What real surveys have besides edges: effort, hidden gradients, curved niches, patches and repeated visits."""

import re

import numpy as np
import pandas as pd
import pytest

import sympatry

FEATURES = {
    "hidden": {"hidden": 2},
    "effort": {"effort": 1},
    "curved": {"curved": 1},
    "spatial": {"spatial": 1},
    "all": {"hidden": 2, "effort": 1, "curved": 1, "spatial": 1},
}


def pairs_of(edges):
    return set(edges[["taxon_a", "taxon_b"]].itertuples(index=False, name=None))


def fitted(sites=400, taxa=30, family="negbin", **features):
    truth = sympatry.simulate_community(sites, taxa, family=family, **features)
    return truth, sympatry.graph(truth.table, truth.covariates, family=family)


@pytest.mark.parametrize("name", FEATURES)
def test_the_graph_is_found_through_each_feature(name):
    truth, graph = fitted(shape="chain", **FEATURES[name])
    right = len(pairs_of(graph.edges) & pairs_of(truth.edges))
    assert 2 * right / (len(graph.edges) + len(truth.edges)) > 0.85
    plain = sympatry.graph(truth.table, truth.covariates[["x1", "x2"]], family="negbin", formula="~ x1 + x2", hidden=0)
    assert len(pairs_of(plain.edges) - pairs_of(truth.edges)) > len(graph.edges) - right


@pytest.mark.parametrize(
    "features",
    [
        {"hidden": 3, "hidden_strength": 0.6},
        {"effort": 1, "effort_groups": 2},
        {"effort": 1, "empty": 0.15},
        {"shares": True},
        {"spatial": 1, "patch": 0.5},
        {"curved": 1},
    ],
    ids=str,
)
@pytest.mark.parametrize("family", ["negbin", "gamma"])
def test_no_feature_makes_edges(features, family):
    if family == "gamma" and "empty" in features:
        family = "ordinal"
    assert (
        np.mean([len(fitted(300, 25, family, shape="none", seed=seed, **features)[1].edges) for seed in range(3)]) <= 2
    )


def test_the_run_says_what_it_found():
    truth, graph = fitted(500, 30, **FEATURES["all"])
    fold, patch = re.search(
        r"effort varies ([\d.]+)-fold; 2 hidden gradients; patches of about ([\d.]+) km", graph.summary()
    ).groups()
    assert np.log(float(fold)) == pytest.approx(2.563 * truth.taxa["effort"].median(), rel=0.25)
    # The simulated correlation, exp(-d² / 2 patch²), falls to a half at 1.18 patch.
    assert float(patch) == pytest.approx(2 * 1.18 * 1.5, rel=0.35)
    assert np.corrcoef(graph.hidden_scores["effort"], truth.sites["effort1"])[0, 1] > 0.8


def test_groups_of_taxa_have_their_own_effort():
    assert list(fitted(effort=1, effort_groups=2, shape="none")[1].hidden_loadings) == ["effort_1", "effort_2"]


@pytest.mark.parametrize("family", ["binomial", "gaussian"])
@pytest.mark.parametrize("partners", [12, 29])
def test_an_observed_hub_stays_a_hub(family, partners):
    random = np.random.default_rng(partners)
    latent = random.normal(size=(600, 30))
    latent[:, 1 : partners + 1] = 0.6 * latent[:, :1] + 0.8 * latent[:, 1 : partners + 1]
    table = pd.DataFrame(latent if family == "gaussian" else 1 * (latent > 0.2)).add_prefix("taxon")
    graph = sympatry.graph(table, family=family)
    assert graph.findings == ("no hidden gradient",)
    assert (graph.edges["taxon_a"] == "taxon0").sum() >= 0.9 * partners
    assert len(graph.edges) <= partners + 3


def test_the_number_of_factors_can_be_set():
    truth, graph = fitted(hidden=2, shape="chain")
    assert [sympatry.graph(graph.marginals, hidden=count).hidden_loadings.shape for count in (0, 3)] == [
        (30, 0),
        (30, 3),
    ]
    hidden = truth.sites[["hidden1", "hidden2"]]
    assert np.all(np.linalg.lstsq(graph.hidden_scores, hidden - hidden.mean())[1] < 0.3 * len(hidden))


def test_a_column_by_which_residuals_cluster_is_named():
    truth = sympatry.simulate_community(300, 20, shape="none", visits=5)
    covariates = truth.covariates.assign(batch=np.random.default_rng(0).integers(0, 30, 300))
    loose = sympatry.graph(truth.table, covariates, formula="~ x1 + x2")
    assert next(note for note in loose.notes if "are alike" in note).startswith("Sites with the same plot")
    grouped = sympatry.graph(truth.table, covariates, formula="~ x1 + x2", group="plot")
    assert not any("are alike" in note for note in grouped.notes)
    assert len(grouped.edges) <= 1


def test_without_covariates_the_coordinates_go_too():
    truth = sympatry.simulate_community(150, 8, family="negbin", spatial=1)
    before = sympatry.graph(sympatry.fit_marginals(truth.table, truth.covariates).without_covariates(), hidden=0)
    assert before.pairs["q"].to_numpy() == pytest.approx(sympatry.graph(truth.table, hidden=0).pairs["q"], rel=1e-3)


def test_shares_are_resampled_without_their_site_effects():
    truth = sympatry.simulate_community(300, 8, family="gamma", shape="none", shares=True)
    assert sympatry.graph(truth.table, truth.covariates, hidden=0, stability=6).pairs["stability"].mean() < 0.1


@pytest.mark.parametrize("family", ["gaussian", "gamma", "beta", "tweedie"])
def test_more_smooth_terms_than_sites_do_not_fit_exactly(family):
    truth = sympatry.simulate_community(12, 30, family=family, shape="none", hidden=2, rarity=0)
    noise = np.random.default_rng(0).normal(size=(12, 14))
    covariates = truth.covariates.join(pd.DataFrame(noise, truth.covariates.index).add_prefix("noise"))
    covariates["first"] = truth.table.iloc[:, 0].rank()
    graph = sympatry.graph(truth.table, covariates, family=family)
    assert graph.marginals.fits["deviance_explained"].max() < 0.99
    assert graph.marginals.residuals().std().between(0.4, 2).all()
    assert len(graph.edges) <= 2


def test_a_measurement_may_equal_its_mean():
    table = pd.DataFrame({"a": [-2, -1, 0, 1, 2] * 8, "b": [-2, -1, 0, 2, 1] * 8, "c": np.repeat([1, -1] * 4, 5)})
    assert pairs_of(sympatry.graph(table, family="gaussian").edges) == {("a", "b")}


def test_a_taxon_that_follows_a_gradient_closely_is_no_hub():
    random = np.random.default_rng(0)
    gradient, loadings = random.normal(size=(400, 1)), np.r_[0.85, np.full(11, 0.5)]
    table = pd.DataFrame(gradient * loadings + random.normal(size=(400, 12)) * np.sqrt(1 - loadings**2))
    graph = sympatry.graph(table.add_prefix("taxon"), family="gaussian")
    assert graph.hidden_loadings.shape[1] == 1
    assert graph.edges.empty


def test_rare_taxa_change_neither_the_gradients_nor_the_edges():
    truth = sympatry.simulate_community(150, 30, hidden=2, hidden_strength=0.6, shape="chain")
    rare = pd.DataFrame(1 * (np.random.default_rng(0).random((150, 150)) < 0.01), truth.table.index).add_prefix("rare")
    few, many = (
        sympatry.graph(table, truth.covariates, formula="~ x1 + x2", family="negbin")
        for table in (truth.table, truth.table.join(rare))
    )
    assert many.hidden_loadings.shape[1] == few.hidden_loadings.shape[1] == 2
    assert len(few.edges.merge(many.edges, on=["taxon_a", "taxon_b"])) >= 0.9 * len(few.edges) > 10
