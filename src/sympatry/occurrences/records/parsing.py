"""Turning one table's rows into numbers, batch by batch. Text is judged once per distinct value."""

import threading
from collections.abc import Callable, Iterator
from functools import cache, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.machine import Scratch, map_threads
from sympatry.files.cells import distinct, floats, floats_if_plain, header_key, plain_numbers, text, whole_numbers
from sympatry.files.dates import NO_DAY, DateOrder, days, find_date_order
from sympatry.occurrences.parts.stored import Batch, Stored, store, text_column
from sympatry.occurrences.records.columns import NAME_ROLES, ColumnPlan
from sympatry.occurrences.records.coordinates import (
    ToDegrees,
    find_system,
    read_coordinates,
    refuse_swapped,
    swap_evidence,
)
from sympatry.occurrences.records.hashing import combined, text_hashes
from sympatry.occurrences.records.labels import LABEL_ROLES, Labels
from sympatry.occurrences.records.links import Site
from sympatry.occurrences.records.observers import Observers
from sympatry.occurrences.records.options import GRADES
from sympatry.occurrences.records.places import place_keys
from sympatry.occurrences.records.providers import INATURALIST, OPEN_DATA, Identifier
from sympatry.occurrences.records.repeats import ID_COLUMNS
from sympatry.occurrences.records.rules import OBSCURED_METRES, Rule
from sympatry.occurrences.records.settings import ReadSettings
from sympatry.occurrences.records.times import NO_MINUTE, local_minutes

_SMALLEST_BATCH = 100_000
# Metres from a centroid within which a record is taken to be on it. GBIF advises the first.
_NEAR_CENTROID, _ON_CENTROID = 2000, 100


