"""The page of `regions`."""

from sympatry import figures
from sympatry.occurrences.regions.analysis import Regions
from sympatry.report.page import Page, names_data, table_data


def page(result: Regions) -> Page:
    tables = {"regions": result.headline(), "indicators": result.indicators.replace("", None)}
    listed = {name: table_data(rows) for name, rows in tables.items()}
    data = {"tables": listed, "taxa": names_data(result.indicators["taxon"].tolist())}
    return Page({"regions": figures.region_map(result)}, data)
