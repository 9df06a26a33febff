"""A second Python process, for work that holds the interpreter's lock: importing, compiling and drawing.

It only saves time. Whatever it has not begun when the answer is needed, or fails at, is done in this process.
`multiprocessing` is not used because its workers run the user's script again and answer Ctrl-C with a traceback.
"""

import gc
import importlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

Answer = TypeVar("Answer")

_helpers: list[Callable[[bytes], Future[Any]]] = []


def collect_rarely() -> None:
    """The collector would otherwise spend a tenth of a short run walking the objects of the libraries."""
    gc.set_threshold(200_000, 20, 100)


@contextmanager
def helper_process(*modules: str) -> Iterator[None]:
    """Let `hand_over` use a second process while the block runs. It starts by importing these modules."""
    from sympatry.core.machine import Scratch

    command = [sys.executable, "-P", "-m", __name__, *modules]
    scratch = Scratch()  # The helper is killed, so it cannot delete its own temporary files.
    environment, pipe = os.environ | {"TMPDIR": str(scratch.path)}, subprocess.PIPE
    process = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    queue = ThreadPoolExecutor(1)

    def ask(task: bytes) -> Any:
        assert process.stdin and process.stdout
        pickle.dump(task, process.stdin)
        process.stdin.flush()
        return pickle.load(process.stdout)

    _helpers.append(lambda task: queue.submit(ask, task))
    try:
        yield
    finally:
        _helpers.pop()
        process.kill()
        queue.shutdown(cancel_futures=True)
        with suppress(OSError), process:  # Closes the pipes, in which part of a task may be left.
            pass
        scratch.close()


def hand_over(function: Callable[..., Answer], *arguments: object) -> Callable[[], Answer]:
    """Queue a call for the helper, if there is one, and return a function that gets its answer.

    The helper takes tasks from the front, so getting the answers from the back shares the work.
    """
    task = partial(function, *arguments)
    if not _helpers:
        return task
    try:
        future = _helpers[-1](pickle.dumps(task))
    except (pickle.PicklingError, AttributeError, TypeError):
        return task

    def answer() -> Answer:
        if future.cancel() or future.exception() or future.result() is None:
            return task()
        answered: Answer = pickle.loads(future.result())
        return answered

    return answer


def _serve(modules: list[str]) -> None:
    """Answer each task with its pickled result, or None if it fails, until the other process ends."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Nothing that a library prints may get among the answers.
    for module in modules:
        importlib.import_module(module)
    while True:
        task, answer = pickle.load(sys.stdin.buffer), None
        with suppress(Exception):
            answer = pickle.dumps(pickle.loads(task)())
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    collect_rarely()
    _serve(sys.argv[1:])
