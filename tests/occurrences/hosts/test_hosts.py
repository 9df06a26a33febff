import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sympatry
from sympatry.occurrences.hosts.kernels import _least_of_largest
from sympatry.occurrences.tiles import Grid

PLANTS = [
    f"{start}{end} alba" for start in ("Bal", "Cor", "Dam", "Fil", "Gor", "Hel") for end in ("ia", "um", "ex", "ota")
]


@pytest.fixture(scope="module")
def landscape():
    return sympatry.simulate_records(50_000, links=30, hot_spots=True, seed=4)


@pytest.fixture(scope="module")
def result(landscape):
    return sympatry.hosts(landscape.records)


def meadow(seed=0, spots=600):
    """Spots a few hundred metres apart, each with one visit and four plants that are recorded five minutes apart."""
    rng = np.random.default_rng(seed)
    where = pd.DataFrame({"latitude": 48 + rng.random(spots) / 20, "longitude": 16 + rng.random(spots) / 20})
    where = where.assign(user_id=rng.integers(20, size=spots), day=rng.integers(1000, size=spots))
    plants = [add(where, rng.choice(PLANTS, spots), "Plantae", minute=5 * turn) for turn in range(4)]
    return where, pd.concat(plants)


def add(where, name, group, minute=30, north=0.0, accuracy=5):
    time = pd.Timestamp("2020-01-01 12:00") + pd.to_timedelta(where["day"] * 1440 + minute, unit="min")
    return where.drop(columns="day").assign(
        scientific_name=name,
        iconic_taxon_name=group,
        latitude=where["latitude"] + north / 111_195,
        observed_on=time.dt.strftime("%Y-%m-%d"),
        time_observed_at=time.dt.strftime("%Y-%m-%d %H:%M:%S UTC"),
        positional_accuracy=accuracy,
    )


def candidates(*parts, **options):
    return sympatry.hosts(pd.concat(parts), **options).hosts.set_index("host_genus")


def test_planted_hosts_come_first_and_likely_ones_are_right(landscape, result):
    table = result.hosts
    links = landscape.links.assign(host=landscape.links["host"].str.split().str[0])
    right = pd.MultiIndex.from_frame(table[["consumer", "host_genus"]]).isin(pd.MultiIndex.from_frame(links))
    assert (right & (table["rank"] == 1)).sum() >= 24
    assert right[table["probability"] >= 0.5].sum() >= 8
    assert right[table["probability"] >= 0.5].mean() >= 0.85
    assert table.groupby("consumer")["rank"].agg(list).map(lambda ranks: ranks == list(range(1, 11))).all()


def test_moths_at_a_lamp_have_no_evidence(landscape, result):
    moths = landscape.artefacts.query("artefact == 'moth trap'")["taxon"]
    rows = result.consumers[result.consumers["consumer"].isin(moths)]
    assert len(rows) > 10
    assert (rows["evidence"] == "no evidence").all()
    assert rows["host"].isna().all()


def test_overlaps_are_the_tiles_shared_with_the_whole_genus(landscape, result):
    table = result.records.to_pandas()
    table["tile"] = Grid().locate(table["latitude"].to_numpy(), table["longitude"].to_numpy())
    tiles = table.groupby("taxon")["tile"].agg(set).to_dict()
    tiles |= table.groupby(table["taxon"].str.split().str[0])["tile"].agg(set).to_dict()
    rows = result.hosts.head(500)
    assert rows["overlap"].tolist() == [len(tiles[row.consumer] & tiles[row.host]) for row in rows.itertuples()]
    assert rows["host"].str.contains(" ").nunique() == 2


def test_expected_meetings_are_right_where_names_are_dealt_at_random():
    where, plants = meadow(spots=2000)
    rows = candidates(plants, add(where, "Musca vaga", "Insecta", minute=0), candidates=100)
    assert len(rows) == len(PLANTS)
    for way in ("close_by", "at_once"):
        assert rows[way].sum() == pytest.approx(rows[f"{way}_expected"].sum(), rel=0.1)
    assert rows["probability"].max() < 0.01


def test_a_genus_under_four_names_beats_a_bystander_and_a_species_is_named_where_it_stands_out():
    where, plants = meadow()
    galled, names = where[:12], ["Rosa", "Rosa canina", "Rosa arvensis", "Rosa gallica"]
    others = [add(galled, "Diplolepis rosae", "Insecta"), add(galled[:5], "Viburnum lantana", "Plantae"), plants]
    others.append(add(where[-20:], names * 5, "Plantae"))
    pooled = candidates(*others, add(galled, names * 3, "Plantae")).iloc[0]
    assert (pooled["host"], pooled["overlap"], pooled["evidence"]) == ("Rosa", 12, "records")
    assert candidates(*others, add(galled, "Rosa canina", "Plantae"))["host"].iloc[0] == "Rosa canina"


