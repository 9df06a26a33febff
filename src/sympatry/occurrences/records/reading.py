"""Reading and cleaning occurrence records."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from sympatry.core.errors import InputError
from sympatry.core.machine import memory_budget
from sympatry.core.options import takes
from sympatry.files.cells import header_key
from sympatry.files.runs import PREPARED_FILE
from sympatry.files.sources import Table, TableSource, open_tables
from sympatry.occurrences.parts.runner import Runner, return_memory
from sympatry.occurrences.parts.stored import Batch
from sympatry.occurrences.records.collection import Records
from sympatry.occurrences.records.columns import ColumnPlan, plan_table, require_chosen_columns
from sympatry.occurrences.records.open_data import lists_taxa
from sympatry.occurrences.records.options import PrepareOptions, ReadOptions
from sympatry.occurrences.records.prepared import is_prepared, open_prepared
from sympatry.occurrences.records.providers import OPEN_DATA
from sympatry.occurrences.records.raw import read_raw
from sympatry.occurrences.records.receipt import citation_settings
from sympatry.occurrences.records.selecting import select
from sympatry.occurrences.records.settings import ReadSettings, check_options
from sympatry.occurrences.records.taxa import merge, renamed
from sympatry.occurrences.records.unfiltered import UnfilteredRecords

RecordSource: TypeAlias = TableSource | Sequence[TableSource] | Records

_ONLY_FOR_RAW = {"columns", "date_order", "crs"}


@takes(ReadOptions)
def read_records(options: ReadOptions) -> Records:
    """Read occurrence records and drop those that would mislead, counting each reason in `dropped`.

    iNaturalist, GBIF, Darwin Core, eBird and ALA files need no options, nor does any table with plainly named columns
    for the name, latitude and longitude.

    Returns:
        The clean records, which every function on records takes.

    Examples:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"species": ["Rosa canina L."], "latitude": [48.2], "longitude": [16.4]})
        >>> sympatry.read_records(table).taxa["taxon"].tolist()
        ['Rosa canina']
    """
    return read_on(None, options)


def read_on(cluster: Runner | None, options: ReadOptions) -> Records:
    """As `read_records`, with the help of any cluster."""
    source, settings = options.source, check_options(options)
    if isinstance(source, Records):
        if not settings.saved.keys() - _ONLY_FOR_RAW:
            return replace(source, memory=settings.memory) if settings.memory else source
        settings = replace(settings, memory=settings.memory or source.memory)
    runner = Runner(memory_budget(settings.memory))
    if isinstance(source, Records):
        unfiltered = _with_synonyms(source._reopened(), settings)
    else:
        sources = _distinct_sources(source)
        if cluster and all(map(_is_path, sources)):  # A table in memory would have to be sent whole.
            paths = [Path(one).expanduser().absolute() for one in filter(_is_path, sources)]
            sources, cluster = [*paths], cluster.with_files(_files_in(paths))
        else:
            cluster = None
        unfiltered = _open(sources, settings, cluster or runner, preparing=isinstance(options, PrepareOptions))
        runner = cluster if cluster and unfiltered.raw else runner  # Prepared records are one stream.
    records = select(unfiltered, settings, runner)
    del unfiltered
    return_memory()
    return records


def _files_in(paths: list[Path]) -> Iterator[Path]:
    return (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())


def _with_synonyms(clean: UnfilteredRecords, settings: ReadSettings) -> UnfilteredRecords:
    if not settings.synonyms:
        return clean
    taxa, codes = merge(renamed(clean.taxa, settings.synonyms), np.ones(len(clean.taxa), int))
    if codes.min() < 0:
        raise InputError(f"The accepted name of {clean.taxa['taxon'][codes.argmin()]!r} names no species or genus.")

    def load(lot: Any) -> Batch:
        batch = clean.load(lot)
        return batch | {"taxon": codes[batch["taxon"]]}

    return replace(clean, taxa=taxa, load=load)


def _open(sources: list[TableSource], settings: ReadSettings, runner: Runner, *, preparing: bool) -> UnfilteredRecords:
    cited = citation_settings(filter(_is_path, sources))
    plans: list[ColumnPlan] = []
    prepared: list[Table] = []
    taxon_list, notes = None, list[str]()
    opened = [open_tables(_with_coordinates(one)) for one in sources]
    require_chosen_columns([table for tables in opened for table in tables if not is_prepared(table)], settings)
    for tables in opened:
        refusals = []
        for table in tables:
            if is_prepared(table):
                prepared.append(table)
            elif lists_taxa(table):
                taxon_list = table
            else:
                try:
                    plans.append(plan_table(table, settings))
                except InputError as refusal:
                    refusals.append(refusal)
                    notes.append(f"Skipped {table.name}, which lacks a column for names or for coordinates.")
        if len(refusals) == len(tables):
            raise refusals[0]
    if prepared and plans and len(sources) == 1 and _is_path(sources[0]):
        # Records prepared into their own folder lie beside the originals, which `prepare` reads again.
        folder, names = Path(sources[0]).expanduser(), {plan.table.name for plan in plans}
        if preparing and names & set(open_prepared(prepared[0]).inputs):
            prepared = []
        elif _prepared_is_current(folder, prepared[0], names):
            plans = []
    if prepared:
        if plans or len(prepared) > 1:
            raise InputError(
                f"{prepared[0].name} holds prepared records, in which repeats cannot be found. "
                "Give it alone, or prepare all the original files together in a folder of their own."
            )
        return _with_synonyms(open_prepared(prepared[0]), settings)
    if not plans:
        raise InputError("That is the list of taxa of iNaturalist Open Data. Give observations.csv with it.")
    if taxon_list is None and any(plan.provider is OPEN_DATA and "scientific" not in plan.roles for plan in plans):
        taxon_list = _taxon_list_beside(sources)
    raw = read_raw(plans, taxon_list, settings, notes, runner)
    return replace(raw, settings={**raw.settings, **cited})


def _prepared_is_current(folder: Path, prepared: Table, originals: set[str]) -> bool:
    """Whether the prepared records in a folder were made from these files of it, as they are now."""
    paths = [folder / name.split("/")[0] for name in (PREPARED_FILE, *originals)]
    if not originals <= set(open_prepared(prepared).inputs) or not all(path.exists() for path in paths):
        return False
    return max(paths, key=lambda path: path.stat().st_mtime_ns) == paths[0]


def _with_coordinates(source: TableSource) -> TableSource:
    """A GeoDataFrame's points as columns, unless it has columns of latitude and longitude already."""
    if not hasattr(source, "active_geometry_name") or not isinstance(source, pd.DataFrame):
        return source
    frame: Any = source
    table = pd.DataFrame(frame).drop(columns=frame.select_dtypes("geometry").columns)
    if frame.active_geometry_name is None or {"decimallatitude", "latitude", "lat"} & set(map(header_key, table)):
        return table
    points = frame.geometry.where(frame.geom_type == "Point")
    points = points.to_crs(4326) if points.crs else points
    return table.assign(decimalLongitude=points.x.to_numpy(), decimalLatitude=points.y.to_numpy())


def _distinct_sources(source: TableSource | Sequence[TableSource]) -> list[TableSource]:
    one = (
        isinstance(source, str | Mapping | io.IOBase)
        or hasattr(source, "__arrow_c_stream__")
        or not isinstance(source, Iterable)
    )
    sources: list[TableSource] = [source] if one else list(source)  # type: ignore[list-item, arg-type]
    if not sources:
        raise InputError("No records were given. Give at least one file, folder or table.")
    places = [os.path.realpath(Path(one).expanduser()) if _is_path(one) else id(one) for one in sources]
    return list(dict(zip(places, sources, strict=True)).values())


def _is_path(source: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike)


def _taxon_list_beside(sources: list[TableSource]) -> Table:
    for source in filter(_is_path, sources):
        for path in sorted(Path(source).expanduser().parent.glob("taxa.*")):
            if lists_taxa(table := open_tables(path)[0]):
                return table
    raise InputError("iNaturalist Open Data has its names in taxa.csv. Give that file too, or put it beside the other.")
