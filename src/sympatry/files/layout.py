"""The separator and the header of a file, from its first rows.

DuckDB's choice of header is not used. It counts cells, so it misses titles in spreadsheets and skips R's short header.
"""

import csv
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc

from sympatry.core.errors import InputError
from sympatry.files.cells import decimal_mark, tidy

SAMPLE_ROWS = 60
MOST_COLUMNS = 50_000
_FULL = 0.7  # of the fullest row. A header may have a few blank cells.
_MARKS = "\t;|,"
_QUOTED_CELL = re.compile(r'"(?<![^\t;|, \r\n]")[^"]*(""[^"]*)*("|\Z)')
_NUMERIC = re.compile(r"\s*([-+]?\d[\d.,]*|NA)\s*")
_SNIFF = "select Delimiter from sniff_csv(?, all_varchar=true, skip=0, null_padding=true, quote='')"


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
    lines = ["\n", *lines[1:]] if declared else lines
    separator = declared[1] if declared else _separator(lines)
    quoted = separator != "\t" or _tabs_are_quoted(lines)
    lines = [with_doubled_quotes(line.encode(), separator).decode() for line in lines] if quoted else lines
    reader = csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE)
    rows, ends = zip(*((row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)), strict=True)
    place, columns = find_header(rows, name)
    cells = pc.utf8_trim_whitespace(pa.array(set(chain.from_iterable(rows[place + 1 :])), pa.string()))
    return Layout(separator, quoted, columns, ends[place], decimal_mark(cells) or {",": ".", ";": ";"}.get(separator))


def _separator(lines: list[str]) -> str:
    """DuckDB chooses, unless the rows leave no choice: importing it takes longer than reading most tables."""
    rows = [row for row in _QUOTED_CELL.sub("_", "".join(lines)).splitlines() if row.strip(f"{_MARKS} ")]
    counts = {mark: [row.count(mark) for row in rows if not row.startswith("# ")] for mark in _MARKS}
    most = max(sum(map(bool, found[-10:])) for found in counts.values())
    marks = [mark for mark in _MARKS if 2 * sum(map(bool, counts[mark][-10:])) > most]
    marks = [mark for mark in marks if len(set(counts[mark])) == 1] or marks
    marks = marks or [" " if lines[0].startswith('"') and '" "' in lines[0] else ","]  # R's write.table, or one column.
    if len(marks) == 1 or marks[0] == "\t":
        return marks[0]
    import duckdb

    # It may skip no row, or it would take a header that does not fit for a title. So titles are cut off here.
    start = next(place for place, row in enumerate(rows) if marks[0] in row)
    start -= start > 0 and rows[start - 1].count(",") == rows[start].count(",") > 0
    with TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as database, suppress(duckdb.Error):
        (sample := Path(folder, "sample.csv")).write_text("\n".join(rows[start:][:12]), encoding="utf-8")
        ((sniffed,),) = database.execute(_SNIFF, [str(sample)]).fetchall()
        marks.sort(key=lambda mark: mark != sniffed)
    return marks[0]


def with_doubled_quotes(text: bytes, separator: str) -> bytes:
    """R puts a backslash before a quote inside a cell, which shows where that is followed by more of the cell."""
    escaped = b"\\" in text and re.search(rb'\\"[^"\r\n%s]' % re.escape(separator.encode()), text)
    return text.replace(b'\\"', b'""') if escaped else text


def _tabs_are_quoted(lines: list[str]) -> bool:
    # GBIF and eBird leave stray quotes in unquoted cells; spreadsheets quote cells that span lines.
    try:
        cells = set(chain.from_iterable(islice(csv.reader(lines, delimiter="\t", strict=True), SAMPLE_ROWS)))
    except csv.Error:
        return False
    return max((("\n" in cell) + ("\t" in cell) for cell in cells), default=0) == 1


def find_header(rows: Sequence[Sequence[str]], name: str) -> tuple[int, tuple[str, ...]]:
    """The place of the header among a table's first rows, below any titles, and a name for each column."""
    filled = {place: count for place, row in enumerate(rows) if (count := sum(map(bool, map(str.strip, row))))}
    if not filled:
        raise InputError(f"{name} is empty. Give a table with a header and at least one row.")
    place = next(place for place in filled if not _is_title(rows, filled, place))
    header, body = list(rows[place]), [rows[at] for at in filled if at > place]
    if body and all(len(row) == len(header) + 1 for row in body):
        # R leaves out the header of its row names; other programs end each row with a separator.
        header.insert(0 if any(row[-1].strip() for row in body) else len(header), "")
    if len(header) > MOST_COLUMNS:
        raise InputError(f"{name} has {len(header):,} columns, past the limit of {MOST_COLUMNS:,}. Leave some out.")
    names = tidy(pa.array(header, pa.string())).to_pylist()
    return place, tuple(clean or raw.strip('" ') for clean, raw in zip(names, header, strict=True))


def _is_title(rows: Sequence[Sequence[str]], filled: dict[int, int], place: int) -> bool:
    """Whether a row is far emptier than those below, or gives way to a row of words that fits them better."""
    row, count, below = rows[place], filled[place], [at for at in filled if at > place]
    if not below:
        return False
    counts = sorted(filled[at] for at in below)
    usual, has_number = counts[len(counts) // 2], {at: any(map(_NUMERIC.fullmatch, rows[at])) for at in below}
    lacks_row_names = len(row) + 1 == len(rows[below[0]]) and has_number[below[0]]
    if (count == 1 < counts[-1] and row[0].strip() and not lacks_row_names) or count <= min(usual - 2, usual / 2):
        return True
    full = {at for at in below if filled[at] > _FULL * counts[-1] and len(rows[at]) == len(rows[below[-1]])}
    rival = next((at for at in below if at in full or (has_number[at] and filled[at] > 2)), below[0])
    is_fuller = filled[rival] > count
    if has_number[rival] or not (is_fuller or len(row) > len(rows[rival]) or row[0].startswith("# ")):
        return False
    is_set_apart = row[0].startswith("#") or below.index(rival) + 1 < rival - place
    return is_set_apart or (is_fuller and bool(row[0].strip()) and has_number.get(rival + 1, False))
