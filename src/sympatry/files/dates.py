"""Dates in the spellings that people, spreadsheets and providers use. pandas finds the format of each."""

import datetime
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sympatry.core.arrays import Integers
from sympatry.core.errors import InputError

DateOrder: TypeAlias = Literal["dmy", "mdy"]

NO_DAY = int(np.iinfo(np.int32).min)
_CLOCK = r"\d{1,2}([:h]\d\d(:\d\d([.,]\d+)?)?( ?[ap]m\b)?| ?[ap]m\b)"
_TIME = rf"(?i)(T|,? +(at +)?){_CLOCK}( ?(Z|[A-Z]{{3,4}}\b|[A-Z]+/\D+)? ?([-+]\d\d:?(\d\d)?)?)|T\d\d$"
_PART = re.compile(r"(?i)\d+|(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_UNSEPARATED = re.compile(r"^(\d{4})(\d\d)(\d\d)$")
_DAY = r"(0?[1-9]|[12]\d|3[01]|[A-Za-z]{3})"  # or month
# A range within one day is that day.
_WHOLE_DATE = re.compile(rf"(\d{{4}} \w{{1,3}} \d\d?|{_DAY} {_DAY} (\d\d|\d{{4}}))( \1)?")
# A spreadsheet's days, and Unix time in seconds and in milliseconds: each with its units in a day and its 1970.
_COUNTS = {r"[1-6]\d{4}([.,]\d+)?": (1, 25_569), r"\d{9,10}": (86_400, 0), r"\d{12,13}": (86_400_000, 0)}


def days(cells: pa.Array, order: Callable[[], DateOrder]) -> Integers:
    """Days since 1970, or NO_DAY for a cell that names no single day. `order` is asked only if 01/02/2024 occurs."""
    with suppress(pa.ArrowInvalid):
        return np.asarray(cells.cast(pa.date32()).cast(pa.int32()).fill_null(NO_DAY))
    texts = pc.replace_substring_regex(cells, _TIME, "").fill_null("").dictionary_encode()
    day_first, month_first = np.array([_readings(text) for text in texts.dictionary.to_pylist()], np.int32).T
    settled: Integers = day_first if np.array_equal(day_first, month_first) or order() == "dmy" else month_first
    return np.take(settled, np.asarray(texts.indices))


def find_date_order(parts: Iterable[pa.Array], where: str, stated: DateOrder | None) -> DateOrder:
    """Whether a column puts days or months first, as stated or as proven by a number above 12."""
    texts = {text for cells in parts for text in pc.replace_substring_regex(cells, _TIME, "").unique().to_pylist()}
    differing = sorted(text for text in texts if text and len(set(_readings(text))) > 1)
    proofs: dict[DateOrder, str] = {
        "mdy" if _readings(text)[0] == NO_DAY else "dmy": text for text in differing if NO_DAY in _readings(text)
    }
    if "." in proofs.get("mdy", ""):
        raise InputError(f"{where} holds {proofs['mdy']}, but dots go with the day first. Write dates as 2024-01-31.")
    if stated and proofs and stated not in proofs:
        raise InputError(
            f"{where} holds {min(proofs.values())}, which is not in the order {stated}. Change --date-order."
        )
    if stated or len(proofs) == 1:
        return stated or next(iter(proofs))
    if proofs:
        raise InputError(f"{where} mixes dates like {proofs['dmy']} and {proofs['mdy']}. Write them all as 2024-01-31.")
    raise InputError(
        f"{where} holds dates like {differing[-1]}, where either the day or the month may come first. "
        "Give --date-order dmy or --date-order mdy."
    )


@lru_cache(1 << 17)
def _readings(text: str) -> tuple[int, int]:
    """The day meant if days come before months, and if months come before days."""
    for pattern, (units, epoch) in _COUNTS.items():
        if re.fullmatch(pattern, text):
            return (day := int(_PART.findall(text)[0]) // units - epoch), day
    # pandas would complete "April 2021" and make a day of "3-5 April", so it gets only whole dates.
    whole = _WHOLE_DATE.fullmatch(" ".join(_PART.findall(_UNSEPARATED.sub(r"\1 \2 \3", text))))
    if not whole or re.fullmatch(r"\d+-\d+/\d+", text):
        return NO_DAY, NO_DAY
    first, second, last = whole[1].split()
    if len(first) < 4 and len(last) == 2:
        last = str((now := datetime.date.today().year) - (now - int(last)) % 100)
    if len(first) > 2 or second.isalpha():
        return (day := _day(f"{first} {second} {last}")), day
    dmy = _day(f"{last} {second} {first}") if int(second) <= 12 else NO_DAY
    mdy = _day(f"{last} {first} {second}") if int(first) <= 12 else NO_DAY
    return (dmy, dmy) if dmy != NO_DAY and f"{first}." in text else (dmy, mdy)  # Dots go with the day first.


def _day(date: str) -> int:
    with suppress(ValueError):
        return int(pd.Timestamp(date).timestamp() // 86_400)
    return NO_DAY
