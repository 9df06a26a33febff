import networkx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sympatry
from sympatry import InputError
from sympatry.core import machine
from sympatry.core.multiplicity import false_discovery_rates
from sympatry.files.graphml import write_graphml
from sympatry.surveys.copula import hidden

PAIR = ["taxon_a", "taxon_b"]


def pairs_of(edges):
    return set(edges[PAIR].itertuples(index=False, name=None))


def f1(graph, truth):
    return 2 * len(pairs_of(graph.edges) & pairs_of(truth.edges)) / (len(graph.edges) + len(truth.edges))


@pytest.fixture(scope="module")
def truth():
    return sympatry.simulate_community(500, 15, shape="chain")


@pytest.fixture(scope="module")
def graph(truth):
    return sympatry.graph(truth.table, truth.covariates)


@pytest.mark.parametrize("family", ["binomial", "poisson", "negbin", "ordinal", "tweedie", "beta", "gamma", "gaussian"])
def test_every_family_recovers_a_chain(family):
    truth = sympatry.simulate_community(900, 10, family=family, shape="chain", seed=1)
    graph = sympatry.graph(truth.table, truth.covariates, family=family)
    assert graph.converged
    assert f1(graph, truth) > 0.9
    both = truth.edges.merge(graph.pairs, on=PAIR)
    assert np.all(np.abs(both["estimate"] - both["partial_correlation_x"]) < 3.5 * both["standard_error"])


@pytest.mark.parametrize(("method", "tolerance"), [("latent", 0.04), ("published", 0.01)])
def test_continuous_values_without_a_penalty_give_the_sample_partial_correlations(method, tolerance):
    truth = sympatry.simulate_community(1000, 5, family="gaussian", shape="clusters")
    precision = np.linalg.inv(truth.table.corr())
    expected = 2 * np.eye(5) - precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    graph = sympatry.graph(truth.table, family="gaussian", penalty=0, method=method, hidden=0)
    assert np.allclose(graph.partial_correlation, expected, atol=tolerance)
    assert np.allclose(graph.pairs["estimate"], expected[np.triu_indices(5, 1)], atol=tolerance)
    assert np.allclose(graph.correlation, truth.table.corr(), atol=0.03)


def test_the_log_likelihood_of_continuous_values_is_the_normal_one():
    truth = sympatry.simulate_community(1000, 2, family="gaussian", shape="chain")
    path = sympatry.graph(truth.table, family="gaussian", method="published", penalty=0).path
    expected = -1000 / 2 * np.log(1 - truth.table.corr().iloc[0, 1] ** 2)
    assert path.loc[path["chosen"], "log_likelihood"].item() == pytest.approx(expected, rel=0.01)


def test_a_mediated_pair_is_correlated_but_no_edge(graph):
    pair = graph.pairs.set_index(PAIR).loc[("taxon01", "taxon03")]
    assert abs(pair["correlation"]) > 0.1
    assert pair["partial_correlation"] == 0
    assert pair["q"] > 0.05


def test_a_shared_covariate_makes_edges_only_if_left_out():
    truth = sympatry.simulate_community(400, 12, shape="none")
    assert len(sympatry.graph(truth.table, hidden=0).edges) > 5
    graph = sympatry.graph(truth.table, truth.covariates)
    assert graph.edges.empty
    assert "no edge" in repr(graph)


def test_blank_cells_cost_only_themselves(truth):
    table = truth.table.astype(float).mask(np.random.default_rng(0).random(truth.table.shape) < 0.15)
    table.iloc[:150, :8] = np.nan
    assert f1(sympatry.graph(table, truth.covariates), truth) > 0.85


def test_more_taxa_than_sites():
    truth = sympatry.simulate_community(100, 150, family="gaussian", shape="random")
    found = pairs_of(sympatry.graph(truth.table, truth.covariates, family="gaussian").edges)
    assert len(found) > 20
    assert len(found - pairs_of(truth.edges)) < 0.15 * len(found)


def test_singletons_get_no_edges(truth):
    table = truth.table.assign(**{f"once{number}": (np.arange(500) == number % 2) * 3 for number in range(20)})
    edges = sympatry.graph(table).edges
    assert not edges["taxon_b"].str.startswith("once").any()


@pytest.mark.parametrize("method", ["latent", "published"])
@pytest.mark.parametrize("family", ["gaussian", "negbin"])
def test_a_taxon_entered_twice_is_the_strongest_edge(family, method):
    table = sympatry.simulate_community(80, 6, family=family).table
    graph = sympatry.graph(table.assign(twin=table["taxon3"]), family=family, method=method)
    assert tuple(graph.edges.loc[0, PAIR]) == ("taxon3", "twin")
    assert np.isfinite(graph.pairs.select_dtypes("number")).all(axis=None)


def test_the_order_of_sites_and_taxa_does_not_matter(truth, graph):
    other = sympatry.graph(truth.table.iloc[::-1, ::-1], truth.covariates)
    assert np.allclose(other.partial_correlation.iloc[::-1, ::-1], graph.partial_correlation, atol=2e-3)


