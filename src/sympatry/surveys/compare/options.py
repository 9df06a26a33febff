"""The options of `compare`."""

from dataclasses import dataclass

from sympatry.core.options import option, required, seed_option
from sympatry.surveys.copula.options import hidden_option
from sympatry.surveys.marginals.options import MarginalOptions


@dataclass(frozen=True, kw_only=True)
class CompareOptions(
    MarginalOptions,
    command="compare",
    tables="pairs.csv test.csv groups.csv edges.csv marginals.csv coefficients.csv",
    figures="networks differences residuals_1 residuals_2 residuals_3 residuals_4 residuals_5 residuals_6",
):
    """Test whether groups of sites have different networks, and find the pairs that differ."""

    by: str = required("The covariate whose values divide the sites into the groups to compare.", "COLUMN")
    hidden: str | int = hidden_option(
        "How many hidden factors each group has, effort included. By default all sites together choose."
    )
    penalty: str | float = option(
        "posterior",
        "Chooses the edges drawn for each group, as in graph. No test uses it.",
        "posterior|ebic|bic|aic|NUMBER",
        typed=str,
    )
    resamples: int = option(999, "How many permutations. No p is below 1 / (N + 1).", "N", least=19, most=99_999)
    seed: int = seed_option("the permutations")
