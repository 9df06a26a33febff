"""The options of `screen`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sympatry.core.errors import InputError
from sympatry.core.options import option
from sympatry.occurrences.records.options import ReadOptions


def _corner(origin: str) -> tuple[float, float]:
    try:
        x, y = map(float, origin.split(","))
    except ValueError as error:
        raise InputError(f"--origin is {origin!r}. Give two numbers as X,Y.") from error
    return x, y


FIELDWORK_FILES = "evidence.csv places.geojson places.gpx places_to_check.csv places_to_check.gpx"
SCREEN_TABLES = f"pairs.csv pairs.parquet taxa.csv scales.csv known_recovered.csv unmatched_names.csv {FIELDWORK_FILES}"
SCREEN_FIGURES = "tiles top_pair radial scores scales months"


@dataclass(frozen=True, kw_only=True)
class TileOptions(ReadOptions):
    """The options of every analysis on tiles."""

    tile: float = option(33.0, "Side of a tile on the ground, or in the metres of crs if that is given.", "METRES")

    @property
    def grain(self) -> float:
        return self.tile


@dataclass(frozen=True, kw_only=True)
class OverlapOptions(TileOptions):
    """The options of every list of pairs."""

    origin: tuple[float, float] | None = option(
        None, "A tile corner, in the units of crs.", "X,Y", typed=str, parse=_corner
    )
    season_days: int | None = option(None, "Count an overlap only within this many days of the year.", "N")
    within_days: int | None = option(None, "Count an overlap only within this many days on the calendar.", "N")
    format: Literal["csv", "parquet"] = option("csv", "How the pairs are saved.")


@dataclass(frozen=True, kw_only=True)
class ScreenOptions(OverlapOptions, command="screen", tables=SCREEN_TABLES, figures=SCREEN_FIGURES):
    """Rank pairs of taxa by their overlap on small tiles."""

    top: int = option(10_000, "How many pairs to list; 0 for all that overlap.", "N", least=0)
    min_tiles: int = option(6, "Taxa in fewer tiles count as search effort but form no pair.", "N", least=1)
    rank_by: Literal["score", "z"] = option("score", "Our calibrated score, or the paper's z.")
    mean: Literal["density", "plain"] = option("density", "The mean behind z: the paper's equation 4, or 7.")
    taxon: str | Sequence[str] | None = option(
        None, "List only the partners of these taxa. A genus stands for all of it.", "NAME", typed=list[str]
    )
    between: Sequence[str] | None = option(
        None, "List only pairs across two groups or genera, such as Insecta and Plantae.", "A B", typed=tuple[str, str]
    )
    known: Any = option(None, "Known links, as two columns of names or a GloBI file.", "FILE", typed=Path)
    workers: int | None = option(None, "Work on a local Dask cluster of this many processes.", "N")
    scheduler: str | None = option(None, "Work on the Dask cluster at this address.", "ADDRESS")
    client: Any = option(None, "Work on this Dask client's cluster.", where="python")
