"""Running tasks on Dask. Their data stays in scratch files, so a worker that dies takes nothing with it."""

import pickle
import tempfile
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from sympatry.core import progress
from sympatry.core.errors import InputError
from sympatry.core.machine import Answer, Scratch, Task, writing_scratch
from sympatry.core.version import __version__
from sympatry.occurrences.parts.local_workers import LocalWorkers
from sympatry.occurrences.parts.runner import TASK_BYTES, Runner

MOST_WORKERS = 256
_PATIENCE_SECONDS = 60
_BYTES_SENT_AT_ONCE = 32_000_000
_LOSING = "The cluster keeps losing its workers. Give each more memory, or start fewer."


@contextmanager
def cluster_runner(client: Any, workers: int | None, scheduler: str | None, memory: int) -> Iterator[Runner | None]:
    """Run tasks on the caller's client, or on a cluster that is started or joined for the block, if any."""
    chosen = sum(choice is not None for choice in (client, workers, scheduler))
    if chosen > 1:
        raise InputError("Give only one of --workers, --scheduler and a client.")
    if not chosen:
        yield None
        return
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"--workers is {workers}. Give a number from 1 to {MOST_WORKERS}.")
    try:
        import distributed
    except ImportError as error:
        raise InputError('A cluster needs Dask. Install it with: pip install "sympatry[distributed]"') from error
    dask: Any = distributed
    with ExitStack() as stack:
        local = None if workers is None else stack.enter_context(LocalWorkers(workers, memory))
        if client is None:
            address = local.address if local else scheduler
            try:
                client = stack.enter_context(dask.Client(address, timeout=10, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` printed."
                ) from error
        runner = ClusterRunner(client, memory, local)
        stack.callback(runner.close)
        yield runner


class ClusterRunner(Runner):
    """Runs tasks on a Dask client's workers. Those that cannot see the scratch files are sent copies."""

    def __init__(self, client: Any, memory: int, local: LocalWorkers | None) -> None:
        from sympatry.occurrences.parts import transport

        # A worker keeps nothing between its tasks, and runs each on one thread.
        self.threads, self.task_bytes, self.room = 1, TASK_BYTES, 0
        self._client, self._local, self._here, self._transport = client, local, Runner(memory), transport
        self._functions, self._sent, self._fetcher = Scratch(), set[Path](), ThreadPoolExecutor(1)
        remedy = f"Start workers that have sympatry {__version__} installed."
        try:
            client.wait_for_workers(local.count if local else 1, timeout=_PATIENCE_SECONDS)
            versions = set(self._ask(transport.installed_version))
        except (TimeoutError, ImportError) as error:
            raise InputError(f"The cluster has no worker that can run sympatry. {remedy}") from error
        if versions - {__version__}:
            raise InputError(f"The cluster's workers have sympatry {', '.join(sorted(versions))}. {remedy}")
        self.processes = sum(client.nthreads().values())
        with writing_scratch():
            (probe := self._functions.path / ".probe").touch()
        self._shares_scratch = self._all_see([probe])
        if not self._shares_scratch:
            progress.tell(
                f"The workers cannot see {tempfile.gettempdir()}, so this machine reads the records and sends "
                "them the index. To share the reading too, set TMPDIR to a folder that all of them reach."
            )

    def with_room_for(self, task_bytes: int, cause: str) -> Runner:
        return self

    def here(self) -> Runner:
        return self._here

    def with_files(self, paths: Iterable[Path] = ()) -> Runner:
        if not self._shares_scratch:
            return self._here
        if (paths := list(paths)) and not self._all_see(paths):
            progress.tell(f"Some workers cannot see {paths[0]} or what lies with it, so this machine reads it.")
            return self._here
        return self

    def map(self, function: Callable[[Task], Answer], tasks: Iterable[Task]) -> Iterator[Answer]:
        transport, file = self._transport, self._functions.path / uuid.uuid4().hex
        packed = transport.Packer(function)
        with writing_scratch():
            file.write_bytes(packed.content)
            file.with_suffix(".ready").touch()

        def submit(task: Task) -> tuple[Task, Any]:  # The task is kept, and with it the files that it names.
            return task, self._client.submit(transport.run_task, file, transport.Packer(task).content, pure=False)

        waiting = iter(tasks)
        pending = deque(map(submit, islice(waiting, 2 * self.processes + 1)))
        while pending:
            answer = self._answer(pending[0][1])
            if isinstance(answer, transport.Lacking):
                if self._shares_scratch:  # Then tasks write files too.
                    raise InputError(
                        f"The worker {answer.worker} cannot see {tempfile.gettempdir()}, as the others can. "
                        "Give it that folder, or stop it."
                    )
                needed = [path for folder in packed.folders for path in folder.files()]
                self._send([*needed, file, file.with_suffix(".ready")], answer.worker)
                pending[0] = submit(pending[0][0])
            else:
                pending.popleft()
                pending.extend(map(submit, islice(waiting, 1)))
                yield pickle.loads(answer)

    def close(self) -> None:
        """Leave nothing behind on the workers."""
        if not self._local:  # Those are about to be killed. Ctrl-C reaches them too, and Dask waits for the dying.
            with suppress(OSError):
                self._ask(self._transport.forget, list(self._sent))
        self._fetcher.shutdown(wait=False)
        self._functions.close()

    def _answer(self, future: Any) -> Any:
        """Wait for a task. Dask gives those of a dead worker to another."""
        from distributed import KilledWorker

        # On a thread, because Dask's own timeout would also break off, again and again, the transfer of a large answer.
        fetching = self._fetcher.submit(future.result)
        try:
            while not wait([fetching], timeout=1).done:
                if self._local and not self._local.revive():
                    raise InputError(_LOSING)
                self._wait_for_a_worker()
            return fetching.result()
        except KilledWorker as error:
            raise InputError(_LOSING) from error
        finally:
            if not fetching.done():
                future.cancel()

    def _wait_for_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            raise InputError(f"The cluster has had no worker for {_PATIENCE_SECONDS} s. Start some.") from None

    def _ask(self, function: Callable[..., Answer], *arguments: object, worker: str | None = None) -> list[Answer]:
        """Call a function on one worker or on all. Those that die meanwhile give no answer."""
        answers = self._client.run(function, *arguments, workers=worker and [worker], on_error="return").values()
        for answer in answers:
            # A lost connection has no error number, unlike a fault of the worker's disk.
            if isinstance(answer, Exception) and not (isinstance(answer, OSError) and answer.errno is None):
                raise answer
        return [answer for answer in answers if not isinstance(answer, Exception)]

    def _all_see(self, paths: list[Path]) -> bool:
        return all(self._ask(self._transport.sees, {path: path.stat().st_size for path in paths}))

    def _send(self, files: list[Path], worker: str) -> None:
        for path in files:
            self._sent.add(path.parent)
            size = path.stat().st_size
            if not (found := self._ask(self._transport.has_copy, path, size, worker=worker)):
                return
            with path.open("rb") as file, writing_scratch():
                for offset in range(0, 0 if found[0] else size + 1, _BYTES_SENT_AT_ONCE):
                    if not self._ask(
                        self._transport.receive, path, offset, file.read(_BYTES_SENT_AT_ONCE), worker=worker
                    ):
                        return
