"""The commands, found by their options."""

import atexit
import gc
import importlib
import io
import sys
from pathlib import Path

import click

import sympatry
from sympatry.cli.commands import click_command
from sympatry.core.errors import InputError
from sympatry.core.helper import collect_rarely
from sympatry.core.options import Options
from sympatry.core.version import __version__


@click.group()
@click.version_option(__version__, message="%(version)s", help="Show the version.")
def app() -> None:
    """Which species go together, and why."""


_PACKAGE = Path(sympatry.__file__).parent
for _module in _PACKAGE.rglob("options.py"):
    importlib.import_module(".".join(_module.relative_to(_PACKAGE.parent).with_suffix("").parts))
for _name in sorted(Options.commands):
    app.add_command(click_command(Options.commands[_name]))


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
