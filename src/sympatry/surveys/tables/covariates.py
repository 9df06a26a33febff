"""Reading covariates, and joining them to the sites of a table by id."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sympatry.core.errors import InputError, suggest
from sympatry.files.reading import TableSource
from sympatry.surveys.tables.community import Community
from sympatry.surveys.tables.headers import may_describe_sites, names_an_id
from sympatry.surveys.tables.options import TableOptions
from sympatry.surveys.tables.sheets import Sheet, read_sheet
from sympatry.surveys.tables.sites import (
    among,
    as_labels,
    find_column,
    listed,
    named_site_column,
    refuse_repeats,
    row_label_column,
    site_ids,
)

_ROLE = "The table of covariates"
_FEWEST_COUNTED = 8
_AXES = {"x", "y"}


@dataclass(frozen=True)
class Covariates:
    """A row for each site.

    Attributes:
        only_if_named: The columns that come from the table of taxa. No default takes them.
        ids: The columns of numbers that measure nothing, such as a plot's number. No default takes them either.
    """

    table: pd.DataFrame
    only_if_named: tuple[str, ...]
    inputs: tuple[str, ...]
    notes: tuple[str, ...]
    ids: tuple[str, ...] = ()


def join_covariates(options: TableOptions, community: Community) -> Covariates:
    """Covariates in the order of the community's sites."""
    facts = typed_columns(community.site_facts.set_axis(community.sites))
    if options.covariates is None:
        return Covariates(facts, tuple(facts.columns), (), ())
    sheet = read_sheet(options.covariates, _ROLE)
    table, notes = _joined(sheet, community)
    facts = facts[[fact for fact in facts.columns if not find_column(table, [fact])]]
    ids = tuple(column for column in table.columns if _is_id(table, column, sheet.frame[column]))
    return Covariates(pd.concat([table, facts], axis=1), tuple(facts.columns), (sheet.name,), tuple(notes), ids)


def _is_id(table: pd.DataFrame, header: str, as_given: pd.Series) -> bool:
    """Whether a covariate is whole numbers that its header calls ids, or that only count the rows of its file."""
    if not pd.api.types.is_float_dtype(table[header]) or (table[header] % 1 > 0).any():
        return False
    if names_an_id(header):
        return True
    # Evenly spaced years, depths or coordinates are meant, and so is a covariate that stands alone.
    is_axis = header.casefold() in _AXES and set(table.columns.str.casefold()) >= _AXES
    if is_axis or may_describe_sites(header) or table.shape[1] == 1 or len(as_given) < _FEWEST_COUNTED:
        return False
    counted = as_numbers(as_given).to_numpy() - np.arange(len(as_given))
    return bool(np.all(counted == 0) or np.all(counted == 1))


def _joined(sheet: Sheet, community: Community) -> tuple[pd.DataFrame, list[str]]:
    """Covariates in the order of the community's sites, and notes."""
    frame, name, sites = sheet.frame, sheet.name, community.sites
    if community.site_column is None:
        raise InputError(
            f"{community.name} has no site ids, and covariates are joined by id, never by position. "
            "Give both a first column named site or, in pandas, an index named site."
        )
    candidates = [find_column(frame, [community.site_column]), named_site_column(frame), frame.columns[0]]
    matches = {column: among(sites, as_labels(frame[column])).sum() for column in candidates if column}
    id_column = max(matches, key=matches.__getitem__)
    parts = [find_column(frame, [part]) for part in community.site_column.split(",")]
    is_joint = len(parts) > 1 and all(parts) and matches[id_column] < len(sites)
    id_columns = list(filter(None, parts)) if is_joint else [id_column]
    ids = site_ids(frame[id_columns], name)
    if len(unmatched := sites[~among(sites, ids)]):
        hint = suggest(unmatched[0], ids[~among(ids, sites)][:10_000])
        if among(community.taxa, ids).mean() > 0.5:
            hint = f" The columns of {community.name} look like sites: if its rows are taxa, give --taxa-in rows."
        raise InputError(
            f"{name} has no row for site {listed(unmatched)} (ids read from column {listed(id_columns)}).{hint} "
            "Use the same ids in both tables. To leave a site out, give it a row with blank covariates."
        )
    refuse_repeats(ids, f"{name} has more than one row for site", "Keep one row for each site.")
    spare = ids[~among(ids, sites)]
    notes = [f"{name} also has sites that the table lacks, which were not used: {listed(spare)}."] if len(spare) else []
    columns = [column for column in frame.columns if column not in (*id_columns, row_label_column(frame))]
    return typed_columns(frame[columns].set_axis(ids).loc[sites]), notes


def read_new_sites(source: TableSource, site_column: str | None) -> pd.DataFrame:
    """Covariates of sites to predict at, indexed by their ids or, if they have none, by row number."""
    sheet = read_sheet(source, _ROLE)
    frame, name = sheet.frame, sheet.name
    id_column = find_column(frame, [site_column or "site"]) or named_site_column(frame) or row_label_column(frame)
    return typed_columns(frame if id_column is None else frame.set_axis(site_ids(frame[[id_column]], name)))


def typed_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Each column as floats if all its cells are numbers, and otherwise as text or, if given so, categories."""
    columns: dict[object, pd.Series] = {}
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            columns[name] = column.cat.rename_categories(list(as_labels(column.cat.categories.to_series())))
        elif pd.api.types.is_bool_dtype(column):
            columns[name] = column.astype("str")
        elif pd.api.types.is_numeric_dtype(column):
            columns[name] = column.astype(float)
        else:
            numbers = as_numbers(column)
            columns[name] = numbers if numbers.count() == column.count() else column.astype("str")
    return pd.DataFrame(columns, index=frame.index)


def as_numbers(column: pd.Series) -> pd.Series:
    """The cells that are numbers, and NaN for the rest."""
    return pd.to_numeric(column.astype("str").str.replace("−", "-"), errors="coerce").astype(float)


def is_number_column(column: pd.Series) -> bool:
    """Whether a column is meant as numbers, though some cells may be mistyped."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    return pd.api.types.is_float_dtype(column) or as_numbers(column).count() > column.count() / 2


def require_numbers(column: pd.Series) -> pd.Series:
    """A column as floats, or an error that names its first cell of text."""
    numbers = column if pd.api.types.is_float_dtype(column) else as_numbers(column)
    if len(text := column[numbers.isna() & column.notna()]):
        raise InputError(
            f"Covariate {column.name!r} is {text.iloc[0]!r} at site {text.index[0]!r}, where a number is needed. "
            f"Correct it or leave it blank. If the column holds categories, write factor({column.name})."
        )
    return numbers


def covariate_named(name: str, covariates: pd.DataFrame, role: str) -> str:
    """The column that a user means by a name, which may differ from its header in case or spacing."""
    column = name if name in covariates.columns else find_column(covariates, [name])
    if column is None:
        known = ", ".join(covariates.columns)
        remedy = f"{suggest(name, covariates.columns)} The covariates are {known}." if known else " Give --covariates."
        remedy += " If it is a column of the table of taxa, name it in --not-taxa."
        raise InputError(f"{role} names {name!r}, which is not a covariate.{remedy}")
    return column
