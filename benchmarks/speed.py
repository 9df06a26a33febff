"""Time and peak memory of every public function and command, on small, usual and ten-times-usual inputs. Linux only.

Run: python -m benchmarks.speed [SEED]     Without a seed the inputs are new each time.
"""

import inspect
import io
import os
import re
import secrets
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

import sympatry
import sympatry.cli.app  # which finds the commands
from benchmarks.harness import SYMPATRY, Marks, install_bytecode, measure
from sympatry import figures
from sympatry.core.options import Options

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from standins.inaturalist import INaturalist

# Records, and the sites and taxa of a table.
SIZES = {"small": (10_000, 30, 12), "usual": (200_000, 300, 60), "ten times": (2_000_000, 1000, 180)}
# A download waits between pages, as the provider asks, so all sizes fetch this many records from a stand-in.
DOWNLOADED = 1_000
FORMULA = "~ x1 + x2"


def time_functions(folder: Path, size: tuple[int, int, int], seed: int) -> dict[str, str]:
    """Call everything once, leaving the inputs in `folder`. The peak includes the earlier results."""
    costs = {}

    def timed(function, *arguments, **options):
        Path("/proc/self/clear_refs").write_text("5")
        start = time.perf_counter()
        result = function(*arguments, **options)
        if hasattr(result, "savefig"):
            result.savefig(io.BytesIO(), format="png")
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
        costs[function.__name__] = f"{time.perf_counter() - start:.2f} s, {peak / 1e6:.2f} GB"
        return result

    count, sites, taxa = size
    path = folder / "records.csv"
    landscape = timed(sympatry.simulate_records, count, relief=True, seed=seed)
    landscape.records.to_csv(path, index=False)
    timed(sympatry.simulate_world, folder / "world.parquet", count, regions=3, seed=seed)
    timed(sympatry.download, "Fern Valley", out=tempfile.mkdtemp(dir=folder))
    records = timed(sympatry.read_records, path, environment="elevation")
    timed(sympatry.prepare, path, folder / "prepared")
    screen, untangling = timed(sympatry.screen, records), timed(sympatry.untangle, records)
    a, b = screen.head(1)[["taxon_a", "taxon_b"]].iloc[0]
    (folder / "taxon.txt").write_text(b)
    timed(sympatry.radial_distribution, records, a, b)
    timed(sympatry.tile_table, screen, screen.head(20)["taxon_a"])
    timed(sympatry.save, screen, folder / "out")
    timed(sympatry.hosts, records)
    timed(figures.habitat_gains, timed(sympatry.habitat, records, b))
    timed(figures.region_map, timed(sympatry.regions, folder / "world.parquet"))
    for name in "tile_map pair_map radial_curves pair_months pair_environment scale_check score_against_z".split():  # noqa: SIM905
        timed(getattr(figures, name), screen)
    timed(figures.untangled_network, untangling)

    community = timed(sympatry.simulate_community, sites, taxa, seed=seed)
    community.table.to_csv(folder / "table.csv")
    community.covariates.to_csv(folder / "covariates.csv")
    halves = community.covariates.assign(
        half=community.covariates["x2"].rank().gt(sites / 2).map({True: "a", False: "b"})
    )
    halves.to_csv(folder / "halves.csv")
    marginals = timed(sympatry.fit_marginals, community.table, community.covariates, family="negbin")
    graph = timed(sympatry.graph, marginals)
    timed(figures.biplot, timed(sympatry.ordinate, marginals))
    for draw in (figures.network, figures.correlation_matrices, figures.penalty_path, figures.variance_by_source):
        timed(draw, graph)
    timed(figures.before_after, graph, graph)
    timed(figures.edge_changes, graph, graph)
    timed(figures.pair_split, graph, *marginals.taxa[:2])
    timed(figures.hidden_gradients, sympatry.graph(marginals, hidden=2))
    timed(sympatry.load, sympatry.save(graph, folder / "saved", report=False))
    effects = timed(sympatry.effects, community.table, community.covariates, formula=FORMULA, family="negbin")
    timed(figures.coefficient_intervals, effects.marginals)
    comparison = timed(sympatry.compare, community.table, halves, by="half", family="negbin")
    timed(figures.compared_networks, comparison)
    timed(figures.pair_differences, comparison)
    timed(figures.zoomed_taxa, graph, list(marginals.taxa[:3]))
    timed(figures.network_layout, community.edges)
    timed(figures.residual_checks, marginals)
    timed(figures.deviance_explained, marginals)
    timed(figures.abundance_against, marginals, community.covariates.columns[0])
    return costs


def time_warm(folder: Path, size: tuple[int, int, int], seed: int) -> dict[str, str]:
    time_functions(folder, SIZES["small"], seed)  # Loads the libraries and kernels, which the commands' times include.
    return time_functions(folder, size, seed)


def time_commands(folder: Path) -> dict[str, str]:
    records, table = [folder / "records.csv"], [folder / "table.csv", "--covariates", folder / "covariates.csv"]
    commands = {
        "download": ["--place", "Fern Valley"],
        "prepare": records,
        "screen": records,
        "untangle": records,
        "hosts": records,
        "habitat": [*records, "--taxon", (folder / "taxon.txt").read_text()],
        "regions": [folder / "world.parquet"],
        "graph": [*table, "--family", "negbin"],
        "ordinate": [*table, "--family", "negbin"],
        "effects": [*table, "--family", "negbin", "--formula", FORMULA],
        "compare": [folder / "table.csv", "--covariates", folder / "halves.csv", "--by", "half", "--family", "negbin"],
    }
    out = Path(tempfile.mkdtemp(dir=folder))
    costs = {name: measure([*SYMPATRY, name, *rest, "--out", out / name]) for name, rest in commands.items()}
    return {f"sympatry {name}": f"{cost.seconds:.2f} s, {cost.gigabytes:.2f} GB" for name, cost in costs.items()}


def main(folder: Path, seed: int) -> None:
    marks, table = Marks(), {}
    demo = [*SYMPATRY, "demo", "--out", folder / "demo"]
    install_bytecode()
    measure(demo)
    later = measure(demo)
    print(f"later demo: {later.seconds:.1f} s, {later.gigabytes:.2f} GB")
    marks.at_most("--help: seconds", sorted(measure([*SYMPATRY, "--help"]).seconds for _ in range(5))[2], 0.3)
    for name, size in SIZES.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            table[name] = pool.submit(time_warm, folder, size, seed).result()
        table[name] |= time_commands(folder)
    print(f"Seed {seed}.", pd.DataFrame(table).to_string(), sep="\n")
    public = {
        name for module in (sympatry, figures) for name in module.__all__ if inspect.isfunction(getattr(module, name))
    }
    marks.at_most("public functions left untimed", len(public - {"demo", *table["small"]}), 0)
    untimed = set(Options.commands) - {
        "demo",
        *(name.removeprefix("sympatry ") for name in table["small"] if " " in name),
    }
    marks.at_most("commands left untimed", len(untimed), 0)
    marks.finish()


if __name__ == "__main__":
    served = sympatry.simulate_records(DOWNLOADED, taxa=120, links=2).records
    with tempfile.TemporaryDirectory() as scratch, INaturalist(lambda: served) as standin:
        os.environ["SYMPATRY_INATURALIST_URL"] = standin.url
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else secrets.randbelow(10**6))
