"""Figures of what a graph explains."""

import doctest
import inspect

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy.spatial import distance

import sympatry
from sympatry import figures
from sympatry.figures.edges import draw_networks
from sympatry.figures.labels import Slant
from sympatry.figures.layout import lay_out
from sympatry.surveys.graph.splits import short_splits

TRAITS = {"a": "tree", "b": "herb", "c": "herb", "d": "moss", "e": "tree"}


@pytest.fixture(scope="module")
def survey():
    """Edges a-b and b-c. The taxa d and e share only the covariate."""
    random = np.random.default_rng(0)
    wet, b, *noise = random.normal(size=(6, 300))
    sites = pd.Index(range(1, 301), name="site")
    table = {"a": b + noise[0], "b": b, "c": noise[1] - b, "d": wet + noise[2], "e": wet + noise[3]}
    others = {f"z{number}": random.normal(size=300) for number in range(7)}
    return pd.DataFrame(table, sites), pd.DataFrame({"wet": wet, **others}, sites)


@pytest.fixture(scope="module")
def graph(survey):
    return sympatry.graph(*survey, formula="~ wet", traits=TRAITS, hidden=0, penalty=0.25)


@pytest.fixture(scope="module")
def before(graph):
    return sympatry.graph(graph.marginals.without_covariates(), hidden=0, penalty=0.25)


