"""Analyses of simulated data, with their findings beside the truth that was planted."""

import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

import sympatry
from sympatry.core import progress
from sympatry.core.helper import hand_over
from sympatry.core.machine import Scratch
from sympatry.core.options import takes
from sympatry.core.results import CAVEAT, Result
from sympatry.occurrences.hosts.result import LIKELY
from sympatry.occurrences.screen.result import DISCOVERY_Q
from sympatry.simulation.options import DemoOptions

# An analysis, what was planted, and what was found.
Trial = tuple[Result, str, str]

_RECORDS = 60_000
_SITES, _TAXA = 300, 20
_WORLD_RECORDS, _REGIONS = 200_000, 4


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Demo(Result):
    """Analyses of simulated data.

    Attributes:
        results: Each analysis, by the name of its command and of its subfolder.
        checks: For each `analysis`, what was `planted` and what was `found`.
    """

    command: ClassVar[str] = "demo"

    results: Mapping[str, Result]
    checks: pd.DataFrame

    def summary(self) -> str:
        return f"Ran {len(self.results)} analyses on simulated data, and compared each with the truth that was planted."

    def headline(self) -> pd.DataFrame:
        return self.checks

    def __repr__(self) -> str:
        lines = [self.summary()]
        for name, planted, found in self.checks.itertuples(index=False):
            lines += ["", name, _wrapped("  planted: ", planted), _wrapped("  found:   ", found)]
        return "\n".join([*lines, "", CAVEAT])

    def files(self) -> Mapping[str, pd.DataFrame | Callable[[Path], None]]:
        return {"checks.csv": self.checks}

    def subresults(self) -> Mapping[str, Result]:
        return self.results


@takes(DemoOptions)
def demo(options: DemoOptions) -> Demo:
    """Run six analyses of simulated data. `sympatry.save` writes each to a subfolder.

    Returns:
        Each analysis, and its findings beside the truth that was planted.

    Examples:
        >>> demo = sympatry.demo()
        >>> "screen" in demo.results
        True
    """
    seed = options.seed
    # On a first run, two processes then compile at once.
    on_a_table, on_regions = hand_over(_on_a_table, seed), hand_over(_on_regions, seed)
    on_records, regions = list(_on_records(seed)), on_regions()
    trials = [*on_records, *on_a_table(), regions]
    rows = [(result.command, planted, found) for result, planted, found in trials]
    return Demo(
        settings={"seed": seed, "report": options.report},
        dropped={},
        results={result.command: result for result, _, _ in trials},
        checks=pd.DataFrame(rows, columns=["analysis", "planted", "found"]),
    )


