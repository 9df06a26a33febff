import json

import numpy as np
import pandas as pd
import pytest

import sympatry


def unordered(table, first="taxon_a", second="taxon_b"):
    return pd.Series(list(map(frozenset, zip(table[first], table[second], strict=True))), index=table.index)


def planted(pairs, landscape):
    return unordered(pairs).isin(set(unordered(landscape.links, "specialist", "host")))


def test_row_order_changes_nothing(landscape, everything):
    shuffled = sympatry.screen(landscape.records.sample(frac=1, random_state=1), top=0)
    pd.testing.assert_frame_equal(shuffled.pairs, everything.pairs, check_exact=True)
    pd.testing.assert_frame_equal(shuffled.scales, everything.scales)


@pytest.mark.parametrize("top", [1, 300, 20_000])
def test_a_short_list_is_the_head_of_the_whole(records, everything, top):
    pd.testing.assert_frame_equal(sympatry.screen(records, top=top).pairs, everything.pairs.head(top))


def test_a_wrong_guess_of_where_the_list_ends_is_made_good(records, everything, monkeypatch):
    monkeypatch.setattr("sympatry.occurrences.screen.ranking._TESTS_PER_HOPE", 0)
    for top in (10, 3000):
        result = sympatry.screen(records, top=top)
        pd.testing.assert_frame_equal(result.pairs, everything.pairs.head(top))
        assert result.discoveries == (everything.pairs["q"] <= 0.05).sum()
    assert result.pairs["score"].iloc[-1] < 1


def test_ranking_by_z_gives_the_papers_order(records, everything):
    by_z = sympatry.screen(records, rank_by="z", top=500).pairs
    assert by_z["z"].tolist() == everything.pairs["z"].nlargest(500).tolist()


def test_planted_links_rank_far_better_by_score_than_by_z(landscape, everything):
    pairs = everything.pairs.assign(planted=planted(everything.pairs, landscape))
    assert pairs.head(25)["planted"].sum() >= 10
    assert pairs.head(25)["planted"].sum() > 2 * pairs.nlargest(25, "z")["planted"].sum()


def test_hot_spots_make_no_discovery_and_artefacts_leave_the_top():
    # Large enough to have fifty links that could fill the top fifty.
    landscape = sympatry.simulate_records(200_000, hot_spots=True, roadkill=True, coast=True, seed=5)
    artefact = landscape.artefacts.set_index("taxon")["artefact"]
    pairs = sympatry.screen(landscape.records, top=0).pairs
    kind = pairs["taxon_a"].map(artefact).where(pairs["taxon_a"].map(artefact) == pairs["taxon_b"].map(artefact))
    assert kind[pairs["z"].nlargest(50).index].count() > 40
    assert not kind[pairs["q"] <= 0.05].isin(["moth trap", "bioblitz", "map pin"]).any()
    assert kind.head(50).count() == 0


def test_a_survey_of_one_dominant_taxon_makes_no_partner_for_it(landscape):
    """The paper's centipede and newts: many people, both taxa on most visits, along one road."""
    rng = np.random.default_rng(0)
    visit = rng.integers(40, size=900)
    road = pd.DataFrame(
        {
            "scientific_name": np.repeat(["Taricha torosa", "Strigamia fusata"], [800, 100]),
            "iconic_taxon_name": np.repeat(["Amphibia", "Animalia"], [800, 100]),
            "latitude": landscape.records["latitude"].median() + rng.uniform(0, 0.05, 900),
            "longitude": landscape.records["longitude"].median(),
            "user_id": visit,
            "observed_on": landscape.records["observed_on"].to_numpy()[visit * 500],
        }
    )
    pairs = sympatry.screen(pd.concat([landscape.records, road]), taxon="Strigamia fusata").pairs
    pair = pairs.set_index("taxon_b").loc["Taricha torosa"]
    assert pair["z"] > 8
    assert pair["score"] < 1.5
    assert pair["q"] == 1


def test_score_and_q_agree(everything):
    assert everything.pairs["q"].is_monotonic_increasing
    assert everything.discoveries > 5
    assert everything.pairs["score"][everything.discoveries - 1] > 2.4


@pytest.mark.parametrize("column", ["user_id", "observed_on"])
@pytest.mark.parametrize("share", [0.2, 0.9])
def test_a_missing_observer_or_date_never_raises_a_score(column, share):
    table = sympatry.simulate_records(15_000, roadkill=True).records.assign(id=np.arange(15_000))
    blanked = table.assign(**{column: table[column].mask(np.random.default_rng(0).random(len(table)) < share)})
    both = sympatry.screen(table, top=10**5).pairs.merge(
        sympatry.screen(blanked, top=3000).pairs, on=["taxon_a", "taxon_b"]
    )
    assert len(both) == 3000
    assert (both["score_y"] <= both["score_x"] + 1e-9).all()
    assert (both["score_y"] < both["score_x"] - 0.1).any()


