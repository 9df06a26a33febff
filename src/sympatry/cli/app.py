"""The commands, found by their options."""

import atexit
import gc
import importlib
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

import sympatry
from sympatry.cli.commands import callback
from sympatry.core.errors import InputError
from sympatry.core.helper import collect_rarely
from sympatry.core.options import Options
from sympatry.core.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_PACKAGE = Path(sympatry.__file__).parent
for _module in _PACKAGE.rglob("options.py"):
    importlib.import_module(".".join(_module.relative_to(_PACKAGE.parent).with_suffix("").parts))
for _name, _command in sorted(Options.commands.items()):
    app.command(_name, help=_command.help)(callback(_command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Which species go together, and why."""


def run() -> None:
    """Run the command line. Bad input ends in one message and exit status 1."""
    collect_rarely()
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Redirected on Windows, it cannot spell every name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="sympatry")
    except InputError as error:
        sys.exit(f"Error: {error.for_command_line}")
    except MemoryError:
        sys.exit("Error: The machine ran out of memory. Give a smaller input or, for records, a lower --memory.")
