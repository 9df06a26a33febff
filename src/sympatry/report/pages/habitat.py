"""The page of `habitat`."""

from sympatry import figures
from sympatry.occurrences.habitat import selection, sites
from sympatry.occurrences.habitat.analysis import Habitat
from sympatry.report.page import Page, names_data, table_data


def page(result: Habitat) -> Page:
    tables = {"steps": result.steps, "relations": result.relations, "combinations": result.combinations}
    data = {"tables": {name: table_data(rows) for name, rows in tables.items()}}
    data["taxa"] = names_data([result.taxon, *result.steps["taxon"]])
    facts = {"folds": sites.FOLDS, "most_members": selection.MOST_MEMBERS}
    return Page({"habitat": figures.habitat_gains(result)}, data, facts)
