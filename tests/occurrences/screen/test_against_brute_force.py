"""The kernels against sets and loops that follow the definitions word for word."""

import datetime
import math
from itertools import combinations

import numpy as np
import pandas as pd
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist

import sympatry
from sympatry.occurrences.constants import CHANCE_OVERLAP, HABITAT_SHAPE
from sympatry.occurrences.screen import discoveries, next_door, statistics
from sympatry.occurrences.screen.wanted import WantedPairs
from sympatry.occurrences.tiles import Grid, index_tiles
from sympatry.occurrences.tiles.grid import METRES_PER_DEGREE, in_space

NAMES = ["Acer", "Acer glabrum", "Acer rubrum", "Aceria calaceris", "Poa annua", "Poa pratensis", "Vespa crabro"]
CENTRES = [(37.0, -122.0), (-16.8, 179.9995), (78.2, 15.6), (0.0003, 0.001)]


def scatter(seed, centre, size=250, spread=0.0012):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": np.arange(size),
            "scientific_name": rng.choice(NAMES, size, p=rng.dirichlet(np.full(len(NAMES), 3))),
            "latitude": centre[0] + rng.uniform(-spread, spread, size),
            "longitude": (centre[1] + rng.uniform(-spread, spread, size) + 180) % 360 - 180,
            "user_id": rng.integers(1, 9, size),
            "observed_on": pd.Timestamp("2019-12-01") + pd.to_timedelta(rng.integers(0, 40, size) * 17, unit="D"),
        }
    )
    return table.assign(tile=Grid().locate(table["latitude"].to_numpy(), table["longitude"].to_numpy()))


def brute_force(table, min_tiles, close=lambda first, second: True):
    by_taxon = {}
    for record in table.itertuples():
        by_taxon.setdefault(record.scientific_name, {}).setdefault(record.tile, []).append(record)
    kept = sorted((len(tiles), name) for name, tiles in by_taxon.items() if len(tiles) >= min_tiles)
    rows = []
    for (tiles_a, a), (tiles_b, b) in combinations(kept, 2):
        if a == b.split()[0] or b == a.split()[0]:
            continue
        shared = [
            (ours, by_taxon[b][tile])
            for tile, ours in by_taxon[a].items()
            if any(close(x.observed_on, y.observed_on) for x in ours for y in by_taxon[b].get(tile, []))
        ]
        if shared:
            sides = [[record for both in shared for record in both[side]] for side in (0, 1)]
            visits = [[{(x.user_id, x.observed_on) for x in side} for side in both] for both in shared]
            rows.append(
                {
                    "taxon_a": a,
                    "taxon_b": b,
                    "tiles_a": tiles_a,
                    "tiles_b": tiles_b,
                    "overlap": len(shared),
                    "observers": min(len({x.user_id for x in side}) for side in sides),
                    "weeks": min(len({x.observed_on.isocalendar()[:2] for x in side}) for side in sides),
                    "same_visit": sum(bool(ours & theirs) for ours, theirs in visits),
                }
            )
    for row in rows:
        partners = [(x["overlap"], x["tiles_b"]) for x in rows if x["taxon_a"] == row["taxon_a"]]
        partners += [(x["overlap"], x["tiles_a"]) for x in rows if x["taxon_b"] == row["taxon_a"]]
        mean = row["tiles_a"] * np.mean([overlap / tiles for overlap, tiles in partners])
        row |= {"expected": mean, "z": (row["overlap"] - mean) / math.sqrt(mean), "rho": row["overlap"] / mean}
        row["plain"] = np.mean([overlap for overlap, _ in partners])
    return pd.DataFrame(rows).set_index(["taxon_a", "taxon_b"]).sort_index()


def by_pair(result):
    return result.pairs.set_index(["taxon_a", "taxon_b"]).sort_index()


def assert_agree(result, truth):
    truth = truth.drop(columns="plain")
    pd.testing.assert_frame_equal(by_pair(result)[truth.columns], truth, check_dtype=False)


