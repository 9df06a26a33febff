"""Preferences for a time or an environment, which bring two taxa together without any tie between them.

Records fall into classes: of the time of year, of the year, or of a variable such as elevation. A taxon's lift in a
class is how often it was recorded there, over how often its blocks' records of its group were.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from sympatry.core.arrays import Floats, Integers
from sympatry.core.compiled import vector_kernel
from sympatry.occurrences.parts.runner import Runner
from sympatry.occurrences.tiles.index import TileIndex
from sympatry.occurrences.tiles.table import Presences, TileTable
from sympatry.occurrences.tiles.window import DAYS_IN_YEAR, day_of_year

_SEASON_CLASSES = 24
_YEAR_CLASSES = 32
_ENVIRONMENT_CLASSES = 48


class Profile(NamedTuple):
    """Taxa by classes: presences recorded, and presences expected from their blocks."""

    observed: Floats
    expected: Floats


def time_profiles(index: TileIndex, runner: Runner) -> list[Profile]:
    """The profiles that a time window calls for: the season, and the year too if the window is on the calendar."""
    if index.window is None:
        return []
    kinds = [(_SEASON_CLASSES, _season), *([] if index.window.seasonal else [(_YEAR_CLASSES, _year)])]
    return [_profile(index, runner, *kind) for kind in kinds]


def environment_profiles(index: TileIndex, runner: Runner) -> list[Profile]:
    """A profile for each variable, in classes that hold equal numbers of records."""
    environment, profiles = index.column("environment"), []
    levels = np.arange(1, _ENVIRONMENT_CLASSES) / _ENVIRONMENT_CLASSES
    for variable, sample in enumerate(environment.evenly(200_000).T if environment.pieces[0].row_bytes else ()):
        known = sample[~np.isnan(sample)]
        edges = np.quantile(known, levels) if len(known) else levels
        profiles.append(_profile(index, runner, _ENVIRONMENT_CLASSES, partial(_level, variable, edges)))
    return profiles


def _season(table: TileTable) -> Integers:
    return day_of_year(table.sightings.day) * _SEASON_CLASSES // DAYS_IN_YEAR


def _year(table: TileTable) -> Integers:
    return ((table.sightings.day // 365.2425) % _YEAR_CLASSES).astype(np.int8)


def _level(variable: int, edges: Floats, table: TileTable) -> Integers:
    values = table.environment[:, variable]
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values))


def _profile(index: TileIndex, runner: Runner, count: int, classify: Callable[[TileTable], Integers]) -> Profile:
    total = np.zeros((2, len(index.taxon_group), count), np.float32)
    for codes, found in runner.map(partial(_profile_in, index, count, classify), range(len(index.parts))):
        total[:, codes] += found
    return Profile(*total)


def _profile_in(
    index: TileIndex, count: int, classify: Callable[[TileTable], Integers], part: int
) -> tuple[Integers, Floats]:
    table = index.table(part)
    found, blocks = np.zeros((2, len(table.codes), count), np.float32), table.presences.tile_start[table.block_start]
    _accumulate(table.presences, table.sightings.start, blocks, classify(table).astype(np.int8), Profile(*found))
    return table.codes.copy(), found


@vector_kernel
def _accumulate(presences: Presences, start: Integers, blocks: Integers, classes: Integers, profile: Profile) -> None:
    taxa, group_of, count = presences.tile_taxa, presences.taxon_group, profile.observed.shape[1]
    groups = presences.effort.shape[1]
    for block in range(len(blocks) - 1):
        recorded, total = np.zeros((groups, count), np.float32), np.zeros(groups)
        known = np.zeros(blocks[block + 1] - blocks[block])
        for presence in range(blocks[block], blocks[block + 1]):
            # A presence counts once, however many records make it up.
            part, taxon = 1 / (start[presence + 1] - start[presence]), taxa[presence]
            for value in classes[start[presence] : start[presence + 1]]:
                if value >= 0:
                    profile.observed[taxon, value] += part
                    recorded[group_of[taxon], value] += part
                    total[group_of[taxon]] += part
                    known[presence - blocks[block]] += part
        for presence in range(blocks[block], blocks[block + 1]):
            taxon = taxa[presence]
            if known[presence - blocks[block]]:
                scale = known[presence - blocks[block]] / total[group_of[taxon]]
                for value in range(count):
                    profile.expected[taxon, value] += scale * recorded[group_of[taxon], value]


@vector_kernel
def lifts(profile: Profile, a: Integers, b: Integers, overlap: Integers, local: Floats) -> Floats:
    """For each pair, the mean lift of `b` over the classes of `a`, and at least 1.

    The shared tiles are left out of the lift, or a true link would explain itself. One presence is added to
    both sides, so that a class with few records has a lift near 1.
    """
    result = np.ones(len(a))
    for pair in range(len(a)):
        own, total, lift = profile.observed[a[pair]], 0.0, 0.0
        for value in own:
            total += value
        if total:
            for value in range(len(own)):
                weight = own[value] / total
                observed = max(profile.observed[b[pair], value] - weight * overlap[pair], 0.0)
                expected = max(profile.expected[b[pair], value] - weight * local[pair], 0.0)
                lift += weight * (observed + 1) / (expected + 1)
            result[pair] = max(lift, 1.0)
    return result