def _on_records(seed: int) -> Iterator[Trial]:
    with progress.stage("Simulating records"):
        landscape = sympatry.simulate_records(_RECORDS, hot_spots=True, host_sets=True, seed=seed)
    records, links = sympatry.read_records(landscape.records), set(_pairs(landscape.links))

    screen = sympatry.screen(records)
    count = len(links)
    top, by_z = (links.intersection(_pairs(screen.pairs.nlargest(count, key))) for key in ("score", "z"))
    discoveries = _pairs(screen.pairs[screen.pairs["q"] <= DISCOVERY_Q])
    yield (
        screen,
        f"{count} links between a specialist and its host, among {len(records.taxa):,} taxa recorded along trails, "
        "with a moth trap, a bioblitz and a crowded map pin to mislead.",
        f"{len(top)} of the top {count} pairs are planted links ({len(by_z)} if ranked by z), as are "
        f"{len(links.intersection(discoveries))} of the {len(discoveries)} with q <= {DISCOVERY_Q}.",
    )

    untangling = sympatry.untangle(screen)
    pairs, hosts = untangling.pairs, landscape.shared_hosts
    direct = _pairs(pairs[pairs["verdict"] == "direct"])
    shared = set(zip(_pairs(hosts), hosts["host"], strict=True))
    mediated = shared.intersection(zip(_pairs(pairs), pairs["mediator"], strict=True))
    listed = set(_pairs(hosts)).intersection(_pairs(pairs))
    yield (
        untangling,
        "The same records, in which some specialists meet only because they share a host.",
        f"{len(links.intersection(direct))} of {len(direct)} direct pairs are planted links; {len(mediated)} of "
        f"{len(listed)} listed pairs that share a host have it as their mediator.",
    )

    found = sympatry.hosts(screen)
    planted = landscape.links.assign(host_genus=landscape.links["host"].str.split().str[0]).drop(columns="host")
    right = found.hosts.merge(planted, left_on=["consumer", "host_genus"], right_on=["specialist", "host_genus"])
    likely, likely_right = ((table["probability"] >= LIKELY).sum() for table in (found.hosts, right))
    yield (
        found,
        f"The same records: {planted['specialist'].nunique()} specialists among {len(found.consumers):,} consumers.",
        f"{(right['rank'] == 1).sum()} specialists have their host's genus first, and {likely_right} of the {likely} "
        f"links with a probability of {LIKELY} or more were planted.",
    )

    sets = landscape.host_sets
    sizes = landscape.records["scientific_name"].value_counts().reindex(sets["specialist"], fill_value=0)
    specialist, first, second, rule = sets.iloc[sizes.argmax()]
    habitat = sympatry.habitat(screen, specialist, seed=seed)
    chosen = len({name.split()[0] for name in (first, second)} & {name.split()[0] for name in habitat.members})
    yield (
        habitat,
        f"{specialist} needs {rule} {first} {'and' if rule == 'both' else 'or'} {second}.",
        f"Chose {chosen} of the 2 hosts, and {len(habitat.members) - chosen} other taxa.",
    )


def _on_a_table(seed: int) -> list[Trial]:
    community = sympatry.simulate_community(_SITES, _TAXA, seed=seed)
    marginals, truth = sympatry.fit_marginals(community.table, community.covariates), set(_pairs(community.edges))
    graph = sympatry.graph(marginals, seed=seed)
    right = len(truth.intersection(_pairs(graph.edges)))
    edges = (
        graph,
        f"{len(truth)} direct associations among {_TAXA} taxa counted at {_SITES} sites, with two covariates.",
        f"{right} of the {len(truth)} planted edges, and {len(graph.edges) - right} that were not planted.",
    )

    ordination = sympatry.ordinate(community.table, seed=seed)
    scores, hidden = ordination.scores, community.covariates.loc[ordination.scores.index]
    left = np.linalg.lstsq(scores.assign(intercept=1.0), hidden)[1] / (len(hidden) * hidden.var(ddof=0).to_numpy())
    gradients = (
        ordination,
        "The same counts, with their two covariates withheld.",
        f"The two factors recover {1 - left[0]:.0%} and {1 - left[1]:.0%} of the variance of the withheld covariates.",
    )
    return [edges, gradients]


def _on_regions(seed: int) -> Trial:
    scratch = Scratch()
    world = sympatry.simulate_world(scratch.path / "simulated.parquet", _WORLD_RECORDS, regions=_REGIONS, seed=seed)
    regions = sympatry.regions(world.path, seed=seed)
    cells = regions.cells
    table = pd.crosstab(cells["region"], world.region_at(cells["latitude"], cells["longitude"]))
    # The lesser of the two, so that neither splitting nor merging regions looks good.
    agreeing = min(table.max(axis=0).sum(), table.max(axis=1).sum())
    return (
        regions,
        f"{_REGIONS} regions, each with its own mix of taxa, searched far harder in cities than in the country.",
        f"{len(table)} regions, with {agreeing:,} of {len(cells):,} cells grouped as they were planted.",
    )


def _pairs(table: pd.DataFrame) -> list[frozenset[str]]:
    """The first two columns as pairs without an order."""
    return [frozenset(names) for names in table.iloc[:, :2].to_numpy()]


def _wrapped(label: str, text: str) -> str:
    return textwrap.fill(text, 80, initial_indent=label, subsequent_indent=" " * len(label))
