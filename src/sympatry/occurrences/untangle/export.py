"""The tile-by-taxon table with its effort, for `graph` or for R."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sympatry.core.errors import InputError
from sympatry.core.options import suggests_options
from sympatry.files.reading import MOST_CELLS
from sympatry.occurrences.screen.result import Screen


@suggests_options
def tile_table(screen: Screen, taxa: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A screen's tiles as sites, ready for `sympatry.graph(table, covariates, formula="~ log(effort)")`.

    Args:
        screen: The screen whose tiles to use. Every tile with a record is a site.
        taxa: The taxa to make columns of.

    Returns:
        Presences as 0 and 1, and covariates: each tile's centre, its `effort` (the number of taxa recorded), the same
        for each group, and the mean of each environment variable. Both are indexed by `site_id`.

    Examples:
        >>> screened = sympatry.screen(sympatry.simulate_records(5000).records, top=1)
        >>> table, covariates = sympatry.tile_table(screened, screened.pairs.iloc[0][["taxon_a", "taxon_b"]])
        >>> bool(table.all(axis=1).sum() == screened.pairs["overlap"][0])
        True
    """
    index = screen._index
    codes = list(dict.fromkeys(screen.records.code_of(name) for name in taxa))
    if len(codes) * len(index.keys) > MOST_CELLS:
        raise InputError(
            f"{len(index.keys):,} tiles by {len(codes):,} taxa are past the limit of {MOST_CELLS:,} cells. "
            "Choose fewer taxa with --top, or a smaller area with --bbox."
        )
    present = np.zeros((len(codes), len(index.keys)), np.int8)
    for row, code in zip(present, codes, strict=True):
        row[index.tiles_of(code)] = 1
    latitude, longitude = index.grid.centres(index.keys.read())
    covariates = {
        "latitude": latitude.round(6),
        "longitude": longitude.round(6),
        "effort": index.column("richness").read().astype(int),
    }
    effort = index.column("effort").read()
    for group, name in screen.taxa["group"].groupby(index.taxon_group).first().items():
        if name:
            covariates["effort_" + re.sub(r"\W", "_", name)] = effort[:, int(str(group))].astype(np.int32)
    covariates |= dict(zip(screen.records.environment, index.tile_environment().T, strict=True))
    sites = pd.Index([f"tile{number}" for number in range(1, len(index.keys) + 1)], name="site_id")
    return pd.DataFrame(present.T, sites, screen.taxa["taxon"].array[codes]), pd.DataFrame(covariates, sites)
