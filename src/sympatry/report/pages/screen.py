"""The page of `screen`, and what other lists of pairs share with it."""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sympatry.figures.maps import tile_map
from sympatry.figures.pairs import draw_environment, draw_months
from sympatry.figures.screen import groups_of, scale_check, score_against_z
from sympatry.occurrences import constants
from sympatry.occurrences.screen.fieldwork import MOST_PAIRS, Fieldwork, host_sides
from sympatry.occurrences.screen.result import DISCOVERY_Q, Screen
from sympatry.report.details import Details
from sympatry.report.networks import network_data
from sympatry.report.page import MOST_ROWS, Page, fitting, table_data
from sympatry.report.pairs import Wording, taxa_data

_NETWORK_PAIRS = (40, 300)
_KINDS = {"host": "Possible hosts", "neighbours": "Neighbours"}
_HEADINGS = (
    "Possible hosts: an insect, arachnid or fungus with a plant",
    "Neighbours, which may only share a microhabitat",
    "Further pairs of both kinds",
)
WORDING = Wording(
    ends=("taxon_a", "taxon_b"),
    marks=("standing", "known"),
    meanings={
        "beyond chance": "Chance is an unlikely explanation, even among so many pairs.",
        "unconfirmed": "Among so many pairs, and with this many independent records, chance cannot be ruled out.",
        "no sign": "The overlap gives no reason to suspect a link.",
    },
    verdict=[["Both are tied to ", ("shared_partner",), ", which may be why they meet."]],
    evidence=[
        [("taxon_a",), " was recorded in ", ("tiles_a", "tile"), ","],
        ["and shares ", ("overlap",), " with ", ("taxon_b",), "."],
        ["Neighbourhood, search effort and any shared habitat would give ", ("local_expected",), "."],
        ["The shared tiles lie in ", ("places", "separate place"), "."],
        ["Their records come from ", ("observers", "observer"), "."],
        ["They fall in ", ("weeks", "week"), "."],
        ["In ", ("same_visit", "tile"), ", one person recorded both on one day."],
        ["That counts as ", ("independent", "independent meeting"), "."],
    ],
    numbers=("rank", "score", "q", "z", "rho"),
)


class Tiling(NamedTuple):
    """How the records were reduced to tiles, with the days of any time window."""

    records: int
    tiles: int
    size: float
    crs: str | int | None
    window: int | None


def page(screen: Screen) -> Page:
    pairs = screen.head(MOST_ROWS)
    top = pairs.head(int(np.clip(screen.discoveries, *_NETWORK_PAIRS)))
    network = network_data(top[top["score"] > 0], "score", names_in(pairs), groups_of(screen))
    return pairs_page(screen, pairs, screen.fieldwork, network)


def pairs_page(screen: Screen, pairs: pd.DataFrame, fieldwork: Fieldwork, network: dict[str, Any]) -> Page:
    details, index = Details(fieldwork), screen._index
    listed, headings = _shortlist(screen, pairs)
    tables = {"pairs": table_data(listed) | {"headings": headings}}
    named = names_in(listed)
    if (known := screen.known) is not None:
        tables["known"] = table_data(known.assign(found=np.where(known["rank"].isna(), "missed", "listed")))
        named += names_in(known)
    data = {
        "tables": tables,
        "taxa": taxa_data(screen.records, named),
        "details": details.data,
        "wording": asdict(WORDING),
        "network": network,
    }
    window = index.window.days if index.window else None
    facts = {
        "screen": screen,
        "tiling": Tiling(len(index.days), len(index.keys), index.grid.size, index.grid.crs, window),
        "listed": len(listed),
        "detailed": len(details),
        "kinds": _KINDS if headings else {},
        "discovery_q": DISCOVERY_Q,
        "constants": constants,
        "units": _units(screen),
    }
    return Page(_figures(screen, details), data, facts)


def _units(screen: Screen) -> str:
    """What limits the shared tiles that count as independent."""
    asked = {"observers": screen._model.asks_observers, "weeks": screen._model.asks_weeks}
    *others, last = [f"places (over {constants.PLACE_METRES:g} m apart)", *filter(asked.get, asked)]
    return f"{', '.join(others)} and {last}" if others else last


def names_in(pairs: pd.DataFrame) -> list[str]:
    """The taxa that a table of pairs mentions."""
    columns = pairs.columns.intersection(["taxon_a", "taxon_b", "shared_partner", "mediator"])
    return list(pd.concat([pairs[column] for column in columns]).dropna().unique())


def _shortlist(screen: Screen, pairs: pd.DataFrame) -> tuple[pd.DataFrame, list[tuple[int, int, str]]]:
    """The rows that fit, with possible hosts first among the top pairs, and the rows under each heading."""
    names = pd.Index(screen.taxa["taxon"])
    a, b = (names.get_indexer(pd.Index(pairs[end])) for end in ("taxon_a", "taxon_b"))
    hosts = np.logical_or(*host_sides(screen.records, a, b))
    standing = np.select([pairs["q"] <= DISCOVERY_Q, pairs["score"] > 0], ["beyond chance", "unconfirmed"], "no sign")
    rows = pairs.drop(columns=["group_a", "group_b", "percentile"]).assign(standing=standing)
    rows.insert(0, "rank", np.arange(1, len(pairs) + 1))
    if not hosts.any():
        return fitting(rows), []
    rows = fitting(rows.assign(kind=np.where(hosts, "host", "neighbours")))
    part = np.where(rows["rank"] <= MOST_PAIRS, ~hosts[: len(rows)], 2)
    ends = np.bincount(part, minlength=len(_HEADINGS)).cumsum().tolist()
    return rows.iloc[np.argsort(part, kind="stable")], list(zip([0, *ends], ends, _HEADINGS, strict=False))


def _figures(screen: Screen, details: Details) -> dict[str, Figure]:
    figures = {"tiles": tile_map(screen), **details.figures()}
    if len(details):
        top = details.sides[0]
        figures |= {"scores": score_against_z(screen), "scales": scale_check(screen)}
        if screen.records.has_dates:
            figures["months"] = draw_months(screen._index, top, details.slant)
        if screen.records.environment:
            figures["environment"] = draw_environment(screen, top)
    return figures
