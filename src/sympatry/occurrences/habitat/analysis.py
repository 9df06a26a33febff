"""`sympatry.habitat` and its result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from sympatry.core import progress
from sympatry.core.arrays import Flags
from sympatry.core.errors import InputError
from sympatry.core.options import takes
from sympatry.core.results import Result
from sympatry.core.wording import counted
from sympatry.occurrences.habitat.options import HabitatOptions
from sympatry.occurrences.habitat.relations import Relation, relate
from sympatry.occurrences.habitat.selection import FEWEST_TILES, Search, Step
from sympatry.occurrences.habitat.sites import FOLDS, Sites, deal_folds, gather_sites
from sympatry.occurrences.hosts.sightings import read_sightings
from sympatry.occurrences.records import Records
from sympatry.occurrences.screen.options import TileOptions
from sympatry.occurrences.screen.tiling import tiled_records
from sympatry.occurrences.screen.wanted import proper_names, taxa_in, taxa_named
from sympatry.occurrences.tiles.index import TileIndex

_IN_WORDS = {"either": "stand in for one another", "both": "are needed together"}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Habitat(Result):
    """The taxa that together best predict where one taxon is recorded, beyond search effort.

    Attributes:
        taxon: The taxon whose habitat was sought.
        steps: Each `taxon` in the order chosen, with the `probability` of a tie and its `gain` on held-out places.
            The first that failed comes last.
        relations: For each two members, whether the taxon takes `either` or needs `both`, with the odds that say so.
        combinations: For the tiles with each set of `members`, in how many the taxon was `recorded` and `expected`.
    """

    command: ClassVar[str] = "habitat"

    taxon: str
    steps: pd.DataFrame
    relations: pd.DataFrame
    combinations: pd.DataFrame

    @property
    def members(self) -> tuple[str, ...]:
        """The set, in the order chosen. Empty if nothing predicts the taxon beyond effort."""
        return tuple(self.steps.loc[self.steps["accepted"], "taxon"])

    def summary(self) -> str:
        if not self.members:
            leads = self.steps.head(1)[["taxon", "probability"]].to_numpy()
            best = "".join(f" The best candidate is {name}, with a probability of {p:.2f}." for name, p in leads)
            return f"Nothing predicts where {self.taxon} is recorded beyond effort and neighbourhood.{best}"
        gain = self.steps.loc[self.steps["accepted"], "gain"].sum()
        sentences = [
            f"{self.taxon} is best predicted by {' and '.join(self.members)}: on held-out places, {gain:.0%} of the "
            "deviance left by effort and neighbourhood is explained."
        ]
        if self.relations["relation"].nunique() == 1:
            sentences.append(f"They {_IN_WORDS[self.relations['relation'].iloc[0]]}.")
        else:
            together = self.relations.loc[self.relations["relation"] == "both", ["taxon_a", "taxon_b"]].to_numpy()
            sentences += [f"{a} and {b} {_IN_WORDS['both']}." for a, b in together]
            sentences += [f"Otherwise they {_IN_WORDS['either']}."] if len(together) else []
        return " ".join(sentences)

    def headline(self) -> pd.DataFrame:
        return self.steps[["taxon", "tiles", "overlap", "probability", "gain", "standard_error", "accepted"]]

    def files(self) -> Mapping[str, pd.DataFrame | Callable[[Path], None]]:
        return {"steps.csv": self.steps, "relations.csv": self.relations, "combinations.csv": self.combinations}


@takes(HabitatOptions)
def habitat(options: HabitatOptions) -> Habitat:
    """Find the few taxa, if any, that together predict where a taxon is recorded, from records or a `Screen`.

    Returns:
        The `members` of the set, and the `steps` by which they were chosen.

    Examples:
        >>> landscape = sympatry.simulate_records(30_000)
        >>> specialist = landscape.links.iloc[0, 0]
        >>> sympatry.habitat(landscape.records, specialist).taxon == specialist
        True
    """
    records, index, settings, dropped = tiled_records(options, TileOptions)
    focus, (name,) = taxa_named(records, options.taxon), proper_names(records, options.taxon)
    eligible, sightings = _eligible(records, focus, options.among), read_sightings(records, index)
    own = sightings[focus[sightings["taxon"]]]
    if (tiles := own["tile"].nunique()) < FEWEST_TILES:
        raise records.too_few(
            f"{name} was recorded in {counted(tiles, 'tile')}, and judging its habitat takes {FEWEST_TILES}. "
            "Bring more records, with all the taxa recorded around it."
        )
    with progress.stage("Choosing partners"):
        sites = gather_sites(index, own["tile"].to_numpy())
        around = sightings[sightings["tile"].isin(sites.tiles) & ~focus[sightings["taxon"]]]
        commonest = np.where(focus, index.tile_counts, -1).argmax()
        steps, passed_over = Search(records, index, around, eligible).steps(own.assign(taxon=commonest), sites)
    held = {step.name: sites.holds(index, step.codes) for step in steps}
    members = {step.name: held[step.name] for step in steps if step.accepted}
    relations = [(a, b, *relate(sites, members[a], members[b])) for a, b in combinations(members, 2)]
    table = _steps_table(steps, held, sites, index, np.random.default_rng(options.seed))
    table.insert(1, "group", records.taxa["group"].array[[step.codes[0] for step in steps]])

    notes = [f"{name} was recorded in {tiles:,} of the {counted(len(sites.tiles), 'tile')} with records around it."]
    for host in sorted(set(passed_over.values())):
        dependants = ", ".join(dependant for dependant, its_host in passed_over.items() if its_host == host)
        notes.append(f"Passed over as mere signs of the commoner {host}: {dependants}.")
    if rarer := table["taxon"][table["accepted"] & (2 * table["tiles"] < tiles)].tolist():
        notes.append(f"Much rarer than {name}, so perhaps its guest rather than its host: {', '.join(rarer)}.")
    return Habitat(
        taxon=name,
        steps=table,
        relations=pd.DataFrame(relations, columns=["taxon_a", "taxon_b", *Relation._fields]),
        combinations=_combinations_table(sites, members),
        settings=settings | {"taxon": name, "among": options.among, "seed": options.seed},
        inputs=records.inputs,
        dropped=dropped,
        notes=(*records.notes, *notes),
    )


def _eligible(records: Records, focus: Flags, among: str | Sequence[str] | None) -> Flags:
    """Any taxon of another genus."""
    genus = records.taxa["genus"]
    eligible = ~focus & ~genus.isin(set(genus[focus]) - {""}).to_numpy()
    chosen: Flags = eligible & taxa_in(records, among) if among else eligible
    if among and not chosen.any():
        raise InputError(f"No other taxon is known to be of the group {among!r}. Name another, or leave out --among.")
    return chosen


def _steps_table(
    steps: list[Step], held: Mapping[str, Flags], sites: Sites, index: TileIndex, rng: np.random.Generator
) -> pd.DataFrame:
    fold, pattern = deal_folds(sites, rng), np.zeros(len(sites.tiles), np.int64)
    baseline = before = sites.held_out_fit(pattern, fold[sites.place])
    rows = []
    for step in steps:
        pattern = 2 * pattern + held[step.name]
        after = sites.held_out_fit(pattern, fold[sites.place])
        gains, before = (after - before) / -baseline.sum(), after
        # Of a ratio of totals: a place is expected to gain in proportion to its share of the deviance.
        error = np.sqrt(np.sum((gains - gains.sum() * baseline / baseline.sum()) ** 2))
        tiles = len(np.unique(np.concatenate([index.whole.tiles_of(code) for code in step.codes])))
        overlap, folds = (held[step.name] & sites.found).sum(), (np.bincount(fold, gains, FOLDS) > 0).sum()
        rows.append((step.name, tiles, overlap, step.probability, gains.sum(), error, folds, step.accepted))
    columns = {"taxon": "str", "tiles": "int", "overlap": "int", "probability": "float", "gain": "float"}
    columns |= {"standard_error": "float", "folds": "int", "accepted": "bool"}
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def _combinations_table(sites: Sites, members: Mapping[str, Flags]) -> pd.DataFrame:
    pattern = sum((held << place for place, held in enumerate(members.values())), np.zeros(len(sites.tiles), np.int64))
    recorded, expected = sites.by_pattern(pattern, 2 ** len(members))
    rows = []
    for bits in sorted(np.unique(pattern).tolist(), key=int.bit_count):
        label = " + ".join(name for place, name in enumerate(members) if bits >> place & 1) or "none"
        rows.append((label, np.count_nonzero(pattern == bits), int(recorded[bits]), expected[bits]))
    return pd.DataFrame(rows, columns=["members", "tiles", "recorded", "expected"])
