"""Taxa that are recorded together, by one method or in one habitat, and so are expected together.

Each group is split into guilds. Where a taxon's tiles hold twice as much of a guild as their blocks do, every member of
that guild is expected there twice as often. Moths of the lamp thus expect each other, whatever the `group` column says.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sympatry.core.arrays import Floats, Integers
from sympatry.core.compiled import vector_kernel
from sympatry.core.machine import Scratch
from sympatry.occurrences.constants import GUILDS
from sympatry.occurrences.parts.buckets import Bucket, Dealt, buckets, deal
from sympatry.occurrences.parts.runner import Runner
from sympatry.occurrences.parts.stored import Column, Stored, store
from sympatry.occurrences.screen.statistics import lift
from sympatry.occurrences.tiles.index import TileIndex
from sympatry.occurrences.tiles.table import Presences

_ROUNDS = 10
_ROWS_AT_ONCE = 500_000
_OBSERVED, _EXPECTED = 0, 1


class Guilds(NamedTuple):
    """Each taxon's guild within its group, and the company that it keeps."""

    guild: Integers
    company: Column  # taxa by groups by (observed, expected) by guilds: presences of other taxa in the taxon's tiles

    def lifts(self, group_of: Integers, a: Integers, b: Integers, overlap: Integers | Floats, local: Floats) -> Floats:
        """How many times commoner than nearby the rest of the guild of `b` is in the tiles of `a`."""
        new = np.diff(a, prepend=-1) != 0
        company = self.company[a[new]][np.cumsum(new) - 1, group_of[b], :, self.guild[b]]
        return lift(np.maximum(company[:, _OBSERVED] - overlap, 0), np.maximum(company[:, _EXPECTED] - local, 0))


def find_guilds(index: TileIndex, runner: Runner) -> Guilds:
    """Deal the taxa out, then move each to the guild that most exceeds its expectation in its tiles, in rounds."""
    group_of, taxa, parts = index.taxon_group, len(index.taxon_group), range(len(index.parts))

    def tally() -> Floats:
        company = np.zeros((taxa, 1, 2, GUILDS))
        for codes, found in runner.map(partial(_company_in, index, guild, 1), parts):
            company[codes] += found
        # Rounded after summing, so that the order of the sum does not decide between two guilds.
        return company[:, 0].astype(np.float32)

    place = np.empty(taxa, np.int32)
    place[np.lexsort((index.tile_counts, group_of))] = np.arange(taxa)
    # A small group has fewer guilds, or a host and its guests would have one to themselves and explain each other.
    count = np.clip(np.bincount(group_of) // GUILDS, 1, GUILDS).astype(np.int32)[group_of]
    guild, closed = place % count, np.arange(GUILDS) >= count[:, None]
    for number in range(_ROUNDS):
        own = tally()
        excess = (own[:, _OBSERVED] - own[:, _EXPECTED]) / np.sqrt(np.abs(own[:, _EXPECTED]) + 1)
        best = np.where(closed, -np.inf, excess).argmax(axis=1)
        # A third of the taxa stay put, or two companions would swap guilds for ever.
        guild = np.where((place + number) % 3, best, guild).astype(np.int32)
    step = max(min(_ROWS_AT_ONCE * taxa // sum(len(part["codes"]) for part in index.parts) // index.groups, taxa), 1)
    dealt = buckets(runner.map(partial(_deal_company, index, guild, step, Scratch()), parts))
    ranges = [(range(taxa)[number * step :][:step], bucket) for number, bucket in enumerate(dealt)]
    return Guilds(guild, Column(runner.map(partial(_sum_company, index.groups, Scratch()), ranges)))


def _company_in(index: TileIndex, guild: Integers, columns: int, part: int) -> tuple[Integers, Floats]:
    """The taxa of a part and their company there: with one column, only that of their own group."""
    table = index.table(part)
    company = np.zeros((len(table.codes), columns, 2, GUILDS))
    kind = (table.presences.taxon_group * GUILDS + guild[table.codes]).astype(np.uint16)
    _add_company(table.presences, table.block_start, kind, columns == 1, company.reshape(-1))
    return table.codes.copy(), company


def _deal_company(index: TileIndex, guild: Integers, step: int, scratch: Scratch, part: int) -> Dealt:
    """A row for each taxon of a part and each group that it meets there, dealt by runs of `step` taxa."""
    codes, company = _company_in(index, guild, index.groups, part)
    own, group = np.nonzero(company.any(axis=(2, 3)))
    rows = {"cell": codes[own] * index.groups + group, "company": company[own, group].astype(np.float32)}
    del company
    return deal(scratch, rows, codes[own] // step, -(-len(guild) // step))


def _sum_company(groups: int, scratch: Scratch, task: tuple[range, Bucket]) -> Stored:
    taxa, rows = task[0], task[1].read()
    cell, values = rows["cell"] - taxa.start * groups, rows["company"].reshape(-1, 2 * GUILDS)
    sums = np.column_stack([np.bincount(cell, each, len(taxa) * groups).astype(np.float32) for each in values.T])
    return store(scratch, {"company": sums.reshape(len(taxa), groups, 2, GUILDS)})["company"]


@vector_kernel
def _add_company(presences: Presences, first_tile: Integers, kind: Integers, own_only: bool, company: Floats) -> None:
    """A taxon's `kind` is its group and guild in one number. Flat arrays and unsigned positions are the fastest."""
    start, taxa, effort = presences.tile_start, presences.tile_taxa, presences.effort
    groups, guilds = np.uint64(effort.shape[1]), np.uint64(GUILDS)
    width = np.uint64(2) * guilds
    share, count = np.zeros(groups * guilds), np.zeros(groups * guilds)
    present = np.empty(groups + np.uint64(1), np.uint64)
    for block in range(len(first_tile) - 1):
        share[:] = 0
        for presence in range(np.uint64(start[first_tile[block]]), np.uint64(start[first_tile[block + 1]])):
            share[kind[np.uint32(taxa[presence])]] += 1
        for group in range(groups):
            total = 1e-9
            for each in range(guilds):
                total += share[group * guilds + each]
            for each in range(guilds):
                share[group * guilds + each] /= total
        for tile in range(first_tile[block], first_tile[block + 1]):
            first, last = np.uint64(start[tile]), np.uint64(start[tile + 1])
            if last - first < 2:
                continue
            found = 0
            for group in range(0 if own_only else effort.shape[1]):
                present[found] = group
                found += effort[tile, group] > 0
            for presence in range(first, last):
                count[kind[np.uint32(taxa[presence])]] += 1
            for presence in range(first, last):
                taxon = np.uint64(np.uint32(taxa[presence]))
                own = np.uint64(kind[taxon]) // guilds
                row = taxon * width if own_only else (taxon * groups + own) * width
                _add_group(company, row, count, share, own * guilds, effort[tile, own] - 1.0)
                company[row + np.uint64(kind[taxon]) % guilds] -= 1
                for position in range(found):
                    other = present[position]
                    if other != own:
                        row = (taxon * groups + other) * width
                        _add_group(company, row, count, share, other * guilds, effort[tile, other] + 0.0)
            for presence in range(first, last):
                count[kind[np.uint32(taxa[presence])]] = 0


@vector_kernel
def _add_group(company: Floats, row: np.uint64, count: Floats, share: Floats, first: np.uint64, others: float) -> None:
    for each in range(np.uint64(GUILDS)):
        company[row + each] += count[first + each]
        company[row + np.uint64(GUILDS) + each] += share[first + each] * others
