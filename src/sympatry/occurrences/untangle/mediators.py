"""The commoner taxa to which both taxa of a pair are tied, and which may therefore stand between them."""

import numpy as np
import pandas as pd

from sympatry.core.arrays import Integers
from sympatry.occurrences.screen import statistics
from sympatry.occurrences.screen.model import Model
from sympatry.occurrences.screen.overlaps import count_overlaps
from sympatry.occurrences.screen.scoring import Columns, as_ties, select, weigh, with_lifts
from sympatry.occurrences.screen.statistics import STRONG_SCORE


def candidate_mediators(model: Model, a: Integers, b: Integers) -> pd.DataFrame:
    """A row for each `pair`, by position, and each `mediator` whose ties to the two are strong on average.

    The screen asks that each tie be strong, but here the pair itself points to the mediator. `lift` is the smaller of
    the two ties' lifts, and `meetings` the overlap behind it.
    """
    partners = _partners(model, np.unique(np.concatenate([a, b])))
    pairs = pd.DataFrame({"pair": np.arange(len(a)), "first": a, "second": b})
    ties = pd.DataFrame({name: partners[name] for name in ("a", "b", "score", "overlap")})
    hopeful = _shared(pairs, ties.reset_index())
    weighed = weigh(model, with_lifts(model, select(partners, np.union1d(hopeful["index_a"], hopeful["index_b"]))))
    found = _shared(pairs, pd.DataFrame(as_ties(weighed)).assign(overlap=weighed["overlap"]))
    first = found["lift_a"] <= found["lift_b"]
    return found[["pair", "mediator"]].assign(
        lift=found["lift_a"].where(first, found["lift_b"]), meetings=found["overlap_a"].where(first, found["overlap_b"])
    )


def _partners(model: Model, taxa: Integers) -> Columns:
    """The commoner taxa that these meet more often than expected, with the best score that each pair could have."""
    row_start, b, overlap, _ = count_overlaps(model.index, model.roster, taxa)
    pairs = select({"a": np.repeat(taxa, np.diff(row_start)), "b": b, "overlap": overlap}, overlap > 1)
    pairs |= {"tiles": model.tile_counts(pairs["a"]), "nearby": model.neighbourhood_expected(pairs["a"], pairs["b"])}
    pairs["score"] = statistics.score(pairs["overlap"], statistics.with_strays(pairs["nearby"], pairs["tiles"]))
    return select(pairs, pairs["score"] > 0)


def _shared(pairs: pd.DataFrame, ties: pd.DataFrame) -> pd.DataFrame:
    ties = ties[ties["score"] > 0].rename(columns={"b": "mediator"})
    both = pairs.merge(ties.rename(columns={"a": "first"})).merge(
        ties.rename(columns={"a": "second"}), on=["second", "mediator"], suffixes=("_a", "_b")
    )
    return both[both["score_a"] + both["score_b"] >= 2 * STRONG_SCORE]
