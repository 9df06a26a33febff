"""Working out which way a table lies, and which columns name its sites and taxa."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sympatry.core.arrays import Floats
from sympatry.core.errors import InputError, suggest
from sympatry.surveys.tables import headers
from sympatry.surveys.tables.codes import are_words, rough_values
from sympatry.surveys.tables.layouts import Layout, Shape, known_layout
from sympatry.surveys.tables.options import TableOptions, as_list
from sympatry.surveys.tables.sheets import Sheet, read_sheet
from sympatry.surveys.tables.sites import among, as_labels, find_column, listed, named_site_column, row_label_column

_LABELS_LOOKED_AT = 200
_MOST = 0.6
_CLEAR_LEAD = 0.2
_BY_FAR = 2
_SURE = 3  # standard errors


def find_layout(sheet: Sheet, options: TableOptions) -> Layout:
    """A layout with its shape settled: by the options, else by the program that wrote it, else by its labels."""
    frame = sheet.frame
    layout = known_layout(frame.columns)
    if options.taxa_in and layout.shape != options.taxa_in:
        layout = Layout()
    if layout.version and frame[layout.version].nunique() > 1:
        raise InputError(
            f"{sheet.name} holds a table for each {layout.version}: {listed(frame[layout.version].unique())}. "
            "Keep the rows of one."
        )
    sites = as_list(options.site_column)
    sites = [str(options.site_column)] if find_column(frame, [str(options.site_column)]) and sites else sites
    layout = replace(
        layout,
        site=tuple(column_named(sheet, name, "--site-column") for name in sites) or layout.site,
        taxon=column_named(sheet, options.taxon_column, "--taxon-column") if options.taxon_column else layout.taxon,
        value=column_named(sheet, options.value_column, "--value-column") if options.value_column else layout.value,
        layer=layout.layer or find_column(frame, headers.LAYER_HEADERS),
        repeats=options.repeats or layout.repeats,
        blank=options.blank or layout.blank,
    )
    shape = options.taxa_in or layout.shape or _shape(sheet, layout, options)
    unfit = {"long": [], "rows": ["site_column", "value_column"], "columns": ["taxon_column", "value_column"]}[shape]
    for name in (name for name in unfit if getattr(options, name)):
        raise InputError(f"{sheet.name} has its taxa in {shape}, where --{name.replace('_', '-')} has no meaning.")
    taxon = None if shape == "columns" else layout.taxon or _taxon_column(frame, layout)
    return replace(layout, shape=shape, taxon=_row_names(sheet) if shape == "rows" and not taxon else taxon)


def _row_names(sheet: Sheet) -> str:
    """The first column names the rows, unless it holds numbers under a numbered header, as a sample does."""
    frame, first = sheet.frame, sheet.frame.columns[0]
    if row_label_column(frame) or not first[-1:].isdigit() or are_words(frame[first].to_numpy(object)).any():
        return first
    are_names = are_words(frame.head(_LABELS_LOOKED_AT).to_numpy(object)).all(axis=0)
    if are_names.sum() != 1:
        raise InputError(f"{sheet.name} has its taxa in rows, but which column names them? Say so with --taxon-column.")
    return frame.columns[int(np.argmax(are_names))]


def column_named(sheet: Sheet, name: str, option: str) -> str:
    """The column that an option names, in any case or spacing."""
    column = name if name in sheet.frame.columns else find_column(sheet.frame, [name])
    if column is None:
        known = suggest(name, sheet.frame.columns) or f" Its columns are {listed(sheet.frame.columns)}."
        raise InputError(f"{option} names {name!r}, which is not a column of {sheet.name}.{known}")
    return column


def _taxon_column(frame: pd.DataFrame, layout: Layout) -> str | None:
    """The column headed as taxa or, in a narrow table whose first column repeats, the only one that holds names."""
    if named := find_column(frame, headers.TAXON_HEADERS):
        return frame.columns[0] if _is_taxonomy_of_first_column(frame, named) else named
    site = layout.site or (named_site_column(frame) or frame.columns[0],)
    others = frame.columns.drop(list(filter(None, {*site, layout.value, layout.layer, row_label_column(frame)})))
    if len(others) > 3 or not frame.duplicated(list(site)).any():
        return None
    texts = {name: frame[name].dropna().astype("str") for name in others}
    names = [
        name
        for name, cells in texts.items()
        if cells.str.contains(r"[^\W\d]{2}").all() and cells.nunique() > 2 and not headers.describes_sites(name)
    ]
    return names[0] if len(names) == 1 else None


def _is_taxonomy_of_first_column(frame: pd.DataFrame, column: str) -> bool:
    """Whether a column headed "species" only identifies the OTUs that the first column names."""
    first, ranks = frame.iloc[:, 0], [find_column(frame, [rank]) for rank in headers.RANKS]
    return (
        (column in ranks and any(ranks[:-1]))
        and not (first.name in ranks or named_site_column(frame) or find_column(frame, headers.VALUE_HEADERS))
        and first.is_unique
        and bool(pd.to_numeric(first, errors="coerce").isna().all())
    )


def _shape(sheet: Sheet, layout: Layout, options: TableOptions) -> Shape:
    frame = sheet.frame
    if layout.value:
        return "long"
    taxon = layout.taxon or _taxon_column(frame, layout)
    if taxon is None:
        return "columns" if layout.site else _orientation(sheet, options)
    site = list(layout.site or filter(None, [named_site_column(frame)]))
    value = find_column(frame, headers.VALUE_HEADERS)
    others = [name for name in frame.columns if name not in (taxon, *site) and not headers.describes_taxa(name)]
    if site:
        # With a row for each site, a column of numbers headed "species" says how many there were.
        is_count = not frame.duplicated(site).any() and pd.to_numeric(frame[taxon], errors="coerce").notna().all()
        return "columns" if is_count and len(others) > 2 and not layout.taxon else "long"
    repeats = frame.duplicated(list(filter(None, [taxon, layout.layer]))).mean()
    is_narrow = len(others) <= 2 and (repeats > 0 or frame.columns[0] in others)
    return "long" if is_narrow or (value and repeats > 0.2) else "rows"


def _orientation(sheet: Sheet, options: TableOptions) -> Shape:
    """Where the taxa lie in a table that has no column headed as taxa. With no sign either way, in its columns."""
    frame = sheet.frame
    site = named_site_column(frame)
    if site not in (None, frame.columns[0]):
        return "columns"
    down, across = as_labels(frame.iloc[:, 0].dropna()), frame.columns[1:]
    if options.covariates is not None:
        covariates = read_sheet(options.covariates, "The table of covariates").frame
        ids = as_labels(covariates[named_site_column(covariates) or covariates.columns[0]])
        by_row, by_column = np.mean(among(down, ids)) > _MOST, among(across, ids).sum() > _MOST * len(across)
        if by_row != by_column:
            return "columns" if by_row else "rows"
    rows, columns = list(down[:_LABELS_LOOKED_AT]), list(across[:_LABELS_LOOKED_AT])

    def signs_of_taxa(labels: list[str], opposite: list[str]) -> bool:
        shares = (
            headers.share_matching(headers.TAXON_LABEL, labels),
            headers.share_matching(headers.SITE_LABEL, opposite),
        )
        return max(shares) > _MOST

    has_taxonomy = bool(find_column(frame, ["taxonomy"])) or sum(map(headers.describes_taxa, across)) > 2
    in_rows, in_columns = has_taxonomy or signs_of_taxa(rows, columns), signs_of_taxa(columns, rows)
    if in_rows and not in_columns and not site:
        return "rows"
    if (in_rows and not (site and in_columns)) or (
        not site and not in_columns and _may_be_turned(frame, rows, columns)
    ):
        raise InputError(
            f"{sheet.name}: are the taxa its rows ({listed(rows[:3])}) or its columns ({listed(columns[:3])})? "
            "Say so with --taxa-in rows or --taxa-in columns."
        )
    return "columns"


def _may_be_turned(frame: pd.DataFrame, rows: list[str], columns: list[str]) -> bool:
    """People number their sites far more often than their taxa. Where both or neither are numbered, values tell."""
    down, across = (headers.share_matching(headers.NUMBERED_LABEL, labels) for labels in (rows, columns))
    if max(down, across) > _MOST and abs(across - down) > _CLEAR_LEAD:
        return across > down and len(rows) > 2
    has_labels = row_label_column(frame) or not pd.api.types.is_numeric_dtype(frame.iloc[:, 0])
    if min(len(rows), len(columns)) < 3 or not has_labels:
        return False
    # Taxa differ in commonness more than sites do in richness. To outweigh the labels, they must do so by far.
    values = rough_values(frame.iloc[:_LABELS_LOOKED_AT, 1 : _LABELS_LOOKED_AT + 1].to_numpy(object))
    lead = headers.share_of_digits(columns) - headers.share_of_digits(rows)
    if lead > _CLEAR_LEAD:
        return not _rows_differ_more(values.T, _BY_FAR)
    return _rows_differ_more(values, _BY_FAR if lead < -_CLEAR_LEAD else 1)


def _rows_differ_more(values: Floats, times: float) -> bool:
    """Whether, in a two-way analysis of variance, rows vary so many times more than columns do and than chance does."""
    height, width = values.shape
    by_row, by_column = values.mean(axis=1), values.mean(axis=0)
    noise = np.sum((values - by_row[:, None] - by_column + values.mean()) ** 2) / ((height - 1) * (width - 1))
    between_rows, between_columns = by_row.var(ddof=1) - noise / width, by_column.var(ddof=1) - noise / height
    chance = _SURE * noise / width * np.sqrt(2 / (height - 1))
    return bool(between_rows > times * max(between_columns, chance))
