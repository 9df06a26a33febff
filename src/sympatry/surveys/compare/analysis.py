"""`compare`: from the user's tables to the tests and each group's network."""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.errors import InputError
from sympatry.core.options import takes
from sympatry.core.wording import counted
from sympatry.surveys.compare.groups import FEWEST_RECORDS, Group, divide_sites
from sympatry.surveys.compare.options import CompareOptions
from sympatry.surveys.compare.result import Comparison
from sympatry.surveys.compare.testing import Differences, find_differences, testable_pairs
from sympatry.surveys.copula.choices import checked_factors, checked_penalty
from sympatry.surveys.copula.fitting import CopulaFit, fit_copula
from sympatry.surveys.copula.hidden import most_factors
from sympatry.surveys.copula.numbering import pair_ends, pair_numbers
from sympatry.surveys.copula.results import marginals_of, warned
from sympatry.surveys.graph.shares import holds_shares
from sympatry.surveys.marginals.result import Marginals
from sympatry.surveys.tables.covariates import covariate_named
from sympatry.surveys.tables.sites import listed

_MOST_TAXA = 2_000
_MOST_PRODUCTS = 2e12  # of sites, pairs, groups and permutations: a few minutes' work
_MOST_LABELS = 50_000_000  # of sites and permutations
_FEW_ARRANGEMENTS = 0.02


@takes(CompareOptions)
def compare(options: CompareOptions) -> Comparison:
    """Test whether groups of sites have different networks, and find the pairs that differ.

    Each group has its own marginal models, so a taxon that is merely commoner in one group is no difference.

    Returns:
        The overall `p`, the `difference` and `q` of all `pairs`, and each group's `edges`.

    Examples:
        >>> import pandas as pd
        >>> linked = sympatry.simulate_community(400, 4, shape="chain", responsive=0, seed=1).table
        >>> unlinked = sympatry.simulate_community(400, 4, shape="none", responsive=0, seed=2).table
        >>> sites = pd.DataFrame({"zone": ["dry"] * 200 + ["wet"] * 200}, linked.index)
        >>> result = sympatry.compare(pd.concat([linked[:200], unlinked[200:]]), sites, by="zone")
        >>> result.p, len(result.differing)
        (0.001, 3)
    """
    factors, penalty = checked_factors(options.hidden), checked_penalty(options.penalty)
    marginals = marginals_of(options)
    by = covariate_named(str(options.by), marginals.covariates, "--by")
    division = divide_sites(marginals, by)
    _require_replicates(marginals, division, by)
    _require_within_limits(marginals, len(division), options.resamples)
    shares, clusters = holds_shares(marginals._fit), _clusters(marginals)
    with threadpool_limits(1):
        groups = [Group.of(name, sites, marginals, shares=shares) for name, sites in division.items()]
        _require_testable(groups, factors)
        found = find_differences(groups, clusters, factors=factors, resamples=options.resamples, seed=options.seed)
        fits = [
            fit_copula(group.data, penalty=penalty, factors=factors or min(found.factors, most_factors(group.data)))
            for group in groups
        ]
    blank, own = int(marginals.covariates[by].isna().sum()), ("hidden", "resamples", "seed")
    return Comparison(
        settings={**marginals.settings, "by": by, "penalty": penalty, **{name: getattr(options, name) for name in own}},
        inputs=marginals.inputs,
        dropped={**marginals.dropped, **({f"sites with a blank {by}": blank} if blank else {})},
        notes=(*marginals.notes, *_choices(marginals, groups, by, shares), *_cautions(marginals, groups, fits, found)),
        p=found.overall_p,
        statistic=found.statistic,
        pairs=_pairs(marginals, groups, fits, found),
        edges=pd.concat(map(_edges, groups, fits), ignore_index=True),
        groups=pd.DataFrame(
            [
                (group.name, len(group.sites), len(group.taxa), len(fit.step.pairs), fit.model.factors)
                for group, fit in zip(groups, fits, strict=True)
            ],
            columns=["group", "sites", "taxa", "edges", "hidden_factors"],
        ),
        marginals={group.name: group.marginals for group in groups},
        _whole=marginals,
    )


def _clusters(marginals: Marginals) -> Integers | None:
    """The user's groups or, with coordinates, neighbourhoods of about ten places."""
    if marginals.groups is not None or not marginals.clusters:
        return marginals.groups
    return marginals.clusters[-2:][0]


def _require_replicates(marginals: Marginals, division: dict[str, Flags], by: str) -> None:
    for name, sites in division.items():
        if marginals.groups is not None and not np.ptp(marginals.groups[sites]):
            raise InputError(
                f"All sites whose {by!r} is {name!r} have one {marginals.settings['group']!r}, so there is nothing to "
                "resample. --by names what to compare, and --group the plots that were sampled more than once."
            )


