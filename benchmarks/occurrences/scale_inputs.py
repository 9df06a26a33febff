"""The large inputs of `scale.py`. Each is made once, and kept in a folder."""

import functools
import shutil
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import sympatry
from benchmarks.harness import SHARED

PAPER_SIZE = SHARED / "truth/landscapes/paper_size/records.csv.gz"


def _kept(path: Path, write: Callable[[Path], object]) -> Path:
    if not path.exists():
        write(unfinished := path.with_name(f"unfinished-{path.name}"))
        shutil.move(unfinished, path)
    return path


def _copy(query: str, path: Path, options: str = "") -> None:
    settings = {"memory_limit": "4GB", "temp_directory": str(path.parent / "sorting")}
    with duckdb.connect(config=settings) as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute(f"COPY ({query}) TO '{path}' {options}")


@functools.cache
def _paper_size() -> pd.DataFrame:
    return pd.read_csv(PAPER_SIZE)


def copies(folder: Path, count: int) -> Path:
    """The paper-size landscape so many times, side by side."""

    def write(path: Path) -> None:
        table = _paper_size()
        moved = (table.assign(longitude=table["longitude"] + 1.5 * copy) for copy in range(count))
        pd.concat(moved).to_parquet(path, index=False)

    return _kept(folder / f"copies-{count}.parquet", write)


def shuffled_world(folder: Path, millions: int, ending: str = "parquet") -> Path:
    """A simulated world with its rows in no order: one CSV file, or a folder of Parquet files."""
    path = folder / f"shuffled-{millions}m.{ending}"
    if ending == "csv":
        return _kept(path, lambda to: _copy(f"FROM '{shuffled_world(folder, millions)}/*.parquet'", to))

    def write(to: Path) -> None:
        world = sympatry.simulate_world(folder / "world.parquet", millions * 10**6).path
        query = f"FROM '{world}' ORDER BY hash(latitude, longitude, scientific_name)"
        _copy(query, to, "(FORMAT parquet, FILE_SIZE_BYTES '40MB', OVERWRITE)")
        world.unlink()

    return _kept(path, write)


def _checklists(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Visits of 30 records to 3,000 hot spots, with 600 taxa in all."""
    visit = np.arange(len(table)) // 30
    spot = rng.integers(len(table), size=3000)[(3000 * rng.random(visit[-1] + 1) ** 3).astype(int)][visit]
    names = table["scientific_name"].value_counts().index[(600 * rng.random(len(table)) ** 3).astype(int)]
    first = table.iloc[visit * 30].reset_index(drop=True)
    place = {axis: table[axis].to_numpy()[spot] for axis in ("latitude", "longitude")}
    return first.assign(scientific_name=names, iconic_taxon_name="Aves", **place)


def _crowded(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A third of the records within a few metres of one point."""
    moved = rng.random(len(table)) < 1 / 3
    axes = ("latitude", "longitude")
    return table.assign(**{x: table[x].mask(moved, table[x][0] + rng.normal(0, 2e-5, len(table))) for x in axes})


def _worldwide(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Each square kilometre moved to a place of its own on the globe."""
    cell = pd.factorize((table["latitude"] * 100).round() * 1e6 + (table["longitude"] * 100).round())[0]
    north, east = rng.uniform((-90, -50), (30, 295), (cell.max() + 1, 2))[cell].T
    return table.assign(latitude=table["latitude"] + north, longitude=table["longitude"] + east)


SHAPES = {
    "usual": lambda table, rng: table,
    "shuffled": lambda table, rng: table.sample(frac=1, random_state=rng),
    "checklists": _checklists,
    "crowded": _crowded,
    "worldwide": _worldwide,
}


def shape(folder: Path, name: str) -> Path:
    """The records of the paper-size landscape, rearranged."""
    rng = np.random.default_rng(0)
    return _kept(
        folder / f"{name}.csv", lambda path: SHAPES[name](_paper_size(), rng).round(7).to_csv(path, index=False)
    )