class TableParser:
    """Parses one table. With `identified`, batches carry the ids by which repeats are found.

    Records with one `origin` and one name of a data set share a `dataset`.

    Attributes:
        unread: By role, an example of a cell that could not be understood.
    """

    def __init__(
        self,
        plan: ColumnPlan,
        settings: ReadSettings,
        labels: Labels,
        observers: Observers,
        *,
        origin: str,
        identified: bool,
    ) -> None:
        self._observers, self._origin = observers, text_hashes(pa.array([origin]))
        self._plan, self._settings, self._labels, self._identified = plan, settings, labels, identified
        self._to_degrees: ToDegrees | None = None
        self._lock = threading.Lock()
        self._found_order: DateOrder | None = None
        self.unread: dict[str, str] = {}

    def store(self, scratch: Scratch, threads: int) -> Iterator[dict[str, Stored]]:
        """Parse the table into scratch files, a batch at a time."""

        def parse(part: pa.Table) -> tuple[dict[str, Stored], Integers]:
            batch = self._parse(part)
            return store(scratch, batch), np.array(swap_evidence(batch["longitude"], batch["latitude"]))

        evidence = np.zeros(3, np.int64)
        for stored, found in map_threads(parse, self._parts(), threads):
            evidence += found
            yield stored
        refuse_swapped(evidence[0], evidence[1], evidence[2], self._plan.table.name)

    def _parts(self) -> Iterator[pa.Table]:
        for part in _gathered(self._plan.table.read(self._plan.wanted)):
            if not self._plan.table.typed and all(column.null_count for column in part.columns):
                part = part.filter(reduce(pc.or_, (column.is_valid() for column in part.columns)))
            if self._to_degrees is None:
                x_header = header_key(self._plan.table.columns[self._plan.roles["longitude"]])
                x, y = self._coordinates(part)
                named = bool(self._plan.chosen & {"latitude", "longitude"})
                self._to_degrees = find_system(x, y, self._settings.crs, self._plan.table.name, x_header, named=named)
            if len(part):
                yield part

    def _coordinates(self, part: pa.Table) -> tuple[Floats, Floats]:
        values = {}
        for role in ("longitude", "latitude"):
            values[role], unread = read_coordinates(part[str(self._plan.roles[role])])
            if unread:
                self.unread[role] = min(unread, self.unread.get(role, unread))
        return values["longitude"], values["latitude"]

    def _parse(self, part: pa.Table) -> Batch:
        plan, rows = self._plan, len(part)
        columns = {role: part[str(place)] for role, place in plan.roles.items()}
        longitude, latitude = self._coordinates(part)
        if self._to_degrees:
            longitude, latitude = self._to_degrees(longitude, latitude)
        environment = np.empty((rows, len(self._settings.environment)), np.float32)
        for place, name in enumerate(self._settings.environment):
            environment[:, place] = self._numbers(part, plan.environment.get(name))
        batch: Batch = {
            "taxon": self._labels.encode(
                {role: columns[role] for role in LABEL_ROLES if role in columns}, plan.provider
            ),
            "latitude": latitude,
            "longitude": longitude,
            "observer": self._observers.encode(columns["observer"])
            if "observer" in columns
            else np.zeros(rows, np.uint64),
            "day": self._days(columns, rows),
            "minute": _minutes(columns, longitude),
            "accuracy": self._numbers(part, plan.roles.get("accuracy")),
            "quality": _grades(columns["quality"]) if "quality" in columns else np.full(rows, -1, np.int8),
            "environment": environment,
            "dataset": np.repeat(self._origin, rows),
        }
        if "dataset" in columns:
            cells, places = distinct(columns["dataset"])
            batch["dataset"] ^= text_hashes(cells)[places]
        reach = np.where(np.isnan(batch["accuracy"]), _NEAR_CENTROID, _ON_CENTROID)
        batch["on_centroid"] = self._numbers(part, plan.roles.get("centroid")) < reach
        read_ids = cache(lambda place, pattern: _read_ids(part[str(place)], pattern))
        batch |= self._references(read_ids, rows)
        from_inaturalist = np.full(rows, plan.provider in (INATURALIST, OPEN_DATA))
        if self._identified:
            for name, ways in zip(ID_COLUMNS, plan.identifiers, strict=True):
                batch[name] = np.zeros(rows, np.uint64)
                for identifier, place in reversed(ways):
                    found, ids = _id_hashes(identifier, read_ids(place, identifier.pattern), columns, batch)
                    batch[name][found] = ids
                    from_inaturalist |= found & (identifier.namespace == "inaturalist")
            batch["revision"] = _revisions(columns.get("revision"), rows)
        batch["rule"] = self._rules(part, batch, from_inaturalist)
        batch["place"] = place_keys(latitude, longitude, batch["rule"] == Rule.KEPT)
        return batch

    def _references(self, read_ids: Callable[[int, str], pa.Array], rows: int) -> Batch:
        ids, sites = pa.nulls(rows, pa.string()), np.full(rows, Site.NONE, np.int8)
        for reference, place in self._plan.references:
            if ids.null_count:
                found = read_ids(place, reference.pattern)
                sites[pc.and_(ids.is_null(), found.is_valid()).to_numpy(zero_copy_only=False)] = reference.site
                ids = pc.coalesce(ids, found)
        return {"site": sites, "id": text_column(ids)}

    def _rules(self, part: pa.Table, batch: Batch, from_inaturalist: Flags) -> Integers:
        latitude, longitude = batch["latitude"], batch["longitude"]
        broken = [
            (Rule.ZERO, (latitude == 0) & (longitude == 0)),
            (Rule.NO_PLACE, ~((np.abs(latitude) <= 90) & (np.abs(longitude) <= 180))),
        ]
        flagged = {exclusion.header: place for exclusion, place in reversed(self._plan.exclusions)}
        if "coordinatesobscured" not in flagged:
            broken.append((Rule.OBSCURED, from_inaturalist & (batch["accuracy"] >= OBSCURED_METRES)))
        for exclusion, place in self._plan.exclusions:
            cells, places = distinct(part[str(place)])
            matches = pc.match_substring_regex(cells, exclusion.pattern, ignore_case=True).fill_null(False)
            flags = matches.to_numpy(zero_copy_only=False)[places]
            if exclusion.unless in flagged:
                cells, places = distinct(part[str(flagged[exclusion.unless])])
                flags &= cells.is_null().to_numpy(zero_copy_only=False)[places]
            broken.append((exclusion.rule, flags))
        rules = np.full(len(part), Rule.KEPT, np.int8)
        for rule, flags in sorted(broken, key=lambda pair: -pair[0]):
            rules[flags] = rule
        return rules

    def _numbers(self, part: pa.Table, place: int | None) -> Floats:
        if place is None:
            return np.full(len(part), np.nan, np.float32)
        column, table = part[str(place)], self._plan.table
        values = None if table.decimal in (",", ";") else floats_if_plain(column)
        if values is None:
            cells, places = distinct(column)
            scale = np.where(pc.ends_with(cells, "km").fill_null(False), 1000, 1)
            cells = pc.replace_substring_regex(cells, r"^[±~<>] ?| ?(k?m|meters|metres)$", "")
            values = (scale * floats(plain_numbers(cells, table.decimal, self._plan.where(place))))[places]
        return np.where(np.abs(values) < 1e38, values, np.nan).astype(np.float32)

    def _days(self, columns: dict[str, pa.ChunkedArray], rows: int) -> Integers:
        result: Integers = np.full(rows, NO_DAY, np.int32)
        yearless = np.ones(rows, bool)
        # Where given, these three are in local time and are blank where the date is vague.
        if "year" in columns:
            parts = [whole_numbers(text(columns[role])) for role in ("year", "month", "day")]
            cells, places = distinct(pc.binary_join_element_wise(*parts, "-"))
            result = days(cells, lambda: "dmy")[places]
            yearless = parts[0].is_null().to_numpy(zero_copy_only=False)
        if "date" in columns and yearless.any():
            cells, places = distinct(columns["date"].filter(yearless) if "year" in columns else columns["date"])
            found = days(cells, self._date_order)
            result[yearless] = found[places]
            if np.all(found == NO_DAY) and cells.null_count < len(cells):
                self.unread["date"] = cells.drop_null()[0].as_py()
        return result

    def _date_order(self) -> DateOrder:
        with self._lock:
            self._found_order = self._found_order or self._find_date_order()
            return self._found_order

    def _find_date_order(self) -> DateOrder:
        place = self._plan.roles["date"]
        parts = (distinct(part.column(0))[0] for part in self._plan.table.read([place]))
        return find_date_order(parts, self._plan.where(place), self._settings.date_order)


