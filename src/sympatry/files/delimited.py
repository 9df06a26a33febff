"""Streaming delimited text into Arrow tables without losing a row."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from sympatry.core.errors import InputError
from sympatry.files.layout import Layout, with_doubled_quotes

LONGEST_ROW = 16_000_000
_FIRST_BLOCK = 1 << 16
_BLOCK = 1 << 23

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))


def text_blocks(stream: BinaryIO, name: str, encoding: str | None = None) -> Iterator[bytes]:
    """A stream's text in UTF-8, as blocks of whole lines. The first block is small, for a quick look."""
    decoder, rest, size = None, b"", _FIRST_BLOCK
    while chunk := stream.read(size) + stream.readline(_BLOCK):
        # Plain ASCII says nothing of the encoding, so the first chunk that is not plain decides.
        if decoder is None and (encoding or not chunk.isascii() or b"\0" in chunk[:40]):
            decoder = codecs.getincrementaldecoder(encoding := encoding or _encoding(chunk))()
        text = decoder.decode(chunk).encode() if decoder and encoding != "utf_8" else chunk
        text = rest + text.removeprefix(codecs.BOM_UTF8)
        text = text if b"\n" in text else text.replace(b"\r", b"\n")
        end, size = text.rfind(b"\n") + 1, _BLOCK
        if len(rest := text[end:]) > LONGEST_ROW:
            raise InputError(f"{name} has a line past the limit of {LONGEST_ROW:,} bytes. Is it a table?")
        yield text[:end]
    yield rest


def _encoding(chunk: bytes) -> str:
    from charset_normalizer import from_bytes

    wide = chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or chunk[:40].count(0) > 2
    allowed = ["utf_16", "utf_16_le", "utf_16_be"] if wide else ["utf_8", "cp1252", "latin_1"]
    sample = chunk[: len(chunk) // 2 * 2] if wide else chunk
    matches = from_bytes(sample, cp_isolation=allowed, threshold=0.5 if wide else 100, preemptive_behaviour=False)
    # Its ranking goes by how much text looks like prose, which a table does not. What is valid UTF-8 is UTF-8.
    fitting = [encoding for match in matches for encoding in match.could_be_from_charset] or allowed
    return fitting[0] if wide else min(fitting, key=allowed.index)


def lines_of(blocks: Iterable[bytes]) -> Iterator[str]:
    """The lines of blocks of text, with their endings."""
    return chain.from_iterable(io.TextIOWrapper(io.BytesIO(block), "utf-8", newline="") for block in blocks)


def read_delimited(blocks: Iterator[bytes], layout: Layout, wanted: Sequence[int], name: str) -> Iterator[pa.Table]:
    """The wanted columns as text. Arrow parses regular blocks; from the first irregular one on, each row is checked."""
    names, kept = list(map(str, range(len(layout.columns)))), list(map(str, wanted))
    reading = arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK // 2)
    parsing = arrow_csv.ParseOptions(
        delimiter=layout.separator, quote_char='"' if layout.quoted else False, newlines_in_values=layout.quoted
    )
    as_text = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(kept, pa.string()), include_columns=kept, null_values=[""], strings_can_be_null=True
    )
    if layout.quoted:
        blocks = (with_doubled_quotes(block, layout.separator) for block in blocks)
    line, skip, rest = 1 + layout.skipped_lines, layout.skipped_lines, b""
    for block in blocks:
        if skip:
            parts = block.splitlines(keepends=True)
            block, skip = b"".join(parts[skip:]), max(skip - len(parts), 0)
        rest += block
        end = _end_of_regular_rows(rest, layout)
        if end is None or len(rest) - end > LONGEST_ROW:
            break
        try:
            if end:
                yield arrow_csv.read_csv(pa.py_buffer(rest).slice(0, end), reading, parsing, as_text)
        except pa.ArrowInvalid:
            break
        line += int(np.count_nonzero(np.frombuffer(rest, np.uint8, end) == ord("\n")))
        rest = rest[end:]
    rows = _checked_rows(lines_of(chain([rest], blocks)), layout, line, name)
    while batch := list(islice(rows, 1 + 500_000 // len(names))):
        yield table_of_rows(batch, wanted)


def table_of_rows(rows: Sequence[Sequence[str]], wanted: Sequence[int]) -> pa.Table:
    """The wanted columns of rows of text."""
    return pa.table({str(place): pa.array([row[place] or None for row in rows], pa.string()) for place in wanted})


def _end_of_regular_rows(text: bytes, layout: Layout) -> int | None:
    """Where the last whole row ends, or None if a quote stands where Arrow could let it swallow rows."""
    if not layout.quoted or b'"' not in text:
        return len(text)
    codes = np.frombuffer(b"\n" + text + b"\n", np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    neighbours = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    if not np.isin(neighbours, list(f'"\r\n{layout.separator}'.encode())).all():
        return None
    if len(quotes) % 2 == 0:
        return len(text)
    breaks = np.flatnonzero(codes == ord("\n"))
    return int(breaks[np.searchsorted(quotes, breaks) % 2 == 0][-1])


def _checked_rows(lines: Iterator[str], layout: Layout, number: int, name: str) -> Iterator[list[str]]:
    width = len(layout.columns)
    for line in lines:
        row, used = line.rstrip("\r\n").split(layout.separator), 1
        if '"' in line and (layout.quoted or len(row) != width):
            is_open = line.count('"') % 2 == 1
            cells = csv.reader(chain([line], lines), delimiter=layout.separator, skipinitialspace=True, strict=is_open)
            try:
                row, used = next(cells), cells.line_num
            except csv.Error:
                raise InputError(f"Line {number:,} of {name} opens a quote that is not closed. Close it.") from None
        if any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"Line {number:,} of {name} has {len(row)} cells but the header has {width}. "
                f"Put quotes around any cell that holds {layout.separator!r}, or save it again from a spreadsheet."
            )
        if 1 < len(row) < width - 1 and used == 1 and not line.endswith(("\n", "\r")):
            raise InputError(f"{name} stops in the middle of line {number:,}. Download or save it again.")
        number += used
        if line.strip():
            yield row + [""] * (width - len(row))
