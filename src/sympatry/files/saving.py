"""Saving a result: its tables, whatever is drawn of it, and the record of the run."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pandas as pd

from sympatry.core import progress
from sympatry.core.results import CAVEAT, Result
from sympatry.core.version import __version__
from sympatry.files.folders import ResultFolder, staging
from sympatry.files.runs import files_under, write_run
from sympatry.files.writing import write_table


def save_result(
    result: Result, folder: Path, adding: Callable[[Path], AbstractContextManager[object]] = nullcontext
) -> None:
    """Write a result's files, and those that `adding` puts beside them meanwhile, all at once or not at all."""
    contents = result.files()
    ResultFolder(folder, result.command, result._sources).check(contents)
    with staging(folder) as stage:
        with adding(stage), progress.stage("Writing tables"):
            for name, content in contents.items():
                if isinstance(content, pd.DataFrame):
                    write_table(content, stage / name)
                else:
                    content(stage / name)
        about = {
            "version": __version__,
            "command": result.command,
            "seed": result.settings.get("seed"),
            "settings": dict(result.settings),
            "inputs": result.inputs,
            "dropped": dict(result.dropped),
            "summary": result.summary(),
            **result._key_numbers,
            "notes": [*result.notes, CAVEAT],
        }
        # Looked at afresh: drawing takes long enough for someone to open or edit a file.
        destination = ResultFolder(folder, result.command, result._sources)
        write_run(stage, about, destination.kept(files_under(stage)))
        moved = destination.take(stage)
    if moved:
        progress.announce(moved)
