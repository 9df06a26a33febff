"""The last stage of reading, shared by raw and prepared records: filter, sample rasters, and number what is left."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sympatry.core import progress
from sympatry.core.arrays import Integers
from sympatry.core.errors import InputError, suggest
from sympatry.core.machine import Scratch, memory_budget
from sympatry.core.wording import counted, plural
from sympatry.occurrences.parts.runner import Runner
from sympatry.occurrences.parts.spool import Spool
from sympatry.occurrences.parts.stored import Stored, store
from sympatry.occurrences.records.collection import POINT_COLUMNS, Records
from sympatry.occurrences.records.groups import in_groups
from sympatry.occurrences.records.rasters import Raster
from sympatry.occurrences.records.rules import OBSCURED_METRES, WORDING, Rule, list_dropped
from sympatry.occurrences.records.settings import ReadSettings
from sympatry.occurrences.records.sieve import Sieve, Tally
from sympatry.occurrences.records.unfiltered import UnfilteredRecords


def select(unfiltered: UnfilteredRecords, settings: ReadSettings, runner: Runner) -> Records:
    """The records that pass every rule and filter."""
    taxa = unfiltered.taxa
    limit = min(settings.max_accuracy or np.inf, unfiltered.settings.get("max_accuracy", np.inf))
    taxon_rules = _taxon_rules(unfiltered, settings)
    carried = _carried(unfiltered.environment, settings.environment)
    variables = [unfiltered.environment[place] for place in carried]
    for path in settings.rasters:
        with closing(Raster(path)) as raster:
            variables += raster.variables
    _require_distinct(variables)
    sieve = Sieve(unfiltered.load, settings, taxon_rules, limit if unfiltered.raw else settings.max_accuracy, carried)
    tally, batches = Tally.of_nothing(len(taxa), len(variables)), []
    with progress.stage("Cleaning records", unfiltered.rows) as advance:
        for stored, found in runner.with_files(sieve.rasters).map(sieve.sift, unfiltered.lots):
            batches.append(stored)
            tally += found
            advance(int(found.broken.sum()))
    broken, counts, rows = tally.broken, tally.taxa, int(tally.broken[Rule.KEPT])
    dropped = {words: unfiltered.dropped.get(words, 0) + int(broken[rule]) for rule, words in WORDING.items()}
    if broken[Rule.GRIDDED] > broken[Rule.COARSE :].sum() / 2:
        raise _mostly_gridded(tally.radii, int(broken[Rule.COARSE :].sum()))
    _require_something(rows, dropped, unfiltered)
    codes = (np.cumsum(counts > 0) - 1).astype(np.int32)
    hashes = pd.Index(np.union1d(np.zeros(1, np.uint64), tally.observers)) if unfiltered.raw else None
    spool = Spool.of(list(runner.map(partial(_renumber, codes, hashes, sieve.scratch), batches)))
    taxa = taxa.assign(records=counts)[counts > 0].reset_index(drop=True)
    notes = [*unfiltered.notes, *_gaps(variables, tally.measured, rows, len(carried))]
    notes += _idle_filters(unfiltered, settings, graded=tally.graded)
    if tally.antarctic:  # Where the east of both Americas lands when swapped.
        notes.append("Every record lies in the Antarctic. If that is wrong, latitude and longitude are swapped.")
    return Records(
        taxa=taxa.drop(columns="lineage"),
        lineages=taxa["lineage"],
        _spool=spool,
        rows_read=rows + sum(dropped.values()),
        has_observers=len(tally.observers) > 0,
        has_dates=tally.dated,
        environment=tuple(variables),
        memory=memory_budget(settings.memory),
        synonyms={**unfiltered.synonyms, **settings.synonyms},
        settings=_merged_settings(unfiltered.settings, settings.saved) | {"max_accuracy": min(limit, OBSCURED_METRES)},
        inputs=unfiltered.inputs,
        dropped={words: count for words, count in dropped.items() if count},
        notes=tuple(dict.fromkeys(notes)),
    )


def _merged_settings(earlier: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Both sets of filters hold, so one that a new value hides is kept on record."""
    hidden = {f"earlier_{name}": earlier[name] for name in given if earlier.get(name, given[name]) != given[name]}
    hidden.pop("earlier_max_accuracy", None)
    return {**earlier, **hidden, **given}


