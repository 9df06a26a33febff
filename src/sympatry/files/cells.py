"""Cells as people type them: padding, missing values and the spellings of numbers."""

import functools
import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sympatry.core.arrays import Floats, Integers
from sympatry.core.errors import InputError

# "None", "-" and "." are not here: they are real factor levels and cover codes.
_MISSING = ["", "NA", "na", "N/A", "n/a", "N/a", "n.a.", "N.A.", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN", "NaT"]
_MISSING += ["NULL", "null", "Null", "\\N"]
_IS_MISSING = pc.SetLookupOptions(pa.array(_MISSING))
_NULL = pa.scalar(None, pa.string())
# Full-width characters, unusual spaces and invisible marks, as pasted from pages.
_LOOKALIKES = (
    {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys((0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000), ord(" "))
    | dict.fromkeys((0xAD, 0x200B, 0x200E, 0x200F, 0xFEFF))
)
_PUNCTUATION = re.compile(r"[\W_]")
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_MARKED_NUMBER = r"^[-+−]?[\d.,'’ ]*\d([eE][-+]?\d+)?$"
_LEADING_GROUP = r"^[-+−]?[1-9]\d{0,2}"
_IN_DOUBT = {None: (",", "comma"), ";": (".", "point")}


@functools.lru_cache(1 << 14, typed=True)
def header_key(name: object) -> str:
    """A header without its case, accents, padding and punctuation, for matching."""
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKD", str(name)).casefold())


def distinct(column: pa.ChunkedArray | pa.Array) -> tuple[pa.Array, Integers]:
    """A column's distinct values as tidy text, and each row's place among them. Most work needs only the former."""
    encoded = pc.dictionary_encode(_flat(column), null_encoding="encode")
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return tidy(encoded.dictionary), encoded.indices.to_numpy()


def text(column: pa.ChunkedArray) -> pa.Array:
    """A column as tidy text, cell by cell, for values that seldom repeat."""
    return tidy(_flat(column).combine_chunks())


def _flat(column: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    if pa.types.is_dictionary(column.type):
        values = pa.string() if pa.types.is_string_view(column.type.value_type) else column.type.value_type
        column = column.cast(pa.dictionary(column.type.index_type, values)).cast(values)
    if pa.types.is_nested(column.type):
        items = [str(cell) if cell else None for cell in column.to_pylist()]
        column = pa.chunked_array([items], pa.string())
    if pa.types.is_timestamp(column.type):
        column = pc.local_timestamp(column).cast(pa.date32())
    if pa.types.is_null(column.type) or pa.types.is_string_view(column.type):
        column = column.cast(pa.string())
    return column


def tidy(cells: pa.Array) -> pa.Array:
    """Cells as stripped text, null where missing, without the apostrophe that keeps a spreadsheet from running them."""
    if pa.types.is_floating(cells.type):  # A column of whole numbers with a gap arrives as floats.
        whole = pc.and_(pc.equal(cells, pc.floor(cells)), pc.less(pc.abs(cells), 2.0**53))
        cells = pc.coalesce(pc.if_else(whole, cells, None).cast(pa.int64()).cast(pa.string()), cells.cast(pa.string()))
    cells = cells.cast(pa.string())
    if (is_ascii := pc.string_is_ascii(cells)).false_count:
        unusual = pc.invert(is_ascii).fill_null(False)
        normal = [
            unicodedata.normalize("NFC", cell).translate(_LOOKALIKES) for cell in cells.filter(unusual).to_pylist()
        ]
        cells = pc.replace_with_mask(cells, unusual, pa.array(normal, pa.string()))
    cells = pc.utf8_trim(cells, " \t\r\n\v\f\0")
    if pc.starts_with(cells, '"').true_count:  # Tab-separated text is split with quoting off.
        inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
        cells = pc.if_else(pc.match_substring_regex(cells, '^"([^"]|"")*"$'), pc.utf8_trim_whitespace(inner), cells)
    if pc.starts_with(cells, "'").true_count:
        cells = pc.replace_substring_regex(cells, r"^'([=+\-@\t\r])", r"\1")
    missing = pc.is_in(cells, options=_IS_MISSING)
    return pc.if_else(missing, _NULL, cells) if missing.true_count else cells


def whole_numbers(cells: pa.Array) -> pa.Array:
    """Tidy cells with 12.0 as 12, since pandas writes ids and years so in a column with a gap."""
    if not pc.any(pc.or_(pc.ends_with(cells, ".0"), pc.ends_with(cells, ",0"))).as_py():
        return cells
    return pc.replace_substring_regex(cells, r"^(\d+)[.,]0$", r"\1")


def decimal_mark(cells: pa.Array) -> str | None:
    """The decimal mark that these cells prove, if any: 1,25 and 1.234,5 prove a comma, but 1,234 proves nothing."""
    proofs = {}
    for mark, other in (".,", ",."):
        decimal = pc.match_substring_regex(
            cells, rf"^[-+−]?(\d*|\d{{1,3}}(\{other}\d{{3}})+)\{mark}\d+([eE][-+]?\d+)?$"
        )
        grouped = pc.match_substring_regex(cells, rf"{_LEADING_GROUP}\{mark}\d{{3}}$")
        proofs[mark] = pc.sum(pc.and_not(decimal, grouped), min_count=0).as_py()
    return max(proofs, key=lambda mark: proofs[mark]) if any(proofs.values()) else None


def plain_numbers(cells: pa.Array, likely_mark: str | None, where: str) -> pa.Array:
    """Tidy cells with each number rewritten to have a decimal point and no thousands marks. Other text is kept.

    `likely_mark` settles what the cells leave open. With ";", a comma is decimal and a point is in doubt.
    """
    if likely_mark not in (",", ";") and not pc.any(pc.match_substring_regex(cells, "[,'’ −]")).as_py():
        return cells
    numeric = pc.fill_null(pc.match_substring_regex(cells, _MARKED_NUMBER), False)
    numbers = cells.filter(numeric)
    mark = decimal_mark(numbers) or likely_mark
    if mark in _IN_DOUBT:
        sign, word = _IN_DOUBT[mark]
        for doubtful in numbers.filter(pc.match_substring_regex(numbers, rf"{_LEADING_GROUP}\{sign}\d{{3}}$"))[:1]:
            raise InputError(
                f"{where} holds {doubtful.as_py()!r}, where the {word} may mark decimals or thousands. "
                "Save it with commas between cells, decimal points and no thousands marks."
            )
    thousands = "'’ " + {",": ".", ";": ""}.get(mark or ".", ",")
    grouped = pc.match_substring_regex(numbers, rf"{_LEADING_GROUP}([{thousands}]\d{{3}})+([.,]\d+)?$")
    plain = pc.if_else(grouped, pc.replace_substring_regex(numbers, f"[{thousands}]", ""), numbers)
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
    return pc.replace_with_mask(cells, numeric, pc.if_else(pc.match_substring_regex(plain, _NUMBER), plain, numbers))


def floats_if_plain(column: pa.ChunkedArray | pa.Array) -> Floats | None:
    """A column as floats with NaN for gaps, or None if a cell is not a plain number."""
    try:
        return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def floats(cells: pa.Array) -> Floats:
    """Plain numbers as floats, and NaN for any other cell."""
    numbers = pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None)
    return np.array(numbers.cast(pa.float64()).to_numpy(zero_copy_only=False))
