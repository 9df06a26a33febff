"""The page as a reader uses it."""

import pandas as pd
import pytest

import sympatry

ROWS = "[data-table=pairs] tbody tr[tabindex]"


def column(page, name, table="pairs"):
    return page.locator(f"[data-table={table}] td[data-name={name}]").all_inner_texts()


def drawing(page, where):
    return page.locator(f"{where} .leaflet-map-pane").evaluate("pane => pane.outerHTML")


def test_the_shortlist_can_be_searched_sorted_and_filtered(visit, screen, screen_folder):
    page, pairs = visit(screen_folder), screen.pairs
    assert column(page, "overlap") == [str(pairs["overlap"][int(rank) - 1]) for rank in column(page, "rank")]
    status = page.locator("[data-table=pairs] [role=status]")

    page.click("[data-table=pairs] th[data-name=overlap] button")
    assert column(page, "overlap")[:5] == [str(count) for count in pairs["overlap"].nlargest(5)]
    page.click("[data-table=pairs] th[data-name=overlap] button")
    assert column(page, "overlap")[0] == str(pairs["overlap"].min())

    page.select_option("[data-column=known]", "true")
    assert status.inner_text().endswith(f"of {pairs['known'].sum()}")
    page.select_option("[data-column=known]", "")
    page.check("[data-column=q]")
    assert status.inner_text().endswith(f"of {(pairs['q'] <= 0.05).sum()}")
    page.uncheck("[data-column=q]")

    name = pairs["taxon_b"][0]
    page.fill("[data-table=pairs] input[type=search]", name.upper())
    assert all(name in cell for cell in column(page, "pair"))
    assert status.inner_text().endswith(f"of {(pairs[['taxon_a', 'taxon_b']] == name).any(axis=1).sum()}")
    page.fill("[data-table=pairs] input[type=search]", "no such taxon")
    assert status.inner_text() == "Nothing matches"


def test_a_chosen_pair_shows_its_evidence_map_and_curves(visit, screen, screen_folder):
    page = visit(screen_folder)
    pair = screen.pairs.iloc[int(column(page, "rank")[2]) - 1]
    first = drawing(page, "#pair")
    page.locator(ROWS).nth(2).click()
    words = page.inner_text("#pair")
    assert (
        f"{pair.taxon_a} was recorded in {pair.tiles_a} tiles, and shares {pair.overlap} with {pair.taxon_b}" in words
    )
    assert f"{pair.observers} observers" in words and f"{pair.places} separate places" in words
    link = page.locator("#pair h3 a").first.get_attribute("href")
    assert link == f"https://www.inaturalist.org/taxa/search?q={pair.taxon_a.replace(' ', '%20')}"
    assert page.locator("#pair-radial circle").count() == 50
    assert page.locator("#pair-months rect").count() == 36
    seen = {first}
    for view in "all", "close":
        page.click(f"#pair [data-view={view}]")
        seen.add(drawing(page, "#pair"))
    assert len(seen) == 3

    for _ in range(2):
        page.click("[data-table=pairs] th[data-name=rank] button")
    page.locator(ROWS).first.click()
    assert screen.pairs["taxon_a"].iloc[-1] in page.inner_text("#pair h3")
    assert page.is_visible("#pair-beyond") and not page.is_visible("#pair-charts")


def test_the_keyboard_walks_the_list_and_moves_the_map(visit, screen, screen_folder):
    page = visit(screen_folder)
    page.click("[data-table=pairs] th[data-name=rank] button")
    last = page.locator(ROWS).count() - 1
    page.locator(ROWS).nth(last).focus()
    for key, row in ("Enter", last), ("ArrowDown", last + 1), ("ArrowUp", last):
        page.keyboard.press(key)
        assert page.inner_text("#pair h3") == "{taxon_a} and {taxon_b}".format(**screen.pairs.iloc[row])
    page.focus("#pair .frame")
    for key in "Equal", "ArrowLeft":
        before = drawing(page, "#pair")
        page.keyboard.press(key)
        page.wait_for_function(
            "before => document.querySelector('#pair .leaflet-map-pane').outerHTML !== before", arg=before
        )


def test_verdicts_filter_the_list_and_give_their_reasons(visit, demo_folder):
    page, pairs = visit(demo_folder / "untangle"), pd.read_csv(demo_folder / "untangle/pairs.csv")
    page.select_option("[data-column=verdict]", "mediated")
    mediated = pairs.iloc[int(column(page, "rank")[0]) - 1]
    page.locator(ROWS).first.click()
    assert page.inner_text("#pair .verdict").startswith("mediated")
    assert mediated.reason in page.inner_text("#pair .verdict")
    assert mediated.mediator in column(page, "verdict")[0]


def test_the_network_lists_the_partners_of_a_taxon(visit, demo_folder):
    page, edges = visit(demo_folder / "graph"), pd.read_csv(demo_folder / "graph/edges.csv")
    name, whole = edges["taxon_a"][0], drawing(page, "#network")
    page.fill("#network input", name)
    partners = {*edges["taxon_b"][edges["taxon_a"] == name], *edges["taxon_a"][edges["taxon_b"] == name]}
    assert set(page.locator(".partners button").all_inner_texts()) == partners
    assert drawing(page, "#network") != whole


@pytest.mark.parametrize("analysis", [".", "screen", "untangle", "habitat", "graph", "ordinate", "regions"])
def test_every_page_fits_a_phone(visit, demo_folder, analysis):
    page = visit(demo_folder / analysis, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("document.images.length && [...document.images].every(image => image.naturalWidth)")
    assert page.locator("[data-table]").count() == page.locator("[data-table]:has(tbody tr)").count()


def test_names_in_records_stay_text(visit, make_records, hostile_names, tmp_path):
    result = sympatry.untangle(make_records(hostile_names), top=5)
    page = visit(sympatry.save(result, tmp_path))
    shown = ""
    for row in range(2):
        page.locator(ROWS).nth(row).click()
        shown += page.inner_text("#pair h3")
    for name in hostile_names:
        assert name in shown
        assert name in page.locator(".partners button").all_inner_texts()
    assert page.evaluate("window.attacked") is None
    assert page.locator("script").count() == 2
    for path in tmp_path.rglob("*.*"):
        assert b"secret_person" not in path.read_bytes()


def test_names_in_tables_stay_text(visit, hostile_names, tmp_path):
    community = sympatry.simulate_community(120, 4, shape="chain")
    table = community.table.set_axis(hostile_names, axis="columns")
    result = sympatry.graph(table, community.covariates.rename(columns={"x1": "<img src=x>"}))
    page = visit(sympatry.save(result, tmp_path))
    assert sorted(column(page, "taxon", "fits")) == sorted(hostile_names)
    assert "<img src=x>" in page.inner_text("#methods-text")
    assert page.evaluate("window.attacked") is None


def test_results_with_nothing_to_show_say_so(visit, tmp_path):
    apart = pd.DataFrame(
        {"name": ["Aus bus", "Cus dus"] * 8, "lat": 10.0, "lng": [20 + step / 100 for step in range(16)]}
    )
    for analysis in sympatry.screen, sympatry.untangle:
        assert "No two" in visit(sympatry.save(analysis(apart), tmp_path / analysis.__name__)).inner_text("#shortlist")
    graph = sympatry.graph(sympatry.simulate_community(60, 4, shape="none").table, penalty=1)
    assert "No edge was selected" in visit(sympatry.save(graph, tmp_path / "graph")).inner_text("#network")
