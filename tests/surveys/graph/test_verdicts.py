import networkx
import numpy as np
import pandas as pd
import pytest

import sympatry

PAIR = ["taxon_a", "taxon_b"]


@pytest.fixture(scope="module")
def planted():
    """Exact values, in which each group of taxa shares one source."""
    random = np.random.default_rng(0)
    depth, light, gradient, host = random.normal(size=(4, 800))
    x, y = random.uniform(0, 10, (2, 800))
    shared = {
        "wader": depth,
        "basker": light**2 / 1.4,
        "hidden": gradient,
        "space": 1.4 * np.sin(x + y / 2),
        "guest": host,
    }
    sizes = {"hidden": 16}
    columns = {
        f"{name}{number}": source * (-1 if number % 3 == 2 else 1) + random.normal(size=800)
        for name, source in shared.items()
        for number in range(sizes.get(name, 3))
    }
    sites = pd.Index([f"s{number}" for number in range(800)], name="site")
    table = pd.DataFrame(columns | {"host": host, "loner": random.normal(size=800)}, sites)
    return table, sympatry.graph(table, pd.DataFrame({"depth": depth, "light": light, "x": x, "y": y}, sites))


def test_each_source_is_named(planted):
    pairs = planted[1].pairs.set_index(PAIR).fillna("")
    verdicts = pairs[["verdict", "mediator", "covariate"]].agg("".join, axis=1)
    assert verdicts["wader0", "wader2"] == "environmentdepth"
    assert verdicts["basker0", "basker1"] == "environmentlight"
    assert verdicts["hidden0", "hidden5"] == "hidden"
    assert verdicts["space0", "space1"] == "space"
    assert verdicts["guest0", "guest1"] == "mediatedhost"
    assert verdicts["guest0", "host"] == "direct"
    # The rule is a test at 5%, so chance may pass one of these 29 pairs.
    assert (verdicts.xs("loner", level="taxon_b") != "none").sum() <= 1
    assert pairs.loc[("guest0", "guest2"), "reason"] == "They keep apart mainly through host."


def test_the_parts_add_up_to_the_plain_correlation(planted):
    table, graph = planted
    assert np.allclose(
        graph.pairs["raw_correlation"], table.corr().to_numpy()[np.triu_indices(table.shape[1], 1)], atol=0.09
    )
    raw = graph.pairs.set_index(PAIR)["raw_correlation"]
    for pair in [("wader0", "wader1"), ("guest0", "host"), ("hidden1", "space0")]:
        assert graph.split(*pair[::-1])["part"].sum() == pytest.approx(raw[pair])
    assert graph.split("wader0", "wader1").set_index("source").loc["depth", "part"] == pytest.approx(0.5, abs=0.06)
    with pytest.raises(sympatry.InputError, match=r"no taxon 'hots'. Did you mean 'host'"):
        graph.split("hots", "loner")


def test_each_taxons_variance_is_split(planted):
    variance = planted[1].variance.set_index("taxon")
    assert np.allclose(variance.sum(axis=1), 1)
    assert variance.min(axis=None) >= 0
    expected = {
        ("wader0", "depth"): 0.5,
        ("hidden0", "hidden"): 0.5,
        ("space0", "space"): 0.5,
        ("guest0", "other_taxa"): 0.5,
    }
    expected |= {("host", "other_taxa"): 0.75, ("loner", "unexplained"): 1}
    assert [variance.loc[cell] for cell in expected] == pytest.approx(list(expected.values()), abs=0.08)


def test_effort_is_named():
    truth = sympatry.simulate_community(400, 20, shape="none", effort=1, responsive=0)
    assert (sympatry.graph(truth.table).pairs["verdict"] == "effort").mean() > 0.95


def test_mediators_lie_on_the_true_path():
    truth = sympatry.simulate_community(800, 20, family="ordinal", responsive=0)
    mediated = sympatry.graph(truth.table, family="ordinal").pairs.query("verdict == 'mediated'")
    tree = networkx.from_pandas_edgelist(truth.edges, *PAIR)
    right = [own in networkx.shortest_path(tree, a, b) for a, b, own in mediated[[*PAIR, "mediator"]].to_numpy()]
    assert len(right) > 10
    assert np.mean(right) > 0.95


def test_shuffled_covariates_explain_nothing():
    truth = sympatry.simulate_community(150, 30, family="ordinal", responsive=0)
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(150, 20)), truth.table.index).add_prefix("noise")
    assert (sympatry.graph(truth.table, noise, family="ordinal").pairs["verdict"] == "environment").sum() <= 2


def test_pardlugu_avoids_two_spiders_because_of_the_environment(shared):
    folder = shared / "communities/spider"
    pairs = sympatry.graph(folder / "abundance.csv", folder / "covariates.csv").pairs.set_index(PAIR)
    links = pairs.loc[[("Alopacce", "Pardlugu"), ("Pardlugu", "Pardmont")]]
    assert (links["verdict"] == "environment").all()
    assert (links["raw_correlation"] < 0).all()
