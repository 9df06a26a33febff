"""Completes `reference.md` from the installed package, so that it cannot fall behind."""

import inspect
import re
from collections.abc import Iterator
from types import ModuleType

import click
from sphinx.application import Sphinx

import sympatry
from sympatry.cli.app import app as command_line


def _commands() -> Iterator[str]:
    commands = command_line.commands
    yield "## Commands"
    yield ", ".join(f"[`{name}`](#{name})" for name in commands)
    for name, command in commands.items():
        context = click.Context(command, info_name=name)
        yield f"### {name}\n\n{command.help}"
        for parameter in command.params:
            flags, meaning = parameter.get_help_record(context)
            yield f"`{flags}`\n: " + re.sub(r"([*_\[\]<$])", r"\\\1", meaning)


def _python() -> Iterator[str]:
    yield "## Functions"
    yield from _entries(sympatry, "function")
    yield "## Figures"
    yield from _entries(sympatry.figures, "function")
    yield "## Results and errors"
    yield from _entries(sympatry, "class")


def _entries(module: ModuleType, kind: str) -> Iterator[str]:
    is_kind = inspect.isfunction if kind == "function" else inspect.isclass
    names = [f"{module.__name__}.{name}" for name in module.__all__ if is_kind(getattr(module, name))]
    yield ", ".join(f"{{py:obj}}`~{full_name}`" for full_name in names)
    for full_name in names:
        if kind == "function":
            yield f"```{{eval-rst}}\n.. autofunction:: {full_name}\n```"
        else:
            # Users never call these classes, so the empty brackets hide their signatures.
            members = ":members:\n   :inherited-members: Result, Exception, BaseException, Warning"
            yield f"```{{eval-rst}}\n.. autoclass:: {full_name}()\n   {members}\n```"


def _complete(app: Sphinx, page: str, source: list[str]) -> None:
    if page == "reference":
        source[0] = "\n\n".join([source[0], *_commands(), *_python()])


def setup(app: Sphinx) -> None:
    app.connect("source-read", _complete)
