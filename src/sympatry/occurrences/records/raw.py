"""Reading providers' tables up to the point where only the user's filters remain."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from sympatry.core import progress
from sympatry.core.arrays import Integers
from sympatry.core.errors import InputError, suggest
from sympatry.core.machine import Scratch
from sympatry.files.cells import header_key
from sympatry.files.sources import Table
from sympatry.occurrences.parts.runner import Runner, return_memory
from sympatry.occurrences.parts.spool import Spool
from sympatry.occurrences.parts.stored import Batch, Stored, store
from sympatry.occurrences.records.columns import ColumnPlan
from sympatry.occurrences.records.copies import Lot
from sympatry.occurrences.records.labels import Labels
from sympatry.occurrences.records.observers import Observers, with_full_names
from sympatry.occurrences.records.open_data import with_names
from sympatry.occurrences.records.options import DEFAULT_MAX_ACCURACY
from sympatry.occurrences.records.parsing import TableParser
from sympatry.occurrences.records.precision import coarseness, find_precision
from sympatry.occurrences.records.providers import ANY_TABLE, INATURALIST
from sympatry.occurrences.records.repeats import mark_repeats, mark_republished
from sympatry.occurrences.records.rules import CENTROID_METRES, Rule
from sympatry.occurrences.records.settings import ReadSettings
from sympatry.occurrences.records.sieve import STORED_COLUMNS
from sympatry.occurrences.records.taxa import describe, merge
from sympatry.occurrences.records.unfiltered import UnfilteredRecords

_TASKS_PER_PROCESS = 3


class _Parsed(NamedTuple):
    """What became of some tables. The labels are numbered for these alone."""

    batches: list[dict[str, Stored]]
    labels: Labels
    observers: Observers
    notes: list[str]


def read_raw(
    plans: list[ColumnPlan], taxon_list: Table | None, settings: ReadSettings, notes: list[str], runner: Runner
) -> UnfilteredRecords:
    """Parse each table once into scratch files, then name the taxa and find the repeats."""
    _require_environment(plans, settings)
    identified = any(ways for plan in plans for ways in plan.identifiers)
    # A provider's files are one data set, in which its ids tell the repeats.
    origins = [str(number) if plan.provider is ANY_TABLE else plan.provider.name for number, plan in enumerate(plans)]
    spool, labels = _read_tables(list(zip(plans, origins, strict=True)), settings, notes, runner, identified=identified)
    collected, counts = labels.collect(), labels.rows
    del labels
    if taxon_list:
        collected = with_names(collected, taxon_list)
        if unlisted := sum(bool(label.inaturalist_id and not label.scientific) for label in collected):
            notes.append(f"{taxon_list.name} lacks {unlisted:,} of the taxon ids. Use the whole list of that snapshot.")
    described = describe(collected, settings.synonyms)
    del collected
    taxa, taxon_of_label = merge(described, counts)
    label_rules = np.select(
        [described["rank"] == "higher", described["taxon"] == ""], [Rule.ABOVE_GENUS, Rule.NAMELESS], Rule.KEPT
    ).astype(np.int8)
    del described
    return_memory()
    lots = [Lot(spool, number) for number, spool in enumerate(spool.lots())] if spool else []
    with progress.stage("Finding repeated records and coarse places"):
        if identified and lots:
            lots = mark_repeats(lots, taxon_of_label, runner)
        if lots and (len(set(origins)) > 1 or any("dataset" in plan.roles for plan in plans)):
            lots = mark_republished(lots, taxon_of_label, runner)
        steps, lots = find_precision(lots, runner)
    return UnfilteredRecords(
        lots=lots,
        load=partial(_load, taxon_of_label, label_rules, steps),
        rows=len(spool) if spool else 0,
        taxa=taxa,
        environment=settings.environment,
        inputs=tuple(sorted(plan.table.name for plan in plans)),
        settings={"max_accuracy": settings.max_accuracy or DEFAULT_MAX_ACCURACY},
        notes=tuple(sorted(notes)),
        raw=True,
    )


def _read_tables(
    tables: list[tuple[ColumnPlan, str]], settings: ReadSettings, notes: list[str], runner: Runner, *, identified: bool
) -> tuple[Spool | None, Labels]:
    """The rows of some tables, each given with its origin, if there are any; and their labels."""
    scratch, labels, observers = Scratch(), Labels(), Observers()
    # Every task has to learn the labels anew, so one process takes all tables in one, and spreads it over its threads.
    count = 1 if runner.processes == 1 else min(len(tables), _TASKS_PER_PROCESS * runner.processes)
    tasks = [tables[first::count] for first in range(count)]
    batches: list[tuple[dict[str, Stored], Stored]] = []
    with progress.stage("Reading records", count if count > 1 else None) as advance:
        for parsed in runner.map(partial(_parse, settings, scratch, runner.threads, identified), tasks):
            codes = store(scratch, {"codes": labels.absorb(parsed.labels)})["codes"]
            observers.absorb(parsed.observers)
            batches += [(batch, codes) for batch in parsed.batches]
            notes += parsed.notes
            advance(1)
        if not batches:
            return None, labels
        spool = Spool.of([batch for batch, _ in batches])
        if len(full_names := observers.full_names()) or count > 1:
            spool |= Spool.of(list(runner.map(partial(_in_common_terms, full_names, scratch), batches)))
    return spool, labels


def _parse(
    settings: ReadSettings, scratch: Scratch, threads: int, identified: bool, tables: list[tuple[ColumnPlan, str]]
) -> _Parsed:
    parsed = _Parsed([], Labels(), Observers(), [])
    for plan, origin in tables:
        parser = TableParser(plan, settings, parsed.labels, parsed.observers, origin=origin, identified=identified)
        parsed.batches.extend(parser.store(scratch, threads))
        parsed.notes.extend(_doubts(plan, settings, parser.unread))
    return parsed


def _in_common_terms(
    full_names: pd.Series, scratch: Scratch, task: tuple[dict[str, Stored], Stored]
) -> dict[str, Stored]:
    """A batch's labels and observers, as all tables together have them."""
    batch, codes = task
    observer = with_full_names(batch["observer"].read(), full_names)
    return store(scratch, {"taxon": codes.read()[batch["taxon"].read()], "observer": observer})


