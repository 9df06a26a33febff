"""How coarse the coordinates are where a file does not say: rounded, on a grid, or on a centroid."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.buckets import Bucket, Dealt, bucket_of, buckets, deal
from sympatry.occurrences.parts.runner import Runner
from sympatry.occurrences.parts.stored import Batch
from sympatry.occurrences.records import grids
from sympatry.occurrences.records.copies import Lot, column_of, find_copies
from sympatry.occurrences.records.links import Site
from sympatry.occurrences.records.rules import CENTROID_METRES

_UNITS_IN_DEGREE = 10**7
_COMMON_SHARE = 0.001
_FIRST_LOOK = 1000
_FEWEST_LINES = 5  # Distinct latitudes, and longitudes, without which points show no pattern in two dimensions.
_SPARSE_GRID = 4  # Where most cells are empty, a grid can look up to this many times coarser than its rounding.
_FEWEST_COLLECTORS = 4
_FEWEST_TAXA = 3
_MOST_RECORDS_IN_VISIT = 2
_MOST_VISITS_BY_COLLECTOR = 3
# ALA rounds the places of sensitive species to these, and its default download does not say so.
_ALA_STEPS = (0.01, 0.1)


def place_keys(latitude: Floats, longitude: Floats, usable: Flags) -> Integers:
    """Both coordinates in one number, to the centimetre, or 0 where they are not `usable`."""
    north, east = (
        np.rint(np.where(usable, degrees, 0) * _UNITS_IN_DEGREE).astype(np.uint64)
        for degrees in (latitude + 91, longitude + 180)
    )
    keys: Integers = north << np.uint64(32) | east
    return keys


def _coordinates(keys: Integers) -> tuple[Floats, Floats]:
    return (keys >> np.uint64(32)) / _UNITS_IN_DEGREE - 91, (keys & np.uint64(0xFFFFFFFF)) / _UNITS_IN_DEGREE - 180


@dataclass(frozen=True)
class Precision:
    """What the pattern of all the points shows.

    Attributes:
        steps: The degrees to which some were rounded, each with whether that is common in these records.
        stacks: For each place that records share, the radius in metres of the cell or region that it stands for, or 0.
    """

    steps: dict[float, bool]
    stacks: pd.Series

    def radii(self, batch: Batch) -> Floats:
        """How far each record may lie from its coordinates, in metres, or 0."""
        latitude, longitude = batch["latitude"], batch["longitude"]
        radii = np.zeros(len(latitude), np.float32)
        stacked = self.stacks.reindex(batch["place"]).to_numpy(np.float32)
        from_ala = batch["site"] == Site.ALA
        for step in sorted({*self.steps, *_ALA_STEPS * bool(from_ala.any())}):
            doubted = from_ala & (step in _ALA_STEPS)
            if step in self.steps:  # A stray record alone on its point makes no taxa meet.
                doubted |= self.steps[step] | ~np.isnan(stacked)
            rounded = doubted & grids.on_step(latitude, longitude, step)
            radii[rounded] = grids.cell_radius(latitude[rounded], step)
        return np.where(stacked > _SPARSE_GRID * radii, stacked, radii)


def find_precision(lots: list[Lot], runner: Runner) -> Precision:
    """Look for rounding among all points, and for grids and centroids among those that several records share."""
    rounded: list[Dealt] = []
    seen: Integers = np.zeros(0, np.uint64)
    for dealt, witnesses in runner.map(partial(_deal_rounded, Scratch(), len(lots)), lots):
        rounded.append(dealt)
        seen = _witnesses(np.append(seen, witnesses))
    if not _show_a_pattern(seen):
        return Precision({}, pd.Series())
    records = sum(len(lot.spool) for lot in lots)
    counts = sum(runner.map(_count_rounded, buckets(rounded)), Counter[grids.Rounding]())
    steps = {step: counts[step,] >= _COMMON_SHARE * records for step in grids.rounding_steps(counts, records)}
    return Precision(steps, _stacks(lots, records, runner))


def _deal_rounded(scratch: Scratch, count: int, lot: Lot) -> tuple[Dealt, Integers]:
    keys = column_of("place", lot)
    keys = keys[keys > 0]
    latitude, longitude = _coordinates(keys)
    on_any = np.logical_or(*(grids.on_step(latitude, longitude, s) for s in (grids.FINEST_STEP, grids.ARC_MINUTE)))
    rounded = pd.unique(keys[on_any])
    witnesses = _witnesses(keys[:_FIRST_LOOK] if _show_a_pattern(pd.unique(keys[:_FIRST_LOOK])) else keys)
    return deal(scratch, {"place": rounded}, bucket_of(rounded, count), count), witnesses


def _count_rounded(bucket: Bucket) -> Counter[grids.Rounding]:
    return grids.count_rounded(*_coordinates(pd.unique(bucket.read()["place"])))


def _witnesses(keys: Integers) -> Integers:
    """A few distinct places that have as much of a pattern as all of these."""
    keys = pd.unique(keys)
    lines = [keys[~pd.Index(axis).duplicated()][:_FEWEST_LINES] for axis in _coordinates(keys)]
    return np.unique(np.concatenate([keys[: grids.FEWEST_POINTS], *lines]))


def _show_a_pattern(keys: Integers) -> bool:
    return len(keys) >= grids.FEWEST_POINTS and all(len(pd.unique(one)) >= _FEWEST_LINES for one in _coordinates(keys))


def _stacks(lots: list[Lot], records: int, runner: Runner) -> pd.Series:
    names = ("dataset", "site", "taxon", "observer", "day", "accuracy")
    stacks, centroids = [], []
    for shared, found in runner.map(_survey_stacks, find_copies(lots, partial(column_of, "place"), names, runner)):
        stacks.append(shared)
        centroids.append(found)
    if not stacks:
        return pd.Series()
    gathered = pd.concat(centroids)
    # Where a survey of one's own consists of such places, they are its stations.
    if gathered["records"].sum() > records / 2:
        gathered = gathered[gathered["aggregated"]]
    shared = pd.concat(stacks)
    radii = _grid_cells(shared).combine_first(pd.Series(CENTROID_METRES, gathered.index))
    return radii.reindex(shared["place"].unique(), fill_value=0)


def _survey_stacks(bucket: Bucket) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The data sets at each shared place, and the places that look like centroids."""
    records = pd.DataFrame(bucket.read()).rename(columns={"key": "place"})
    return records[["place", "dataset"]].drop_duplicates(ignore_index=True), _centroids(records)


