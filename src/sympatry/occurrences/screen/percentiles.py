"""Where a z stands among those of all overlapping pairs."""

import numpy as np

from sympatry.core.arrays import Floats, Integers
from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.stored import Batch, Stored, concatenate, store

_VALUES_AT_ONCE = 500_000


class Percentiles:
    """Collects each value of z with how many pairs have it, in sorted runs on disk."""

    def __init__(self) -> None:
        self.pairs, self._scratch = 0, Scratch()
        self._runs: list[dict[str, Stored]] = []
        self._pending: list[Batch] = []

    def add(self, z: Floats, counts: Integers) -> None:
        self.pairs += int(counts.sum())
        self._pending.append({"z": z, "counts": counts})
        if sum(len(batch["z"]) for batch in self._pending) > _VALUES_AT_ONCE:
            self.finish()

    def finish(self) -> None:
        """Store what was added last."""
        if self._pending:
            added, self._pending = concatenate(self._pending), []
            order = np.argsort(added["z"])
            run = {"z": added["z"][order], "below": np.append(0, np.cumsum(added["counts"][order]))}
            self._runs.append(store(self._scratch, run))

    def __call__(self, z: Floats) -> Floats:
        """The percentage of pairs whose z is no larger than each of these."""
        below = sum(run["below"].read()[np.searchsorted(run["z"].read(), z, side="right")] for run in self._runs)
        return np.asarray(100 * below / self.pairs)