def _require_within_limits(marginals: Marginals, groups: int, resamples: int) -> None:
    sites, taxa = marginals.values.shape
    if taxa > _MOST_TAXA:
        raise InputError(f"The table has {taxa:,} taxa, and compare takes {_MOST_TAXA:,}. Raise --min-sites.")
    if resamples > (most := int(min(_MOST_PRODUCTS / (groups * taxa**2 / 2), _MOST_LABELS) / sites)):
        raise InputError(
            f"--resamples is {resamples:,}, and the limit for {taxa:,} taxa at {sites:,} sites in {groups} groups is "
            f"{most:,}. Lower it, or leave out rare taxa with --min-sites."
        )


def _require_testable(groups: list[Group], factors: int | None) -> None:
    if not testable_pairs(groups).any():
        raise InputError(
            f"No pair of taxa can be compared: both must vary, at {FEWEST_RECORDS} sites or more, in two of the groups."
        )
    for group in groups:
        if factors and factors > max(most_factors(group.data), group.data.taxa > 2):
            raise InputError(
                f"--hidden is {factors}, too many for the {group.data.taxa} taxa at {len(group.sites)} sites of group "
                f"{group.name!r}. Ask for fewer."
            )


def _pairs(marginals: Marginals, groups: list[Group], fits: list[CopulaFit], found: Differences) -> pd.DataFrame:
    taxa, names = pd.Index(marginals.taxa), np.array([group.name for group in groups], object)
    first, second = np.triu_indices(len(taxa), 1)
    estimates = np.array([_estimates(group, fit) for group, fit in zip(groups, fits, strict=True)])
    columns = {"taxon_a": taxa.take(first), "taxon_b": taxa.take(second), "difference": estimates[1] - estimates[0]}
    columns |= {"p": found.p, "q": found.q}
    if len(groups) > 2:
        tested = np.isfinite(found.q)
        columns["difference"] = np.where(tested, np.fmax.reduce(estimates) - np.fmin.reduce(estimates), np.nan)
        for column, sign in (("highest", 1), ("lowest", -1)):
            columns[column] = np.where(tested, names[np.nan_to_num(sign * estimates, nan=-2).argmax(axis=0)], None)
    pairs = pd.DataFrame(columns | {f"estimate_{name}": own for name, own in zip(names, estimates, strict=True)})
    return pairs.iloc[np.lexsort((-np.abs(pairs["difference"].to_numpy()), found.p, found.q))].reset_index(drop=True)


def _estimates(group: Group, fit: CopulaFit) -> Floats:
    """A group's partial correlations for all pairs of the table, NaN where it cannot show one."""
    taxa = len(group.testable)
    first, second = (group.taxa[ends] for ends in np.triu_indices(len(group.taxa), 1))
    estimates, shown = np.full(taxa * (taxa - 1) // 2, np.nan), group.testable[first] & group.testable[second]
    estimates[pair_numbers(first, second, taxa)[shown]] = fit.pairs.estimate[shown]
    return estimates


def _edges(group: Group, fit: CopulaFit) -> pd.DataFrame:
    taxa, chosen = pd.Index(group.marginals.taxa), fit.step.pairs
    first, second = pair_ends(chosen, len(taxa))
    edges = {
        "group": group.name,
        "taxon_a": taxa.take(first),
        "taxon_b": taxa.take(second),
        "partial_correlation": fit.step.partial_correlations,
        "standard_error": fit.pairs.standard_error[chosen],
        "q": fit.pairs.q[chosen],
    }
    return pd.DataFrame(edges).sort_values("partial_correlation", key=abs, ascending=False, kind="stable")


def _choices(marginals: Marginals, groups: list[Group], by: str, shares: bool) -> list[str]:
    notes = []
    if by in marginals._recipe.formula.covariates:
        notes.append(f"Each group has models of its own, so {by} in the formula adds nothing to them.")
    elif blank := marginals.covariates[by].isna().sum():
        notes.append(f"Left out {counted(blank, 'site')} with a blank {by}.")
    if shares:
        notes.append("The values are shares of a fixed total, so each site was given an effect of its own.")
    for group in groups:
        if len(scarce := np.array(marginals.taxa)[~group.testable]):
            notes.append(
                f"Group {group.name!r} is left out of the tests of {counted(len(scarce), 'taxon')} that it has, or "
                f"lacks, at fewer than {FEWEST_RECORDS} sites: {listed(scarce)}."
            )
    return notes


def _cautions(marginals: Marginals, groups: list[Group], fits: list[CopulaFit], found: Differences) -> list[str]:
    notes, resamples = [], found.resamples
    if found.repeated > max(_FEW_ARRANGEMENTS, 2 / resamples):
        units = f"groups of {marginals.settings['group']}" if marginals.groups is not None else "neighbourhoods"
        notes.append(f"The {units} can be rearranged in so few ways that no p falls below about {found.repeated:.2g}.")
    if not found.converged:
        notes.append(warned("The network that the tests start from did not converge, so they are in doubt."))
    for group, fit in zip(groups, fits, strict=True):
        if not (fit.step.converged and group.marginals._fit.converged.all()):
            notes.append(warned(f"The fit of group {group.name!r} did not converge. Try --min-sites or fewer terms."))
    return notes