def _grid_cells(stacks: pd.DataFrame) -> pd.Series:
    """Each data set is tried alone too, because other stacks among its points can hide a grid."""
    sets = [places.to_numpy() for _, places in stacks.groupby("dataset")["place"] if len(places) >= grids.FEWEST_POINTS]
    sets += [stacks["place"].unique()] * (stacks["dataset"].nunique() > 1 or not sets)
    radii = pd.concat(pd.Series(grids.lattice_radii(*_coordinates(keys)), keys) for keys in map(np.sort, sets))
    return radii[radii > 0].groupby(level=0).min()


def _centroids(records: pd.DataFrame) -> pd.DataFrame:
    """Places where many people each left a record or two, with no accuracy: a gazetteer gave them one point.

    At a trap or a station, few people return often or each visit yields a list.
    """
    records = records[records["accuracy"].isna() & (records["observer"] > 0) & (records["site"] != Site.EBIRD)]
    people = records.drop_duplicates(["place", "observer"])["place"].value_counts()
    people = people[people >= _FEWEST_COLLECTORS]
    records = records[records["place"].isin(people.index)]
    visits = records.drop_duplicates(["place", "observer", "day"])["place"].value_counts()
    places = (
        records.assign(aggregated=records["site"].isin([Site.GBIF, Site.ALA]))
        .groupby("place")
        .agg(records=("taxon", "size"), taxa=("taxon", "nunique"), aggregated=("aggregated", "all"))
        .assign(people=people, visits=visits)
    )
    return places[
        (places["taxa"] >= _FEWEST_TAXA)
        & (places["records"] <= _MOST_RECORDS_IN_VISIT * places["visits"])
        & (places["visits"] <= _MOST_VISITS_BY_COLLECTOR * places["people"])
    ]
