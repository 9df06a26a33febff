"""Finding points that were rounded or moved to the centres of a grid, from the pattern that they make together."""

import math
from collections import Counter

import numpy as np

from sympatry.core.arrays import Flags, Floats, Integers

# Steps in degrees, on all of which a point lies.
Rounding = tuple[float, ...]

METRES_IN_DEGREE = 111_195.0
ARC_MINUTE = 1 / 60
FINEST_STEP = 0.0001
# GBIF asks as many points of a gridded data set. A few typed by hand prove nothing.
FEWEST_POINTS = 20

_DECIMAL_STEPS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0)
_THREE_MINUTES = 0.05
_CHANCE = 0.001  # Of taking precise points for rounded ones, at each step.
_SINGLE_PRECISION = 4e-6  # Degrees by which a number moves when stored in 32 bits.
_FOUR_DECIMALS = 4e-5  # Degrees by which a whole minute moves when written with four decimals.
_NEIGHBOURS = 8
_FEWEST_REPEATS = 4  # Four random points make a parallelogram now and then, which gives each of them two.
_TOLERANCE = 0.01  # A projected grid is slightly bent in degrees.
_FINEST_GRID = 50.0  # Metres. Finer grids are plots or traps.
_FEW_POINTS = 20_000  # Searching among these takes less time than importing SciPy's tree.
_CHUNK = 512


def on_step(latitude: Floats, longitude: Floats, step: float) -> Flags:
    """Whether both coordinates are multiples of a step."""
    slack = _FOUR_DECIMALS if step == ARC_MINUTE else _SINGLE_PRECISION
    flags: Flags = np.abs(latitude - np.rint(latitude / step) * step) <= slack
    east = longitude[flags]
    flags[flags] = np.abs(east - np.rint(east / step) * step) <= slack
    return flags


def count_rounded(latitude: Floats, longitude: Floats) -> Counter[Rounding]:
    """How many distinct points lie on each step, and on both whole minutes and the decimal step that they include."""
    flags = {step: on_step(latitude, longitude, step) for step in (FINEST_STEP, *_DECIMAL_STEPS, ARC_MINUTE)}
    counts = Counter[Rounding]({(step,): int(found.sum()) for step, found in flags.items()})
    counts[ARC_MINUTE, _THREE_MINUTES] = int(np.sum(flags[ARC_MINUTE] & flags[_THREE_MINUTES]))
    return counts


def rounding_steps(counts: Counter[Rounding], records: int) -> list[float]:
    """The steps in degrees on which far more points lie than the next finer rounding would put there."""
    steps, finer = [], FINEST_STEP
    for step in _DECIMAL_STEPS:
        if _beyond_chance(counts[step,], counts[finer,], (finer / step) ** 2):
            steps.append(finer := step)
    minutes = counts[ARC_MINUTE,] - counts[ARC_MINUTE, _THREE_MINUTES]
    if _beyond_chance(minutes, records, (FINEST_STEP / ARC_MINUTE) ** 2):
        steps.append(ARC_MINUTE)
    return sorted(steps)


def _beyond_chance(found: int, among: int, share: float) -> bool:
    """Whether chance explains under half of a count, and Chernoff's bound on its binomial tail is below `_CHANCE`."""
    if found <= 2 * among * share:
        return False
    seen = found / among
    divergence = seen * math.log(seen / share) + ((1 - seen) * math.log((1 - seen) / (1 - share)) if seen < 1 else 0)
    return among * divergence > -math.log(_CHANCE)


def cell_radius(latitude: Floats, step: float) -> Floats:
    """Metres from the centre of a cell of so many degrees to its corner."""
    radius: Floats = step * METRES_IN_DEGREE / 2 * np.hypot(1, np.cos(np.radians(latitude)))
    return radius


