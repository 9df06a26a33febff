"""What the records say of each consumer's candidate hosts: a prior from their commonness, and a Bayes factor."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from sympatry.core.arrays import Floats, Integers
from sympatry.core.machine import map_threads
from sympatry.occurrences.constants import HABITAT_SHAPE, STRONG_EVIDENCE
from sympatry.occurrences.hosts.flora import Flora
from sympatry.occurrences.hosts.kernels import Nodes, most_promising, shared_tiles
from sympatry.occurrences.hosts.meetings import Meetings
from sympatry.occurrences.hosts.sightings import NearbyMeetings, SimultaneousMeetings, Spots, independent_weights
from sympatry.occurrences.parts.runner import Runner
from sympatry.occurrences.screen import profiles
from sympatry.occurrences.screen.guilds import Guilds
from sympatry.occurrences.screen.statistics import log_likelihood
from sympatry.occurrences.tiles.index import TileIndex

# Consumers by genera: by what factor each genus' prior is raised, or 0 where it is ruled out.
Preference = Callable[[Integers], Floats]

# Twice the screen's variance, because the tiles next door count as meetings here, and so cannot serve as a control.
SHAPE = HABITAT_SHAPE / 2
_CELLS_PER_STEP = 1_000_000
# Besides those to be listed, this many of the likeliest beforehand are weighed, and twice as many of the best met.
# The rest are taken as never met.
_SPARE = 20


class Surroundings:
    """The hosts' records, ready to be compared with any consumer's."""

    def __init__(
        self, flora: Flora, sightings: pd.DataFrame, index: TileIndex, guilds: Guilds | None, runner: Runner
    ) -> None:
        self.flora, self.index = flora, index
        hosts = sightings[flora.nodes_of[sightings["taxon"], 0] >= 0]
        kinds: list[type[NearbyMeetings | SimultaneousMeetings]] = [NearbyMeetings, SimultaneousMeetings]
        self._ways: list[NearbyMeetings | SimultaneousMeetings] = list(
            map_threads(lambda kind: kind(hosts, index), kinds)
        )
        self._guilds, nodes = guilds, flora.nodes
        possible = nodes["eligible"] & (nodes["species"] | (nodes.index < flora.genera))
        part = possible * nodes["tiles"] / nodes["tiles"].to_numpy()[nodes["genus"]]
        self._nodes = Nodes(nodes["genus"].to_numpy(np.int32, copy=True), part.to_numpy(float, copy=True))
        self._profiles = profiles.time_profiles(index, runner), profiles.environment_profiles(index, runner)

    def weigh(self, consumers: pd.DataFrame, preference: Preference, listed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Compare some sightings with the hosts'.

        Returns:
            At least the `listed` best genera of each `consumer`, with their `prior`, their `log_factor` and the `node`
            that the evidence names, with its meetings. And by consumer, the `log_factor` of being tied to any host,
            and its `opportunities`: the independent meetings that it had with any.
        """
        consumers = consumers.assign(weight=independent_weights(consumers, self.index))
        spots = list(map_threads(lambda way: way.spots(consumers), self._ways))
        codes = np.unique(consumers["taxon"]).astype(np.int32)
        step = max(_CELLS_PER_STEP // len(self.flora.nodes), 1)
        parts = map_threads(
            lambda first: self._weigh_some(codes[first : first + step], spots, preference, listed),
            range(0, len(codes), step),
        )
        candidates, totals = zip(*parts, strict=True)
        return pd.concat(candidates, ignore_index=True), pd.concat(totals)

    def _weigh_some(
        self, codes: Integers, spots: list[Spots], preference: Preference, listed: int
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        flora = self.flora
        ways = [
            Meetings(*both, codes, flora, self.index.whole.sightings) for both in zip(self._ways, spots, strict=True)
        ]
        close_by = ways[0]
        share = flora.typical_shares(close_by.owner, close_by.spots.block, close_by.spots.weight, len(codes))
        prior = (share * preference(codes)).astype(np.float32, copy=False)
        prior *= flora.nodes["eligible"].to_numpy()[: flora.genera]
        prior /= np.maximum(prior.sum(axis=1, keepdims=True), 1e-30)

        row, node = self._shortlist(ways, prior, share, listed)
        observed = np.array([way.met[row, node] for way in ways], float)
        expected = np.array([way.expected(row, node) for way in ways], float)
        overlap, gain = self._shared_tiles(codes[row], node), np.array([way.gain for way in ways])
        expected *= self._lift(codes[row], node, overlap, np.minimum(expected[0] / (observed[0] + 1e-9), 1))
        pairs = {
            "row": row,
            "node": node,
            "overlap": overlap,
            "log_factor": log_factors(observed, expected, gain[:, row]),
        }
        for way, own, mean in zip(ways, observed, expected, strict=True):
            pairs |= {way.name: own, f"{way.name}_expected": mean}
        table = _by_genus(pd.DataFrame(pairs), flora)
        table["prior"] = prior[table["row"], table["genus"]]
        unmet = log_factors(np.zeros(gain.shape), np.zeros(gain.shape), gain)
        totals = {"log_factor": _log_mean(table, unmet), "opportunities": close_by.opportunities}
        best = _best(table, listed)
        return best.assign(consumer=codes[best["row"]]), pd.DataFrame(totals, pd.Index(codes, name="consumer"))

    def _shortlist(self, ways: list[Meetings], prior: Floats, share: Floats, listed: int) -> tuple[Integers, Integers]:
        genera, genus = self.flora.genera, self._nodes.genus
        met, effort = (ways[0].met, ways[1].met), np.array([way.effort for way in ways])
        chosen = most_promising(met, prior, share, self._nodes, effort, listed + 2 * _SPARE)
        place = max(genera - listed - _SPARE, 0)
        chosen[:, :genera] |= prior >= np.partition(prior, place, axis=1)[:, place, None]
        row, node = np.nonzero(chosen)
        possible = prior[row, genus[node]] > 0
        return row[possible], node[possible]

    def _shared_tiles(self, consumer: Integers, node: Integers) -> Integers:
        return shared_tiles(self.index.whole.presences, self.index.whole.sightings, self.flora.nodes_of, consumer, node)

    def _lift(self, consumer: Integers, node: Integers, overlap: Integers, by_chance: Floats) -> Floats:
        """What a shared season, guild or environment adds, as in the screen. A genus goes by its commonest taxon.

        Shared tiles are left out, or a true link would explain itself. `by_chance` is the part of them expected.
        """
        host, (times, variables) = self.flora.nodes["taxon"].to_numpy(np.int32)[node], self._profiles
        own = self._shared_tiles(consumer, self.flora.nodes_of[host, 0]) if times or variables else overlap
        time, habitat = (
            [np.ones(len(node)), *(profiles.lifts(each, consumer, host, own, own * by_chance) for each in kind)]
            for kind in (times, variables)
        )
        if self._guilds:  # A genus may span guilds, so only its excess comes off.
            group, excess = self.index.whole.presences.taxon_group, overlap * (1 - by_chance)
            habitat.append(self._guilds.lifts(group, consumer, host, excess, np.zeros(len(node))))
        lift: Floats = np.prod(time, axis=0) * np.max(habitat, axis=0)
        return lift


def log_factors(observed: Floats, expected: Floats, gain: Floats) -> Floats:
    """The log Bayes factor of a tie, from the meetings close by in the first row and at once in the second.

    Without a tie they are negative binomial, as in the screen. A tie adds to their rate an exponential amount, of mean
    `gain`: nothing more is known of it. The sum is taken to be gamma, with the same mean and variance. The two
    kinds of meeting are taken as independent, although one at once is close by too.
    """
    count, mean, added = observed.ravel(), expected.ravel() + 1e-9, gain.ravel()
    tied = log_likelihood(count, mean + added, (mean + added) ** 2 / (mean**2 / SHAPE + added**2))
    unlinked = log_likelihood(count, mean, np.full(len(count), SHAPE))
    # Fewer meetings than expected never speak for a tie, though the approximation would let them.
    factors: Floats = np.minimum(tied - unlinked, np.where(count < mean, 0, np.inf)).reshape(observed.shape).sum(axis=0)
    return factors


def _by_genus(table: pd.DataFrame, flora: Flora) -> pd.DataFrame:
    """A row for each genus. Half of its prior is on all of it, and half on one species, by their tiles."""
    node, tiles = table["node"].to_numpy(), flora.nodes["tiles"].to_numpy()
    genus, factor = flora.nodes["genus"].to_numpy()[node], table["log_factor"].to_numpy()
    whole = np.flatnonzero(node < flora.genera)
    key = table["row"].to_numpy() * flora.genera + genus
    owner = np.searchsorted(key[whole], key)
    part = tiles[node] / tiles[genus] / 2
    # What is not on a species that was met stays on the whole genus.
    part[whole] = np.maximum(1 - np.bincount(owner, part * (node >= flora.genera), len(whole)), 0.5)
    peak = np.full(len(whole), -np.inf)
    np.maximum.at(peak, owner, factor)
    posterior = part * np.exp(factor - peak[owner])
    total = np.bincount(owner, posterior, len(whole))
    # A species is named if the records speak for it, and either for it alone as well as for all else in its genus, or
    # it is most of the genus and the rest adds nothing.
    alone = (posterior >= 0.499 * total[owner]) | ((part > 0.25) & (factor >= factor[whole[owner]]))
    named = np.flatnonzero(alone & (factor >= np.log(STRONG_EVIDENCE)) & (node >= flora.genera))
    whole[owner[named]] = named
    return table.iloc[whole].assign(genus=genus[whole], log_factor=peak + np.log(total))


def _log_mean(table: pd.DataFrame, unmet: Floats) -> Floats:
    """Each consumer's Bayes factor averaged over the prior, the rest of which has the factor `unmet`."""
    row, prior, factor = (table[name].to_numpy() for name in ("row", "prior", "log_factor"))
    peak = unmet.copy()
    np.maximum.at(peak, row, factor)
    rest = np.maximum(1 - np.bincount(row, prior, len(unmet)), 0) * np.exp(unmet - peak)
    mean: Floats = peak + np.log(rest + np.bincount(row, prior * np.exp(factor - peak[row]), len(unmet)))
    return mean


def _best(table: pd.DataFrame, listed: int) -> pd.DataFrame:
    """Enough candidates for the final list, whether the consumer turns out to be tied or not."""
    standing = np.log(table["prior"]) + np.maximum(table["log_factor"], 0)
    ordered = table.iloc[np.lexsort((-standing, table["row"]))]
    return ordered.groupby("row").head(listed + _SPARE)
