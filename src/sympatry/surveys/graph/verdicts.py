"""A verdict on every pair: what accounts for most of its raw correlation, if the data can tell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sympatry.core.arrays import Floats, Integers
from sympatry.core.machine import map_threads
from sympatry.surveys.copula.fitting import CopulaFit
from sympatry.surveys.copula.model import Copula
from sympatry.surveys.copula.numbering import map_pairs, pair_numbers
from sympatry.surveys.graph.sources import Sources

VERDICTS = ("direct", "mediated", "environment", "effort", "hidden", "space", "uncertain", "none")
_DIRECT, _MEDIATED, _ENVIRONMENT, _EFFORT, _HIDDEN, _SPACE, _UNCERTAIN, _NONE = range(len(VERDICTS))
# In standard errors: a raw correlation that is told from zero, a part whose sign is already given, and a correlation
# that chance hardly gives.
_CLEAR, _CLEAR_ONE_SIDED, _BEYOND_CHANCE = 1.96, 1.64, 3.3
_LARGE = 0.3  # A raw correlation of this size is worth explaining even among few sites.
_REASONS = {
    _DIRECT: "They {} even when all else is allowed for.",
    _MEDIATED: "They {} mainly through {}.",
    _ENVIRONMENT: "They {} mainly because of their responses to {}.",
    _EFFORT: "They {} mainly because sites differ in effort.",
    _HIDDEN: "They {} mainly along a gradient that was not measured.",
    _SPACE: "They {} mainly because of where their patches lie.",
    _UNCERTAIN: "They {}, but the data cannot tell why.",
}


def verdict_columns(sources: Sources, fit: CopulaFit, taxa: Sequence[str]) -> dict[str, Any]:
    """The columns of `Graph.pairs` that say why."""
    count = len(taxa)
    is_edge = np.zeros(count * (count - 1) // 2, bool)
    is_edge[fit.step.pairs] = True
    covariates = [source.name for source in sources.all if source.kind == "environment"]

    def judge(first: Integers, second: Integers) -> tuple[Floats, Integers, Integers]:
        pairs = pair_numbers(first, second, count)
        return _judge(sources, fit, first, second, pairs, is_edge[pairs])

    raw, verdict, cause = map(np.concatenate, zip(*map_pairs(judge, count), strict=True))
    together = np.where(is_edge, fit.pairs.estimate, raw) > 0
    kinds, reason = np.unique(
        (((cause + 1) * len(VERDICTS) + verdict) * 2 + together)[verdict != _NONE], return_inverse=True
    )
    sentences = []
    for kind in kinds.tolist():
        number, own = divmod(kind // 2, len(VERDICTS))
        name = taxa[number - 1] if own == _MEDIATED else covariates[number - 1] if own == _ENVIRONMENT else ""
        sentences.append(_REASONS[own].format("go together" if kind % 2 else "keep apart", name))
    reasons = np.full(len(raw), -1, np.int32)
    reasons[verdict != _NONE] = reason
    coded = {
        "verdict": (verdict, VERDICTS),
        "mediator": (np.where(verdict == _MEDIATED, cause, -1), taxa),
        "covariate": (np.where(verdict == _ENVIRONMENT, cause, -1), covariates),
        "reason": (reasons, sentences),
    }
    columns = map_threads(lambda column: _labels(*column), coded.values())
    return {"raw_correlation": raw} | dict(zip(coded, columns, strict=True))


def _labels(codes: Integers, names: Sequence[str]) -> Any:
    return pd.array(list(names), "str").take(codes, allow_fill=True)


def _judge(
    sources: Sources, fit: CopulaFit, first: Integers, second: Integers, pairs: Integers, is_edge: Integers
) -> tuple[Floats, Integers, Integers]:
    """Pairs' raw correlations, their verdicts, and the number of the mediator or covariate, or -1."""
    parts = np.zeros((_UNCERTAIN, len(pairs)))
    parts[_MEDIATED], parts[_DIRECT] = sources.through_graph(fit, first, second, pairs)
    noise = 1 / (fit.known * fit.prices.sites)
    variances = np.zeros((_UNCERTAIN, len(noise)))
    # The covariate with the largest part of each sign.
    largest, covariate, number = np.zeros((2, len(pairs))), np.full((2, len(pairs)), -1, np.int32), 0
    for source in sources.all:
        kind, part = VERDICTS.index(source.kind), source.between(first, second)
        parts[kind] += part
        variances[kind] += source.share
        if kind == _ENVIRONMENT:
            signed = np.stack([-part, part])
            covariate[signed > largest], largest, number = number, np.maximum(largest, signed), number + 1
    # A part is the product of two taxa's responses, so it is as clear as the less clear one (MacKinnon et al. 2002).
    variances = np.maximum(variances, 0)
    errors = np.sqrt(np.maximum(variances[:, first] * noise[second], variances[:, second] * noise[first]))
    scale = np.sqrt(sources.totals[first] * sources.totals[second])
    raw = parts.sum(axis=0) / scale
    chance = np.sqrt(noise[first] * noise[second] * fit.prices.sites**2 / len(fit.scores))
    clarity = np.abs(raw) / chance

    associated = (clarity > _CLEAR) | (np.abs(raw) > _LARGE)
    verdict, everyone = np.argmax(parts * np.sign(raw), axis=0), np.arange(len(pairs))
    # Two clear links show an association better than the pair's own correlation does, if it is not too faint to matter.
    associated |= (verdict == _MEDIATED) & (np.abs(parts[_MEDIATED]) / scale > chance)
    cause = np.where(verdict == _ENVIRONMENT, covariate[1 * (raw > 0), everyone], -1)
    mediated = np.flatnonzero((verdict == _MEDIATED) & associated & ~is_edge)
    cause[mediated], weaker_link = _mediators(fit.model, first[mediated], second[mediated], noise)
    told = (np.abs(parts[verdict, everyone]) > _CLEAR_ONE_SIDED * errors[verdict, everyone]) & (verdict > _MEDIATED)
    told[mediated] = weaker_link > _BEYOND_CHANCE
    unexplained = np.where(clarity > _BEYOND_CHANCE, _UNCERTAIN, _NONE)
    verdict = np.where(is_edge, _DIRECT, np.where(told & associated, verdict, unexplained))
    named = (verdict == _MEDIATED) | (verdict == _ENVIRONMENT)
    return raw.clip(-1, 1), verdict.astype(np.int8), np.where(named, cause, -1).astype(np.int32)


def _mediators(model: Copula, first: Integers, second: Integers, noise: Floats) -> tuple[Integers, Floats]:
    """The neighbour through which most of each pair's correlation passes, and its weaker link in standard errors.

    A taxon's correlation with any other is the sum, over its neighbours, of its slope on each times that one's.
    """
    if not len(first):
        return first, np.empty(0)
    correlation, signs = model.correlation, np.sign(model.correlation[first, second])
    passing = []
    for near, far in ((first, second), (second, first)):
        own = model.sparse_weights[near].tocoo()
        own.data *= (
            correlation[own.col, far[own.row]]
            * signs[own.row]
            / model.diagonal[near[own.row]]
            * (own.col != far[own.row])
        )
        passing.append(own)
    mediators = np.asarray((passing[0] + passing[1]).argmax(axis=1))
    sizes = [
        np.abs(correlation[end, mediators]) / np.sqrt(noise[end] * noise[mediators] / noise.min()) * (end != mediators)
        for end in (first, second)
    ]
    return mediators, np.minimum(*sizes)
