import datetime

import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sympatry import InputError
from sympatry.occurrences.tiles import Grid
from sympatry.occurrences.tiles.window import day_of_year

latitudes, longitudes = st.floats(-89, 89), st.floats(-180, 180)
ELLIPSOID = pyproj.Geod(ellps="WGS84")


@given(latitudes, longitudes, st.sampled_from([5.0, 33.0, 1000.0]), st.sampled_from([0.0, 0.5]))
def test_tiles_are_squares_of_ground_metres_around_their_points(latitude, longitude, size, shift):
    grid = Grid(size, shift=shift)
    key = grid.locate(np.array([latitude]), np.array([longitude]))
    north, east = (corner[0] for corner in grid.corners(key))
    sides = ELLIPSOID.inv(east, north, np.roll(east, 1), np.roll(north, 1))[2]
    np.testing.assert_allclose(sides, size, rtol=0.012)
    middle_north, middle_east = grid.centres(key)
    assert ELLIPSOID.inv(longitude, latitude, middle_east[0], middle_north[0])[2] < 0.72 * size
    assert grid.locate(middle_north, middle_east) == key


def test_both_spellings_of_the_date_line_and_the_poles_are_tiles():
    grid = Grid()
    assert np.ptp(grid.locate(np.array([-17.0, -17.0]), np.array([180.0, -180.0]))) == 0
    north, _ = grid.centres(grid.locate(np.array([90.0, -90.0]), np.array([10.0, 10.0])))
    np.testing.assert_allclose(north, [90, -90], atol=3e-4)


def test_a_system_in_feet_still_gets_tiles_in_metres():
    grid = Grid(100, "EPSG:2227")
    north, east = (corner[0] for corner in grid.corners(grid.locate(np.array([37.0]), np.array([-122.0]))))
    assert ELLIPSOID.inv(east[0], north[0], east[1], north[1])[2] == pytest.approx(100, rel=0.002)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 0}, "tile size is 0"),
        ({"size": float("nan")}, "tile size is nan"),
        ({"origin": (0, 0)}, "`crs`"),
        ({"crs": "EPSG:nothing"}, "unknown"),
    ],
)
def test_bad_grids_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Grid(**settings)


@given(st.dates(datetime.date(1800, 1, 1), datetime.date(2100, 1, 1)))
def test_a_date_has_the_same_day_of_year_in_leap_years(date):
    in_common_year = datetime.date(2001, date.month, min(date.day, 28) if date.month == 2 else date.day)
    day = np.array([(date - datetime.date(1970, 1, 1)).days], np.int32)
    assert day_of_year(day) == (in_common_year - datetime.date(2001, 1, 1)).days
