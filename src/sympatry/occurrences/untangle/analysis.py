"""`untangle`: from records to a verdict on each top pair."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import special

from sympatry.core import progress
from sympatry.core.machine import map_threads
from sympatry.core.options import takes
from sympatry.core.results import Result
from sympatry.core.wording import counted
from sympatry.files.graphml import write_graphml
from sympatry.occurrences.parts.stored import concatenate
from sympatry.occurrences.screen.analysis import screen
from sympatry.occurrences.screen.fieldwork import Fieldwork, top_pairs
from sympatry.occurrences.screen.options import ScreenOptions
from sympatry.occurrences.screen.ranking import best, descending, in_parts
from sympatry.occurrences.screen.result import DISCOVERY_Q, Screen, given_screen
from sympatry.occurrences.screen.scoring import Columns, select
from sympatry.occurrences.untangle.export import tile_table
from sympatry.occurrences.untangle.likelihoods import EXPLANATIONS, explain
from sympatry.occurrences.untangle.options import UntangleOptions
from sympatry.occurrences.untangle.tile_copula import fit_tie, partial_correlation
from sympatry.occurrences.untangle.verdicts import LABELS, judge, reason

_PAIRS_PER_STEP = 100


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Untangling(Result):
    """The top pairs of a screen, each with a verdict.

    Attributes:
        screen: The screen that they come from, listing these pairs.
        pairs: The screen's columns; the `verdict`, its `reason` and any `mediator`; the latent `correlation` with its
            `standard_error`, and the `partial_correlation` left once the mediator is held fixed; and
            the `likelihood_` of each explanation, as shares of 1.
        edges: The direct pairs, and the ties of mediated taxa to their mediators.
    """

    command: ClassVar[str] = "untangle"

    screen: Screen
    pairs: pd.DataFrame
    edges: pd.DataFrame

    @cached_property
    def fieldwork(self) -> Fieldwork:
        """The `evidence`, `places` and `places_to_check` of the top pairs."""
        return Fieldwork(self.screen.records, self.screen._index, top_pairs(self.screen.records, self.pairs))

    def tile_table(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """`sympatry.tile_table` for the taxa of these pairs and their mediators.

        Returns:
            The table of tiles by taxa, and the covariates of those tiles.
        """
        names = pd.concat([self.pairs[column] for column in ("taxon_a", "taxon_b", "mediator")])
        return tile_table(self.screen, sorted(set(names.dropna())))

    def summary(self) -> str:
        counts = self.pairs["verdict"].value_counts()
        verdicts = ", ".join(f"{counts.get(label, 0):,} {label}" for label in LABELS)
        return f"{self.screen.summary()} Verdicts on {counted(len(self.pairs), 'pair')}: {verdicts}."

    def headline(self) -> pd.DataFrame:
        first = self.pairs.head(15).fillna({"mediator": ""})
        return first[["taxon_a", "taxon_b", "overlap", "score", "q", "verdict", "mediator"]]

    def files(self) -> Mapping[str, pd.DataFrame | Callable[[Path], None]]:
        files = {**self.screen.files(), **self.fieldwork.files()}
        files[f"pairs.{self.settings['format']}"] = self.pairs
        files["graph.graphml"] = partial(write_graphml, self.edges)
        if self.settings["export_tiles"]:
            table, covariates = self.tile_table()
            files |= {"tile_taxa.csv": table.reset_index(), "tile_covariates.csv": covariates.reset_index()}
        return files


@takes(UntangleOptions)
def untangle(options: UntangleOptions) -> Untangling:
    """Screen records, or take a `Screen`, and say of each top pair whether it is direct or what else explains it.

    Returns:
        The `pairs` with their verdicts, and the network of `edges`.

    Examples:
        >>> landscape = sympatry.simulate_records(30_000)
        >>> screened = sympatry.screen(landscape.records)
        >>> sympatry.untangle(screened, top=20).pairs[["taxon_a", "taxon_b", "verdict"]].shape
        (20, 3)
    """
    screened = given_screen(options, ScreenOptions, free=("top", "format")) or screen.run(options)
    chosen = _choose(screened, options.top)
    settings = {**screened.settings, "top": options.top}
    settings |= {"format": options.format} if "format" in options.given(ScreenOptions) else {}
    screened = replace(screened, settings=settings, _ranking=replace(screened._ranking, parts=partial(iter, [chosen])))
    judged, names = _judge(screened, chosen), screened.taxa["taxon"].array
    pairs = screened.pairs.assign(
        verdict=judged["verdict"],
        mediator=names.take(judged["mediator"].to_numpy(), allow_fill=True),
        reason=pd.array([reason(screened, pair) for pair in judged.to_dict("records")], dtype="str"),
    ).join(judged[["correlation", "standard_error", "partial_correlation"]])
    shares = special.softmax(judged[list(EXPLANATIONS)].to_numpy(float), axis=1)
    pairs[[f"likelihood_{name}" for name in EXPLANATIONS]] = shares
    edges = _edges(judged)
    return Untangling(
        settings={**settings, "export_tiles": options.export_tiles},
        inputs=screened.inputs,
        dropped=screened.dropped,
        notes=screened.notes,
        screen=screened,
        pairs=pairs,
        edges=edges.assign(**{end: names.take(edges[end].to_numpy(int)) for end in ("taxon_a", "taxon_b")}),
    )


def _choose(screened: Screen, top: int) -> Columns:
    """Every discovery, then pairs in turn from the list and from those that the screen has demoted.

    The screen demotes what it can explain, but those pairs are what users ask about.
    """
    ranking, key = screened._ranking, screened.settings["rank_by"]
    keys, parts = (key, "apparent" if key == "score" else key), [ranking.head(top)]
    for pairs in map(ranking.totals.complete, in_parts(ranking.striking)):
        parts += [select(pairs, pairs["q"] <= DISCOVERY_Q), *(best(pairs, name, top) for name in keys)]
    pool = concatenate(parts)
    pool = select(pool, np.unique(pool["a"].astype(np.int64) << 32 | pool["b"], return_index=True)[1])
    orders = [descending(pool, name) for name in keys]
    discoveries = np.flatnonzero(pool["q"] <= DISCOVERY_Q)
    taken = pd.unique(np.append(discoveries, np.column_stack(orders)))[: max(top, len(discoveries))]
    return select(pool, orders[0][np.isin(orders[0], taken)])


def _judge(screened: Screen, pairs: Columns) -> pd.DataFrame:
    """The pairs by code, with their log-likelihoods, verdicts and latent correlations."""
    model, count = screened._model, len(pairs["a"])
    tie = cache(partial(fit_tie, model))

    def judge_some(first: int) -> pd.DataFrame:
        some = select(pairs, np.arange(first, min(first + _PAIRS_PER_STEP, count)))
        table = pd.DataFrame(some).join(explain(model, some))
        table["verdict"] = judge(table, some["q"])
        table["mediator"] = table["mediator"].where(table["verdict"] == "mediated", -1)
        table["variable"] = (
            model.habitat_lifts(some["a"], some["b"], some["overlap"], some["nearby"]).argmax(axis=0) - 1
        )
        rows = []
        for a, b, mediator in table[["a", "b", "mediator"]].to_numpy().tolist():
            own = tie(a, b)
            if mediator < 0:
                rows.append((*own, own.correlation, np.nan, np.nan))
            else:
                one, other = tie(a, mediator), tie(b, mediator)
                rows.append((*own, partial_correlation(own, one, other), one.correlation, other.correlation))
        columns = ["correlation", "standard_error", "partial_correlation", "tie_a", "tie_b"]
        return table.join(pd.DataFrame(rows, columns=columns, dtype=float))

    parts = []
    with progress.stage("Untangling pairs", count) as advance:
        for part in map_threads(judge_some, range(0, max(count, 1), _PAIRS_PER_STEP), screened.records._runner.threads):
            parts.append(part)
            advance(len(part))
    return pd.concat(parts, ignore_index=True)


def _edges(judged: pd.DataFrame) -> pd.DataFrame:
    """The direct pairs and the ties to mediators, by code."""
    direct, mediated = (judged[judged["verdict"] == label] for label in ("direct", "mediated"))
    parts = [direct[["a", "b", "correlation"]], *(mediated[[end, "mediator", f"tie_{end}"]] for end in "ab")]
    edges = pd.concat(part.set_axis(["taxon_a", "taxon_b", "correlation"], axis="columns") for part in parts)
    # A tie to a mediator may itself have been explained away.
    explained = judged.loc[judged["verdict"].isin(["mediated", "habitat", "observer", "none"]), ["a", "b"]]
    gone = pd.MultiIndex.from_frame(edges[["taxon_a", "taxon_b"]]).isin(pd.MultiIndex.from_frame(explained))
    return edges[~gone].drop_duplicates(["taxon_a", "taxon_b"], ignore_index=True)
