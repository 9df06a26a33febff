"""Telling the taxa of a wide table from what else people keep in it: by header first, then by values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sympatry.core.arrays import Flags, Floats
from sympatry.core.errors import InputError, suggest
from sympatry.files.reading import header_key
from sympatry.surveys.tables import headers
from sympatry.surveys.tables.codes import are_words
from sympatry.surveys.tables.options import TableOptions, as_list
from sympatry.surveys.tables.sites import listed

_ROWS_LOOKED_AT = 50
# In a smaller table, a column may be the sum of the others, or count upwards, by chance.
_FEWEST_ROWS, _FEWEST_COLUMNS = 6, 4
_SELDOM = 0.05
_YEARS = (1850, 2100)


def named_non_taxa(options: TableOptions, labels: Sequence[str], name: str) -> set[str]:
    """The labels that --not-taxa names, in any case or spacing."""
    if options.not_taxa is None:
        return set()
    known = {header_key(label): label for label in labels} | {label: label for label in labels}
    words = [options.not_taxa] if isinstance(options.not_taxa, str) and options.not_taxa in known else None
    found = {word: known.get(word, known.get(header_key(word))) for word in words or as_list(options.not_taxa)}
    for word in (word for word, label in found.items() if label is None and word.casefold() != "none"):
        raise InputError(f"--not-taxa names {word!r}, which is not in {name}.{suggest(word, labels)}")
    return set(filter(None, found.values()))


def text_columns(cells: pd.DataFrame, classes: Sequence[str]) -> list[str]:
    """The columns of words, such as names of habitats, in a table that otherwise holds numbers or codes."""
    head = cells.head(_ROWS_LOOKED_AT).to_numpy(object)
    words, filled = are_words(head, classes), pd.notna(head)
    suspects = words.sum(axis=0) >= filled.sum(axis=0) / 2
    if not suspects.any() or not np.any(filled.any(axis=0) & ~words.any(axis=0)) or _share_classes(cells):
        return []
    texts = {}
    for name, column in cells.loc[:, suspects].items():
        labels = column.dropna().to_numpy(object)
        is_number = pd.notna(pd.to_numeric(labels.astype(str), errors="coerce"))
        if are_words(labels, classes).sum() > len(labels) / 2 and not is_number.any():
            texts[str(name)] = frozenset(labels)
    # Words that recur from column to column are classes that nobody has declared.
    recurring = pd.Series([word for labels in texts.values() for word in labels]).value_counts()
    return list(texts) if recurring.empty or recurring.iloc[0] < max(3, cells.shape[1] / 4) else []


def _share_classes(cells: pd.DataFrame) -> bool:
    return all(isinstance(kind, pd.CategoricalDtype) and kind.ordered for kind in cells.dtypes)


def site_fact_columns(cells: pd.DataFrame) -> list[str]:
    """The columns whose headers name a fact about sites. An abbreviation may be a taxon, if it is often absent."""
    facts = []
    for name in filter(headers.may_describe_sites, cells.columns):
        absent = cells[name].isna() | cells[name].astype("str").isin(["0", "0.0", ".", "-"])
        if not headers.could_be_code(name) or absent.sum() <= max(1, _SELDOM * len(cells)):
            facts.append(name)
    # QIIME's tables of one rank have lineages for headers, and the samples' metadata after them.
    lineages = cells.columns.str.contains(r";\s*\w?__")
    if lineages.sum() >= _FEWEST_COLUMNS and not np.any(np.diff(lineages.astype(int)) > 0):
        facts += list(cells.columns[~lineages & ~cells.columns.str.match(r"\w__|Unassigned")])
    letters = {name.casefold(): name for name in cells.columns if len(name) == 1}
    if letters.keys() == {"x", "y"} and cells.shape[1] > 2:
        facts += letters.values()
    return facts


def derived_columns(values: Floats) -> Flags:
    """The columns that are the total or the richness of the others, whatever they are called."""
    derived = np.zeros(values.shape[1], bool)
    # The fullest rows are enough to find them, and keep this quick in a large table.
    present = np.count_nonzero(values > 0, axis=1)
    fullest = np.argsort(-present, kind="stable")[: 4 * _ROWS_LOOKED_AT]
    filled, present = values[fullest], present[fullest, None]
    if np.sum(present >= _FEWEST_COLUMNS) < _FEWEST_ROWS:  # Among a few small numbers, one is often the rest's sum.
        return derived
    filled[np.isnan(filled)] = 0
    suspects = np.flatnonzero(filled[0])
    cells = filled[:, suspects]
    for spare in (1, 2):  # Richness does not count itself, nor a total beside it.
        derived[suspects] |= np.all(cells == np.maximum(present - spare, 0), axis=0) & (np.ptp(cells, axis=0) > 1)
    sums = (filled @ ~derived)[:, None]
    suspects = suspects[np.isclose(cells[0], sums[0] - cells[0], rtol=1e-3)]
    derived[suspects] |= np.all(np.isclose(filled[:, suspects], sums - filled[:, suspects], rtol=1e-3), axis=0)
    return derived


def counter_columns(values: Floats) -> Flags:
    """The columns that number the rows or hold years, in a table that holds nothing else like them."""
    if len(values) < 2 * _FEWEST_ROWS or values.shape[1] < _FEWEST_COLUMNS:
        return np.zeros(values.shape[1], bool)
    lowest, highest = values.min(axis=0), values.max(axis=0)
    counters: Flags = (lowest >= _YEARS[0]) & (highest <= _YEARS[1])
    for column in np.flatnonzero(highest - lowest == len(values) - 1):
        counters[column] |= np.all(np.diff(np.sort(values[:, column])) == 1)
    counters[counters] = np.all(values[:, counters] % 1 == 0, axis=0)
    counters &= counters.mean() < 0.5
    return counters


def refuse_strangers(values: Floats, taxa: "pd.Index[str]", options: TableOptions, name: str) -> None:
    """Ask about a column that is never absent and unlike all the others, as an unnamed measurement would be."""
    if options.not_taxa is not None or len(values) < 2 * _FEWEST_ROWS or values.shape[1] <= _FEWEST_COLUMNS:
        return
    everywhere = np.all(values != 0, axis=0) & (np.isfinite(values).mean(axis=0) > 0.9)
    if not 0 < everywhere.mean() < 0.5:
        return
    ordinary, suspects = values[:, ~everywhere], values[:, everywhere]
    ordinary = ordinary[np.abs(ordinary) > 0]
    if not ordinary.size:
        return
    lowest, highest = np.nanmin(suspects, axis=0), np.nanmax(suspects, axis=0)
    # A dominant taxon varies many times over from site to site. Elevations and coordinates do not.
    strange = (lowest > np.quantile(ordinary, 0.99)) & (highest < 20 * lowest)
    strange |= (np.mean(suspects % 1 > 0, axis=0) > 0.5) & np.all(ordinary % 1 == 0)
    strange |= (np.mean(suspects < 0, axis=0) > 0.2) & np.all(ordinary > 0)
    if strangers := [taxon for taxon in taxa[everywhere][strange] if taxon not in options.named_taxa()]:
        raise InputError(
            f"{name}: the values of {listed(strangers)} are unlike those of the other taxa. If they are no taxa, give "
            f"--not-taxa {','.join(strangers)!r}. If they are, give --not-taxa none."
        )
