"""Reading a site-by-taxon table of any layout."""

from dataclasses import replace

import numpy as np

from sympatry.core.errors import InputError
from sympatry.core.wording import counted
from sympatry.surveys.tables.community import Community
from sympatry.surveys.tables.layouts import Layout
from sympatry.surveys.tables.long import read_long
from sympatry.surveys.tables.options import TableOptions
from sympatry.surveys.tables.shapes import find_layout
from sympatry.surveys.tables.sheets import read_sheet
from sympatry.surveys.tables.sites import listed
from sympatry.surveys.tables.taxonomy import with_full_names, with_ranks
from sympatry.surveys.tables.wide import read_wide

# Blanks are in doubt where they are more than this share of the cells, and this many times commoner than zeros.
_FEW_BLANKS = 0.01
_BLANKS_PER_ZERO = 4


def read_community(options: TableOptions) -> Community:
    """Read the table that the options name. The first note says what was taken for its taxa and its sites."""
    sheet = read_sheet(options.table, "The table")
    layout = find_layout(sheet, options)
    if layout.taxon:
        sheet = replace(sheet, frame=with_full_names(sheet.frame, layout.taxon))
    community = (read_long if layout.shape == "long" else read_wide)(sheet, layout, options)
    if layout.blank is None:
        community = _with_blanks_settled(community)
    given = {name: getattr(options, name) for name in options.given(TableOptions) if name != "covariates"}
    return replace(
        community,
        traits=with_ranks(community.traits),
        notes=(_what_was_taken(community, layout), *community.notes),
        settings=given | {"classes": list(community.classes) or None},
    )


def _with_blanks_settled(community: Community) -> Community:
    """A blank is missing, unless the table has (almost) no other way to say that a taxon is absent."""
    values = community.values
    if not (blank := np.isnan(values)).any():
        return community
    blanks, zeros = int(blank[~blank.all(axis=1)][:, ~blank.all(axis=0)].sum()), int(np.sum(values == 0))
    if blanks <= max(_BLANKS_PER_ZERO * zeros, _FEW_BLANKS * values.size) or np.any(values < 0):
        return community
    if not zeros and (community.classes[:1] == ("0",) or np.all(values[~blank] == 1)):
        note = "Read blanks as absent, as nothing else in the table marks an absence."
        return replace(community, values=np.nan_to_num(values), notes=(*community.notes, note))
    raise InputError(
        f"{community.name} has {counted(blanks, 'blank cell')} and {zeros:,} with a zero. If a blank means that the "
        "taxon is absent, give --blank zero. If it means that nobody looked, give --blank missing."
    )


def _what_was_taken(community: Community, layout: Layout) -> str:
    taxa = {"columns": "the columns", "rows": "the rows"}.get(str(layout.shape), f"column {layout.taxon!r}")
    sites = f"column {community.site_column!r}" if community.site_column else "the rows, which have no ids"
    return (
        f"Took {counted(len(community.taxa), 'taxon')} from {taxa} ({listed(community.taxa, 3)}) and "
        f"{len(community.sites):,} sites from {'the columns' if layout.shape == 'rows' else sites} "
        f"({listed(community.sites, 3)})"
        f"{f', as {layout.name} writes them' if layout.name else ''}."
    )
