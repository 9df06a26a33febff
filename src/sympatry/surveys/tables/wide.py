"""Reading a table with a column for each taxon, or with a row for each."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sympatry.core.errors import InputError
from sympatry.files.reading import header_key
from sympatry.surveys.tables import headers
from sympatry.surveys.tables.codes import Decoded, decode
from sympatry.surveys.tables.community import Community, check_size
from sympatry.surveys.tables.layouts import Layout
from sympatry.surveys.tables.merging import merge_repeats
from sympatry.surveys.tables.non_taxa import (
    counter_columns,
    derived_columns,
    named_non_taxa,
    refuse_strangers,
    site_fact_columns,
    text_columns,
)
from sympatry.surveys.tables.options import TableOptions, as_list
from sympatry.surveys.tables.sheets import Sheet
from sympatry.surveys.tables.sites import (
    as_labels,
    constant_within,
    listed,
    named_site_column,
    refuse_repeats,
    row_label_column,
    site_ids,
    without_totals,
)


@dataclass(frozen=True)
class _Grid:
    """Sites by taxa, either of which may repeat, and the labels of what was left out as neither."""

    sites: "pd.Index[str]"
    site_column: str | None
    taxa: "pd.Index[str]"
    decoded: Decoded
    site_facts: pd.DataFrame
    traits: pd.DataFrame
    left_out: list[str]


def read_wide(sheet: Sheet, layout: Layout, options: TableOptions) -> Community:
    name = sheet.name
    grid = (_taxa_in_rows if layout.shape == "rows" else _taxa_in_columns)(sheet, layout, options)
    if not grid.decoded.classes:
        grid = _without_impostors(grid)
        refuse_strangers(grid.decoded.values, grid.taxa, options, name)
    if not options.repeats:
        remedy = (
            "Name the columns that together tell them apart with --site-column A,B, merge them with --repeats sum or "
            "--repeats max or, if this is a long table, give --taxon-column."
        )
        refuse_repeats(grid.sites, f"{name} has more than one row for site", remedy)
    (rows, sites), (columns, taxa) = pd.factorize(grid.sites), pd.factorize(grid.taxa)
    decoded = grid.decoded.with_absence() if layout.blank == "zero" else grid.decoded
    notes = list(decoded.notes)
    for places, labels, kind in ((rows, sites, "site"), (columns, taxa, "taxon")):
        repeat = f"{name} has more than one row for {kind} {listed(labels[np.bincount(places) > 1])}"
        values, said = merge_repeats(decoded, places, len(labels), layout, repeat)
        decoded, notes = replace(decoded, values=values.T), [*notes, said]
    traits = constant_within(grid.traits, columns).set_axis(taxa)
    left_out = [*grid.left_out, *grid.traits.columns.difference(traits.columns)]
    notes += [f"Kept as traits of the taxa: {listed(traits.columns)}."] if len(traits.columns) else []
    notes += [f"Did not take for a site or a taxon: {listed(left_out)}."] if left_out else []
    return Community(
        name=name,
        sites=sites.rename("site"),
        site_column=grid.site_column,
        taxa=taxa,
        values=np.ascontiguousarray(decoded.values),
        classes=decoded.classes,
        site_facts=constant_within(grid.site_facts, rows).set_axis(sites),
        traits=traits,
        notes=tuple(filter(None, notes)),
    )


def _taxa_in_columns(sheet: Sheet, layout: Layout, options: TableOptions) -> _Grid:
    frame, name = sheet.frame, sheet.name
    unwanted = named_non_taxa(options, list(frame.columns), name)
    row_labels = row_label_column(frame)
    ids = list(layout.site or _site_columns(frame, unwanted, name))
    frame, left_out = without_totals(frame, ids[0]) if ids else (frame, [])
    sites = site_ids(frame[ids] if ids else pd.DataFrame({"site": range(1, len(frame) + 1)}), name)
    cells = frame.drop(columns=list(filter(None, {*ids, *layout.columns, row_labels} - {layout.layer})))
    summaries = [column for column in cells.columns if headers.is_summary(column) and column not in unwanted]
    others = {*unwanted, *site_fact_columns(cells), *filter(None, [layout.layer])}
    others.update(text_columns(cells.drop(columns=[*summaries, *others], errors="ignore"), as_list(options.classes)))
    facts = [column for column in cells.columns if column in others and column not in summaries]
    cells = cells.drop(columns=[*facts, *summaries])
    taxa = cells.columns
    check_size(name, len(sites), len(taxa))
    decoded = decode(cells, as_list(options.classes), lambda row, column: _cell(name, taxa[column], sites[row]))
    site_facts = frame[[*(ids if len(ids) > 1 else ()), *facts]].reset_index(drop=True)
    traits = pd.DataFrame(index=range(len(taxa)))
    return _Grid(sites, ",".join(ids) or None, taxa, decoded, site_facts, traits, [*left_out, *facts, *summaries])


def _site_columns(frame: pd.DataFrame, unwanted: set[str], name: str) -> list[str]:
    """The column of site ids, if there is one. Of several with such a header, it is the first with no repeats."""
    named = sorted(
        (column for column in frame.columns if header_key(column) in headers.SITE_HEADERS),
        key=lambda column: bool(frame[column].duplicated().any()),
    )
    likeliest = named_site_column(frame)
    if likeliest:
        return [named[0] if frame[likeliest].duplicated().any() else likeliest]
    first = frame.columns[0]
    is_ids = row_label_column(frame) or (first not in unwanted and _looks_like_ids(frame[first], name))
    return [first] if is_ids else []


def _looks_like_ids(column: pd.Series, name: str) -> bool:
    labels = as_labels(column.dropna())
    numbers = pd.to_numeric(labels, errors="coerce")
    if numbers.isna().mean() > 0.5:
        return labels.nunique() > len(column) / 2
    if np.any(numbers % 1 > 0) or labels.nunique() < 0.9 * len(column):
        return False
    # A file usually starts with its site ids. A data frame may as well start with an abundant taxon.
    may_be_taxon = pd.api.types.is_numeric_dtype(column) or headers.TAXON_LABEL.fullmatch(str(column.name))
    if may_be_taxon and not numbers.is_monotonic_increasing:
        raise InputError(
            f"{name}: is the first column, {column.name!r}, a taxon or the site ids? "
            "Name it with --site-column, or put the ids in a column or an index named site."
        )
    return True


def _taxa_in_rows(sheet: Sheet, layout: Layout, options: TableOptions) -> _Grid:
    frame, name = sheet.frame, sheet.name
    labels = as_labels(frame[str(layout.taxon)])
    if labels.isna().any():
        raise InputError(f"{name}: data row {np.argmax(labels.isna()) + 1} has no taxon. Name it or delete it.")
    unwanted = named_non_taxa(options, [*frame.columns, *labels], name)
    is_summary = labels.map(headers.is_summary) & ~labels.isin(unwanted)
    is_fact = (labels.map(headers.describes_sites) | labels.isin(unwanted)) & ~is_summary
    is_taxon = (~is_fact & ~is_summary).to_numpy()
    cells = frame.drop(columns=list(filter(None, {*layout.columns, row_label_column(frame)})))
    about_taxa = {column for column in cells.columns if headers.describes_taxa(column) or column in unwanted}
    summaries = [column for column in cells.columns if headers.is_summary(column) and column not in about_taxa]
    unknown = cells[is_taxon].drop(columns=[*summaries, *about_taxa])
    about_taxa.update(text_columns(unknown, as_list(options.classes)))
    traits = cells.loc[is_taxon, [column for column in cells.columns if column in about_taxa]].reset_index(drop=True)
    cells = cells.drop(columns=[*summaries, *about_taxa])
    sites, taxa = site_ids(cells.columns.to_frame(), name), pd.Index(labels[is_taxon]).rename(None)
    check_size(name, len(sites), taxa.nunique())
    decoded = decode(
        cells[is_taxon], as_list(options.classes), lambda row, column: _cell(name, taxa[row], sites[column])
    )
    facts = pd.DataFrame(cells[is_fact].to_numpy(object).T, sites, list(labels[is_fact]))
    facts = pd.concat([facts, sheet.site_facts.reindex(sites)], axis=1).reset_index(drop=True)
    left_out = [*labels[~is_taxon], *summaries]
    turned = replace(decoded, values=decoded.values.T)
    return _Grid(sites, "site", taxa, turned, facts.loc[:, ~facts.columns.duplicated()], traits, left_out)


def _cell(name: str, taxon: str, site: str) -> str:
    return f"{name}: the value of {taxon!r} at site {site!r}"


def _without_impostors(grid: _Grid) -> _Grid:
    """Leave out the totals, richness, row numbers and years that only their values give away."""
    values = grid.decoded.values
    counters = counter_columns(values)
    is_taxon = ~counters
    is_taxon[is_taxon] = ~derived_columns(values[:, is_taxon] if counters.any() else values)
    is_site = ~derived_columns((values if is_taxon.all() else values[:, is_taxon]).T)
    if is_taxon.all() and is_site.all():
        return grid
    facts = pd.concat([grid.site_facts, pd.DataFrame(values[:, counters], columns=grid.taxa[counters])], axis=1)
    return replace(
        grid,
        sites=grid.sites[is_site],
        taxa=grid.taxa[is_taxon],
        decoded=replace(grid.decoded, values=values[np.ix_(is_site, is_taxon)]),
        site_facts=facts[is_site],
        traits=grid.traits[is_taxon],
        left_out=[*grid.left_out, *grid.taxa[~is_taxon], *grid.sites[~is_site]],
    )