@pytest.mark.parametrize(
    ("closer", "further"),
    [
        ({"minute": 31}, {"minute": 50}),
        ({"minute": 50}, {"minute": 50, "north": 60}),
        ({"minute": 50}, {"minute": 50, "accuracy": 150}),
    ],
)
def test_minutes_metres_and_accuracy_count(closer, further):
    where, plants = meadow()
    mite = add(where[:8], "Aceria prima", "Arachnida")
    rows = candidates(
        plants,
        mite,
        add(where[:8], "Zelkova serrata", "Plantae", **closer),
        add(where[:8], "Acer rubrum", "Plantae", **further),
        candidates=50,
    )
    assert rows["log10_bayes_factor"]["Zelkova"] > rows["log10_bayes_factor"]["Acer"] + 0.5


def test_a_consumer_can_have_two_hosts():
    where, plants = meadow()
    hosts = add(where[:30], ["Salix alba", "Populus nigra", "Populus nigra"] * 10, "Plantae")
    rows = candidates(plants, hosts, add(where[:30], "Chrysomela populi", "Insecta"))
    assert set(rows.index[rows["probability"] > 0.9]) == {"Salix", "Populus"}


def test_a_time_window_parts_what_never_meets():
    where, plants = meadow()
    parts = (
        plants,
        add(where[:12], "Aceria prima", "Arachnida"),
        add(where[:12], "Acer rubrum", "Plantae", minute=1440 * 180),
    )
    assert candidates(*parts).index[0] == "Acer"
    assert candidates(*parts, season_days=30, candidates=50).loc["Acer", ["overlap", "close_by"]].tolist() == [0, 0]


def test_relatives_speak_where_the_records_cannot_and_links_are_known_or_new():
    where, plants = meadow()
    moths = add(where[:9], ["Catocala prima", "Catocala secunda", "Noctua tertia"] * 3, "Insecta")
    listed = [(f"Catocala {epithet}", "Corum nigrum") for epithet in ("alia", "bella", "cara", "dura", "secunda")]
    result = sympatry.hosts(pd.concat([plants, moths]), known=pd.DataFrame(listed, columns=["consumer", "host"]))
    best = result.hosts.query("rank == 1").set_index("consumer")
    columns = ["host", "evidence", "known", "listed_congeners"]
    assert best.loc["Catocala prima", columns].tolist() == ["Corum", "list", False, 5]
    assert best.loc["Catocala secunda", columns].tolist() == ["Corum", "list", True, 4]
    assert best["probability"]["Catocala secunda"] > best["probability"]["Catocala prima"] > 0.5
    assert best["evidence"]["Noctua tertia"] == "no evidence"
    assert "too small" in result.notes[-1]


def test_row_order_a_screen_and_a_focus_change_nothing(landscape, result):
    screened = sympatry.screen(landscape.records.sample(frac=1, random_state=0), top=1)
    pd.testing.assert_frame_equal(sympatry.hosts(screened).hosts, result.hosts, rtol=1e-4)
    consumer, genus = result.hosts.iloc[0][["consumer", "host_genus"]]
    theirs = result.hosts.query("consumer == @consumer or host_genus == @genus").reset_index(drop=True)
    pd.testing.assert_frame_equal(sympatry.hosts(screened, taxon=[consumer, genus]).hosts, theirs, rtol=1e-4)


def test_the_command_saves_tables_places_and_a_page(command, tmp_path):
    where, plants = meadow()
    pd.concat([plants, add(where[:9], "Aceria prima", "Arachnida"), add(where[:9], "Acer rubrum", "Plantae")]).to_csv(
        tmp_path / "in.csv"
    )
    status, printed = command(
        "hosts", tmp_path / "in.csv", "--consumers", "Arachnida", "--candidates", 3, "--out", tmp_path / "out"
    )
    assert status == 0 and "hypothesis" in printed
    table = pd.read_csv(tmp_path / "out/hosts.csv")
    assert table[["consumer", "host", "rank", "overlap"]].iloc[0].tolist() == ["Aceria prima", "Acer rubrum", 1, 9]
    assert len(table) == 3
    assert len(pd.read_csv(tmp_path / "out/evidence.csv")) == 18
    assert "Acer rubrum" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_tiles": 50}, "too small"),
        ({"hosts": "Fungi"}, "Fungi"),
        ({"taxon": "Aceria prma"}, "Aceria prima"),
        ({"candidates": 0}, "candidates"),
    ],
)
def test_bad_settings_get_a_message(options, message):
    where, plants = meadow(spots=50)
    with pytest.raises(sympatry.InputError, match=message):
        sympatry.hosts(pd.concat([plants, add(where[:9], "Aceria prima", "Arachnida")]), **options)


def test_bare_records_and_pickling():
    where, plants = meadow()
    table = pd.concat([plants, add(where[:15], "Aceria prima", "Arachnida"), add(where[:20], "Acer rubrum", "Plantae")])
    result = pickle.loads(pickle.dumps(sympatry.hosts(table[["scientific_name", "latitude", "longitude"]])))
    assert result.leads.iloc[0][["consumer", "host"]].tolist() == ["Aceria prima", "Acer rubrum"]
    assert any("no groups" in note for note in result.notes)


@given(st.lists(st.integers(-5, 5), max_size=12), st.integers(1, 6))
def test_the_cut_among_promising_candidates_is_that_of_a_sort(values, count):
    expected = sorted(values)[-count] if len(values) >= count else -np.inf
    assert _least_of_largest(np.array(values, float), count) == expected
