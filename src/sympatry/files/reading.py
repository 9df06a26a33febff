"""Reading a table that fits in memory, however it was saved."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from sympatry.core.errors import InputError
from sympatry.files.cells import distinct, header_key, plain_numbers
from sympatry.files.sources import Table, TableSource, open_tables

__all__ = ["TableSource", "header_key", "read_table"]

MOST_CELLS = 200_000_000


def read_table(source: TableSource) -> pd.DataFrame:
    """A file or a pandas, Polars or Arrow table as a data frame, with its name for messages in `attrs["name"]`.

    From text and workbooks every cell is stripped text or NaN, and numbers have a decimal point. Empty rows are left
    out, and a column without a header is called "Unnamed: 0" after its place. Typed columns keep their types.
    """
    if isinstance(source, pd.DataFrame):
        name, frame = source.attrs.get("name", "the table"), source.rename(columns=lambda header: str(header).strip())
    else:
        table = only_table(source)
        name, frame = table.name, _load(table)
    if frame.empty:
        raise InputError(f"{name} has no rows of data. Give a table with a header and at least one row.")
    header, count = Counter(frame.columns).most_common(1)[0]
    if count > 1:
        raise InputError(f"{name} has {count} columns called {header!r}. Rename or merge them.")
    frame.attrs = {"name": name}
    return frame


def only_table(source: TableSource) -> Table:
    """The one table in a source, to be streamed."""
    tables = open_tables(source)
    if len(tables) > 1:
        names = ", ".join(table.name for table in tables[:5])
        raise InputError(f"Found several tables where one is needed: {names}. Save the right one as its own file.")
    return tables[0]


def _load(table: Table) -> pd.DataFrame:
    parts, rows = [], 0
    for part in table.read(range(len(table.columns))):
        parts.append(part)
        rows += len(part)
        if rows * len(table.columns) > MOST_CELLS:
            raise InputError(f"{table.name} is past the limit of {MOST_CELLS:,} cells. Leave out some rows or columns.")
    if not rows:
        return pd.DataFrame()
    whole = pa.concat_tables(parts)
    if table.typed:
        frame: pd.DataFrame = whole.rename_columns(table.columns).replace_schema_metadata(table.metadata).to_pandas()
        return frame
    # All columns are cleaned as one, since a call per column would dominate on a wide table.
    values, places = distinct(pa.chunked_array([chunk for column in whole.columns for chunk in column.chunks]))
    values = plain_numbers(values, table.decimal, table.name).cast(pa.large_string())
    places = places.reshape(len(table.columns), rows)
    present = values.is_valid().to_numpy(zero_copy_only=False)[places]
    kept_rows = np.flatnonzero(present.any(axis=0))
    kept = [place for place, header in enumerate(table.columns) if header or present[place].any()]
    cells = values.take(places[kept][:, kept_rows].ravel()).to_pandas().array
    columns = {place: cells[order * len(kept_rows) : (order + 1) * len(kept_rows)] for order, place in enumerate(kept)}
    frame = pd.DataFrame(columns, copy=False)
    return frame.set_axis([table.columns[place] or f"Unnamed: {place}" for place in kept], axis=1)