def visits(rng, taxon, visit, latitude, longitude):
    """Records of numbered insects, each at the place and on the day of its visit."""
    days = np.datetime64("2015-01-01") + rng.integers(2000, size=len(latitude))
    names = [f"Genus{number:03} albus" for number in taxon]
    return pd.DataFrame({"species": names, "lat": latitude[visit], "lon": longitude[visit], "date": days[visit]})


def test_taxa_of_one_method_are_expected_together():
    rng = np.random.default_rng(0)
    method, abundance = rng.integers(3, size=2500), rng.lognormal(0, 1, 120)
    rate = rng.lognormal(-2, 0.7, (2500, 1)) * abundance * (method[:, None] == np.arange(120) % 3)
    visit, taxon = np.nonzero(rng.poisson(rate))
    table = visits(rng, taxon, visit, *(45 + 0.2 * rng.random((2, 2500))))
    result = sympatry.screen(table.assign(observer=visit % 50))
    assert result.discoveries == 0
    assert result.pairs["z"].max() > 10


def test_stations_revisited_by_unnamed_observers_make_no_discovery():
    rng = np.random.default_rng(0)
    lives, station = rng.random((300, 150)) < rng.lognormal(-2.5, 0.8, 150), rng.integers(300, size=5000)
    visit, taxon = np.nonzero(lives[station] & (rng.random((5000, 150)) < 0.25))
    places = 45 + 0.15 * rng.random((2, 300))[:, station] + rng.normal(0, 2e-4, (2, 5000))
    result = sympatry.screen(visits(rng, taxon, visit, *places))
    assert result.discoveries == 0
    assert (result.pairs["independent"] <= result.pairs["places"]).all()
    assert (result.pairs["overlap"] > 3 * result.pairs["places"]).sum() > 100


def test_a_genus_stands_for_all_of_it(records, everything):
    screened = everything.taxa.dropna(subset="expected")
    first, second = screened["genus"].value_counts().index[:2]
    genera = everything.pairs[["taxon_a", "taxon_b"]].apply(lambda names: names.str.split().str[0])
    for options, rows in [
        ({"taxon": first.lower()}, genera.eq(first).any(axis=1)),
        ({"taxon": [first, second]}, genera.isin([first, second]).any(axis=1)),
        ({"between": (first, second)}, unordered(genera) == {first, second}),
    ]:
        assert (
            unordered(sympatry.screen(records, top=0, **options).pairs).tolist()
            == unordered(everything.pairs[rows]).tolist()
        )
        assert rows.sum() > 1


def test_effort_alone_gives_the_radial_curve_of_unlinked_taxa(landscape, records):
    common = records.taxa.merge(landscape.taxa.query("role == 'ordinary'")["taxon"]).nlargest(20, "records")["taxon"]
    nearest = pd.DataFrame(
        [sympatry.radial_distribution(records, *pair).iloc[0] for pair in common.to_numpy().reshape(-1, 2)]
    )
    assert nearest["relative"].median() > 10
    assert (nearest["relative"] / nearest["effort"]).median() == pytest.approx(1, abs=0.25)


def test_shuffled_names_make_no_discovery(landscape):
    table = landscape.records.copy()
    names = ["scientific_name", "iconic_taxon_name"]
    table[names] = table[names].sample(frac=1, random_state=0).to_numpy()
    assert sympatry.screen(table).discoveries == 0


def test_one_taxons_partners_keep_their_scores(landscape, records, everything):
    host = landscape.links["host"].mode()[0]
    theirs = everything.pairs.query("taxon_a == @host or taxon_b == @host").reset_index(drop=True)
    result = sympatry.screen(records, taxon=host.upper())
    pd.testing.assert_frame_equal(result.pairs.drop(columns="q"), theirs.drop(columns="q"))
    assert result.tests == result.taxa["expected"].count() - 1


def test_between_keeps_pairs_across_two_groups(records, everything):
    result = sympatry.screen(records, between=("insecta", "Plantae"), top=0)
    across = unordered(everything.pairs, "group_a", "group_b") == {"Insecta", "Plantae"}
    assert unordered(result.pairs).tolist() == unordered(everything.pairs[across]).tolist()
    screened = result.taxa.dropna(subset="expected")["group"].value_counts()
    assert result.tests == screened["Insecta"] * screened["Plantae"]


def test_the_check_of_scales_repeats_the_screen_on_other_grids(records, everything):
    scales = everything.scales
    own = scales.query("tile == 33 and shift == 0").reset_index(drop=True)
    top = everything.pairs.head(len(own))
    assert own["overlap"].tolist() == top["overlap"].tolist()
    np.testing.assert_allclose(own["local_expected"], top["local_expected"], rtol=0.1)
    coarse = sympatry.screen(records, tile=132, min_tiles=1, top=0).pairs
    overlaps = coarse["overlap"].set_axis(unordered(coarse))
    checked = scales.query("tile == 132 and shift == 0")
    assert checked["overlap"].tolist() == overlaps[unordered(checked)].tolist()


