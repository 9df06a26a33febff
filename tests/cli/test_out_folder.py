"""Nothing in `--out` is lost, whatever it holds."""

import dataclasses
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import sympatry
import sympatry.cli.app  # which finds the commands
from sympatry.core.options import Options

FOREIGN = ["notes.txt", "my pairs.csv", "figures/site map.png", "earlier-screen/draft.txt", "screen/notes.txt"]


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fill(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"my own {name}")
    return contents(folder)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    records = sympatry.simulate_records(6000, seed=1).records
    records.to_csv(folder / "records.csv", index=False)
    sympatry.simulate_world(folder / "world.parquet", 20_000, regions=2)
    community = sympatry.simulate_community(60, 6, seed=1)
    community.table.to_csv(folder / "table.csv")
    (community.covariates > 0).to_csv(folder / "sites.csv")
    return folder


@pytest.fixture(scope="module")
def arguments(data):
    records, table = data / "records.csv", [data / "table.csv", "--family", "negbin"]
    commonest = sympatry.read_records(records).taxa.nlargest(1, "records")["taxon"].iloc[0]
    return {
        "prepare": [records],
        "screen": [records, "--top", 20],
        "untangle": [records, "--top", 20, "--export-tiles"],
        "hosts": [records],
        "habitat": [records, "--taxon", commonest],
        "regions": [data / "world.parquet"],
        "graph": table,
        "ordinate": table,
        "compare": [*table, "--covariates", data / "sites.csv", "--by", "x1"],
        "effects": [*table, "--covariates", data / "sites.csv"],
    }


@pytest.fixture
def run(command, arguments):
    return lambda name, out: command(name, *arguments[name], "--out", out, "--no-report")


# `demo` and `download` have such a test beside their own.
@pytest.mark.parametrize("name", sorted(Options.commands.keys() - {"demo", "download"}))
def test_each_command_leaves_foreign_files_byte_for_byte(run, name, tmp_path):
    before = fill(tmp_path, FOREIGN)
    for _ in range(2):
        status, printed = run(name, tmp_path)
        assert status == 0 and "Moved" not in printed, printed
    after = contents(tmp_path)
    assert before.items() <= after.items()
    undeclared = after.keys() - before.keys() - set(Options.commands[name].outputs(report=False))
    assert not undeclared, "List these among the `tables` of the command's options."


@pytest.mark.parametrize("name", sorted(name for name, found in Options.commands.items() if found.tables))
def test_a_file_in_the_way_stops_each_command_before_its_analysis(command, name, tmp_path, monkeypatch):
    monkeypatch.setattr(getattr(sympatry, Options.commands[name].function), "run", pytest.fail)
    needed = [word for one, about in Options.commands[name].options.declared() for word in required(one, about)]
    outputs = list(Options.commands[name].outputs(report=True))
    for number, taken in enumerate(outputs[:3] + outputs[-2:]):
        before = fill(folder := tmp_path / str(number), [taken])
        status, printed = command(name, *needed, "--out", folder)
        assert status == 1 and str(folder / taken) in printed
        assert contents(folder) == before


def required(declared, about):
    if declared.default is not dataclasses.MISSING:
        return []
    return ["unread"] if about.where == "argument" else [f"--{declared.name.replace('_', '-')}", "unread"]


def test_an_input_under_any_option_is_never_replaced(run, command, data, tmp_path):
    run("screen", tmp_path)
    before = contents(tmp_path)
    status, printed = command("screen", data / "records.csv", "--known", tmp_path / "pairs.csv", "--out", tmp_path)
    assert status == 1 and "would replace the input" in printed
    with pytest.raises(sympatry.InputError, match="would replace the input"):
        sympatry.save(sympatry.screen(data / "records.csv", known=tmp_path / "pairs.csv"), tmp_path, report=False)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["edges.csv", "run.json"])
