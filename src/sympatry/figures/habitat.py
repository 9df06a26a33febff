"""What predicts where one taxon is recorded."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sympatry.core.options import suggests_options
from sympatry.figures.labels import Slant
from sympatry.figures.style import BLUE, GREY, RED, canvas, literal, percent
from sympatry.occurrences.habitat.analysis import Habitat


@suggests_options
def habitat_gains(result: Habitat) -> Figure:
    """Each member's gain on held-out places, and how often the taxon is recorded with each combination of members.

    Args:
        result: What `habitat` returned.

    Returns:
        The figure.

    Examples:
        >>> records = sympatry.simulate_records(4_000).records
        >>> commonest = records["scientific_name"].mode()[0]
        >>> figure = sympatry.figures.habitat_gains(sympatry.habitat(records, commonest))
    """
    height = max(2.8, 1.6 + 0.6 * len(result.combinations))
    figure, axes = canvas(1, 2, size=(11, height)) if result.members else canvas(size=(7, height))
    figure.suptitle(f"Where {literal(result.taxon)} is recorded", x=0.01, ha="left", weight="bold")
    for axis, draw in zip(axes, (_draw_steps, _draw_combinations), strict=False):
        draw(axis, result)
        axis.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.xaxis.set_major_formatter(percent)
    if len(result.steps):
        figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


def _draw_steps(axis: Axes, result: Habitat) -> None:
    steps = result.steps
    for accepted, colour, label in (True, BLUE, "Member"), (False, GREY, "Next best, refused"):
        if len(rows := steps[steps["accepted"] == accepted]):
            axis.barh(rows.index, rows["gain"], 0.5, xerr=rows["standard_error"], color=colour, label=label)
    axis.axvline(0, color="black", linewidth=0.8)
    axis.set_yticks(steps.index, [literal(name) for name in steps["taxon"]])
    Slant([result.taxon, *steps["taxon"]]).restyle(axis.get_yticklabels(), ([name] for name in steps["taxon"]))
    axis.set(xlabel="Held-out deviance explained ± standard error", ylim=(max(len(steps), 1) - 0.5, -0.5))
    axis.set_title("Gain from each taxon in turn" if result.members else "Nothing beyond effort", loc="left")


def _draw_combinations(axis: Axes, result: Habitat) -> None:
    table = result.combinations
    rows, recorded, expected = (
        np.arange(len(table)),
        *(table[name] / table["tiles"] for name in ("recorded", "expected")),
    )
    axis.hlines(rows, expected, recorded, color=GREY, linewidth=1)
    axis.plot(expected, rows, "o", color=GREY, markerfacecolor="white", clip_on=False, label="Expected from effort")
    axis.plot(recorded, rows, "o", color=RED, clip_on=False, label="Recorded")
    labels = [literal(members).replace(" + ", "\n+ ") for members in table["members"]]
    axis.set_yticks(rows, labels, fontsize=9)
    slant = Slant([result.taxon, *result.steps["taxon"]])
    slant.restyle(axis.get_yticklabels(), (members.split(" + ") for members in table["members"]))
    for row, (count, tiles) in enumerate(table[["recorded", "tiles"]].to_numpy()):
        axis.text(1.02, row, f"{count:,} of {tiles:,}", va="center", fontsize=9, transform=axis.get_yaxis_transform())
    axis.set(xlabel="Share of tiles that hold the taxon", xlim=(0, None), ylim=(len(table) - 0.5, -0.5))
    axis.set_title("Tiles by the members in them", loc="left")