def _gathered(parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Parts joined until they are worth a thread."""
    pending: list[pa.Table] = []
    for part in parts:
        pending.append(part)
        if sum(map(len, pending)) >= _SMALLEST_BATCH:
            yield pa.concat_tables(pending)
            pending = []
    if pending:
        yield pa.concat_tables(pending)


def _minutes(columns: dict[str, pa.ChunkedArray], longitude: Floats) -> Integers:
    minutes: Integers = np.full(len(longitude), NO_MINUTE, np.int16)
    for role in ("time", "date"):
        if role in columns and (unknown := minutes == NO_MINUTE).any():
            cells = columns[role] if unknown.all() else columns[role].filter(unknown)
            minutes[unknown] = local_minutes(cells, longitude[unknown], is_date=role == "date")
    return minutes


def _grades(column: pa.ChunkedArray) -> Integers:
    cells, places = distinct(column)
    grades = pc.index_in(pc.replace_substring(pc.utf8_lower(cells), " ", "_"), pa.array(GRADES))
    return np.asarray(grades.fill_null(-1).to_numpy(), np.int8)[places]


def _read_ids(column: pa.ChunkedArray, pattern: str) -> pa.Array:
    ids = whole_numbers(text(column))
    if pattern:
        return pc.struct_field(pc.extract_regex(ids, pattern), "id")
    return pc.if_else(pc.ascii_is_decimal(ids), ids, None)  # A spreadsheet's 3.1E+09 is no longer an id.


def _id_hashes(
    identifier: Identifier, ids: pa.Array, columns: dict[str, pa.ChunkedArray], batch: Batch
) -> tuple[Flags, Integers]:
    """Which rows have an id, and a hash of each."""
    found = ids.is_valid().to_numpy(zero_copy_only=False)
    hashes: Integers = text_hashes(pc.utf8_lower(ids.drop_null())) ^ text_hashes(pa.array([identifier.namespace]))
    for field in identifier.along:
        if field == "name":
            cells, places = distinct(next(columns[role] for role in NAME_ROLES if role in columns))
            hashes = combined(hashes, text_hashes(cells)[places][found])
        else:
            hashes = combined(hashes, batch[field][found])
    return found, hashes


def _revisions(column: pa.ChunkedArray | None, rows: int) -> Integers:
    """When each record was last changed, as digits that sort, or 0."""
    if column is None:
        return np.zeros(rows, np.int64)
    stamps = pc.utf8_slice_codeunits(column.cast(pa.string()), 0, 19)
    stamps = pc.if_else(pc.match_substring_regex(stamps, r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d$"), stamps, None)
    for mark in (16, 13, 10, 7, 4):  # Cutting the marks out by place is several times quicker than by pattern.
        stamps = pc.binary_replace_slice(stamps, mark, mark + 1, "")
    return np.asarray(stamps.cast(pa.int64()).fill_null(0).to_numpy())
