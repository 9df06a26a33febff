"""`graph`: from the user's tables to a labelled result."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from sympatry.core.arrays import Floats
from sympatry.core.errors import InputError
from sympatry.core.options import takes
from sympatry.surveys.copula.choices import checked_factors, checked_penalty, require_identifiable
from sympatry.surveys.copula.fitting import CopulaFit, fit_copula, fit_published, stabilities
from sympatry.surveys.copula.intervals import Intervals
from sympatry.surveys.copula.published import is_full
from sympatry.surveys.copula.results import intervals_of, marginals_of, warned
from sympatry.surveys.graph.findings import clustering, findings
from sympatry.surveys.graph.options import GraphOptions
from sympatry.surveys.graph.result import Drawing, Graph
from sympatry.surveys.graph.shares import holds_shares, with_site_effects, without_site_effects
from sympatry.surveys.graph.sources import Sources, latent_slopes
from sympatry.surveys.graph.validation import cross_validate, deal_folds
from sympatry.surveys.marginals.fit import Fit
from sympatry.surveys.marginals.result import Marginals
from sympatry.surveys.tables.covariates import covariate_named
from sympatry.surveys.tables.traits import choose_taxa, read_trait

_DEFAULT_PENALTY = {"latent": "posterior", "published": "bic"}


@takes(GraphOptions)
def graph(options: GraphOptions) -> Graph:
    """Find the pairs of taxa that are directly associated, and say what explains the others.

    An edge is what is left after the covariates, space, effort, hidden gradients and all other taxa.

    Returns:
        The `edges`, an estimate and a verdict for all `pairs`, and a model that can `predict` and `simulate`.

    Examples:
        >>> community = sympatry.simulate_community(300, 4, shape="chain", seed=1)
        >>> graph = sympatry.graph(community.table, community.covariates)
        >>> graph.edges[["taxon_a", "taxon_b"]].head(3).merge(community.edges).shape  # all three were planted
        (3, 3)
    """
    method, seed, factors = options.method, options.seed, checked_factors(options.hidden)
    if factors and method == "published":
        raise InputError("The published method has no hidden factors. Leave out --hidden, or --method.")
    penalty = checked_penalty(_DEFAULT_PENALTY[method] if options.penalty is None else options.penalty)
    if penalty == "posterior" and method == "published":
        raise InputError("The published method gives no probabilities. Change --penalty, or leave out --method.")
    marginals = marginals_of(options)
    if options.zoom is not None:
        options = replace(options, zoom=[options.zoom] if isinstance(options.zoom, str) else list(options.zoom))
    _check_figures(marginals, options)
    folds = deal_folds(marginals, options.folds, seed) if options.folds else None
    data = intervals_of(marginals)
    if factors:
        require_identifiable("--hidden", factors, data)

    shares = method == "latent" and holds_shares(marginals._fit)

    def fit_to(models: Fit, intervals: Intervals, resamples: int = 0) -> tuple[CopulaFit, Floats | None]:
        own, effects = without_site_effects(models, intervals) if shares else (intervals, None)
        if method == "published":
            fit = fit_published(own, penalty=penalty, seed=seed)
        else:
            fit = fit_copula(own, penalty=penalty, factors=factors)
        stability = stabilities(own, fit, method, resamples, seed) if resamples else None
        return fit if effects is None else with_site_effects(fit, intervals, effects), stability

    # Threads of the linear algebra library would make the last digits depend on the number of cores.
    with threadpool_limits(1):
        fit, stability = fit_to(marginals._fit, data, options.stability)
        calibrated = data.calibrated(fit.curves)
        sources = Sources.of(marginals, fit, latent_slopes(marginals, calibrated, fit.curves))
        validation = None if folds is None else cross_validate(marginals, folds, lambda *part: fit_to(*part)[0])
    own = {"method": method, "penalty": penalty, "hidden": options.hidden, "stability": options.stability}
    found = findings(marginals, sources, fit, searched=method == "latent" and factors is None)
    return Graph(
        settings={**marginals.settings, **own, "folds": options.folds, "seed": seed},
        inputs=marginals.inputs,
        dropped=marginals.dropped,
        notes=(*marginals.notes, *clustering(marginals, calibrated), *_cautions(fit, method, data)),
        marginals=marginals,
        findings=("shares of a fixed total",) * shares + found,
        validation=validation,
        stability=stability,
        _fit=fit,
        _split=sources,
        _drawing=Drawing(options.traits, options.trait, options.zoom, options.before_after, options.against),
    )


def _check_figures(marginals: Marginals, options: GraphOptions) -> None:
    """A slip in the options for figures should show before the long fit, not after it."""
    values = read_trait(options.traits, marginals.taxa, options.trait, taxonomy=marginals.traits, zoom=options.zoom)
    if options.zoom is not None:
        choose_taxa(options.zoom, marginals.taxa, values)
    if options.against:
        covariate_named(options.against, marginals.covariates, "--against")
    if options.before_after and len(marginals.terms) == 1:
        raise InputError("--before-after compares graphs without and with covariates. Give --covariates.")


def _cautions(fit: CopulaFit, method: str, data: Intervals) -> list[str]:
    step, notes = fit.step, []
    if not step.converged:
        remedy = (
            "Try a larger penalty." if method == "published" else "Add covariates, or analyse one region at a time."
        )
        notes.append(warned(f"The graph did not converge, so its weaker edges are in doubt. {remedy}"))
    if method == "latent" and (false := round(np.sum(1 - fit.prices.probabilities(fit.pairs.evidence[step.pairs])))):
        notes.append(
            f"By their probabilities, about {false:,} of the {len(step.pairs):,} edges may be false. "
            "For a surer list, keep those with q at most 0.05."
        )
    if fit.dense:
        notes.append(
            "Many weak associations fit these data better than a few strong ones or hidden gradients. The edges are "
            "only the clearest: read the estimate of every pair, which comes from a model that has them all."
        )
    if method == "published":
        notes.append(
            "Popovic et al. (2019) give no tests. The columns estimate, standard_error, lower, upper and q come from "
            "their lasso with the shrinkage undone, and the verdicts from its graph."
        )
    if method == "published" and is_full(step, data.taxa, data.freedom):
        notes.append(
            f"The search stopped at penalty {step.penalty:.3g} with {len(step.pairs):,} edges, the most that it tries "
            "for a table of this size. So many suggest a gradient that the covariates miss: try the default method."
        )
    return notes
