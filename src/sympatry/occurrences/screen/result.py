"""What a screen returns."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import pandas as pd

from sympatry.core.errors import InputError
from sympatry.core.options import Options
from sympatry.core.results import Result
from sympatry.core.wording import counted, plural
from sympatry.files.writing import write_table
from sympatry.occurrences.records import Records
from sympatry.occurrences.records.options import ReadOptions
from sympatry.occurrences.screen.fieldwork import MOST_PAIRS, Fieldwork, top_pairs
from sympatry.occurrences.screen.known import KnownLinks
from sympatry.occurrences.screen.model import Model
from sympatry.occurrences.screen.radial import radial_distribution
from sympatry.occurrences.screen.ranking import Ranking
from sympatry.occurrences.screen.scoring import Columns
from sympatry.occurrences.tiles.index import TileIndex

DISCOVERY_Q = 0.05


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Screen(Result):
    """Pairs of taxa that share tiles, best first.

    Attributes:
        records: The cleaned records.
        taxa: Every taxon with its `records`, `tiles`, and the paper's `expected` overlap if it was screened.
        scales: The top pairs at other tile sizes and grid shifts.
        tests: How many pairs could have been tested, which is what `q` allows for.
        discoveries: How many of them have q <= 0.05, listed or not.
    """

    command: ClassVar[str] = "screen"

    records: Records
    taxa: pd.DataFrame
    scales: pd.DataFrame
    tests: int
    discoveries: int
    _index: TileIndex
    _model: Model
    _ranking: Ranking
    _links: KnownLinks | None

    @functools.cached_property
    def pairs(self) -> pd.DataFrame:
        """The whole list. With `top=0` it may not fit in memory: `parts` and `sympatry.save` stream it."""
        return pd.concat(self.parts(), ignore_index=True)

    def parts(self) -> Iterator[pd.DataFrame]:
        """Stream the list.

        Returns:
            Its consecutive parts, with the columns of `pairs`.
        """
        return map(self._label, self._ranking.parts())

    def head(self, count: int) -> pd.DataFrame:
        """Take the top of the list without loading the rest.

        Args:
            count: How many pairs.

        Returns:
            The first rows of `pairs`.
        """
        return self._label(self._ranking.head(count))

    @functools.cached_property
    def known(self) -> pd.DataFrame | None:
        """Each known link between screened taxa, with its best `rank` and `q`, missing if it is not listed."""
        return self._links.recovery(self._ranking.parts()) if self._links else None

    @functools.cached_property
    def fieldwork(self) -> Fieldwork:
        """The `evidence`, `places` and `places_to_check` of the top pairs."""
        return Fieldwork(self.records, self._index, top_pairs(self.records, self.head(MOST_PAIRS)))

    def radial(self, taxon_a: str, taxon_b: str, *, radius: float = 1000.0, bins: int = 50) -> pd.DataFrame:
        """`sympatry.radial_distribution` for any two taxa of these records.

        Args:
            taxon_a: One taxon, by name.
            taxon_b: The other.
            radius: The greatest distance, in metres.
            bins: How many rings to divide it into.

        Returns:
            A row for each ring.
        """
        return radial_distribution(self.records, taxon_a, taxon_b, radius=radius, bins=bins)

    def summary(self) -> str:
        overlapping = self._ranking.totals.percentiles.pairs
        text = (
            f"{len(self._index.days):,} records of {len(self.taxa):,} taxa lie in "
            f"{counted(len(self._index.keys), 'tile')} of {self._index.grid.size:g} m. Among the "
            f"{self.taxa['expected'].count():,} taxa with at least {counted(self.settings['min_tiles'], 'tile')}, "
            f"{counted(overlapping, 'pair', 'overlaps')}. Of {counted(self.tests, 'pair')} that "
            f"could be tested, {self.discoveries:,} {plural('has', self.discoveries)} q <= {DISCOVERY_Q}."
        )
        if self._links and self.known is not None:
            listed = self.known["rank"].count()
            text += (
                f" Of {counted(len(self.known), 'known link')} between screened taxa, {listed:,} "
                f"{plural('is', listed)} listed, {(self.known['q'] <= DISCOVERY_Q).sum():,} of them with "
                f"q <= {DISCOVERY_Q}.{self._links.unmatched_sentence()}"
            )
        return text

    def headline(self) -> pd.DataFrame:
        columns = ["taxon_a", "taxon_b", "tiles_a", "overlap", "z", "score", "q", "observers", "places"]
        return self.head(15)[[*columns, *(["known"] if self._links else [])]]

    def files(self) -> Mapping[str, pd.DataFrame | Callable[[Path], None]]:
        files: dict[str, pd.DataFrame | Callable[[Path], None]] = {
            f"pairs.{self.settings['format']}": lambda path: write_table(self.parts(), path),
            "taxa.csv": self.taxa,
            "scales.csv": self.scales,
            **self.fieldwork.files(),
        }
        if self._links and self.known is not None:
            files |= {
                "known_recovered.csv": self.known,
                "unmatched_names.csv": pd.DataFrame({"name": self._links.unmatched}),
            }
        return files

    def _label(self, pairs: Columns) -> pd.DataFrame:
        """Pairs by taxon code as a table for people."""
        a, b = pairs["a"], pairs["b"]
        names, groups, tiles = self.taxa["taxon"].array, self.taxa["group"].array, self._index.tile_counts
        table = {"taxon_a": names.take(a), "taxon_b": names.take(b), "tiles_a": tiles[a], "tiles_b": tiles[b]}
        table |= {name: pairs[name] for name in ("overlap", "expected", "z")}
        table["rho"] = pairs["overlap"] / pairs["expected"]
        table |= {name: pairs[name] for name in ("percentile", "local_expected", "score", "q")}
        people, dates = self.records.has_observers, self.records.has_dates
        for name, told in {"observers": people, "places": True, "weeks": dates, "same_visit": people and dates}.items():
            table[name] = pairs[name] if told else pd.array([None], dtype="Int32").repeat(len(a))
        table["independent"] = pairs["independent"]
        table["next_door_expected"] = pairs["next_door_expected"]
        table["shared_partner"] = names.take(pairs["shared"], allow_fill=True)
        table |= {"group_a": groups.take(a), "group_b": groups.take(b)}
        if self._links:
            table["known"] = self._links.covers(a, b)
        return pd.DataFrame(table)


def given_screen(options: ReadOptions, settled: type[Options], free: Collection[str] = ()) -> Screen | None:
    """The source, if it is a screen. That has settled the options of the class `settled`, other than the `free`."""
    if not isinstance(options.source, Screen):
        return None
    given = [name for name in options.given(settled) if name not in free]
    if clashes := [name for name in given if getattr(options, name) != options.source.settings.get(name)]:
        raise InputError(
            f"The source is a finished screen, which {' and '.join(clashes)} cannot change. "
            "Give the option to `screen`, or pass the screen's `records` here."
        )
    return options.source
