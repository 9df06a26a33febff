"""The page of `prepare`."""

from sympatry.occurrences.records import Records
from sympatry.report.page import Page, fitting, names_data, table_data


def page(records: Records) -> Page:
    taxa = records.taxa.sort_values("records", ascending=False, kind="stable")
    columns = taxa[["taxon", "common_name", "group", "rank", "records"]].replace("", None)
    return Page(data={"tables": {"taxa": table_data(columns)}, "taxa": names_data(fitting(columns)["taxon"].tolist())})
