"""`hosts`: from records to each consumer's candidate hosts."""

import numpy as np
import pandas as pd

from sympatry.core import progress
from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.core.errors import InputError
from sympatry.core.options import takes
from sympatry.core.wording import counted
from sympatry.occurrences.constants import HOST_SHARE
from sympatry.occurrences.hosts.evidence import Preference, Surroundings
from sympatry.occurrences.hosts.flora import Flora, gather_flora
from sympatry.occurrences.hosts.options import PLANTS, HostsOptions
from sympatry.occurrences.hosts.posterior import TIE_PRIOR, infer_hosts
from sympatry.occurrences.hosts.relatives import Relatives
from sympatry.occurrences.hosts.result import Hosts
from sympatry.occurrences.hosts.sightings import read_sightings
from sympatry.occurrences.hosts.tables import consumers_table, hosts_table
from sympatry.occurrences.records import Records
from sympatry.occurrences.screen.guilds import find_guilds
from sympatry.occurrences.screen.link_lists import read_link_table
from sympatry.occurrences.screen.tiling import tiled_records
from sympatry.occurrences.screen.wanted import proper_names, taxa_in, taxa_named

# With this many independent meetings, a tie adds about one with the host.
ENOUGH = round(1 / HOST_SHARE)
# And it takes this many such consumers for a few of them to be tied.
_CONSUMERS_NEEDED = round(3 / TIE_PRIOR)
# Real exports have that many from about this size.
_RECORDS_NEEDED = 20_000


@takes(HostsOptions)
def hosts(options: HostsOptions) -> Hosts:
    """Give each consumer its candidate hosts, from records or a `Screen`, and from any list of known links.

    Returns:
        The candidate `hosts` of each consumer with their probabilities, and a row for each of the `consumers`.

    Examples:
        >>> landscape = sympatry.simulate_records(30_000)
        >>> best = sympatry.hosts(landscape.records).hosts.iloc[0]
        >>> [best["consumer"], best["host"]] in landscape.links.to_numpy().tolist()
        True
    """
    records, index, settings, dropped = tiled_records(options)
    possible, consumers, notes = _roles(records, options)
    consumers &= index.tile_counts >= options.min_tiles
    focus = taxa_named(records, options.taxon) if options.taxon else None
    links = None if options.known is None else read_link_table(options.known, records)
    with progress.stage("Finding hosts"):
        sightings, runner = read_sightings(records, index), records._runner
        flora = gather_flora(records.taxa, index, possible, options.min_tiles)
        if not consumers.any() or not flora.nodes["eligible"].any():
            raise records.too_few(
                f"The file is too small: no {'host' if consumers.any() else 'consumer'} was recorded in "
                f"{counted(options.min_tiles, 'tile')}. Hosts begin to show with some {_RECORDS_NEEDED:,} records of "
                "all taxa from one area. Bring more, or lower --min-tiles."
            )
        relatives = None if links is None else Relatives(links, records.taxa, flora)
        taxa = records.taxa.assign(tiles=index.tile_counts)
        taxa["confidence"] = relatives.confidence(np.arange(len(taxa))) if relatives else 0.0
        candidates, totals = infer_hosts(
            Surroundings(flora, sightings, index, find_guilds(index, runner), runner),
            sightings[consumers[sightings["taxon"]]],
            taxa,
            _preference(flora, relatives, taxa, possible),
            options.candidates,
        )
        table = hosts_table(candidates, taxa, flora, relatives, options.candidates)
    notes += _size_of_file(totals["opportunities"], len(records)) + _limits_of(records, relatives)
    by_consumer = consumers_table(table, totals, taxa)
    if focus is not None:
        table, by_consumer = _in_focus(table, by_consumer, focus, flora, taxa)
        notes += _size_of_focus(by_consumer[by_consumer["consumer"].isin(taxa["taxon"][focus])])
    names = proper_names(records, options.taxon or ())
    source = None if links is None else links.attrs["source"]
    settings |= {name: getattr(options, name) for name in ("consumers", "hosts", "candidates", "min_tiles", "format")}
    return Hosts(
        settings=settings | {"taxon": names[0] if len(names) == 1 else names or None, "known": source},
        inputs=(*records.inputs, *([source] if source else [])),
        dropped=dropped,
        notes=(*records.notes, *notes),
        records=records,
        hosts=table.drop(columns="node"),
        consumers=by_consumer,
        _index=index,
        _taxa_of_host=flora.taxa_by_name(table["node"].unique()),
    )


