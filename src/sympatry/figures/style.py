"""One look for all figures, in colours that colour-blind readers can tell apart (Okabe and Ito's)."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sympatry.figures.fonts import AnyScriptFigure, fallback_fonts

BLUE = "#0072B2"
RED = "#D55E00"
GREEN = "#009E73"
GREY = "#8A8A8A"
PALETTE = (BLUE, RED, GREEN, "#E69F00", "#CC79A7", "#56B4E9", "#F0E442", "#000000")
RARER, COMMONER, BOTH, SEARCHED = PALETTE[3], PALETTE[5], "#1A1A1A", "#DEDEDE"
# By verdict.
SOURCE_COLOURS = {
    "direct": BLUE,
    "mediated": PALETTE[3],
    "environment": GREEN,
    "space": PALETTE[5],
    "effort": "#8C7B62",
    "hidden": PALETTE[4],
}


def canvas(rows: int = 1, columns: int = 1, *, size: tuple[float, float]) -> tuple[Figure, NDArray[Any]]:
    """A figure of `size` inches, outside pyplot's global state, and its axes in reading order."""
    figure = AnyScriptFigure(figsize=size, layout="constrained")
    axes = np.ravel(figure.subplots(rows, columns, squeeze=False))
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def literal(text: object) -> str:
    """Users' text for a label: Matplotlib would read what stands between dollar signs as mathematics."""
    fallback_fonts(str(text))  # Says so, if no font has its letters.
    return str(text).replace("$", r"\$")


# Ticks are written here, so that a figure can be pickled and then drawn without the analyses' libraries.
def bearing(sides: str, degrees: float, _: int | None = None) -> str:
    """Degrees with a letter of `sides`, which is "NS" or "EW"."""
    degrees = round((degrees + 180) % 360 - 180, 5)
    return f"{abs(degrees):.8g}°{sides[int(degrees < 0)] if degrees % 180 else ''}"


def percent(share: float, _: int | None = None) -> str:
    return f"{100 * share:g}%".replace("-", "−")
