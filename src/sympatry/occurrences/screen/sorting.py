"""Putting in order a list of pairs that is too long for memory."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from sympatry.core.errors import InputError
from sympatry.core.machine import Scratch, writing_scratch
from sympatry.files.writing import write_table
from sympatry.occurrences.parts.runner import Runner, return_memory
from sympatry.occurrences.screen.scoring import Columns

_PAIRS_PER_PART = 50_000
_FILE = "ranked.parquet"


def sort_on_disk(pairs: Iterable[Columns], key: str, top: int, runner: Runner) -> Scratch:
    """Store the first `top` pairs, or all if it is 0, in descending order of a column. Ties go by name."""
    import duckdb

    scratch, work = Scratch(), Scratch()
    settings: dict[str, Any] = {
        "memory_limit": f"{max(runner.room, runner.task_bytes)}B",
        "temp_directory": str(work.path / "sort"),
        "threads": max(min(runner.threads, runner.room // runner.task_bytes), 1),
    }
    with writing_scratch(duckdb.IOException), duckdb.connect(config=settings) as connection:
        write_table(map(pd.DataFrame, pairs), work.path / _FILE)
        return_memory()
        # In a notebook without ipywidgets the bar is off, and DuckDB refuses any setting of it.
        with suppress(duckdb.InvalidInputException):
            connection.execute("SET enable_progress_bar = false")
        ordered = connection.read_parquet(str(work.path / _FILE)).order(f"{key} DESC, a, b")
        try:
            (ordered.limit(top) if top else ordered).write_parquet(str(scratch.path / _FILE))
        except duckdb.OutOfMemoryException as error:
            raise InputError("Sorting ran out of memory or scratch space. Raise --memory, or free the disk.") from error
    return scratch


def read_sorted(scratch: Scratch) -> Iterator[Columns]:
    """What `sort_on_disk` stored, in at least one part."""
    from pyarrow import parquet

    with parquet.ParquetFile(scratch.path / _FILE, pre_buffer=False) as file:
        empty = [] if file.metadata.num_rows else [file.read()]
        yield from map(_columns, empty or file.iter_batches(_PAIRS_PER_PART))


def _columns(table: "pa.RecordBatch | pa.Table") -> Columns:
    return {name: table[name].to_numpy(zero_copy_only=False) for name in table.schema.names}
