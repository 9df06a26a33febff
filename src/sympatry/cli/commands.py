"""A command from the options that its function declares: it parses, calls the function, and saves."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import MISSING, Field
from pathlib import Path
from typing import Any, get_args, get_origin

import click

import sympatry
from sympatry.core.helper import hand_over, helper_process
from sympatry.core.options import Command, Option, Options, choices_of
from sympatry.core.progress import show_progress
from sympatry.simulation.rehearsal import rehearse_records


def click_command(command: Command) -> click.Command:
    """The command with a parameter for each option that it declares, and for where to save."""
    declared = {one.name: (one, about) for one, about in command.options.declared() if about.where != "python"}
    saves_itself = "out" in declared

    def call(**values: Any) -> None:
        given = {name: _parsed(values[name], *declared[name]) for name in declared}
        if saves_itself:
            with _compiling_meanwhile() if command.name == "download" else nullcontext(), show_progress():
                result = getattr(sympatry, command.function).run(command.options(**given))
            print(result)
        else:
            _run(command, command.options(**given), values["out"], values["report"])

    parameters = {name: _parameter(*declared[name]) for name in declared}
    if not saves_itself:
        folder = click.Path(file_okay=False, path_type=Path)
        parameters["out"] = click.Option(
            ["--out"],
            type=folder,
            metavar="DIR",
            default=command.out,
            show_default=True,
            help="Folder for the results.",
        )
        parameters["report"] = click.Option(
            ["--report/--no-report"], default=True, show_default=True, help="Draw the figures and report.html."
        )
    return click.Command(command.name, callback=call, params=list(parameters.values()), help=command.help)


def _parameter(declared: "Field[Any]", about: Option) -> click.Parameter:
    kind = about.typed or declared.type
    one = (get_args(kind) or [kind])[0]  # of a list, a pair, or a type that may be None
    settings: dict[str, Any] = {"metavar": about.metavar, "help": about.help, "required": declared.default is MISSING}
    settings["type"] = click.Path(path_type=Path) if one is Path else one
    if choices := choices_of(kind):
        settings["type"] = click.Choice(choices)
    if about.where == "argument":
        return click.Argument([declared.name], nargs=-1 if get_origin(kind) is list else 1, **settings)
    # A default of another type than the command line's is left to the options' class, and told in the help.
    if declared.default is not MISSING:
        settings["default"] = default = None if about.typed else declared.default
        settings["show_default"] = default not in (None, False)
    return click.Option(
        [*(about.flags or [f"--{declared.name.replace('_', '-')}"]), declared.name],
        is_flag=one is bool or None,
        multiple=get_origin(kind) is list,
        nargs=2 if get_origin(kind) is tuple else 1,
        **settings,
    )


def _parsed(value: Any, declared: "Field[Any]", about: Option) -> Any:
    if value is None or value == ():
        return declared.default
    value = list(value) if get_origin(about.typed) is list else value
    return about.parse(value) if about.parse else value


@contextmanager
def _compiling_meanwhile() -> Iterator[None]:
    """Use a wait for the network to compile what the next command will need."""
    with helper_process():
        hand_over(rehearse_records)
        yield


def _run(command: Command, options: Options, out: Path, report: bool) -> None:
    from sympatry.core.machine import core_count
    from sympatry.files.folders import ResultFolder

    ResultFolder(out.expanduser(), command.name, options.sources()).check(command.outputs(report))
    draws = any(name.endswith(".png") for name in command.outputs(report))
    # The helper imports Matplotlib while this process imports the analysis. A memory budget has no room for it.
    helped = draws and core_count() > 1 and not getattr(options, "memory", None)
    with (
        helper_process("sympatry.figures.export", "sympatry.figures.style") if helped else nullcontext(),
        show_progress(),
    ):
        result = getattr(sympatry, command.function).run(options)
        sympatry.save(result, out, report=report)
    dropped = [f"  {count:>11,}  {rule}" for rule, count in result.dropped.items() if count]
    if dropped:
        print("Dropped:", *dropped, sep="\n")
    print(result)
    print(f"Saved in {out}." + (f" Open {out / 'report.html'}." if report else ""))
