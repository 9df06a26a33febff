"""A record's exact place as one number."""

import numpy as np

from sympatry.core.arrays import Flags, Floats, Integers

_UNITS_IN_DEGREE = 10**7


def place_keys(latitude: Floats, longitude: Floats, usable: Flags) -> Integers:
    """Both coordinates in one number, to the centimetre, or 0 where they are not `usable`."""
    north, east = (
        np.rint(np.where(usable, degrees, 0) * _UNITS_IN_DEGREE).astype(np.uint64)
        for degrees in (latitude + 91, longitude + 180)
    )
    keys: Integers = north << np.uint64(32) | east
    return keys


def place_coordinates(keys: Integers) -> tuple[Floats, Floats]:
    """The latitude and longitude behind each key."""
    return (keys >> np.uint64(32)) / _UNITS_IN_DEGREE - 91, (keys & np.uint64(0xFFFFFFFF)) / _UNITS_IN_DEGREE - 180
