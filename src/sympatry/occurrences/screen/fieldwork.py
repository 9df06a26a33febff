"""From pairs to the records behind them, and to the places where their link can be tested."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.wording import counted
from sympatry.files.waypoints import write_geojson, write_gpx
from sympatry.files.writing import write_table
from sympatry.occurrences.records import Records
from sympatry.occurrences.screen.overlaps import meetings
from sympatry.occurrences.tiles.index import TileIndex

MOST_PAIRS = 200
# Past the first pairs, the list ends before its tiles would outgrow what a map program opens with ease.
_FEWEST_PAIRS, _MOST_TILES = 20, 20_000
_CONSUMERS = ("Insecta", "Arachnida", "Fungi")
# Lichens and bryophytes share rock and bark with much else. Where records have no lineage, only their names tell.
_CARPET_GROUPS = "Lecanoromycetes|Bryophyta|Marchantiophyta"
_CARPET_NAMES = r"(?:lichens?|moss|mosses|liverworts?)$"
_BEST_MONTHS = 3
_MONTHS = np.array(["", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"])


class Pair(NamedTuple):
    """Two names, and the codes behind them: several for `b` if it is a pooled genus.

    Attributes:
        b_depends: Whether the hypothesis is that `b` lives on `a`, and not the reverse.
    """

    taxon_a: str
    taxon_b: str
    a: int
    b: tuple[int, ...]
    b_depends: bool = False


def host_sides(records: Records, a: Integers, b: Integers) -> tuple[Flags, Flags]:
    """For pairs of codes, whether the first could be the second's host, and whether the second could be the first's."""
    taxa = records.taxa
    told = records.lineages.str.contains(_CARPET_GROUPS) | taxa["common_name"].str.contains(_CARPET_NAMES, case=False)
    carpets = (told | taxa["genus"].isin(set(taxa["genus"][told]) - {""})).to_numpy()
    consumer, host = records.in_groups(_CONSUMERS), records.in_groups("Plantae")
    consumer, host = consumer & ~(carpets & records.in_groups("Fungi")), host & ~carpets
    return host[a] & consumer[b], consumer[a] & host[b]


def top_pairs(records: Records, pairs: pd.DataFrame) -> list[Pair]:
    """The first rows of a table with `taxon_a` and `taxon_b`."""
    first, second = (pairs[end].head(MOST_PAIRS) for end in ("taxon_a", "taxon_b"))
    a, b = (pd.Index(records.taxa["taxon"]).get_indexer(pd.Index(names)) for names in (first, second))
    sides = zip(first, second, a.tolist(), zip(b.tolist()), host_sides(records, a, b)[0].tolist(), strict=True)
    return [Pair(*side) for side in sides]


class PairTiles(NamedTuple):
    """The tiles of a pair. With a time window, a tile that holds both at different times is in `a` and in `b`."""

    a: Integers
    b: Integers
    shared: Integers


def pair_tiles(index: TileIndex, a: int, b: Sequence[int]) -> PairTiles:
    """The tiles of either side alone, and those that count as overlaps."""
    own, found = index.tiles_of(a), [np.zeros(0, bool)]
    for _, table in index.tables_with(np.array([a])):
        if (taxon := int(table.numbers[a])) >= 0:
            partners = table.numbers[list(b)].tolist()  # One that is not in this part is -1, and meets nothing.
            found.append(np.any([meetings(table.presences, table.sightings, taxon, one) for one in partners], axis=0))
    met = np.concatenate(found)
    others = index.tiles_of(b[0]) if len(b) == 1 else np.unique(np.concatenate([index.tiles_of(code) for code in b]))
    return PairTiles(own[~met], np.delete(others, np.searchsorted(others, own[met])), own[met])


@dataclass(frozen=True, eq=False, repr=False)
class Fieldwork:
    """The records and places behind the top pairs of a list. Each table is made when it is first asked for."""

    _records: Records
    _index: TileIndex
    _listed: Sequence[Pair]

    @property
    def evidence(self) -> pd.DataFrame:
        """Each record of either taxon in a shared tile, with its `id` and `url`."""
        rows = self._sightings[self._sightings["shared"]]
        return rows[["taxon_a", "taxon_b", "taxon", "latitude", "longitude", "date", "id", "url"]].reset_index(
            drop=True
        )

    @property
    def places(self) -> pd.DataFrame:
        """Each shared tile, at the latest record there of the taxon that is `sought`: the consumer, or the rarer."""
        return self._places_where(shared=True)

    @property
    def places_to_check(self) -> pd.DataFrame:
        """Each tile where the `sought` taxon was seen and its partner was not recorded."""
        return self._places_where(shared=False).drop(columns="partner_records")

    def files(self) -> dict[str, Callable[[Path], None]]:
        return {
            "evidence.csv": lambda path: write_table(self.evidence, path),
            "places.geojson": lambda path: write_geojson(self.places, path),
            "places.gpx": partial(self._write_waypoints, shared=True),
            "places_to_check.csv": lambda path: write_table(self.places_to_check, path),
            "places_to_check.gpx": partial(self._write_waypoints, shared=False),
        }

    @cached_property
    def pairs(self) -> Sequence[Pair]:
        """The pairs that these tables cover."""
        listed, counts = self._listed[:MOST_PAIRS], self._index.tile_counts
        tiles = np.cumsum([counts[pair.b[0] if pair.b_depends else pair.a] for pair in listed])
        return listed[: max(_FEWEST_PAIRS, int(np.sum(tiles <= _MOST_TILES)))]

    @cached_property
    def tiles(self) -> list[PairTiles]:
        """The tiles of each pair."""
        return [pair_tiles(self._index, pair.a, pair.b) for pair in self.pairs]

    @cached_property
    def _sightings(self) -> pd.DataFrame:
        """The records at each pair's places. Within a place, those of the sought taxon come first, newest first."""
        wanted = self._wanted()
        keys, grid = wanted["tile"].unique(), self._index.grid

        def at_places(latitude: Floats, longitude: Floats) -> Flags:
            return np.isin(grid.locate(latitude, longitude), keys)

        found = self._records.evidence(wanted["taxon"].unique(), where=at_places)
        found["tile"] = grid.locate(found["latitude"].to_numpy(), found["longitude"].to_numpy())
        order = {"pair": True, "tile": True, "sought": False, "date": False, "latitude": True, "longitude": True}
        order |= {"taxon": True, "id": True}
        rows = wanted.merge(found).sort_values(list(order), ascending=list(order.values()), ignore_index=True)
        names = pd.DataFrame([pair[:2] for pair in self.pairs], columns=["taxon_a", "taxon_b"], dtype="str")
        return rows.join(names, on="pair").assign(
            taxon=self._records.taxa["taxon"].array.take(rows["taxon"].to_numpy()),
            month=rows["date"].dt.month.fillna(0).astype(int),
            date=rows["date"].astype("date32[pyarrow]").astype("string[pyarrow]").astype("str"),
            place=(~rows.duplicated(["pair", "tile"])).cumsum() - 1,
        )

    @cached_property
    def _places(self) -> pd.DataFrame:
        """Both kinds of place by the `place` of `_sightings`: for each pair, those with most records first."""
        rows = self._sightings
        sought = rows[rows["sought"]]
        by_place = sought.groupby("place")
        places = sought.drop_duplicates("place").set_index("place").rename(columns={"taxon": "sought", "sought": "_"})
        months = np.zeros((len(places), len(_MONTHS)), np.int32)
        np.add.at(months, (sought["place"].to_numpy(), sought["month"].to_numpy()), 1)
        places = places.assign(
            records=by_place.size(),
            partner_records=rows.groupby("place").size() - by_place.size(),
            first_date=by_place["date"].last(),
            last_date=places["date"],
            best_months=best_months(months[:, 1:]),
        )
        columns = ["pair", "shared", "taxon_a", "taxon_b", "sought", "latitude", "longitude", "records"]
        columns += ["partner_records", "first_date", "last_date", "best_months", "url"]
        return places[columns].sort_values(["pair", "records", "last_date"], ascending=[True, False, False])

    def _wanted(self) -> pd.DataFrame:
        """Which taxon's records are wanted in which tile, and for which pair."""
        parts = [np.zeros((0, 5), np.int64)]
        for number, (pair, tiles) in enumerate(zip(self.pairs, self.tiles, strict=True)):
            sought = pair.b if pair.b_depends else (pair.a,)
            alone = np.setdiff1d(*((tiles.b, tiles.a) if pair.b_depends else (tiles.a, tiles.b)), assume_unique=True)
            for where, codes in (tiles.shared, (pair.a, *pair.b)), (alone, sought):
                for code in codes:
                    about = np.tile([number, code, code in sought, where is tiles.shared], (len(where), 1))
                    parts.append(np.column_stack([about, where]))
        table = pd.DataFrame(np.concatenate(parts), columns=["pair", "taxon", "sought", "shared", "tile"])
        return table.astype({"sought": bool, "shared": bool}).assign(tile=self._index.keys[table["tile"].to_numpy()])

    def _places_where(self, *, shared: bool) -> pd.DataFrame:
        places = self._places
        return places[places["shared"] == shared].drop(columns=["pair", "shared"]).reset_index(drop=True)

    def _write_waypoints(self, path: Path, *, shared: bool) -> None:
        places = self._places_where(shared=shared).fillna({"last_date": ""})
        partners = places["taxon_b"].where(places["sought"] == places["taxon_a"], places["taxon_a"])
        numbers = places.groupby(["taxon_a", "taxon_b"]).cumcount() + 1
        names = places["sought"] + (" with " if shared else ": look for ") + partners + " " + numbers.astype("str")
        descriptions = [
            counted(records, "record") + (f", the latest on {last}; most in {months}" if last else "")
            for records, last, months in places[["records", "last_date", "best_months"]].to_numpy().tolist()
        ]
        write_gpx(places.assign(name=names, description=descriptions), path)


def best_months(counts: Integers) -> list[str]:
    """For each row of twelve counts, the names of the months with most, in the order of the calendar."""
    top = np.argsort(-counts, axis=1, kind="stable")[:, :_BEST_MONTHS]
    months = np.sort(np.where(np.take_along_axis(counts, top, axis=1) > 0, top + 1, 0), axis=1)
    return [", ".join(filter(None, row)) for row in _MONTHS[months].tolist()]
