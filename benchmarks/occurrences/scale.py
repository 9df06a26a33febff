"""Time, peak memory and scratch space of the record commands on large and odd inputs.

Run: python -m benchmarks.occurrences.scale FOLDER [PART...]
The parts are copies, parquet, csv, cluster, shapes and commands, by default all. Inputs are made once and kept in
FOLDER. All together need 30 GB of disk and 25 minutes. Linux only.
"""

import contextlib
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.harness import SYMPATRY, Cost, Marks, measure
from benchmarks.occurrences.scale_inputs import SHAPES, copies, shape, shuffled_world


class Run(NamedTuple):
    cost: Cost
    pairs: bytes
    worker_gigabytes: dict[int, float]
    killed: bool


def folder_size(folder: Path) -> int:
    size = 0
    with contextlib.suppress(FileNotFoundError):  # The run deletes files as it goes.
        size = sum(path.stat().st_size for path in folder.rglob("*"))
    return size


def worker_peaks() -> dict[int, float]:
    """The peak memory so far of each of the run's Dask workers, by its process id."""
    peaks = {}
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error, OSError):
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
            if peak and "distributed.cli.dask_worker" in child.cmdline():
                peaks[child.pid] = int(peak[1]) * 1024 / 1e9
    return peaks


def run(name: str, source: Path, *options: object, kill_after: float | None = None) -> Run:
    """Run a command and print its cost. One worker is killed after so many seconds, if asked."""
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as pool:
        report = [] if "--report" in options else ["--no-report"]
        command = [*SYMPATRY, name, source, *options, "--out", out, *report]
        running, disk, workers, seconds, killed = pool.submit(measure, command, {"TMPDIR": scratch}), 0, {}, 0, False
        while not wait([running], timeout=1).done:
            disk, seconds = max(disk, folder_size(Path(scratch))), seconds + 1
            workers |= (alive := worker_peaks())
            if kill_after and seconds >= kill_after and alive and not killed:
                psutil.Process(min(alive)).kill()
                killed = True
        cost, pairs = running.result(), Path(out, "pairs.csv")
        print(
            f"{' '.join(map(str, [name, source.name, *options])):<56}{cost.seconds:7.1f} s{cost.cpu_seconds:7.1f} CPU s"
            f"{cost.gigabytes:6.2f} GB{disk / 1e9:6.1f} GB of scratch",
            flush=True,
        )
        return Run(cost, pairs.read_bytes() if pairs.exists() else b"", workers, killed)


def usual(source: Path, *options: object) -> Cost:
    """The middle of three short screens, the first of which may compile."""
    return sorted((run("screen", source, *options).cost for _ in range(3)), key=lambda cost: cost.seconds)[1]


def side_by_side(folder: Path, marks: Marks) -> None:
    one, ten = usual(copies(folder, 1)), run("screen", copies(folder, 10)).cost
    thirty = run("screen", copies(folder, 30), "--memory", "700MB").cost
    marks.at_most("ten copies over one: time", ten.seconds / one.seconds, 10)
    marks.at_most("thirty copies with --memory 700MB over one: time", thirty.seconds / one.seconds, 33)
    marks.at_most("thirty copies with --memory 700MB: GB", thirty.gigabytes, 0.75)


def shuffled(ending: str, folder: Path, marks: Marks) -> None:
    small = usual(shuffled_world(folder, 1, ending), "--memory", "2GB")
    large = run("screen", shuffled_world(folder, 100, ending), "--memory", "2GB").cost
    marks.at_most(f"100 million shuffled records over one million, {ending}: time", large.seconds / small.seconds, 110)
    marks.at_most(f"100 million shuffled records with --memory 2GB, {ending}: GB", large.gigabytes, 2)


def cluster(folder: Path, marks: Marks) -> None:
    source = shuffled_world(folder, 10)
    alone = run("screen", source)
    whole = run("screen", source, "--workers", 4)
    maimed = run("screen", source, "--workers", 4, kill_after=whole.cost.seconds / 2)
    marks.at_least("workers killed", maimed.killed, 1)
    for name, shared in {"four workers": whole, "four workers, one killed": maimed}.items():
        marks.at_least(f"{name}: pairs.csv is that of one process, byte for byte", shared.pairs == alone.pairs, 1)
        peak = max(shared.worker_gigabytes.values())
        marks.at_most(f"{name}: the largest's memory over one process's", peak / alone.cost.gigabytes, 0.5)


def shapes(folder: Path, marks: Marks) -> None:
    for name in ("screen", "untangle", "hosts", "regions"):
        run(name, shape(folder, "usual"))
        seconds = {}
        for kind in SHAPES:
            if (name, kind) != ("hosts", "checklists"):  # They have no plants.
                seconds[kind] = run(name, shape(folder, kind)).cost.seconds
        marks.at_most(f"{name}: time on the worst shape over the usual", max(seconds.values()) / seconds["usual"], 3)


def commands(folder: Path, marks: Marks) -> None:
    for name, *options in [
        ("prepare",),
        ("screen", "--report"),
        ("screen", "--season-days", 30),
        ("untangle",),
        ("regions",),
    ]:
        cost = run(name, copies(folder, 10), *options, "--memory", "700MB").cost
        marks.at_most(
            f"{' '.join(map(str, [name, *options]))}: ten copies with --memory 700MB: GB", cost.gigabytes, 0.75
        )


PARTS = {
    "copies": side_by_side,
    "parquet": partial(shuffled, "parquet"),
    "csv": partial(shuffled, "csv"),
    "cluster": cluster,
    "shapes": shapes,
    "commands": commands,
}


def main(folder: Path, parts: list[str]) -> None:
    marks = Marks()
    folder.mkdir(parents=True, exist_ok=True)
    for part in parts or PARTS:
        PARTS[part](folder, marks)
    marks.finish()


if __name__ == "__main__":
    if len(sys.argv) < 2 or not PARTS.keys() >= set(sys.argv[2:]):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
