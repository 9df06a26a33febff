"""Opening files, archives, workbooks and data frames as tables that can be streamed."""

import datetime
import gzip
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, Protocol, TypeAlias, cast

import pandas as pd
import pyarrow as pa

from sympatry.core.errors import InputError
from sympatry.files.darwin_core import read_archive
from sympatry.files.delimited import lines_of, read_delimited, table_of_rows, text_blocks
from sympatry.files.layout import SAMPLE_ROWS, FindLayout, find_header, find_layout
from sympatry.files.runs import result_files
from sympatry.files.table import Table as Table

MOST_EXPANSION = 200
FREE_EXPANSION = 250_000_000
LARGEST_WORKBOOK = 2_000_000_000
_BATCH_ROWS = 1 << 18
_BAD_ARCHIVES = (zipfile.BadZipFile, tarfile.TarError)
_TEXT_ENDINGS = (".csv", ".tsv", ".txt", ".tab")
_ENDINGS = (*_TEXT_ENDINGS, ".gz", ".zip", ".tar", ".tgz", ".xlsx", ".xls", ".ods", ".parquet", ".pq")


class ArrowStream(Protocol):
    """A table that Arrow can read, such as one from Polars."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | ArrowStream
Opener: TypeAlias = Callable[[], AbstractContextManager[BinaryIO]]


def open_tables(source: TableSource) -> list[Table]:
    """The tables in a data frame, a file, an archive, a workbook or a folder. There is at least one."""
    if not isinstance(source, str | os.PathLike):
        return [_in_memory(source)]
    path = Path(source).expanduser()
    if not os.path.exists(path):  # noqa: PTH110  Unlike Path.exists, this takes an overlong name.
        raise InputError(f"There is no file or folder {str(path)!r}. Check the spelling and the working folder.")
    with _explained(path.name):
        tables = _folder(path) if path.is_dir() else _file(path)
    if not tables:
        raise InputError(
            f"{path.name or path} holds no table. Give a CSV, Excel or Parquet file with a header and rows."
        )
    return tables


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{name} mixes text encodings. Save it again as CSV UTF-8.") from error
    except (OSError, EOFError, zlib.error, *_BAD_ARCHIVES, RuntimeError, SyntaxError, pa.ArrowException) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(f"Cannot read {name}: {cause}. If it is damaged, download or save it again.") from error


def _in_memory(source: pd.DataFrame | ArrowStream) -> Table:
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index(allow_duplicates=True) if any(source.index.names) else source
        headers, column = list(frame.columns), partial(_arrow_column, frame)
    elif hasattr(source, "__arrow_c_stream__") and not isinstance(source, pd.Series):
        with _explained("the table"):
            whole = pa.table(source)
        headers, column = whole.column_names, whole.column
    else:
        raise InputError(f"Cannot read a {type(source).__name__}. Give a path or a pandas, Polars or Arrow table.")

    def read(wanted: Sequence[int]) -> Iterator[pa.Table]:
        table = pa.table({str(place): column(place) for place in wanted})
        return (table.slice(start, _BATCH_ROWS) for start in range(0, len(table), _BATCH_ROWS))

    return Table("the table", tuple(str(header).strip() for header in headers), read, typed=True)


def _arrow_column(frame: pd.DataFrame, place: int) -> pa.Array:
    column = frame.iloc[:, place]
    plain = column.dtype.kind in "biufM" or isinstance(column.dtype, pd.CategoricalDtype)
    return pa.array(column if plain else column.astype("str"), from_pandas=True)


def _folder(folder: Path) -> list[Table]:
    if (folder / "meta.xml").is_file():
        members = {path.name: cast(Opener, partial(path.open, "rb")) for path in folder.iterdir()}
        return _members(members, folder.name, None)
    tables = []
    for path in sorted(set(folder.iterdir()) - result_files(folder)):
        if path.is_dir():
            tables += _folder(path) if path.suffix == ".parquet" or "=" in path.name else []
        elif _is_data(path.name, _ENDINGS) or (_is_part(path.name) and path.stat().st_size):
            tables += open_tables(path)
    return tables


def _is_part(name: str) -> bool:
    """The parts of GBIF's Parquet have numbers for names, and one may be empty."""
    return PurePosixPath(name).name.replace("_", "").isdigit()


def _is_data(name: str, endings: tuple[str, ...]) -> bool:
    name = PurePosixPath(name).name.lower()
    return name.endswith(endings) and not name.startswith((".", "~$", "readme", "citation", "rights", "terms_of_use"))


def _file(path: Path) -> list[Table]:
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return [_parquet(lambda: path, path.name)]
    if magic == b"\xd0\xcf\x11\xe0":
        return _workbook(path)
    if magic in (b"PK\x03\x04", b"PK\x05\x06"):
        return _zip(path)
    if tarfile.is_tarfile(path):
        return _tar(path)
    opener = partial(gzip.open if magic.startswith(b"\x1f\x8b") else open, path, "rb")
    return [_text(cast(Opener, opener), path.name, path.stat().st_size)]


