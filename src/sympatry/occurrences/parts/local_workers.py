"""A Dask cluster on this machine, which listens on loopback only."""

import logging
import os
import subprocess
import sys
from contextlib import ExitStack
from typing import Any, Self

from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.runner import Runner

_RESTARTS_PER_WORKER = 3


class LocalWorkers:
    """A scheduler in this process, and workers that are programs of their own.

    Dask would start them with `multiprocessing`, which runs the user's script again in each unless it has a guard.
    """

    def __init__(self, count: int, memory: int) -> None:
        self.count, self._restarts = count, _RESTARTS_PER_WORKER * count
        self._threads = max(Runner(memory).threads // count, 1)
        self._processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        import distributed

        dask: Any = distributed
        with ExitStack() as stack:
            self._scratch = Scratch()
            stack.callback(self._scratch.close)
            cluster = dask.LocalCluster(
                n_workers=0,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Its health pages listen even so.
                local_directory=str(self._scratch.path),
                silence_logs=logging.CRITICAL,
            )
            self.address: str = stack.enter_context(cluster).scheduler_address
            stack.callback(self._stop)
            self._processes.extend(self._start() for _ in range(self.count))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def revive(self) -> bool:
        """Replace the workers that have died. False once that has happened too often."""
        for place, process in enumerate(self._processes):
            if process.poll() is not None:
                self._restarts -= 1
                self._processes[place] = self._start()
        return self._restarts >= 0

    def _start(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "distributed.cli.dask_worker", self.address, "--no-nanny"]
        command += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0", "--death-timeout=60"]
        command += [f"--nthreads={self._threads}", "--memory-limit=0", f"--local-directory={self._scratch.path}"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        silent = subprocess.DEVNULL
        return subprocess.Popen(command, env=environment, stdin=silent, stdout=silent, stderr=silent)

    def _stop(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()
