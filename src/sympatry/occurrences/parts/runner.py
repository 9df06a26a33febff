"""Running tasks within a memory budget. `cluster.py` runs the same tasks on Dask."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from pathlib import Path

import pyarrow as pa

from sympatry.core import progress
from sympatry.core.machine import Answer, Task, core_count, map_threads

# What Python and the libraries take before any work is done, and what each taxon's names and totals add.
LIBRARY_BYTES, _BYTES_PER_TAXON = 400_000_000, 800
# What a task needs for a lot of records or a part of the map.
TASK_BYTES = 130_000_000
_MOST_TASK_BYTES = 4 * TASK_BYTES


class Runner:
    """Runs tasks on as many of this machine's cores as a budget has room for.

    Attributes:
        threads: How many tasks each process runs at once.
        task_bytes: What a task may use, if it can choose its size.
        room: The bytes of stored arrays that each process may keep in memory between tasks.
    """

    processes = 1

    def __init__(self, memory: int, taxa: int = 0) -> None:
        self._spare = max(memory - LIBRARY_BYTES - taxa * _BYTES_PER_TAXON, TASK_BYTES)
        self.threads = min(core_count(), self._spare // TASK_BYTES)
        self.task_bytes = max(min(self._spare // self.threads // 2, _MOST_TASK_BYTES), TASK_BYTES)
        self.room = (self._spare - self.threads * self.task_bytes) // 2

    def map(self, function: Callable[[Task], Answer], tasks: Iterable[Task]) -> Iterator[Answer]:
        """Apply a function to each task, in order. Both must pickle, and scratch files are the only side effect."""
        return map_threads(function, tasks, self.threads)

    def with_room_for(self, task_bytes: int, cause: str) -> "Runner":
        """The runner for tasks that cannot be cut smaller than this. The user is told if even one is too large."""
        if (excess := task_bytes - self._spare) > TASK_BYTES // 2:
            progress.announce(f"{cause}, so the run may need up to {excess / 1e9:.1f} GB more than its budget.")
        fewer = copy(self)
        fewer.threads = max(min(self.threads, self._spare // max(task_bytes, 1)), 1)
        return fewer

    def here(self) -> "Runner":
        """The runner for work in this process."""
        return self

    def with_files(self, paths: Iterable[Path] = ()) -> "Runner":
        """The runner for tasks that write scratch files, and that read these."""
        return self


def return_memory() -> None:
    """Hand freed memory back to the system, so that the peaks of two stages do not add up."""
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):  # The second is also NumPy's.
        pool.release_unused()
