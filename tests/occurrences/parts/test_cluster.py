import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

import sympatry
from sympatry.occurrences.parts import cluster
from sympatry.occurrences.parts.local_workers import LocalWorkers
from sympatry.occurrences.records import parsing
from sympatry.occurrences.screen import ranking, scoring
from sympatry.occurrences.tiles import indexing

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def workers(in_one_part):
    """Started after a first screen, so that they find the kernels compiled."""
    with LocalWorkers(2, 10**9) as local:
        yield local


@pytest.fixture
def client(workers):
    with distributed.Client(workers.address, set_as_default=False) as client:
        workers.revive()
        client.wait_for_workers(2)
        yield client


@pytest.fixture(scope="module")
def snapshot(export, tmp_path_factory):
    folder = tmp_path_factory.mktemp("occurrence.parquet")
    for number in range(4):
        export[number::5].to_parquet(folder / f"{number:06}", index=False)
    export[4::5].to_csv(folder / "more.csv.gz", index=False)
    return folder


def assert_same(result, expected):
    pairs = [each.pairs.sort_values(["taxon_a", "taxon_b"], ignore_index=True) for each in (result, expected)]
    pd.testing.assert_frame_equal(*pairs, rtol=1e-5, atol=1e-5)
    pd.testing.assert_frame_equal(result.scales, expected.scales, rtol=1e-5)
    assert (result.dropped, set(result.notes)) == (expected.dropped, set(expected.notes))


def test_workers_read_index_and_score_and_give_the_table_of_one_process(
    snapshot, in_one_part, client, small_parts, monkeypatch
):
    expected = sympatry.screen(snapshot, top=3000)
    for owner, name in [(parsing.TableParser, "store"), (indexing, "lay_tiles"), (scoring, "count_overlaps")]:
        monkeypatch.setattr(owner, name, pytest.fail)
    monkeypatch.chdir(snapshot.parent)  # The workers are elsewhere.
    result = sympatry.screen(snapshot.name, top=3000, scheduler=client.scheduler.address)
    pd.testing.assert_frame_equal(result.pairs, expected.pairs, check_exact=True)
    assert_same(result, in_one_part)


def test_a_workers_refusal_of_a_file_reaches_the_user(export, client, tmp_path):
    export.assign(latitude=-123.4, longitude=export["latitude"]).to_parquet(tmp_path / "swapped.parquet")
    with pytest.raises(sympatry.InputError, match="swapped"):
        sympatry.screen(tmp_path, client=client)


def test_workers_without_the_scratch_folder_are_sent_the_index(
    snapshot, in_one_part, client, small_parts, monkeypatch, tmp_path
):
    def hide(folder):
        from sympatry.occurrences.parts import transport

        seen = transport._folder
        transport._folder = lambda path: seen(path if path in transport._copies else folder / "elsewhere")
        return seen

    def copies(restore=None):
        from sympatry.occurrences.parts import transport

        transport._folder = restore or transport._folder
        return [len(scratch.files()) for scratch in transport._copies.values()]

    monkeypatch.setattr(cluster.ClusterRunner, "_all_see", lambda runner, paths: False)
    monkeypatch.setattr(cluster, "_BYTES_SENT_AT_ONCE", 100_000)
    close, held = cluster.ClusterRunner.close, []
    monkeypatch.setattr(
        cluster.ClusterRunner, "close", lambda runner: (held.extend(client.run(copies).values()), close(runner))
    )
    client.run(lambda: vars(sys).update(seen=hide(tmp_path)))
    try:
        assert_same(sympatry.screen(snapshot, top=3000, client=client), in_one_part)
    finally:
        left = client.run(lambda: copies(sys.seen))
    assert any(held) and not any(left.values())


def test_killed_workers_change_nothing(snapshot, in_one_part, small_parts, monkeypatch):
    """One dies while the records are cleaned, and both while pairs are scored. They listen on loopback alone."""
    answer, add, killed, addresses = cluster.ClusterRunner._answer, ranking._Tally.add, [], set()
    others, answers = set(psutil.Process().children()), []

    def kill(count):
        alive = [child for child in set(psutil.Process().children()) - others if child.status() != psutil.STATUS_ZOMBIE]
        for process in (psutil.Process(), *alive):
            addresses.update(each.laddr.ip for each in process.net_connections() if each.status == "LISTEN")
        for process in alive[:count]:
            process.kill()
            killed.append(process)

    def answer_then_kill(runner, future):
        answers.append(answer(runner, future))
        if len(answers) == 12:
            kill(1)
        return answers[-1]

    def add_then_kill(tally, scored):
        add(tally, scored)
        if len(killed) == 1:
            kill(2)

    monkeypatch.setattr(cluster.ClusterRunner, "_answer", answer_then_kill)
    monkeypatch.setattr(ranking._Tally, "add", add_then_kill)
    assert_same(sympatry.screen(snapshot, top=3000, workers=2), in_one_part)
    assert len(killed) >= 2
    assert addresses == {"127.0.0.1"}
    assert set(psutil.Process().children()) <= others


def test_after_ctrl_c_nothing_is_asked_of_local_workers(monkeypatch):
    """They hear it too, and Dask would wait for the answer of one that is dying."""
    others, asked = set(psutil.Process().children()), []
    with pytest.raises(KeyboardInterrupt), cluster.cluster_runner(None, 1, None, 10**9):
        monkeypatch.setattr(distributed.Client, "run", lambda *call, **_: asked.append(call) or {})
        raise KeyboardInterrupt
    assert not asked
    assert set(psutil.Process().children()) <= others


def test_a_script_needs_no_main_guard(snapshot, in_one_part, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"import sympatry\nprint(sympatry.screen({str(snapshot)!r}, top=3000, workers=1).summary())")
    environment = os.environ | {"PYTHONPATH": str(Path(sympatry.__file__).parents[1])}
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment, timeout=200)
    assert (run.stdout.strip(), run.stderr) == (in_one_part.summary(), "")


def test_without_dask_the_message_says_how_to_install_it(export, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(sympatry.InputError, match=r"pip install .*\[distributed\]"):
        sympatry.screen(export, workers=2)
