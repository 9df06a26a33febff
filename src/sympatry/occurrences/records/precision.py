"""How coarse the coordinates are where a file does not say: rounded, on a grid, or on a centroid."""

from collections import Counter
from functools import partial

import numpy as np
import pandas as pd

from sympatry.core.arrays import Floats, Integers
from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.buckets import Bucket, Dealt, bucket_of, buckets, deal
from sympatry.occurrences.parts.runner import Runner
from sympatry.occurrences.parts.stored import Batch
from sympatry.occurrences.records import grids
from sympatry.occurrences.records.copies import Lot, column_of
from sympatry.occurrences.records.links import Site
from sympatry.occurrences.records.places import place_coordinates
from sympatry.occurrences.records.stacks import with_stacks

_COMMON_SHARE = 0.001
_FIRST_LOOK = 1000
_FEWEST_LINES = 5  # Distinct latitudes, and longitudes, without which points show no pattern in two dimensions.
_SPARSE_GRID = 4  # Where most cells are empty, a grid can look up to this many times coarser than its rounding.
# ALA rounds the places of sensitive species to these, and its default download does not say so.
_ALA_STEPS = (0.01, 0.1)


def coarseness(batch: Batch, steps: dict[float, bool], stacked: Floats) -> Floats:
    """How far each record may lie from its coordinates, in metres, or 0. `stacked` is from `Lot.stack_radii`."""
    latitude, longitude = batch["latitude"], batch["longitude"]
    radii = np.zeros(len(latitude), np.float32)
    from_ala = batch["site"] == Site.ALA
    for step in sorted({*steps, *_ALA_STEPS * bool(from_ala.any())}):
        doubted = from_ala & (step in _ALA_STEPS)
        if step in steps:  # A stray record alone on its point makes no taxa meet.
            doubted |= steps[step] | ~np.isnan(stacked)
        rounded = doubted & grids.on_step(latitude, longitude, step)
        radii[rounded] = grids.cell_radius(latitude[rounded], step)
    return np.where(stacked > _SPARSE_GRID * radii, stacked, radii)


def find_precision(lots: list[Lot], runner: Runner) -> tuple[dict[float, bool], list[Lot]]:
    """Look for rounding among all points, and for grids and centroids among those that several records share.

    Returns the degrees to which some were rounded, each with whether that is common, and the lots with their stacks.
    """
    rounded: list[Dealt] = []
    seen: Integers = np.zeros(0, np.uint64)
    for dealt, witnesses in runner.map(partial(_deal_rounded, Scratch(), len(lots)), lots):
        rounded.append(dealt)
        seen = _witnesses(np.append(seen, witnesses))
    if not _show_a_pattern(seen):
        return {}, lots
    records = sum(len(lot.spool) for lot in lots)
    counts = sum(runner.map(_count_rounded, buckets(rounded)), Counter[grids.Rounding]())
    steps = {step: counts[step,] >= _COMMON_SHARE * records for step in grids.rounding_steps(counts, records)}
    return steps, with_stacks(lots, runner)


def _deal_rounded(scratch: Scratch, count: int, lot: Lot) -> tuple[Dealt, Integers]:
    keys = column_of("place", lot)
    keys = keys[keys > 0]
    latitude, longitude = place_coordinates(keys)
    on_any = np.logical_or(*(grids.on_step(latitude, longitude, s) for s in (grids.FINEST_STEP, grids.ARC_MINUTE)))
    rounded = pd.unique(keys[on_any])
    witnesses = _witnesses(keys[:_FIRST_LOOK] if _show_a_pattern(pd.unique(keys[:_FIRST_LOOK])) else keys)
    return deal(scratch, {"place": rounded}, bucket_of(rounded, count), count), witnesses


def _count_rounded(bucket: Bucket) -> Counter[grids.Rounding]:
    return grids.count_rounded(*place_coordinates(pd.unique(bucket.read()["place"])))


def _witnesses(keys: Integers) -> Integers:
    """A few distinct places that have as much of a pattern as all of these."""
    keys = pd.unique(keys)
    lines = [keys[~pd.Index(axis).duplicated()][:_FEWEST_LINES] for axis in place_coordinates(keys)]
    return np.unique(np.concatenate([keys[: grids.FEWEST_POINTS], *lines]))


def _show_a_pattern(keys: Integers) -> bool:
    return len(keys) >= grids.FEWEST_POINTS and all(
        len(pd.unique(one)) >= _FEWEST_LINES for one in place_coordinates(keys)
    )
