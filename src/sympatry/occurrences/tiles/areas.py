"""Blocks and districts, the areas in which taxa are judged common or rare. A block lies in one district."""

from sympatry.core.arrays import Floats, Integers
from sympatry.occurrences.constants import BLOCK_METRES
from sympatry.occurrences.tiles.grid import LARGEST_TILE, Grid

TILES_ACROSS_BLOCK = 40
BLOCKS_ACROSS_DISTRICT = 10


def area_keys(grid: Grid, tiles: Integers) -> Integers:
    """The district (upper 32 bits) and block (lower 32) of each tile."""
    blocks = Grid(_block_metres(grid))
    block = blocks.locate(*grid.centres(tiles))
    return district_keys(grid, *blocks.centres(block)) << 32 | _short(block)


def district_keys(grid: Grid, latitude: Floats, longitude: Floats) -> Integers:
    """The district of a block with its centre at each point."""
    return _short(Grid(min(BLOCKS_ACROSS_DISTRICT * _block_metres(grid), LARGEST_TILE)).locate(latitude, longitude))


def _block_metres(grid: Grid) -> float:
    return min(max(BLOCK_METRES, TILES_ACROSS_BLOCK * grid.size), LARGEST_TILE)


def _short(keys: Integers) -> Integers:
    """Keys of a coarse grid, whose rows and columns each fit 16 bits, in 32."""
    return keys >> 32 << 16 | keys & 0xFFFF
