"""Choosing a taxon's partners one after another, each by the evidence of `hosts` where the earlier ones are absent."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.machine import map_threads
from sympatry.occurrences.constants import STRONG_EVIDENCE
from sympatry.occurrences.habitat.relations import relate
from sympatry.occurrences.habitat.sites import Sites
from sympatry.occurrences.hosts.evidence import Surroundings
from sympatry.occurrences.hosts.flora import gather_flora
from sympatry.occurrences.records import Records
from sympatry.occurrences.tiles.index import TileIndex

MOST_MEMBERS = 4
FEWEST_TILES = 3
_CANDIDATES = 10


class Step(NamedTuple):
    """The next partner: a genus or a species, the codes behind it, and the probability that the taxon is tied to it."""

    name: str
    codes: tuple[int, ...]
    probability: float
    accepted: bool


class Search:
    """The surroundings of some sightings, for each group apart, because each group has its own effort."""

    def __init__(self, records: Records, index: TileIndex, sightings: pd.DataFrame, eligible: Flags) -> None:
        self._index, self._sightings = index, sightings
        group = index.whole.presences.taxon_group

        def surround(code: int) -> Surroundings:
            flora = gather_flora(records.taxa, index, eligible & (group == code), FEWEST_TILES)
            # Without guilds, since a guild of partners is just what is sought.
            return Surroundings(flora, sightings, index, None, records._runner)

        recorded = np.bincount(group[sightings["taxon"][eligible[sightings["taxon"]]]])
        self._groups = list(map_threads(surround, np.flatnonzero(recorded).tolist()))
        self._weights = recorded[recorded > 0] / recorded.sum()

    def steps(self, own: pd.DataFrame, sites: Sites) -> tuple[list[Step], dict[str, str]]:
        """The accepted steps and then the first that was refused; and the fellow dependants, each with its host."""
        steps: list[Step] = []
        candidates = overall = self._weigh(own, set())
        strong = overall[overall["log_odds"] >= 0]
        passed_over = self._dependants(strong)
        aside = set(overall["genus_name"][overall["name"].isin(passed_over)])
        while len(steps) < MOST_MEMBERS:
            if aside:
                candidates = self._weigh(own, aside) if len(own) else overall[:0]
            # A partner that is needed beside a member may never be found without it.
            needed = [self._is_needed(codes, steps, sites) for codes in strong["codes"]]
            candidates = pd.concat([candidates, strong[np.array(needed, bool) & ~strong["genus_name"].isin(aside)]])
            if candidates.empty:
                break
            best = candidates.iloc[int(candidates["log_odds"].argmax())]
            # A taxon that someone asks about is as likely as not to be tied to something.
            probability = float(special.expit(best["log_odds"]))
            steps.append(Step(best["name"], best["codes"], probability, probability >= 0.5))
            if not steps[-1].accepted:
                break
            aside.add(best["genus_name"])
            own = own[~own["tile"].isin(sites.tiles[sites.holds(self._index, best["codes"])])]
        return steps, passed_over

    def _is_needed(self, codes: tuple[int, ...], steps: list[Step], sites: Sites) -> bool:
        pairs = ((sites.holds(self._index, step.codes), sites.holds(self._index, codes)) for step in steps)
        return any(relate(sites, *pair).relation == "both" for pair in pairs)

    def _weigh(self, consumers: pd.DataFrame, aside: set[str]) -> pd.DataFrame:
        """The candidates of all groups but the genera set `aside`, by descending `log_odds` of prior and evidence."""
        parts = [pd.DataFrame(columns=["consumer", "name", "genus_name", "tiles", "codes", "log_odds"])]
        for group, weight in zip(self._groups, self._weights, strict=True):
            nodes = group.flora.nodes
            allowed = ~nodes["name"][: group.flora.genera].isin(aside).to_numpy()
            found = group.weigh(consumers, partial(_for_each, allowed), _CANDIDATES)[0]
            names, codes = nodes["name"].to_numpy(), group.flora.taxa_by_name(found["node"].unique())
            found = found.assign(name=names[found["node"]], genus_name=names[found["genus"]])
            found["tiles"], found["codes"] = nodes["tiles"].to_numpy()[found["node"]], found["name"].map(codes)
            parts.append(found.assign(log_odds=np.log(weight * found["prior"]) + found["log_factor"]))
        table = pd.concat(parts[1:] or parts)
        return table.sort_values(["log_odds", "name"], ascending=[False, True], ignore_index=True)

    def _dependants(self, strong: pd.DataFrame) -> dict[str, str]:
        """Strong candidates that are themselves tied to a much commoner one, as another gall is to the same oak."""
        if len(strong) < 2:
            return {}
        first_code = {code: codes[0] for codes in strong["codes"] for code in codes}
        theirs = self._sightings[self._sightings["taxon"].isin(first_code)]
        ties = self._weigh(theirs.assign(taxon=theirs["taxon"].map(first_code)), set())
        guests = strong[["name", "tiles"]].assign(consumer=strong["codes"].str[0])
        ties = ties.merge(guests, on="consumer", suffixes=("", "_guest"))
        ties = ties[(ties["log_odds"] >= np.log(STRONG_EVIDENCE)) & (ties["tiles"] >= 2 * ties["tiles_guest"])]
        hosts = ties.merge(strong[["genus_name", "name"]], on="genus_name", suffixes=("_tie", ""))
        hosts = hosts.sort_values("tiles", kind="stable")
        return dict(zip(hosts["name_guest"], hosts["name"], strict=True))


def _for_each(allowed: Flags, consumers: Integers) -> Floats:
    return np.tile(allowed.astype(np.float32), (len(consumers), 1))
