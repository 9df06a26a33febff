"""Turning the cells of a table into numbers: plain numbers, words for presence, or class codes in their true order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.errors import InputError
from sympatry.surveys.tables.sites import as_labels, listed

_ABSENT = ("0", ".", "-", "–", "absent")
_PRESENCE = {
    **dict.fromkeys((*_ABSENT, "no", "n", "false"), 0.0),
    **dict.fromkeys(("1", "x", "present", "yes", "y", "true"), 1.0),
}
_SCALES = {
    "Braun-Blanquet": (
        "r",
        "+",
        "1",
        "1a",
        "1b",
        "2",
        "2m",
        "2a",
        "2b",
        "3",
        "3a",
        "3b",
        "4",
        "4a",
        "4b",
        "5",
        "5a",
        "5b",
    ),
    "Domin": ("+", *map(str, range(1, 11))),
    "DAFOR": ("r", "o", "f", "a", "d"),
    "SACFOR": ("r", "o", "f", "c", "a", "s"),
}


@dataclass(frozen=True)
class Decoded:
    """`values` are the numbers themselves or, if there are `classes`, places in that list."""

    values: Floats
    classes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def with_absence(self) -> "Decoded":
        """The same cells on a scale where 0 means absent, which a list of classes may have left out."""
        if not self.classes or self.classes[0].casefold() in (*_ABSENT, "none", "no"):
            return self
        return Decoded(self.values + 1, ("0", *self.classes), self.notes)


def decode(cells: pd.DataFrame, classes: Sequence[str], where: Callable[[int, int], str]) -> Decoded:
    """Read every cell. `where(row, column)` names a cell for a message."""
    kinds = set(cells.dtypes)
    if not classes and all(map(pd.api.types.is_numeric_dtype, kinds)):
        decoded = Decoded(cells.to_numpy(dtype=float, na_value=np.nan))
    else:
        kind = next(iter(kinds))
        if not classes and len(kinds) == 1 and isinstance(kind, pd.CategoricalDtype) and kind.ordered:
            classes = list(kind.categories)
        stacked = pd.concat([column for _, column in cells.items()], ignore_index=True, sort=False)
        places, distinct = pd.factorize(stacked)
        labels = _fold(distinct)

        def first_cell(label: int) -> str:
            column, row = divmod(int(np.argmax(places == label)), len(cells))
            return f"{where(row, column)} is {str(distinct[label])!r}"

        sizes = np.bincount(places + 1)[1:]
        found = _by_given_order(labels, classes, first_cell) if classes else _by_convention(labels, sizes, first_cell)
        values = np.append(found.values, np.nan)[places].reshape(cells.shape[::-1]).T
        decoded = Decoded(values, found.classes, found.notes)
    if np.isinf(decoded.values).any():
        raise InputError(
            f"{where(*np.argwhere(np.isinf(decoded.values))[0])} is infinite. Correct it or leave it blank."
        )
    return decoded


def are_words(cells: NDArray[np.object_], classes: Sequence[str] = ()) -> Flags:
    """Which cells hold something other than a number, a known code or one of these classes."""
    places, distinct = pd.factorize(cells.ravel())
    labels = pd.Series(_fold(pd.Index(distinct, dtype=object)), dtype=object)
    codes = [*_PRESENCE, "?", *(code for scale in _SCALES.values() for code in scale), *_fold(classes)]
    words = pd.to_numeric(labels, errors="coerce").isna() & ~labels.isin(codes)
    return np.append(words.to_numpy(bool), False)[places].reshape(cells.shape)


def rough_values(cells: NDArray[np.object_]) -> Floats:
    """Cells of any kind on a log scale, where a blank or a sign for absence is 0 and any other word counts as 1."""
    places, distinct = pd.factorize(cells.ravel())
    labels = pd.Series(_fold(pd.Index(distinct, dtype=object)), dtype=object)
    numbers = pd.to_numeric(labels, errors="coerce").fillna(labels.map(_PRESENCE)).fillna(1).to_numpy(float)
    return np.append(np.log1p(np.abs(np.nan_to_num(numbers))), 0)[places].reshape(cells.shape)


def _fold(labels: "Sequence[str] | pd.Index") -> list[str]:
    # Spreadsheets need an apostrophe before "+".
    return list(as_labels(pd.Series(labels)).str.removeprefix("'").str.replace("−", "-").str.casefold())


def _by_given_order(labels: list[str], classes: Sequence[str], first_cell: Callable[[int], str]) -> Decoded:
    names, order = [str(name) for name in classes], _fold(classes)
    if len(set(order)) < len(order):
        raise InputError(f"classes names a class twice: {', '.join(names)}. List each once, lowest first.")
    if not set(order) & set(_ABSENT) and set(labels) & set(_ABSENT):
        names, order = ["0", *names], ["0", *order]
    for place, label in enumerate(labels):
        if label not in order and label not in _ABSENT:
            raise InputError(f"{first_cell(place)}, which is not among the classes {', '.join(names)}.")
    return Decoded(np.array([order.index(label) if label in order else 0 for label in labels], float), tuple(names))


def _by_convention(labels: list[str], sizes: Integers, first_cell: Callable[[int], str]) -> Decoded:
    numbers = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce").to_numpy(dtype=float, copy=True)
    is_text = np.isnan(numbers)
    if not is_text.any():
        return Decoded(numbers)
    if set(labels) <= set(_PRESENCE):
        note = f"Read {listed(label for label in labels if _PRESENCE[label])} as present and the rest as absent."
        return Decoded(np.array([_PRESENCE[label] for label in labels]), notes=(note,))
    codes = set(labels) - set(_ABSENT)
    if not is_text[[label in codes for label in labels]].any() and "0" not in labels:
        note = f"Read {listed(sorted(set(labels) - codes))} as absent, as the table has no zeros."
        return Decoded(np.nan_to_num(numbers), notes=(note,))
    for name, scale in _SCALES.items():
        if codes <= set(scale) and not all(code.isdigit() for code in codes):
            return _on_scale(labels, name, scale)
    # Blame the cell that fits neither numbers nor the nearest scale.
    nearest = max(_SCALES.values(), key=lambda scale: sum(label in scale for label in np.array(labels)[is_text]))
    strangers = np.array([label in codes and label not in nearest for label in labels])
    coded = strangers.any() and sizes[strangers].sum() < sizes[is_text & ~strangers].sum()
    culprit = int(np.argmax(strangers if coded else is_text))
    raise InputError(
        f"{first_cell(culprit)}, which is not {'on the scale of the other cells' if coded else 'a number'}. "
        "Correct it, or leave it blank if it is missing. If the column is no taxon, name it in --not-taxa. "
        "If the cells are class codes, list them, lowest first, with --classes."
    )


def _on_scale(labels: list[str], name: str, scale: tuple[str, ...]) -> Decoded:
    notes = []
    # A plain 2 has no place among 2m, 2a and 2b: it may be any of them.
    merged = {label: label[0] for label in labels if label[1:].isalpha() and label[0].isdigit() and label[0] in labels}
    for whole in sorted(set(merged.values())):
        parts = ", ".join(code for code in scale if merged.get(code) == whole)
        notes.append(f"The table mixes {whole} with {parts}, so all of these became {whole}.")
    labels = [merged.get(label, label) for label in labels]
    order = ["0", *(code for code in scale if code in labels)]
    values = np.array([order.index(label) if label in order else 0 for label in labels], float)
    shown = tuple(code.upper() if name.isupper() else code for code in order)
    return Decoded(values, shown, (f"Read {name} codes in the order {' < '.join(shown)}.", *notes))
