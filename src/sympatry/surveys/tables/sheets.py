"""Opening a table of sites, covariates or traits, and taking off what its program put around the rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sympatry.core.errors import InputError
from sympatry.files.reading import TableSource, header_key, read_table
from sympatry.surveys.tables.biom import biom_path, read_biom
from sympatry.surveys.tables.codes import are_words
from sympatry.surveys.tables.headers import SITE_HEADERS, describes_sites, is_summary
from sympatry.surveys.tables.layouts import JUICE_HEADER_DATA, QIIME_IDS, QIIME_TYPES
from sympatry.surveys.tables.sites import ROW_HEADERS, as_labels, named_site_column, refuse_repeats

_ROWS_LOOKED_AT = 50
_CLOSING_FENCE = "```"  # of a table copied from Markdown


@dataclass(frozen=True)
class Sheet:
    """A table with plain row numbers, its name for messages, and what its file says of each site elsewhere."""

    frame: pd.DataFrame
    name: str
    site_facts: pd.DataFrame = field(default_factory=pd.DataFrame)


def read_sheet(source: TableSource, role: str) -> Sheet:
    """A table in which a pandas index that names the rows has become the first column."""
    if path := biom_path(source):
        frame, samples = read_biom(path)
        return Sheet(frame, path.name, samples)
    if isinstance(source, pd.DataFrame) and source.columns.nlevels > 1:
        raise InputError(f"{role} has {source.columns.nlevels} levels of column names. Keep one, as with droplevel.")
    frame = read_table(source)
    name = role if hasattr(source, "columns") else frame.attrs["name"]
    frame.attrs = {}  # pandas would copy them for every column that is looked at.
    frame = _with_index_as_column(frame, name) if _index_names_rows(frame) else frame.reset_index(drop=True)
    if str(frame.iloc[-1, 0]) == _CLOSING_FENCE:
        frame = frame.iloc[:-1]
    frame, site_facts = _split_juice(_without_qiime_comments(frame))
    _refuse_units(frame, name)
    return Sheet(frame, name, site_facts)


def _index_names_rows(frame: pd.DataFrame) -> bool:
    if frame.index.name is None and pd.api.types.is_integer_dtype(frame.index) and len(frame.columns):
        # Sorting or filtering a frame leaves row numbers in its index.
        first = header_key(str(frame.columns[0]))
        has_ids = first in SITE_HEADERS or first in ROW_HEADERS or pd.api.types.is_string_dtype(frame.iloc[:, 0])
        return not has_ids and not frame.index.equals(pd.RangeIndex(len(frame)))
    return frame.index.name is None or frame.index.name not in frame.columns


def _with_index_as_column(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    headers = [str(header or "index") for header in frame.index.names]
    # Inserting the column would make pandas warn that a wide frame is fragmented.
    labels = frame.index.to_frame(index=False).set_axis(headers, axis=1)
    frame = pd.concat([labels, frame.reset_index(drop=True)], axis=1)
    refuse_repeats(frame.columns, f"{name} has both an index and a column named", "Rename one of them.")
    frame.attrs["row_labels"] = headers[0]
    return frame


def _without_qiime_comments(frame: pd.DataFrame) -> pd.DataFrame:
    ids = frame.iloc[:, 0].astype("str")
    if not (comments := ids.str.startswith("#")).any():
        return frame
    types = ids.str.casefold() == QIIME_TYPES
    if not types.any() and (header_key(frame.columns[0]) not in QIIME_IDS or not 0 < comments.mean() < 0.5):
        return frame
    categorical = frame[types].isin(["categorical", "Categorical"]).any()
    return frame[~comments].reset_index(drop=True).astype(dict.fromkeys(frame.columns[categorical], "category"))


def _split_juice(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table, and the header data that JUICE appends to it."""
    marks = np.flatnonzero(frame.iloc[:-2, 0].astype("str") == JUICE_HEADER_DATA)
    if not len(marks):
        return frame, pd.DataFrame()
    names = frame.iloc[marks[0] + 1].dropna()
    facts = frame.iloc[marks[0] + 2 :][names.index].set_axis(list(names), axis=1).loc[:, ~names.duplicated().to_numpy()]
    ids = facts.pop(named_site_column(facts) or facts.columns[0])
    return frame.iloc[: marks[0]], facts.set_axis(pd.Index(as_labels(ids)))[~ids.duplicated().to_numpy()]


def _refuse_units(frame: pd.DataFrame, name: str) -> None:
    """Stop at a row of units or a second header, which would pass for a site."""
    if len(frame) < 4 or describes_sites(label := str(frame.iloc[0, 0])) or is_summary(label):
        return
    first = are_words(frame.iloc[0].to_numpy(object))
    if not first[1:].any():
        return
    cells = frame.head(_ROWS_LOOKED_AT).to_numpy(object)
    numeric = ~are_words(cells[1:]).any(axis=0) & pd.notna(pd.to_numeric(cells[1], errors="coerce"))
    if numeric.sum() > 1 and first[numeric].any() and pd.isna(pd.to_numeric(cells[0, numeric], errors="coerce")).all():
        raise InputError(
            f"The first row of {name} has text such as {cells[0, np.argmax(numeric & first)]!r} above numbers. "
            "If it holds units or a second header, delete it."
        )
