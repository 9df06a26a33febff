"""A table in scratch files, so that memory does not grow with its rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sympatry.occurrences.parts.stored import Batch, Column, Stored

# A task takes up to this many rows at once.
LOT_ROWS = 400_000


@dataclass(frozen=True, eq=False)
class Spool:
    """Columns of one length. Their files go when the last spool that uses them does."""

    columns: Mapping[str, Column]

    @classmethod
    def of(cls, batches: Sequence[Mapping[str, Stored]]) -> "Spool":
        """Stored batches, at least one, one below the other."""
        return cls({name: Column(batch[name] for batch in batches) for name in batches[0]})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __or__(self, other: "Spool") -> "Spool":
        return Spool({**self.columns, **other.columns})

    def read(self, names: Iterable[str] | None = None) -> Batch:
        """Some columns, or all, in memory."""
        return {name: self.columns[name].read() for name in names or self.columns}

    def lots(self) -> list["Spool"]:
        """Runs of rows that are about equal and small enough for a task. There is at least one."""
        count = max(-(-len(self) // LOT_ROWS), 1)
        return [self._cut(*ends) for ends in pairwise(len(self) * number // count for number in range(count + 1))]

    def batches(self, names: Sequence[str], rows: int) -> Iterator[Batch]:
        """Some columns, so many rows at a time."""
        return (self._cut(start, start + rows).read(names) for start in range(0, len(self), rows))

    def _cut(self, start: int, stop: int) -> "Spool":
        return Spool({name: column.cut(start, stop) for name, column in self.columns.items()})
