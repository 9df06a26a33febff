"""Compiler options, set once.

Kernels are serial and release the GIL. Callers spread them over threads or Dask workers, which compiles several times
faster than `parallel=True` and never nests thread pools.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from sympatry.core import progress
from sympatry.core.version import __version__

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: Any) -> Function:
    # The name is that of the cache's files, which outlive an upgrade. Numba would fail on a class that has since moved,
    # and keep the old code of a kernel that another file calls.
    function.__qualname__ += f"_{__version__.replace('.', '_')}"
    compiler = functools.partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        return cast(Function, compiler(cache=True)(function))
    except RuntimeError:  # Neither the installation nor the user's cache folder is writable.
        return cast(Function, compiler()(function))


def kernel(function: Function) -> Function:
    """Compile a function of arrays and numbers, keeping the machine code on disk."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """As `kernel`, but sums may be reordered so that loops use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


@functools.cache
def _announce_compiling() -> None:
    progress.tell("Compiling for this machine. Only the first run takes these extra seconds.")


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce_compiling()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileListener())
