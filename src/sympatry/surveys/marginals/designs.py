"""From a formula and covariates to a design matrix and an offset, at the fitted sites and at new ones."""

import math
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.errors import InputError
from sympatry.surveys.marginals.fitting import independent_terms
from sympatry.surveys.marginals.formulas import FACTORS, PLACEHOLDER, Formula, parse_formula
from sympatry.surveys.marginals.shrinkage import Shrinkage
from sympatry.surveys.marginals.smooths import Smooth, make_smooth
from sympatry.surveys.tables.covariates import covariate_named, is_number_column, require_numbers
from sympatry.surveys.tables.sites import as_labels, listed

INTERCEPT = "(Intercept)"
MOST_TERMS = 500
_MOST_BLANK = 0.25
_SMOOTH = re.compile(rf"s\({PLACEHOLDER.pattern}(, ?{PLACEHOLDER.pattern})?\)")


@dataclass(frozen=True)
class Recipe:
    """All that is needed to build the same terms at any sites."""

    formula: Formula
    levels: dict[str, list[str]]  # of each factor, by placeholder
    specification: Any = None  # formulaic's, which remembers knots and centres; None for an intercept alone
    fixed_terms: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()  # for each of those, the covariates that it is made of
    smooths: tuple[Smooth, ...] = ()

    @property
    def terms(self) -> tuple[str, ...]:
        return (*self.fixed_terms, *(term for smooth in self.smooths for term in smooth.terms))

    @property
    def shrinkage(self) -> Shrinkage | None:
        smooths = [smooth for smooth in self.smooths if len(smooth.bands)]
        firsts = np.cumsum([0, *(smooth.bands.max() + 1 for smooth in smooths)])
        bands = [first + smooth.bands for first, smooth in zip(firsts, smooths, strict=False)]
        if not bands:
            return None
        spatial = [np.full(len(smooth.bands), smooth.kind == "surface") for smooth in smooths]
        return Shrinkage(*map(np.concatenate, (bands, [smooth.scales for smooth in smooths], spatial)))

    def by_source(self) -> list[tuple[str, bool, Integers]]:
        """For each covariate, interaction and surface: its name, whether it is a surface, and its columns."""
        sources = [(name, False) for name in self.sources]
        sources += [(smooth.name, smooth.kind == "surface") for smooth in self.smooths for _ in smooth.bands]
        return [(*own, np.flatnonzero([source == own for source in sources])) for own in dict.fromkeys(sources[1:])]

    def build(self, covariates: pd.DataFrame) -> tuple[Floats, Floats]:
        """The design and the offset."""
        matrix, offset, _, _ = _evaluate(self, covariates)
        smooths = [smooth.build(covariates) for smooth in self.smooths]
        return np.hstack([matrix[list(self.fixed_terms)].to_numpy(), *smooths]), offset


@dataclass(frozen=True)
class Design:
    recipe: Recipe
    matrix: Floats
    offset: Floats
    notes: tuple[str, ...]


def choose_formula(
    text: str | None,
    covariates: pd.DataFrame,
    reserved: Collection[str],
    *,
    ids: Collection[str] = (),
    coordinates: tuple[str, ...] = (),
    smooth: bool = False,
) -> tuple[Formula, list[str]]:
    """The user's formula or, by default, all usable covariates, with notes on what that leaves out.

    With `smooth` the default is a term s() for each. `coordinates` add a surface to any formula.
    """
    reasons = {
        str(name): why_unusable(column) or ("an id or a row number" if name in ids else "")
        for name, column in covariates.items()
        if name not in (*reserved, *coordinates)
    }
    usable = [name for name, reason in reasons.items() if not reason]
    terms = (
        [f"s({_quoted(name)})" if smooth else _quoted(name) for name in usable]
        if text is None
        else [text.split("~", 1)[-1].strip() or "1"]
    )
    notes: list[str] = []
    if text is None and smooth:
        formula = Formula("", "1", {}, {}, smooths=tuple((name,) for name in usable))
    else:
        formula = _with_terms(parse_formula("~ ." if text is None else text, covariates, usable), notes)
    if adds_surface := coordinates and set(coordinates) not in map(set, formula.smooths):
        formula = replace(formula, smooths=(*formula.smooths, coordinates))
        terms.append(f"s({', '.join(map(_quoted, coordinates))})")
    if text is None or adds_surface:
        formula = replace(formula, text=f"~ {' + '.join(terms) or 1}")
    if text is None and (reasons or coordinates):
        how = ", each shrunk away where it is useless" if smooth else ""
        notes.append(f"No formula was given, so the covariates enter as {formula.text}{how}.")
    if text is None or re.search(r"(?<![\w.])\.(?![\w.])", text):
        unused = [f"{name} ({reason})" for name, reason in reasons.items() if reason]
        notes += [f"Left out of the formula: {', '.join(unused)}."] if unused else []
    return formula, notes


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d][\w.]*", name) else f"`{name}`"


