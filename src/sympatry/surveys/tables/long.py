"""Reading a table with a row for each taxon at each site."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sympatry.core.arrays import Integers
from sympatry.core.errors import InputError
from sympatry.core.wording import counted
from sympatry.files.reading import header_key
from sympatry.surveys.tables import headers
from sympatry.surveys.tables.codes import decode
from sympatry.surveys.tables.community import Community, check_size
from sympatry.surveys.tables.layouts import Layout
from sympatry.surveys.tables.merging import merge_repeats
from sympatry.surveys.tables.non_taxa import named_non_taxa
from sympatry.surveys.tables.options import TableOptions, as_list
from sympatry.surveys.tables.sheets import Sheet
from sympatry.surveys.tables.sites import (
    as_labels,
    constant_within,
    listed,
    named_site_column,
    row_label_column,
    site_ids,
    without_totals,
)


def read_long(sheet: Sheet, layout: Layout, options: TableOptions) -> Community:
    frame, name = sheet.frame, sheet.name
    if layout.taxon is None:
        raise InputError(f"{name}: which of {listed(frame.columns)} names the taxa? Say so with --taxon-column.")
    names = as_labels(frame[layout.taxon])
    unwanted = named_non_taxa(options, [*frame.columns, *names.dropna().unique()], name)
    layout, others = _with_roles(sheet, layout, unwanted)
    frame, total_sites = without_totals(frame, layout.site[0])
    frame, total_taxa = without_totals(frame, str(layout.taxon))
    rows, sites = pd.factorize(site_ids(frame[list(layout.site)], name))
    site_facts = constant_within(frame[others], rows).set_axis(sites)

    # A row with a site and nothing else says that the site was searched and found empty.
    names = names[frame.index]
    if layout.value:
        nameless = names.isna() & ~as_labels(frame[layout.value].astype(object).fillna(0)).eq("0")
        if nameless.any():
            raise InputError(f"{name}: a row of site {sites[rows[np.argmax(nameless)]]!r} has a value but no taxon.")
    named = (names.notna() & ~names.isin(unwanted)).to_numpy()
    left_out = [*total_sites, *total_taxa, *names[~named].dropna().unique()]
    frame, rows = frame[named], rows[named]
    columns, taxa = pd.factorize(names[named], sort=True)
    check_size(name, len(sites), len(taxa))
    if (alike := taxa.str.casefold().str.split().str.join(" ").duplicated(keep=False)).any():
        raise InputError(
            f"{name} has taxa that differ only in case or spacing: {listed(taxa[alike])}. Spell them alike."
        )

    decoded = decode(
        frame[[layout.value]] if layout.value else pd.DataFrame(np.ones(len(frame))),
        as_list(options.classes),
        lambda row, _: f"{name}: the value of {taxa[columns[row]]!r} at site {sites[rows[row]]!r}",
    ).with_absence()
    places = rows * len(taxa) + columns
    repeats = int(pd.Index(places).duplicated().sum())
    if repeats and not options.repeats:
        _refuse_occasions(frame[others], rows, layout, name)
    repeat = f"In {name}, {counted(repeats, 'row', 'repeats')} a taxon at a site"
    values, merged = merge_repeats(decoded, places, len(sites) * len(taxa), layout, repeat)
    read_as = f"The values are from {layout.value!r}" if layout.value else "Each row is a presence"
    notes = [f"{read_as}, and a taxon with no row at a site is absent there.", merged, *decoded.notes]
    notes += [f"Did not take for a site or a taxon: {listed(left_out)}."] if left_out else []
    about_taxa = [column for column in others if not headers.may_describe_sites(column)]
    return Community(
        name=name,
        sites=sites.rename("site"),
        site_column=",".join(layout.site),
        taxa=taxa,
        values=values.reshape(len(sites), len(taxa)),
        classes=decoded.classes,
        site_facts=site_facts[[fact for fact in site_facts.columns if not headers.describes_taxa(fact)]],
        traits=constant_within(frame[about_taxa], columns).set_axis(taxa),
        notes=tuple(filter(None, notes)),
    )


def _with_roles(sheet: Sheet, layout: Layout, unwanted: set[str]) -> tuple[Layout, list[str]]:
    """The layout with its columns of sites and values, and the columns that have no role."""
    frame, name = sheet.frame, sheet.name
    others = [column for column in frame.columns if column not in layout.columns]
    others = [column for column in others if column != row_label_column(frame)] if len(others) > 2 else others
    if not layout.site:
        if not others:
            raise InputError(f"{name} has taxa but no sites. A long table needs columns named site, taxon and value.")
        site = named_site_column(frame[others])
        rivals = [column for column in others if not _is_value(column) and not headers.describes_taxa(column)]
        if site is None and len(rivals) > 1 + (not any(map(_is_value, others)) and not layout.value):
            raise InputError(f"{name}: which of {listed(rivals)} names the sites? Say so with --site-column.")
        layout = replace(layout, site=(site or (rivals or others)[0],))
    others = [column for column in others if column not in layout.site]
    if layout.value is None:
        unknown = [column for column in others if column not in unwanted and not _has_other_role(column)]
        named = [column for column in unknown if header_key(column) in headers.VALUE_HEADERS]
        named = [column for column in named if header_key(column) == "value"] or named
        candidates = named or list(filter(_is_value, unknown)) or unknown
        if len(candidates) > 1:
            raise InputError(
                f"{name}: which of {listed(candidates)} holds the abundances? Say so with --value-column or, if each "
                "row is just a presence, name them all in --not-taxa."
            )
        layout = replace(layout, value=candidates[0] if candidates else None)
    return layout, [column for column in others if column != layout.value]


def _is_value(header: str) -> bool:
    words = headers.words_of(header)
    return bool(words & {*headers.VALUE_HEADERS, *headers.LARGEST_KEPT, "counts", "catch"})


def _has_other_role(header: str) -> bool:
    is_fact = headers.may_describe_sites(header) or headers.describes_taxa(header)
    return is_fact and not _is_value(header)


def _refuse_occasions(others: pd.DataFrame, sites: Integers, layout: Layout, name: str) -> None:
    for column in others.columns:
        is_occasion = headers.describes_sites(column) and headers.words_of(column) & set(headers.OCCASION_HEADERS)
        if is_occasion and others[column].groupby(sites).nunique().max() > 1:
            site = ",".join(layout.site)
            raise InputError(
                f"{name}: rows of one {site!r} differ in {column!r}. To keep them apart, give --site-column "
                f"{f'{site},{column}'!r}. To merge them, give --repeats sum or --repeats max."
            )