@given(st.integers(0, 10**6), st.sampled_from(CENTRES), st.integers(1, 6))
def test_equations_and_evidence(seed, centre, min_tiles):
    table = scatter(seed, centre)
    result = sympatry.screen(table, min_tiles=min_tiles)
    assert_agree(result, brute_force(table, min_tiles))
    z = result.pairs["z"]
    np.testing.assert_allclose(result.pairs["percentile"], [100 * (z <= value).mean() for value in z])


def test_plain_mean_of_equation_7():
    table = scatter(1, CENTRES[0])
    np.testing.assert_allclose(
        by_pair(sympatry.screen(table, mean="plain"))["expected"], brute_force(table, 6)["plain"]
    )


@pytest.mark.parametrize("days", [0, 17, 30, 200])
@pytest.mark.parametrize("seed", [0, 1])
def test_time_windows(seed, days):
    def same_season(first, second):
        first, second = (
            datetime.date(2001, x.month, min(x.day, 28) if x.month == 2 else x.day) for x in (first, second)
        )
        return min(abs((first - second).days), 365 - abs((first - second).days)) <= days

    table = scatter(seed, CENTRES[0], size=400)
    assert_agree(sympatry.screen(table, season_days=days), brute_force(table, 6, same_season))
    calendar = brute_force(table, 6, lambda first, second: abs((first - second).days) <= days)
    assert_agree(sympatry.screen(table, within_days=days), calendar)


