"""`sympatry.regions` and its result."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import shapely
from threadpoolctl import threadpool_limits

from sympatry.core import progress
from sympatry.core.errors import InputError
from sympatry.core.options import takes
from sympatry.core.results import Result
from sympatry.core.wording import counted
from sympatry.occurrences.parts.runner import return_memory
from sympatry.occurrences.records import read_records
from sympatry.occurrences.regions.cells import FEWEST_PRESENCES, gather
from sympatry.occurrences.regions.clustering import cluster
from sympatry.occurrences.regions.indicators import find_indicators
from sympatry.occurrences.regions.options import RegionsOptions
from sympatry.occurrences.regions.ordination import place, weigh
from sympatry.occurrences.tiles.grid import LARGEST_TILE, Grid
from sympatry.occurrences.tiles.indexing import index_tiles

_SMALLEST_CELL = 100
_FEWEST_CELLS = 4


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Regions(Result):
    """Cells grouped by their biota. Regions are numbered from 1, the one with most cells first.

    Attributes:
        cells: The `latitude` and `longitude` of each cell's centre, its `region`, and its `presences` and `taxa`.
        indicators: For each `region`, the taxa that mark it, best first.
        silhouettes: The mean `silhouette` width for each number of `regions` that was in the running.
    """

    command: ClassVar[str] = "regions"

    cells: pd.DataFrame
    indicators: pd.DataFrame
    silhouettes: pd.DataFrame

    def summary(self) -> str:
        return (
            f"{len(self.cells):,} cells of {self.settings['cell']:,.0f} m fall into {self.cells['region'].max()} "
            f"regions, with a mean silhouette width of {self.silhouettes['silhouette'].max():.2f}."
        )

    def headline(self) -> pd.DataFrame:
        # Each region's size and its three best indicators.
        table = self.cells.groupby("region").agg(cells=("region", "size"), presences=("presences", "sum"))
        best = self.indicators.groupby("region").head(3).groupby("region")["taxon"].agg(", ".join)
        return table.assign(indicators=best.reindex(table.index, fill_value="")).reset_index()

    def files(self) -> Mapping[str, pd.DataFrame | Callable[[Path], None]]:
        def write_geojson(path: Path) -> None:
            path.write_text(json.dumps(self.__geo_interface__, ensure_ascii=False), encoding="utf-8")

        return {"cells.csv": self.cells, "indicators.csv": self.indicators, "regions.geojson": write_geojson}

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The regions as GeoJSON, which GeoPandas and Folium accept. No cell straddles the date line."""
        grid, features = Grid(self.settings["cell"]), []
        for properties, (_, cells) in zip(
            self.headline().to_dict("records"), self.cells.groupby("region"), strict=True
        ):
            north, east = grid.corners(grid.locate(cells["latitude"].to_numpy(), cells["longitude"].to_numpy()))
            merged = shapely.union_all(shapely.polygons(np.stack([east, north], axis=-1).round(6)))
            outline = shapely.MultiPolygon(shapely.get_parts(shapely.orient_polygons(merged)).tolist())
            features.append({"type": "Feature", "properties": properties, "geometry": outline.__geo_interface__})
        return {"type": "FeatureCollection", "features": features}


@takes(RegionsOptions)
def regions(options: RegionsOptions) -> Regions:
    """Group coarse cells by the taxa recorded in them, whatever the effort spent on each cell and group.

    Returns:
        The `cells` with their regions, and the `indicators` of each region.

    Examples:
        >>> world = sympatry.simulate_world("world.parquet", 60_000)
        >>> int(sympatry.regions(world.path, count=3).cells["region"].max())
        3
    """
    cell, count, seed = options.cell, options.count, options.seed
    if cell is not None and not _SMALLEST_CELL <= cell <= LARGEST_TILE:
        raise InputError(f"cell is {cell:g}. Give a size in metres, from {_SMALLEST_CELL} to {LARGEST_TILE:,}.")
    records = read_records.run(options)
    index = index_tiles(records, Grid())
    with progress.stage("Comparing cells"), threadpool_limits(1):
        needed = max(_FEWEST_CELLS, count or 0)
        occupied = gather(index, cell, needed)
        cells = occupied.only(occupied.presences >= FEWEST_PRESENCES)
        if len(cells.keys) < needed:
            raise records.too_few(
                f"Only {len(cells.keys)} of {len(occupied.keys):,} cells of {cells.grid.size:,.0f} m hold "
                f"{FEWEST_PRESENCES} or more presences, and {needed} are needed. Bring more records, or change --cell."
            )
        thin = len(occupied.keys) - len(cells.keys)
        del occupied
        return_memory()
        rng = np.random.default_rng(seed)
        region, widths = cluster(place(cells, rng), weigh(cells), count, rng)

    notes = []
    if cell is None:
        notes.append(f"Cells are {cells.grid.size:,.0f} m wide, chosen from the density of records; --cell changes it.")
    if thin:
        notes.append(
            f"{counted(thin, 'cell', 'has')} under {FEWEST_PRESENCES} presences (a taxon in a tile), and no region."
        )
    if count and region.max() + 1 < count:
        notes.append(f"The cells are too much alike to make {count} regions.")
    notes.append("A gradual change is also cut into regions, so a border need not be a sharp one on the ground.")
    latitude, longitude = cells.grid.centres(cells.keys)
    table = {"latitude": latitude.round(6), "longitude": longitude.round(6), "region": region + 1}
    return Regions(
        cells=pd.DataFrame(table | {"presences": cells.presences.astype(int), "taxa": np.diff(cells.counts.indptr)}),
        indicators=find_indicators(cells, region, records.taxa),
        silhouettes=pd.DataFrame(widths.items(), columns=["regions", "silhouette"]),
        settings={**records.settings, "cell": cells.grid.size, "count": count, "seed": seed},
        inputs=records.inputs,
        dropped=records.dropped,
        notes=(*records.notes, *notes),
    )
