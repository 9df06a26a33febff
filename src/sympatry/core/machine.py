"""The cores, memory and scratch space that a run may use."""

import os
import re
import shutil
import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import psutil
from filelock import FileLock

from sympatry.core.errors import InputError

Task = TypeVar("Task")
Answer = TypeVar("Answer")

_SCRATCH_PREFIX = ".sympatry-scratch-"
_SMALLEST_BUDGET = 500_000_000
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def core_count() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_threads(function: Callable[[Task], Answer], tasks: Iterable[Task], threads: int = 0) -> Iterator[Answer]:
    """Apply a function that releases the GIL, by default on every core: in order, never far ahead of the consumer."""
    threads = threads or core_count()
    if isinstance(tasks, Sized) and len(tasks) < 2:
        yield from map(function, tasks)
        return
    pending: deque[Future[Answer]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for task in tasks:
            pending.append(pool.submit(function, task))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def memory_budget(memory: str | int | None) -> int:
    """Bytes that a run may hold: a size such as "4GB", a number of bytes, or by default 40% of the machine's."""
    if memory is None:
        limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
        total = min(psutil.virtual_memory().total, int(limit) if limit.isdigit() else float("inf"))
        return max(int(0.4 * total), _SMALLEST_BUDGET)
    size = re.fullmatch(r"(\d+\.?\d*) *(?:([kmgt])(i?))?b?", str(memory).strip().lower())
    budget = 0
    if size:
        budget = int(float(size[1]) * (1024 if size[3] else 1000) ** " kmgt".index(size[2] or " "))
    if budget < _SMALLEST_BUDGET:
        raise InputError(f"memory is {memory!r}. Give a size of at least 500MB with its unit, such as 4GB.")
    return budget


class Scratch:
    """A private folder that is deleted with this object, or by a later run if this one is killed.

    A pickle carries its files, since the folder goes with this process.
    """

    path: Path
    _owned: ClassVar[weakref.WeakValueDictionary[Path, "Scratch"]] = weakref.WeakValueDictionary()
    _homes: ClassVar[weakref.WeakValueDictionary[tuple[int, str], "Scratch"]] = weakref.WeakValueDictionary()

    def __init__(self, parent: Path | None = None) -> None:
        if parent is None:
            # A lock holds a file open, and a process may open only a few hundred. So its folders lie in one locked one.
            key = os.getpid(), tempfile.gettempdir()
            with writing_scratch():
                home = self._homes.get(key)
                if home is None or not home.path.exists():  # The system may have emptied the temporary folder.
                    home = self._homes[key] = Scratch(Path(tempfile.gettempdir()))
                self.path = Path(tempfile.mkdtemp(dir=home.path))
            self.close: Callable[[], object] = weakref.finalize(self, home._remove_inner, self.path)
        else:
            self._claim_in(parent)
        self._owned[self.path] = self

    def _remove_inner(self, folder: Path) -> None:
        """A method, so that this folder lasts until the last call."""
        shutil.rmtree(folder, ignore_errors=True)

    def _claim_in(self, parent: Path) -> None:
        for folder in parent.glob(f"{_SCRATCH_PREFIX}*"):
            if folder not in self._owned:
                _clear_if_abandoned(folder)
        self.path = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=parent))
        lock = FileLock(self.path / ".lock", thread_local=False)
        lock.acquire()
        # Marked only once locked, so that no other run takes a newborn folder for an abandoned one.
        (self.path / ".claimed").touch()
        self.close = weakref.finalize(self, _remove, self.path, lock)

    @classmethod
    def at(cls, path: Path) -> "Scratch":
        """The scratch folder at a path. If it is another process's, that one deletes it."""
        borrowed = cls.__new__(cls)
        borrowed.path = path
        return cls._owned.get(path, borrowed)

    def files(self) -> list[Path]:
        """The files that were written into it."""
        return sorted(self.path.glob("[!.]*"))

    def __reduce__(self) -> tuple[Any, ...]:
        return _scratch_with, ({file.name: file.read_bytes() for file in self.files()},)


def _scratch_with(files: dict[str, bytes]) -> Scratch:
    with writing_scratch():
        scratch = Scratch()
        for name, content in files.items():
            (scratch.path / name).write_bytes(content)
    return scratch


@contextmanager
def writing_scratch(*failures: type[Exception]) -> Iterator[None]:
    """Turn a failure to write scratch files, an `OSError` or one of `failures`, into a message."""
    expected: tuple[type[Exception], ...] = (OSError, *failures)
    try:
        yield
    except expected as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0].rstrip(".")
        raise InputError(
            f"Cannot write scratch files in {tempfile.gettempdir()}: {cause}. "
            "Free some space, or set TMPDIR to a folder that has more."
        ) from error


def _remove(folder: Path, lock: FileLock) -> None:
    lock.release()
    shutil.rmtree(folder, ignore_errors=True)


def _clear_if_abandoned(folder: Path) -> None:
    with suppress(OSError):  # Still in use, or another user's.
        if (folder / ".claimed").exists():
            lock = FileLock(folder / ".lock")
            lock.acquire(blocking=False)
            _remove(folder, lock)