def _with_terms(formula: Formula, notes: list[str]) -> Formula:
    """A formula multiplied out, with its smooth terms set apart."""
    terms = _terms_of(formula)
    if "1" not in terms:
        notes.append("The intercept was kept: every taxon needs its own.")
    smooths = [term for term in terms if re.search(r"\bs\(", term)]
    for term in smooths:
        if not _SMOOTH.fullmatch(term):
            raise InputError(
                f"The formula has the term {formula.in_user_terms(term)}. A smooth term stands alone and holds one "
                "covariate, as in s(depth), or two coordinates, as in s(x, y)."
            )
    terms = [term for term in terms if term not in smooths]
    code = " + ".join(["1", *(term for term in terms if term != "1")])
    return replace(
        formula,
        code=code,
        terms=tuple(terms),
        columns={key: column for key, column in formula.columns.items() if key in code},
        smooths=tuple(
            tuple(dict.fromkeys(formula.columns[key] for key in PLACEHOLDER.findall(term))) for term in smooths
        ),
    )


def why_unusable(column: pd.Series) -> str:
    """Why no default takes this covariate, or an empty string."""
    if column.isna().mean() > _MOST_BLANK:
        return f"blank at {column.isna().mean():.0%} of sites"
    if column.nunique() < 2:
        return "constant"
    return "a label" if not is_number_column(column) and column.nunique() > len(column) / 2 else ""


def _terms_of(formula: Formula) -> list[str]:
    if formula.code == "1":
        return ["1"]
    import formulaic

    try:
        return [str(term) for term in formulaic.SimpleFormula.from_spec(formula.code)]
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        raise _failure(formula, error) from None


def complete_sites(columns: Collection[str], covariates: pd.DataFrame) -> Flags:
    """The sites that have all these covariates."""
    return np.asarray(covariates[list(columns)].notna().all(axis=1))


def make_design(formula: Formula, covariates: pd.DataFrame, taxa: int = 1) -> Design:
    """Build the terms at sites that have every covariate in use, leaving out those that others determine."""
    levels, notes = {}, []
    for key, name in formula.columns.items():
        column = covariates[name]
        as_factor = len(re.findall(rf"\b(?:{'|'.join(FACTORS)})\( ?{key} ?[,)]", formula.code))
        if as_factor == formula.code.count(key) or not is_number_column(column):
            levels[key] = _levels_of(column)
            if len(levels[key]) > min(MOST_TERMS, len(column) - 2):
                raise InputError(
                    f"Covariate {name!r} has {len(levels[key]):,} categories at {len(column):,} sites, such as "
                    f"{levels[key][0]!r}. Leave it out of the formula, or write it as plain numbers."
                )
            _require_one_spelling(name, levels[key])
    crossed = ([len(levels[key]) for key in PLACEHOLDER.findall(term) if key in levels] for term in formula.terms)
    if (cells := max(map(math.prod, crossed), default=1)) > 4 * MOST_TERMS:
        raise InputError(f"The formula crosses factors into {cells:,} categories, too many to fit. Simplify it.")
    recipe = Recipe(formula, levels)
    matrix, offset, specification, sources = _evaluate(recipe, covariates)
    if specification is not None:
        _require_margins(formula, specification)
    if matrix.shape[1] > MOST_TERMS:
        raise InputError(f"The formula makes {matrix.shape[1]:,} terms, and the limit is {MOST_TERMS}. Simplify it.")
    kept = independent_terms(matrix.to_numpy())
    if kept.sum() >= len(matrix) - 1:
        raise InputError(
            f"The formula makes {matrix.shape[1]} terms for {len(matrix)} sites, which leaves nothing to tell "
            "associations by. Choose fewer covariates with --formula."
        )
    if not kept.all():
        notes.append(f"Left out terms that the others determine: {listed(matrix.columns[~kept])}.")
    smooths = tuple(make_smooth(columns, covariates, taxa) for columns in formula.smooths)
    for smooth in smooths:
        _require_one_spelling(smooth.name, smooth.levels)
    recipe = Recipe(
        formula, levels, specification, tuple(matrix.columns[kept]), tuple(compress(sources, kept)), smooths
    )
    if len(recipe.terms) > 2 * MOST_TERMS:
        raise InputError(
            f"The smooth terms make {len(recipe.terms):,} columns, and the limit is {2 * MOST_TERMS:,}. "
            "Choose fewer covariates with --formula."
        )
    built = np.hstack([matrix.to_numpy()[:, kept], *(smooth.build(covariates) for smooth in smooths)])
    return Design(recipe, built, offset, tuple(notes))


def _require_one_spelling(name: str, levels: Collection[str]) -> None:
    spellings = pd.Index(list(levels), dtype="str")
    if (alike := spellings.str.casefold().str.rstrip(".").duplicated(keep=False)).any():
        raise InputError(f"Covariate {name!r} has the categories {listed(spellings[alike])}. Spell them alike.")


