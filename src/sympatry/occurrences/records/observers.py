"""Observers as hashes, with the spellings of one person's name as one. Names go no further than this."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sympatry.core.arrays import Integers
from sympatry.files.cells import distinct, whole_numbers
from sympatry.occurrences.records.hashing import number_hashes, text_hashes
from sympatry.occurrences.records.names import name_key

_NOBODY = pa.array(["unknown", "anonymous", "anon", "anon.", "not recorded", "none", "-", "?", "[]"])
_PERSONAL_NAME = r"^\D+[ ,]\D+$|^(\pL\.)+\pL+$"
_WORD = re.compile(r"\w[\w'-]*")


def with_full_names(observers: Integers, full_names: pd.Series) -> Integers:
    """Replace the hashes of initials by those of `Observers.full_names`."""
    found = full_names.index.get_indexer(pd.Index(observers))
    return np.where(found >= 0, np.append(full_names.to_numpy(), np.uint64(0))[found], observers)


class Observers:
    """Hashes observers from any thread, whatever the case, accents, punctuation and order of their names."""

    def __init__(self) -> None:
        self._keys: dict[str, str] = {}
        self._short_forms: dict[str, str] = {}

    def encode(self, column: pa.ChunkedArray) -> Integers:
        """A hash of each row's observer, or 0."""
        if pa.types.is_integer(column.type):
            return np.where(column.is_valid().to_numpy(), number_hashes(column.fill_null(0).to_numpy()), np.uint64(0))
        cells, places = distinct(column)
        cells = pc.utf8_lower(whole_numbers(cells)).fill_null("-")
        unknown = pc.is_in(cells, _NOBODY).to_numpy(zero_copy_only=False)
        if not pc.all(pc.or_(pc.ascii_is_decimal(cells), unknown)).as_py():  # The pattern is slow to compile.
            personal = pc.match_substring_regex(cells, _PERSONAL_NAME)
            keys = [self._keys.get(name) or self._key(name) for name in cells.filter(personal).to_pylist()]
            cells = pc.replace_with_mask(cells, personal, pa.array(keys, pa.string()))
        return np.where(unknown, np.uint64(0), text_hashes(cells))[places]

    def absorb(self, other: "Observers") -> None:
        """Learn the names that were met in other tables."""
        self._keys |= other._keys
        self._short_forms |= other._short_forms

    def full_names(self) -> pd.Series:
        """By hash, that of "Ada Example" for "A. Example", unless there is an "Alan Example" too."""
        full_names = defaultdict(set)
        for name, initial in self._short_forms.items():
            if self._keys[name] != initial:
                full_names[initial].add(self._keys[name])
        used = set(self._keys.values())
        joined = {short: names.pop() for short, names in full_names.items() if len(names) == 1 and short in used}
        short, full = (text_hashes(pa.array(list(names), pa.string())) for names in (joined, joined.values()))
        return pd.Series(full, short)

    def _key(self, name: str) -> str:
        family, comma, given = name_key(name).partition(",")
        words = _WORD.findall(f"{given} {family}" if comma else family)
        long = [word for word in words if len(word) > 1]
        initials = [word for word in words if len(word) == 1]
        if len(long) == 1 and initials:
            key = f"{initials[0]}. {long[0]}"
        else:
            key = " ".join(sorted(long if "." in name and long else words)) or name
        self._keys[name] = key
        if len(long) > 1:
            self._short_forms[name] = f"{words[0][0]}. {long[-1]}"
        return key
