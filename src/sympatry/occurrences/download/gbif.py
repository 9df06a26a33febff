"""Occurrences from GBIF's download service, which prepares an archive and gives it a DOI."""

import os
import re
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import shapely

from sympatry.core import progress
from sympatry.core.errors import InputError
from sympatry.core.machine import Scratch
from sympatry.core.wording import counted
from sympatry.files.sources import Table, open_tables
from sympatry.occurrences.download import service
from sympatry.occurrences.download.folder import Folder
from sympatry.occurrences.download.places import Place
from sympatry.occurrences.download.service import Service
from sympatry.occurrences.parts.stored import store
from sympatry.occurrences.records.groups import standard_name
from sympatry.occurrences.records.observers import Observers, with_full_names
from sympatry.occurrences.records.settings import ReadSettings

ADDRESS = "https://api.gbif.org"
# The Catalogue of Life, which GBIF's site uses. Without this key the API uses its older taxonomy.
CHECKLIST = "7ddf754f-d193-4cc9-b351-99906754a03b"
_PAUSES_PER_POLL = 5
_MOST_CORNERS = 5_000
_WAITING = ("PREPARING", "RUNNING", "SUSPENDED")
# What is kept of the archive. Its other columns may name people, and `recordedBy` is replaced by a code.
_KEPT = """
gbifID datasetKey occurrenceID license basisOfRecord occurrenceStatus individualCount organismQuantity samplingProtocol
establishmentMeans degreeOfEstablishment informationWithheld dataGeneralizations issue eventDate eventTime year month
day countryCode decimalLatitude decimalLongitude coordinateUncertaintyInMeters coordinatePrecision elevation
distanceFromCentroidInMeters recordedBy
scientificName acceptedScientificName vernacularName taxonRank kingdom phylum class order family genus species
"""
_NUMBERS = ("decimalLatitude", "decimalLongitude", "elevation")

Predicate = dict[str, Any]


def account() -> tuple[str, str]:
    """The user name and password, from the variables that GBIF's own clients read."""
    user, password = os.environ.get("GBIF_USER", ""), os.environ.get("GBIF_PWD", "")
    if not (user and password):
        raise InputError(
            "GBIF needs an account, which is free at gbif.org. Set the environment variables GBIF_USER to its user "
            "name and GBIF_PWD to its password."
        )
    return user, password


def predicate(api: Service, place: Place | None, filters: ReadSettings) -> Predicate:
    """The filters in the language of GBIF's downloads."""
    parts = [
        _compare("HAS_COORDINATE", "equals", "true"),
        _compare("HAS_GEOSPATIAL_ISSUE", "equals", "false"),
        _compare("OCCURRENCE_STATUS", "equals", "PRESENT"),
    ]
    if place:
        parts.append({"type": "within", "geometry": _outline(place)})
    if filters.bbox:
        west, south, east, north = filters.bbox
        parts.append(_between("DECIMAL_LATITUDE", south, north))
        parts.append(_between("DECIMAL_LONGITUDE", west, east) | {"type": "and" if west < east else "or"})
    if filters.include:
        parts.append(_among(api, filters.include))
    if filters.exclude:
        parts.append({"type": "not", "predicate": _among(api, filters.exclude)})
    if filters.since:
        parts.append(_compare("EVENT_DATE", "greaterThanOrEquals", filters.since))
    if filters.until:
        parts.append(_compare("EVENT_DATE", "lessThanOrEquals", filters.until))
    if filters.species_only:
        parts.append({"type": "isNotNull", "parameter": "SPECIES_KEY"})
    if filters.max_accuracy:
        key = "COORDINATE_UNCERTAINTY_IN_METERS"
        either = [{"type": "isNull", "parameter": key}, _compare(key, "lessThanOrEquals", filters.max_accuracy)]
        parts.append({"type": "or", "predicates": either})
    return {"type": "and", "predicates": parts}


def request_download(api: Service, search: Predicate) -> str:
    """Ask for an archive, and return its key."""
    user, password = account()
    body: dict[str, Any] = {"creator": user, "format": "DWCA", "checklistKey": CHECKLIST, "predicate": search}
    if email := os.environ.get("GBIF_EMAIL"):
        body |= {"sendNotification": True, "notificationAddresses": [email]}
    key = api.post("/v1/occurrence/download/request", body, user, password)
    if not re.fullmatch(r"[\w-]+", key):
        raise InputError("GBIF sent no key for the download. Check your connection, and try again.")
    return key