def test_bare_records_still_rank_and_say_what_is_lacking(landscape):
    result = sympatry.screen(landscape.records[["scientific_name", "latitude", "longitude"]])
    assert planted(result.pairs.head(50), landscape).sum() >= 8
    assert result.pairs[["observers", "weeks"]].isna().all(axis=None)
    assert all(any(lack in note for note in result.notes) for lack in ("no observers", "no dates", "no groups"))


def test_known_links_in_either_direction_and_by_genus(records, everything, tmp_path):
    first, second = everything.pairs.iloc[0], everything.pairs.iloc[5]
    lines = ["host,gall", f"{first.taxon_b},{first.taxon_a}", f"{second.taxon_b.split()[0]} sp.,{second.taxon_a}"]
    (tmp_path / "links.csv").write_text("\n".join([*lines, f"Nullius nominis,{first.taxon_a}"]))
    result = sympatry.screen(records, known=tmp_path / "links.csv")
    assert result.pairs["known"].head(6).tolist() == [True, False, False, False, False, True]
    assert result.known["rank"].tolist() == [1, 6]
    assert "Nullius nominis" in result.summary()


def test_globi_links_leave_out_refutations_and_mere_co_occurrence(records, everything):
    top = everything.pairs.head(3)
    globi = pd.DataFrame(
        {
            "sourceTaxonId": "x",
            "sourceTaxonName": top["taxon_a"],
            "interactionTypeName": ["hasHost", "coOccursWith", "eats"],
            "targetTaxonName": top["taxon_b"],
            "argumentTypeId": ["wiki/support", "wiki/support", "wiki/refute"],
        }
    )
    assert sympatry.screen(records, known=globi).pairs["known"].head(3).tolist() == [True, False, False]


def test_taxa_that_never_meet_give_an_empty_list(tmp_path):
    table = pd.DataFrame({"species": ["Poa annua", "Acer rubrum"] * 6, "lat": np.arange(12) + 1.5, "lon": 3.5})
    for top in (0, 10):
        result = sympatry.screen(table, top=top)
        assert result.pairs.empty
        assert "score" in pd.read_csv(sympatry.save(result, tmp_path, report=False) / "pairs.csv")


def test_the_command_streams_every_pair_to_parquet(landscape, everything, command, tmp_path):
    landscape.records.to_csv(tmp_path / "records.csv", index=False)
    out = tmp_path / "out"
    status, printed = command(
        "screen", tmp_path / "records.csv", "--top", 0, "--format", "parquet", "--out", out, "--no-report"
    )
    assert status == 0
    assert everything.pairs["taxon_a"][0] in printed
    assert "hypothesis" in printed
    pd.testing.assert_frame_equal(pd.read_parquet(out / "pairs.parquet"), everything.pairs)
    assert json.loads((out / "run.json").read_text())["settings"]["tile"] == 33


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tile", 0], "tile size is 0"),
        (["--tile", 1e9], "limit"),
        (["--origin", "1,2"], "--crs"),
        (["--origin", "north"], "X,Y"),
        (["--top", -1], "top"),
        (["--min-tiles", 10**6], "--min-tiles"),
        (["--taxon", "Poa anua"], "Poa annua"),
        (["--season-days", 30], "date"),
        (["--season-days", 3, "--within-days", 3], "not both"),
        (["--known", "nowhere.csv"], "nowhere.csv"),
        (["--workers", 0], "--workers"),
    ],
)
def test_bad_settings_get_a_message_and_spare_earlier_results(command, tmp_path, options, message):
    table = pd.DataFrame({"species": ["Poa annua", "Acer rubrum"] * 6, "lat": np.arange(12) // 2 + 1.5, "lon": 3.5})
    table.to_csv(tmp_path / "records.csv", index=False)
    (tmp_path / "earlier.csv").write_text("earlier")
    status, printed = command("screen", tmp_path / "records.csv", "--out", tmp_path, *options)
    assert status != 0
    assert message in printed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["earlier.csv", "records.csv"]


@pytest.mark.parametrize("largest_pool", [10**6, 6000])
def test_a_crowded_tile_of_tied_pairs_still_gives_the_head_of_the_whole(monkeypatch, largest_pool):
    """Two hundred taxa that always come together outnumber the pool, and all share a partner."""
    monkeypatch.setattr("sympatry.occurrences.screen.ranking.LARGEST_POOL", largest_pool)
    background = sympatry.simulate_records(20_000).records[["scientific_name", "latitude", "longitude"]]
    names = pd.DataFrame({"scientific_name": [f"Turba species{number:03}" for number in range(200)]})
    table = pd.concat([background, names.merge(background.sample(12, random_state=0).iloc[:, 1:], how="cross")])
    whole = sympatry.screen(table, top=0).pairs
    assert whole["taxon_b"].str.startswith("Turba").sum() >= 19_900
    for rank_by in ("score", "z"):
        expected = whole.sort_values([rank_by, "taxon_a", "taxon_b"], ascending=[False, True, True], ignore_index=True)
        pd.testing.assert_frame_equal(sympatry.screen(table, top=400, rank_by=rank_by).pairs, expected.head(400))
