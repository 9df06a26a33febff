"""Tables of shares, whose rows have one fixed total: percentages, rarefied reads, or counts offset by their own sum.

A rise of one taxon then lowers all others. Edges are therefore sought after a fitted effect of each site, as a centred
log-ratio would remove it (Aitchison 1982), and that effect joins the model as effort.
"""

from dataclasses import replace

import numpy as np

from sympatry.core.arrays import Floats
from sympatry.surveys.copula.calibration import calibrate
from sympatry.surveys.copula.fitting import CopulaFit
from sympatry.surveys.copula.intervals import Intervals
from sympatry.surveys.marginals.fit import Fit
from sympatry.surveys.marginals.fitting import fit_arrays

_FIXED_TOTAL = 0.03  # the standard deviation of the log totals that rounding or a few lost taxa leave
_OPPOSED = 0.25
_ROUNDS, _STEPS = 2, 6
_LARGEST_LOADING = 0.95


def holds_shares(fit: Fit) -> bool:
    totals = fit.values.sum(axis=1)
    if len(fit.families) < 3 or not all(block.family.amounts for block in fit.blocks) or np.mean(totals > 0) < 0.9:
        return False
    depths = np.exp(fit.offset[totals > 0, :1])
    scaled = fit.values[totals > 0] / depths
    totals = scaled.sum(axis=1)
    # The total of very many independent taxa is steady too, but its variance is the sum of theirs.
    return bool(np.std(np.log(totals)) < _FIXED_TOTAL and totals.var() < _OPPOSED * scaled.var(axis=0).sum())


def without_site_effects(fit: Fit, data: Intervals) -> tuple[Intervals, Floats]:
    """The intervals in which edges are sought, and each site's effect, from the marginal models and their intervals."""
    opened, effects = fit, np.zeros(data.sites)
    for _ in range(_ROUNDS):
        effects += _site_effects(opened)
        opened = fit_arrays(
            fit.values, fit.design, fit.families, offset=fit.offset + effects[:, None], shrinkage=fit.shrinkage
        )
    information = np.mean(opened.eta_scores() ** 2, axis=0)
    intervals = Intervals.of(*opened.held_out().latent_bounds(), opened.terms_spent, data.clusters)
    return replace(intervals, site_shares=information / information.sum()), effects


def with_site_effects(copula: CopulaFit, data: Intervals, effects: Floats) -> CopulaFit:
    """The copula of the table's own intervals `data`, in which the sites' effects are the first factor."""
    curves = calibrate(data.lower, data.upper)
    data, scores = data.calibrated(curves), (effects - effects.mean()) / max(effects.std(), 1e-12)
    along = np.clip(data.alone[0] @ scores / data.sites / data.known, -_LARGEST_LOADING, _LARGEST_LOADING)
    loadings = np.column_stack([copula.model.scales * along / np.sqrt(1 - along**2), copula.model.loadings])
    rest = np.sqrt(1 - along**2)
    return replace(
        copula,
        model=replace(copula.model, loadings=loadings),
        curves=curves,
        scores=np.column_stack([scores, copula.scores]),
        correlation=copula.correlation * np.outer(rest, rest) + np.outer(along, along),
        known=data.known,
    )


def _site_effects(fit: Fit) -> Floats:
    """What each site's likelihood would add to the predictor of all taxa, by Fisher scoring."""
    effects, information = np.zeros(len(fit.values)), np.sum(fit.eta_scores() ** 2) / len(fit.values)
    for _ in range(_STEPS):
        effects += np.clip(
            replace(fit, offset=fit.offset + effects[:, None]).eta_scores().sum(axis=1) / information, -0.5, 0.5
        )
    return effects
