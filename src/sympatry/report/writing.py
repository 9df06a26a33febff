"""Choosing the page for a result."""

import importlib.util
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType

import pandas as pd
from matplotlib.figure import Figure

from sympatry.core.results import Result
from sympatry.report.page import Page, table_data, writing_page


def writing_report(result: Result, folder: Path) -> AbstractContextManager[None]:
    """By the end of the block, save a result's figures and `report.html`, which also shows those that were there."""
    module = _page_module(result)
    return writing_page(result, module.page(result) if module else _plain_page(result), folder)


def asked_figures(result: Result) -> dict[str, Figure]:
    """The figures that a result's options ask for, which are saved even without a report."""
    module = _page_module(result)
    return dict(module.asked_figures(result) if module else result.figures())


def _page_module(result: Result) -> ModuleType | None:
    name = f"sympatry.report.pages.{result.command}"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def _plain_page(result: Result) -> Page:
    tables = {Path(name).stem: rows for name, rows in result.files().items() if isinstance(rows, pd.DataFrame)}
    return Page(result.figures(), {"tables": {name: table_data(rows) for name, rows in tables.items()}})
