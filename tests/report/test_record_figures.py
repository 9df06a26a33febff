import numpy as np
import pandas as pd
import pytest

import sympatry
from sympatry import InputError, figures
from sympatry.figures.export import save_figures
from sympatry.figures.places import central_meridian

NAMES = ["Gall", "Oak", "Miner", "Aspen"]


def test_maps_keep_records_together_across_the_date_line(make_records):
    screen = sympatry.screen(make_records(NAMES, latitude=-17, longitude=180))
    for figure in figures.tile_map(screen), figures.pair_map(screen, ("Gall", "Oak")):
        whole, close = figure.axes[:2]
        assert 0.04 < np.ptp(whole.get_xlim()) < 0.06
        assert {label.get_text()[-1] for label in whole.get_xticklabels()} >= {"E", "W"}
        corners = np.concatenate([path.vertices for squares in close.collections for path in squares.get_paths()])
        assert np.abs(corners).max() < close.get_xlim()[1] + 2 * 33


@pytest.mark.parametrize(
    ("longitudes", "middle"), [([-125, -115], -120), ([170, -170], 180), (range(-180, 180, 10), 0), ([180], 180)]
)
def test_the_middle_of_a_map(longitudes, middle):
    assert abs((central_meridian(np.array(longitudes, float)) - middle + 180) % 360 - 180) <= 1


@pytest.mark.parametrize("apart", [0, 20])
def test_the_tile_map_accounts_for_every_tile(make_records, apart):
    parks = [make_records(NAMES, latitude=30 + apart * park, longitude=apart * park, seed=park) for park in range(3)]
    screen = sympatry.screen(pd.concat(parks))
    whole = figures.tile_map(screen).axes[0]
    (counts,) = whole.collections if apart else whole.images
    assert counts.get_array().sum() == len(screen._index.keys)


def test_a_pair_s_close_up_finds_its_overlaps(make_records):
    thin = make_records(NAMES, latitude=45, spread=1).groupby("common_name").head(7)
    screen = sympatry.screen(pd.concat([thin, make_records(NAMES, latitude=55, spread=0.002)]))
    close = figures.pair_map(screen, ("Gall", "Oak")).axes[1]
    overlap = screen.pairs.set_index(["taxon_a", "taxon_b"])["overlap"]["Gall", "Oak"]
    assert len(close.collections[-1].get_paths()) == overlap - 7


def test_a_host_genus_pools_its_species_in_the_map_of_a_pair(make_records):
    records = make_records(["Cynips divisa", "Quercus robur", "Aceria acerina", "Acer campestre"])
    names = records["common_name"].mask(
        (records["common_name"] == "Quercus robur") & (records.index % 2 == 0), "Quercus alba"
    )
    names = names.str.replace(r"Common weed (.)\d+", r"Herba\1 vulgaris", regex=True)
    groups = np.where(names.str.match("Cynips|Aceria"), "Insecta", "Plantae")
    hosts = sympatry.hosts(records.drop(columns="common_name").assign(scientific_name=names, iconic_taxon_name=groups))
    lead = hosts.leads.set_index(["consumer", "host"]).loc[("Cynips divisa", "Quercus"), :]
    assert lead["overlap"] == lead["consumer_tiles"] > 35
    for pair in ("Cynips divisa", "Quercus"), ("quercus", "Cynips divisa"):
        key = [text.get_text() for text in figures.pair_map(hosts, pair).legends[0].get_texts()]
        assert key[:2] == [f" Both, in one tile ({lead['overlap']:.0f})", " Cynips divisa (0)"]
    assert figures.pair_map(hosts, ("Cynips divisa", "Quercus alba")).legends[0].get_texts()[0].get_text() != key[0]
    assert hosts.leads["host"][0] in figures.pair_map(hosts).legends[0].get_texts()[2].get_text()


def test_radial_curves_of_crowded_taxa_keep_their_shape():
    rng = np.random.default_rng(0)
    points = np.repeat(rng.normal(0, 0.002, (30, 2)), 200, axis=0) + rng.normal(0, 0.0002, (6000, 2))
    screen = sympatry.screen(
        pd.DataFrame({"name": ["Aus bus", "Cus dus"] * 3000, "lat": 40.004 + points[:, 0], "lng": 9 + points[:, 1]})
    )
    drawn = figures.radial_curves(screen, [("Aus bus", "Cus dus")]).axes[0].lines[0].get_ydata()
    exact = screen.radial("Aus bus", "Cus dus")["relative"].to_numpy()
    assert not np.array_equal(drawn, exact)
    assert drawn[:25] == pytest.approx(exact[:25], rel=0.1)


def test_the_shortlist_s_figures_plot_its_numbers(screen):
    points = np.concatenate([line.get_xydata() for line in figures.score_against_z(screen).axes[0].lines])
    assert sorted(map(tuple, points)) == sorted(zip(screen.pairs["z"], screen.pairs["score"], strict=True))
    smallest = figures.scale_check(screen).axes[0].lines[0]
    expected = screen.scales.query("tile == 16.5 and ratio > 0")["ratio"].to_numpy()
    assert pd.Series(smallest.get_xdata()).dropna().to_numpy() == pytest.approx(expected)


def test_months_and_environment_show_the_named_pair(screen, landscape):
    pair = tuple(screen.pairs.loc[3, ["taxon_a", "taxon_b"]])
    own = landscape.records[landscape.records["scientific_name"] == pair[0]]
    bars = [bar.get_height() for bar in figures.pair_months(screen, pair).axes[0].containers[0]]
    assert bars == pytest.approx(np.bincount(pd.to_datetime(own["observed_on"]).dt.month, minlength=13)[1:] / len(own))
    shares, edges, _ = figures.pair_environment(screen, pair).axes[0].patches[1].get_data()
    assert shares @ (edges[1:] + edges[:-1]) / 2 == pytest.approx(
        own["elevation"].mean(), abs=(edges[1] - edges[0]) / 2
    )


def test_figures_that_cannot_be_drawn_say_why(make_records):
    screen = sympatry.screen(make_records(NAMES).drop(columns="observed_on"))
    for draw, arguments, message in [
        (figures.pair_months, (), "no dates"),
        (figures.pair_environment, (), "no environment"),
        (figures.pair_map, (("Gall", "Oaks"),), "Did you mean 'Oak'"),
        (figures.pair_map, (("Gall", "gall"),), "one taxon"),
        (figures.radial_curves, (("Gall", "Oak"),), "Give two names"),
    ]:
        with pytest.raises(InputError, match=message):
            draw(screen, *arguments)


def test_saving_leaves_a_figure_as_it_was(screen, tmp_path):
    figure = figures.score_against_z(screen)
    before = figure.dpi, figure.canvas, figure.get_layout_engine()
    save_figures({"scores": figure}, tmp_path)
    assert (figure.dpi, figure.canvas, figure.get_layout_engine()) == before
    assert "z, as published" in (tmp_path / "figures/scores.svg").read_text(encoding="utf-8")
