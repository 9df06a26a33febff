"""Records on tiles, for the analyses that take either records or a finished screen."""

from typing import Any, NamedTuple

from sympatry.occurrences.parts.runner import Runner
from sympatry.occurrences.records import Records
from sympatry.occurrences.records.reading import read_on
from sympatry.occurrences.screen.options import OverlapOptions, TileOptions
from sympatry.occurrences.screen.result import given_screen
from sympatry.occurrences.tiles.grid import Grid, require_tile
from sympatry.occurrences.tiles.index import TileIndex
from sympatry.occurrences.tiles.indexing import index_tiles
from sympatry.occurrences.tiles.window import TimeWindow

LARGEST_SCREEN_TILE = 100_000
_TILING = ("tile", "crs", "origin", "season_days", "within_days")


class TiledRecords(NamedTuple):
    """Records, their index, and the settings and dropped records of both."""

    records: Records
    tiles: TileIndex
    settings: dict[str, Any]
    dropped: dict[str, int]


def tiled_records(
    options: TileOptions, settled: type[TileOptions] = OverlapOptions, cluster: Runner | None = None
) -> TiledRecords:
    """Read and index the source, unless it is a screen, which has settled the options of the class `settled`."""
    if screen := given_screen(options, settled, free=("format",)):
        settings = {**screen.records.settings, **{name: screen.settings[name] for name in _TILING}}
        return TiledRecords(screen.records, screen._index, settings, dict(screen.dropped))
    tiling = {name: getattr(options, name, None) for name in _TILING}
    require_tile(options.tile, LARGEST_SCREEN_TILE)
    grid = Grid(float(options.tile), options.crs, tiling["origin"])
    window = TimeWindow.from_options(tiling["season_days"], tiling["within_days"])
    records = read_on(cluster, options)
    index = index_tiles(records, grid, window, cluster)
    undated = {"no usable day, which the time window needs": len(records) - len(index.days)} if window else {}
    return TiledRecords(records, index, {**records.settings, **tiling}, {**records.dropped, **undated})
