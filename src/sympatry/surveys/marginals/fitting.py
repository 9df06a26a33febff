"""Fitting arrays of values, with no names or files: blocks of taxa of one family, spread over the cores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.machine import map_threads
from sympatry.surveys.marginals.catalogue import FAMILIES
from sympatry.surveys.marginals.family import Cells, Family
from sympatry.surveys.marginals.fit import Block, Fit, cells_of, for_each_taxon, quietly
from sympatry.surveys.marginals.newton import Optimum, maximise, weak_prior
from sympatry.surveys.marginals.shrinkage import Shrinkage, Variances, adapted

_BLOCK_CELLS = 30_000  # A block's arrays stay in the processor's cache.
_ALIASED = 1e-7  # R's tolerance
_ROUNDS, _WORK_FOR_ROUNDS = (8, 16), 1e11  # A large table gets the fewest, after which the variances hardly move.
_MOST_SCATTER = 10.0
# Covariates are shrunk this much more than the likelihood asks, as Kim and Gu (2004) advise against overfitting.
# Surfaces are not, because a patch that is left unfitted makes false edges.
_CAUTION = 1.4
# One step overshoots at a site that alone decides a coefficient, so it is kept within these standard errors.
_LEAST_LEFT, _FARTHEST_SHIFT = 0.05, 3.0
_SWING = 0.7  # of the last step, taken back
_SETTLED = 0.3  # coefficients, in effect, for each taxon


class _Task(NamedTuple):
    """Some taxa of one family, on their way to a fit."""

    family: Family
    columns: Integers
    cells: Cells
    classes: Floats
    start: Floats
    precisions: Floats | None = None
    step: Floats = np.zeros((1, 1))
    gain: Floats = np.ones((1, 1))


def fit_arrays(
    values: Floats,
    design: Floats | None,
    family: str | Sequence[str],
    *,
    offset: Floats | None = None,
    trials: Floats | None = None,
    shrinkage: Shrinkage | None = None,
) -> Fit:
    """Fit each column of `values` (sites by taxa, NaN for missing) by maximum likelihood. Nothing is checked.

    Args:
        design: Sites by terms, the first all ones; None for an intercept alone. A term that earlier ones determine
            gets the coefficient 0.
        family: A name from the catalogue, or one for each taxon.
        offset: Added to the linear predictor: one for each site, or sites by taxa.
        trials: Of the binomial, shaped as `offset`.
        shrinkage: For the last columns of the design, if these are to be shrunk.
    """
    terms = np.ones((len(values), 1)) if design is None else design
    offsets, sizes = for_each_taxon(offset, 0, values.shape), for_each_taxon(trials, 1, values.shape)
    families = (family,) * values.shape[1] if isinstance(family, str) else tuple(family)
    to_terms = _whitening(terms, shrinkage)
    basis = terms @ to_terms

    def begin(columns: Integers) -> _Task:
        family = FAMILIES[families[columns[0]]]
        cells, classes = cells_of(family, columns, values, offsets, sizes)
        intercept, extra = family.start(cells)
        start = np.column_stack([intercept, np.zeros((len(columns), basis.shape[1] - 1)), extra])
        return _Task(family, columns, cells, classes, start)

    def finish(task: _Task) -> Block:
        family, extra = task.family, task.start[:, basis.shape[1] :]
        best = _optimum(task, basis)
        to_all = _in_user_terms(to_terms, extra.shape[1], family.has_intercept)
        parameters = np.nan_to_num(best.parameters) @ to_all.T
        saved = 0.0 if task.precisions is None else np.sum(task.precisions * _variances(best, basis), axis=1)
        shifts: Floats = np.empty((len(extra), 0))
        if task.precisions is not None:
            shifts, parameters[:, terms.shape[1] :] = _leave_out(task, best, basis, parameters[:, terms.shape[1] :])
        return Block(
            family=family,
            columns=task.columns,
            classes=task.classes,
            coefficients=parameters[:, : terms.shape[1]],
            extra=np.where(np.isnan(extra), np.nan, parameters[:, terms.shape[1] :]),
            standard_errors=np.sqrt(np.sum(to_all @ best.covariance * to_all, axis=2)),
            log_likelihood=best.log_likelihood,
            parameter_count=np.isfinite(task.start).sum(axis=1) - (not family.has_intercept) - saved,
            converged=best.converged,
            separated=best.separated,
            held_out=shifts.astype(np.float32),
        )

    groups: list[Integers] = []
    for name in dict.fromkeys(families):
        members = np.flatnonzero(np.array(families) == name)
        if shrinkage:  # Taxa that are alike need about as many steps and classes.
            members = members[np.argsort(np.sum(values[:, members] > 0, axis=0), kind="stable")]
        size = max(len(values), basis.shape[1] ** 2 // 20)
        groups += np.array_split(members, min(len(members), 1 + len(members) * size // _BLOCK_CELLS))
    with threadpool_limits(1):
        if shrinkage is None:
            blocks = tuple(map_threads(quietly(lambda columns: finish(begin(columns))), groups))
        else:
            tasks = _learn_priors(list(map(quietly(begin), groups)), basis, shrinkage)
            blocks = tuple(map_threads(quietly(finish), tasks))
    return Fit(values, terms, offsets, sizes, families, blocks, shrinkage)


def _could_fit_exactly(task: _Task, basis: Floats) -> bool:
    """With as many shrunk terms as sites, the likeliest dispersion is 0. It then comes from held-out sites alone."""
    return (
        task.precisions is not None and task.family.continuous and basis.shape[1] >= task.cells.seen.sum(axis=1).min()
    )


def _optimum(task: _Task, basis: Floats) -> Optimum:
    hold, terms = _could_fit_exactly(task, basis), basis.shape[1]
    best = maximise(task.family, task.cells, basis, task.start, hold=hold, precisions=task.precisions)
    if not hold:
        return best
    eta = best.parameters[:, :terms] @ basis.T + task.cells.offset
    return replace(
        best, log_likelihood=task.family.derivatives(task.cells, eta, best.parameters[:, terms:]).log_likelihood
    )


def _learn_priors(tasks: list[_Task], basis: Floats, shrinkage: Shrinkage) -> list[_Task]:
    """Alternate one of Newton's steps for every taxon with one for the variances of the bands."""
    terms, free = basis.shape[1], basis.shape[1] - len(shrinkage.bands)
    taxa = sum(len(task.columns) for task in tasks)
    variances, units = Variances(shrinkage, taxa), np.ones((taxa, 1))
    for task in tasks:
        if not task.family.unitless:
            units[task.columns, 0] = np.std(task.cells.y - task.cells.offset, axis=1, where=task.cells.seen) + 1e-100
    weak = (
        weak_prior(free)
        * np.array([task.family.unitless for task in tasks for _ in task.columns])[
            np.argsort(np.concatenate([task.columns for task in tasks])), None
        ]
    )

    def step(task: _Task) -> tuple[_Task, Floats, Floats]:
        if _could_fit_exactly(task, basis):
            best = _optimum(task, basis)
            best.parameters[:, terms:] = _leave_out(task, best, basis, best.parameters[:, terms:])[1]
        else:
            best = maximise(task.family, task.cells, basis, task.start, precisions=task.precisions, steps=1)
        errors, sites = _variances(best, basis), task.cells.seen.sum(axis=1)
        spent = terms - np.sum(precisions[task.columns] * errors, axis=1)
        # No step is checked here, so a taxon that swings to and fro takes shorter ones.
        swung = np.sum(best.step * task.step, axis=1, keepdims=True) < -_SWING * np.sum(
            np.square(task.step), axis=1, keepdims=True
        )
        gain = adapted(task.gain, swung)
        moved = task._replace(start=best.parameters + gain * best.step, step=best.step, gain=gain)
        return moved, errors, best.overdispersion * (sites / np.maximum(sites - spent, 1)) ** 2

    # Values that would scatter more around held-out predictions than their family allows count for less.
    rounds = int(np.clip(_WORK_FOR_ROUNDS / (taxa * (len(basis) + 10 * terms) * terms**2), *_ROUNDS))
    caution = np.where(shrinkage.spatial, 1, _CAUTION)
    change, scatter = np.inf, np.ones((taxa, 1))
    for done in range(rounds + 1):
        precisions = np.hstack([weak, caution * scatter / variances.of_columns / units**2])
        tasks = [task._replace(precisions=precisions[task.columns]) for task in tasks]
        if change < _SETTLED or done == rounds:
            break
        (coefficients, errors), found = np.empty((2, taxa, terms)), np.empty((taxa, 1))
        for number, (task, own, excess) in enumerate(map_threads(quietly(step), list(tasks))):
            tasks[number], columns = task, task.columns
            coefficients[columns], errors[columns], found[columns, 0] = task.start[:, :terms], own, excess
        if done:  # The first step, from flat models, is too rough to learn from.
            change = variances.update(coefficients[:, free:] / units, caution * scatter * errors[:, free:] / units**2)
            scatter = np.sqrt(scatter * np.clip(np.nan_to_num(found), 1, _MOST_SCATTER))
    return tasks


