"""Earlier results stay whole, whatever happens to a run."""

import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import sympatry
from sympatry.core.machine import Scratch, memory_budget
from sympatry.files.writing import write_table

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")

STALLED_SAVE = """
import pathlib, sys, time, sympatry
records = sympatry.read_records(sympatry.simulate_records(2000, seed=1).records)

def stall(path):
    path.write_text("half")
    pathlib.Path(sys.argv[2]).touch()
    time.sleep(60)

type(records).files = lambda self: {"records.parquet": stall}
sympatry.save(records, sys.argv[1], report=False)
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def table():
    return sympatry.simulate_records(5000).records


@posix_only
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_run_stopped_while_writing_spares_earlier_output_and_is_cleared_up(table, tmp_path, monkeypatch, stop):
    out, scratch, writing = tmp_path / "out", tmp_path / "scratch", tmp_path / "writing"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    sympatry.prepare(table, out)
    before = contents(out)
    hear_interrupts = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with subprocess.Popen([sys.executable, "-c", hear_interrupts + STALLED_SAVE, out, writing]) as child:
        while not writing.exists() and child.poll() is None:
            time.sleep(0.05)
        child.send_signal(getattr(signal, stop))
    assert writing.exists()
    assert contents(out) == before
    abandoned = [*scratch.iterdir(), *out.glob(".sympatry*")]
    assert bool(abandoned) == (stop == "SIGKILL")
    sympatry.prepare(table, out)
    assert not any(path.exists() for path in abandoned)


@posix_only
@pytest.mark.parametrize(("largest_file", "message"), [(10_000, "TMPDIR"), (450_000, "--out")])
def test_a_full_disk_gets_a_message_and_spares_earlier_output(table, command, tmp_path, largest_file, message):
    import resource

    table.to_csv(tmp_path / "records.csv", index=False)
    arguments = ["screen", tmp_path / "records.csv", "--out", tmp_path / "out", "--no-report"]
    command(*arguments, "--top", 5)
    before, limits = contents(tmp_path / "out"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, limits[1]))
    try:
        status, printed = command(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1
    assert message in printed
    assert contents(tmp_path / "out") == before
    assert not list((tmp_path / "out").glob(".*"))


def test_scratch_in_use_is_left_alone(tmp_path):
    first = Scratch(tmp_path)
    Scratch(tmp_path)
    assert list(tmp_path.iterdir()) == [first.path]


def test_a_new_run_removes_its_stale_files_and_nothing_else(table, tmp_path):
    out = tmp_path / "out"
    sympatry.save(sympatry.screen(table, format="parquet"), out, report=False)
    (out / "notes.txt").write_text("mine")
    sympatry.save(sympatry.screen(table), out, report=False)
    assert {"notes.txt", "pairs.csv"} <= set(contents(out)) and "pairs.parquet" not in contents(out)


def test_an_input_is_never_replaced(table, tmp_path):
    table.to_csv(tmp_path / "taxa.csv", index=False)
    before = contents(tmp_path)
    with pytest.raises(sympatry.InputError, match="would replace the input"):
        sympatry.save(sympatry.screen(tmp_path / "taxa.csv"), tmp_path, report=False)
    assert contents(tmp_path) == before


def test_a_spreadsheet_runs_no_cell_and_numbers_stay_numbers(tmp_path):
    write_table(pd.DataFrame({"=name": ["=1+1", "@x", "-a", 'a,"b"', None], "z": -1.5}), tmp_path / "table.csv")
    read = pd.read_csv(tmp_path / "table.csv")
    assert read["'=name"].dropna().tolist() == ["'=1+1", "'@x", "'-a", 'a,"b"']
    assert (read["z"] == -1.5).all()


def test_memory_sizes():
    assert [memory_budget(size) for size in ("4GB", "1.5 g", "2GiB", 10**9)] == [4e9, 1.5e9, 2**31, 1e9]
    for size in ("4", "lots", "10MB"):
        with pytest.raises(sympatry.InputError, match="such as 4GB"):
            memory_budget(size)
