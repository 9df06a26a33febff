"""Figures of a whole shortlist."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from sympatry.core.errors import InputError
from sympatry.core.options import suggests_options
from sympatry.figures.edges import draw_networks
from sympatry.figures.labels import Slant, pair_labels
from sympatry.figures.maps import round_steps
from sympatry.figures.style import BLUE, GREY, PALETTE, RED, canvas
from sympatry.occurrences.screen.result import DISCOVERY_Q, Screen

if TYPE_CHECKING:
    from sympatry.occurrences.untangle.analysis import Untangling

_MOST_PAIRS = 10_000
_NUMBERED = 5
_FIRST_GROUPS = ("Plantae", "Insecta", "Fungi", "Arachnida")


@suggests_options
def scale_check(screen: Screen) -> Figure:
    """The top pairs' overlap over its local expectation at other tile sizes, each on two grids half a tile apart.

    Args:
        screen: What `screen` returned.

    Returns:
        The figure.

    Examples:
        >>> screen = sympatry.screen(sympatry.simulate_records(4_000).records, top=5)
        >>> figure = sympatry.figures.scale_check(screen)
    """
    if screen.scales.empty:
        raise InputError("The screen lists no pair, so there is nothing to draw.")
    pairs = screen.scales.drop_duplicates("rank")
    figure, (axis,) = canvas(size=(10, 1.2 + 0.2 * len(pairs)))
    looks = zip((RED, "black", BLUE, PALETTE[5]), "^osD", strict=True)
    for (size, grids), (colour, marker) in zip(screen.scales.groupby("tile"), looks, strict=False):
        axis.plot(
            grids["ratio"].where(grids["ratio"] > 0),
            grids["rank"],
            marker,
            color=colour,
            markersize=5,
            alpha=0.8,
            label=f"{size:g} m",
        )
    axis.axvline(1, color=GREY, linestyle=":")
    axis.hlines(pairs["rank"], 0, 1, color="#EAEAEA", zorder=0, transform=axis.get_yaxis_transform())
    # Plain text is laid out faster than tick labels.
    names, beside = list(zip(pairs["taxon_a"], pairs["taxon_b"], strict=True)), axis.get_yaxis_transform()
    slant = Slant(screen.taxa["taxon"])
    for rank, pair, label in zip(pairs["rank"], names, pair_labels(names), strict=True):
        axis.text(-0.01, rank, label, size=8.5, style=slant(*pair), ha="right", va="center", transform=beside)
    axis.set(xscale="log", yticks=[], ylim=(len(pairs) + 0.7, 0.3), xlabel="Overlap over its local expectation")
    axis.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    axis.set_xticks(round_steps(*axis.get_xlim()))
    axis.spines["left"].set_visible(False)
    figure.legend(loc="outside upper right", ncols=4, frameon=False, fontsize=9)
    return figure


@suggests_options
def score_against_z(screen: Screen) -> Figure:
    """The score against the paper's z for up to 10,000 top pairs, with the first five numbered.

    Args:
        screen: What `screen` returned.

    Returns:
        The figure.

    Examples:
        >>> screen = sympatry.screen(sympatry.simulate_records(4_000).records, top=5)
        >>> figure = sympatry.figures.score_against_z(screen)
    """
    pairs = screen.head(_MOST_PAIRS)
    figure, (axis,) = canvas(size=(7, 4.2))
    found = pairs["q"] <= DISCOVERY_Q
    for rows, colour, size, sign in (pairs[~found], GREY, 3, ">"), (pairs[found], BLUE, 5, "≤"):
        label = f"q {sign} {DISCOVERY_Q} ({len(rows):,})"
        look = {"color": colour, "markersize": size, "markeredgewidth": 0, "alpha": 0.7, "rasterized": len(rows) > 500}
        axis.plot(rows["z"], rows["score"], "o", label=label, **look)
    for rank, point in enumerate(np.array(pairs[["z", "score"]].head(_NUMBERED)), start=1):
        axis.annotate(str(rank), point, (4, 3), textcoords="offset points", size=9)
    axis.set(xlabel="z, as published", ylabel="Score")
    axis.legend(frameon=False, fontsize=9, loc="upper left")
    return figure


@suggests_options
def untangled_network(untangling: "Untangling") -> Figure:
    """The direct pairs, and the ties of mediated taxa to their mediators, with taxa coloured by group.

    Args:
        untangling: What `untangle` returned.

    Returns:
        The figure.

    Examples:
        >>> screen = sympatry.screen(sympatry.simulate_records(4_000).records, top=5)
        >>> figure = sympatry.figures.untangled_network(sympatry.untangle(screen, top=5))
    """
    return draw_untangled(untangling, None)


def draw_untangled(untangling: "Untangling", places: pd.DataFrame | None) -> Figure:
    edges, groups = untangling.edges, groups_of(untangling.screen)
    taxa = pd.concat([table[end] for table in (edges, untangling.pairs) for end in ("taxon_a", "taxon_b")]).nunique()
    trait = groups if groups.nunique() > 1 else None
    return draw_networks({"": edges}, "correlation", Slant(groups.index), taxa=taxa, trait=trait, places=places)


def groups_of(screen: Screen) -> pd.Series:
    """Each taxon's group by its name, or missing. Hosts and consumers come first, for the clearest colours."""
    groups = screen.taxa.set_index("taxon")["group"].replace("", None)
    order = sorted(groups.dropna().unique(), key=lambda group: ((*_FIRST_GROUPS, group).index(group), group))
    return groups.astype(pd.CategoricalDtype(order))