def test_an_edited_result_stops_a_rerun_and_moves_whole_for_another_command(run, tmp_path, name):
    run("graph", tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(b"tax", b"Tax", 1))
    before = contents(tmp_path)
    status, printed = run("graph", tmp_path)
    assert status == 1 and f"{name} was changed" in printed and contents(tmp_path) == before
    status, printed = run("ordinate", tmp_path)
    assert status == 0 and "earlier-graph" in printed
    assert contents(tmp_path / "earlier-graph") == before
    assert not (tmp_path / "edges.csv").exists()


def test_commands_that_share_a_folder_never_mix(run, tmp_path):
    for name in ("screen", "graph", "screen", "graph"):
        assert run(name, tmp_path)[0] == 0
    folders = [tmp_path, *(tmp_path / f"earlier-{name}" for name in ("screen", "graph", "screen-2"))]
    for folder, name in zip(folders, ("graph", "screen", "graph", "screen"), strict=True):
        saved = json.loads((folder / "run.json").read_text())
        assert saved["command"] == name
        assert {path.name for path in folder.iterdir() if path.is_file()} == {*saved["files"], "run.json"}


def test_a_result_without_checksums_is_moved_and_names_nothing_outside(run, tmp_path):
    old = {"program": "sympatry", "command": "graph", "inputs": [], "files": ["edges.csv", "../thesis.txt"]}
    fill(tmp_path, ["out/edges.csv", "thesis.txt"])
    (tmp_path / "out/run.json").write_text(json.dumps(old))
    before = contents(tmp_path / "out")
    assert run("graph", tmp_path / "out")[0] == 0
    assert contents(tmp_path / "out/earlier-graph") == before and (tmp_path / "thesis.txt").exists()


@pytest.mark.parametrize("second", ["graph", "ordinate"])
@pytest.mark.parametrize("has_links", [True, False])
def test_a_file_that_cannot_be_replaced_leaves_the_earlier_result_whole(run, tmp_path, monkeypatch, second, has_links):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    run("graph", tmp_path)
    before, replace = contents(tmp_path), Path.replace
    monkeypatch.setattr(
        Path, "replace", lambda new, old: (refuse if old.name == "marginals.csv" else replace)(new, old)
    )
    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    status, printed = run(second, tmp_path)
    assert status == 1 and "marginals.csv: Permission denied" in printed
    assert contents(tmp_path) == before and all(path.is_file() for path in tmp_path.iterdir())


def test_records_can_be_prepared_and_screened_in_their_own_folder(command, data, tmp_path):
    def read(name, *options):
        return command(name, tmp_path, *options, "--out", tmp_path, "--no-report")

    (raw := tmp_path / "records.csv").write_bytes((data / "records.csv").read_bytes())
    everything = len(sympatry.read_records(raw))
    assert read("prepare", "--include", "Plantae")[0] == 0
    assert len(sympatry.read_records(tmp_path)) < everything
    assert [read(name)[0] for name in ("prepare", "screen", "screen", "prepare")] == [0] * 4
    assert len(sympatry.read_records(tmp_path)) == everything
    assert (tmp_path / "earlier-prepare/records.parquet").exists()
    os.utime(raw, (2**31, 2**31))
    assert "holds prepared records" in read("screen")[1]


def test_prepared_records_are_not_filtered_over_themselves(run, command, tmp_path):
    run("prepare", tmp_path)
    before = contents(tmp_path)
    assert "replace the input" in command("prepare", tmp_path, "--include", "Plantae", "--out", tmp_path)[1]
    assert contents(tmp_path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
@pytest.mark.parametrize("library", ["click", "pandas"])
def test_ctrl_c_during_an_import_prints_no_traceback(library, tmp_path):
    program = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, about: event == "import" and about[0] == {library!r} and signal.raise_signal(2))
from sympatry.cli import main
main()
"""
    stopped = subprocess.run([sys.executable, "-c", program, "graph", "table.csv"], capture_output=True, cwd=tmp_path)
    assert stopped.returncode == 128 + signal.SIGINT and b"Traceback" not in stopped.stderr