def _leave_out(task: _Task, best: Optimum, basis: Floats, extra: Floats) -> tuple[Floats, Floats]:
    """How each site's predictor would change without the site, and the dispersions that fit those predictors.

    The change is one of Newton's steps (Rad and Maleki 2020), in the slopes alone.
    """
    family, cells, terms = task.family, task.cells, basis.shape[1]
    eta = best.parameters[:, :terms] @ basis.T + cells.offset
    found = family.held_derivatives(cells, eta, best.parameters[:, terms:])
    weights, single = np.maximum(found.eta_information, 0) * cells.seen, basis[:, 1:].astype(np.float32)
    centres = (weights @ single / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    variances = np.array(
        [
            np.einsum("ij,ij->i", (own := single - centre) @ covariance[1:terms, 1:terms].astype(np.float32), own)
            for centre, covariance in zip(centres, best.covariance, strict=True)
        ]
    )
    shifts = np.nan_to_num(-variances * found.eta_score * cells.seen / np.maximum(1 - variances * weights, _LEAST_LEFT))
    if family.unitless:
        limit = _FARTHEST_SHIFT * np.sqrt(variances / np.maximum(1 - variances * weights, _LEAST_LEFT))
        shifts = np.clip(shifts, -limit, limit)
    if family.has_intercept and extra.shape[1]:
        start = np.column_stack([np.zeros(len(extra)), extra])
        pinned = np.full((len(extra), 1), 1e12 / (1 if family.unitless else eta.var() + 1e-100))
        extra = maximise(
            family, replace(cells, offset=eta + shifts), basis[:, :1], start, precisions=pinned
        ).parameters[:, 1:]
    return shifts, extra


def _variances(optimum: Optimum, basis: Floats) -> Floats:
    return np.diagonal(optimum.covariance, axis1=1, axis2=2)[:, : basis.shape[1]].copy()


def independent_terms(design: Floats) -> Flags:
    """Which columns add something to those before them. The first is the intercept."""
    centred = design - design.mean(axis=0)
    kept: Flags = np.arange(design.shape[1]) == 0
    directions = np.zeros((design.shape[1], len(design)))
    for term in range(1, design.shape[1]):
        rest = centred[:, term]
        for _ in range(2):  # The second pass removes what rounding left.
            rest = rest - directions[:term] @ rest @ directions[:term]
        length = np.linalg.norm(rest)
        if length > _ALIASED * np.linalg.norm(centred[:, term]) + 1e-13 * np.linalg.norm(design[:, term]):
            kept[term], directions[term] = True, rest / length
    return kept


def _whitening(design: Floats, shrinkage: Shrinkage | None) -> Floats:
    """The matrix that turns a design into ones followed by uncorrelated columns of mean 0 and variance 1.

    Columns that are to be shrunk are only centred and scaled.
    """
    scales = np.empty(0) if shrinkage is None else shrinkage.scales
    free = design.shape[1] - len(scales)
    slopes = np.flatnonzero(independent_terms(design[:, :free]))[1:]
    means = design.mean(axis=0)
    matrix = np.zeros((design.shape[1], 1 + len(slopes) + len(scales)))
    inverse = np.linalg.inv(np.linalg.qr(design[:, slopes] - means[slopes], mode="r")) * np.sqrt(len(design))
    matrix[slopes, 1 : 1 + len(slopes)] = inverse
    matrix[free:, 1 + len(slopes) :] = np.diag(scales)
    matrix[0] = [1, *(-means @ matrix[:, 1:])]
    return matrix


def _in_user_terms(to_terms: Floats, extras: int, has_intercept: bool) -> Floats:
    """The linear map from fitted parameters to the coefficients of the design, followed by the extras."""
    terms, rank = to_terms.shape
    matrix = np.block([[to_terms, np.zeros((terms, extras))], [np.zeros((extras, rank)), np.eye(extras)]])
    if not has_intercept:  # What centring put in the intercept belongs to the thresholds.
        matrix[terms:] -= matrix[0]
        matrix[0] = 0
    return matrix
