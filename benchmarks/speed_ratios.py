"""Whole commands by the clock, as ratios to a baseline with which they take turns. Use two idle cores.

The yardstick is the least that a screen can do: DuckDB reads the paper-size records, and SciPy counts overlaps.

Run: python -m benchmarks.speed_ratios [GROUP...]     The groups are those of GROUPS. By default all run.
"""

import gzip
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import pandas as pd

import sympatry
from benchmarks.harness import SHARED, SYMPATRY, YARDSTICK, Cost, Marks, install_bytecode, measure

# Recorded once on two cores: Deutsch's script on the paper-size records, and ecoCopula 1.0.2 on negbin-1000-100.
SCRIPT_SECONDS, ECOCOPULA_SECONDS = 704, 137


def afresh(command: list[object]) -> Cost:
    """Into an empty folder, so that no command pays for checking and deleting the files of another."""
    if "--out" in command:
        shutil.rmtree(str(command[command.index("--out") + 1]), ignore_errors=True)
    return measure(command)


def in_turns(commands: dict[str, list[object]], rounds: int) -> dict[str, Cost]:
    """Each command's run of median length, which is printed beside the first command's."""
    runs = [{name: afresh(command) for name, command in commands.items()} for _ in range(rounds)]
    costs = {name: statistics.median_low(run[name] for run in runs) for name in commands}
    baseline = next(iter(costs.values())).seconds
    for name, cost in costs.items():
        numbers = f"{cost.seconds / baseline:6.2f} times{cost.seconds:7.2f} s{cost.cpu_seconds:7.2f} CPU s"
        print(f"      {name:<44}{numbers}{cost.gigabytes:6.2f} GB", flush=True)
    return costs


def run(folder: Path, name: str, *arguments: object, report: bool = False) -> list[object]:
    return [*SYMPATRY, name, *arguments, "--out", folder / name, *([] if report else ["--no-report"])]


def yardstick(folder: Path) -> dict[str, list[object]]:
    return {"yardstick": [*YARDSTICK, folder / "records.csv"]}


def survey(folder: Path) -> list[object]:
    return [next(folder.glob("abundance.csv*")), "--covariates", folder / "covariates.csv"]


def simulated(folder: Path, sites: int, taxa: int, **features: object) -> list[object]:
    community, own = sympatry.simulate_community(sites, taxa, **features), Path(tempfile.mkdtemp(dir=folder))
    community.table.to_csv(own / "abundance.csv")
    community.covariates.to_csv(own / "covariates.csv")
    return survey(own)


def usual(folder: Path, marks: Marks) -> None:
    records, table = folder / "records.csv", survey(SHARED / "truth/communities/negbin-1000-100")
    most = {
        "screen": (1.5, run(folder, "screen", records)),
        "screen, with its report": (2.3, run(folder, "screen", records, report=True)),
        "graph, 1000 x 100": (0.9, run(folder, "graph", *table)),
        "the spiders, with their report": (
            1.2,
            run(folder, "graph", *survey(SHARED / "communities/spider"), report=True),
        ),
    }
    others = {f"{name}, with its report": run(folder, name, records, report=True) for name in ("untangle", "hosts")}
    others["graph, 1000 x 100, with its report"] = run(folder, "graph", *table, report=True)
    others["the same by --method published"] = run(folder, "graph", *table, "--method", "published", report=True)
    costs = in_turns(yardstick(folder) | {name: command for name, (_, command) in most.items()} | others, 5)
    for name, (mark, _) in most.items():
        marks.at_most(f"{name}: yardsticks", costs[name].seconds / costs["yardstick"].seconds, mark)
    screen, hosts = costs["screen, with its report"], costs["hosts, with its report"]
    marks.at_most("hosts over screen", hosts.seconds / screen.seconds, 2)
    marks.at_most("screen and hosts: GB", max(screen.gigabytes, hosts.gigabytes), 1)
    print(
        f"      Deutsch's script took {SCRIPT_SECONDS / costs['screen'].seconds:.0f} times as long as screen,", end=" "
    )
    print(f"and ecoCopula {ECOCOPULA_SECONDS / costs['graph, 1000 x 100'].seconds:.0f} times as long as graph.")


