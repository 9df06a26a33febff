"""The page of `untangle`."""

from dataclasses import asdict, replace

from sympatry.figures.layout import lay_out
from sympatry.figures.screen import draw_untangled, groups_of
from sympatry.occurrences.untangle.analysis import Untangling
from sympatry.occurrences.untangle.verdicts import LABELS
from sympatry.report.networks import network_data
from sympatry.report.page import Page
from sympatry.report.pages.screen import WORDING, names_in, pairs_page

_WORDING = replace(
    WORDING,
    marks=("verdict", *WORDING.marks),
    meanings={},
    verdict=[[("reason",)]],
    numbers=(*WORDING.numbers, "correlation", "partial_correlation"),
)


def page(result: Untangling) -> Page:
    edges = result.edges.sort_values("correlation", ascending=False, kind="stable")
    places = lay_out(edges, edges["correlation"])
    network = network_data(edges, "correlation", names_in(result.pairs), groups_of(result.screen), places=places)
    shared = pairs_page(result.screen, result.pairs, result.fieldwork, network)
    verdicts = result.pairs["verdict"].value_counts().reindex(LABELS, fill_value=0).to_dict()
    labels = {verdict: f"{verdict} ({count:,})" for verdict, count in verdicts.items()}
    facts = {**shared.facts, "verdicts": verdicts, "verdict_labels": labels}
    return Page(
        {**shared.figures, "network": draw_untangled(result, places)},
        {**shared.data, "wording": asdict(_WORDING)},
        facts,
    )
