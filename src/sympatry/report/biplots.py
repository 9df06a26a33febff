"""A biplot as the page's script draws it."""

from typing import Any

from sympatry.figures.colouring import Colouring
from sympatry.figures.labels import short_names
from sympatry.figures.ordination import MOST_ARROWS, MOST_NAMED_SITES, Factors

_MOST_CELLS = 200_000


def biplot_data(factors: Factors) -> dict[str, Any]:
    """The page's entry `biplot`, or nothing if there is no second factor to draw the first against."""
    if len(factors.titles) < 2:
        return {}
    # A site's name and colour take the room of about five scores.
    scores, loadings = factors.scores.head(_MOST_CELLS // (len(factors.titles) + 5)), factors.loadings
    names = [*loadings.index, *scores.index]
    colours: list[str | None] = []
    key = []
    for values, own in (factors.trait, loadings.index), (factors.covariate, scores.index):
        painted = None if values is None else Colouring(values)
        colours += painted.of(own) if painted else [None] * len(own)
        key += painted.key(own) if painted else []
    return {
        "biplot": {
            "titles": factors.titles,
            "names": names,
            "labels": [None if label == name else label for name, label in zip(names, short_names(names), strict=True)],
            "loadings": loadings.to_numpy().round(6).tolist(),
            "scores": scores.to_numpy().round(5).tolist(),
            "colours": colours,
            "key": key,
            "sites": len(factors.scores),
            "mostArrows": MOST_ARROWS,
            "mostNamed": MOST_NAMED_SITES,
        }
    }
