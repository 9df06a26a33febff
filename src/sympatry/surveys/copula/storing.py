"""A fitted copula as plain values and arrays, and back. docs/architecture.md describes them."""

import numpy as np

from sympatry.files.models import Stored
from sympatry.surveys.copula.fitting import CopulaFit
from sympatry.surveys.copula.model import Copula
from sympatry.surveys.copula.numbering import of_all_pairs
from sympatry.surveys.copula.pairs import Estimates
from sympatry.surveys.copula.path import Prices, Step

_ARRAYS = ("curves", "scores", "known")


def copula_to_store(fit: CopulaFit) -> Stored:
    return {
        **{name: getattr(fit.model, name) for name in ("first", "second", "weights", "diagonal", "loadings")},
        **{name: getattr(fit, name) for name in _ARRAYS},
        "correlation": of_all_pairs(fit.correlation),
        "pairs": fit.pairs._asdict(),
        "prices": vars(fit.prices),
        "steps": [vars(step) for step in fit.steps],
        "chosen": fit.chosen,
        "dense": fit.dense,
    }


def restored_copula(stored: Stored) -> CopulaFit:
    precision = np.diag(stored["diagonal"])
    precision[stored["first"], stored["second"]] = precision[stored["second"], stored["first"]] = -stored["weights"]
    correlation, (first, second) = np.eye(len(precision)), np.triu_indices(len(precision), 1)
    correlation[first, second] = correlation[second, first] = stored["correlation"]
    return CopulaFit(
        model=Copula.of_precision(precision, stored["loadings"]),
        **{name: stored[name] for name in _ARRAYS},
        correlation=correlation,
        pairs=Estimates(**stored["pairs"]),
        prices=Prices(**stored["prices"]),
        steps=[Step(**step) for step in stored["steps"]],
        chosen=stored["chosen"],
        dense=stored["dense"],
    )
