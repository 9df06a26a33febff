import numpy as np
import pandas as pd
import pytest

import sympatry


@pytest.fixture(scope="session")
def export():
    """Three districts' worth of records in no order, with repeats, initials, and taxa that only one of them has."""
    rng = np.random.default_rng(1)
    table = sympatry.simulate_records(18_000, links=25, hot_spots=True, seed=5).records
    east = pd.factorize((table["longitude"] * 50).round())[0] % 3
    table = table.assign(
        id=np.arange(len(table)),
        longitude=table["longitude"] + 0.3 * east,
        elevation=(table["latitude"] * 40_000 % 900).round(),
        user_login=np.where(east == 1, "A. ", "Ada ")
        + table["user_id"].map(lambda user: "".join(f"{'bcdfghjklm'[int(d)]}a" for d in str(user))),
    )
    table = pd.concat([table, table.sample(2000, random_state=rng)]).drop(columns="user_id")
    return table.sample(frac=1, random_state=rng).reset_index(drop=True)


@pytest.fixture
def small_parts(monkeypatch):
    """Every limit on the size of a piece of work is passed many times."""
    monkeypatch.setattr("sympatry.occurrences.tiles.indexing.PART_RECORDS", 2500)
    monkeypatch.setattr("sympatry.occurrences.parts.spool.LOT_ROWS", 4500)
    monkeypatch.setattr("sympatry.occurrences.screen.model._HITS_AT_ONCE", 20_000)
    monkeypatch.setattr("sympatry.occurrences.screen.overlaps._FEWEST_SUMMED", 100)
    monkeypatch.setattr("sympatry.occurrences.screen.ranking._LEAST_WORK", 50_000)
    monkeypatch.setattr("sympatry.occurrences.screen.ranking._PAIRS_AT_ONCE", 5000)


@pytest.fixture(scope="session")
def in_one_part(export):
    screened = sympatry.screen(export, top=3000)
    assert len(screened._index.parts) == 1 and screened.dropped["repeats of another record"] == 2000
    return screened
