"""Finding the separator and the header in the first rows of a file.

DuckDB's sniffer is not used for the header, because it can skip rows of data without saying so.
"""

import csv
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from sympatry.core.errors import InputError
from sympatry.files.cells import decimal_mark, tidy

SAMPLE_ROWS = 60
MOST_COLUMNS = 50_000
_MARKS = "\t;|,"
_QUOTED_CELL = re.compile(r'"(?<![^\t;|, \r\n]")[^"]*(""[^"]*)*("|\Z)')
_NUMERIC = re.compile(r"\s*([-+]?\d[\d.,]*|NA)\s*")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """How delimited text is laid out. Its rows of data start after `skipped_lines`."""

    separator: str
    quoted: bool
    columns: tuple[str, ...]
    skipped_lines: int
    decimal: str | None


FindLayout = Callable[[list[str], str], Layout]


def find_layout(lines: list[str], name: str) -> Layout:
    """Work out the layout of delimited text from its first lines."""
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)
    if declared:
        lines = ["\n", *lines[1:]]
    separator = declared[1] if declared else _separator(lines)
    quoted = separator != "\t" or _tabs_are_quoted(lines)
    lines = [with_doubled_quotes(line.encode(), separator).decode() for line in lines] if quoted else lines
    reader = csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE)
    rows, ends = zip(*((row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)), strict=True)
    place, columns = find_header(rows, name)
    cells = pa.array(list({cell.strip() for row in rows[place + 1 :] for cell in row}), pa.string())
    decimal = decimal_mark(cells) or {",": ".", ";": ";"}.get(separator)
    return Layout(separator, quoted, columns, ends[place], decimal)


def _separator(lines: list[str]) -> str:
    """The mark that most rows have outside quotes. Where there are several, as with decimal commas, DuckDB chooses."""
    text = _QUOTED_CELL.sub("_", "".join(line for line in lines if not line.startswith("# ")))
    rows = [row for row in text.replace("\r", "\n").split("\n") if row.strip(f"{_MARKS} ")]
    counts = {mark: sum(mark in row for row in rows[-10:]) for mark in _MARKS}
    marks = [mark for mark, count in counts.items() if 2 * count > max(counts.values())]
    if not marks:
        return " " if lines[0].startswith('"') and '" "' in lines[0] else ","
    if len(marks) == 1 or marks[0] == "\t":
        return marks[0]
    import duckdb

    # Titles, which may hold commas, would mislead it.
    start = next(place for place, row in enumerate(rows) if marks[0] in row)
    start -= start > 0 and rows[start - 1].count(",") == rows[start].count(",") > 0
    with TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as database:
        sample = Path(folder, "sample.csv")
        sample.write_text("\n".join(rows[start:][:12]), encoding="utf-8")
        query = "select Delimiter from sniff_csv(?, all_varchar=true, header=true, skip=0, null_padding=true, quote='')"
        with suppress(duckdb.Error):
            ((sniffed,),) = database.execute(query, [str(sample)]).fetchall()
            marks.sort(key=lambda mark: mark != sniffed)
    return marks[0]


def with_doubled_quotes(text: bytes, separator: str) -> bytes:
    """R puts a backslash before a quote inside a cell, which shows where that is followed by more of the cell."""
    escaped = b"\\" in text and re.search(rb'\\"[^"\r\n%s]' % re.escape(separator.encode()), text)
    return text.replace(b'\\"', b'""') if escaped else text


def _tabs_are_quoted(lines: list[str]) -> bool:
    # GBIF and eBird leave stray quotes in unquoted cells; spreadsheets quote cells that span lines.
    try:
        rows = list(islice(csv.reader(lines, delimiter="\t", strict=True), SAMPLE_ROWS))
    except csv.Error:
        return False
    spanning = [cell for row in rows for cell in row if "\n" in cell or "\t" in cell]
    return bool(spanning) and not any("\n" in cell and "\t" in cell for cell in spanning)


def find_header(rows: Rows, name: str) -> tuple[int, tuple[str, ...]]:
    """The place of the header among a table's first rows, below any titles, and a name for each column."""
    filled = [place for place, row in enumerate(rows) if _filled(row)]
    if not filled:
        raise InputError(f"{name} is empty. Give a table with a header and at least one row.")
    place = next((at for order, at in enumerate(filled) if not _is_title(rows, at, filled[order + 1 :])), filled[0])
    header = list(rows[place])
    body = [rows[at] for at in filled if at > place]
    if body and all(len(row) == len(header) + 1 for row in body):
        # R leaves out the header of its row names; other programs end each row with a separator.
        header.insert(0 if any(row[-1].strip() for row in body) else len(header), "")
    if len(header) > MOST_COLUMNS:
        raise InputError(f"{name} has {len(header):,} columns, past the limit of {MOST_COLUMNS:,}. Leave some out.")
    names = tidy(pa.array(header, pa.string())).to_pylist()
    return place, tuple(clean or raw.strip() for clean, raw in zip(names, header, strict=True))


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def _has_number(row: Sequence[str]) -> bool:
    return any(map(_NUMERIC.fullmatch, row))


def _set_apart(rows: Rows, place: int, below: int) -> bool:
    return rows[place][0].startswith("#") or not all(_filled(row) for row in rows[place:below])


def _precedes_a_header(rows: Rows, place: int, later: list[int]) -> bool:
    """Whether a comment or a gap parts this row from a full row of words that stands just above the numbers."""
    words = list(takewhile(lambda at: not _has_number(rows[at]), later))
    if not 0 < len(words) < len(later) or not _set_apart(rows, place, words[-1]):
        return False
    as_wide = len(rows[place]) == len(rows[words[-1]]) <= _filled(rows[place]) + 1 and rows[place][0][:2] != "# "
    return not as_wide and _filled(rows[words[-1]]) >= max(_filled(rows[at]) for at in later[len(words) :])


def _is_title(rows: Rows, place: int, later: list[int]) -> bool:
    if not later:
        return False
    if _precedes_a_header(rows, place, later):
        return True
    count = _filled(rows[place])
    fuller = next((at for at in later if _filled(rows[at]) > count), None)
    if fuller is None:
        return False
    if count == 1 and rows[place][0].strip():  # Unless R wrote one column and its row names.
        return not (len(rows[place]) == 1 and len(rows[fuller]) == 2 and _has_number(rows[fuller]))
    usual = sorted(_filled(rows[at]) for at in later)[len(later) // 2]
    if count + 1 < usual and 2 * count <= usual:
        return True
    # A short line gives way to a fuller one that looks more like a header.
    numbers_follow = any(_has_number(rows[at]) for at in later[later.index(fuller) + 1 :][:1])
    return not _has_number(rows[fuller]) and (
        _set_apart(rows, place, fuller) or (numbers_follow and bool(rows[place][0].strip()))
    )
