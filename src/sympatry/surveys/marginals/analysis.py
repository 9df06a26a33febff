"""`fit_marginals`: from the user's tables to a fitted model of each taxon."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from sympatry.core import progress
from sympatry.core.arrays import Flags, Floats
from sympatry.core.errors import ConvergenceWarning, InputError
from sympatry.core.options import takes
from sympatry.core.wording import counted
from sympatry.surveys.marginals.choosing import choose_families
from sympatry.surveys.marginals.coordinates import find_coordinates, named_coordinates
from sympatry.surveys.marginals.designs import choose_formula, complete_sites, make_design, why_unusable
from sympatry.surveys.marginals.fit import Fit
from sympatry.surveys.marginals.fitting import fit_arrays
from sympatry.surveys.marginals.options import MarginalOptions
from sympatry.surveys.marginals.result import Marginals, trials_at, varying
from sympatry.surveys.tables.community import Community
from sympatry.surveys.tables.covariates import covariate_named, join_covariates
from sympatry.surveys.tables.reading import read_community
from sympatry.surveys.tables.sites import listed

_FEWEST_SITES = 4
_SITES_PER_TERM = 3
_LARGEST_OFFSET = 50


@takes(MarginalOptions)
def fit_marginals(options: MarginalOptions) -> Marginals:
    """Fit a regression to each taxon of a site-by-taxon table.

    Terms are fitted by maximum likelihood, except that the smooth terms `s(x)` are shrunk.

    Returns:
        Each taxon's model, which `graph` and `ordinate` take in place of a table.

    Examples:
        >>> community = sympatry.simulate_community(200, 8, seed=1)
        >>> sympatry.fit_marginals(community.table, community.covariates, formula="~ x1").terms
        ('(Intercept)', 'x1')
    """
    return fit_table(options, smooth=True)


def fit_table(options: MarginalOptions, *, smooth: bool) -> Marginals:
    """`smooth` says whether covariates enter as smooth terms or as straight ones when there is no formula."""
    formula, family, trials, group = options.formula, options.family, options.trials, options.group
    with progress.stage("Reading the table"):
        community = read_community(options)
        covariates = join_covariates(options, community)
    site_table, notes = covariates.table, [*community.notes, *covariates.notes]
    if group is not None:
        group = covariate_named(group, site_table, "group")
    if isinstance(trials, str):
        trials = covariate_named(trials, site_table, "trials")
    reserved = [name for name in (group, trials) if isinstance(name, str)]
    usable = site_table[[name for name in site_table if name not in reserved and not why_unusable(site_table[name])]]
    named = named_coordinates(options.coordinates, site_table) if options.coordinates else ()
    coordinates = named or find_coordinates(usable)
    surface = coordinates if named or (smooth and formula is None) else ()
    parsed, said = choose_formula(
        formula,
        site_table,
        [*reserved, *covariates.only_if_named],
        ids=covariates.ids,
        coordinates=surface,
        smooth=smooth,
    )
    notes += said

    complete = _sites_with(list(dict.fromkeys([*parsed.covariates, *reserved])), site_table, notes)
    surveyed = np.isfinite(community.values).any(axis=1)
    used = complete & surveyed
    if used.sum() < _FEWEST_SITES:
        raise InputError(f"{community.name} has values at {used.sum()} usable sites, and needs {_FEWEST_SITES}.")
    dropped_sites = tuple(community.sites[~used])
    community, site_table = (
        replace(community, sites=community.sites[used], values=community.values[used]),
        site_table[used],
    )
    sizes = trials_at(site_table, trials)
    varies = _varying_taxa(community, sizes, notes)
    rare = varies & (np.sum(np.abs(community.values) > 0, axis=0) < options.min_sites)
    if not (kept := varies & ~rare).any():
        raise InputError(f"No taxon of {community.name} was found at {options.min_sites:,} sites. Lower --min-sites.")
    design = make_design(parsed, site_table, int(kept.sum()))
    families, said = choose_families(community, family, sizes, "offset(" in parsed.code)
    families = np.array(families)[kept].tolist()
    if np.abs(design.offset).max() > _LARGEST_OFFSET and set(families) != {"gaussian"}:
        raise InputError(
            f"The offset reaches {np.abs(design.offset).max():g}, but it is added on the scale of the link. "
            "Take the log of effort, as in offset(log(effort))."
        )
    values, taxa = np.ascontiguousarray(community.values[:, kept]), community.taxa[kept]
    with progress.stage("Fitting each taxon"):
        fit = fit_arrays(
            values, design.matrix, families, offset=design.offset, trials=sizes, shrinkage=design.recipe.shrinkage
        )
    coordinates = next((columns for columns in parsed.smooths if len(columns) == 2), coordinates)
    return Marginals(
        settings={
            "formula": parsed.text,
            "family": family if isinstance(family, str) else dict(family),
            "trials": trials,
            "group": group,
            "coordinates": list(coordinates) if coordinates and complete_sites(coordinates, site_table).all() else None,
            "min_sites": options.min_sites,
            **community.settings,
        },
        inputs=(community.name, *covariates.inputs),
        dropped={
            "sites that lack a covariate in use": int(np.sum(~complete)),
            "sites with no values": int(np.sum(complete & ~surveyed)),
            "taxa that never vary": int(np.sum(~varies)),
            **({f"taxa at fewer than {options.min_sites:,} sites": int(rare.sum())} if rare.any() else {}),
            "blank cells": int(np.isnan(values).sum()),
        },
        notes=(*notes, *said, *design.notes, *_cautions(fit, taxa)),
        taxa=tuple(taxa),
        constant_taxa=tuple(community.taxa[~varies]),
        rare_taxa=tuple(community.taxa[rare]),
        dropped_sites=dropped_sites,
        default_formula=formula is None,
        sites=tuple(community.sites),
        covariates=site_table,
        traits=community.traits.loc[taxa],
        classes=community.classes,
        groups=None if group is None else pd.factorize(site_table[group])[0],
        _fit=fit,
        _recipe=design.recipe,
        site_column=community.site_column,
    )


def _sites_with(columns: list[str], covariates: pd.DataFrame, notes: list[str]) -> Flags:
    complete = complete_sites(columns, covariates)
    if not complete.all():
        blanks = covariates[columns].isna().sum()
        counts = ", ".join(f"{name} at {count:,}" for name, count in blanks[blanks > 0].items())
        if complete.sum() < _FEWEST_SITES:
            raise InputError(f"Only {complete.sum()} sites have every covariate in use (blank: {counts}). Use fewer.")
        notes.append(f"Dropped {counted(np.count_nonzero(~complete), 'site')} with a blank covariate ({counts}).")
    return complete


def _varying_taxa(community: Community, trials: Floats | None, notes: list[str]) -> Flags:
    varies = varying(community.values, np.ones(1) if trials is None else trials[:, None])
    if not varies.any():
        raise InputError(
            f"No taxon of {community.name} varies between sites. If a blank means absent, give --blank zero."
        )
    if not varies.all():
        notes.append(f"Set aside the taxa that never vary at these sites: {listed(community.taxa[~varies])}.")
    return varies


def _cautions(fit: Fit, taxa: "pd.Index[str]") -> list[str]:
    notes = []
    sites, terms = len(fit.design), round(float(fit.terms_spent.mean()))
    if sites < _SITES_PER_TERM * terms:
        notes.append(f"{terms} terms are many for {sites} sites, and leave little to tell associations by.")
    if (separated := fit.separated).any():
        notes.append(
            f"The covariates predict some absences perfectly for {separated.sum():,} of the taxa, so a weak prior "
            f"keeps their coefficients finite: {listed(taxa[separated])}."
        )
    if (failed := ~fit.converged).any():
        notes.append(f"The fit did not converge for {listed(taxa[failed])}. Try a simpler formula or another family.")
        warnings.warn(notes[-1], ConvergenceWarning, stacklevel=3)
    return notes
