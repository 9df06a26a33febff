"""A fitted model as one NumPy archive: a tree of plain values in JSON, with its arrays beside it. No code is stored."""

import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sympatry.core.errors import InputError
from sympatry.core.results import Result
from sympatry.core.version import __version__

FILE_NAME = "model.npz"
FORMAT_VERSION = 2  # Version 1 has no prior odds of an edge.
Stored = dict[str, Any]


def record_to_store(result: Result) -> Stored:
    """What every result says of how it was made."""
    return {
        "settings": dict(result.settings),
        "inputs": result.inputs,
        "dropped": dict(result.dropped),
        "notes": result.notes,
    }


def record_of(stored: Stored) -> Stored:
    return {
        "settings": stored["settings"],
        "inputs": tuple(stored["inputs"]),
        "dropped": stored["dropped"],
        "notes": tuple(stored["notes"]),
    }


def model_file(result: Result, contents: Callable[[], Stored]) -> dict[str, Callable[[Path], None]]:
    """The entry of `Result.files` that saves a model."""

    def write(path: Path) -> None:
        arrays: dict[str, Any] = {}

        def set_aside(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                return list(value)
            arrays[name := str(len(arrays))] = value
            return {"$array": name}

        about = {"format_version": FORMAT_VERSION, "sympatry": __version__, "kind": result.command}
        text = json.dumps(about | record_to_store(result) | contents(), default=set_aside)
        np.savez(path, about=np.frombuffer(text.encode(), np.uint8), **arrays, allow_pickle=False)

    return {FILE_NAME: write}


def read_model(path: Path) -> Stored:
    """The tree with its arrays in place."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            stored: Stored = json.loads(
                archive["about"].tobytes(),
                object_hook=lambda part: archive[part["$array"]] if "$array" in part else part,
            )
        newer = stored["format_version"] > FORMAT_VERSION
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path) from error
    if newer:
        raise InputError(
            f"{path} is in format version {stored['format_version']}, and this sympatry reads up to {FORMAT_VERSION}. "
            "Upgrade sympatry."
        )
    return stored


def damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged, or is no model that sympatry saved. Copy it again, or run the analysis again."
    )
