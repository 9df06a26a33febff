"""The distinct ways in which rows say what was seen, gathered while they are read."""

import threading
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sympatry.core.arrays import Integers
from sympatry.core.errors import InputError
from sympatry.files.cells import distinct, whole_numbers
from sympatry.occurrences.records.providers import Provider

MOST_LABELS = 5_000_000
LABEL_ROLES = (
    *("scientific", "name", "species", "common", "rank", "genus"),
    *("group", "kingdom", "phylum", "class", "order", "family", "inaturalist_id"),
)
_GLUE = "\x1f"
# The roles that a table has, whether its provider gives whole lineages, and the group that it implies.
_Layout = tuple[tuple[str, ...], bool, str]


class Label(NamedTuple):
    """A row's cells about its taxon, in the order of `LABEL_ROLES`.

    `species`, `genus` and `class_` are None, not blank, unless a blank means that the record has no such rank.
    """

    scientific: str
    name: str
    species: str | None
    common: str
    rank: str
    genus: str | None
    group: str
    kingdom: str
    phylum: str
    class_: str | None
    order: str
    family: str
    inaturalist_id: str


class Labels:
    """Numbers each distinct label, from any thread. The numbers depend on the order of arrival.

    Attributes:
        rows: How many rows have each label.
    """

    def __init__(self) -> None:
        self._codes: dict[_Layout, dict[str, int]] = {}
        self._lock = threading.Lock()
        self.rows = np.zeros(0, np.int64)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def encode(self, columns: dict[str, pa.ChunkedArray], provider: Provider) -> Integers:
        texts = [_as_text(column) for column in columns.values()]
        joined = pc.binary_join_element_wise(*texts, _GLUE, null_handling="replace")
        encoded = pc.dictionary_encode(joined).combine_chunks()
        keys, places = encoded.dictionary.to_pylist(), np.asarray(encoded.indices)
        rows = np.bincount(places, minlength=len(keys))
        return np.take(self._number((tuple(columns), provider.lineage, provider.group), keys, rows), places)

    def absorb(self, other: "Labels") -> Integers:
        """Add the labels of other tables, and return the new number of each."""
        codes = np.empty(len(other.rows), np.int32)
        for layout, known in other._codes.items():
            theirs = np.fromiter(known.values(), np.int32, len(known))
            codes[theirs] = self._number(layout, list(known), other.rows[theirs])
        return codes

    def _number(self, layout: _Layout, keys: list[str], rows: Integers) -> Integers:
        with self._lock:
            known, count = self._codes.setdefault(layout, {}), len(self.rows)
            codes = np.fromiter(map(known.get, keys, repeat(-1)), np.int32, len(keys))
            new = np.flatnonzero(codes < 0)
            codes[new] = np.arange(count, count + len(new))
            known.update(zip([keys[place] for place in new.tolist()], codes[new].tolist(), strict=True))
            self.rows = np.pad(self.rows, (0, len(new)))
            self.rows[codes] += rows
        if len(self.rows) > MOST_LABELS:
            raise InputError(
                f"The records have more than {MOST_LABELS:,} different names, the limit. Check the name column."
            )
        return codes

    def collect(self) -> list[Label]:
        """Every label, by its number."""
        labels: dict[int, Label] = {}
        for (roles, lineage, group), known in self._codes.items():
            cells = pc.split_pattern(pa.array(list(known), pa.string()), _GLUE, max_splits=len(roles) - 1)
            fields = []
            for role in LABEL_ROLES:
                telling = role not in ("species", "genus", "class") or (lineage and role in roles)
                blank = (group if role == "group" else "") if telling else None
                values, places = [blank], [0] * len(known)
                if role in roles:
                    tidy, found = distinct(pc.list_element(cells, roles.index(role)))
                    values, places = [value or blank for value in whole_numbers(tidy).to_pylist()], found.tolist()
                fields.append([values[place] for place in places])
            labels.update(zip(known.values(), map(Label._make, zip(*fields, strict=True)), strict=True))
        return [labels[code] for code in range(len(self.rows))]


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    plain = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    return column.cast(pa.string()) if plain else pa.chunked_array([pa.Array.take(*distinct(column))])
