"""Places that several records share, and which of them stand for the cell of a grid or for a whole region."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from sympatry.core.arrays import Integers
from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.buckets import Bucket, Dealt, bucket_of, buckets, deal
from sympatry.occurrences.parts.runner import Runner
from sympatry.occurrences.parts.stored import Stored, store
from sympatry.occurrences.records import grids
from sympatry.occurrences.records.copies import Lot, column_of, deal_to_lots, find_copies
from sympatry.occurrences.records.links import Site
from sympatry.occurrences.records.places import place_coordinates
from sympatry.occurrences.records.rules import CENTROID_METRES

_FEWEST_COLLECTORS = 4
_FEWEST_TAXA = 3
_MOST_RECORDS_IN_VISIT = 2
_MOST_VISITS_BY_COLLECTOR = 3
# Grids are sought among about this many places at once. A data set with more is cut into regions.
_PLACES_AT_ONCE = 200_000
_BYTES_PER_RECORD = 200
_ALL_DATASETS = 1  # Real ones are hashes.


class _Survey(NamedTuple):
    """What a bucket of records with shared places holds."""

    places: dict[str, Stored]  # each `place` with each `dataset` that has it, and with `_ALL_DATASETS`
    counts: pd.Series  # of those, by data set and square of the map
    centroids: dict[str, Stored]  # each `place` that looks like one, and whether it is `aggregated`
    on_centroids: int  # records


def with_stacks(lots: list[Lot], runner: Runner) -> list[Lot]:
    """The lots, with the radius in metres of what each shared place stands for, or 0."""
    names, scratch = ("dataset", "site", "taxon", "observer", "day", "accuracy"), Scratch()
    copies = find_copies(lots, partial(column_of, "place"), names, runner)
    if not copies:
        return lots
    most = max(map(len, copies))
    runner = runner.with_room_for(most * _BYTES_PER_RECORD, f"Some {most:,} records lie on the same few points")
    surveys: list[_Survey] = []
    counts: list[pd.Series] = []
    for survey in runner.map(partial(_survey, scratch), copies):
        counts = [pd.concat([*counts, survey.counts]).groupby(level=[0, 1]).sum()]
        surveys.append(survey._replace(counts=survey.counts[:0].copy()))
    searches = _plan_searches(counts[0])
    gathered = buckets(runner.map(partial(_deal_places, searches, scratch), [each.places for each in surveys]))
    cells = buckets(runner.map(partial(_find_cells, scratch, len(lots)), gathered))
    # Where a survey of one's own consists of such places, they are its stations.
    stations = sum(each.on_centroids for each in surveys) > sum(len(lot.spool) for lot in lots) / 2
    tasks = list(zip(copies, cells, (each.centroids for each in surveys), strict=True))
    radii = buckets(runner.map(partial(_deal_radii, stations, scratch, len(lots)), tasks))
    return [lot._replace(stacked=bucket) for lot, bucket in zip(lots, radii, strict=True)]


def _survey(scratch: Scratch, bucket: Bucket) -> _Survey:
    records = pd.DataFrame(bucket.read()).rename(columns={"key": "place"})
    places = records[["place", "dataset"]].drop_duplicates()
    places = pd.concat([places, places.drop_duplicates("place").assign(dataset=np.uint64(_ALL_DATASETS))])
    counts = places.assign(square=_square(places["place"].to_numpy())).groupby(["dataset", "square"]).size()
    centroids = _centroids(records)
    return _Survey(
        store(scratch, {name: places[name].to_numpy() for name in ("place", "dataset")}),
        counts,
        store(scratch, {"place": centroids.index.to_numpy(), "aggregated": centroids["aggregated"].to_numpy(bool)}),
        int(centroids["records"].sum()),
    )


def _square(places: Integers) -> Integers:
    """Squares of one degree, numbered so that those of each square of ten degrees are consecutive."""
    latitude, longitude = place_coordinates(places)
    (row, north), (column, east) = (np.divmod(axis.astype(np.int32), 10) for axis in (latitude + 90, longitude + 180))
    return np.asarray(((row * 37 + column) * 10 + north) * 10 + east)


def _plan_searches(counts: pd.Series) -> pd.DataFrame:
    """By data set and square: the `search` for a grid that its places are in, and the `task` that makes it.

    Each data set is tried alone too, because other stacks among its points can hide a grid.
    """
    total = counts.groupby(level=0).transform("sum")
    dataset = counts.index.get_level_values(0)
    tried = np.where(dataset == _ALL_DATASETS, True, (total >= grids.FEWEST_POINTS) & (dataset.nunique() > 2))
    counts, total = counts[tried], total[tried]
    region = (counts.groupby(level=0).cumsum() - counts) * -(-total // _PLACES_AT_ONCE) // total
    search = counts.groupby([dataset[tried], region]).ngroup()
    task = (counts.cumsum() - counts).groupby(search).transform("first") // _PLACES_AT_ONCE
    return pd.DataFrame({"search": search, "task": task})


def _deal_places(searches: pd.DataFrame, scratch: Scratch, places: dict[str, Stored]) -> Dealt:
    place = places["place"].read()
    found = searches.reindex(pd.MultiIndex.from_arrays([places["dataset"].read(), _square(place)]), fill_value=-1)
    search, task = (found[name].to_numpy() for name in ("search", "task"))
    rows = {"place": place[task >= 0], "search": search[task >= 0]}
    return deal(scratch, rows, task[task >= 0], int(searches["task"].max()) + 1)


def _find_cells(scratch: Scratch, count: int, bucket: Bucket) -> Dealt:
    rows = bucket.read()
    order = np.lexsort((rows["place"], rows["search"]))
    place, starts = rows["place"][order], np.flatnonzero(np.diff(rows["search"][order])) + 1
    radius = np.concatenate([grids.lattice_radii(*place_coordinates(keys)) for keys in np.split(place, starts)])
    found = {"place": place[radius > 0], "radius": radius[radius > 0]}
    return deal(scratch, found, bucket_of(found["place"], count), count)


def _deal_radii(stations: bool, scratch: Scratch, lots: int, task: tuple[Bucket, Bucket, dict[str, Stored]]) -> Dealt:
    copies, cells, centroids = task[0].read(), task[1].read(), task[2]
    places = centroids["place"].read()[centroids["aggregated"].read() | (not stations)]
    radii = pd.Series(cells["radius"], cells["place"]).groupby(level=0).min()
    radii = radii.combine_first(pd.Series(CENTROID_METRES, places)).reindex(copies["key"], fill_value=0)
    return deal_to_lots(scratch, lots, {"row": copies["row"], "radius": radii.to_numpy(np.float32)})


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
