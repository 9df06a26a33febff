"""The tiles in which a taxon could have been recorded, and how well some partners predict it there."""

from dataclasses import dataclass

import numpy as np

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.occurrences.constants import PLACE_METRES
from sympatry.occurrences.screen.statistics import chance, lift
from sympatry.occurrences.tiles.grid import Grid
from sympatry.occurrences.tiles.index import TileIndex

FOLDS = 5
_ROUNDS = 30


@dataclass(frozen=True)
class Sites:
    """The tiles of a taxon's blocks.

    Attributes:
        found: Whether each holds the taxon.
        expected: Its chance there, from its frequency in the block and the other taxa recorded in the tile.
        place: The place of each. Places are held out whole.
    """

    tiles: Integers
    found: Flags
    expected: Floats
    place: Integers

    def holds(self, index: TileIndex, codes: tuple[int, ...]) -> Flags:
        """Whether each tile holds any of some taxa."""
        return np.isin(self.tiles, np.concatenate([index.whole.tiles_of(code) for code in codes]))

    def by_pattern(self, pattern: Integers, size: int) -> tuple[Floats, Floats]:
        """The tiles that hold the taxon and that would be expected to, for each numbered set of partners."""
        recorded, expected = (np.bincount(pattern, each, size).astype(float) for each in (self.found, self.expected))
        return recorded, expected

    def held_out_fit(self, pattern: Integers, fold: Integers) -> Floats:
        """Each place's log-likelihood, when every pattern has the lift that the other folds give it."""
        size = int(pattern.max()) + 1
        recorded, expected = (
            each.reshape(FOLDS, size) for each in self.by_pattern(fold * size + pattern, FOLDS * size)
        )
        lifts = lift(recorded.sum(axis=0) - recorded, expected.sum(axis=0) - expected)[fold, pattern]
        predicted = np.clip(self.expected * lifts, 1e-9, 1 - 1 / (self.found.sum() + 1))
        return np.bincount(self.place, np.log(np.where(self.found, predicted, 1 - predicted))).astype(float)


def gather_sites(index: TileIndex, own_tiles: Integers) -> Sites:
    """Take the tiles of a taxon's blocks, and give each block the share that reproduces its count."""
    presences = index.whole.presences
    tiles = np.flatnonzero(np.isin(presences.tile_block, presences.tile_block[own_tiles]))
    found, block = np.isin(tiles, own_tiles), np.unique(presences.tile_block[tiles], return_inverse=True)[1]
    # Each tile has room for the taxon besides the others, whether or not it was found.
    effort = np.diff(presences.tile_start)[tiles] - found + 1.0
    count = np.bincount(block, found)
    share = count / np.bincount(block, effort)
    for _ in range(_ROUNDS):
        share *= count / np.bincount(block, chance(share[block], effort))
    places = Grid(max(PLACE_METRES, index.grid.size)).locate(*index.grid.centres(index.whole.presences.keys[tiles]))
    return Sites(tiles, found, chance(share[block], effort), np.unique(places, return_inverse=True)[1])


def deal_folds(sites: Sites, rng: np.random.Generator) -> Integers:
    """A fold for each place. They are dealt in rounds, fullest first, so that folds hold the taxon about equally."""
    counts = np.bincount(sites.place, sites.found)
    rounds = rng.permuted(np.tile(np.arange(FOLDS), (len(counts) // FOLDS + 1, 1)), axis=1)
    fold = np.empty(len(counts), np.int64)
    fold[np.lexsort((rng.random(len(counts)), -counts))] = rounds.ravel()[: len(counts)]
    return fold
