"""What every page must do for its reader: search, remember, save, print and fit."""

import io
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import sympatry
from standins.server import Reply, StandIn

BASE_MAP = "https://tile.opentopomap.org"
PAIRS = "[data-table=pairs]"
LONG = "k__Bacteria;p__Proteobacteria;c__{};o__Rhizobiales;f__Methylobacteriaceae;g__;s__unclassified"


def cells(page, table, name):
    return page.locator(f"[data-table={table}] td[data-name={name}]").all_inner_texts()


def middle_of_map(page):
    picture = Image.open(io.BytesIO(page.locator("#pair .frame").screenshot())).convert("RGB")
    return picture.getpixel((picture.width // 2, picture.height // 2))


@pytest.fixture(scope="module")
def wood(make_records, tmp_path_factory):
    """A gall on an oak and an ant with an aphid, among weeds, as iNaturalist would give them."""
    records = make_records(["Gall", "Oak", "Wood Ant", "Aphid"])
    latin = {"Gall": "Cynips quercusfolii", "Oak": "Quercus robur", "Wood Ant": "Formica rufa", "Aphid": "Cinara pini"}
    weeds = "Herba " + records["common_name"].str[12:].str.translate(str.maketrans("0123456789", "bcdfghjklm"))
    records = records.assign(
        scientific_name=records["common_name"].map(latin).fillna(weeds),
        iconic_taxon_name=np.where(records["common_name"].isin(["Gall", "Wood Ant", "Aphid"]), "Insecta", "Plantae"),
        id=records.index + 1,
        coordinates_obscured=False,
    )
    known = pd.DataFrame({"consumer": ["Cynips quercusfolii"] * 2, "host": ["Quercus robur", "Formica rufa"]})
    result = sympatry.untangle(records, known=known, top=40)
    return result, sympatry.save(result, tmp_path_factory.mktemp("wood"))


@pytest.fixture(scope="module")
def microbes(tmp_path_factory):
    """A chain of taxa with awkward names, and `f_OTU_4`, which has no edge."""
    names = ["f_OTU_40", "f_OTU_41", "=SUM(A1)", 'a "b", c', LONG.format("Alpha"), LONG.format("Gamma")]
    table = sympatry.simulate_community(300, 6, shape="chain").table.set_axis(names, axis="columns")
    result = sympatry.graph(table.assign(f_OTU_4=np.random.default_rng(1).poisson(3, len(table))))
    assert "f_OTU_4" not in result.edges[["taxon_a", "taxon_b"]].to_numpy()
    return result, sympatry.save(result, tmp_path_factory.mktemp("microbes"))


def test_search_matches_names_and_moves_the_panel(visit, wood):
    page = visit(wood[1])
    page.fill(f"{PAIRS} input[type=search]", "ant")
    assert (found := cells(page, "pairs", "pair")) and all("Formica rufa" in pair for pair in found)
    assert "Formica rufa" in page.inner_text("#pair h3")
    page.fill(f"{PAIRS} input[type=search]", "tiles")  # Only reasons, which the table does not show, have this word.
    assert not cells(page, "pairs", "pair") and not page.is_visible("#pair")
    page.fill("#network input", "oak")
    assert "Quercus robur" in page.inner_text(".partners > :first-child")
    page.select_option("[data-column=found]", "missed")
    page.fill("[data-table=known] input", "gall")
    assert cells(page, "known", "found") == ["missed"]


def test_a_name_does_not_find_a_longer_one(visit, microbes):
    page = visit(microbes[1])
    page.fill("#network input", "f_OTU_4")
    assert page.inner_text(".partners") == "f_OTU_4 has no edge in this network."
    page.fill("#network input", "f_OTU")
    assert page.inner_text(".partners h3") == "3 taxa match"
    page.goto(f"{page.url}&fits.find=f_OTU_4")
    page.wait_for_function("document.querySelectorAll('[data-table=fits] tbody tr').length === 1")
    assert cells(page, "fits", "taxon") == ["f_OTU_4"]


def test_a_click_chooses_the_taxon_under_it_and_names_do_not_collide(visit, screen_folder):
    page = visit(screen_folder, width=500)
    page.locator("#network .frame").scroll_into_view_if_needed()
    boxes = [label.bounding_box() for label in page.locator("#network .label").all()]
    assert len(boxes) > 5
    for one, other in combinations(boxes, 2):
        sides = ("x", "width"), ("y", "height")
        assert any(a[at] + a[size] <= b[at] + 0.01 for at, size in sides for a, b in [(one, other), (other, one)])
    label = page.locator("#network .label").first
    name = label.inner_text()
    assert label.locator("i").count() == 1
    page.mouse.click(*label.evaluate("label => (({x, y}) => [x + 1, y])(label.parentNode.getBoundingClientRect())"))
    assert page.inner_text(".partners h3") == name
    named = {name, *page.locator(".partners button").all_inner_texts()}
    assert {name} < set(page.locator("#network .label").all_inner_texts()) <= named


def test_the_address_holds_the_pair_and_the_filters(visit, wood):
    page = visit(wood[1])

    def state():
        controls = page.is_checked(f"{PAIRS} [data-column=q]"), page.input_value(f"{PAIRS} input[type=search]")
        return controls, cells(page, "pairs", "pair"), page.inner_text("#pair h3")

    states = [state()]
    for step in (
        lambda: page.locator(f"{PAIRS} tr[tabindex]").nth(3).click(),
        lambda: page.check(f"{PAIRS} [data-column=q]"),
        lambda: page.locator(f"{PAIRS} input[type=search]").press_sequentially("oak"),
    ):
        step()
        assert state() not in states
        states.append(state())
    page.click("nav a >> text=Methods")
    page.reload()
    assert state() == states.pop()
    while states:
        page.evaluate("new Promise(done => { addEventListener('hashchange', () => done()); history.back(); })")
        assert state() == states.pop()


def test_untangle_sorts_and_filters_by_q_and_marks_the_unconfirmed(visit, wood):
    page, q = visit(wood[1]), wood[0].pairs["q"]
    page.click(f"{PAIRS} th[data-name=q] button")
    shown = q[[int(rank) - 1 for rank in cells(page, "pairs", "rank")]]
    assert shown.tolist() == sorted(q)[: len(shown)]
    marked = [cell.endswith(("unconfirmed", "no sign")) for cell in cells(page, "pairs", "q")]
    assert marked == (shown > 0.05).tolist() and any(marked) and not all(marked)
    page.check(f"{PAIRS} [data-column=q]")
    assert len(cells(page, "pairs", "q")) == (q <= 0.05).sum()


def test_possible_hosts_lead_and_neighbours_stand_apart(visit, wood):
    page = visit(wood[1])
    assert page.locator(f"{PAIRS} tbody tr").first.inner_text().startswith("Possible hosts")
    assert page.inner_text("#pair h3") == "Cynips quercusfolii and Quercus robur"
    page.select_option("[data-column=kind]", "neighbours")
    assert page.locator(f"{PAIRS} tbody tr").first.inner_text().startswith("Neighbours")
    assert page.inner_text("#pair h3") == "Formica rufa and Cinara pini"


def test_places_can_be_copied_and_lead_to_observations(visit, wood):
    page, fieldwork = visit(wood[1]), wood[0].fieldwork
    page.click("[data-places=shared] [data-more]")
    places, evidence = (
        table.query("taxon_a == 'Cynips quercusfolii' and taxon_b == 'Quercus robur'")
        for table in (fieldwork.places, fieldwork.evidence)
    )
    positions = [f"{place.latitude:.5f}, {place.longitude:.5f}" for place in places.itertuples()]
    assert page.locator("[data-places=shared] .position").all_inner_texts() == positions
    first = page.locator("[data-places=shared] li").first.inner_text()
    assert places["last_date"].iloc[0] in first and f"best in {places['best_months'].iloc[0]}" in first
    links = page.locator("[data-places=shared] a").evaluate_all("links => links.map(link => link.href)")
    assert {link for link in links if "openstreetmap.org/?mlat=" not in link} == set(evidence["url"])
    assert len(links) == len(evidence) + len(places)
    page.locator(f"{PAIRS} tr[tabindex]").nth(1).click()
    assert "not yet recorded" in page.inner_text("[data-places=check] h4")
    assert page.locator("[data-places=check] li").count()


def test_a_map_opens_on_a_shared_tile_however_far_apart_they_lie(visit, make_records, tmp_path):
    page = visit(sympatry.save(sympatry.screen(make_records(list("ABCD"), spread=3), top=2), tmp_path))
    assert middle_of_map(page) == (0x1A, 0x1A, 0x1A)


def test_the_base_map_is_fetched_only_when_asked_for(chromium_only, browser, wood, tmp_path):
    with StandIn() as tiles, browser.new_context() as context:
        tiles.answer = lambda request: Reply((wood[1] / "figures/tiles.png").read_bytes())
        html = (wood[1] / "report.html").read_text(encoding="utf-8")
        assert html.count(BASE_MAP) == 2  # the layer, and the policy that lets the page reach nothing else
        (tmp_path / "report.html").write_text(html.replace(BASE_MAP, tiles.url), encoding="utf-8")
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        assert not tiles.requests
        page.click("[data-view=base]")
        page.wait_for_selector(".leaflet-tile-loaded")
        assert re.fullmatch(r"/\d+/\d+/\d+\.png", tiles.requests[0].path)
        assert "OpenStreetMap contributors" in page.inner_text("#pair") and "base" not in page.url.partition("#")[2]


def test_a_filtered_table_is_saved_whole_and_safe(chromium_only, visit, wood, microbes):
    def saved(page, table):
        with page.expect_download() as download:
            page.click(f"[data-table={table}] [data-save]")
        return pd.read_csv(download.value.path())

    page, pairs = visit(wood[1]), wood[0].pairs
    page.fill(f"{PAIRS} input[type=search]", "herba")
    wanted = pairs[(pairs["taxon_a"] + pairs["taxon_b"]).str.contains("Herba")]
    assert len(wanted) > 13
    assert saved(page, "pairs").sort_values("rank")["z"].tolist() == pytest.approx(wanted["z"].tolist(), rel=1e-12)
    names = {name.replace("=", "'=") for name in microbes[0].marginals.taxa}
    assert set(saved(visit(microbes[1]), "fits")["taxon"]) == names


def test_numbers_are_rounded_once(visit, wood, tmp_path):
    result = wood[0]
    edited = result.pairs.head(3).assign(score=[0.58496, 0.58504, 1.7e31])
    page = visit(sympatry.save(replace(result, pairs=edited), tmp_path))
    page.click(f"{PAIRS} th[data-name=rank] button")
    assert cells(page, "pairs", "score") == ["0.58", "0.59", "2e31"]


def test_long_names_leave_numbers_in_view(visit, microbes):
    page = visit(microbes[1], width=390)
    number = page.locator("[data-table=edges] td.number").first.bounding_box()
    assert number["x"] + number["width"] <= 390
    labels = page.evaluate("data.network.labels")
    assert len(set(labels)) == len(labels) and max(map(len, labels)) < 40


def test_a_figure_can_be_enlarged_on_a_phone(visit, wood):
    page = visit(wood[1], width=390)
    picture = page.locator(".picture").first
    assert picture.locator("img").bounding_box()["width"] < 390
    picture.click()
    assert picture.locator("img").bounding_box()["width"] > 800
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("where", ["#pair", "#network"])
def test_fingers_drag_up_and_down_and_pinch(chromium_only, browser, wood, where):
    with browser.new_context(
        offline=True, has_touch=True, is_mobile=True, viewport={"width": 390, "height": 800}
    ) as phone:
        page = phone.new_page()
        page.goto((wood[1] / "report.html").as_uri())
        frame, screen = page.locator(f"{where} .frame"), phone.new_cdp_session(page)
        frame.evaluate("frame => frame.scrollIntoView({block: 'center'})")
        scrolled = page.evaluate("scrollY")
        drag, pinch = (
            (lambda step: [(190, 400 + 10 * step)]),
            (lambda step: [(170 - 9 * step, 400), (210 + 9 * step, 400)]),
        )
        for fingers in pinch, drag:
            before = frame.inner_html()
            for step, kind in enumerate(["touchStart", *["touchMove"] * 6, "touchEnd"]):
                points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(fingers(step))]
                screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points * (kind != "touchEnd")})
            page.wait_for_function(f"old => document.querySelector('{where} .frame').innerHTML !== old", arg=before)
            page.wait_for_timeout(50)
        assert page.evaluate("[scrollY, visualViewport.scale]") == [scrolled, 1]


