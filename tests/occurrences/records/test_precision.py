import re

import numpy as np
import pandas as pd
import pyproj
import pytest

import sympatry
from sympatry import InputError

COARSE = "too coarse: rounded, gridded or on a centroid"


def walks(count, seed, decimals=5):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "species": random.choice([f"Carex species{letter}a" for letter in "abcdefghijkl"], count),
            "latitude": random.uniform(51, 51.5, count).round(decimals),
            "longitude": random.uniform(4, 4.5, count).round(decimals),
            "observer": random.integers(0, 30, count),
            "date": np.datetime64("2015-01-01") + random.integers(0, 3000, count),
        }
    )


def at_places(table, places, seed):
    """The records moved to so many places, which follow no pattern."""
    spots = walks(places, seed).sample(len(table), replace=True, random_state=seed)
    return table.assign(**{name: spots[name].to_numpy() for name in ("latitude", "longitude")})


def on_degrees(table, north, east, centred=False):
    steps = {"latitude": north, "longitude": east}
    return table.assign(**{name: ((table[name] // step + centred / 2) * step).round(5) for name, step in steps.items()})


def on_metres(table, crs, side):
    transformer = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
    x, y = ((values // side + 0.5) * side for values in transformer.transform(table["longitude"], table["latitude"]))
    longitude, latitude = transformer.transform(x, y, direction="INVERSE")
    return table.assign(latitude=np.round(latitude, 5), longitude=np.round(longitude, 5))


GRIDS = {
    "two decimals": lambda table: table.round({"latitude": 2, "longitude": 2}),
    "one decimal": lambda table: table.round({"latitude": 1, "longitude": 1}),
    "whole minutes": lambda table: on_degrees(table, 1 / 60, 1 / 60),
    "centres of twentieths": lambda table: on_degrees(table, 0.05, 0.05, centred=True),
    "quarters of map sheets": lambda table: on_degrees(table, 3 / 60, 5 / 60, centred=True),
    "UTM": lambda table: on_metres(table, 32631, 5000),
    "a turned European grid": lambda table: on_metres(table, 3035, 3000),
}


@pytest.mark.parametrize("grid", GRIDS)
def test_gridded_records_are_dropped_from_among_precise_ones(grid):
    found = sympatry.read_records(pd.concat([walks(3000, 1), GRIDS[grid](walks(1500, 2))]))
    assert 1470 <= found.dropped[COARSE] <= 1502


def test_an_atlas_is_found_among_many_checklists():
    lists = at_places(walks(9000, 1), 1500, 3).assign(datasetKey="lists", observer=1)
    atlas = on_metres(walks(1000, 2), 32631, 5000).assign(datasetKey="atlas")
    assert 980 <= sympatry.read_records(pd.concat([lists, atlas])).dropped[COARSE] <= 1000


@pytest.mark.parametrize(("grid", "side"), [("UTM", 5000), ("two decimals", 930)])
def test_a_gridded_file_is_refused_with_a_tile_that_works(grid, side):
    table = GRIDS[grid](walks(2000, 2))
    with pytest.raises(InputError, match="too coarse") as refusal:
        sympatry.screen(table)
    tile, accuracy = map(int, re.search(r"--tile (\d+).*--max-accuracy (\d+)", refusal.value.for_command_line).groups())
    assert side <= tile <= 1.1 * side
    records = sympatry.screen(table, tile=tile).records
    assert len(records) >= 1950 and len(sympatry.read_records(table, max_accuracy=accuracy)) >= 1950
    assert len(sympatry.read_records(records, species_only=True)) == len(records)
    assert records.points([0], details=True)["accuracy"].median() == pytest.approx(side / 2**0.5, rel=0.05)


@pytest.mark.parametrize("decimals", [3, 4, 5, 7])
@pytest.mark.parametrize("count", [40, 20_000])
def test_precise_points_stay(decimals, count):
    for seed in range(3):
        assert not sympatry.read_records(walks(count, seed, decimals)).dropped


def test_traps_stations_checklists_and_transects_stay():
    traps = at_places(walks(600, 2), 3, 5).assign(observer=lambda table: table["observer"] % 5)
    stations = at_places(walks(900, 3), 60, 6)
    checklists = at_places(walks(9000, 4), 2000, 7).assign(observer=1)
    stops = np.arange(300) % 50
    transect = walks(300, 5).assign(
        latitude=51.00013 + 0.00713 * stops, longitude=4.00007 + 0.00211 * stops, observer=1
    )
    for table in (pd.concat([walks(2000, 1), traps]), stations, checklists, transect):
        assert not sympatry.read_records(table).dropped


def test_centroids_are_dropped_whether_or_not_the_file_says_so():
    specimens = at_places(walks(300, 2), 20, 5)
    assert sympatry.read_records(pd.concat([walks(2000, 1), specimens])).dropped == {COARSE: 300}
    with pytest.raises(InputError, match="300 of 300 records"):
        sympatry.read_records(specimens.assign(gbifID=range(300)))
    stated = walks(5, 1).assign(distanceFromCentroidInMeters=[0, 900, 900, 3000, None], accuracy=[5, None, 5, None, 5])
    assert sympatry.read_records(stated).dropped == {COARSE: 2}


def test_ala_rounds_sensitive_species_without_saying_so(read):
    rows = ["Wollemia nobilis,-33.0,150.4", "Poa annua,-33.01234,150.41234", "Poa annua,-33.0,150.41234"]
    text = "dataResourceName,recordID,scientificName,decimalLatitude,decimalLongitude\n"
    text += "".join(f"Atlas,526ababd-aff2-4ce8-b111-d8013b9d8b4{number},{row}\n" for number, row in enumerate(rows))
    assert read(text).dropped == {COARSE: 1}


def test_stray_rounded_points_stay_unless_records_meet_there():
    strays = walks(5, 2).assign(latitude=[51.1, 51.2, 51.3, 51.3, 51.3], longitude=4.2)
    assert sympatry.read_records(pd.concat([walks(5000, 1), strays])).dropped == {COARSE: 3}


def test_lots_and_regions_find_what_all_records_at_once_do(monkeypatch):
    atlas = on_metres(walks(900, 2), 32631, 5000).assign(datasetKey="atlas")
    atlases = [atlas, atlas.assign(longitude=atlas["longitude"] + 20)]
    others = [walks(3000, 1), at_places(walks(300, 3), 20, 5), walks(200, 4, 2), at_places(walks(300, 5), 150, 6)]
    table = pd.concat([*atlases, pd.concat(others).assign(datasetKey="others")]).sample(frac=1, random_state=0)
    whole = sympatry.read_records(table)
    assert whole.dropped[COARSE] > 2200
    monkeypatch.setattr("sympatry.occurrences.parts.spool.LOT_ROWS", 700)
    monkeypatch.setattr("sympatry.occurrences.records.stacks._PLACES_AT_ONCE", 100)
    pd.testing.assert_frame_equal(sympatry.read_records(table).to_pandas(), whole.to_pandas())