def await_download(api: Service, folder: Folder) -> dict[str, Any]:
    """Wait until the archive is ready, and return what GBIF says of it."""
    key = folder.recall("key")
    progress.tell(f"GBIF is preparing download {key}, which takes minutes to hours. It is safe to stop and rerun.")
    with progress.stage("Waiting for GBIF"):
        while (about := api.get(f"/v1/occurrence/download/{key}"))["status"] in _WAITING:
            time.sleep(_PAUSES_PER_POLL * service.PAUSE_SECONDS)
    if about["status"] != "SUCCEEDED":
        folder.remember(search=None)
        raise InputError(f"GBIF's download {key} ended as {about['status']}. Run the command again to ask anew.")
    if not about["totalRecords"]:
        folder.remember(search=None)
        raise InputError("GBIF has no such records. Check the place or box, and loosen the filters.")
    return dict(about)


def save_occurrences(api: Service, folder: Folder, about: dict[str, Any]) -> int:
    """Fetch the archive, write its records without anyone's name, and count them."""
    key = folder.recall("key")
    archive = folder.work / f"{key}.zip"
    progress.tell(f"{counted(about['totalRecords'], 'record')} to fetch from GBIF, in {about['size'] / 1e6:,.1f} MB.")
    with progress.stage("Downloading", about["size"]) as advance:
        api.fetch_file(f"/v1/occurrence/download/request/{key}", archive, about["size"], advance)
    with progress.stage("Unpacking"):
        return _unpack(archive, folder)


def _unpack(archive: Path, folder: Folder) -> int:
    try:
        table = open_tables(archive)[0]
        columns = [name for name in _KEPT.split() if name in table.columns]
        count = folder.write_records(columns, _anonymous_rows(table, columns))
    except InputError:
        archive.unlink()
        raise InputError("GBIF's archive arrived damaged. Run the same command again to fetch it anew.") from None
    archive.unlink()
    return count


def _anonymous_rows(table: Table, columns: list[str]) -> Iterator[tuple[object, ...]]:
    people = _observer_codes(table) if "recordedBy" in columns else None
    for part in table.read([table.columns.index(name) for name in columns]):
        cells = {name: part[str(table.columns.index(name))].to_pylist() for name in columns}
        if people:
            cells["recordedBy"] = list(islice(people, len(part)))
        for name in cells.keys() & _NUMBERS:
            cells[name] = [float(cell) if cell else None for cell in cells[name]]
        yield from zip(*cells.values(), strict=True)


def _observer_codes(table: Table) -> Iterator[int | None]:
    """A number for each row's observer. Spellings of one name are joined as in reading, which will not see them."""
    observers, codes = Observers(), {0: 0}
    scratch, parts = Scratch(), table.read([table.columns.index("recordedBy")])
    stored = [store(scratch, {"observer": observers.encode(part.column(0))})["observer"] for part in parts]
    full_names = observers.full_names()
    for hashes in stored:
        people = with_full_names(hashes.read(), full_names).tolist()
        yield from (codes.setdefault(person, len(codes)) or None for person in people)


def _compare(key: str, relation: str, value: object) -> Predicate:
    return {"type": relation, "key": key, "value": str(value)}


def _between(key: str, low: float, high: float) -> Predicate:
    ends = [_compare(key, "greaterThanOrEquals", low), _compare(key, "lessThanOrEquals", high)]
    return {"type": "and", "predicates": ends}


def _among(api: Service, groups: tuple[str, ...]) -> Predicate:
    keys = []
    for group in groups:
        match = api.get("/v2/species/match", scientificName=standard_name(group), checklistKey=CHECKLIST)
        # A looser match may be a higher taxon, which would bring far more than was asked for.
        if match["diagnostics"]["matchType"] != "EXACT":
            nearest = f" Its nearest is {match['usage']['canonicalName']!r}." if match.get("usage") else ""
            raise InputError(f"GBIF has no one group {group!r}.{nearest} Give a name from the Catalogue of Life.")
        keys.append(str(match.get("acceptedUsage", match["usage"])["key"]))
    return {"type": "in", "key": "TAXON_KEY", "values": keys, "checklistKey": CHECKLIST}


def _outline(place: Place) -> str:
    """The place as WKT. Its corners run anticlockwise: GBIF takes the other way round for all the world but it."""
    if not place.outline:
        raise InputError(f"{place.name} has no outline to send to GBIF. Give a box with --bbox.")
    exact = shapely.make_valid(shapely.geometry.shape(place.outline), method="structure", keep_collapsed=False)
    outline, degrees = exact, 1e-4
    while shapely.get_num_coordinates(outline) > _MOST_CORNERS:
        # Widened first, so that a simpler outline loses no record.
        widened = exact.simplify(degrees).buffer(3 * degrees, quad_segs=2).simplify(degrees)
        outline, degrees = widened.intersection(shapely.box(-180, -90, 180, 90)), 2 * degrees
    return str(shapely.to_wkt(shapely.orient_polygons(shapely.set_precision(outline, 1e-6))))
