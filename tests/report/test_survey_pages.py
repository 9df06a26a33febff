"""The pages of site tables."""

import re
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import sympatry
from sympatry.report import page as writing
from sympatry.report.pages import graph as graph_page


@pytest.fixture(scope="module")
def community():
    return sympatry.simulate_community(200, 12, hidden=2, seed=1)


@pytest.fixture(scope="module")
def graph(community):
    traits = dict(zip(community.table, ["tree", "herb"] * 6, strict=True))
    return sympatry.graph(community.table, community.covariates, formula="~ x1 + x2", hidden=3, folds=2, traits=traits)


@pytest.fixture(scope="module")
def folder(graph, tmp_path_factory):
    return sympatry.save(graph, tmp_path_factory.mktemp("graph"))


@pytest.fixture
def words(monkeypatch, tmp_path_factory):
    """A result's page as plain text, without the cost of saving its figures."""
    monkeypatch.setattr(writing, "saving_figures", lambda *_: nullcontext())
    monkeypatch.setattr(writing._Pictures, "__call__", lambda *_: None)

    def read(result):
        html = (sympatry.save(result, tmp_path_factory.mktemp("page")) / "report.html").read_text(encoding="utf-8")
        html = re.sub("<dt>(.*?)</dt><dd>(.*?)</dd>", r"\2 \1", html.partition("<body>")[2].partition("<script")[0])
        return " ".join(re.sub("<.*?>", " ", html.replace("</tr>", ";")).split())

    return read


def test_a_chosen_pair_shows_its_reason_and_split(visit, graph, folder):
    page = visit(folder)
    page.select_option("[data-column=verdict]", "environment")
    pairs = graph.pairs[graph.pairs["verdict"] == "environment"].sort_values("raw_correlation", key=abs)
    assert page.inner_text("[data-table=verdicts] [role=status]").endswith(f"of {len(pairs)}")
    page.locator("[data-table=verdicts] tbody tr").nth(1).click()
    pair = pairs.iloc[-2]
    assert pair.reason in page.inner_text("#pair .verdict")
    shown = dict(row.replace("−", "-").split("\t\t") for row in map(_cells, page.locator(".split tr").all()))
    split = graph.split(pair.taxon_a, pair.taxon_b)
    expected = dict(zip(split["source"], split["part"], strict=True)) | {"raw correlation": pair.raw_correlation}
    assert shown == {source: f"{part:z.2f}" for source, part in expected.items()}
    assert f"{graph.validation['log_loss'].mean():.3f}" in page.inner_text("#validation")


def _cells(row):
    return "\t".join(row.locator("th, td").all_text_contents())


def test_the_biplot_finds_a_site_on_a_third_factor(visit, graph, folder):
    page, site = visit(folder), graph.hidden_scores.index[150]
    before = page.locator("#hidden .leaflet-overlay-pane").inner_html()
    page.select_option("[name='biplot.up']", "3")
    page.fill("#biplot-view input", site)
    name, *scores = page.locator("#biplot-view td").all_inner_texts()
    assert name == site
    assert [float(score.replace("−", "-")) for score in scores] == pytest.approx(
        graph.hidden_scores.loc[site].iloc[[0, 2]].tolist(), abs=0.005
    )
    assert page.locator("#hidden .leaflet-overlay-pane").inner_html() != before


def test_the_page_and_the_figure_share_colours_and_places(graph, folder, embedded):
    network = embedded(folder)["network"]
    nodes = graph_page.asked_figures(graph)["network"].axes[0].collections[-1]
    np.testing.assert_allclose(nodes.get_offsets(), network["places"], atol=1e-3)
    drawn = (folder / "figures/network.svg").read_text().lower()
    assert len(network["key"]) == 2 and all(colour.lower() in drawn for _, colour in network["key"])
    assert [colour for _, colour in embedded(folder)["biplot"]["key"]] == [colour for _, colour in network["key"]]


def test_a_crowded_page_keeps_every_verdict(graph, monkeypatch):
    monkeypatch.setattr(graph_page, "_MOST_PAIRS", 8)
    table = dict(graph_page._splits(graph, 0)["tables"]["verdicts"]["columns"])
    assert len(table["verdict"]) == 8 and set(table["verdict"]) == set(graph.pairs["verdict"]) - {"none"}


def test_without_edges_the_page_says_what_explains_the_pairs(words, graph):
    text = words(sympatry.graph(graph.marginals, hidden=2, penalty=1))
    assert re.search(r"No edge was selected\. .* hidden gradients \(\d+ pairs?\)", text) and "--hidden 0" in text


def test_the_methods_follow_the_run(words):
    community = sympatry.simulate_community(60, 4, family="binomial", seed=1)
    table = community.table.assign(never=0, once=np.arange(60) == 9).astype(int)
    covariates = community.covariates.assign(plot=np.arange(60) // 3)
    covariates.iloc[:7, 0] = np.nan
    options = {"family": "binomial", "trials": 2, "group": "plot", "min_sites": 2}
    latent, published = (
        words(sympatry.graph(table, covariates, method=own, **options)) for own in ("latent", "published")
    )
    for text in latent, published:
        assert "left out 7 sites that lacked a covariate in use, 1 taxon that never varied and 1 taxon found at" in text
        assert "had 2 trials" in text and "sites with the same plot need not be independent" in text
        assert ", ".join(map(str, table.index[:7])) in text and "fewer than 2 sites (1) once" in text
        assert not re.findall(r"(?<![\d.,])1 +(?:taxa|sites|\w* ?edges|\w* ?pairs|have|are|were)\b", text)
    for phrase in "score test", "Matérn", "Hidden factors were sought", "and so the edges":
        assert phrase in latent and phrase not in published
    for phrase in "shrinkage undone", "but not the edges":
        assert phrase in published and phrase not in latent


def test_the_methods_say_what_was_merged(words):
    codes = np.random.default_rng(0).choice(["+", "1", "2", "2a", "2b", "3"], 60)
    long = pd.DataFrame({"site": np.arange(60) // 3, "taxon": ["Aus", "Bus", "Cus"] * 20, "cover": codes})
    text = words(sympatry.fit_marginals(pd.concat([long, long[:1]])))
    assert "code 2 was merged with 2a, 2b" in text and "merged by keeping the largest" in text


def test_an_ordination_says_what_it_did_with_covariates(words, community):
    plain, removed = (
        words(sympatry.ordinate(community.table, community.covariates, formula=own)) for own in (None, "~ x1")
    )
    assert "similar communities" in plain and "covariates were not used" in plain
    assert "similar communities" not in removed and "~ x1 were removed first" in removed


def test_a_python_caller_s_zoom_may_be_any_list_of_names(community):
    names = community.table.columns[:3]
    drawn = graph_page.asked_figures(sympatry.graph(community.table[names], zoom=names[:2]))
    assert "Zoomed to 2 taxa" in drawn["network_zoom"].axes[0].get_title()
    with pytest.raises(sympatry.InputError, match="No taxon was chosen"):
        sympatry.graph(community.table, zoom=[])