def test_the_number_of_cores_does_not_matter(monkeypatch):
    truth = sympatry.simulate_community(800, 50)
    marginals = sympatry.fit_marginals(truth.table, truth.covariates)
    expected = sympatry.graph(marginals).pairs
    monkeypatch.setattr(machine, "core_count", lambda: 5)
    pd.testing.assert_frame_equal(sympatry.graph(marginals).pairs, expected, check_exact=True)


def test_repeating_sites_within_groups_adds_no_evidence():
    truth = sympatry.simulate_community(150, 12, family="gaussian", shape="chain")
    once = sympatry.graph(truth.table, family="gaussian", covariates=truth.covariates)
    sites = pd.Index([f"visit{number}" for number in range(750)], name="site")
    table = truth.table.loc[truth.table.index.repeat(5)].set_axis(sites)
    covariates = truth.covariates.loc[truth.table.index.repeat(5)].reset_index(names="plot").set_axis(sites)
    naive = sympatry.graph(table, covariates, family="gaussian", formula="~ x1 + x2")
    grouped = sympatry.graph(table, covariates, family="gaussian", group="plot")
    assert len(naive.edges) > 1.5 * len(once.edges)
    assert len(pairs_of(grouped.edges) ^ pairs_of(once.edges)) <= 1
    assert np.allclose(grouped.pairs["standard_error"], once.pairs["standard_error"], rtol=0.1)


def test_stability_separates_edges_from_other_pairs(truth, graph):
    pairs = sympatry.graph(graph.marginals, stability=10).pairs.merge(truth.edges, on=PAIR, how="left")
    real = pairs["partial_correlation_y"].notna()
    assert pairs.loc[real, "stability"].mean() > 0.9
    assert pairs.loc[~real, "stability"].mean() < 0.15


def test_many_weak_associations_are_estimated_together():
    random = np.random.default_rng(0)
    partial = np.triu(random.normal(0, 0.08, (20, 20)), 1)
    values = random.multivariate_normal(np.zeros(20), np.linalg.inv(np.eye(20) - partial - partial.T), 500)
    graph = sympatry.graph(pd.DataFrame(values).add_prefix("taxon"), family="gaussian")
    assert any("Many weak associations" in note for note in graph.notes)
    errors = (graph.pairs["estimate"] - partial[np.triu_indices(20, 1)]) / graph.pairs["standard_error"]
    assert errors.std() == pytest.approx(1, abs=0.15)


def test_criteria_and_steps(graph):
    sizes = [len(sympatry.graph(graph.marginals, penalty=penalty).edges) for penalty in (0.4, "ebic", "aic", "0.01")]
    assert sizes == sorted(set(sizes))
    path = graph.path
    assert path.loc[path["chosen"], "posterior"].item() == path["posterior"].min()
    assert [len(graph.at_step(step).edges) for step in path["step"]] == path["edges"].tolist()
    with pytest.raises(InputError, match="steps 0 to"):
        graph.at_step(len(path))


def test_a_failure_to_converge_is_said_aloud(graph, monkeypatch):
    for name, rounds in {"_FIRST_ROUNDS": 1, "_ROUNDS_TO_COMPARE": 0, "_MOST_ROUNDS": 0}.items():
        monkeypatch.setattr(hidden, name, rounds)
    with pytest.warns(sympatry.ConvergenceWarning):
        stopped = sympatry.graph(graph.marginals, hidden=0)
    assert not stopped.converged
    assert any("did not converge" in note for note in stopped.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": "cv"}, "penalty is 'cv'"),
        ({"penalty": -0.1}, "from 0 to 1"),
        ({"penalty": float("nan")}, "from 0 to 1"),
        ({"method": "gibbs"}, "latent, published"),
        ({"stability": 0.5}, "stability"),
        ({"seed": -1}, "seed"),
        ({"hidden": "many"}, "Give auto"),
        ({"hidden": -1}, "from 0 to 20"),
        ({"hidden": 14}, "too many for 15 taxa"),
        ({"hidden": 1, "method": "published"}, "no hidden factors"),
        ({"folds": 1}, "folds"),
        ({"family": "poisson"}, "already fitted"),
    ],
)
def test_bad_settings(graph, options, message):
    with pytest.raises(InputError, match=message):
        sympatry.graph(graph.marginals, **options)


def test_one_taxon_is_refused(truth):
    with pytest.raises(InputError, match="two taxa"):
        sympatry.graph(truth.table[["taxon01"]].assign(absent=0))


def test_a_simulation_gives_back_the_graph(graph):
    covariates = sympatry.simulate_community(3000, 2, seed=5).covariates
    again = sympatry.graph(graph.simulate(covariates), covariates)
    assert np.allclose(again.partial_correlation, graph.partial_correlation, atol=0.07)
    assert graph.simulate(seed=1).equals(graph.simulate(seed=1))
    with pytest.raises(InputError, match="without covariates"):
        graph.simulate(sites=10)


