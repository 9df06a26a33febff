"""Records that have been read but not yet filtered."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from sympatry.occurrences.parts.stored import Batch


@dataclass(frozen=True, kw_only=True)
class UnfilteredRecords:
    """Records before the user's filters, and their history.

    Attributes:
        lots: What `load` turns into batches of the stored columns, where `taxon` is a row of `taxa`.
        raw: Whether they were never filtered. Observers are then still hashes, with 0 for none, and each row has the
            `rule` that it breaks and the `radius` in metres of the grid cell or region that its coordinates stand for.
    """

    lots: Iterable[Any]
    load: Callable[[Any], Batch]
    rows: int
    taxa: pd.DataFrame
    environment: tuple[str, ...]
    inputs: tuple[str, ...]
    settings: Mapping[str, Any]
    notes: tuple[str, ...]
    dropped: Mapping[str, int] = field(default_factory=dict)
    synonyms: Mapping[str, str] = field(default_factory=dict)
    raw: bool = False
