"""Merging the values that a table gives for one taxon at one site."""

import numpy as np

from sympatry.core.arrays import Floats, Integers
from sympatry.core.errors import InputError
from sympatry.surveys.tables.codes import Decoded
from sympatry.surveys.tables.headers import ADDED_UP, LARGEST_KEPT, words_of
from sympatry.surveys.tables.layouts import Layout

_HIGHEST_CLASS = 10
_FULL_COVER = 100


def merge_repeats(decoded: Decoded, places: Integers, size: int, layout: Layout, repeat: str) -> tuple[Floats, str]:
    """Put each row of values at its place among `size` rows of zeros, and say how repeats were merged.

    `repeat` describes the repeats, for messages.
    """
    values = np.nan_to_num(decoded.values) if layout.blank == "zero" else decoded.values
    if len(places) == size and np.all(np.diff(places) == 1):
        return values, ""
    merged = np.zeros((size, values.shape[1]))
    if np.bincount(places).max() == 1:
        merged[places] = values
        return merged, ""
    rule = layout.repeats or _usual_rule(decoded, layout)
    if rule is None:
        raise InputError(f"{repeat}. Give --repeats sum to add them up, as for counts, or --repeats max, as for cover.")
    if rule == "max":
        merged[places] = np.nan
        np.fmax.at(merged, places, values)
        return merged, f"{repeat}. The largest value was kept; --repeats sum would add them up."
    if decoded.classes:
        raise InputError(f"{repeat}, and class codes cannot be added up. Give --repeats max.")
    np.add.at(merged, places, values)  # A sum with a missing part is missing.
    return merged, f"{repeat}. They were added up; --repeats max would keep the largest."


def _usual_rule(decoded: Decoded, layout: Layout) -> str | None:
    """Counts add up and cover keeps the largest. None if the values may be either."""
    words, values = words_of(layout.value or ""), decoded.values[np.isfinite(decoded.values)]
    if decoded.classes or words & LARGEST_KEPT:
        return "max"
    if words & ADDED_UP:
        return "sum"
    if layout.layer or np.isin(values, (0, 1)).all():
        return "max"
    largest_otherwise = _HIGHEST_CLASS if "abundance" in words else _FULL_COVER
    return "sum" if np.all(values % 1 == 0) and values.max() > largest_otherwise else None