def key(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def test_a_split_s_bars_are_its_parts(graph):
    axis = figures.pair_split(graph, "e", "d").axes[0]
    *parts, whole = (bar.get_width() for bar in axis.patches)
    assert parts == pytest.approx(graph.split("d", "e")["part"].tolist())
    assert whole == pytest.approx(0.5, abs=0.1) and "responses to wet" in axis.get_title()
    with pytest.raises(sympatry.InputError, match="no taxon 'f'"):
        figures.pair_split(graph, "a", "f")


def test_small_covariates_are_added_up_and_nothing_is_lost(survey):
    graph = sympatry.graph(*survey, formula="~ .", hidden=0)
    splits = short_splits(graph, graph.pairs)
    assert [sum(part for *_, part in split) for split in splits] == pytest.approx(graph.pairs.raw_correlation.tolist())
    assert [splits[-1][place][0] for place in (0, 5)] == ["wet", "3 other covariates"]
    assert key(figures.variance_by_source(graph))[::4] == ["wet", "4 other covariates"]


def test_variance_bars_fill_each_row(graph):
    figure = figures.variance_by_source(graph, taxa=["d"])
    spans = [layer.get_paths()[0].get_extents().intervalx for layer in figure.axes[0].collections]
    assert key(figure)[0] == "wet" and spans[0] == pytest.approx([0, 50], abs=7) and spans[-1][1] == pytest.approx(100)


def test_the_fitted_curve_is_the_regression(graph, survey):
    table, covariates = survey
    x, y = figures.abundance_against(graph.marginals, "wet", taxa=["e"]).axes[0].lines[1].get_data()
    assert np.polyfit(x, y, 1) == pytest.approx(np.polyfit(covariates["wet"], table["e"], 1), abs=1e-5)
    unfitted = figures.abundance_against(graph.marginals, "z0", taxa=["e"])
    assert len(unfitted.axes[0].lines) == 1 and "no fitted curve" in unfitted.get_supxlabel()


def test_only_a_verdict_lets_covariates_explain_an_edge(before, graph, survey):
    assert figures.edge_changes(before, graph)["fate"].tolist() == ["kept", "kept", "explained by covariates"]
    figure = figures.before_after(before, graph)
    assert "1 explained by covariates" in key(figure)
    assert "none" not in figure.axes[0].get_title() and "2 of 5 taxa have none" in figure.axes[1].get_title()
    # With useless covariates and a harsh penalty every edge vanishes, and the covariates explain none.
    weak = sympatry.graph(*survey, formula="~ z0 + z1 + z2", hidden=0, penalty=0.99)
    assert figures.edge_changes(before, weak)["fate"].tolist() == ["lost"] * 3
    fewer = sympatry.graph(survey[0].drop(columns="e"), hidden=0, penalty=0.25)
    assert figures.edge_changes(before, fewer)["fate"].tolist() == ["kept", "kept", "lost"]


def test_a_zoom_says_what_it_leaves_out(before, graph):
    axis = figures.network(graph, zoom=["tree"]).axes[0]
    assert axis.get_title() == "Zoomed to 2 taxa\n0 edges among them; 1 to other taxa, not drawn"
    assert {text.get_text() for text in axis.texts} == {"a", "e"}
    first, second = (panel.get_title() for panel in figures.before_after(before, graph, zoom=["d"]).axes)
    assert "Zoomed to 2 taxa\n1 edge among" in first and "Zoomed to 2 taxa\n0 edges among" in second


def test_a_trait_has_one_colour_in_every_figure(graph, before, survey):
    hidden = figures.hidden_gradients(sympatry.graph(*survey, formula="~ wet", traits=TRAITS, hidden=1))
    drawn = [figures.network(graph), figures.network(graph, zoom=["tree"]), figures.correlation_matrices(graph), hidden]
    legends = [figure.legends[0].legend_handles for figure in drawn]
    trees = [to_hex(entry.get_color()) for legend in legends for entry in legend if entry.get_label() == "tree"]
    assert len(trees) == 4 and len(set(trees)) == 1
    with pytest.raises(sympatry.InputError, match="no hidden factor"):
        figures.hidden_gradients(graph)


def test_the_key_s_widths_are_those_of_the_edges():
    edges = pd.DataFrame({"taxon_a": ["a", "b"], "taxon_b": ["b", "c"], "weight": [0.2, 0.6]})
    figure = draw_networks({"": edges}, "weight", Slant([]), taxa=3)
    assert key(figure)[1:] == ["weight 0.2", "weight 0.6"]
    widths = [entry.get_linewidth() for entry in figure.legends[0].legend_handles[1:]]
    assert widths == pytest.approx(figure.axes[0].collections[0].get_linewidth())


def test_given_places_are_used(graph):
    places = pd.DataFrame({"x": [0.0, 1, 5], "y": [2.0, 0, 1]}, list("abc"))
    np.testing.assert_array_equal(figures.network(graph, places=places).axes[0].collections[-1].get_offsets(), places)
    with pytest.raises(sympatry.InputError, match="no row for 'c'"):
        figures.network(graph, places=places[:2])


def test_a_hairball_is_drawn_by_its_communities():
    first, second = np.triu_indices(100, 1)
    chosen = np.random.default_rng(0).random(len(first)) < np.where(first // 25 == second // 25, 0.4, 0.02)
    places = lay_out(pd.DataFrame({"taxon_a": first[chosen], "taxon_b": second[chosen]}))
    assert (pd.crosstab(places.index // 25, places["community"]).max() == 25).all()
    points, centres = places[["x", "y"]], places.groupby("community")[["x", "y"]].mean()
    assert (centres.index[distance.cdist(points, centres).argmin(axis=1)] == places["community"]).all()


def test_a_biplot_draws_a_third_factor_and_finds_a_site():
    community = sympatry.simulate_community(60, 9, seed=1)
    ordination = sympatry.ordinate(community.table, factors=3)
    site = ordination.scores.index[50]
    third = figures.biplot(ordination, mark=[site]).axes[1]
    np.testing.assert_array_equal(third.collections[0].get_offsets(), ordination.scores.iloc[:, [0, 2]])
    assert third.texts[0].get_text() == site and third.texts[0].xy == tuple(ordination.scores.iloc[50, [0, 2]])
    with pytest.raises(sympatry.InputError, match="neither a fitted site"):
        figures.biplot(ordination, mark=["nowhere"])


def test_one_factor_takes_a_colour(survey):
    ordination = sympatry.ordinate(survey[0][["d", "e", "a"]], survey[1], factors=1, colour="wet")
    points = figures.biplot(ordination).axes[0].collections[0]
    np.testing.assert_array_equal(points.get_offsets()[:, 1], survey[1]["wet"])
    assert len(np.unique(points.get_facecolor(), axis=0)) > 50


@pytest.mark.parametrize("name", figures.__all__)
def test_docstrings_name_every_argument_and_their_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = getattr(figures, name)
    for part in "Returns", "Examples", *inspect.signature(function).parameters:
        assert f"{part}:" in function.__doc__
    (examples,) = doctest.DocTestFinder().find(function, globs={"sympatry": sympatry})
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed
