"""A network as the page's script draws it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from sympatry.figures.colouring import Colouring
from sympatry.figures.edges import network_look, width_key
from sympatry.figures.labels import short_names
from sympatry.figures.layout import lay_out

MOST_EDGES = 6_000
_PIXELS = 4 / 3  # to a typographic point


def network_data(
    edges: pd.DataFrame,
    weight: str,
    taxa: Sequence[str],
    groups: pd.Series | None,
    *,
    places: pd.DataFrame | None = None,
) -> dict[str, Any]:
    """The taxa and the first `MOST_EDGES` edges, with the look that they have in a figure.

    Args:
        taxa: All taxa, so that a search can say that one has no edge.
        groups: Each taxon's group or trait. Colours follow from all of it, so they do not depend on who is drawn.
        places: The layout, if a figure has already made it.
    """
    shown = edges.head(MOST_EDGES)
    places = lay_out(shown, shown[weight], aspect=1.3) if places is None else places
    look, names = network_look(places, shown, weight, shown[weight].abs().max()), places.index.tolist()
    widths, opacities = (_PIXELS * look.widths).round(2).tolist(), look.opacities.round(2).tolist()
    tints: Sequence[str | None] = [None] * len(names)
    key = []
    if groups is not None and groups.nunique(dropna=False) > 1:
        painted = Colouring(groups)
        tints, key = painted.of(names), painted.key(names)
    joined = {*edges["taxon_a"], *edges["taxon_b"]}
    return {
        "colours": tints,
        "key": key,
        "names": names,
        "labels": short_names(names),
        "unlinked": [taxon for taxon in taxa if taxon not in joined],
        "places": places[["x", "y"]].to_numpy().round(3).tolist(),
        "radii": (_PIXELS * look.radii).round(1).tolist(),
        "prominence": look.prominence.tolist(),
        "communities": int(places["community"].to_numpy().max(initial=0)),
        "edges": list(zip(*look.ends.T.tolist(), shown[weight].tolist(), widths, opacities, strict=True)),
        "weight": weight,
        "widths": [(size, round(_PIXELS * width, 2)) for size, width in width_key(shown[weight], places).items()],
        "total": len(edges),
    }
