"""The page of `hosts`."""

from dataclasses import asdict

from sympatry.figures.maps import tile_map
from sympatry.occurrences import constants
from sympatry.occurrences.hosts.evidence import SHAPE
from sympatry.occurrences.hosts.result import LIKELY, NO_EVIDENCE, Hosts
from sympatry.report.details import Details
from sympatry.report.page import Page, fitting, table_data
from sympatry.report.pairs import Wording, taxa_data

_EVIDENCE = {
    "both": "Records and list",
    "records": "Records",
    "list": "List only",
    NO_EVIDENCE: "No evidence",
}
_WORDING = Wording(
    ends=("consumer", "host"),
    marks=("evidence", "known", "new"),
    meanings={
        "records": "The records put the two together.",
        "list": "This rests on the list of known links: the records add little.",
        "both": "The records and the list of known links agree.",
    },
    evidence=[
        [("consumer",), " was recorded in ", ("consumer_tiles", "tile"), ","],
        ["and shares ", ("overlap",), " with ", ("host",), "."],
        ["Meetings close by come to ", ("close_by",), " against ", ("close_by_expected",), " expected,"],
        ["and those by one person at once to ", ("at_once",), " against ", ("at_once_expected",), "."],
        ["The list gives this genus to ", ("listed_congeners", "congener"), " of the consumer,"],
        [("listed_family",), " of its family and ", ("listed_all", "consumer"), " in all."],
    ],
    numbers=("rank", "probability", "prior", "log10_bayes_factor"),
)


def page(result: Hosts) -> Page:
    leads, consumers = fitting(result.leads), fitting(result.consumers)
    if "known" in leads:
        leads = leads.assign(new=~leads["known"])
    details = Details(result.fieldwork)
    data = {
        "tables": {"pairs": table_data(leads), "consumers": table_data(result.consumers)},
        "taxa": taxa_data(result.records, [*consumers["consumer"], *leads["consumer"], *leads["host"]]),
        "details": details.data,
        "wording": asdict(_WORDING),
    }
    likely = result.leads[result.leads["probability"] >= LIKELY]
    facts = {
        "listed": len(leads),
        "detailed": len(details),
        "likely": LIKELY,
        "likely_links": len(likely),
        "new_links": int((~likely["known"]).sum()) if "known" in likely else None,
        "without_evidence": int((result.consumers["evidence"] == NO_EVIDENCE).sum()),
        "lead_kinds": {kind: label for kind, label in _EVIDENCE.items() if kind in set(leads["evidence"])},
        "consumer_kinds": {kind: label for kind, label in _EVIDENCE.items() if kind in set(consumers["evidence"])},
        "constants": constants,
        "shape": SHAPE,
    }
    return Page({"tiles": tile_map(result), **details.figures()}, data, facts)
