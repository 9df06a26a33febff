"""Clean records, as every analysis takes them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.errors import InputError, suggest
from sympatry.core.results import Result
from sympatry.core.wording import counted
from sympatry.files.dates import NO_DAY as NO_DAY
from sympatry.files.runs import PREPARED_FILE
from sympatry.occurrences.parts.runner import Runner
from sympatry.occurrences.parts.spool import Spool
from sympatry.occurrences.parts.stored import Batch
from sympatry.occurrences.records.groups import in_groups
from sympatry.occurrences.records.links import urls
from sympatry.occurrences.records.names import clean_name, name_key
from sympatry.occurrences.records.prepared import write_prepared
from sympatry.occurrences.records.rules import list_dropped
from sympatry.occurrences.records.synonyms import accepted_name
from sympatry.occurrences.records.unfiltered import UnfilteredRecords

POINT_COLUMNS = ("taxon", "latitude", "longitude", "observer", "day")
_DETAILS = ("minute", "accuracy")
Where = Callable[[Floats, Floats], Flags]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Records(Result):
    """Clean occurrence records, held in scratch files. Make them with `read_records`.

    Attributes:
        taxa: A row per taxon, sorted by name; its number is the taxon's code. The columns are `taxon`, `group`,
            `rank`, `genus`, `common_name`, `family`, `order`, `inaturalist_id` and `records`.
        rows_read: The records kept and dropped.
        has_observers: Whether any record names its observer.
        has_dates: Whether any record has a date.
        environment: The names of the environment variables.
        memory: The bytes that an analysis of these records may hold.
        lineages: For each taxon, the groups that it belongs to, joined by "|".
        synonyms: The accepted name for the key of each synonym.
    """

    command: ClassVar[str] = "prepare"

    taxa: pd.DataFrame
    rows_read: int
    has_observers: bool
    has_dates: bool
    environment: tuple[str, ...]
    memory: int
    lineages: pd.Series
    synonyms: Mapping[str, str]
    _spool: Spool

    def __len__(self) -> int:
        return len(self._spool)

    def batches(self, rows: int = 2_000_000, *, details: bool = False, ids: bool = False) -> Iterator[Batch]:
        """Stream the records, in the order read.

        Args:
            rows: How many records a batch holds.
            details: Add `minute` (after local midnight, or -1) and `accuracy` (metres, or NaN).
            ids: Add `id`, as text.

        Returns:
            Arrays by name. `taxon` is a row of `taxa`; `observer` an anonymous code from 0 up, or -1; `day` counts from
            1970, or is `NO_DAY`; `environment` has a column per variable, with NaN for gaps; `latitude` and `longitude`
            are degrees.
        """
        names = (*POINT_COLUMNS, "environment", *_DETAILS * details, *("id",) * ids)
        return self._spool.batches(names, rows)

    def points(
        self, taxon_codes: Iterable[int], *, details: bool = False, ids: bool = False, where: Where | None = None
    ) -> pd.DataFrame:
        """The records of a few taxa.

        Args:
            taxon_codes: Rows of `taxa`, as from `code_of`.
            details: Add `minute` and `accuracy`.
            ids: Add `id` and `url`, which are "" where a record has none.
            where: A function of latitudes and longitudes that says which records to keep.

        Returns:
            A table with the columns of `batches`, and one per environment variable.
        """
        wanted = np.zeros(len(self.taxa), bool)
        wanted[list(taxon_codes)] = True
        names = (*POINT_COLUMNS, *_DETAILS * details, *("site", "id") * ids)
        frames: list[pd.DataFrame] = []
        for lot in self._spool.lots():
            rows = np.flatnonzero(wanted[lot.columns["taxon"].read()])
            if where and len(rows):
                rows = rows[where(*(lot.columns[name].read()[rows] for name in ("latitude", "longitude")))]
            if len(rows) or not frames:
                columns = {name: lot.columns[name].read()[rows] for name in names}
                variables = zip(self.environment, lot.columns["environment"].read()[rows].T, strict=True)
                frames.append(pd.DataFrame(columns | {name: values for name, values in variables if name not in names}))
        table = pd.concat(frames, ignore_index=True)
        if ids:
            table["url"] = urls(table.pop("site").to_numpy(), table["id"])
        return table

    def evidence(self, taxon_codes: Iterable[int], *, where: Where | None = None) -> pd.DataFrame:
        """The records of a few taxa as a reader would look them up.

        Args:
            taxon_codes: Rows of `taxa`, as from `code_of`.
            where: A function of latitudes and longitudes that says which records to keep.

        Returns:
            The columns `taxon` (its code), `latitude`, `longitude`, `date`, `id` and `url`. The last two are "" where a
            record has none. The id of an eBird record is its checklist's.
        """
        table = self.points(taxon_codes, ids=True, where=where)
        return table.assign(date=_dates(table["day"]))[["taxon", "latitude", "longitude", "date", "id", "url"]]

    def to_pandas(self) -> pd.DataFrame:
        """Load all records into memory.

        Returns:
            A table with taxa by name and days as dates, which `read_records` takes back.
        """
        table = self.points(range(len(self.taxa)))
        codes = table["taxon"].to_numpy()
        table = table.rename(columns={"day": "date"}).assign(
            taxon=self.taxa["taxon"].array.take(codes),
            observer=table["observer"].astype("Int32").mask(table["observer"] < 0),
            date=_dates(table["day"]),
        )
        table.insert(1, "group", self.taxa["group"].array.take(codes))
        return table

    def code_of(self, name: str) -> int:
        """Look up a taxon.

        Args:
            name: Any spelling of its scientific name, a synonym or its common name.

        Returns:
            Its code, which is its row of `taxa`.
        """
        code = self._code(name)
        if code < 0:
            choices = [*self.taxa["taxon"].tolist(), *filter(None, self.taxa["common_name"].tolist())]
            homonyms = [repr(choice) for choice in choices if name_key(choice).startswith(f"{name_key(name)} (")]
            if homonyms:
                raise InputError(f"Several taxa are called {name!r}. Give {' or '.join(homonyms)}.")
            advice = suggest(name, choices) or " Check its spelling, and that no filter left it out."
            raise InputError(f"No taxon in the records is called {name!r}.{advice}")
        return code

    def codes_of(self, names: Iterable[str]) -> Integers:
        """Look up many taxa.

        Args:
            names: Names, as `code_of` takes them.

        Returns:
            The code of each, or -1 where there is no such taxon.
        """
        places, distinct = pd.factorize(names if isinstance(names, pd.Series) else pd.Series(list(names), dtype=object))
        return np.array([*(self._code(str(name)) for name in distinct.tolist()), -1], np.int32)[places]

    def in_groups(self, names: str | Iterable[str]) -> Flags:
        """Find the taxa that belong to some groups.

        Args:
            names: The groups, matched as the option `exclude` matches them.

        Returns:
            A flag for each row of `taxa`.
        """
        filtered = [*self.settings.get("exclude", ()), *self.settings.get("include", ())]
        return in_groups(self.lineages, [names] if isinstance(names, str) else names, filtered)

    def too_few(self, message: str) -> InputError:
        """Explain that an analysis has too little to work on.

        Args:
            message: What is lacking, and the remedy.

        Returns:
            The error to raise, which adds what each rule dropped.
        """
        losses = f" Of {self.rows_read:,} rows, cleaning left {len(self):,} ({list_dropped(self.dropped)})."
        return InputError(message + losses * bool(self.dropped))

    @property
    def _runner(self) -> Runner:
        """Runs the tasks of an analysis on this machine, within the budget."""
        return Runner(self.memory, len(self.taxa))

    def _reopened(self) -> UnfilteredRecords:
        """These records, ready to be filtered further or saved."""
        return UnfilteredRecords(
            lots=self._spool.lots(),
            load=Spool.read,
            rows=len(self),
            taxa=self.taxa.assign(lineage=self.lineages),
            environment=self.environment,
            inputs=self.inputs,
            settings=self.settings,
            notes=self.notes,
            dropped=self.dropped,
            synonyms=self.synonyms,
        )

    def _code(self, name: str) -> int:
        name = accepted_name(name, self.synonyms) or name
        code = self._codes.get(name_key(name))
        return self._codes.get(clean_name(name).key, -1) if code is None else code

    @cached_property
    def _codes(self) -> dict[str, int]:
        common = self.taxa["common_name"].map(name_key)
        # A common name that two taxa share identifies neither.
        unique = common[(common != "") & ~common.duplicated(keep=False)]
        codes = dict(zip(unique.tolist(), unique.index.tolist(), strict=True))
        return codes | {name_key(name): code for code, name in enumerate(self.taxa["taxon"].tolist())}

    def summary(self) -> str:
        records, taxa = counted(len(self), "record"), counted(len(self.taxa), "taxon")
        return f"{records} of {taxa}, kept from {counted(self.rows_read, 'row')}."

    def headline(self) -> pd.DataFrame:
        return self.taxa.nlargest(10, "records")[["taxon", "common_name", "group", "records"]]

    def files(self) -> Mapping[str, Callable[[Path], None]]:
        return {PREPARED_FILE: lambda path: write_prepared(self._reopened(), path)}


def _dates(days: pd.Series) -> NDArray[np.datetime64]:
    return np.where(days == NO_DAY, np.datetime64("NaT", "D"), days.to_numpy().astype("datetime64[D]"))