def _require_margins(formula: Formula, specification: Any) -> None:
    """Refuse terms such as x:z + x:soil, where R takes x for present and gives the first soil no slope."""
    factors = {code for code, (kind, _) in specification.encoder_state.items() if kind.value == "categorical"}
    terms = [{factor.expr for factor in term.factors} for term in specification.formula]
    for place, term in enumerate(terms):
        for margin in filter(None, (term - {factor} for factor in term & factors)):
            wider = [earlier - margin for earlier in terms[:place] if margin <= earlier]
            if wider and not any(rest <= factors for rest in wider):
                whole, part = (formula.in_user_terms(":".join(sorted(codes))) for codes in (term, margin))
                raise InputError(
                    f"The formula {formula.text!r} is ambiguous: it has {whole} without {part}. Add {part}."
                )


def _levels_of(column: pd.Series) -> list[str]:
    """In the user's order if there is one, and otherwise sorted as R sorts them."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return list(column.cat.remove_unused_categories().cat.categories)
    if pd.api.types.is_float_dtype(column):
        return list(as_labels(column.drop_duplicates().sort_values()))
    return sorted(as_labels(column).unique(), key=str.casefold)


def _variables(recipe: Recipe, covariates: pd.DataFrame) -> pd.DataFrame:
    variables: dict[str, Any] = {}
    for key, name in recipe.formula.columns.items():
        column = covariates[covariate_named(name, covariates, "The formula")]
        if column.isna().any():
            raise InputError(f"Covariate {name!r} is blank at site {listed(column.index[column.isna()])}.")
        if key not in recipe.levels:
            variables[key] = require_numbers(column).to_numpy()
            continue
        labels = as_labels(column)
        if len(new := labels[~labels.isin(recipe.levels[key])]):
            raise InputError(
                f"Covariate {name!r} is {new.iloc[0]!r} at site {new.index[0]!r}, a level that the fit never saw. "
                f"It knows {listed(recipe.levels[key])}."
            )
        variables[key] = pd.Categorical(labels, recipe.levels[key])
    return pd.DataFrame(variables, index=pd.RangeIndex(len(covariates)))


def _evaluate(recipe: Recipe, covariates: pd.DataFrame) -> tuple[pd.DataFrame, Floats, Any, list[str]]:
    formula = recipe.formula
    variables, specification = _expand(recipe, _variables(recipe, covariates))
    is_offset = np.array([str(code).startswith("offset(") for code in variables.columns], bool)
    if any("offset(" in code and ":" in code for code in variables.columns):
        raise InputError(f"The formula {formula.text!r} has an offset in an interaction. Add it as a term of its own.")
    names = [formula.in_user_terms(code) for code in variables.columns]
    matrix = pd.DataFrame(variables.to_numpy(dtype=float), columns=names)
    if not (finite := np.isfinite(matrix.to_numpy())).all():
        site, term = np.argwhere(~finite)[0]
        raise InputError(
            f"The term {names[term]} is {matrix.iloc[site, term]} at site {covariates.index[site]!r}. Correct the "
            "covariate, or change the term: log1p(x) allows zeros where log(x) does not."
        )
    offset = matrix.loc[:, is_offset].to_numpy().sum(axis=1)
    matrix = matrix.loc[:, ~is_offset]
    matrix.insert(0, INTERCEPT, 1.0)
    used = ((formula.columns.get(key) for key in PLACEHOLDER.findall(code)) for code in variables.columns[~is_offset])
    return matrix, offset, specification, ["", *(":".join(dict.fromkeys(filter(None, names))) for names in used)]


def _expand(recipe: Recipe, variables: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    if recipe.formula.code == "1":  # As by default, when importing formulaic would be a twentieth of the run.
        return pd.DataFrame(index=variables.index), None
    import formulaic

    from sympatry.surveys.marginals.transforms import TRANSFORMS

    specification = recipe.specification or formulaic.ModelSpec.from_spec(recipe.formula.code, na_action="ignore")
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("error", formulaic.errors.DataMismatchWarning)
            matrix = specification.get_model_matrix(variables, context=TRANSFORMS | recipe.formula.strings)
    except (formulaic.errors.FormulaicError, formulaic.errors.DataMismatchWarning, TypeError, ValueError) as error:
        raise _failure(recipe.formula, error) from None
    return pd.DataFrame(matrix).drop(columns="Intercept"), matrix.model_spec


def _failure(formula: Formula, error: Exception) -> InputError:
    reason = str(error).splitlines()[0]
    if wrapped := re.fullmatch(r"Unable to evaluate factor `(.*)`\. \[\w+: (.*)\]", reason):
        reason = f"in {wrapped[1]}, {wrapped[2]}."
    reason = formula.in_user_terms(reason)
    return InputError(f"The formula {formula.text!r} cannot be worked out: {reason}")
