"""What passes between a screen and Dask's workers: pickles in which a scratch folder is only named."""

import functools
import io
import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from sympatry.core import version
from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.runner import return_memory

# On a worker that cannot see them, its own copy of each scratch folder.
_copies: dict[Path, Scratch] = {}


class Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles one thing into `content`, and notes the scratch `folders` that it uses."""

    def __init__(self, thing: object) -> None:
        super().__init__(file := io.BytesIO())
        self.folders: set[Scratch] = set()
        self.dump(thing)
        self.content = file.getvalue()

    def reducer_override(self, thing: object) -> Any:
        if isinstance(thing, Scratch):
            self.folders.add(thing)
            return _folder, (thing.path,)
        return super().reducer_override(thing)


def _folder(path: Path) -> Scratch:
    return _copies.get(path) or Scratch.at(path)


class Lacking(NamedTuple):
    """The answer of a worker that must first be sent the files that its task needs."""

    worker: str


def run_task(function: Path, task: bytes) -> bytes | Lacking:
    """Apply the function that is pickled in a file."""
    from distributed import get_worker

    file = _folder(function.parent).path / function.name
    if not file.with_suffix(".ready").exists():
        return Lacking(get_worker().address)
    return Packer(_load(file)(pickle.loads(task))).content


@functools.lru_cache(maxsize=2)
def _load(file: Path) -> Callable[[Any], Any]:
    return_memory()
    function: Callable[[Any], Any] = pickle.loads(file.read_bytes())
    return function


def installed_version() -> str:
    return version.__version__


def sees(sizes: Mapping[Path, int]) -> bool:
    """Whether these files, of these sizes, are on this machine too."""
    try:
        return all(path.stat().st_size == size for path, size in sizes.items())
    except OSError:
        return False


def has_copy(file: Path, size: int) -> bool:
    """Whether all of a scratch file is here already."""
    return sees({_folder(file.parent).path / file.name: size})


def receive(file: Path, offset: int, content: bytes) -> None:
    """Write a stretch of this worker's copy of a scratch file."""
    if file.parent not in _copies:
        _copies[file.parent] = Scratch()
    with (_copies[file.parent].path / file.name).open("ab" if offset else "wb") as copy:
        copy.write(content)


def forget(folders: list[Path]) -> None:
    """Delete the copies of these folders, and drop the functions that were loaded."""
    _load.cache_clear()
    for folder in _copies.keys() & folders:
        _copies.pop(folder).close()
    return_memory()
