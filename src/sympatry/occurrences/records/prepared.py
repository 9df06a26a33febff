"""Clean records as one Parquet file, which is quick to read again."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sympatry.core.errors import InputError
from sympatry.files.dates import NO_DAY
from sympatry.files.sources import Table
from sympatry.occurrences.parts.stored import Batch, text_column
from sympatry.occurrences.records.links import Site
from sympatry.occurrences.records.taxa import TEXT_COLUMNS
from sympatry.occurrences.records.times import NO_MINUTE
from sympatry.occurrences.records.unfiltered import UnfilteredRecords

FORMAT_VERSION = 2
_KEY = b"sympatry"
_TYPES = {
    "taxon": np.int32,
    "latitude": np.float64,
    "longitude": np.float64,
    "observer": np.int32,
    "day": np.int32,
    "accuracy": np.float32,
    "quality": np.int8,
    "minute": np.int16,
    "site": np.int8,
    "id": np.str_,
}
_SINCE_VERSION_2 = ("minute", "site", "id")
_GAPS = {"observer": -1, "day": NO_DAY, "quality": -1, "minute": NO_MINUTE, "site": Site.NONE.value, "id": ""}


def is_prepared(table: Table) -> bool:
    """Whether `write_prepared` wrote this table."""
    return _KEY in table.metadata


def write_prepared(records: UnfilteredRecords, path: Path) -> None:
    """Save records, with their taxa and history as JSON in the file's footer."""
    from pyarrow import parquet

    variables = [f"environment:{name}" for name in records.environment]
    types = _TYPES | dict.fromkeys(variables, np.float32)
    schema = pa.schema({name: pa.from_numpy_dtype(kind) for name, kind in types.items()})
    taxa = pa.Table.from_pandas(records.taxa, preserve_index=False)
    about = {
        "format_version": FORMAT_VERSION,
        "rows": records.rows,
        "environment": records.environment,
        "inputs": records.inputs,
        "settings": dict(records.settings),
        "dropped": dict(records.dropped),
        "notes": records.notes,
        "synonyms": dict(records.synonyms),
        "taxa": taxa.to_pydict(),
    }
    with parquet.ParquetWriter(
        path, schema, compression="zstd", use_dictionary=False, write_page_checksum=True
    ) as writer:
        for batch in map(records.load, records.lots):
            batch |= zip(variables, batch["environment"].T, strict=True)
            gaps = {name: batch[name] == gap for name, gap in _GAPS.items()}
            gaps |= {name: np.isnan(batch[name]) for name in ("accuracy", *variables)}
            columns = pa.table({name: batch[name] for name in types}).cast(schema)
            masked = {name: pc.if_else(gaps.get(name, False), None, columns[name]) for name in types}
            writer.write_table(pa.table(masked))
        writer.add_key_value_metadata({_KEY: json.dumps(about, ensure_ascii=False)})


def open_prepared(table: Table) -> UnfilteredRecords:
    """The records of a prepared file, ready to be filtered."""
    damaged = InputError(f"{table.name} is damaged or was changed by another program. Run sympatry prepare again.")
    try:
        about = json.loads(table.metadata[_KEY])
        version = about["format_version"]
        if version > FORMAT_VERSION:
            raise InputError(
                f"{table.name} is in format version {version}, and this sympatry reads up to {FORMAT_VERSION}. "
                "Upgrade sympatry, or prepare the records again with this one."
            )
        if version == 1:
            about["taxa"] |= _lower_ranks(about["taxa"]["lineage"])
        types = {**dict.fromkeys(TEXT_COLUMNS, "str"), "inaturalist_id": "Int64"}
        taxa = pd.DataFrame({name: pd.array(about["taxa"][name], dtype=kind) for name, kind in types.items()})
        places = {name: table.columns.index(name) for name in _TYPES if version > 1 or name not in _SINCE_VERSION_2}
        variables = [table.columns.index(f"environment:{name}".strip()) for name in about["environment"]]
        return UnfilteredRecords(
            lots=table.read([*places.values(), *variables]),
            load=partial(_batch, places, variables, len(taxa), damaged),
            rows=about["rows"],
            taxa=taxa,
            environment=tuple(about["environment"]),
            inputs=tuple(about["inputs"]),
            notes=tuple(about["notes"]),
            settings=dict(about["settings"]),
            dropped=dict(about["dropped"]),
            synonyms=dict(about["synonyms"]),
        )
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise damaged from error


def _lower_ranks(lineages: list[str]) -> dict[str, list[str]]:
    """Version 1 kept families and orders among the other groups, where only a family can be told by its ending."""
    families = pd.Series(lineages, dtype="str").str.extract(r"(\w+(?:idae|aceae))\b", expand=False).fillna("")
    return {"family": families.tolist(), "order": [""] * len(lineages)}


def _batch(places: dict[str, int], variables: list[int], taxa: int, damaged: InputError, part: pa.Table) -> Batch:
    batch = {}
    for name, kind in _TYPES.items():
        column = part[str(places[name])] if name in places else pa.nulls(len(part), pa.from_numpy_dtype(kind))
        column = column.fill_null(_GAPS[name]) if name in _GAPS else column
        batch[name] = text_column(column) if name == "id" else np.asarray(column, kind)
    values = [part[str(place)].to_numpy() for place in variables]
    batch["environment"] = np.array(values, np.float32).reshape(len(variables), len(part)).T
    inside = (np.abs(batch["latitude"]) <= 90) & (np.abs(batch["longitude"]) <= 180)
    if not np.all(inside & (batch["taxon"] >= 0) & (batch["taxon"] < taxa)):
        raise damaged
    return batch