def _check_expansion(size: int, packed: int, name: str) -> None:
    if size > max(FREE_EXPANSION, MOST_EXPANSION * packed):
        raise InputError(
            f"{name} expands past the limit of {MOST_EXPANSION} times its size. If you trust it, unpack it first."
        )


def _text(
    opener: Opener, name: str, packed: int | None, layout: FindLayout = find_layout, encoding: str | None = None
) -> Table:
    def blocks() -> Iterator[bytes]:
        with opener() as stream:
            for block in text_blocks(stream, name, encoding):
                if packed:
                    _check_expansion(stream.tell(), packed, name)
                yield block

    def read(wanted: Sequence[int]) -> Iterator[pa.Table]:
        with _explained(name):
            yield from read_delimited(blocks(), found, wanted, name)

    with _explained(name):
        found = layout(list(islice(lines_of(blocks()), 2 * SAMPLE_ROWS)) or [""], name)
    return Table(name, found.columns, read, decimal=found.decimal)


def _zip(path: Path) -> list[Table]:
    @contextmanager
    def member(name: str) -> Iterator[BinaryIO]:
        with zipfile.ZipFile(path) as archive, archive.open(name) as stream:
            yield _unpacked(stream, name)

    with zipfile.ZipFile(path) as archive:
        sizes = {info.filename: info.file_size for info in archive.infolist()}
    _check_expansion(sum(sizes.values()), path.stat().st_size, path.name)
    if "xl/workbook.xml" in sizes or "content.xml" in sizes:
        if sum(sizes.values()) > LARGEST_WORKBOOK:
            raise InputError(f"{path.name} unpacks past the limit of 2 GB for a workbook. Save it as CSV.")
        return _workbook(path)
    return _members({name: partial(member, name) for name in sizes if sizes[name]}, path.name, path.stat().st_size)


def _tar(path: Path) -> list[Table]:
    @contextmanager
    def member(info: tarfile.TarInfo) -> Iterator[BinaryIO]:
        with tarfile.open(path) as archive:
            yield _unpacked(archive.extractfile(info), info.name)

    members: dict[str, Opener] = {}
    with tarfile.open(path) as archive:
        for info in archive:
            _check_expansion(info.offset_data + info.size, path.stat().st_size, path.name)
            if info.isfile() and info.size:
                members[info.name] = partial(member, info)
    return _members(members, path.name, path.stat().st_size)


def _unpacked(stream: Any, name: str) -> BinaryIO:
    return cast(BinaryIO, gzip.GzipFile(fileobj=stream) if name.endswith(".gz") else stream)


def _members(members: Mapping[str, Opener], archive: str, packed: int | None) -> list[Table]:
    def content(name: str) -> bytes:
        with members[name]() as stream:
            return stream.read()

    names = {PurePosixPath(name).name: name for name in members}
    if "meta.xml" in names:
        files = {short: partial(_text, members[name], archive, packed) for short, name in names.items()}
        return [read_archive(content(names["meta.xml"]), files, archive)]
    data = [name for name in sorted(members) if _is_data(name, _ENDINGS) or _is_part(name)]
    tables = []
    for name in data:
        label = archive if len(data) == 1 else f"{archive}/{name}"
        if _is_data(name, (*_TEXT_ENDINGS, ".gz")):
            tables.append(_text(members[name], label, packed))
        elif _is_data(name, (".parquet", ".pq")) or _is_part(name):
            tables.append(_parquet(partial(lambda name: pa.BufferReader(content(name)), name), label))
        else:
            raise InputError(f"{archive} holds another archive or a workbook, {name}. Unpack it first.")
    return tables


def _workbook(path: Path) -> list[Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"Cannot read {path.name} as a workbook: {error}. Save it again, or as CSV.") from error
    sheets = {name: rows for name, rows in sheets.items() if len(rows) > 1 and len(rows[0]) > 1}
    return [_sheet(rows, f"{path.name}/{name}" if len(sheets) > 1 else path.name) for name, rows in sheets.items()]


def _sheet(cells: Sequence[Sequence[object]], name: str) -> Table:
    rows = [[_cell_text(cell) for cell in row] for row in cells]
    place, columns = find_header(rows[:SAMPLE_ROWS], name)
    return Table(name, columns, lambda wanted: iter([table_of_rows(rows[place + 1 :], wanted)]))


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def _parquet(content: Callable[[], Path | pa.BufferReader], name: str) -> Table:
    from pyarrow import parquet

    def opened() -> Any:
        # The limit is raised because prepared records list their taxa in the footer.
        limits = {"pre_buffer": False, "buffer_size": 1 << 20, "thrift_string_size_limit": 1 << 30}
        return parquet.ParquetFile(content(), page_checksum_verification=True, **limits)

    with opened() as file:
        schema, metadata = file.schema_arrow, file.metadata.metadata or {}

    def read(wanted: Sequence[int]) -> Iterator[pa.Table]:
        headers = [schema.names[place] for place in wanted]
        with _explained(name), opened() as file:
            for batch in file.iter_batches(_BATCH_ROWS, columns=headers, use_threads=False):
                yield pa.table({str(place): batch[header] for place, header in zip(wanted, headers, strict=True)})

    return Table(name, tuple(header.strip() for header in schema.names), read, typed=True, metadata=metadata)