def test_local_expectation_is_the_mean_overlap_when_names_are_dealt_at_random():
    """Each tile draws its taxa by their abundance, with effort that varies a hundredfold."""
    rng = np.random.default_rng(0)
    effort = np.ceil(rng.lognormal(1, 1.2, 6000)).astype(int)
    tile = np.repeat(np.arange(len(effort)), effort)
    abundance = rng.lognormal(0, 1, 150)
    names = rng.choice(
        [f"Poa {x}{y}us" for x in "bcdfghjklmnprst" for y in "aeioulrnms"], len(tile), p=abundance / abundance.sum()
    )
    table = pd.DataFrame(
        {"scientific_name": names, "latitude": 10 + tile // 80 * 1e-3, "longitude": 10 + tile % 80 * 1e-3}
    )
    pairs = sympatry.screen(table, top=0).pairs.query("local_expected > 10")
    assert len(pairs) > 1000
    assert pairs["overlap"].sum() / pairs["local_expected"].sum() == pytest.approx(1, abs=0.1)
    assert ((pairs["overlap"] - pairs["local_expected"]) / np.sqrt(pairs["local_expected"])).std() < 1.1


def test_places_are_clusters_of_shared_tiles():
    north = np.array([0, 40, 80, 1000, 1040, 5000]) / 111_195
    table = pd.DataFrame(
        {"scientific_name": np.repeat(NAMES[3:5], 6), "latitude": np.tile(40 + north, 2), "longitude": 3.0}
    )
    assert sympatry.screen(table).pairs[["overlap", "places"]].to_numpy().tolist() == [[6, 3]]


@pytest.mark.parametrize("centre", CENTRES)
def test_radial_distribution_counts_distances_on_the_ground(centre):
    table = scatter(3, centre)
    one, other = (table[table["scientific_name"] == name] for name in ("Poa annua", "Vespa crabro"))
    crossed = one.merge(other, how="cross")
    sphere = pyproj.Geod(a=6_371_008.8, f=0)
    distances = sphere.inv(*(crossed[name] for name in ("longitude_x", "latitude_x", "longitude_y", "latitude_y")))[2]
    rings = sympatry.radial_distribution(table, "poa annua", "Vespa crabro", radius=150, bins=6)
    assert rings["pairs"].tolist() == np.histogram(distances, np.arange(0, 151, 25))[0].tolist()
    assert (rings["density"] * 2 * np.pi * rings["distance"] * 25).sum() == pytest.approx(1)


@given(st.integers(1, 3000), st.floats(0.001, 3))
def test_the_score_is_the_signed_root_of_scipys_likelihood_ratio(count, fraction):
    def exact(mean):
        return stats.nbinom.logpmf(count, HABITAT_SHAPE, HABITAT_SHAPE / (HABITAT_SHAPE + mean))

    counts, mean = np.array([count]), count * fraction + CHANCE_OVERLAP
    root = np.sign(count - mean) * math.sqrt(max(2 * (exact(count) - exact(mean)), 0))
    assert statistics.score(counts, counts * fraction) == pytest.approx(root, abs=1e-4)
    ours = statistics.log_likelihood(counts.astype(float), np.array([mean]), np.array([HABITAT_SHAPE]))
    assert ours == pytest.approx(exact(mean))


@given(st.integers(2, 300), st.floats(0.001, 3))
def test_fewer_independent_meetings_never_raise_a_score(count, fraction):
    scores = statistics.score(np.full(count, count), count * fraction, np.arange(1, count + 1))
    assert (np.diff(scores) >= -1e-9).all()


def test_the_chance_in_a_tile_is_that_of_a_poisson_count():
    rate = np.geomspace(1e-6, 1e4, 500)
    np.testing.assert_allclose(statistics.chance(rate, 1.0), stats.poisson.sf(0, rate), rtol=0.003)


def test_as_many_unlinked_pairs_reach_a_score_as_q_supposes(everything):
    """Overlaps are drawn from the model for every pair, where `chance_scores` sums over a sample of them."""
    model, rng = everything._model, np.random.default_rng(0)
    order = model.rarest_first()
    a, b = order[np.array(np.triu_indices(len(order), 1))]
    mean = statistics.with_strays(model.neighbourhood_expected(a, b), model.tile_counts(a))
    drawn = rng.negative_binomial(HABITAT_SHAPE, HABITAT_SHAPE / (HABITAT_SHAPE + mean), (20, len(mean)))
    scores = statistics.score(drawn[drawn > 0], np.broadcast_to(mean, drawn.shape)[drawn > 0])
    supposed = discoveries.chance_scores(model, WantedPairs(*np.ones((3, len(everything.taxa)), bool)))
    for level in (2.5, 3.2):
        assert supposed.reaching(np.array([level])) == pytest.approx((scores >= level).sum() / len(drawn), rel=0.2)


@given(st.integers(0, 10**6))
def test_wanted_pairs_are_counted(seed):
    rng = np.random.default_rng(seed)
    wanted, order = WantedPairs(*rng.random((3, 12)) < 0.6), rng.permutation(12)[:9]
    counts = [sum(wanted.include(a, b) for b in order[place + 1 :]) for place, a in enumerate(order)]
    assert wanted.later_partners(order).tolist() == counts


@given(st.integers(0, 10**6))
def test_tiles_next_door_are_in_reach_but_not_adjacent(seed):
    records = sympatry.read_records(scatter(seed, CENTRES[0], size=400, spread=0.003))
    index = index_tiles(records, Grid()).whole
    a, b, reach = np.array([1, 4], np.int32), np.array([2, 5], np.int32), next_door.reach_in_tiles(33)
    counts, tiles, observed = next_door._around(index.presences, reach, 33 / METRES_PER_DEGREE, a, b)
    centres, block = in_space(*Grid().centres(index.presences.keys)), index.presences.tile_block
    several = np.diff(index.presences.tile_start) > 1
    for pair, (one, other) in enumerate(zip(a, b, strict=True)):
        own, found = index.tiles_of(one), set(tiles[counts[: one + 1].sum() :][: counts[one + 1]])
        distance = np.where(block[:, None] == block[own], cdist(centres, centres[own]), np.inf).min(
            axis=1, initial=np.inf
        )
        surely, possibly = (
            set(
                np.flatnonzero(several & (distance > 33 * next_door.ADJACENT - slack) & (distance < 33 * reach + slack))
            )
            for slack in (-1.5, 1.5)
        )
        assert surely <= found <= possibly
        assert observed[pair] == len(found & set(index.tiles_of(other)))
