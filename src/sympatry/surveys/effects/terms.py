"""The terms of a formula, and which of them stay in the model while another is tested."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from sympatry.core.arrays import Floats
from sympatry.core.errors import InputError, suggest
from sympatry.surveys.marginals.result import Marginals
from sympatry.surveys.marginals.smooths import Smooth
from sympatry.surveys.tables.sites import listed

_POWER = re.compile(r"I\(([^()^*/+-]+)\^(\d+)\)")
_BROAD_BANDS = 2


@dataclass(frozen=True)
class Term:
    """One term of a formula.

    Attributes:
        name: As the user would write it.
        columns: Sites by its columns. Those that other terms determine are kept, so that order decides nothing.
        coefficients: The name of each column.
        powers: How often each variable is multiplied into it.
        smooth: For a term s(), how it is shrunk.
    """

    name: str
    columns: Floats
    coefficients: tuple[str, ...]
    powers: Counter[str]
    smooth: Smooth | None = None

    def contains(self, other: "Term") -> bool:
        """Whether this is an interaction or a higher power of the other."""
        return other.powers < self.powers

    @property
    def is_product(self) -> bool:
        return self.powers.total() > 1

    @property
    def is_surface(self) -> bool:
        return self.smooth is not None and self.smooth.kind == "surface"

    @property
    def tested_columns(self) -> Floats:
        """A surface is tested by its broad patterns alone, as the time grows with the number of columns."""
        return self.columns[:, self.smooth.bands < _BROAD_BANDS] if self.smooth and self.is_surface else self.columns


def terms_of(marginals: Marginals) -> list[Term]:
    """Every term but the intercept and offsets: main effects, then interactions as in R, then smooths."""
    recipe = marginals._recipe
    in_user_terms = recipe.formula.in_user_terms
    names = {
        tuple(in_user_terms(factor.expr) for factor in term.factors): tuple(map(in_user_terms, codes))
        for term, _, codes in (recipe.specification.structure if recipe.specification else ())
        if term.degree and not str(term).startswith("offset(")
    }
    design = replace(recipe, fixed_terms=tuple(chain(*names.values())), smooths=()).build(marginals.covariates)[0]
    blocks = np.split(design, np.cumsum([len(own) for own in names.values()], dtype=int), axis=1)
    terms = [
        Term(":".join(variables), columns, own, _powers(variables))
        for (variables, own), columns in zip(names.items(), blocks, strict=False)
    ]
    for smooth in recipe.smooths:
        variable, columns = ", ".join(smooth.columns), smooth.build(marginals.covariates)
        terms.append(Term(f"s({variable})", columns, tuple(smooth.terms), Counter([variable]), smooth))
    return terms


def _powers(variables: Iterable[str]) -> Counter[str]:
    powers: Counter[str] = Counter()
    for variable in variables:
        power = _POWER.fullmatch(variable)
        powers.update({power[1]: int(power[2])} if power else {variable: 1})
    return powers


def held_terms(tested: Term, terms: Sequence[Term], sequential: bool) -> list[Term]:
    """The null model: the earlier terms and any surface, or all others, but none that contains the tested one."""
    place = [term.name for term in terms].index(tested.name)
    others = terms[:place] if sequential else [*terms[:place], *terms[place + 1 :]]
    surfaces = [term for term in terms[place + 1 :] if sequential and term.is_surface]
    return [term for term in (*others, *surfaces) if not term.contains(tested)]


def choose_terms(wanted: Sequence[str] | None, terms: Sequence[Term]) -> list[Term]:
    """The terms that these words name, in the formula's order."""
    if wanted is None:
        return list(terms)
    names = [term.name for term in terms]
    chosen = set()
    for word in [wanted] if isinstance(wanted, str) else wanted:
        matches = [word] if word in names else [name for name in names if _spelling(name) == _spelling(str(word))]
        if not matches:
            raise InputError(
                f"--terms names {word!r}, which is not a term of the formula.{suggest(str(word), names)} "
                f"The terms are {listed(names, 30)}."
            )
        chosen.update(matches)
    if not chosen:
        raise InputError("--terms is empty. Name at least one term, or leave it out to test all.")
    return [term for term in terms if term.name in chosen]


def _spelling(name: str) -> list[str]:
    return sorted(re.sub(r"[\s`]", "", name).replace('"', "'").casefold().split(":"))
