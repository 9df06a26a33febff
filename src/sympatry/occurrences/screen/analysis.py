"""`screen`: from records to ranked pairs."""

from sympatry.core import progress
from sympatry.core.machine import memory_budget
from sympatry.core.options import takes
from sympatry.occurrences.constants import FEWEST_UNITS
from sympatry.occurrences.parts.cluster import cluster_runner
from sympatry.occurrences.parts.runner import return_memory
from sympatry.occurrences.records import Records
from sympatry.occurrences.screen.known import read_known_links
from sympatry.occurrences.screen.model import Model, fit_model
from sympatry.occurrences.screen.options import ScreenOptions
from sympatry.occurrences.screen.ranking import Ranker
from sympatry.occurrences.screen.result import DISCOVERY_Q, Screen
from sympatry.occurrences.screen.scales import PAIRS_CHECKED, check_scales
from sympatry.occurrences.screen.scoring import PairQuery
from sympatry.occurrences.screen.tiling import tiled_records
from sympatry.occurrences.screen.wanted import proper_names, wanted_pairs


@takes(ScreenOptions)
def screen(options: ScreenOptions) -> Screen:
    """Rank pairs of taxa by how much more often they share a tile than chance would have it.

    Returns:
        The ranked `pairs`, with the `taxa` and the records behind them.

    Examples:
        >>> records = sympatry.simulate_records(20_000).records
        >>> len(sympatry.screen(records, top=5).pairs)
        5
    """
    with cluster_runner(options.client, options.workers, options.scheduler, memory_budget(options.memory)) as cluster:
        records, index, settings, dropped = tiled_records(options, cluster=cluster)
        runner = cluster or records._runner
        wanted = wanted_pairs(records, options.taxon, options.between)
        focus = proper_names(records, options.taxon or ())
        links = None if options.known is None else read_known_links(options.known, records)
        if focus and (most := index.tile_counts[wanted.focus].max()) < options.min_tiles:
            raise records.too_few(
                f"{' or '.join(focus)} was recorded in {most} tiles under one name, fewer than {options.min_tiles}. "
                "Lower --min-tiles."
            )
        model = fit_model(records, index, options.min_tiles, runner)
        tests = int(wanted.later_partners(model.rarest_first()).sum())
        if not tests:
            raise records.too_few(
                f"No such pair has {options.min_tiles} tiles on both sides. Widen --between or lower --min-tiles."
            )
        query = PairQuery(wanted, options.mean, options.rank_by)
        ranking = Ranker(model, query, tests, runner).rank(options.top)
        return_memory()
        with progress.stage("Checking the top pairs on other grids"):
            first = ranking.head(PAIRS_CHECKED)
            scales = check_scales(records, model, first["a"], first["b"], first["overlap"], runner.with_files())
    return_memory()
    settings |= {
        "min_tiles": options.min_tiles,
        "top": options.top,
        "rank_by": options.rank_by,
        "mean": options.mean,
        "taxon": focus[0] if len(focus) == 1 else focus or None,
        "between": options.between,
        "known": links and links.name,
        "format": options.format,
    }
    return Screen(
        settings=settings,
        inputs=(*records.inputs, *([links.name] if links else [])),
        dropped=dropped,
        notes=(*records.notes, *_limits_of(records, model)),
        records=records,
        taxa=records.taxa.assign(tiles=index.tile_counts, expected=ranking.totals.expected),
        scales=scales,
        tests=tests,
        discoveries=ranking.totals.discovery_rates.count_up_to(DISCOVERY_Q),
        _index=index,
        _model=model,
        _ranking=ranking,
        _links=links and links.among(model.roster.rank >= 0),
    )


def _limits_of(records: Records, model: Model) -> list[str]:
    notes = []
    if not model.asks_observers:
        lack = f"fewer than {FEWEST_UNITS} observers" if records.has_observers else "no observers"
        notes.append(f"The records name {lack}, so score and q cannot tell one person's habit from an association.")
    if not model.asks_weeks:
        lack = f"dates in fewer than {FEWEST_UNITS} weeks" if records.has_dates else "no dates"
        notes.append(f"The records have {lack}, so score and q cannot tell one event from an association.")
    if not records.taxa["group"].str.len().any():
        notes.append("The records have no groups, so search effort is counted over all taxa together.")
    return notes