def test_saved_files(graph, tmp_path):
    sympatry.save(graph, tmp_path, report=False)
    assert len(pd.read_csv(tmp_path / "pairs.csv")) == 15 * 14 / 2
    assert pairs_of(pd.read_csv(tmp_path / "edges.csv")) == pairs_of(graph.edges)
    saved = networkx.read_graphml(tmp_path / "graph.graphml")
    assert networkx.utils.edges_equal(saved.edges(data=True), graph.to_networkx().edges(data=True))


def test_graphml_keeps_names_and_types(tmp_path):
    name = 'Salix × "rubens" <L.> & co'
    edges = pd.DataFrame({"taxon_a": [name, "b"], "taxon_b": ["b", "c\x01"], "n": [1, 2], "sure": [True, False]})
    write_graphml(edges.assign(mediator=["oak", None]), tmp_path / "g.graphml", taxa=["alone"])
    saved = networkx.read_graphml(tmp_path / "g.graphml")
    assert saved.edges[name, "b"] == {"n": 1, "sure": True, "mediator": "oak"}
    assert saved.edges["b", "c\ufffd"] == {"n": 2, "sure": False}
    assert saved.nodes["alone"]["label"] == "alone"


def test_false_discovery_rates_agree_with_scipy():
    p = np.random.default_rng(0).random(200) ** 3
    assert np.allclose(false_discovery_rates(p, len(p)), stats.false_discovery_control(p))


def test_spiders_match_ecocopula_and_the_paper(shared):
    table, covariates = shared / "communities/spider/abundance.csv", shared / "communities/spider/covariates.csv"
    for name, site_table, penalty in (("intercept", None, 0.1), ("covariates", covariates, 0.26)):
        graph = sympatry.graph(table, site_table, method="published", penalty=penalty)
        both = graph.pairs.merge(pd.read_csv(shared / f"reference/spider_graph_{name}.csv"), on=PAIR)
        assert len(both) == 66
        assert np.allclose(both["partial_correlation_x"], both["partial_correlation_y"], atol=0.05)
        for chosen in (graph, sympatry.graph(table, site_table, method="published")):
            links = chosen.partial_correlation.loc["Pardlugu", ["Alopacce", "Pardmont"]]
            assert np.all(links < 0 if site_table is None else links == 0)


def test_estimates_intervals_and_q_tell_one_story():
    truth = sympatry.simulate_community(300, 60, family="ordinal", rarity=1.5, hidden=1, seed=3)
    graph = sympatry.graph(truth.table, truth.covariates, family="ordinal")
    pairs = graph.pairs
    clear = pairs[pairs["q"] < 0.05]
    assert len(clear) > 10
    assert (clear["lower"] * clear["upper"] > 0).all()
    assert graph.edges["q"].max() < 0.1
    assert graph.edges["partial_correlation"].equals(graph.edges["estimate"])
    assert (pairs["lower"] <= pairs["estimate"]).all() and (pairs["estimate"] <= pairs["upper"]).all()
    assert np.linalg.eigvalsh(graph.correlation).min() > 0


def test_rare_taxa_cost_the_common_ones_no_edges():
    truth = sympatry.simulate_community(150, 30, family="ordinal", shape="chain", seed=2)
    rare = (np.random.default_rng(0).random((150, 300)) < 0.012).astype(int)
    table = truth.table.join(pd.DataFrame(rare, truth.table.index).add_prefix("rare"))
    alone = pairs_of(sympatry.graph(truth.table, truth.covariates, family="ordinal").edges)
    assert len(alone) >= 8
    assert len(alone & pairs_of(sympatry.graph(table, truth.covariates, family="ordinal").edges)) >= 0.8 * len(alone)
    trimmed = sympatry.graph(table, truth.covariates, family="ordinal", min_sites=10)
    assert pairs_of(trimmed.edges) == alone
    assert trimmed.dropped["taxa at fewer than 10 sites"] == len(trimmed.marginals.rare_taxa) > 200


def test_published_takes_straight_terms_even_from_default_marginals(truth, graph):
    direct = sympatry.graph(truth.table, truth.covariates, method="published", penalty=0.1)
    assert direct.settings["formula"] == "~ x1 + x2"
    pd.testing.assert_frame_equal(sympatry.graph(graph.marginals, method="published", penalty=0.1).pairs, direct.pairs)


@pytest.mark.parametrize("name", ["oaks", "bryce"])
def test_real_tables_give_one_graph_in_any_order(shared, name):
    table = pd.read_csv(shared / f"communities/{name}/abundance.csv", index_col=0)
    random, family = np.random.default_rng(0), "negbin" if name == "oaks" else "ordinal"
    shuffled = table.iloc[random.permutation(len(table)), random.permutation(table.shape[1])]
    one, other = (set(map(frozenset, pairs_of(sympatry.graph(own, family=family).edges))) for own in (table, shuffled))
    assert one == other != set()


def test_the_steady_total_of_many_independent_taxa_is_not_taken_for_shares():
    counts = pd.DataFrame(np.random.default_rng(0).poisson(20, (30, 200))).add_prefix("taxon")
    assert sympatry.graph(counts, family="poisson").findings == ("no hidden gradient",)
    shares = sympatry.graph(counts.div(counts.sum(axis=1), axis=0), family="gamma")
    assert shares.findings[0] == "shares of a fixed total"