def _roles(records: Records, options: HostsOptions) -> tuple[Flags, Flags, list[str]]:
    """Which taxa may be hosts and which are consumers, with any note on how that was decided."""
    if options.hosts == PLANTS and not options.consumers and not records.lineages.str.len().any():
        everyone = np.ones(len(records.taxa), bool)
        return everyone, everyone.copy(), ["The records have no groups, so any commoner taxon may be a host."]
    possible = taxa_in(records, options.hosts)
    if not possible.any():
        named = options.hosts if isinstance(options.hosts, str) else " or ".join(options.hosts)
        raise records.too_few(
            f"No record is of {named}. Bring all taxa of the area, or name other groups with --hosts."
        )
    return possible, taxa_in(records, options.consumers) if options.consumers else ~possible, []


def _preference(flora: Flora, relatives: Relatives | None, taxa: pd.DataFrame, possible: Flags) -> Preference:
    genus_tiles, tiles = flora.nodes["tiles"].to_numpy()[: flora.genera], taxa["tiles"].to_numpy()

    def preference(consumers: Integers) -> Floats:
        weights = relatives.preference(consumers) if relatives else np.ones((len(consumers), flora.genera), np.float32)
        # A taxon that could be either is taken to live only on commoner ones, and never on its own genus.
        both = np.flatnonzero(possible[consumers])
        weights[both] *= genus_tiles > tiles[consumers[both], None]
        weights[both, flora.nodes_of[consumers[both], 1]] = 0
        return weights

    return preference


def _in_focus(
    table: pd.DataFrame, by_consumer: pd.DataFrame, focus: Flags, flora: Flora, taxa: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of the named consumers, and those in which a named host's genus is a candidate."""
    names, genus = taxa["taxon"][focus], flora.nodes["genus"].to_numpy()
    kept = table["consumer"].isin(names) | np.isin(genus[table["node"]], flora.nodes_of[focus, 1])
    if not kept.any():
        raise InputError(
            f"{names.iloc[0]} is no consumer's candidate host, and no consumer with enough tiles: it has "
            f"{taxa['tiles'][focus].max():,}. Lower --min-tiles, or check --consumers and --hosts."
        )
    listed = by_consumer["consumer"].isin(table["consumer"][kept])
    return table[kept].reset_index(drop=True), by_consumer[listed].reset_index(drop=True)


def _size_of_file(opportunities: pd.Series, records: int) -> list[str]:
    enough = int((opportunities >= ENOUGH).sum())
    if enough >= min(_CONSUMERS_NEEDED, len(opportunities) / 2):
        return []
    # Meetings grow at least in proportion to the records of an area.
    growth = max(ENOUGH / max(opportunities.nlargest(_CONSUMERS_NEEDED).iloc[-1], 0.5), 2)
    needed = float(f"{max(records * growth, _RECORDS_NEEDED):.1g}")
    return [
        f"The file is too small to show many hosts: {counted(enough, 'consumer', 'has')} a possible host recorded "
        f"close by on at least {ENOUGH} separate occasions, and {_CONSUMERS_NEEDED} such consumers are needed. "
        f"About {needed:,.0f} records of the same area would show a few hosts."
    ]


def _size_of_focus(consumers: pd.DataFrame) -> list[str]:
    thin = consumers[(consumers["opportunities"] < ENOUGH) & consumers["evidence"].isin(["list", "no evidence"])]
    return [
        f"{row['consumer']} has a possible host recorded close by on only {row['opportunities']:.1f} separate "
        f"occasions. It takes about {ENOUGH}, or a few with the host recorded in the same minute."
        for row in thin.head(3).to_dict("records")
    ]


def _limits_of(records: Records, relatives: Relatives | None) -> list[str]:
    notes = []
    if not (records.has_observers and records.has_dates):
        notes.append("The records lack observers or dates, so the best evidence, a host recorded at once, is unseen.")
    if relatives and not relatives.count:
        notes.append("No host in the list of known links is in the records, so the list says nothing.")
    return notes
