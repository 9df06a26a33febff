"""Arrays in scratch files. A file is written once, under a name of its own, so a task can safely be run again."""

import math
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sympatry.core.arrays import Integers
from sympatry.core.machine import Scratch, writing_scratch

Batch: TypeAlias = dict[str, NDArray[Any]]

_ALIGNMENT = 64
_BYTES_MAPPED_AT_ONCE = 8_000_000


def text_column(cells: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """Text for a batch, with "" for gaps. It is indexed as an array is, but holds no Python objects."""
    return cast(NDArray[Any], pd.array(cells.fill_null("").cast(pa.large_string()), dtype="str"))


@dataclass(frozen=True, eq=False, slots=True)
class Stored:
    """Where an array lies. For text, the array says where in `letters` each text starts, and the last one ends."""

    scratch: Scratch
    file: str
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    letters: "Stored | None" = None

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def row_bytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape[1:])

    def cut(self, start: int, stop: int) -> "Stored":
        """Some consecutive rows."""
        offset, shape = self.offset + start * self.row_bytes, (stop - start, *self.shape[1:])
        return Stored(self.scratch, self.file, offset, self.dtype, shape, self.letters)

    def read(self) -> NDArray[Any]:
        """A copy in memory."""
        values = np.empty(self.shape if self.letters is None else len(self) + 1, self.dtype)
        self.read_into(values)
        if self.letters is None:
            return values
        buffers = values - values[0], self.letters.cut(int(values[0]), int(values[-1])).read()
        return text_column(pa.LargeStringArray.from_buffers(len(self), *map(pa.py_buffer, buffers)))

    def read_into(self, values: NDArray[Any]) -> None:
        """Fill an array from the file."""
        with (self.scratch.path / self.file).open("rb") as file:
            file.seek(self.offset)
            if file.readinto(values.reshape(-1).view(np.uint8).data) < values.nbytes:
                raise EOFError(f"The scratch file {file.name} was cut short.")


def store(scratch: Scratch, arrays: Mapping[str, NDArray[Any]]) -> dict[str, Stored]:
    """Write arrays, of numbers or from `text_column`, into one new file."""
    with writing_scratch(), (scratch.path / uuid.uuid4().hex).open("xb") as file:
        return {key: _write(scratch, file, values) for key, values in arrays.items()}


def _write(scratch: Scratch, file: BinaryIO, values: NDArray[Any]) -> Stored:
    if isinstance(values.dtype, pd.StringDtype):
        cells = pa.table({"text": values})[0].cast(pa.large_string()).combine_chunks()
        _, offsets, data = cells.buffers()
        bounds = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
        letters = _write(scratch, file, np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]])
        return replace(_write(scratch, file, bounds - bounds[0]), shape=(len(cells),), letters=letters)
    file.write(bytes(-file.tell() % _ALIGNMENT))
    stored = Stored(scratch, Path(file.name).name, file.tell(), values.dtype, values.shape)
    file.write(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return stored


def mapped(arrays: Mapping[str, Stored]) -> Batch:
    """Arrays of one file, read only. The pages that get used count as memory until the last array is dropped."""
    first = next(iter(arrays.values()))
    # Unlike Python's own, Arrow's map holds no file open, and a process may open only a few hundred.
    with pa.memory_map(str(first.scratch.path / first.file)) as file:
        content = memoryview(file.read_buffer()).toreadonly()
    return {name: np.ndarray(one.shape, one.dtype, content, one.offset) for name, one in arrays.items()}


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """An array that kernels take for a mapped one, and so need not be compiled for again."""
    array.flags.writeable = False
    return array


def concatenate(batches: list[Batch]) -> Batch:
    """Tables of arrays, one below the other."""
    return {name: _joined([batch[name] for batch in batches]) for name in batches[0]}


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    if len(arrays) == 1:
        return arrays[0]
    if isinstance(arrays[0].dtype, pd.StringDtype):
        return cast(NDArray[Any], pd.concat(map(pd.Series, arrays)).array)
    return np.concatenate(arrays)


class Column:
    """Stored arrays end to end, of which there is at least one. Indexing reads only what is asked for."""

    def __init__(self, pieces: Iterable[Stored]) -> None:
        self.pieces = list(pieces)
        self._starts = np.array([0, *accumulate(map(len, self.pieces))])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def cut(self, start: int, stop: int) -> "Column":
        """Some consecutive rows."""
        return Column([piece for _, piece in self._pieces_in(start, stop)] or [self.pieces[0].cut(0, 0)])

    def read(self) -> NDArray[Any]:
        """All of it, in memory."""
        first = self.pieces[0]
        if first.letters is not None:
            return _joined([piece.read() for piece in self.pieces])
        values = np.empty((len(self), *first.shape[1:]), first.dtype)
        for piece, (start, stop) in zip(self.pieces, pairwise(self._starts), strict=True):
            piece.read_into(values[start:stop])
        return values

    def evenly(self, most: int) -> NDArray[Any]:
        """At most so many rows, at even steps."""
        return self[np.arange(0, len(self), max(-(-len(self) // most), 1))]

    def __getitem__(self, rows: Integers) -> NDArray[Any]:
        first, order = self.pieces[0], np.argsort(rows, kind="stable")
        ascending, values = rows[order].astype(np.int64), np.empty((len(rows), *first.shape[1:]), first.dtype)
        step = _BYTES_MAPPED_AT_ONCE // max(first.row_bytes, 1)
        edges = np.union1d(self._starts, np.arange(0, len(self), step))
        cuts = np.searchsorted(ascending, edges)
        if cuts[-1] - cuts[0] < len(rows):
            raise IndexError(f"Some rows lie outside the {len(self)} that are stored.")
        for window in np.flatnonzero(np.diff(cuts)):
            ((start, piece),) = self._pieces_in(edges[window], edges[window + 1])
            some = slice(cuts[window], cuts[window + 1])
            values[order[some]] = mapped({"rows": piece})["rows"][ascending[some] - start]
        return values

    def _pieces_in(self, start: int, stop: int) -> Iterator[tuple[int, Stored]]:
        first, last = np.searchsorted(self._starts, [start + 1, stop]).tolist()
        for number, (low, high) in enumerate(pairwise(self._starts[first - 1 : last + 1].tolist()), first - 1):
            begin, end = max(int(start), low), min(int(stop), high)
            if begin < end:
                yield begin, self.pieces[number].cut(begin - low, end - low)