def test_the_dark_theme_reaches_the_maps(chromium_only, visit, wood):
    page = visit(wood[1])
    shared, stroke = page.locator("#pair .tiles").last, "tiles => getComputedStyle(tiles).stroke"
    assert shared.evaluate(stroke) == "rgb(26, 26, 26)"
    page.emulate_media(color_scheme="dark")
    assert shared.evaluate(stroke) == "rgb(255, 255, 255)"
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 25, 27)"


def test_a_printout_has_all_rows_or_says_so(visit, wood, screen_folder):
    for folder, rows, status in (wood[1], 40, "1 to 40 of 40."), (screen_folder, 200, "The rest are not printed"):
        page = visit(folder)
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert len(cells(page, "pairs", "pair")) == rows and status in page.inner_text(f"{PAIRS} [role=status]")
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        assert len(cells(page, "pairs", "pair")) == 13


def test_a_printout_keeps_its_keys_and_the_shape_of_its_maps(chromium_only, visit, wood):
    page = visit(wood[1])

    def shapes():
        return [box["width"] / box["height"] for box in (one.bounding_box() for one in page.locator(".frame").all())]

    on_screen = shapes()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    assert shapes() == pytest.approx(on_screen, rel=0.01)
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    assert page.locator(".swatch").first.evaluate("key => getComputedStyle(key).printColorAdjust") == "exact"


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs pdftoppm")
def test_a_pdf_has_the_tiles_of_the_map(chromium_only, visit, wood, tmp_path):
    page = visit(wood[1])
    page.add_style_tag(content=".tiles { stroke: #f0f }")
    page.pdf(path=tmp_path / "page.pdf", page_ranges="1-2")
    subprocess.run(["pdftoppm", "-r", "100", "page.pdf", "page"], cwd=tmp_path, check=True)
    pixels = np.concatenate([np.asarray(Image.open(path)) for path in tmp_path.glob("*.ppm")])
    assert (pixels == (255, 0, 255)).all(axis=2).sum() > 50


def test_a_place_leads_to_hosts_and_their_observations(visit, command, tmp_path):
    assert command("download", "--place", "Fern Valley", "--exclude", "Aves", "--out", tmp_path / "in")[0] == 0
    assert command("hosts", tmp_path / "in", "--out", tmp_path / "out")[0] == 0
    page, evidence = visit(tmp_path / "out"), pd.read_csv(tmp_path / "out/evidence.csv")
    assert "iNaturalist" in page.inner_text("#methods-text") and "Fern Valley" in page.inner_text("#methods-text")
    link = page.locator("[data-places=shared] small a").first.get_attribute("href")
    assert link in set(evidence["url"][evidence["taxon_a"] == page.locator("#pair h3 a").first.inner_text()])
    source = pd.read_csv(tmp_path / "in/observations.csv", index_col="id").loc[evidence["id"]]
    assert np.array_equal(
        evidence[["taxon", "latitude", "date"]], source[["scientific_name", "latitude", "observed_on"]]
    )