def lattice_radii(latitude: Floats, longitude: Floats) -> Floats:
    """For distinct points, the radius in metres of the grid cell whose centre each is, or 0.

    On a grid in any projection, the steps from a point to its neighbours recur between the neighbours themselves.
    """
    radii = np.zeros(len(latitude))
    if len(latitude) < FEWEST_POINTS:
        return radii
    north, east = np.radians(latitude), np.radians(longitude)
    space = np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    nearest = _nearest(space, _NEIGHBOURS + 1)
    for start in range(0, len(space), _CHUNK):
        near = nearest[start : start + _CHUNK]
        own = near[:, :1]
        eastward = ((longitude[near] - longitude[own] + 180) % 360 - 180) * np.cos(north[own])
        offsets = (METRES_IN_DEGREE * (eastward + 1j * (latitude[near] - latitude[own]))).astype(np.complex64)
        spread = np.flatnonzero(np.abs(offsets[:, -_FEWEST_REPEATS]) >= _FINEST_GRID)
        radii[start + spread] = _local_radii(offsets[spread])
    found = np.flatnonzero(radii)
    if len(found) < max(FEWEST_POINTS, len(radii) * _TOLERANCE):
        return np.zeros(len(latitude))
    # Beside empty cells the steps span several, so the smallest cell nearby is the true one.
    near = _nearest(space[found], FEWEST_POINTS)
    radii[found] = np.quantile(radii[found][near], 0.1, axis=1)
    return radii


def _nearest(space: Floats, count: int) -> Integers:
    """For each point on the unit sphere, so many points in order of distance, beginning with itself."""
    if len(space) > _FEW_POINTS:
        from scipy.spatial import KDTree

        tree, chunks = KDTree(space), np.array_split(space, 1 + len(space) // _CHUNK)
        return np.vstack([np.asarray(tree.query(chunk, count)[1], np.int32) for chunk in chunks])
    nearest, parts = np.empty((len(space), count), np.int32), [np.arange(len(space))]
    while parts:
        part = parts.pop()
        points = space[part]
        if len(part) > 4 * FEWEST_POINTS:
            parts += np.array_split(part[points[:, np.ptp(points, axis=0).argmax()].argsort()], 2)
            continue
        # No point's neighbours are farther off than its neighbours within this part.
        reach = np.sqrt(np.maximum(2 - 2 * np.sort(points @ points.T)[:, -count, None], 0)) + 1e-7
        inside = (space >= (points - reach).min(axis=0)) & (space <= (points + reach).max(axis=0))
        around = np.flatnonzero(inside[:, 0] & inside[:, 1] & inside[:, 2])
        farness = -points @ space[around].T
        near = np.argpartition(farness, count - 1)[:, :count]
        nearest[part] = around[np.take_along_axis(near, np.take_along_axis(farness, near, 1).argsort(), 1)]
    return nearest


def _local_radii(offsets: np.ndarray) -> Floats:
    """`offsets` has a row per point: itself and its neighbours as complex metres from it, nearest first."""
    steps, lengths = offsets[:, 1:], np.abs(offsets[:, 1:])
    first, second = np.triu_indices(_NEIGHBOURS, 1)
    between = steps[:, first] - steps[:, second]
    # Two points at nearly one place would repeat each other's steps.
    apart = np.minimum(lengths[:, first], lengths[:, second]) >= _FINEST_GRID
    others = np.hstack([np.where(apart, between, 0), steps]) ** 2  # Squares are blind to a step's sign.
    equal = np.abs(steps[:, :, None] ** 2 - others[:, None, :]) < 2 * _TOLERANCE * lengths[:, :, None] ** 2
    equal[:, :, len(first) :] &= (steps[:, :, None] * steps[:, None, :].conj()).real < 0
    recurs = equal.any(axis=2) & (lengths >= _FINEST_GRID)
    shortest = np.take_along_axis(steps, recurs.argmax(axis=1)[:, None], axis=1)
    across = np.abs((steps * shortest.conj()).imag) / np.maximum(np.abs(shortest), 1)
    # Stops along one straight transect are no grid.
    width = np.where(recurs & (across > 0.5 * np.abs(shortest)), across, np.inf).min(axis=1)
    gridded = (recurs.sum(axis=1) >= _FEWEST_REPEATS) & np.isfinite(width)
    return np.where(gridded, np.hypot(np.abs(shortest[:, 0]), width) / 2, 0)
