"""The page of `fit_marginals`, which every analysis of a site table builds on."""

import re
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from sympatry import figures
from sympatry.report.page import Page, names_data, table_data
from sympatry.surveys.marginals.result import Marginals

_FAMILIES = {"negbin": "negative binomial", "poisson": "Poisson", "tweedie": "Tweedie", "gaussian": "Gaussian"}
# What the reader of a table merged is recorded in its notes.
_MERGED_CODES = re.compile(r"^The table mixes (\S+) with (.+), so all")
_REPEATS = {"They were added up": "added up", "The largest value was kept": "merged by keeping the largest"}


def page(marginals: Marginals) -> Page:
    return survey_page(marginals, dict, {"coefficients": marginals.coefficients})


def survey_page(
    marginals: Marginals,
    draw: Callable[[], dict[str, Figure]],
    tables: dict[str, pd.DataFrame],
    data: Callable[[], dict[str, Any]] = dict,
    *,
    explained: bool = True,
) -> Page:
    """Add what all pages show of the marginal models. `explained` asks for the figure of their deviance."""
    with ThreadPoolExecutor(1) as pool:  # A large table's residuals and layout are work for another core.
        residuals, extra = pool.submit(figures.residual_checks, marginals), pool.submit(data)
        drawn = draw() | {"residuals": residuals.result()}
    fits = marginals.fits.sort_values("presences", ascending=False, kind="stable").drop(columns="log_likelihood")
    has_covariates = len(marginals.terms) > 1
    if has_covariates and explained:
        drawn["explained"] = figures.deviance_explained(marginals)
    tables["fits"] = fits if has_covariates else fits.drop(columns="deviance_explained")
    own = extra.result()
    listed = own.get("tables", {}) | {name: table_data(rows) for name, rows in tables.items()}
    return Page(drawn, own | {"tables": listed, "taxa": names_data(marginals.taxa)}, marginal_facts(marginals))


def marginal_facts(marginals: Marginals) -> dict[str, Any]:
    """What the template of the marginal models reads."""
    return {
        "marginals": marginals,
        "has_covariates": len(marginals.terms) > 1,
        "families": [(_family_words(name), count) for name, count in Counter(marginals.families).most_common()],
        "formula": _formula_words(marginals),
        "smooths": {smooth.kind for smooth in marginals._recipe.smooths},
        "merged_codes": [match.groups() for match in map(_MERGED_CODES.search, marginals.notes) if match],
        "merged_repeats": [words for said, words in _REPEATS.items() if any(said in note for note in marginals.notes)],
    }


def _family_words(family: str) -> str:
    name, _, link = family.partition("-")
    if name == "ordinal":
        return f"ordinal (cumulative {link or 'logit'})"
    return _FAMILIES.get(name, name) + (f" ({link})" if link else "")


def _formula_words(marginals: Marginals) -> str:
    """The formula with its covariates spelt out, if a dot stands for them."""
    formula, covariates = marginals.settings["formula"], marginals._recipe.formula.covariates
    return f"{formula} (on {', '.join(covariates)})" if re.search(r"(?<![\w.])\.(?![\w.])", formula) else str(formula)