def _taxon_rules(unfiltered: UnfilteredRecords, settings: ReadSettings) -> Integers:
    taxa = unfiltered.taxa
    rules = np.full(len(taxa) + 1, Rule.KEPT, np.int8)  # The last is for rows with no taxon.
    if settings.species_only:
        rules[:-1][taxa["rank"] != "species"] = Rule.GENUS
    known = [*unfiltered.settings.get("exclude", ()), *unfiltered.settings.get("include", ())]
    if settings.exclude:
        rules[:-1][in_groups(taxa["lineage"], settings.exclude, known)] = Rule.GROUP
    if settings.include:
        rules[:-1][~in_groups(taxa["lineage"], settings.include, known)] = Rule.GROUP
    return rules


def _carried(available: tuple[str, ...], wanted: tuple[str, ...]) -> list[int]:
    for name in wanted:
        if name not in available:
            raise InputError(
                f"These records carry no variable {name!r}.{suggest(name, available)} "
                f"Read the original files again with --environment {name}."
            )
    return [available.index(name) for name in wanted or available]


def _require_distinct(variables: list[str]) -> None:
    for name, count in Counter([*variables, *POINT_COLUMNS, "date", "group"]).items():
        if count > 1:
            raise InputError(f"The name {name!r} is taken by another variable or column. Rename its column or raster.")


def _mostly_gridded(radii: Counter[float], usable: int) -> InputError:
    ordered = sorted(radii)
    covered = np.cumsum([radii[radius] for radius in ordered]) / radii.total()
    radius = ordered[np.searchsorted(covered, 0.9)] + 1
    tile, accuracy = (_rounded_up(metres) for metres in (radius * math.sqrt(2), radius))
    return InputError(
        f"The coordinates are too coarse: {radii.total():,} of {usable:,} records are rounded, on a grid or on a "
        f"centroid, and may lie {accuracy:,} m from where they were made. Taxa of one cell would seem to meet. "
        f"Give --tile {tile} to compare whole cells or, where there is no such option, --max-accuracy {accuracy}."
    )


def _rounded_up(metres: float) -> int:
    unit: int = 10 ** max(int(math.log10(metres)) - 1, 0)
    return math.ceil(metres / unit) * unit


def _require_something(rows: int, dropped: Mapping[str, int], unfiltered: UnfilteredRecords) -> None:
    source = unfiltered.inputs[0] if len(unfiltered.inputs) == 1 else f"the {len(unfiltered.inputs)} files"
    if not rows and not any(dropped.values()):
        raise InputError(f"There are no rows of data in {source}. Export or download the records again.")
    if not rows:
        raise InputError(
            f"No record of {source} is left after cleaning ({list_dropped(dropped)}). "
            + " ".join(
                [*unfiltered.notes[:3], "Check that the columns hold what their headers say, or loosen the filters."]
            )
        )


def _gaps(variables: list[str], measured: Integers, rows: int, from_columns: int) -> Iterator[str]:
    for place, (name, count) in enumerate(zip(variables, measured, strict=True)):
        if not count and place < from_columns:
            raise InputError(f"No record has a number for {name!r}. Choose a numeric column, or sample a raster.")
        if not count:
            raise InputError(f"The raster {name!r} misses every record. Check its extent and its coordinate system.")
        if count < rows:
            yield f"{rows - count:,} of {counted(rows, 'record')} {plural('has', rows - count)} no value of {name}."


def _idle_filters(unfiltered: UnfilteredRecords, settings: ReadSettings, *, graded: bool) -> Iterator[str]:
    if settings.exclude and (unknown := int((unfiltered.taxa["lineage"] == "").sum())):
        yield f"Taxa with no stated group ({unknown:,}) could not be excluded."
    for group in settings.exclude:
        if not in_groups(unfiltered.taxa["lineage"], [group], [group]).any():
            yield f"No taxon is stated to belong to {group}, so excluding it changed nothing."
    if settings.quality and not graded:
        yield "No record that is left has a quality grade, and ungraded records are kept."
    if settings.max_accuracy and settings.max_accuracy > unfiltered.settings.get("max_accuracy", np.inf):
        yield f"Records coarser than {unfiltered.settings['max_accuracy']:g} m were dropped when these were first read."


def _renumber(
    codes: Integers, hashes: pd.Index | None, scratch: Scratch, batch: dict[str, Stored]
) -> dict[str, Stored]:
    """Number the taxa that are left, and replace observers' `hashes` by ranks, which tell nothing of who is who."""
    observer = batch["observer"].read()
    if hashes is not None:
        observer = (hashes.get_indexer(pd.Index(observer)) - 1).astype(np.int32)
    return batch | store(scratch, {"taxon": codes[batch["taxon"].read()], "observer": observer})
