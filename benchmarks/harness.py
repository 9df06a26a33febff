"""What the benchmarks share: where the reference data lies, timing a whole process, and pass marks."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import sympatry

SHARED = Path(__file__).resolve().parents[2] / "shared"
SYMPATRY = [sys.executable, "-m", "sympatry"]
BARE_OVERLAPS = """
import sys, duckdb, numpy as np, scipy.sparse as sparse
found = duckdb.execute('''
    WITH present AS (
        SELECT DISTINCT scientific_name AS name, floor(latitude * 3369.5) AS y, floor(longitude * 2691) AS x
        FROM read_csv(?))
    SELECT dense_rank() OVER (ORDER BY name) AS taxon, dense_rank() OVER (ORDER BY y, x) AS tile FROM present
    QUALIFY count(*) OVER (PARTITION BY name) >= 6''', [sys.argv[1]]).fetchnumpy()
table = sparse.csr_array((np.ones(len(found["tile"]), np.int32), (found["taxon"], found["tile"])))
print((table @ table.T).nnz // 2)
"""
YARDSTICK = [sys.executable, "-c", BARE_OVERLAPS]


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    gigabytes: float


def install_bytecode() -> None:
    """Do as an installation does, so that no run compiles the source where Python may not keep bytecode."""
    compileall.compile_dir(Path(sympatry.__file__).parent, quiet=1)


def measure(command: list[object], environment: dict[str, str] | None = None) -> Cost:
    """Wall time, CPU time and peak resident memory of a command, which must succeed."""
    # Linux starts a child's peak at its parent's size, so a small process stands between.
    launcher = "import os, subprocess, sys; child = subprocess.Popen(sys.argv[1:], stdout=sys.stderr); "
    launcher += "_, status, use = os.wait4(child.pid, 0); print(status, use.ru_utime + use.ru_stime, use.ru_maxrss)"
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        status, cpu_seconds, peak = subprocess.check_output(
            [sys.executable, "-S", "-c", launcher, *map(str, command)],
            stderr=log,
            env=os.environ | (environment or {}),
            text=True,
        ).split()
        seconds = time.perf_counter() - start
        if int(status):
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
    return Cost(seconds, float(cpu_seconds), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9)


class Marks:
    """Prints each figure beside its pass mark, and exits with status 1 if any missed."""

    def __init__(self) -> None:
        self.missed = 0

    def at_least(self, name: str, value: float, mark: float) -> None:
        self._record(name, value, f">= {mark:g}", value >= mark)

    def at_most(self, name: str, value: float, mark: float) -> None:
        self._record(name, value, f"<= {mark:g}", value <= mark)

    def between(self, name: str, value: float, least: float, most: float) -> None:
        self._record(name, value, f"{least:g} to {most:g}", least <= value <= most)

    def _record(self, name: str, value: float, mark: str, passed: bool) -> None:
        self.missed += not passed
        print(f"{'pass' if passed else 'MISS'}  {name:<72}{value:>10.4g}  {mark}", flush=True)

    def finish(self) -> None:
        sys.exit(1 if self.missed else 0)
