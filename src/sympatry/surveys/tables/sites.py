"""Finding columns by their headers, and the ids of sites."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sympatry.core.arrays import Flags, Integers
from sympatry.core.errors import InputError
from sympatry.files.reading import header_key
from sympatry.surveys.tables.headers import SITE_HEADERS, totals_among

ROW_HEADERS = {header_key(name) for name in ("", "id", "index", "row.names", "rowname", "Unnamed: 0")}


def find_column(frame: pd.DataFrame, headers: Iterable[str]) -> str | None:
    """The column with the first of these headers that the table has, in any case or spacing."""
    columns = {header_key(column): column for column in reversed(frame.columns.tolist())}
    return next((columns[key] for key in map(header_key, headers) if key in columns), None)


def named_site_column(frame: pd.DataFrame) -> str | None:
    """The column whose header says that it holds site ids."""
    return find_column(frame, SITE_HEADERS)


def row_label_column(frame: pd.DataFrame) -> str | None:
    """The first column, if it was an index or its header is one that R or pandas gives to row names."""
    first = frame.columns[0]
    return first if header_key(first) in ROW_HEADERS or first == frame.attrs.get("row_labels") else None


def site_ids(columns: pd.DataFrame, name: str) -> "pd.Index[str]":
    """Ids as text, so that 7, 7.0 and "7" are one site. Those of several columns are joined by "_"."""
    if (blank := columns.isna().to_numpy()).any():
        row, column = np.argwhere(blank)[0]
        raise InputError(
            f"{name}: data row {row + 1} has no site id in column {columns.columns[column]!r}. Fill it in or delete it."
        )
    first, *others = (as_labels(column) for _, column in columns.items())
    ids: pd.Index[str] = pd.Index(first.str.cat(pd.concat(others, axis=1), sep="_") if others else first, name="site")
    if others and ids.nunique() < len(columns.drop_duplicates()):
        raise InputError(f"{name}: joining {listed(columns.columns)} gives two sites one id. Add a column of ids.")
    return ids


def among(labels: "pd.Index[str] | pd.Series[str]", others: Iterable[str]) -> Flags:
    """As `isin`, which converts Arrow's strings one at a time."""
    return pd.Index(labels, dtype=object).isin(np.asarray(others, object))


def without_totals(frame: pd.DataFrame, column: str) -> tuple[pd.DataFrame, list[str]]:
    """The rows that a column does not label as totals, and the labels of those that it does."""
    labels = as_labels(frame[column])
    totals = totals_among(labels.dropna().drop_duplicates().tolist())
    return (frame[~labels.isin(totals)] if totals else frame), totals


def constant_within(columns: pd.DataFrame, groups: Integers) -> pd.DataFrame:
    """The columns that have one value in each group, with a row for each group in the order of their numbers."""
    grouped = columns.groupby(groups)
    return grouped.first().loc[:, grouped.nunique().max() <= 1]


def as_labels(column: pd.Series) -> pd.Series:
    """Cells as text, whole numbers without a decimal point."""
    labels = column.astype("str").str.strip()
    has_points = labels.str.contains(".0", regex=False).any()
    return labels.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True) if has_points else labels


def refuse_repeats(names: "pd.Index[str]", problem: str, remedy: str) -> None:
    if names.has_duplicates:
        raise InputError(f"{problem} {listed(names[names.duplicated()].unique())}. {remedy}")


def listed(names: Iterable[object], most: int = 5) -> str:
    """The first few names, quoted, and how many more there are."""
    every = names.tolist() if isinstance(names, pd.Index) else list(names)
    quoted = ", ".join(repr(str(name)) for name in every[:most])
    return quoted + (f" and {len(every) - most:,} more" if len(every) > most else "")
