"""From Bayes factors to probabilities, with the share of consumers that are tied to a host learnt from the file."""

import numpy as np
import pandas as pd
from scipy import special

from sympatry.core.arrays import Floats, Integers
from sympatry.occurrences.constants import STRONG_EVIDENCE
from sympatry.occurrences.hosts.evidence import Preference, Surroundings
from sympatry.occurrences.hosts.kernels import meets_in_tile

_ROUNDS = 50
# The prior of being tied to a host, before the file has a say, and the least that it can make of it.
TIE_PRIOR = 1 / STRONG_EVIDENCE


def infer_hosts(
    surroundings: Surroundings,
    sightings: pd.DataFrame,
    taxa: pd.DataFrame,
    preference: Preference,
    listed: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`Surroundings.weigh` with each candidate's `probability`, of which `tied` is the part that the records show.

    `taxa` gives the `confidence` that a consumer lives on one of the candidates even where the records show no tie.
    """
    candidates, totals = surroundings.weigh(sightings, preference, listed)
    confidence = taxa["confidence"][totals.index]
    prior = tie_priors(totals["log_factor"].to_numpy(), taxa.loc[totals.index])
    # One whose relatives are known to have hosts is as likely as not to be recorded with its own.
    totals["prior"] = prior + (1 - prior) * confidence / 2
    candidates["tied"] = _tied(candidates, totals)
    untied = ((1 - totals["tied"]) * confidence)[candidates["consumer"]].to_numpy()
    candidates["probability"] = candidates["tied"] + untied * candidates["prior"]

    # A consumer may have two hosts. The second must show where the first was not recorded.
    first = candidates[candidates["tied"] > 0.5].set_index("consumer")
    rest = without_hosts(surroundings, sightings, first["genus"])
    if len(rest):
        further, further_totals = surroundings.weigh(rest, _other_than(first["genus"], preference), listed)
        further["tied"] = _tied(further, further_totals.assign(prior=TIE_PRIOR))
        further["tied"] *= first["tied"][further["consumer"]].to_numpy()
        further = further[further["tied"] >= TIE_PRIOR]
        keys = ["consumer", "genus"]
        candidates = pd.concat([candidates, further.assign(probability=0.0)]).drop_duplicates(keys, ignore_index=True)
        second = candidates[keys].merge(further, how="left")["tied"].fillna(0)
        for column in ("tied", "probability"):
            candidates[column] = np.maximum(candidates[column], second)
    return candidates, totals


def without_hosts(surroundings: Surroundings, sightings: pd.DataFrame, genus: pd.Series) -> pd.DataFrame:
    """The sightings of some consumers, in the tiles where the `genus` given for each was not recorded."""
    own = sightings[sightings["taxon"].isin(genus.index)]
    wanted = genus[own["taxon"]].to_numpy(np.int32)
    return own[
        ~meets_in_tile(surroundings.index.whole.presences, surroundings.flora.nodes_of, own["tile"].to_numpy(), wanted)
    ]


def _other_than(genus: pd.Series, preference: Preference) -> Preference:
    def remaining(consumers: Integers) -> Floats:
        weights = preference(consumers)
        weights[np.arange(len(consumers)), genus[consumers]] = 0
        return weights

    return remaining


def tie_priors(log_factor: Floats, taxa: pd.DataFrame) -> Floats:
    """Each consumer's chance of being tied to a host, judged by the others of its group, family and genus.

    This is expectation-maximisation in a nested beta-binomial model. Galls' relatives are mostly tied; lamp moths' not.
    """
    levels = [(np.zeros(len(taxa), int), STRONG_EVIDENCE)]
    for column, weight in ("group", STRONG_EVIDENCE), ("family", 1.0), ("genus", 1.0):
        kinds = np.where(taxa[column] == "", len(taxa) + np.arange(len(taxa)), pd.factorize(taxa[column])[0])
        levels.append((kinds, weight))
    prior = np.full(len(taxa), TIE_PRIOR)
    for _ in range(_ROUNDS):
        tied, prior = special.expit(special.logit(prior) + log_factor), np.full(len(taxa), TIE_PRIOR)
        for kinds, weight in levels:
            others = np.bincount(kinds)[kinds] - 1
            prior = (np.maximum(np.bincount(kinds, tied)[kinds] - tied, 0) + weight * prior) / (others + weight)
    return np.asarray(np.maximum(prior, TIE_PRIOR))


def _tied(candidates: pd.DataFrame, totals: pd.DataFrame) -> Floats:
    """Add to `totals` the chance that each consumer is `tied` to any host, and share that among its candidates."""
    totals["tied"] = special.expit(special.logit(totals["prior"]) + totals["log_factor"])
    own = totals.loc[candidates["consumer"]]
    share = np.log(candidates["prior"].to_numpy(float)) + candidates["log_factor"] - own["log_factor"].to_numpy()
    return np.asarray(own["tied"].to_numpy() * np.exp(np.minimum(share, 0)))
