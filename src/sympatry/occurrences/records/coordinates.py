"""Coordinates: their spellings, their system, and signs that the two are swapped."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sympatry.core.arrays import Floats
from sympatry.core.errors import InputError
from sympatry.files.cells import distinct, floats, floats_if_plain, plain_numbers

if TYPE_CHECKING:
    from pyproj import Transformer

ToDegrees = Callable[[Floats, Floats], tuple[Floats, Floats]]

_MARGIN = 1.0  # Degrees by which people stretch a system's area of use.
_PART = r"(\d+(?:[.,]\d+)?)"
_MINUTES = "['’\u2018\u2032m: ]"
_ANGLE = re.compile(
    rf"([-+−NSEW]?) *{_PART}(?:[°º˚d: ] *(?:{_PART}(?:{_MINUTES} *(?:{_PART} *(?:\"|”|″|''|’’)?)?)?)?)? *([NSEW]?)"
)


def read_coordinates(column: pa.ChunkedArray) -> tuple[Floats, str]:
    """Numbers with either decimal mark, or degrees, minutes and seconds, and one of the other cells, which are NaN."""
    plain = floats_if_plain(column)
    if plain is not None:
        return np.where(np.isinf(plain), np.nan, plain), ""
    cells, places = distinct(column)
    values = floats(plain_numbers(cells, ".", ""))
    # No degree has thousands, whatever the other cells suggest.
    simple = floats(pc.replace_substring(cells, ",", "."))
    values = np.where(np.abs(simple) <= 360, simple, values)
    unread = np.flatnonzero(np.isnan(values))
    values[unread] = [_angle(text or "") for text in cells.take(unread).to_pylist()]
    return values[places], pc.min(cells.filter(np.isnan(values))).as_py() or ""


def _angle(text: str) -> float:
    parts = _ANGLE.fullmatch(text)
    if not parts:
        return np.nan
    degrees, minutes, seconds = (float((part or "0").replace(",", ".")) for part in parts.groups()[1:4])
    if minutes > 60 or seconds > 60:
        return np.nan
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if {parts[1], parts[5]} & set("-−SW") else 1)


def find_system(
    x: Floats, y: Floats, crs: str | int | None, name: str, x_header: str, *, named: bool
) -> ToDegrees | None:
    """How to turn a table's coordinates into degrees, judged from its first rows, or None if these have none.

    Unless the user `named` the columns, those headed x and y may be in either order.
    """
    usable = np.isfinite(x) & np.isfinite(y) & (x != y)  # Equal ones are placeholders, such as 0 or -9999.
    x, y = x[usable], y[usable]
    if not len(x):
        return None
    # Columns called x and y get less benefit of the doubt, as they often hold metres within a plot.
    beyond = np.mean((np.abs(x) > 360) | (np.abs(y) > (90 if x_header.startswith("x") else 360)))
    if "easting" not in x_header and beyond <= (0.05 if x_header.startswith("x") else 0.5):
        if x.min() >= 0 and x.max() <= 360 and np.mean(x > 180) > 0.5:
            return lambda east, north: (np.where((east > 180) & (east <= 360), east - 360, east), north)
        return lambda east, north: (east, north)
    if crs is None:
        raise InputError(
            f"The coordinates of {name} are projected, not degrees. Give their coordinate system, such as "
            "--crs EPSG:32610. If they should be degrees, a spreadsheet may have dropped the decimal marks."
        )
    transformer = transformer_between(crs, "EPSG:4326")
    if transformer.source_crs is None or transformer.source_crs.is_geographic:
        raise InputError(f"The coordinates of {name} are projected, but --crs {crs!r} is in degrees. Give their own.")
    turned = not named and x_header.startswith("x") and _x_is_northing(x, y, crs, name)

    def to_degrees(east: Floats, north: Floats) -> tuple[Floats, Floats]:
        longitude, latitude = transformer.transform(*((north, east) if turned else (east, north)))
        blank = (east == 0) & (north == 0)
        return np.where(blank, 0, longitude), np.where(blank, 0, latitude)

    return to_degrees


def _x_is_northing(x: Floats, y: Floats, crs: str | int, name: str) -> bool:
    """Surveyors of many countries call the northing X, but map programs never do. The area of use decides."""
    from pyproj import CRS

    system, transformer = CRS(crs), transformer_between(crs, "EPSG:4326")
    area = system.area_of_use
    if area is None:
        return False

    def fits(east: Floats, north: Floats) -> bool:
        longitude, latitude = np.nan_to_num(transformer.transform(east, north), posinf=999)
        width = (area.east - area.west) % 360 or 360
        inside = ((longitude - area.west + _MARGIN) % 360 <= width + 2 * _MARGIN) & (latitude >= area.south - _MARGIN)
        return bool(np.mean(inside & (latitude <= area.north + _MARGIN)) > 0.5)

    as_given, turned = fits(x, y), fits(y, x)
    if as_given and turned and any(a.abbrev.lower() == "x" and a.direction == "north" for a in system.axis_info):
        raise InputError(
            f"In {system.name}, X may be the northing or the easting, and the points of {name} fit either way. Name "
            "the northing with --latitude-column and the easting with --longitude-column."
        )
    return turned and not as_given


def transformer_between(source: str | int, target: str | int) -> "Transformer":
    """A transformer of x and y, in that order."""
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(source, target, always_xy=True)
    except ProjError as error:
        raise InputError(
            f"Cannot convert from crs {source!r} to {target!r}. Give a code such as EPSG:32610."
        ) from error


def swap_evidence(longitude: Floats, latitude: Floats) -> tuple[int, int, int]:
    """How many points fit only when swapped, how many only as given, and how many either way."""
    east, north = np.abs(longitude), np.abs(latitude)
    counts = ((north > 90) & (north <= 180) & (east <= 90), (east > 90) & (north <= 90), (east <= 90) & (north <= 90))
    swapped, given, either = (int(np.count_nonzero(flags)) for flags in counts)
    return swapped, given, either


def refuse_swapped(swapped: int, given: int, either: int, name: str) -> None:
    """Stop if the counts of `swap_evidence` show more than stray typing errors."""
    if swapped > given and (swapped > either or swapped >= max(5, 0.1 * either)):
        raise InputError(
            f"Latitude and longitude look swapped in {name}: {swapped:,} latitudes lie beyond 90 degrees. "
            "Swap the two headers, or name the columns with --latitude-column and --longitude-column."
        )
