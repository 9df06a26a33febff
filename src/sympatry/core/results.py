"""What every analysis returns."""

import html
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from sympatry.core.options import SOURCES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CAVEAT = "An association is a hypothesis about an interaction, never proof of one."


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result(ABC):
    """Tables with the record of how they were made. `sympatry.save` writes any result to a folder.

    Attributes:
        settings: Every setting that shaped the result, the seed included.
        inputs: What was read: file names, without their folders.
        dropped: How much each rule set aside.
        notes: Choices made for the user and limits of this data, as sentences.
    """

    command: ClassVar[str]

    settings: Mapping[str, Any]
    inputs: tuple[str, ...] = ()
    dropped: Mapping[str, int]
    notes: tuple[str, ...] = ()

    @property
    def _sources(self) -> tuple[Path, ...]:
        """The files and folders that were read, which saving must spare. `takes` records them."""
        return tuple(vars(self).get(SOURCES, ()))

    @property
    def _key_numbers(self) -> Mapping[str, float]:
        """What `run.json` records of the findings besides the summary."""
        return {}

    @abstractmethod
    def summary(self) -> str:
        """Say what was found.

        Returns:
            A sentence or two.
        """

    @abstractmethod
    def headline(self) -> pd.DataFrame:
        """Pick what to read first.

        Returns:
            A few rows and columns of the main table.
        """

    @abstractmethod
    def files(self) -> Mapping[str, pd.DataFrame | Callable[[Path], None]]:
        """List what `sympatry.save` writes.

        Returns:
            By file name, a table to save without its index or a function that writes the file.
        """

    def subresults(self) -> Mapping[str, "Result"]:
        """List the further results inside this one.

        Returns:
            Each by the name of the subfolder in which it is saved.
        """
        return {}

    def figures(self) -> "Mapping[str, Figure]":
        """Draw the figures of a result that has no module in `report/pages`.

        Returns:
            Each figure by its file name.
        """
        return {}

    def methods(self) -> str:
        """State the methods of a result that has no module in `report/pages`.

        Returns:
            A paragraph for its page.
        """
        return ""

    @property
    def asks_for_figures(self) -> bool:
        """Whether options asked for figures, which are then saved even without a report."""
        return False

    def _caption(self) -> list[str]:
        """What the headline's rows are, where the summary leaves that in doubt."""
        return []

    def __repr__(self) -> str:
        rows = self.headline()
        table = [] if rows.empty else [*self._caption(), rows.to_string(index=False, float_format="{:.3g}".format)]
        return "\n".join([self.summary(), *self.notes, *table, CAVEAT])

    def _repr_html_(self) -> str:
        table = self.headline().to_html(index=False, float_format="{:.3g}".format)
        paragraphs = "".join(f"<p>{html.escape(text)}</p>" for text in (self.summary(), *self.notes, *self._caption()))
        return f"{paragraphs}{table}<p><em>{CAVEAT}</em></p>"