def _load(taxon_of_label: Integers, label_rules: Integers, steps: dict[float, bool], lot: Lot) -> Batch:
    batch = lot.spool.read((*STORED_COLUMNS, "rule", "on_centroid"))
    rules = np.minimum(batch["rule"], label_rules[batch["taxon"]])
    rules[lot.repeats()] = Rule.REPEAT
    radius = np.where(batch["on_centroid"], np.float32(CENTROID_METRES), coarseness(batch, steps, lot.stack_radii()))
    return batch | {"taxon": taxon_of_label[batch["taxon"]], "rule": rules, "radius": radius}


def _require_environment(plans: list[ColumnPlan], settings: ReadSettings) -> None:
    for name in settings.environment:
        if not any(name in plan.environment for plan in plans):
            advice = suggest(name, plans[0].table.columns) or " Name another, or sample a GeoTIFF with --raster."
            raise InputError(f"The records have no column {name!r}.{advice}")


def _doubts(plan: ColumnPlan, settings: ReadSettings, unread: dict[str, str]) -> Iterator[str]:
    if plan.provider.caveat:
        yield plan.provider.caveat
    if header_key(plan.table.columns[plan.roles["longitude"]]).startswith("x") and settings.crs is None:
        yield f"The x and y of {plan.table.name} were taken for degrees of longitude and latitude."
    for role, example in unread.items():
        yield f"{plan.where(plan.roles[role])} has values like {example[:40]!r}, which are not one readable {role}."
    accuracy = plan.table.columns[plan.roles["accuracy"]].lower() if "accuracy" in plan.roles else ""
    flagged = any(
        exclusion.header in ("coordinatesobscured", "obscured", "taxongeoprivacy") for exclusion, _ in plan.exclusions
    )
    if plan.provider == INATURALIST and plan.identifiers[0] and not flagged and "public" not in accuracy:
        yield "An iNaturalist export lacks the column coordinates_obscured, so obscured records may remain. Export it."
