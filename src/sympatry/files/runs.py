"""`run.json`: how a result was made, and which files of its folder belong to it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from sympatry.core.machine import map_threads

RUN_FILE = "run.json"
PREPARED_FILE = "records.parquet"


@dataclass(frozen=True)
class SavedRun:
    """The result that a folder holds. Files are named from the folder, with forward slashes.

    Attributes:
        files: Those that are still there, `run.json` last.
        checksums: Of the files as they were written. Release 0.1.0 recorded none.
        kept: The checksums of an earlier result's files that stayed in place, because this run read them.
        intact: Whether `run.json` itself is as it was written.
    """

    folder: Path
    command: str
    inputs: tuple[str, ...]
    files: tuple[str, ...]
    checksums: Mapping[str, str] | None
    kept: Mapping[str, str]
    intact: bool

    def is_unchanged(self, name: str) -> bool:
        """Whether a file is provably as sympatry wrote it."""
        if name == RUN_FILE:
            return self.intact
        expected = {**self.kept, **(self.checksums or {})}.get(name)
        return expected is not None and (self.folder / name).is_file() and checksum(self.folder / name) == expected


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_run(folder: Path, about: Mapping[str, Any], kept: Mapping[str, str]) -> None:
    """Record a run, with the checksum of every file that is in the folder and of the record itself."""
    files = files_under(folder)
    run = {
        "program": "sympatry",
        **about,
        "files": files,
        "checksums": dict(zip(files, map_threads(checksum, (folder / name for name in files)), strict=True)),
        **({"kept": kept} if kept else {}),
    }
    (folder / RUN_FILE).write_text(_sealed(json.loads(json.dumps(run, default=_plain))), encoding="utf-8")


def read_run(folder: Path) -> SavedRun | None:
    """The result in a folder, or None if it has no `run.json` of sympatry's."""
    try:
        text = (folder / RUN_FILE).read_text(encoding="utf-8-sig")
        run = json.loads(text)
        if run["program"] != "sympatry" or not run["command"].isidentifier():
            return None
        names = [name for name in run["files"] if _stays_inside(name) and (folder / name).is_file()]
        return SavedRun(
            folder=folder,
            command=run["command"],
            inputs=tuple(map(str, run["inputs"])),
            files=tuple(dict.fromkeys([*names, RUN_FILE])),
            checksums=dict(run["checksums"]) if "checksums" in run else None,
            kept=dict(run.get("kept", {})),
            intact=text == _sealed({key: value for key, value in run.items() if key != "checksum"}),
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def result_files(folder: Path) -> set[Path]:
    """What an analysis wrote in a folder, which is no data for the next one. Prepared records are data."""
    run = read_run(folder)
    return {folder / name for name in run.files if name != PREPARED_FILE} if run else set()


def files_under(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _sealed(run: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(run).encode()).hexdigest()
    return json.dumps({**run, "checksum": digest}, indent=2, ensure_ascii=False) + "\n"


def _stays_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # which splits at either slash
    return not path.anchor and ".." not in path.parts


def _plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)
