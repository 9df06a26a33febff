"""How close in time two records must be to count as an overlap."""

from dataclasses import dataclass

import numpy as np

from sympatry.core.arrays import Integers
from sympatry.core.errors import InputError

DAYS_IN_YEAR = 365


@dataclass(frozen=True)
class TimeWindow:
    """At most `days` apart: in the time of year, whatever the years, if `seasonal`, and otherwise on the calendar."""

    days: int
    seasonal: bool

    @classmethod
    def from_options(cls, season_days: int | None, within_days: int | None) -> "TimeWindow | None":
        """The window that the options ask for, if any."""
        if season_days is not None and within_days is not None:
            raise InputError("Give --season-days or --within-days, not both: the second already implies the first.")
        days = within_days if season_days is None else season_days
        if days is None:
            return None
        if not 0 <= days <= 100 * DAYS_IN_YEAR:
            raise InputError(f"The time window is {days} days. Give a number of days from 0 (the same day) to 36,500.")
        return cls(int(days), seasonal=season_days is not None)

    def clock(self, day: Integers) -> Integers:
        """Days since 1970 on the scale that the window measures."""
        return day_of_year(day) if self.seasonal else day


def day_of_year(day: Integers) -> Integers:
    """0 to 364, the same for a date in every year; 29 February counts as the 28th."""
    year = day.astype("datetime64[D]").astype("datetime64[Y]")
    first, following = (start.astype("datetime64[D]").astype(np.int64) for start in (year, year + 1))
    elapsed = day - first
    result: Integers = (elapsed - ((following - first > DAYS_IN_YEAR) & (elapsed >= 59))).astype(np.int32)
    return result


def week_of(day: Integers) -> Integers:
    """Weeks since 1970, each starting on a Monday."""
    week: Integers = (day + 3) // 7
    return week