def wide(folder: Path, marks: Marks) -> None:
    commands = yardstick(folder)
    for kind, features in {"independent": {"shape": "none", "responsive": 0}, "linked": {}}.items():
        for taxa in 300, 3000:
            commands[f"30 x {taxa}, {kind}"] = run(folder, "graph", simulated(folder, 30, taxa, **features)[0])
    costs = in_turns(commands, 3)
    for name in "30 x 3000, independent", "30 x 3000, linked":
        marks.at_most(f"{name}: yardsticks", costs[name].seconds / costs["yardstick"].seconds, 4.5)


def stability(folder: Path, marks: Marks) -> None:
    single = run(folder, "graph", *simulated(folder, 500, 500, shape="clusters"))
    one, fifty = in_turns(
        {"500 x 500, in dense clusters": single, "with --stability 50": [*single, "--stability", 50]}, 1
    ).values()
    marks.at_most("--stability 50: single fits", fifty.seconds / one.seconds, 10)


def tweedie(folder: Path, marks: Marks) -> None:
    commands = {
        f"50,000 x 30, {family}": run(
            folder, "graph", *simulated(folder, 50_000, 30, family=family), "--family", family
        )
        for family in ("negbin", "tweedie")
    }
    counts, amounts = in_turns(commands, 1).values()
    marks.at_most("Tweedie over negbin", amounts.seconds / counts.seconds, 2)


def first(folder: Path, marks: Marks) -> None:
    """Each command with an empty cache of compiled code, and then with the cache that it filled."""
    commands = {
        "demo": run(folder, "demo", report=True),
        "screen": run(folder, "screen", folder / "records.csv", report=True),
        "graph": run(folder, "graph", *survey(SHARED / "communities/spider"), report=True),
    }
    for name, command in commands.items():
        cold, warm = (measure(command, {"NUMBA_CACHE_DIR": str(folder / f"cache-{name}")}).seconds for _ in range(2))
        print(f"      first {name}: {cold:.1f} s, and a later one {warm:.1f} s")
        if name == "demo":
            marks.at_most("first demo over a later one", cold / warm, 1.5)
        else:
            marks.at_most(f"first {name}: seconds added by compiling", cold - warm, 15)


def options(folder: Path, marks: Marks) -> None:
    """The other commands and options on the paper-size records."""
    records, hilly = folder / "records.csv", folder / "hilly.csv"
    table = pd.read_csv(records)
    table.assign(elevation=(table["latitude"] * 40_000 % 900).round()).to_csv(hilly, index=False)
    commands = {
        "screen --season-days 30": run(folder, "screen", records, "--season-days", 30),
        "screen --within-days 30": run(folder, "screen", records, "--within-days", 30),
        "screen --environment": run(folder, "screen", hilly, "--environment", "elevation"),
        "screen --top 0 --format parquet": run(folder, "screen", records, "--top", 0, "--format", "parquet"),
        "habitat": run(folder, "habitat", records, "--taxon", table["scientific_name"].value_counts().index[300]),
        "regions": run(folder, "regions", records),
    }
    costs = in_turns(yardstick(folder) | commands, 3).values()
    marks.at_most("the slowest of these: seconds", max(cost.seconds for cost in costs), 15)
    marks.at_most("the largest: GB", max(cost.gigabytes for cost in costs), 2)


def pages(folder: Path, marks: Marks) -> None:
    """What the largest reports add, and what they weigh."""
    for name, (command, *arguments) in {
        "bc_parks": ["screen", SHARED / "records/bc_parks"],
        "paper_size": ["untangle", folder / "records.csv"],
        "964 x 964": ["graph", *survey(SHARED / "truth/communities/ordinal-964-964"), "--family", "ordinal"],
    }.items():
        bare, whole = (measure(run(folder, command, *arguments, report=report)).seconds for report in (False, True))
        marks.at_most(f"{command}, {name}: seconds added by the report", whole - bare, 5)
        marks.at_most(f"{command}, {name}: megabytes", (folder / command / "report.html").stat().st_size / 1e6, 10)


GROUPS = {group.__name__: group for group in (usual, wide, stability, tweedie, first, options, pages)}

if __name__ == "__main__":
    marks, chosen = Marks(), [GROUPS[name] for name in sys.argv[1:] or GROUPS]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        packed = SHARED / "truth/landscapes/paper_size/records.csv.gz"
        (scratch / "records.csv").write_bytes(gzip.decompress(packed.read_bytes()))
        install_bytecode()
        measure(run(scratch, "demo", report=True))  # Fills the cache of compiled code.
        for group in chosen:
            group(scratch, marks)
    marks.finish()
