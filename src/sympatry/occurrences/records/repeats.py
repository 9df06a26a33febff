"""Finding records that were read more than once."""

from functools import partial

import numpy as np
import pandas as pd

from sympatry.core.arrays import Integers
from sympatry.core.machine import Scratch
from sympatry.files.dates import NO_DAY
from sympatry.occurrences.parts.buckets import Bucket, Dealt
from sympatry.occurrences.parts.runner import Runner
from sympatry.occurrences.records.copies import Lot, column_of, deal_to_lots, find_copies, with_marks
from sympatry.occurrences.records.hashing import combined
from sympatry.occurrences.records.rules import Rule

ID_COLUMNS = ("first_id", "second_id")
_TIE_BREAKERS = ("latitude", "longitude", "day", "observer", "accuracy", "quality", "minute", "site")
_COPIED = (*ID_COLUMNS, "taxon", "rule", "revision", "environment", *_TIE_BREAKERS)


def mark_repeats(lots: list[Lot], taxon_of_label: Integers, runner: Runner) -> list[Lot]:
    """Mark all but one copy of each record. Which copy stays does not depend on the order of rows.

    An obscured copy comes first, so that a record hidden since an earlier export is dropped. Then comes the latest.
    """
    for column in ID_COLUMNS:
        copies = find_copies(lots, partial(column_of, column), _COPIED, runner)
        lots = with_marks(lots, runner.map(partial(_lesser_copies, taxon_of_label, Scratch(), len(lots)), copies))
    return lots


def _lesser_copies(taxon_of_label: Integers, scratch: Scratch, lots: int, bucket: Bucket) -> Dealt:
    copies = bucket.read()
    content = [copies[name] for name in _TIE_BREAKERS] + list(copies["environment"].T)
    # A copy with both ids links the copies that have one each, so it must outrank them.
    incomplete = np.any([copies[name] == 0 for name in ID_COLUMNS], axis=0)
    preference = [-taxon_of_label[copies["taxon"]], -copies["rule"], incomplete, -copies["revision"]]
    # Of equal copies the same one must stay under either id, or none might.
    order = np.lexsort([copies["row"], *content, *preference, copies["rule"] != Rule.OBSCURED, copies["key"]])
    sorted_ids = copies["key"][order]
    return deal_to_lots(scratch, lots, {"row": copies["row"][order[1:][sorted_ids[1:] == sorted_ids[:-1]]]})


def mark_republished(lots: list[Lot], taxon_of_label: Integers, runner: Runner) -> list[Lot]:
    """Mark the records that another data set has too, with the same taxon, place, day and observer.

    Of each such record, one data set keeps its rows: the one that hides it, or else links to it.
    """
    copies = find_copies(lots, partial(_sighting_keys, taxon_of_label), ("dataset", "rule", "site"), runner)
    return with_marks(lots, runner.map(partial(_of_other_datasets, Scratch(), len(lots)), copies))


def _sighting_keys(taxon_of_label: Integers, lot: Lot) -> Integers:
    batch = lot.spool.read(("taxon", "latitude", "longitude", "day", "observer"))
    # To about 10 m, with edges that a copy rounded to five decimals never crosses.
    north, east = (np.floor(batch[name] * 1e4 + 0.55) for name in ("latitude", "longitude"))
    keys = combined(batch["observer"], taxon_of_label[batch["taxon"]], batch["day"], north, east)
    known = (batch["observer"] > 0) & (batch["day"] != NO_DAY) & np.isfinite(north + east)
    known[lot.repeats()] = False
    usable: Integers = keys * known
    return usable


def _of_other_datasets(scratch: Scratch, lots: int, bucket: Bucket) -> Dealt:
    copies = bucket.read()
    preference = [copies["dataset"], -copies["site"], -copies["rule"], copies["rule"] != Rule.OBSCURED]
    ranked = pd.DataFrame(copies).iloc[np.lexsort(preference)]
    others = ranked["dataset"] != ranked.groupby("key")["dataset"].transform("first")
    return deal_to_lots(scratch, lots, {"row": ranked["row"][others].to_numpy()})
