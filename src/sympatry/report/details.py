"""The maps, curves, months and places of the top pairs: worked out once, for the page and for the figures."""

from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sympatry.core.arrays import Integers
from sympatry.figures.labels import Slant
from sympatry.figures.maps import draw_pair_map
from sympatry.figures.pairs import CURVES, draw_radial
from sympatry.figures.places import CloseUp, central_meridian, evenly, pair_close_up, some_tiles, unwrapped
from sympatry.figures.taxa import (
    MOST_CLOSE_PAIRS,
    MOST_POINTS,
    all_months,
    close_pairs,
    measure_curves,
    radius_of,
    recorded,
)
from sympatry.occurrences.screen.fieldwork import Fieldwork, best_months
from sympatry.occurrences.tiles.index import TileIndex
from sympatry.report.page import columns_data

_MOST_RECORDS = 1_000_000
# Work is counted in records, and not on the clock, so that every machine makes the same page.
_MOST_WORK, _WORK_PER_PAIR = 900_000, 2_000
_MOST_MEASURED = 25_000_000
_MOST_MAPPED = 220_000
_MOST_SIGHTINGS = 8_000
_TILES_PER_LAYER = 2_000
_BACKGROUND_TILES = 40_000
_STEPS_PER_DEGREE = 100_000


class Details:
    """The first pairs of some fieldwork: as many as fit the page's time and size.

    The figures need only the top few. The others are worked out by `data`, while a helper draws.

    Attributes:
        sides: For each pair, what was recorded of its two taxa.
    """

    def __init__(self, fieldwork: Fieldwork) -> None:
        self._fieldwork, index = fieldwork, fieldwork._index
        sides = recorded(fieldwork._records, index, fieldwork.pairs[: _room_for(fieldwork)])
        measured = np.cumsum([min(close_pairs(*both), MOST_CLOSE_PAIRS) for both in sides])
        self.sides = sides[: np.count_nonzero(measured <= _MOST_MEASURED)]
        self.slant = Slant(fieldwork._records.taxa["taxon"])
        self._further_curves = measure_curves(fieldwork._records, index, self.sides)
        self._top_curves = list(islice(self._further_curves, CURVES))
        self._view = cache(lambda pair: pair_close_up(index, fieldwork.tiles[pair]))

    def __len__(self) -> int:
        return len(self.sides)

    def figures(self) -> dict[str, Figure]:
        """The top pair's map, and the first curves."""
        if not len(self):
            return {}
        fieldwork, index = self._fieldwork, self._fieldwork._index
        return {
            "top_pair": draw_pair_map(index, fieldwork.pairs[0], fieldwork.tiles[0], self._view(0), self.slant),
            "radial": draw_radial(index, self.sides[:CURVES], self._top_curves, self.slant),
        }

    def data(self) -> dict[str, Any]:
        """What the page's scripts draw. Lists of tiles and coordinates are given as differences."""
        fieldwork, index = self._fieldwork, self._fieldwork._index
        curves, views = [*self._top_curves, *self._further_curves], list(map(self._view, range(len(self))))
        background = some_tiles(index, _BACKGROUND_TILES)
        middle = central_meridian(index.centres(background)[1])
        layers = [
            [_thinned(index, layer, view) for layer in tiles]
            for tiles, view in zip(fieldwork.tiles, views, strict=False)
        ]
        mapped = np.unique(np.concatenate([background, *(layer for pair in layers for layer in pair)]))
        counts = fieldwork._places.groupby(["pair", "shared"]).size().to_dict()
        pairs = []
        for number, ((a, b), curve, view) in enumerate(zip(self.sides, curves, views, strict=True)):
            sought = b if fieldwork.pairs[number].b_depends else a
            pairs.append(
                {
                    "names": [a.name, b.name],
                    "view": [round(view.latitude, 5), round(float(unwrapped(np.array(view.longitude), middle)), 5)],
                    "side": view.side,
                    "tiles": [_differences(np.searchsorted(mapped, layer)) for layer in layers[number]],
                    "thinned": max(map(len, fieldwork.tiles[number])) > _TILES_PER_LAYER,
                    "radial": curve.relative.round(2).tolist(),
                    "effort": curve.effort.round(2).tolist(),
                    "months": [a.months.tolist(), b.months.tolist()],
                    "bestMonths": best_months(sought.months[None])[0],
                    "places": [counts.get((number, shared), 0) for shared in (True, False)],
                }
            )
        latitude, longitude = index.grid.centres(index.keys[mapped])
        return {
            "pairs": pairs,
            "latitude": _differences(np.rint(latitude * _STEPS_PER_DEGREE).astype(np.int64)),
            "longitude": _differences(np.rint(unwrapped(longitude, middle) * _STEPS_PER_DEGREE).astype(np.int64)),
            "meridian": middle,
            "stepsPerDegree": _STEPS_PER_DEGREE,
            "everyTile": len(mapped) == len(index.keys),
            "tile": index.grid.size,
            "radius": radius_of(index),
            "months": all_months(index).tolist(),
            **self._places(),
        }

    def _places(self) -> dict[str, Any]:
        """The best places with their records. If there are too many, the longest lists are cut to one length."""
        places = self._fieldwork._places
        places = places[places["pair"] < len(self)].reset_index()
        rows = places[["place"]].merge(self._fieldwork._sightings, sort=False)
        turn = rows.groupby(["pair", "shared"]).cumcount().to_numpy()
        rows = rows[turn <= np.sort(turn)[:_MOST_SIGHTINGS].max(initial=0)]
        places = places[places["place"].isin(rows["place"])].drop(columns=["taxon_a", "taxon_b", "url"])
        return {"places": columns_data(places), "sightings": columns_data(rows[["place", "taxon", "date", "url"]])}


def _room_for(fieldwork: Fieldwork) -> int:
    """How many pairs can be read, measured and mapped."""
    records, tiles = fieldwork._records.taxa["records"].to_numpy(), fieldwork._index.tile_counts
    seen: set[int] = set()
    read = work = mapped = 0
    for count, pair in enumerate(fieldwork.pairs):
        sides: Sequence[list[int]] = [pair.a], list(pair.b)
        read += sum(records[code] for code in {pair.a, *pair.b} - seen)
        work += _WORK_PER_PAIR + sum(min(records[side].sum(), MOST_POINTS) for side in sides)
        mapped += sum(min(tiles[side].sum(), _TILES_PER_LAYER) for side in sides)
        if count >= CURVES and (read > _MOST_RECORDS or work > _MOST_WORK or mapped > _MOST_MAPPED):
            return count
        seen |= {pair.a, *pair.b}
    return len(fieldwork.pairs)


def _thinned(index: TileIndex, tiles: Integers, view: CloseUp) -> Integers:
    """Of too many tiles, those nearest the close-up and an even sample of the rest."""
    if len(tiles) <= _TILES_PER_LAYER:
        return tiles
    east, north = view.metres(*index.centres(tiles))
    half = _TILES_PER_LAYER // 2
    nearest = np.argpartition(np.maximum(np.abs(east), np.abs(north)), half)[:half]
    return np.union1d(tiles[nearest], evenly(tiles, half))


def _differences(values: Integers) -> list[int]:
    steps: list[int] = np.diff(values, prepend=0).tolist()
    return steps
