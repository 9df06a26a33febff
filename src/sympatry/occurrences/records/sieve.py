"""Applying the rules and the user's filters to one lot of records, and sampling rasters at those that are left."""

import datetime
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.machine import Scratch
from sympatry.files.dates import NO_DAY
from sympatry.occurrences.parts.stored import Batch, Stored, store
from sympatry.occurrences.records.collection import POINT_COLUMNS
from sympatry.occurrences.records.options import GRADES
from sympatry.occurrences.records.rasters import Raster
from sympatry.occurrences.records.rules import OBSCURED_METRES, Rule
from sympatry.occurrences.records.settings import ReadSettings

STORED_COLUMNS = (*POINT_COLUMNS, "minute", "accuracy", "quality", "site", "id", "environment")


@dataclass(frozen=True)
class Tally:
    """What some lots held. All but the first two describe the records that were kept."""

    broken: Integers  # rows by the first rule that they break
    radii: Counter[float]  # rows that are too coarse, by metres
    taxa: Integers  # records by taxon
    measured: Integers  # values by variable
    observers: Integers  # the distinct known ones
    dated: bool
    graded: bool
    antarctic: bool

    @classmethod
    def of_nothing(cls, taxa: int, variables: int) -> "Tally":
        broken, by_taxon, measured = (np.zeros(size, np.int64) for size in (len(Rule), taxa, variables))
        return cls(broken, Counter(), by_taxon, measured, np.zeros(0, np.uint64), False, False, True)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            broken=self.broken + other.broken,
            radii=self.radii + other.radii,
            taxa=self.taxa + other.taxa,
            measured=self.measured + other.measured,
            observers=pd.unique(np.append(self.observers, other.observers)),
            dated=self.dated or other.dated,
            graded=self.graded or other.graded,
            antarctic=self.antarctic and other.antarctic,
        )


class Sieve:
    """Keeps the records that are no coarser than `limit`, and of their variables those at the places `carried`."""

    def __init__(
        self,
        load: Callable[[Any], Batch],
        settings: ReadSettings,
        taxon_rules: Integers,
        limit: float | None,
        carried: list[int],
    ) -> None:
        self._load, self._settings, self._taxon_rules = load, settings, taxon_rules
        self._limit, self._carried = limit, carried
        self.rasters = [path.absolute() for path in settings.rasters]
        # Taxa and observers are yet to be numbered. The observers' hashes must not outlive that.
        self.scratch, self._unnumbered = Scratch(), Scratch()

    def sift(self, lot: Any) -> tuple[dict[str, Stored], Tally]:
        """Store the records of a lot that pass."""
        batch, radii = self._load(lot), Counter[float]()
        rules = np.minimum(self._taxon_rules[batch["taxon"]], batch.get("rule", Rule.KEPT))
        for rule, flags in self._filters(batch):
            rules[flags & (rules > rule)] = rule
        if raw := "radius" in batch:
            radii.update(batch["radius"][rules == Rule.GRIDDED].round().tolist())
            batch["accuracy"] = np.fmax(batch["accuracy"], np.where(batch["radius"] > 0, batch["radius"], np.nan))
        keep = rules == Rule.KEPT
        kept = {name: batch.pop(name) if keep.all() else batch.pop(name)[keep] for name in STORED_COLUMNS}
        kept["environment"] = np.hstack([kept["environment"][:, self._carried], *self._samples(kept)])
        observers = pd.unique(kept["observer"])
        tally = Tally(
            broken=np.bincount(rules, minlength=len(Rule)),
            radii=radii,
            taxa=np.bincount(kept["taxon"], minlength=len(self._taxon_rules) - 1),
            measured=np.isfinite(kept["environment"]).sum(axis=0),
            observers=observers[observers != (0 if raw else -1)].astype(np.uint64),
            dated=bool(np.any(kept["day"] != NO_DAY)),
            graded=bool(np.any(kept["quality"] >= 0)),
            antarctic=bool(np.all((kept["latitude"] < -60) & (np.abs(kept["longitude"]) <= 90))),
        )
        unnumbered = store(self._unnumbered, {name: kept.pop(name) for name in ("taxon", "observer")})
        return unnumbered | store(self.scratch, kept), tally

    def _samples(self, batch: Batch) -> Iterator[Floats]:
        for path in self.rasters:
            with closing(Raster(path)) as raster:
                yield raster.sample(batch["longitude"], batch["latitude"])

    def _filters(self, batch: Batch) -> Iterator[tuple[Rule, Flags]]:
        settings, limit = self._settings, self._limit
        # However wide the limit, an accuracy that may be all that marks an obscured record never passes.
        if limit:
            yield Rule.COARSE, (batch["accuracy"] > limit) | (batch["accuracy"] >= OBSCURED_METRES)
        if limit and "radius" in batch:
            yield Rule.GRIDDED, batch["radius"] > (settings.max_accuracy or max(limit, settings.grain / math.sqrt(2)))
        if settings.quality:
            yield Rule.QUALITY, ~np.isin(batch["quality"], [-1, *map(GRADES.index, settings.quality)])
        if settings.since or settings.until:
            first, last = (
                (date - datetime.date(1970, 1, 1)).days
                for date in (settings.since or datetime.date.min, settings.until or datetime.date.max)
            )
            yield Rule.DATES, (batch["day"] < first) | (batch["day"] > last)
        if settings.bbox:
            west, south, east, north = settings.bbox
            longitude, latitude = batch["longitude"], batch["latitude"]
            beside = (np.logical_or if west < east else np.logical_and)(longitude < west, longitude > east)
            yield Rule.BOX, beside | (latitude < south) | (latitude > north)
