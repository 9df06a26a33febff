import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from sympatry.core.helper import hand_over, helper_process


def settled(answer, marker):
    """An answer, once the helper has reached a later task, so that this process does not take it back."""
    hand_over(marker.touch)
    deadline = time.monotonic() + 30
    while not marker.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return answer()


def test_tasks_run_in_the_helper_whatever_they_print(tmp_path):
    assert hand_over(os.getpid)() == os.getpid()
    with helper_process():
        hand_over(print, "noise")
        helper = settled(hand_over(os.getpid), tmp_path / "done")
    assert helper != os.getpid() and not psutil.pid_exists(helper)


def test_what_the_helper_has_not_begun_is_done_here():
    with helper_process():
        hand_over(time.sleep, 600)
        assert hand_over(os.getpid)() == os.getpid()


def test_failures_are_raised_here_and_the_helper_goes_on(tmp_path):
    with helper_process(), pytest.raises(ValueError, match="many"):
        settled(hand_over(int, "many"), tmp_path / "done")
    assert (tmp_path / "done").exists()


def test_a_dead_helper_and_a_task_that_cannot_be_sent_lose_nothing():
    with helper_process("no_such_module"):
        answer = hand_over(len, bytes(10**6))
        time.sleep(0.2)
        assert [answer(), hand_over(lambda: 2)()] == [10**6, 2]


def test_the_helper_ends_with_a_killed_run():
    program = "from sympatry.core.helper import *\nwith helper_process():\n    print(flush=True)\n    input()"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        (helper,) = psutil.Process(run.pid).children()
        run.kill()
    deadline = time.monotonic() + 30
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if helper.status() == psutil.STATUS_ZOMBIE:
                raise psutil.ZombieProcess(helper.pid)
            time.sleep(0.01)


def test_the_helpers_temporary_files_go_with_it(tmp_path):
    with helper_process():
        folder = Path(settled(hand_over(tempfile.mkdtemp), tmp_path / "done"))
        assert folder.is_dir()
    assert not folder.exists()
