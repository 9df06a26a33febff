import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from scipy.spatial import distance

import sympatry
from sympatry import figures
from sympatry.figures.edges import draw_networks
from sympatry.figures.labels import Slant
from sympatry.figures.style import BLUE, RED

ODD_NAME = r"$\frac{d$"


@pytest.fixture(scope="module")
def graph():
    """Edges a-b (positive) and b-c (negative). The last two taxa share only the covariate."""
    random = np.random.default_rng(0)
    wet, b, *noise = random.normal(size=(7, 300))
    sites = pd.Index(range(1, 301), name="site")
    table = {"a": b + noise[0], "b": b, "c": noise[1] - b, ODD_NAME: wet + noise[2], "e": wet + noise[3]}
    covariates = pd.DataFrame({"wet": wet, "soil": random.choice(["clay", "sand"], 300)}, sites)
    return sympatry.graph(pd.DataFrame(table, sites), covariates, formula="~ wet", penalty=0.25)


def names(figure, axis=0):
    figure.savefig(io.BytesIO(), dpi=30)
    return {text.get_text() for text in figure.axes[axis].texts}


def test_the_network_shows_signs_and_hides_lone_taxa(graph):
    figure = figures.network(graph)
    positive, negative = (part for part in figure.axes[0].collections if isinstance(part, LineCollection))
    assert names(figure) == {"a", "b", "c"} and "2 of 5 taxa" in figure.axes[0].get_title()
    assert (tuple(positive.get_color()[0, :3]), positive.get_linestyle()[0][1]) == (to_rgb(BLUE), None)
    assert tuple(negative.get_color()[0, :3]) == to_rgb(RED) and negative.get_linestyle()[0][1]


def test_traits_colour_and_zoom(graph):
    traits = {"a": "tree", "b": "tree", "c": "herb"}
    a, b, c = map(tuple, figures.network(graph, traits=traits).axes[0].collections[-1].get_facecolor())
    assert a == b != c
    assert names(figures.network(graph, traits=traits, zoom=["tree"])) == {"a", "b"}
    assert names(figures.network(graph, zoom=["c"])) == {"b", "c"}
    assert names(figures.network(graph, zoom=["a", "c"])) == {"a", "c"}


def test_before_and_after_share_a_layout(graph):
    figure = figures.before_after(sympatry.graph(graph.marginals.without_covariates(), penalty=0.25), graph)
    before, after = figure.axes
    assert "3 edges" in before.get_title() and "2 edges" in after.get_title() and len(names(figure)) == 5
    np.testing.assert_array_equal(before.collections[-1].get_offsets(), after.collections[-1].get_offsets())


def test_matrices_hold_the_values_under_their_names(graph):
    correlation, partial = figures.correlation_matrices(graph, zoom=["a", "b", "c"]).axes[:2]
    order = [label.get_text() for label in partial.texts]
    cell = order.index("a"), order.index("c")
    assert correlation.images[0].get_array()[cell] == graph.correlation.loc["a", "c"] < -0.3
    assert partial.images[0].get_array()[cell] == 0


def test_the_path_marks_the_chosen_penalty(graph):
    curve, mark = figures.penalty_path(graph).axes[1].lines
    assert list(curve.get_ydata()) == list(graph.path.edges) and mark.get_xdata()[0] == graph.penalty


def test_the_biplot_holds_the_scores(graph):
    ordination = sympatry.ordinate(graph.marginals.without_covariates())
    figure = figures.biplot(ordination, colour="soil", factors=(2, 1))
    np.testing.assert_array_equal(figure.axes[0].collections[0].get_offsets(), ordination.scores.iloc[:, ::-1])
    assert len(names(figure)) == 5
    assert len(figures.biplot(sympatry.ordinate(graph.marginals, factors=1)).axes[1].patches) == 5


def test_figures_of_the_marginals(graph):
    marginals = graph.marginals
    ideal, found = figures.residual_checks(marginals).axes[1].collections[0].get_offsets().T
    assert np.corrcoef(ideal, found)[0, 1] > 0.99
    x, means = figures.abundance_against(marginals, "wet", taxa=["e"]).axes[0].lines[0].get_data()
    assert np.polyfit(x, means, 1)[0] == pytest.approx(1, abs=0.2)
    panel = figures.abundance_against(marginals, "soil").axes[4]
    assert [label.get_text() for label in panel.get_xticklabels()] == ["clay", "sand"]
    bars = figures.deviance_explained(marginals).axes[0].patches
    assert [bar.get_width() for bar in bars] == pytest.approx([0, 0, 0, 50, 50], abs=9)


def random_edges(taxa, edges, seed=0):
    ends = np.random.default_rng(seed).integers(0, taxa, (edges, 2))
    table = pd.DataFrame(ends[ends[:, 0] != ends[:, 1]], columns=["taxon_a", "taxon_b"])
    return table.map("Genus species {}".format)


def test_the_layout_keeps_partners_close_and_ignores_row_order():
    edges = random_edges(300, 260)
    places = figures.network_layout(edges)
    lengths = np.hypot(*(places.loc[edges.taxon_a].to_numpy() - places.loc[edges.taxon_b].to_numpy()).T)
    apart = distance.pdist(places)
    assert apart.min() > 0.05 and np.median(apart) > 5 * np.median(lengths)
    pd.testing.assert_frame_equal(figures.network_layout(edges[::-1]), places)


def test_no_name_covers_another():
    figure = draw_networks({"": random_edges(120, 200).assign(weight=1.0)}, "weight", Slant([]), taxa=120)
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) > 70 and not any(first.overlaps(second) for first, second in combinations(boxes, 2))
