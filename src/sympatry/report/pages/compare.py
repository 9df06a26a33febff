"""The page of `compare`."""

from sympatry.figures.comparison import MOST_PANELS, compared_networks, pair_differences
from sympatry.figures.marginals import residual_checks
from sympatry.report.page import Page, names_data, table_data
from sympatry.report.pages.marginals import marginal_facts
from sympatry.surveys.compare.result import LEVEL, Comparison


def page(comparison: Comparison) -> Page:
    names = comparison.groups["group"].tolist()
    largest = comparison.groups.nlargest(MOST_PANELS, "sites").sort_index()["group"]
    checked = {f"residuals_{number}": name for number, name in enumerate(largest, 1)}
    drawn = {"networks": compared_networks(comparison), "differences": pair_differences(comparison)}
    drawn |= {figure: residual_checks(comparison.marginals[name]) for figure, name in checked.items()}
    tables = {
        "pairs": comparison.pairs.dropna(subset="q"),
        "edges": comparison.edges,
        "fits": comparison.fits.drop(
            columns=["log_likelihood", *["deviance_explained"] * (len(comparison._whole.terms) == 1)]
        ),
    }
    facts = {
        **marginal_facts(comparison._whole),
        "level": LEVEL,
        "names": {name: name for name in names},
        "checked": checked,
        "overall_p": f"{comparison.p:.3g}",
        "least_p": f"{1 / (comparison.settings['resamples'] + 1):.2g}",
        "differing": len(comparison.differing),
        "hidden": int(comparison.groups["hidden_factors"].max()),
    }
    listed = {name: table_data(rows) for name, rows in tables.items()}
    return Page(drawn, {"tables": listed, "taxa": names_data(comparison.taxa)}, facts)
